"""The inventory of a change: the rules and the bots, before it and after it.

It also says what role the policies give each bot. The account then decides what may pass.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from gatekeeper.arena.pinned import PinnedOpponent
from gatekeeper.change.bots import (
    Upload,
    find_upload,
    is_same_code,
    is_under,
    main_bot,
    versions_among,
)
from gatekeeper.change.kpis import with_new
from gatekeeper.change.terms import TermsReader, declared_policy, policy_document
from gatekeeper.change.tree import Tree, Unreadable, joined
from gatekeeper.change.versions import parent_of
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Broken
from gatekeeper.games.kpis import OwnKpi
from gatekeeper.games.protocol import Game
from gatekeeper.policy.loading import POLICY_PATH
from gatekeeper.policy.model import Policy
from gatekeeper.policy.terms import Terms
from gatekeeper.reading.document import Document, InvalidFile

Source = Literal["base", "change", "chosen", "default"]
"""Where the policy that judges a change comes from."""


@dataclass(frozen=True)
class Rulebook:
    terms: Terms
    """The terms that judge the change."""
    source: Source
    on_base: Terms | None
    """The terms of the base's own policy, if it is valid."""
    edited_opponents: tuple[PinnedOpponent, ...]
    edits_policy: bool
    proposed: Terms | Broken | None
    """The policy as the change would leave it, if the change edits or breaks it."""
    new_kpis: Collection[str] = ()
    edited_kpis: Collection[str] = ()
    """The KPIs of the base that the change alters or removes."""


@dataclass(frozen=True)
class Roles:
    """The bots that the policies of one side gate."""

    main: str
    gated: frozenset[str]
    """All of them, the main bot included."""


@dataclass(frozen=True)
class Inventory:
    before: Mapping[str, Upload]
    after: Mapping[str, Upload]
    """Every bot of each side, by its folder."""
    roles_before: Roles
    roles_after: Roles
    opponents: Collection[str] = ()
    """The folders of the opponents whose games decide this change."""
    checked_apart: Collection[str] = ()
    """The bots with checks of their own: opponents must build, and released bots have a gate."""
    ungated: Collection[str] = ()
    parents: Mapping[str, str | None] = field(default_factory=dict)
    """For each new or edited version, the version in the base that it was made from, if any."""
    source: Source = "base"
    edits_policy: bool = False
    edited_inputs: Sequence[str] = ()
    """The maps, game files and KPIs that differ."""
    borrowed: Sequence[str] = ()
    """The inputs of a chosen policy that only the change has."""


def read_rules(reader: TermsReader, base: Tree, merged: Tree, chosen: Document | None) -> Rulebook:
    """Read the rules that judge a change: the chosen policy, the base's, or else the change's.

    Raises InvalidFile.
    """

    def own(tree: Tree) -> Terms | InvalidFile | None:
        try:
            return reader.working(tree) if policy_document(tree) else None
        except InvalidFile as error:
            return error

    established, brought = dict[str, OwnKpi](), {it.name: it for it in reader.kpis(merged)}
    # A change must be able to mend a file that was pushed broken.
    with suppress(InvalidFile):
        established = {it.name: it for it in reader.kpis(base)}
    kept = [*established.values()]
    on_base, on_merged = own(base), own(merged.landing if chosen else merged)
    valid = on_base if isinstance(on_base, Terms) else None
    source: Source
    if chosen:
        terms, source = reader.pin(chosen, chosen.file, merged, base, kept), "chosen"
    elif valid:
        kpis = with_new(kept, [*brought.values()]) if not valid.game else ()
        terms, source = valid.model_copy(update={"kpis": kpis}), "base"
    elif isinstance(on_merged, InvalidFile):
        raise on_merged
    else:
        terms = reader.working(merged, established=kept)
        source = "change" if on_base or on_merged else "default"
    edits = base.entry(POLICY_PATH) != merged.landing.entry(POLICY_PATH)
    proposed: Terms | Broken | None = None
    if isinstance(on_merged, InvalidFile):
        # Deleting an opponent or a map breaks a policy as surely as editing it does.
        problem, log = str(on_merged).splitlines()[0], str(on_merged)
        broken = Broken(problem=problem, diagnostics=on_merged.diagnostics, log=log)
        proposed = broken if edits or valid else None
    elif edits:
        proposed = on_merged or reader.working(merged.landing)
        try:
            main_bot(reader.games.named(proposed.game), merged, proposed.policy)
        except BadInput as error:
            raise BadInput(f"After this change, no check could run. {error}") from error
    left = [on_merged]
    with suppress(InvalidFile):
        left += [reader.working(merged, chosen)] if chosen else []
    known = {it.bot.source for each in (valid, chosen and terms) if each for it in each.opponents}
    # Only the base's game may be run, so a change to the game cannot have its opponents built.
    rivals = (
        it
        for each in left
        if isinstance(each, Terms) and each.game == terms.game
        for it in each.opponents
    )
    edited = tuple(it for it in rivals if it.bot.source not in known)
    left_as = {it.kpi.key for it in brought.values()}
    altered = [it.name for it in kept if it.kpi.key not in left_as]
    new = brought.keys() - established.keys()
    return Rulebook(terms, source, valid, edited, edits, proposed, new, altered)


