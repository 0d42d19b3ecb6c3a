"""A map in the making. Whatever is put on it is put on its mirror image too, so it stays fair."""

import hashlib
from collections.abc import Sequence
from itertools import count
from typing import TypeVar

import numpy as np

from gatekeeper.games.unswbc.maps.board import Board, Dragon, Grid
from gatekeeper.games.unswbc.maps.parsing import KELP, PORTAL

T = TypeVar("T")


class Dice:
    """Draws from a stream of hashes, which no version of Python or NumPy can change."""

    def __init__(self, name: str):
        self._name = name
        self._draws = count()

    def roll(self, least: int, most: int) -> int:
        hashed = hashlib.sha256(f"{self._name}/{next(self._draws)}".encode()).digest()
        return least + int.from_bytes(hashed[:8], "big") % (most - least + 1)

    def choose(self, options: Sequence[T]) -> T:
        return options[self.roll(0, len(options) - 1)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: self.roll(0, 2**63))


class Draft:
    def __init__(self, grid: Grid, symmetry: str):
        self.grid = grid
        self.symmetry = symmetry
        self.image: list[int] = grid.mirror(symmetry).tolist()
        self.sides: list[list[int]] = grid.sides.tolist()
        self._edge_between = {frozenset(cells): edge for edge, cells in enumerate(self.sides)}
        self.beds: dict[int, tuple[int, int]] = {}
        self.kelp: set[int] = set()
        self.portals: dict[int, int] = {}
        self.dragons: list[Dragon] = []

    def with_image(self, edge: int) -> tuple[int, int]:
        return edge, self._edge_between[frozenset(self.image[cell] for cell in self.sides[edge])]

    def add_bed(self, cell: int, least: int, most: int) -> None:
        self.beds[cell] = self.beds[self.image[cell]] = least, most

    def add_kelp(self, edge: int) -> None:
        self.kelp.update(self.with_image(edge))

    def remove_kelp(self, edge: int) -> None:
        self.kelp.difference_update(self.with_image(edge))

    def add_portal(self, one: int, other: int) -> bool:
        """Adds a portal and its image.

        Returns False if their four edges are not distinct and free.
        """
        pairs = list(zip(self.with_image(one), self.with_image(other), strict=True))
        edges = {edge for pair in pairs for edge in pair}
        if len(edges) < 4 or edges & self.portals.keys():
            return False
        self.kelp -= edges
        for first, second in pairs:
            self.portals |= {first: second, second: first}
        return True

    def add_dragons(self, body: Sequence[int]) -> None:
        self.dragons += [Dragon(0, tuple(body)), Dragon(1, tuple(self.image[c] for c in body))]

    def board(self) -> Board:
        """The walls and portals so far."""
        kelp = np.zeros(2 * self.grid.tiles, np.bool_)
        kelp[list(self.kelp)] = True
        return Board(self.grid, np.zeros((self.grid.tiles, 2), np.int64), kelp, self.portals, ())

    def text(self, name: str) -> str:
        ids = sorted({min(ends) for ends in self.portals.items()})
        edges = dict.fromkeys(self.kelp, f"{KELP} -1")
        edges |= {end: f"{PORTAL} {ids.index(min(end, far))}" for end, far in self.portals.items()}
        sections = {
            "TILE": [
                f"{self._points(cell)} {least} {most}"
                for cell, (least, most) in sorted(self.beds.items())
            ],
            "EDGE": [f"{self._index(edge)} {edges[edge]}" for edge in sorted(edges)],
            "DRAGON": [
                f"{dragon.team} {len(dragon.body)} {self._points(*dragon.body)}"
                for dragon in self.dragons
            ],
        }
        size = f"{self.grid.width} {self.grid.height}"
        lines = [f"MAP {size}", f"SYMMETRY {self.symmetry}", f"MAP_NAME {name}"]
        for directive, rows in sections.items():
            lines += [f"{directive}_COUNT {len(rows)}", *(f"{directive} {row}" for row in rows)]
        return "\n".join([*lines, "END", ""])

    def _points(self, *cells: int) -> str:
        return " ".join(str(number) for cell in cells for number in self.grid.point(cell))

    def _index(self, edge: int) -> int:
        x, y = self.grid.point(edge // 2)
        return (2 * y + edge % 2) * (self.grid.width + 1) + x
