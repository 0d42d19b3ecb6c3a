"""Pinning a change: its registration and its bots, under the policy that governs it."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from gatekeeper.change.git import Repository
from gatekeeper.change.governing import govern
from gatekeeper.change.inputs import Pins
from gatekeeper.change.omissions import omissions, refuse_ungated
from gatekeeper.change.plan import Bot, Plan, Request, Switched, Terms
from gatekeeper.change.registration import find_claim, pin_claim, with_flags
from gatekeeper.change.safety import pin_releases
from gatekeeper.change.several import Folders
from gatekeeper.change.tree import Disk, Snapshot
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot
from gatekeeper.games.jobs import Broken
from gatekeeper.gates.registration import Registration
from gatekeeper.reading.document import Document


@dataclass(frozen=True)
class Overrides:
    """What a local check may choose for itself."""

    policy: Document | None = None
    claim: dict[str, object] = field(default_factory=dict)
    """The keys of a registration that were given as flags."""

    @property
    def whole_claim(self) -> bool:
        return {"switch", "target"} <= self.claim.keys()


def pin_commits(
    pins: Pins,
    repository: Repository,
    base_ref: str,
    head_ref: str | None,
    request: Request,
    overrides: Overrides = Overrides(),
    author_ref: str | None = None,
) -> Plan:
    """Without a head, the change is the working tree.

    `author_ref` is the change as its author left it, where the head is a merge queue's commit.
    """
    base, merged = repository.at(base_ref), repository.merge(base_ref, head_ref)
    head = repository.at(author_ref or head_ref) if head_ref else repository.working_tree()
    ruled = govern(pins, base, merged, repository.at, overrides.policy)
    terms, proposed, folder = ruled.terms, ruled.proposed, ruled.folder
    pins = pins.playing(terms.game)
    before, after = partial(_bot, pins, base), partial(_bot, pins, merged)
    baseline, candidate = before(ruled.base_folder), after(folder)
    changes = _code(baseline) != _code(candidate)
    name, filed = (None, None) if overrides.whole_claim else find_claim(base, merged, changes)
    registration = pin_claim(pins, with_flags(filed, overrides.claim), terms, baseline, candidate)
    as_left = _switched(pins, head, folder, registration)
    own = as_left.on if isinstance(as_left, Switched) else _bot(pins, head, folder)
    latest = (proposed if isinstance(proposed, Terms) else terms).policy
    if not changes and not isinstance(proposed, Broken):
        refuse_ungated(pins.game, latest, base, merged, folder, bool(registration))
    return Plan(
        request=request,
        terms=terms,
        terms_from_base=terms is ruled.on_base,
        registration=registration,
        registration_name=name,
        baseline=baseline,
        candidate=candidate,
        folder=folder,
        switched=_switched(pins, merged, folder, registration),
        head_code=_code(own if isinstance(own, Bot) else candidate),
        proposed=proposed,
        needs_approval=ruled.needs_approval,
        warnings=omissions(pins.game, latest, base, merged, folder),
        releases=pin_releases([terms, proposed], ruled.on_base, before, after),
    )


def pin_folders(
    pins: Pins, terms: Terms, root: Disk, folders: Folders, request: Request, overrides: Overrides
) -> Plan:
    """For teams that keep a folder for each version. The policy's paths start at `root`."""
    here, pins = Disk(), pins.playing(terms.game)
    for folder in folders:
        if not Path(folder, pins.game.manifest).is_file():
            raise BadInput(f"There is no {pins.game.manifest} in {folder}. Name a bot's folder.")
    baseline, candidate = (_bot(pins, here, folder) for folder in folders)
    registration = pin_claim(pins, with_flags(None, overrides.claim), terms, baseline, candidate)
    if not registration and terms.policy.registration == "required":
        # Two folders have no change that could add the file, so asking for it is a dead end.
        registration = Registration(kind="fix")
    return Plan(
        request=request,
        terms=terms,
        terms_from_base=False,
        registration=registration,
        registration_name=None,
        baseline=baseline,
        candidate=candidate,
        folder=folders[1],
        switched=_switched(pins, here, folders[1], registration),
        head_code=_code(candidate),
        releases=pin_releases([terms], None, None, partial(_bot, pins, root)),
    )


def _bot(pins: Pins, tree: Snapshot, folder: str) -> Bot | Broken:
    try:
        return pins.bot(tree, folder)
    except BadBot as error:
        return Broken.by(error)


def _code(bot: Bot | Broken) -> str:
    return bot.code if isinstance(bot, Bot) else ""


def _switched(
    pins: Pins, tree: Snapshot, folder: str, claim: Registration | None
) -> Switched | Broken | None:
    if not claim or not claim.switch:
        return None
    try:
        off = pins.bot(tree, folder, claim.switched("off"))
        return Switched(off=off, on=pins.bot(tree, folder, claim.switched("on")))
    except BadBot as error:
        return Broken.by(error)