def take_inventory(game: Game, rules: Rulebook, base: Tree, merged: Tree) -> Inventory:
    policy, on_base, on_merged = rules.terms.policy, declared_policy(base), declared_policy(merged)
    chosen = policy if rules.source == "chosen" else None
    policies = [it for it in (policy, on_base, on_merged) if it]
    opponents = {folder for it in policies for folder in it.opponent_folders}
    enforced = (it.policy for it in (rules.terms, rules.proposed) if isinstance(it, Terms))
    folders = {it for tree in (base, merged) for it in tree.folders_with(game.manifest)}
    folders |= {*opponents, *(folder for it in policies for folder in it.bots.values())}
    before, after = (
        {it: upload for it in sorted(folders) if (upload := find_upload(game, tree, it))}
        for tree in (base, merged)
    )
    versions = versions_among(folders, policy, on_base)
    older = {it: before[it].fingerprints for it in versions if it in before}

    def parent(folder: str) -> str | None:
        if folder in before or not older:
            return folder if folder in before else None
        return parent_of(folder, after[folder].fingerprints, merged, older, base)

    parents = {it: parent(it) for it in versions if it in after and after[it] != before.get(it)}
    main, earlier = main_bot(game, merged, chosen, on_merged, policy), None
    if older and not any(it.bot for it in policies):
        original = parents.get(main)
        if main in before or (original and is_same_code(game, (base, original), (merged, main))):
            # The newest version is the team's bot. Making an older bot the newest is a revert.
            earlier = [*older][-1]
        else:
            # A new version is judged against its own parent, so it does not replace the newest.
            main = next((it for it in reversed(older) if it in after), main)
    earlier = earlier or _earlier_main(game, base, main, chosen, on_base, on_merged)
    inputs = [*policy.opponent_folders, *policy.input_paths]
    from_base = [it for it in inputs if rules.source in ("base", "chosen") and base.named(it)]
    return Inventory(
        before,
        after,
        _roles(earlier, chosen, on_base),
        _roles(main, chosen, on_merged),
        opponents=[it for it in policy.opponent_folders if it in from_base],
        checked_apart=opponents | {folder for it in enforced for folder in it.released},
        ungated=[f for f in folders if any(is_under(f, it) for p in policies for it in p.ungated)],
        parents=parents,
        source=rules.source,
        edits_policy=rules.edits_policy,
        edited_inputs=[
            *(it for it in policy.input_paths if it in from_base and _differs(it, base, merged)),
            *(f"the KPI {name}" for name in rules.edited_kpis),
        ],
        borrowed=[it for it in inputs if chosen and it not in from_base and merged.named(it)],
    )


def _earlier_main(
    game: Game,
    base: Tree,
    main: str,
    chosen: Policy | None,
    on_base: Policy | None,
    own: Policy | None,
) -> str:
    """Find the bot of the base that the main bot is judged against."""
    # If the change's own policy names this bot too, the baseline is the bot that the base gates,
    # whatever the chosen policy says.
    policies = [on_base] if own and own.bot == main else [chosen, on_base]
    named = [it.bot for it in policies if it and it.bot]
    present = [it for it in named if base.entry(joined(it, game.manifest)) is not None]
    bots = base.folders_with(game.manifest)
    return next(iter(present), bots[0] if len(bots) == 1 else main)


def _roles(main: str, *policies: Policy | None) -> Roles:
    return Roles(main, frozenset([main, *(bot for it in policies if it for bot in it.gated)]))


def _differs(path: str, base: Tree, merged: Tree) -> bool:
    try:
        return base.named(path) != merged.landing.named(path)
    except Unreadable:
        return True
