"""Which policy governs a change, and which bot that policy gates."""

from dataclasses import dataclass
from pathlib import Path

from gatekeeper.change.game import game_files
from gatekeeper.change.inputs import Pins, only_bot
from gatekeeper.change.plan import Terms
from gatekeeper.change.several import Folders, changed_bot
from gatekeeper.change.terms import AtRef, pin_terms
from gatekeeper.change.tree import Snapshot, folders_with, matching_files, read_file
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import Diagnostic
from gatekeeper.games.jobs import Broken
from gatekeeper.policy.loading import DEFAULT_PRESET, POLICY_PATH, preset, presets
from gatekeeper.reading.document import Document, InvalidFile, read_document, unknown

Own = Terms | InvalidFile | None
"""A commit's own policy, if it has one."""


@dataclass(frozen=True)
class Governance:
    terms: Terms
    on_base: Own
    """The base's own policy, whether or not it governs."""
    proposed: Terms | Broken | None
    base_folder: str
    folder: str
    needs_approval: tuple[str, ...]


def govern(
    pins: Pins, base: Snapshot, merged: Snapshot, at: AtRef, chosen: Document | None
) -> Governance:
    """The chosen policy, or else the base's, or else the change's own. Raises InvalidFile."""
    on_base, on_merged = _own_terms(pins, base, at), _own_terms(pins, merged, at)
    edits_policy = base.read(POLICY_PATH) != merged.read(POLICY_PATH)
    approvals = []
    if chosen:
        # Inputs that the base lacks are the author's to supply here, as the policy is.
        try:
            terms = working_terms(pins, base, at, chosen)
        except InvalidFile:
            terms = working_terms(pins, merged, at, chosen)
    elif isinstance(on_base, Terms):
        terms = on_base
        approvals += ["It edits the policy, and is judged by the base's."] * edits_policy
    elif isinstance(on_merged, InvalidFile):
        raise on_merged
    else:
        terms = on_merged or _default_terms(pins, merged)
        if on_merged or on_base:
            approvals.append("The base has no valid policy, so the change is judged by its own.")

    playing = pins.playing(terms.game)
    base_folder, folder = _gated_folders(playing, base, merged, terms, on_base, on_merged)
    if not (chosen or on_base or on_merged):
        refuse_nested_policy(merged, folder)
    if terms is on_base:
        approvals += _edited_inputs(terms, base, merged, base_folder)

    proposed: Terms | Broken | None = None
    if isinstance(on_merged, InvalidFile):
        # Deleting an opponent or a map breaks a policy as surely as editing it does.
        proposed = _broken(on_merged) if edits_policy or isinstance(on_base, Terms) else None
    elif edits_policy:
        proposed = on_merged or _default_terms(pins, merged)
    return Governance(terms, on_base, proposed, base_folder, folder, tuple(approvals))


def _gated_folders(
    pins: Pins, base: Snapshot, merged: Snapshot, terms: Terms, on_base: Own, on_merged: Own
) -> Folders:
    chosen = None if terms is on_base else terms
    folder = _bot_folder(pins, merged, chosen, on_merged, terms)
    # A chosen policy that names the team's own bot still means the version that the base gates.
    before = _named_bot(None if folder == _named_bot(on_merged) else chosen, on_base)
    lone = folders_with(base, pins.game.manifest)
    main = before or (lone[0] if len(lone) == 1 else folder), folder
    # An entry stays gated while its folder does, whatever the change's own policy says.
    others = [
        it for it in terms.policy.other_bots if it in folders_with(merged, pins.game.manifest)
    ]
    others += on_merged.policy.other_bots if isinstance(on_merged, Terms) else ()
    return changed_bot(pins, base, merged, main, others)


def refuse_nested_policy(tree: Snapshot, folder: str) -> None:
    """For where the default preset would stand in for the policy of that folder or one above it."""
    for place in [Path(folder), *Path(folder).parents][:-1]:
        if tree.read(nested := f"{place.as_posix()}/{POLICY_PATH}") is not None:
            raise BadInput(
                f"{nested} is not read: a policy and its registrations belong in .gatekeeper at "
                "the repository's top. Move them there, and write their paths from there."
            )


def named_policy(name: str) -> Document:
    """A file, or a preset."""
    if Path(name).is_file():
        return read_document(name, read_file(Path(name)))
    if name.lower() in presets():
        return preset(name.lower())
    raise BadInput(f"There is no policy file '{name}', and {unknown('preset', name, presets())}")


def working_terms(pins: Pins, tree: Snapshot, at: AtRef, chosen: Document | None = None) -> Terms:
    """The chosen policy, or the tree's own, or the default. Raises InvalidFile."""
    if chosen:
        return pin_terms(pins, chosen, chosen.file, tree, at)
    if isinstance(own := _own_terms(pins, tree, at), InvalidFile):
        raise own
    return own or _default_terms(pins, tree)


def own_bot_folder(pins: Pins, tree: Snapshot, at: AtRef) -> str:
    return _bot_folder(pins, tree, _own_terms(pins, tree, at))


def _own_terms(pins: Pins, tree: Snapshot, at: AtRef) -> Own:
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


def _named_bot(*sources: Own) -> str | None:
    named = (terms.policy.bot for terms in sources if isinstance(terms, Terms))
    return next(filter(None, named), None)


def _bot_folder(pins: Pins, tree: Snapshot, *sources: Own) -> str:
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


def _broken(error: InvalidFile) -> Broken:
    return Broken(problem=str(error).splitlines()[0], diagnostics=error.diagnostics, log=str(error))
