"""Sets a bot's switches by rewriting their values in its files, so that no build flag is needed."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

from gatekeeper.games.bots import Files, Switch, Switches, SwitchValue
from gatekeeper.games.switches.catalogue import Catalogue
from gatekeeper.games.switches.definition import Definition, Place
from gatekeeper.games.switches.spelling import Unsuitable, spell, value_of

_CALL_OR_COLLECTION = re.compile(r"""(?!["'])(?:.*(?:\w\(|[,[{])|\(\))""", re.DOTALL)
_LINE_BREAK = re.compile(rb"(?:\\[ \t]*+)?\r?\n")


class Rewriter:
    """The switch methods of a `Game` whose bots `read_catalogue` can read."""

    def __init__(self, read_catalogue: Callable[[Files], Catalogue]):
        # A study sets many values in the same files, and parsing them is the slow part.
        self._cached = lru_cache(maxsize=4)(lambda files: read_catalogue(dict(files)))

    def set_switches(self, files: Files, values: Switches) -> Files:
        """Every line keeps its number, so that a compiler's messages still point to it.

        One switch can decide which definition of another is compiled. Such switches are set first,
        one at a time, and the files are read again until every value holds.
        """
        for _ in range(2 * len(values) + 1):
            catalogue = self._catalogue(files)
            deciding = {name: values[name] for name in values if catalogue.code.selects_code(name)}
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

    def read_switch(self, files: Files, name: str) -> SwitchValue:
        catalogue = self._catalogue(files)
        place = catalogue.find(name)
        return value_of(catalogue.text(place), place.kind)

    def list_switches(self, files: Files) -> list[Switch]:
        catalogue, found = self._catalogue(files), []
        for name, definition in sorted(catalogue.settable(), key=lambda each: each[1].place):
            place = definition.place
            value = value_of(catalogue.text(place), place.kind)
            if _is_worth_listing(definition, value):
                line = catalogue.line(place)
                found.append(Switch(name=name, value=value, file=place.path, line=line))
        return found

    def _catalogue(self, files: Files) -> Catalogue:
        return self._cached(tuple(sorted(files.items())))


def _is_worth_listing(definition: Definition, value: SwitchValue) -> bool:
    """A call, a collection or an expression inside a function is seldom meant as a knob."""
    if isinstance(value, str):
        return not definition.is_local and not _CALL_OR_COLLECTION.match(value)
    return not definition.is_untested_flag


def _edits(catalogue: Catalogue, values: Switches) -> Iterator[tuple[Place, bytes]]:
    """Yields the place and the new text of each value that is not yet as wanted."""
    for name, value in values.items():
        place = catalogue.find(name, value)
        old = catalogue.text(place)
        try:
            new = spell(value, old, place.kind)
        except Unsuitable as error:
            raise catalogue.refusal(f"The switch {name} {error}", [place]) from None
        padded = _with_line_breaks(new, b"".join(_LINE_BREAK.findall(old.encode())), place.path)
        if new != old and padded != old.encode():
            yield place, padded


def _with_line_breaks(value: str, breaks: bytes, path: str) -> bytes:
    """The new value takes up as many lines as the old one. Python needs brackets for that."""
    text = value.encode() + breaks
    return b"(%b)" % text if breaks and path.endswith(".py") else text
