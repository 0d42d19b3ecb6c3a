"""A game as a team's own code sees it: the map, each round's board, and what happened.

It holds nothing that a bot says about itself: no name, no log and no points. This module also runs
in the toolkit's WebAssembly Python, so it imports only the standard library and NumPy.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import pairwise, repeat
from types import MappingProxyType
from typing import Any, Generic, Literal, NamedTuple, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

Team = Literal["A", "B"]
Direction = Literal["N", "E", "S", "W"]
Cause = Literal["hit_wall", "hit_self", "hit_other_body", "head_to_head", "no_valid_action"]
Source = Literal["bed", "corpse"]
Columns = Mapping[str, NDArray[Any]]
Row = TypeVar("Row", bound=NamedTuple)

DIRECTIONS: tuple[Direction, ...] = "N", "E", "S", "W"
NO_WAY = 0xFFFF
"""This distance marks a tile that cannot be reached."""


class Tile(NamedTuple):
    x: int
    y: int


class Move(NamedTuple):
    """One completed step, which took the head to x, y. A fatal step is a death instead."""

    round: int
    turn: int
    """The turns of all dragons are numbered from the game's start, which orders a round's events.
    """
    dragon: int
    team: Team
    x: int
    y: int
    from_x: int
    from_y: int
    direction: Direction
    through_portal: bool

    @property
    def tile(self) -> Tile:
        return Tile(self.x, self.y)


class Meal(NamedTuple):
    round: int
    turn: int
    dragon: int
    team: Team
    x: int
    y: int
    source: Source

    @property
    def tile(self) -> Tile:
        return Tile(self.x, self.y)


class Spawn(NamedTuple):
    """A pearl appeared."""

    round: int
    x: int
    y: int
    source: Source

    @property
    def tile(self) -> Tile:
        return Tile(self.x, self.y)


class Split(NamedTuple):
    """The lengths are those after the split, and x, y is the parent's head."""

    round: int
    turn: int
    dragon: int
    team: Team
    x: int
    y: int
    length: int
    child: int
    child_length: int

    @property
    def tile(self) -> Tile:
        return Tile(self.x, self.y)


class Death(NamedTuple):
    """A dragon died, with its head at x, y."""

    round: int
    turn: int
    dragon: int
    team: Team
    x: int
    y: int
    length: int
    is_queen: bool
    cause: Cause
    other: int
    """The other dragon in a collision, or -1."""

    @property
    def tile(self) -> Tile:
        return Tile(self.x, self.y)


class Ping(NamedTuple):
    """One sonar ray, from x, y."""

    round: int
    turn: int
    dragon: int
    team: Team
    x: int
    y: int
    end_x: int
    end_y: int
    direction: Direction
    hit: int
    """The dragon that it reached, or -1."""
    value: int

    @property
    def tile(self) -> Tile:
        return Tile(self.x, self.y)


class Position(NamedTuple):
    """A living dragon at the start of a round, with its head at x, y."""

    round: int
    dragon: int
    team: Team
    x: int
    y: int
    length: int
    is_queen: bool
    facing: Direction

    @property
    def tile(self) -> Tile:
        return Tile(self.x, self.y)


class Table(Sequence[Row], Generic[Row]):
    """Rows in the order of the game. `columns` has each field as a NumPy array."""

    def __init__(self, row: type[Row], columns: Columns):
        self._row = row
        self.columns: Columns = MappingProxyType({it: columns[it] for it in row._fields})

    @cached_property
    def _rows(self) -> tuple[Row, ...]:
        return _rows_of(self._row, *(column.tolist() for column in self.columns.values()))

    def __len__(self) -> int:
        return len(self.columns["round"])

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | Sequence[Row]:
        return self._rows[index]

    def __repr__(self) -> str:
        return f"<{len(self)} rows of {self._row.__name__}({', '.join(self.columns)})>"

    def where(self, **values: object) -> "Table[Row]":
        """The rows whose fields have these values, as in `where(team="A", round=7)`."""
        kept = np.ones(len(self), bool)
        for field, value in values.items():
            kept &= self.columns[field] == value
        return Table(self._row, {name: column[kept] for name, column in self.columns.items()})


def _rows_of(row: type[Row], *columns: Any) -> tuple[Row, ...]:
    """Makes rows from columns. Calling `row` for each would take three times as long."""
    return tuple(map(partial(tuple.__new__, row), zip(*columns, strict=False)))


class Map:
    """The board wraps at its rim, and y grows southwards."""

    def __init__(self, columns: Columns, distances: Callable[[int], bytes]):
        self.height, self.width = map(int, columns["gaps"].shape)
        self.gaps: NDArray[np.float64] = columns["gaps"]
        """By y and x, the mean rounds between a bed's pearls. It is infinite off a bed."""
        self._steps, self._distances = columns["steps"], distances
        self._rows: dict[tuple[int, int], memoryview] = {}

    @cached_property
    def tiles(self) -> tuple[Tile, ...]:
        """Every tile, row by row."""
        y, x = np.divmod(np.arange(self.width * self.height), self.width)
        return _rows_of(Tile, x.tolist(), y.tolist())

    @cached_property
    def beds(self) -> Mapping[Tile, float]:
        """Each bed's mean gap. Replays from the contest's server show no beds."""
        gaps = zip(self.tiles, self.gaps.ravel().tolist(), strict=True)
        return MappingProxyType({tile: gap for tile, gap in gaps if gap < math.inf})

    def neighbours(self, tile: tuple[int, int]) -> dict[Direction, Tile]:
        """Where a step in each direction lands, through portals too. Kelp's sides are left out."""
        cell = self._cell(tile)
        landings = zip(DIRECTIONS, self._steps[:, cell].tolist(), strict=True)
        return {direction: self.tiles[to] for direction, to in landings if to != cell}

    def steps(self, start: tuple[int, int], end: tuple[int, int]) -> float:
        """The shortest walk, through portals and ignoring bodies. It is infinite if none exists."""
        x, y = end
        found = (self._rows.get(start) or self._row(start))[
            y % self.height * self.width + x % self.width
        ]
        return math.inf if found == NO_WAY else found

    def steps_from(self, start: tuple[int, int]) -> NDArray[np.float64]:
        """The steps to every tile, by y and x."""
        row = np.asarray(self._row(start)).reshape(self.height, self.width)
        return np.where(row == NO_WAY, np.inf, row)

    def _row(self, start: tuple[int, int]) -> memoryview:
        if start not in self._rows:
            self._rows[start] = memoryview(self._distances(self._cell(start))).cast("H")
        return self._rows[start]

    def _cell(self, tile: tuple[int, int]) -> int:
        return int(tile[1] % self.height * self.width + tile[0] % self.width)


