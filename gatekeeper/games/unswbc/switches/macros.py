"""Finds the #define or #undef that is in effect where a macro is used."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from gatekeeper.games.switches.definition import Definition, Place
from gatekeeper.games.unswbc.switches.live_code import LiveCode, Stretch, reachable

_SPACE = b" \t\r\n\\"


def definitions(code: LiveCode) -> list[Definition]:
    """Returns the definitions in effect at each macro's uses, or its last one if it has no use."""
    used: dict[str, set[Place]] = defaultdict(set)
    last: dict[str, set[Place]] = defaultdict(set)
    for stretches in code.units.values():
        unit = _Unit()
        for stretch in stretches:
            unit.read(stretch)
        for name, place in unit.last.items():
            last[name].add(place)
            used[name] |= unit.used[name]
    for name, place in _restored(code):
        used[name] = (used[name] or last[name]) | {place}
    return [
        Definition(name, place, is_untested_flag=place.kind == "flag" and not used[name])
        for name in last
        for place in sorted(used[name] or last[name])
    ]


def place_of(stretch: Stretch) -> Place | None:
    """Returns None for a macro with parameters."""
    word, _, rest, end = stretch.directive
    name = str(stretch.macro).encode()
    start = stretch.code.index(name, rest) + len(name)
    body = stretch.code[start:end]
    if body.startswith(b"("):
        return None
    if not body.strip(_SPACE):
        return Place(stretch.path, rest - len(word), rest, "flag")
    return Place(stretch.path, end - len(body.lstrip(_SPACE)), start + len(body.rstrip(_SPACE)))


class _Unit:
    """Follows the macros through one translation unit."""

    def __init__(self) -> None:
        self.used: dict[str, set[Place]] = defaultdict(set)
        self.last: dict[str, Place] = {}
        self._current: dict[str, Place] = {}
        self._bodies: dict[str, set[str]] = {}

    def read(self, stretch: Stretch) -> None:
        if stretch.macro:
            self._define(stretch.macro, stretch)
        self._use(stretch.words)
        for test, following in stretch.tests:
            for before, word in pairwise([test.word, *test.arguments]):
                if before != "defined" and not test.word.endswith("def"):
                    self._use([word])
                elif self._is_flag(word) and not (following and following.macro == word):
                    self._use([word])  # An #ifndef around its own #define is no use of it.

    def _define(self, name: str, stretch: Stretch) -> None:
        self._bodies[name] = set(stretch.arguments[1:])
        self._current.pop(name, None)
        # An #undef turns a flag off. After a macro with a value, it is not a setting.
        only_removes = (
            stretch.word == "undef" and name in self.last and self.last[name].kind != "flag"
        )
        if not only_removes and (place := place_of(stretch)):
            self._current[name] = self.last[name] = place

    def _is_flag(self, name: str) -> bool:
        return name in self._current and self._current[name].kind == "flag"

    def _use(self, words: Iterable[str]) -> None:
        for name in reachable(filter(self._bodies.__contains__, words), self._bodies):
            if name in self._current:
                self.used[name].add(self._current[name])


def _restored(code: LiveCode) -> Iterator[tuple[str, Place]]:
    """`#pragma pop_macro("NAME")` brings an earlier definition back."""
    for stretch in code.live:
        if stretch.word == "pragma" and stretch.arguments[:1] == ["pop_macro"]:
            _, _, rest, end = stretch.directive
            for name in code.files[stretch.path][rest:end].split(b'"')[1:2]:
                yield name.decode(errors="replace"), Place(stretch.path, rest, end, "reassignment")
