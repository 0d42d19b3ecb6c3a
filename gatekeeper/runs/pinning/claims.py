"""The registration that a change brings."""

import posixpath
from contextlib import suppress

from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, Files, SwitchValue, unpack
from gatekeeper.games.jobs import Broken
from gatekeeper.games.protocol import Game
from gatekeeper.policy.document import Document, read_document
from gatekeeper.policy.registration import CHANGES_FOLDER, Positions, Registration
from gatekeeper.runs.pinning.inputs import Pins
from gatekeeper.runs.pinning.snapshots import Listed
from gatekeeper.runs.pinning.validation import validate_registration
from gatekeeper.runs.plan import Bot, Terms

OUR_FOLDER = posixpath.dirname(CHANGES_FOLDER)


def is_yaml(path: str) -> bool:
    return path.lower().endswith((".yaml", ".yml"))


def find_claim(
    base: Listed, merged: Listed, bot_changes: bool
) -> tuple[str | None, Document | None]:
    """The name and file of the one that the change adds or edits."""
    touched = [
        path
        for path in {**base.entries, **merged.entries}
        if path.startswith(f"{OUR_FOLDER}/") and base.entries.get(path) != merged.entries.get(path)
    ]
    old = [_gist(base, path) for path in touched if path in base.contents]
    written = [path for path in touched if merged.read(path) not in (None, base.read(path))]
    new = [path for path in written if _gist(merged, path) not in old]
    # Moving or rewording an old one claims nothing, unless it is all that a changed bot brings.
    claims = [*filter(_is_in_place, new)] or [*filter(_is_in_place, written)] * bot_changes
    if claims[1:]:
        names = ", ".join(sorted(map(posixpath.basename, claims)))
        raise BadInput(
            f"The change adds or edits several registrations: {names}. "
            f"Keep one in {CHANGES_FOLDER}, and test the others in changes of their own."
        )
    for path in claims:
        name = posixpath.splitext(path.removeprefix(f"{CHANGES_FOLDER}/"))[0]
        return name, read_document(path, merged.contents[path])
    # Passing one over would judge the change as a fix, with no switch and no target.
    for path in (path for path in new if _is_registration(merged, path)):
        raise BadInput(f"{path} is a registration. Save it as {CHANGES_FOLDER}/NAME.yaml.")
    return None, None


def _is_in_place(path: str) -> bool:
    return path.startswith(f"{CHANGES_FOLDER}/") and is_yaml(path)


def _gist(tree: Listed, path: str) -> object:
    with suppress(BadInput):
        return read_document(path, tree.contents[path]).data | {"pattern": None}
    return tree.contents[path]


def _is_registration(tree: Listed, path: str) -> bool:
    gist = _gist(tree, path)
    return isinstance(gist, dict) and {"pattern"} < gist.keys() <= Registration.model_fields.keys()


def with_flags(filed: Document | None, flags: dict[str, object]) -> Document | None:
    """`--switch` and `--kpi` each replace their own part of a registration, and leave the other."""
    if not flags:
        return filed
    kept = filed.data if filed else {"kind": "fix"}
    if "target" in flags:
        kept = {"switch": kept.get("switch")}
    return Document("--switch and --kpi", kept | flags, {})


def pin_claim(
    pins: Pins, document: Document | None, terms: Terms, *arms: Bot | Broken
) -> Registration | None:
    """`arms` are the baseline and the candidate. Raises InvalidFile."""
    if not document:
        return None
    claim = document.validate(Registration, document.data)
    validate_registration(claim, terms, document, pins.game)
    files = [unpack(pins.blobs.get(arm.source)) for arm in arms if isinstance(arm, Bot)]
    if not files[1:]:
        return claim
    switch = {name: _positions(pins.game, name, it, *files) for name, it in claim.switch.items()}
    return claim.model_copy(update={"switch": switch})


def _positions(game: Game, name: str, typed: Positions, before: Files, after: Files) -> Positions:
    """A value that the change retunes or turns off is `off` at what the baseline has."""
    old = _setting(game, name, before)
    new = _setting(game, name, after) if typed.on is True else typed.on
    if "off" in typed.model_fields_set or not old or new in (old, None):
        return typed
    return Positions(off=old, on=bool(new) and typed.on)


def _setting(game: Game, name: str, files: Files) -> SwitchValue | None:
    with suppress(BadBot):
        return game.read_knob(files, name)
    with suppress(BadBot):
        return game.set_switches(files, {name: True}) == files
    return None
