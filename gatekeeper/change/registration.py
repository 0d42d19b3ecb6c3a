"""The registration that a change brings."""

import posixpath
from contextlib import suppress

from gatekeeper.arena.pinned import Bot, Pinner
from gatekeeper.change.tree import Tree, Unreadable, joined
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, Files
from gatekeeper.games.jobs import Broken
from gatekeeper.games.protocol import Game
from gatekeeper.gates.registration import CHANGES_FOLDER, Positions, Registration
from gatekeeper.policy.terms import Terms
from gatekeeper.reading.document import Document, read_document
from gatekeeper.wording import listed

OUR_FOLDER = posixpath.dirname(CHANGES_FOLDER)
MAX_REGISTRATIONS = 8
"""The number is limited because each registration gets a census of its own."""


def is_yaml(path: str) -> bool:
    return path.lower().endswith((".yaml", ".yml"))


def find_registrations(base: Tree, merged: Tree, bot_changes: bool) -> dict[str, Document]:
    """Find the registrations that the change adds or edits, by name."""
    paths = {*base.files("."), *merged.landing.files(".")}
    paths |= {joined(CHANGES_FOLDER, it) for it in merged.files(CHANGES_FOLDER) if is_yaml(it)}
    ours = sorted(path for path in paths if f"/{OUR_FOLDER}/" in f"/{path}")
    touched = [path for path in ours if base.fingerprint(path) != merged.fingerprint(path)]
    written = [path for path in touched if merged.entry(path) is not None]
    new = _really_new(written, [path for path in touched if base.node(path)], base, merged)
    claims = [*filter(_is_in_place, new)]
    if not claims:
        _refuse_misplaced(merged, [path for path in new if bot_changes or _is_at_the_top(path)])
    if not claims and bot_changes:
        # Touching an old one is how an author says that it applies again.
        claims = [*filter(_is_in_place, written)]
    if claims[MAX_REGISTRATIONS:]:
        raise BadInput(
            f"The change has {len(claims)} registrations, over the limit of {MAX_REGISTRATIONS}. "
            "Split it, or judge the bot as a whole with `gatekeeper release`."
        )
    found: dict[str, Document] = {}
    for path in claims:
        name = posixpath.splitext(path.removeprefix(f"{CHANGES_FOLDER}/"))[0]
        if name in found:
            raise BadInput(f"{found[name].file} and {path} have one name. Rename one of them.")
        found[name] = read_document(path, merged.read(path) or b"")
    return found


def _really_new(written: list[str], old: list[str], base: Tree, merged: Tree) -> list[str]:
    """Leave out each written file that only moves or rewords an old one.

    An old file accounts for only one new file. If several match it, that is the one with its name.
    """
    new = {path: _gist(merged, path) for path in written}
    for before in old:
        gist, name = _gist(base, before), posixpath.basename(before)
        if alike := [path for path in new if new[path] == gist]:
            del new[max(alike, key=lambda path: posixpath.basename(path) == name)]
    return [*new]


def _gist(tree: Tree, path: str) -> object:
    """Read a file without its `pattern`, which only describes it."""
    if isinstance(entry := tree.entry(path), bytes):
        with suppress(BadInput):
            return read_document(path, entry).data | {"pattern": None}
    return entry


def _is_at_the_top(path: str) -> bool:
    return path.startswith(f"{OUR_FOLDER}/")


def _is_in_place(path: str) -> bool:
    return path.startswith(f"{CHANGES_FOLDER}/") and is_yaml(path)


def _refuse_misplaced(tree: Tree, paths: list[str]) -> None:
    """Refuse a registration in the wrong place, or the change would be judged as a mere fix."""
    for path in paths:
        gist = _gist(tree, path)
        if isinstance(gist, Unreadable) and is_yaml(path):
            raise gist
        if isinstance(gist, dict) and gist.keys() & {"switch", "target", "kind"}:
            raise BadInput(
                f"{path} is a registration. Save it as {CHANGES_FOLDER}/NAME.yaml, at the "
                "repository's top."
            )


def with_flags(filed: dict[str, Document], flags: dict[str, object]) -> dict[str, Document]:
    """Apply `--switch` and `--kpi`. Each replaces only its own part of the registration."""
    if not flags:
        return filed
    if len(filed) > 1:
        raise BadInput(
            f"The change has the registrations {listed(sorted(filed))}, so it is not clear which "
            "of them the option is for. Give both --switch and --kpi, or neither."
        )
    name, kept = next(((name, it.data) for name, it in filed.items()), ("", {"kind": "fix"}))
    if "target" in flags:
        kept = {"switch": kept.get("switch")}
    return {name: Document("--switch and --kpi", kept | flags, {})}


def pin_registration(
    pinner: Pinner, document: Document, terms: Terms, *arms: Bot | Broken
) -> Registration:
    """Validate a registration, and settle its switches' values. Raises InvalidFile.

    `arms` are the baseline and the candidate.
    """
    claim = document.validate(Registration, document.data)
    document.refuse(terms.claim_problems(claim, pinner.game))
    files = [pinner.files(arm) for arm in arms if isinstance(arm, Bot)]
    if not files[1:]:
        return claim
    switch = {name: _positions(pinner.game, name, it, *files) for name, it in claim.switch.items()}
    return claim.model_copy(update={"switch": switch})


def _positions(game: Game, name: str, typed: Positions, before: Files, after: Files) -> Positions:
    """If the change retunes a value or turns it off, take the baseline's value as `off`."""
    try:
        old = game.read_switch(before, name)
        new = game.read_switch(after, name) if typed.on is True else typed.on
    except BadBot:
        return typed
    if "off" in typed.model_fields_set or old == new:
        return typed
    # Setting a nonzero number to plain `on` keeps it as it is written.
    plainly_on = new and not isinstance(new, str)
    if plainly_on and not old:
        return typed
    return Positions(off=old, on=typed.on if plainly_on else new)
