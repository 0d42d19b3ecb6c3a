"""Sets switches by rewriting their values in place, since the contest's compiler takes no -D."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from gatekeeper.games.bots import Files, Switch, Switches, SwitchValue
from gatekeeper.games.unswbc.c_source import SPLICE
from gatekeeper.games.unswbc.switches.catalogue import Catalogue
from gatekeeper.games.unswbc.switches.definition import Definition, Place
from gatekeeper.games.unswbc.switches.spelling import Unsuitable, spell, value_of

_CALL_OR_COLLECTION = re.compile(r"""(?!["'])(?:.*(?:\w\(|[,[{])|\(\))""", re.DOTALL)
_LINE_BREAK = re.compile(SPLICE + rb"|\r?\n")


def set_switches(files: Files, values: Switches, cache: Path) -> Files:
    """The files with those switches set, and every line in its place.

    A macro that a condition reads can decide which definition of another switch is in effect. So
    those are set first, one at a time, and the result is read again until every value holds.
    """
    for _ in range(2 * len(values) + 1):
        catalogue = _catalogue(files, cache)
        deciding = {name: values[name] for name in values if catalogue.decides(name)}
        edits = list(islice(_edits(catalogue, deciding), 1)) or list(_edits(catalogue, values))
        if not edits:
            return dict(files)
        for (path, start, end, _kind), new in sorted(dict(edits).items(), reverse=True):
            files = {**files, path: files[path][:start] + new + files[path][end:]}
    raise catalogue.refusal(
        f"Setting {' and '.join(values)} never leaves every value in effect. "
        "Give each switch one definition, and name it once.",
        [place for place, _ in edits],
    )


def read_switch(files: Files, name: str, cache: Path) -> SwitchValue:
    catalogue = _catalogue(files, cache)
    place = catalogue.find(name)
    return value_of(catalogue.text(place), place.kind)


def list_switches(files: Files, cache: Path) -> list[Switch]:
    catalogue, found = _catalogue(files, cache), []
    for name, definition in sorted(catalogue.settable(), key=lambda each: each[1].place):
        place = definition.place
        value = value_of(catalogue.text(place), place.kind)
        if _is_worth_listing(definition, value):
            found.append(
                Switch(name=name, value=value, file=place.path, line=catalogue.line(place))
            )
    return found


def _is_worth_listing(definition: Definition, value: SwitchValue) -> bool:
    """A call, a collection or what a function works out is seldom a knob."""
    if isinstance(value, str):
        return not definition.is_local and not _CALL_OR_COLLECTION.match(value)
    return not definition.is_idle


def _catalogue(files: Files, cache: Path) -> Catalogue:
    return _kept_catalogue(tuple(sorted(files.items())), cache)


@lru_cache(maxsize=4)
def _kept_catalogue(files: tuple[tuple[str, bytes], ...], cache: Path) -> Catalogue:
    return Catalogue(dict(files), cache)


def _edits(catalogue: Catalogue, values: Switches) -> Iterator[tuple[Place, bytes]]:
    for name, value in values.items():
        place = catalogue.find(name, value)
        old = catalogue.text(place)
        try:
            new = spell(value, old, place.kind)
        except Unsuitable as error:
            raise catalogue.refusal(f"The switch {name} {error}", [place]) from None
        spread = _spread(new, b"".join(_LINE_BREAK.findall(old.encode())), place.path)
        if new != old and spread != old.encode():
            yield place, spread


def _spread(value: str, breaks: bytes, path: str) -> bytes:
    """A value that takes up as many lines as the old one. Python needs brackets for that."""
    text = value.encode() + breaks
    return b"(%b)" % text if breaks and path.endswith(".py") else text
