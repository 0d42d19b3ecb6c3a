"""Pinning a change: which policy, which registration and which two bots."""

import posixpath
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, Diagnostic
from gatekeeper.games.jobs import Broken
from gatekeeper.policy.document import Document, InvalidFile, read_document, unknown
from gatekeeper.policy.loading import DEFAULT_PRESET, POLICY_PATH, preset, presets
from gatekeeper.policy.registration import CHANGES_FOLDER, Registration
from gatekeeper.runs.pinning.game import game_files
from gatekeeper.runs.pinning.git import Repository
from gatekeeper.runs.pinning.inputs import Pins, only_bot
from gatekeeper.runs.pinning.omissions import omissions
from gatekeeper.runs.pinning.safety import pin_releases
from gatekeeper.runs.pinning.several import changed_bot
from gatekeeper.runs.pinning.snapshots import (
    Disk,
    Snapshot,
    folders_with,
    matching_files,
    read_file,
)
from gatekeeper.runs.pinning.terms import AtRef, pin_terms
from gatekeeper.runs.pinning.validation import validate_registration
from gatekeeper.runs.plan import Bot, Plan, Request, Switched, Terms


@dataclass(frozen=True)
class Overrides:
    """What a local check may choose for itself."""

    policy: Document | None = None
    registration: Document | None = None


