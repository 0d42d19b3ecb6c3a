"""The lines of a map's text, by directive, and complaints that name one of them."""

from collections import defaultdict

import numpy as np

from gatekeeper.errors import BadInput
from gatekeeper.games.unswbc.maps.board import Flags, Ints

FORMS = {
    "MAP": "width height",
    "MAP_NAME": "name",
    "SYMMETRY": "x|y|xy",
    "UNIT_LIMIT": "count",
    "TILE_COUNT": "count",
    "TILE": "x y min_gap max_gap",
    "EDGE_COUNT": "count",
    "EDGE": "index kind portal_id",
    "DRAGON_COUNT": "count",
    "DRAGON": "team length x y x y ...",
}


class Lines:
    def __init__(self, text: str):
        self._lines = text.split("\n")
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, line in enumerate(self._lines):
            if words := line.split(None, 1):
                if words[0] == "END":
                    break
                self._places[words[0]].append(place)
        self.directives = list(self._places)
        """The directives that the text uses, in order of first appearance."""

    def count(self, directive: str) -> int:
        return len(self._places[directive])

    def words(self, directive: str, row: int) -> list[str]:
        return self._lines[self._places[directive][row]].split()[1:]

    def complaint(self, directive: str, row: int, problem: str) -> BadInput:
        place = self._places[directive][row]
        return BadInput(f"line {place + 1} ({self._lines[place][:40]!r}): {problem}")

    def refuse(self, directive: str, wrong: Flags, problem: str) -> None:
        """Raises a complaint about the first of a directive's lines that is wrong, if any is."""
        if wrong.any():
            raise self.complaint(directive, int(wrong.argmax()), problem)

    def table(self, directive: str) -> Ints:
        """A row of numbers for each line. Like the engine, this ignores words beyond them."""
        columns = len(FORMS[directive].split())
        lines = [self._lines[place] for place in self._places[directive]]
        if not lines:
            return np.empty((0, columns), np.int64)
        try:
            return _numbers(lines, columns)
        except ValueError:
            return np.array([self.numbers(directive, row, columns) for row in range(len(lines))])

    def numbers(self, directive: str, row: int, columns: int) -> Ints:
        try:
            return _numbers([self._lines[self._places[directive][row]]], columns).ravel()
        except ValueError:
            problem = f"write it as {directive} {FORMS[directive]}, in whole numbers"
            raise self.complaint(directive, row, problem) from None


def _numbers(lines: list[str], columns: int) -> Ints:
    table = np.loadtxt(lines, np.int32, comments=None, usecols=range(1, columns + 1), ndmin=2)
    return table.astype(np.int64)
