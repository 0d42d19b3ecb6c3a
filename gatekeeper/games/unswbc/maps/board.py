"""A map's geometry. A cell is a tile's number, y * width + x."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

NORTH, EAST, SOUTH, WEST = range(4)
FAST_GAP = 20


@dataclass(frozen=True)
class Dragon:
    team: int
    body: tuple[int, ...]
    """Its cells, head first."""


@dataclass(frozen=True)
class Grid:
    """A board that wraps. Edge 2c is the north side of cell c, and edge 2c + 1 its west side."""

    width: int
    height: int

    @property
    def tiles(self) -> int:
        return self.width * self.height

    def cell(self, x: int, y: int) -> int:
        return y % self.height * self.width + x % self.width

    def point(self, cell: int) -> tuple[int, int]:
        return cell % self.width, cell // self.width

    @cached_property
    def sides(self) -> Ints:
        """For each edge, the cell to its north or west and the cell to its south or east."""
        cells = np.arange(self.tiles).reshape(self.height, self.width)
        before = np.stack([np.roll(cells, 1, axis=0), np.roll(cells, 1, axis=1)], axis=-1)
        return np.stack([before.ravel(), cells.ravel().repeat(2)], axis=-1)

    def mirror(self, symmetry: str) -> Ints:
        """Each cell's image. The format names a symmetry by the axis that it turns about."""
        cells = np.arange(self.tiles).reshape(self.height, self.width)
        return np.flip(cells, {"x": (0,), "y": (1,), "xy": (0, 1)}[symmetry]).ravel()


@dataclass(frozen=True, eq=False)
class Board:
    grid: Grid
    gaps: Ints
    """For each cell, the fewest and most rounds between its pearls. Both are 0 off a bed."""
    kelp: Flags
    """For each edge, whether it is a wall."""
    portals: Mapping[int, int]
    """For each edge that is a portal, the edge at its other end."""
    dragons: tuple[Dragon, ...]

    @cached_property
    def steps(self) -> Ints:
        """For each direction and cell, where a step lands. A step into kelp stays where it is.

        Every step can be walked back, through portals too.
        """
        exits = np.arange(2 * self.grid.tiles)
        exits[list(self.portals)] = list(self.portals.values())
        return self._steps(exits, self.kelp)

    @cached_property
    def steps_without_portals(self) -> Ints:
        closed = self.kelp.copy()
        closed[list(self.portals)] = True
        return self._steps(np.arange(2 * self.grid.tiles), closed)

    def _steps(self, exits: Ints, closed: Flags) -> Ints:
        before, after = self.grid.sides.T
        backward = np.where(closed, after, before[exits])
        forward = np.where(closed, before, after[exits])
        steps = np.empty((4, self.grid.tiles), np.int64)
        steps[NORTH], steps[WEST] = backward[::2], backward[1::2]
        steps[SOUTH, before[::2]], steps[EAST, before[1::2]] = forward[::2], forward[1::2]
        return steps

    @cached_property
    def mean_gaps(self) -> NDArray[np.float64]:
        """For each cell, the mean rounds between its pearls: infinite off a bed."""
        return np.where(self.gaps[:, 1] > 0, (self.gaps[:, 0] + self.gaps[:, 1]) / 2, np.inf)

    @property
    def fast_beds(self) -> Flags:
        return self.mean_gaps <= FAST_GAP

    def heads(self, team: int) -> list[int]:
        return [dragon.body[0] for dragon in self.dragons if dragon.team == team]


def distances(steps: Ints, sources: list[int]) -> NDArray[np.float64]:
    """The fewest steps to each cell from any of the sources: infinite where there is no way."""
    # SciPy's graphs take a fifth of a second to import, which most commands never need.
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    tiles = steps.shape[1]
    rows = np.arange(0, steps.size + 1, len(steps))
    graph: csr_array[np.float64] = csr_array(
        (np.ones(steps.size), steps.T.ravel(), rows), shape=(tiles, tiles)
    )
    return np.asarray(dijkstra(graph, indices=np.array(sources), min_only=True))
