"""What it takes to draw a game. A cell is a tile's number, y * width + x."""

from collections.abc import Mapping
from typing import Literal, Protocol, Self

from gatekeeper.games.play import Difference, Fault, Side
from gatekeeper.values import Value

Series = dict[str, list[int]]
"""Figures by name, each with a side's value at the start of every round and at the end."""
Tile = tuple[int, int]


class Layer(Value):
    name: str
    role: Literal["resource", "rich", "wall", "link"]
    """Walls and links are lines. The others are areas."""
    path: str
    """SVG path data, in tiles."""


class Picture(Value):
    width: int
    height: int
    layers: tuple[Layer, ...]


class Death(Value):
    id: int
    team: Side
    role: str
    round: int
    tile: Tile
    cause: str
    """The cause, as a phrase that follows the word "dies"."""


class Act(Value):
    """One unit's turn."""

    round: int
    action: str
    log: tuple[str, ...]
    points: int | None = None
    """The turn's cost. A game's record has it, but a bare replay does not."""


class Unit(Value):
    id: int
    team: Side
    role: str
    """What sets it apart from the others, as "queen" does. For most it is empty."""
    body: tuple[Tile, ...]
    """Its tiles at the start of the round, head first. It has none before birth or after death."""
    turns: tuple[Act, ...]
    """Its last few turns, up to the one that it takes in this round."""
    death: Death | None
    """Its death, even if that comes in a later round."""


class Film(Value):
    """Every round's board in columns, which a browser can draw without knowing the rules."""

    trail: list[int]
    """The cells that heads have passed. Each body is a stretch of them, tail first."""
    starts: list[int]
    """The first row of each round, and of the end, in the next three columns; then their length."""
    units: list[int]
    ends: list[int]
    """The place in the trail after the head."""
    lengths: list[int]
    teams: str
    """The letter of each unit's team."""
    leaders: list[int]
    """The units that have a role."""
    food: list[tuple[int, int, int]]
    """A cell, the first round that starts with food on it, and the first that starts without."""
    deaths: list[tuple[int, int]]
    """The round and the cell of each death."""


class Recording(Protocol):
    """A decoded replay. The round after its last stands for the end of the game."""

    rounds: int
    stopped: bool
    """Whether it was played only for its first rounds. Then it has no winner."""
    winner: Side | None
    picture: Picture
    teams: list[Side]
    """The team of each unit, by its id."""
    deaths: list[Death]
    faults: list[Fault]
    """The faults that a replay can show."""

    def living(self, round_: int) -> list[int]: ...

    def unit(self, id: int, round_: int) -> Unit: ...

    def food(self, round_: int) -> list[Tile]: ...

    def drawing(self, round_: int, marked: int | None) -> str:
        """The board as text, with a legend."""

    def film(self) -> Film: ...

    def parting(self, twin: Self) -> Difference | None:
        """Find what the game's `first_difference` would, without decoding both replays again."""


class Viewer(Protocol):
    food: str
    leader: str
    """What the game calls a piece of food, and a unit with a role."""

    def series(self, replay: bytes) -> dict[Side, Series]: ...

    def recording(self, replay: bytes) -> Recording:
        """Decode a replay. Raises BadInput."""

    def own_files(self) -> Mapping[str, bytes]:
        """The contest's own viewer: the stylesheets and scripts of a page, in their order.

        They find the replay's address and name in the `data-replay` and `data-name` of its body.
        """

    def plain(self, replay: bytes) -> bytes:
        """The replay as that viewer takes it."""