class _Trail:
    """Every tile on which a segment was ever laid. A body is a stretch of it, tail first."""

    def __init__(self, cells: NDArray[Any], board: Map):
        self._cells, self._map = cells, board

    @cached_property
    def tiles(self) -> tuple[Tile, ...]:
        return tuple(map(self._map.tiles.__getitem__, self._cells.tolist()))


class Dragon(NamedTuple):
    id: int
    team: Team
    is_queen: bool
    head: Tile
    length: int
    facing: Direction
    trail: _Trail
    trail_end: int

    @property
    def body(self) -> tuple[Tile, ...]:
        """Its tiles, head first."""
        return self.trail.tiles[self.trail_end - self.length : self.trail_end][::-1]

    def __repr__(self) -> str:
        shown = zip(self._fields[:-2], self, strict=False)
        return f"Dragon({', '.join(f'{name}={value!r}' for name, value in shown)})"


class State:
    """The board at the start of a round, before its pearls spawn and before anything moves."""

    def __init__(self, game: "Game", round_: int):
        self.round = round_
        self._game = game

    @cached_property
    def dragons(self) -> tuple[Dragon, ...]:
        """The living ones of both teams, in the order of their ids and so of their turns."""
        return self._game._dragons[self.round]

    @cached_property
    def pearls(self) -> frozenset[Tile]:
        stays = self._game._tables["pearls"]
        cells = stays["cell"][(stays["since"] <= self.round) & (self.round < stays["until"])]
        return frozenset(map(self._game.map.tiles.__getitem__, cells.tolist()))

    def queen(self, team: Team) -> Dragon | None:
        """The team's queen, or None once she is dead."""
        return next((it for it in self.dragons[:2] if it.is_queen and it.team == team), None)

    def __repr__(self) -> str:
        return f"<round {self.round}: {len(self.dragons)} dragons, {len(self.pearls)} pearls>"


class Game:
    def __init__(self, tables: Mapping[str, Columns], distances: Callable[[int], bytes]):
        self._tables = tables
        self.map = Map(tables["map"], distances)
        played = int(tables["game"]["rounds"][0])
        self.rounds = tuple(State(self, round_) for round_ in range(played))
        """`rounds[n]` is the start of round n."""
        self.end = State(self, played)
        """The board after the last of `rounds`."""
        self.positions = Table(Position, tables["positions"])
        """Every dragon of every one of `rounds`, for work on columns."""
        self.moves = Table(Move, tables["moves"])
        self.meals = Table(Meal, tables["meals"])
        self.spawns = Table(Spawn, tables["spawns"])
        self.splits = Table(Split, tables["splits"])
        self.deaths = Table(Death, tables["deaths"])
        self.sonar = Table(Ping, tables["sonar"])

    @cached_property
    def portals(self) -> Table[Move]:
        return self.moves.where(through_portal=True)

    @property
    def winner(self) -> Team | None:
        """The winner as the engine rules, or None for a draw."""
        if "winner" not in self._tables["game"]:
            raise LookupError("a game that stops at `until` has no winner")
        winner: Team | None = self._tables["game"]["winner"].item() or None
        return winner

    def at(self, round_: int) -> State:
        """The start of that round, or the end of a game that was over by then."""
        return self.rounds[round_] if round_ < len(self.rounds) else self.end

    def body_of(self, death: Death) -> tuple[Tile, ...]:
        """Where the dragon lay as it died, head first."""
        deaths = self._tables["deaths"]
        end = deaths["end"][deaths["dragon"] == death.dragon].item()
        return self._trail.tiles[end - death.length : end][::-1]

    def team_of(self, dragon: int) -> Team:
        if dragon < 0:
            raise LookupError(f"there is no dragon {dragon}")
        team: Team = self._tables["game"]["teams"][dragon].item()
        return team

    @cached_property
    def _trail(self) -> _Trail:
        return _Trail(self._tables["game"]["trail"], self.map)

    @cached_property
    def _dragons(self) -> list[tuple[Dragon, ...]]:
        """The living dragons of each round, and then of the end."""
        trail = self._trail
        parts = self._tables["positions"], self._tables["survivors"]
        of = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        heads = map(self.map.tiles.__getitem__, (of["y"] * self.map.width + of["x"]).tolist())
        ids, teams, queens, lengths, facings, ends = (
            of[it].tolist() for it in ("dragon", "team", "is_queen", "length", "facing", "end")
        )
        every = _rows_of(Dragon, ids, teams, queens, heads, lengths, facings, repeat(trail), ends)
        bounds = np.searchsorted(of["round"], np.arange(len(self.rounds) + 2)).tolist()
        return [every[first:stop] for first, stop in pairwise(bounds)]

    def __repr__(self) -> str:
        return f"<game of {len(self.rounds)} rounds on {self.map.width}x{self.map.height} tiles>"
