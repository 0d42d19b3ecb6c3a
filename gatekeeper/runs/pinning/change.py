"""Pinning a change: its registration and its bots, under the policy that governs it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot
from gatekeeper.games.jobs import Broken
from gatekeeper.policy.document import Document
from gatekeeper.policy.registration import Registration
from gatekeeper.runs.pinning.claims import find_claim
from gatekeeper.runs.pinning.git import Repository
from gatekeeper.runs.pinning.governing import govern, working_terms
from gatekeeper.runs.pinning.inputs import Pins
from gatekeeper.runs.pinning.omissions import omissions, refuse_ungated
from gatekeeper.runs.pinning.safety import pin_releases
from gatekeeper.runs.pinning.snapshots import Disk, Snapshot
from gatekeeper.runs.pinning.terms import AtRef
from gatekeeper.runs.pinning.validation import validate_registration
from gatekeeper.runs.plan import Bot, Plan, Request, Switched, Terms


@dataclass(frozen=True)
class Overrides:
    """What a local check may choose for itself."""

    policy: Document | None = None
    registration: Document | None = None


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
    name, claim = None, overrides.registration
    if not claim:
        name, claim = find_claim(base, merged)
    registration = _registration(pins, claim, terms)
    as_left = _switched(pins, head, folder, registration)
    own = as_left.on if isinstance(as_left, Switched) else _bot(pins, head, folder)
    candidate = _bot(pins, merged, folder)
    latest = (proposed if isinstance(proposed, Terms) else terms).policy
    before, after = partial(_bot, pins, base), partial(_bot, pins, merged)
    baseline = before(ruled.base_folder)
    if _code(baseline) == _code(candidate) and not isinstance(proposed, Broken):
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
    pins: Pins, baseline: Path, candidate: Path, request: Request, overrides: Overrides, at: AtRef
) -> Plan:
    """For teams that keep a folder for each version. Paths in the policy start here."""
    here = Disk()
    terms = working_terms(pins, here, at, overrides.policy)
    pins = pins.playing(terms.game)
    for folder in baseline, candidate:
        if not (folder / pins.game.manifest).is_file():
            raise BadInput(f"There is no {pins.game.manifest} in {folder}. Name a bot's folder.")
    registration = _registration(pins, overrides.registration, terms)
    if not registration and terms.policy.registration == "required":
        # Two folders have no change that could add the file, so asking for it is a dead end.
        registration = Registration(kind="fix")
    bot = _bot(pins, here, str(candidate))
    return Plan(
        request=request,
        terms=terms,
        terms_from_base=False,
        registration=registration,
        registration_name=None,
        baseline=_bot(pins, here, str(baseline)),
        candidate=bot,
        folder=str(candidate),
        switched=_switched(pins, here, str(candidate), registration),
        head_code=_code(bot),
        releases=pin_releases([terms], None, None, partial(_bot, pins, here)),
    )


def _registration(pins: Pins, document: Document | None, terms: Terms) -> Registration | None:
    if not document:
        return None
    registration = document.validate(Registration, document.data)
    validate_registration(registration, terms, document, pins.game)
    return registration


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