def named_policy(name: str) -> Document:
    """A file, or a preset."""
    if Path(name).is_file():
        return read_document(name, read_file(Path(name)))
    if name.lower() in presets():
        return preset(name.lower())
    raise BadInput(f"There is no policy file '{name}', and {unknown('preset', name, presets())}")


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
    on_base, on_merged = (_own_terms(pins, tree, repository.at) for tree in (base, merged))
    edits_policy = base.read(POLICY_PATH) != merged.read(POLICY_PATH)
    approvals = []
    if overrides.policy:
        # Inputs that the base lacks are the author's to supply here, as the policy is.
        try:
            terms = pin_terms(pins, overrides.policy, overrides.policy.file, base, repository.at)
        except InvalidFile:
            terms = pin_terms(pins, overrides.policy, overrides.policy.file, merged, repository.at)
    elif isinstance(on_base, Terms):
        terms = on_base
        approvals += ["It edits the policy, and is judged by the base's."] * edits_policy
    elif isinstance(on_merged, InvalidFile):
        raise on_merged
    elif on_merged or on_base:
        terms = on_merged or _default_terms(pins, merged)
        approvals.append("The base has no valid policy, so the change is judged by its own.")
    else:
        terms = _default_terms(pins, merged)

    pins = pins.playing(terms.game)
    chosen = terms if overrides.policy else None
    folder = _bot_folder(pins, merged, chosen, on_merged, terms)
    lone = folders_with(base, pins.game.manifest)
    base_folder = _named_bot(chosen, on_base) or (lone[0] if len(lone) == 1 else folder)
    others = terms.policy.other_bots
    base_folder, folder = changed_bot(pins, base, merged, (base_folder, folder), others)
    if terms is on_base:
        approvals += _edited_inputs(terms, base, merged, base_folder)
    name, claim = (None, overrides.registration) if overrides.registration else _claim(base, merged)
    registration = _registration(pins, claim, terms)
    as_left = _switched(pins, head, folder, registration)
    own = as_left.on if isinstance(as_left, Switched) else _bot(pins, head, folder)
    candidate = _bot(pins, merged, folder)
    proposed = None
    if edits_policy or isinstance(on_base, Terms) > isinstance(on_merged, Terms):
        proposed = _broken(on_merged) if isinstance(on_merged, InvalidFile) else on_merged
    latest = (proposed if isinstance(proposed, Terms) else terms).policy
    return Plan(
        request=request,
        terms=terms,
        terms_from_base=terms is on_base,
        registration=registration,
        registration_name=name,
        baseline=_bot(pins, base, base_folder),
        candidate=candidate,
        folder=folder,
        switched=_switched(pins, merged, folder, registration),
        head_code=_code(own if isinstance(own, Bot) else candidate),
        proposed=proposed or (_default_terms(pins, merged) if edits_policy else None),
        needs_approval=tuple(approvals),
        warnings=omissions(
            pins.game, latest, base, merged, folder, None if head_ref else repository
        ),
        releases=pin_releases(
            [terms, proposed], on_base, partial(_bot, pins, base), partial(_bot, pins, merged)
        ),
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


def working_terms(pins: Pins, tree: Snapshot, at: AtRef, chosen: Document | None = None) -> Terms:
    """The chosen policy, or the tree's own, or the default. Raises InvalidFile."""
    if chosen:
        return pin_terms(pins, chosen, chosen.file, tree, at)
    if isinstance(own := _own_terms(pins, tree, at), InvalidFile):
        raise own
    return own or _default_terms(pins, tree)


def own_bot_folder(pins: Pins, tree: Snapshot, at: AtRef) -> str:
    return _bot_folder(pins, tree, _own_terms(pins, tree, at))


def _own_terms(pins: Pins, tree: Snapshot, at: AtRef) -> Terms | InvalidFile | None:
    if (contents := tree.read(POLICY_PATH)) is None:
        # The default preset must not stand in for rules that the team believes are in force.
        if tree.read(misnamed := POLICY_PATH.replace(".yaml", ".yml")) is None:
            return None
        return InvalidFile(Diagnostic(file=misnamed, line=1, message=f"rename it {POLICY_PATH}"))
    try:
        document = read_document(POLICY_PATH, contents)
        return pin_terms(pins, document, tree.spec(POLICY_PATH), tree, at)
    except InvalidFile as error:
        return error


def _default_terms(pins: Pins, tree: Snapshot) -> Terms:
    origin = f"preset {DEFAULT_PRESET}, as there is no policy file"
    return pin_terms(pins, preset(DEFAULT_PRESET), origin, tree, lambda _: tree)


def _named_bot(*sources: Terms | InvalidFile | None) -> str | None:
    named = (terms.policy.bot for terms in sources if isinstance(terms, Terms))
    return next(filter(None, named), None)


def _bot_folder(pins: Pins, tree: Snapshot, *sources: Terms | InvalidFile | None) -> str:
    return _named_bot(*sources) or only_bot(tree, pins.game.manifest)


def _edited_inputs(terms: Terms, base: Snapshot, merged: Snapshot, bot: str) -> list[str]:
    policy = terms.policy
    folders = {o.path for members in policy.opponents.values() for o in members if not o.ref}
    edited = [path for path in sorted(folders - {bot}) if base.files(path) != merged.files(path)]
    sets = policy.maps + (policy.unseen.held_out if policy.unseen else ())
    sets += policy.cpu.large_maps if policy.cpu else ()
    patterns = [map_set.name for map_set in sets if map_set.name]
    edited += [p for p in patterns if matching_files(base, p) != matching_files(merged, p)]
    defining = policy.game.paths if policy.game else []
    edited += [path for path in defining if game_files(base, path) != game_files(merged, path)]
    return [f"It edits {path}, and is judged with the base's." for path in edited]


def _claim(base: Snapshot, merged: Snapshot) -> tuple[str | None, Document | None]:
    before, after = base.files(CHANGES_FOLDER), merged.files(CHANGES_FOLDER)
    written = [
        name
        for name in after
        if name.lower().endswith((".yaml", ".yml")) and before.get(name) != after[name]
    ]
    if written[1:]:
        raise BadInput(
            f"The change adds or edits several registrations: {', '.join(written)}. "
            f"Keep one in {CHANGES_FOLDER}, and test the others in changes of their own."
        )
    if not written:
        return None, None
    [file] = written
    return posixpath.splitext(file)[0], read_document(f"{CHANGES_FOLDER}/{file}", after[file])


def _registration(pins: Pins, document: Document | None, terms: Terms) -> Registration | None:
    if not document:
        return None
    registration = document.validate(Registration, document.data)
    validate_registration(registration, terms, document, pins.game)
    return registration


def _broken(error: InvalidFile) -> Broken:
    return Broken(problem=str(error).splitlines()[0], diagnostics=error.diagnostics, log=str(error))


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
