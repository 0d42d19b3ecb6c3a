"""What goes into one game, and what comes out.

Every game has two sides, A and B. In a game of more players these are two of the seats, and the
other seats stay as they are while the two sides swap.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from gatekeeper.games.kpis import Readings
from gatekeeper.values import Value

Side = Literal["A", "B"]
SIDES: tuple[Side, Side] = ("A", "B")
MOST_PLAYERS = 8

FaultKind = str
"""One of a game's `fault_kinds`."""
CommonFault = Literal["timeout", "crash", "malformed"]
COMMON_FAULTS: tuple[FaultKind, ...] = get_args(CommonFault)
"""Every game has these kinds, and may add its own."""


def other(side: Side) -> Side:
    return "B" if side == "A" else "A"


def duel(rank: float, rivals_rank: float) -> float:
    """A player's result against one rival: 1 for a better rank, and a half for the same one."""
    return 0.5 if rank == rivals_rank else float(rank < rivals_rank)


class Fault(Value):
    """Something that a bot did wrong."""

    kind: FaultKind
    side: Side
    round: int
    unit: int
    detail: str
    stderr: str = ""
    """The end of what that unit wrote to standard error."""


class SeatFault(Value):
    """A fault in a seat, which may be neither side."""

    kind: FaultKind
    round: int
    detail: str


class Place(Value):
    """How one seat fared in a game of more than two players."""

    side: Side | None
    rank: int
    """It counts from 1. Seats that tie share the better rank."""
    rounds: int
    """How long the seat stayed in the game."""
    faults: tuple[SeatFault, ...]
    kpis: dict[str, float | None]


class Turn(NamedTuple):
    """What one unit's turn cost."""

    side: Side
    round: int
    unit: int
    points: int
    memory: int


class Difference(Value):
    """The first event at which two games part."""

    round: int | None
    """None if the game's replays do not give the round."""
    unit: int | None
    first: str
    second: str


@dataclass(frozen=True)
class Setup:
    """Everything that decides a game."""

    map_text: str
    artifacts: tuple[bytes, ...]
    """There is one for each seat, in order."""
    seed: int
    labels: tuple[str, str] = SIDES
    """The bots' names in the replay. Fixed names make equal games equal byte for byte."""
    stressed: Side | None = None
    """The side that gets the worst input that the game allows, on top of what play brings."""
    until: int | None = None
    """The number of rounds after which to stop. They are those of the full game."""
    clock: int = 1
    """How many times faster than in the contest the bots' clock runs."""
    seats: tuple[int, int] = (0, 1)
    """The seats of sides A and B. They choose what is reported, and never change the game."""


@dataclass(frozen=True)
class Played:
    winner: Side | None
    rounds: int
    replay: bytes
    course: str
    """A hash of the events alone, without names and debug output: equal for equal games."""
    turns: list[Turn]
    faults: list[Fault]
    readings: dict[Side, Readings]
    stderr: dict[int, str]
    """The end of what each unit wrote to standard error, for those that wrote there."""
    places: tuple[Place, ...] = ()
    """There is one for each seat, if the game has more than two."""
