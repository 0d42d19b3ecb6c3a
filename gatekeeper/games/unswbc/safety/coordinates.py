"""Finds runs of numbers that follow a map's beds, kelp, portals or dragons too well for chance."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gatekeeper.games.maps import GameMap
from gatekeeper.games.unswbc.maps.board import Flags, Grid, Ints
from gatekeeper.games.unswbc.maps.parsing import parse

MIN_RUN = 8
MIN_SURPRISE = 25
"""The bits of surprise that a run needs, beyond the log of the count of its file's numbers.

Trying every reading and every map accounts for ten of them.
"""
MIN_STEPS = 3
"""A run needs this many different steps between its places. With fewer, it is only counting."""
NEARLY_ALL = 0.9
ROW_WIDTHS = (2, 3, 4)
"""An x and a y may be followed by other values, such as a bed's gaps."""

_NUMBER = re.compile(rb"(?<![\w.])-?\d[\w.]*+")
_NO_PLACE = 1 << 16


@dataclass(frozen=True, eq=False)
class Landmark:
    name: str
    grid: Grid
    cells: Flags
    """Marks the landmark's cells. One extra cell stands for everything off the board."""


def landmarks(game_map: GameMap) -> Iterator[Landmark]:
    board = parse(game_map.text)
    kinds: dict[str, Ints | list[int]] = {
        "beds": np.flatnonzero(board.gaps[:, 1]),
        "fast beds": np.flatnonzero(board.fast_beds),
        "kelp": np.flatnonzero(board.kelp) // 2,
        "portals": [edge // 2 for edge in board.portals],
        "starting dragons": [cell for dragon in board.dragons for cell in dragon.body],
    }
    for kind, places in kinds.items():
        cells = np.zeros(board.grid.tiles + 1, np.bool_)
        cells[places] = True
        if MIN_RUN <= cells.sum() < board.grid.tiles:
            yield Landmark(f"the {kind} of the map {game_map.name}", board.grid, cells)


def runs(text: bytes, places: Sequence[Landmark]) -> Iterator[tuple[int, str]]:
    """Where each run begins, as x and y or as y * width + x, and the landmark that it follows."""
    found = [(match.start(), _value(match[0])) for match in _NUMBER.finditer(text)]
    if len(found) < MIN_RUN:
        return
    offsets, numbers = np.array(found).T
    x, y = numbers[:-1], numbers[1:]
    for grid in dict.fromkeys(landmark.grid for landmark in places):
        pairs = np.where((x < grid.width) & (y < grid.height), y * grid.width + x, grid.tiles)
        readings = [(np.minimum(numbers, grid.tiles), (1,)), (pairs, ROW_WIDTHS)]
        for landmark in (landmark for landmark in places if landmark.grid == grid):
            for cells, widths in readings:
                for start in _telling_runs(cells, widths, landmark):
                    yield int(offsets[start]), landmark.name


def _value(number: bytes) -> int:
    return int(number) if number.isdigit() and len(number) < 6 else _NO_PLACE


def _telling_runs(cells: Ints, widths: Sequence[int], landmark: Landmark) -> Iterator[int]:
    hits, telling = landmark.cells[cells], MIN_SURPRISE + np.log2(len(cells))
    for width in widths:
        for first in range(width):
            column = cells[first::width]
            edges = np.flatnonzero(np.diff(hits[first::width], prepend=False, append=False))
            spans = edges.reshape(-1, 2)
            for start, stop in spans[spans[:, 1] - spans[:, 0] >= MIN_RUN].tolist():
                if _surprise(column[start:stop].tolist(), landmark) >= telling:
                    yield first + width * start


def _surprise(run: list[int], landmark: Landmark) -> float:
    """How unlikely it is that a run follows the landmark by chance, in bits.

    Small numbers can lie along one wall by chance. So for a run that covers only part of the
    landmark, the chance of a hit is taken from pairing its own x and y values differently.
    """
    cells = list(dict.fromkeys(run))
    count = len(cells)
    if count < MIN_RUN or len(set(np.diff(cells))) < MIN_STEPS:
        return 0
    grid, chance = landmark.grid, landmark.cells.mean()
    if count < NEARLY_ALL * landmark.cells.sum():
        y, x = np.divmod(cells, grid.width)
        board = landmark.cells[:-1].reshape(grid.height, grid.width)
        hits = np.bincount(y, minlength=grid.height) @ board @ np.bincount(x, minlength=grid.width)
        chance = max(chance, (hits - count) / (count * (count - 1)))
    return float(-count * np.log2(chance))
