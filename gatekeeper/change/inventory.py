"""Everything that a change could have touched: its rules and its bots, on both sides.

Nothing is chosen or refused here for what it holds. That is left to the account.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from gatekeeper.change.bots import Upload, find_upload, is_under, main_bot
from gatekeeper.change.terms import TermsReader, declared_policy, policy_document
from gatekeeper.change.tree import Tree, Unreadable
from gatekeeper.games.jobs import Broken
from gatekeeper.games.protocol import Game
from gatekeeper.policy.loading import POLICY_PATH
from gatekeeper.policy.model import Policy
from gatekeeper.policy.terms import Terms
from gatekeeper.reading.document import Document, InvalidFile


@dataclass(frozen=True)
class Rulebook:
    terms: Terms
    """Those that judge the change."""
    source: Literal["base", "change", "chosen", "default"]
    on_base: Terms | None
    on_merged: Terms | None
    """Each side's own, where it has valid ones."""
    edits_policy: bool
    proposed: Terms | Broken | None


@dataclass(frozen=True)
class Roles:
    """The names that the policies of one side give to bots."""

    main: str
    gated: frozenset[str]
    """The main bot is among them."""


@dataclass(frozen=True)
class Inventory:
    before: Mapping[str, Upload]
    after: Mapping[str, Upload]
    """Every bot of each side, by its folder."""
    old: Roles
    new: Roles
    opponents: Collection[str] = ()
    """Those whose games decide this change."""
    exempt: Collection[str] = ()
    """Other opponents, and the released bots, which have a gate of their own."""
    ungated: Collection[str] = ()
    source: str = "base"
    """Where the policy that judges comes from, as in a `Rulebook`."""
    edits_policy: bool = False
    edited_inputs: Sequence[str] = ()
    """The maps and game files that differ."""
    borrowed: Sequence[str] = ()
    """The inputs of a chosen policy that only the change has."""


def read_rules(reader: TermsReader, base: Tree, merged: Tree, chosen: Document | None) -> Rulebook:
    """The chosen policy judges, or else the base's, or else the change's. Raises InvalidFile."""

    def own(tree: Tree) -> Terms | InvalidFile | None:
        try:
            return reader.working(tree) if policy_document(tree) else None
        except InvalidFile as error:
            return error

    on_base, on_merged = own(base), own(merged.landing if chosen else merged)
    edits = base.entry(POLICY_PATH) != merged.landing.entry(POLICY_PATH)
    valid = [it if isinstance(it, Terms) else None for it in (on_base, on_merged)]
    proposed: Terms | Broken | None = None
    if not isinstance(on_merged, InvalidFile):
        proposed = (on_merged or reader.working(merged.landing)) if edits else None
    elif edits or valid[0]:
        # Deleting an opponent or a map breaks a policy as surely as editing it does.
        problem, log = str(on_merged).splitlines()[0], str(on_merged)
        proposed = Broken(problem=problem, diagnostics=on_merged.diagnostics, log=log)
    book = partial(
        Rulebook, on_base=valid[0], on_merged=valid[1], edits_policy=edits, proposed=proposed
    )
    if chosen:
        return book(reader.pin(chosen, chosen.file, merged, base), "chosen")
    if isinstance(on_base, Terms):
        return book(on_base, "base")
    if isinstance(on_merged, InvalidFile):
        raise on_merged
    return book(
        on_merged or reader.working(merged), "change" if on_base or on_merged else "default"
    )


def take_inventory(game: Game, rules: Rulebook, base: Tree, merged: Tree) -> Inventory:
    policy, on_base, on_merged = rules.terms.policy, declared_policy(base), declared_policy(merged)
    chosen = policy if rules.source == "chosen" else None
    policies = [it for it in (policy, on_base, on_merged) if it]
    opponents = {it.path for p in policies for each in p.opponents.values() for it in each}
    enforced = (it.policy for it in (rules.terms, rules.proposed) if isinstance(it, Terms))
    folders = {it for tree in (base, merged) for it in tree.folders_with(game.manifest)}
    folders |= {*opponents, *(folder for it in policies for folder in it.bots.values())}
    before, after = (
        {it: upload for it in sorted(folders) if (upload := find_upload(game, tree, it))}
        for tree in (base, merged)
    )
    main = main_bot(game, merged, chosen, on_merged, policy)
    # A chosen policy that names the team's own bot still means the version that the base gates.
    earlier = [on_base] if on_merged and on_merged.bot == main else [chosen, on_base]
    named = [it.bot for it in earlier if it and it.bot and it.bot in before]
    lone = base.folders_with(game.manifest)
    old_main = next(iter(named), lone[0] if len(lone) == 1 else main)
    inputs = [*policy.opponent_folders, *policy.input_paths]
    from_base = [it for it in inputs if rules.source in ("base", "chosen") and base.named(it)]
    return Inventory(
        before,
        after,
        _roles(old_main, chosen, on_base),
        _roles(main, chosen, on_merged),
        opponents=[it for it in policy.opponent_folders if it in from_base],
        exempt=opponents | {folder for it in enforced for folder in it.released},
        ungated=[f for f in folders if any(is_under(f, it) for p in policies for it in p.ungated)],
        source=rules.source,
        edits_policy=rules.edits_policy,
        edited_inputs=[
            it for it in policy.input_paths if it in from_base and _differs(it, base, merged)
        ],
        borrowed=[it for it in inputs if chosen and it not in from_base and merged.named(it)],
    )


def _roles(main: str, *policies: Policy | None) -> Roles:
    return Roles(main, frozenset([main, *(bot for it in policies if it for bot in it.gated)]))


def _differs(path: str, base: Tree, merged: Tree) -> bool:
    try:
        return base.named(path) != merged.landing.named(path)
    except Unreadable:
        return True
