"""Pinning a change: its registration and its bots, under the policy that governs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from gatekeeper.arena.pinned import Bot, PinnedRelease, Pinner, code_of
from gatekeeper.arena.results import Detail
from gatekeeper.change.account import account
from gatekeeper.change.bots import bot_or_broken
from gatekeeper.change.git import Repository
from gatekeeper.change.inventory import read_rules, take_inventory
from gatekeeper.change.kpis import source_of
from gatekeeper.change.names import find_bot
from gatekeeper.change.parts import caveats, divide
from gatekeeper.change.plan import Plan, Request, Switched
from gatekeeper.change.registration import find_registrations, pin_registration, with_flags
from gatekeeper.change.terms import refuse_nested_policy
from gatekeeper.change.tree import Disk, Tree
from gatekeeper.change.workspace import Checkout, Workspace
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Broken
from gatekeeper.games.kpis import OwnKpi
from gatekeeper.gates.parts import Part
from gatekeeper.gates.registration import Registration
from gatekeeper.policy.loading import POLICY_PATH
from gatekeeper.policy.terms import Terms
from gatekeeper.reading.document import Document
from gatekeeper.wording import listed, some_of


@dataclass(frozen=True)
class Overrides:
    """What a local check may choose for itself."""

    policy: Document | None = None
    claim: dict[str, object] = field(default_factory=dict)
    """The keys of a registration that were given as flags."""
    bot: str | None = None
    """The folder to judge, where a push has edited several gated bots."""

    @property
    def whole_claim(self) -> bool:
        return {"switch", "target"} <= self.claim.keys()


def pin_commits(
    workspace: Workspace,
    repository: Repository,
    base_ref: str,
    head_ref: str | None,
    request: Request,
    overrides: Overrides = Overrides(),
    author_ref: str | None = None,
) -> Plan:
    """Make the plan for a change, on any host. Without a head, the change is the working tree.

    If the head is a merge queue's commit, `author_ref` names the change as its author left it.
    """
    base, merged = repository.at(base_ref), repository.merge(base_ref, head_ref)
    rules = read_rules(workspace.reader(repository.at), base, merged, overrides.policy)
    pinner = workspace.pinner_of(rules.terms)
    found = account(take_inventory(pinner.game, rules, base, merged), workspace.host, overrides.bot)
    if rules.source == "default":
        refuse_nested_policy(merged, found.folder)
    before, after = partial(bot_or_broken, pinner, base), partial(bot_or_broken, pinner, merged)
    baseline, candidate = before(found.base_folder), after(found.folder)
    changes = code_of(baseline) != code_of(candidate)
    filed = {} if overrides.whole_claim else find_registrations(base, merged, changes)
    claim, parts = _claimed(pinner, filed, overrides, rules.terms, baseline, candidate)
    if claim and found.ungated and not changes:
        raise BadInput(
            f"The change has a registration, and edits only {some_of(found.ungated)}, which the "
            "policy lists as `ungated`. A pass would seem to prove the claim. Gate that bot, or "
            "leave the registration out."
        )
    head = repository.at(author_ref or head_ref) if head_ref else repository.working_tree()
    as_left = bot_or_broken(pinner, head, found.folder)
    switched_as_left = _switched(pinner, as_left, claim)
    own = switched_as_left.on if isinstance(switched_as_left, Switched) else as_left
    targets = {it.target for it in (claim, *(part.claim for part in parts)) if it}
    new_kpis = [it for it in rules.terms.kpis if it.name in targets and it.name in rules.new_kpis]
    return Plan(
        request=request,
        terms=rules.terms,
        terms_from_base=rules.source == "base",
        registration=claim,
        registration_name=" + ".join(filed) or None,
        baseline=baseline,
        candidate=candidate,
        folder=found.folder,
        switched=_settable(pinner, candidate, claim),
        head_code=code_of(own) or code_of(candidate),
        proposed=rules.proposed,
        needs_approval=found.needs_approval,
        warnings=(*found.warnings, *caveats(parts), *map(_is_new, new_kpis)),
        releases=_releases([rules.terms, rules.proposed], rules.on_base, before, after),
        judged=found.judged,
        edited_opponents=rules.edited_opponents,
        parts=parts,
        new_kpi=_shown(new_kpis, pinner) if new_kpis else None,
    )


def pin_pair(
    here: Checkout, baseline: str, candidate: str, request: Request, overrides: Overrides
) -> Plan:
    """Make the plan that compares two named bots, which need not be in a repository."""
    root = Disk() if overrides.policy or Path(POLICY_PATH).exists() else here.top
    terms = here.reader.working(root, overrides.policy)
    pinner = here.workspace.pinner_of(terms)
    old, new = (find_bot(here, name, pinner) for name in (baseline, candidate))
    claim, _ = _claimed(pinner, {}, overrides, terms, old, new)
    if not claim and terms.policy.registration == "required":
        # Two folders have no change that could add the file, so asking for it is a dead end.
        claim = Registration(kind="fix")
    return Plan(
        request=request,
        terms=terms,
        terms_from_base=False,
        registration=claim,
        registration_name=None,
        baseline=old,
        candidate=new,
        folder=candidate,
        switched=_settable(pinner, new, claim),
        head_code=code_of(new),
        releases=_releases([terms], None, lambda _: None, partial(bot_or_broken, pinner, root)),
    )


def pin_release(
    pinner: Pinner,
    terms: Terms,
    tree: Tree,
    bot: Bot,
    predecessor: Bot | None,
    request: Request,
) -> Plan:
    """Make the plan for a release. `tree` holds the policy and the folders that it freezes."""
    return Plan(
        request=request,
        terms=terms,
        terms_from_base=False,
        registration=None,
        registration_name=None,
        baseline=predecessor or Broken(problem="there is no earlier release"),
        candidate=bot,
        folder=".",
        switched=None,
        head_code=bot.code,
        releases=_releases([terms], None, lambda _: None, partial(bot_or_broken, pinner, tree)),
        judged="edited bot" if predecessor else "new bot",
        releasing=True,
    )


def _claimed(
    pinner: Pinner,
    filed: dict[str, Document],
    overrides: Overrides,
    terms: Terms,
    baseline: Bot | Broken,
    candidate: Bot | Broken,
) -> tuple[Registration | None, tuple[Part, ...]]:
    claims = {
        name: pin_registration(pinner, document, terms, baseline, candidate)
        for name, document in with_flags(filed, overrides.claim).items()
    }
    if len(claims) < 2:
        return next(iter(claims.values()), None), ()
    for claim in claims.values():
        _settable(pinner, candidate, claim)
    return divide(pinner, claims, baseline, candidate)


def _is_new(kpi: OwnKpi) -> str:
    return (
        f"The target {kpi.name} comes with this change, so its code is part of the claim: "
        f"{kpi.file}:{kpi.line}."
    )


def _shown(kpis: Sequence[OwnKpi], pinner: Pinner) -> Detail:
    code = "\n\n".join(source_of(it, pinner.blobs) for it in kpis)
    return Detail(title=f"The code of {listed([it.name for it in kpis])}", text=code)


def _settable(
    pinner: Pinner, bot: Bot | Broken, claim: Registration | None
) -> Switched | Broken | None:
    """Set the claim's switches, and refuse one that cannot be set.

    A bot that does not compile is not refused here, so that it fails at its build.
    """
    switched = _switched(pinner, bot, claim)
    if isinstance(bot, Bot) and isinstance(switched, Broken) and not switched.log:
        raise BadInput(switched.problem)
    return switched


def _switched(
    pinner: Pinner, bot: Bot | Broken, claim: Registration | None
) -> Switched | Broken | None:
    if not claim or not claim.switch:
        return None
    if isinstance(off := pinner.switched(bot, claim.switched("off")), Broken):
        return off
    on = pinner.switched(bot, claim.switched("on"))
    return on if isinstance(on, Broken) else Switched(off=off, on=on)


def _releases(
    in_play: Sequence[Terms | Broken | None],
    on_base: Terms | None,
    before: Callable[[str], Bot | Broken | None],
    after: Callable[[str], Bot | Broken],
) -> tuple[PinnedRelease, ...]:
    """Pin the frozen bots of every valid policy, so that a change cannot add a wrong hash."""
    entries = (e for it in in_play if isinstance(it, Terms) for e in it.policy.released.items())
    return tuple(
        PinnedRelease(
            folder=folder,
            listed=expected,
            established=bool(on_base and (folder, expected) in on_base.policy.released.items()),
            before=before(folder),
            after=after(folder),
        )
        for folder, expected in dict.fromkeys(entries)
    )
