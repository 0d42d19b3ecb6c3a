"""What goes into one game, and what comes out."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from gatekeeper.games.kpis import Readings
from gatekeeper.values import Value

Side = Literal["A", "B"]
SIDES: tuple[Side, Side] = ("A", "B")

FaultKind = Literal["timeout", "crash", "malformed", "illegal_split", "unaffordable_step"]


def other(side: Side) -> Side:
    return "B" if side == "A" else "A"


class Fault(Value):
    """Something that a bot did wrong."""

    kind: FaultKind
    side: Side
    round: int
    unit: int
    detail: str
    stderr: str = ""
    """The end of what that unit wrote to standard error."""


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
    """None where the game's replays do not say."""
    unit: int | None
    first: str
    second: str


@dataclass(frozen=True)
class Setup:
    """Everything that decides a game."""

    map_text: str
    artifacts: tuple[bytes, bytes]
    seed: int
    labels: tuple[str, str] = SIDES
    """The bots' names in the replay. Fixed names make equal games equal byte for byte."""
    stressed: Side | None = None
    """The side that gets the worst input that the game allows, on top of what play brings."""
    until: int | None = None
    """The number of rounds after which to stop. They are those of the full game."""
    clock: int = 1
    """How many times as fast as in the contest the bots' clock runs."""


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
