"""The work that executors do, and the records that it leaves.

A job's key hashes everything that decides its record, so a record is stored once and found again by
anyone who needs it. Large contents travel as blobs, and appear here by their hashes. A job's `game`
is the version by which a process finds the game that it needs.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal

from pydantic import AliasChoices, Field, TypeAdapter, field_validator

from gatekeeper.games.bots import BadBot, Diagnostic
from gatekeeper.games.kpis import KpiRequest, OwnKpi, Readings
from gatekeeper.games.play import SIDES, Difference, Fault, FaultKind, Place, Side, other
from gatekeeper.games.safety import StartUp
from gatekeeper.values import Value, added, digest

Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
MAX_FAULTS_OF_A_KIND = 64
"""A record keeps this many for each side, since a bot that prints junk can make thousands."""


class Seating(Value):
    """Who sits where, in a game of more than two players."""

    seats: tuple[int, int]
    """The seats of sides A and B, counted from 0."""
    others: tuple[Hash, ...]
    """The artifacts in the remaining seats, in order."""

    def arrange(self, a: str, b: str, others: Sequence[str]) -> tuple[str, ...]:
        """Puts the sides' artifacts or names among those of the others, in seat order."""
        sides, rest = dict(zip(self.seats, (a, b), strict=True)), iter(others)
        return tuple(sides.get(seat) or next(rest) for seat in range(len(others) + len(sides)))


class Match(Value):
    map: Hash
    a: Hash
    b: Hash
    seed: int
    stressed: Side | None = None
    take: str = ""
    """A label that tells apart several plays of one setup, in a game that may not repeat."""
    until: int | None = added(None)
    clock: int = added(1)
    """`until` and `clock` are as in a Setup. A game with either never decides score or safety."""
    seating: Seating | None = added(None)

    @property
    def players(self) -> tuple[str, ...]:
        """The artifacts in seat order."""
        if not self.seating:
            return self.a, self.b
        return self.seating.arrange(self.a, self.b, self.seating.others)

    @property
    def seats(self) -> tuple[int, int]:
        return self.seating.seats if self.seating else (0, 1)

    def seat(self, side: Side) -> int:
        return self.seats[SIDES.index(side)]

    def position(self, side: Side) -> str:
        """How a report names the side."""
        return f"seat {self.seat(side)}" if self.seating else f"side {side}"

    def artifact(self, side: Side) -> str:
        return self.a if side == "A" else self.b


class _Job(Value):
    @cached_property
    def key(self) -> str:
        return digest(self)


class Build(_Job):
    kind: Literal["build"] = "build"
    toolchain: str
    source: Hash

    @property
    def game(self) -> str:
        return self.toolchain

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.source,)


class Measuring(Value):
    """The KPIs to measure, and the version of their definitions."""

    version: str
    request: KpiRequest

    @field_validator("request")
    @classmethod
    def _without_own(cls, request: KpiRequest) -> KpiRequest:
        """Drop the team's own KPIs, whose separate jobs let one be edited at little cost."""
        return request.model_copy(update={"own": ()}) if request.own else request


class Play(_Job):
    kind: Literal["play"] = "play"
    rules: str
    match: Match
    labels: tuple[str, str] = ("A", "B")
    measuring: Measuring

    @property
    def game(self) -> str:
        return self.rules

    @cached_property
    def key(self) -> str:
        """The key leaves out the KPIs, since others can be measured from the stored replay."""
        return digest(self.kind, self.rules, self.match, self.labels)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.match.map, *self.match.players


class Measure(_Job):
    kind: Literal["measure"] = "measure"
    replay: Hash
    measuring: Measuring

    @property
    def game(self) -> str:
        return self.measuring.version

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.replay,)


class MeasureOwn(_Job):
    """Measures one of a team's KPIs. It runs alone, so that no other can alter what it reads."""

    kind: Literal["measure own"] = "measure own"
    version: str
    replay: Hash
    kpi: OwnKpi
    cut: int | None = None
    """The number of rounds to read, if the game's twin ended sooner."""

    @property
    def game(self) -> str:
        return self.version

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.replay, self.kpi.code


class Compare(_Job):
    kind: Literal["compare"] = "compare"
    game: str = ""
    replays: tuple[Hash, Hash]

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.replays


class Seat(Value):
    """One side of a stored game."""

    replay: Hash
    turns: Hash
    evidence: Hash | None
    side: Side

    @classmethod
    def of(cls, game: "GameRecord", side: Side) -> "Seat":
        return cls(replay=game.replay, turns=game.turns, evidence=game.evidence, side=side)


class Audit(_Job):
    """Reads the seats' turns one by one, for the safety gates."""

    kind: Literal["audit"] = "audit"
    version: str
    seats: tuple[Seat, ...]
    marker: str | None
    over: int | None
    """Turns that cost more points than this are counted separately."""
    artifact: Hash | None = added(None)
    """The bot in the seats, if its start-up is to be measured."""

    @property
    def game(self) -> str:
        return self.version

    @property
    def inputs(self) -> tuple[str, ...]:
        of_seats = (blob for it in self.seats for blob in (it.replay, it.turns, it.evidence))
        return tuple(filter(None, [*of_seats, self.artifact]))


class _Record(Value):
    @property
    def outputs(self) -> tuple[str, ...]:
        return ()


class Built(_Record):
    kind: Literal["built"] = "built"
    artifact: Hash
    seconds: float = 0

    @property
    def outputs(self) -> tuple[str, ...]:
        return (self.artifact,)


class Broken(_Record):
    """Files that cannot be used as they are."""

    kind: Literal["broken"] = "broken"
    problem: str
    diagnostics: tuple[Diagnostic, ...] = ()
    log: str = ""

    @classmethod
    def by(cls, error: BadBot) -> "Broken":
        return cls(problem=str(error), diagnostics=error.diagnostics, log=error.log)


class Usage(Value):
    """One team's costliest turn."""

    max_points: int
    max_memory: int


class Evidence(Value):
    """The details of a game's faults, which can be too large for its record."""

    faults: tuple[tuple[int, int, FaultKind], ...] = ()
    """The round, unit and kind of every fault."""
    stderr: dict[int, str] = Field(default_factory=dict)


class GameRecord(_Record):
    kind: Literal["game"] = "game"
    winner: Side | None
    """It is None for a draw, and where a seat that is neither side came first."""
    rounds: int
    replay: Hash
    course: str
    turns: Hash
    """A blob with the points and memory of every turn."""
    evidence: Hash | None = None
    """A blob with the game's Evidence, if it has any."""
    usage: dict[Side, Usage]
    faults: tuple[Fault, ...]
    measuring: Measuring
    readings: dict[Side, Readings]
    seconds: float
    places: tuple[Place, ...] = added(())
    second_try: bool = added(False)
    """Whether the game was played again, after a timeout by the wall clock."""

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.replay, self.turns, *filter(None, [self.evidence])

    def rank(self, side: Side) -> int:
        return self._place(side).rank if self.places else 1 + (self.winner == other(side))

    def lasted(self, side: Side) -> int:
        """The rounds that the side played. Among many players it may be out before the end."""
        return self._place(side).rounds if self.places else self.rounds

    def _place(self, side: Side) -> Place:
        return next(place for place in self.places if place.side == side)


class Measured(_Record):
    kind: Literal["measured"] = "measured"
    readings: dict[Side, Readings]


class Compared(_Record):
    kind: Literal["compared"] = "compared"
    difference: Difference | None


class Incident(Value):
    """One turn of an audit's seats."""

    seat: int
    side: Side
    round: int
    unit: int
    points: int
    memory: int
    stderr: str


class Audited(_Record):
    """An audit's figures. Points leave out turns that timed out, and are None if all did."""

    kind: Literal["audited"] = "audited"
    turns: int
    p50: int | None
    p99: int | None
    costliest: Incident | None
    largest: Incident | None
    first_turn: int | None
    first_turn_of_child: int | None
    children: int
    peak_units: int
    forfeits: dict[str, int]
    """Deaths for want of a valid action, by cause."""
    unmarked: int
    """The number of silent deaths without the marker."""
    first_unmarked: Incident | None
    # The second name is the one in records of earlier versions.
    unexcused: tuple[tuple[int, int], ...] = Field(
        default=(), validation_alias=AliasChoices("unexcused", "unmarked_splits")
    )
    """The round and unit of the first excusable faults that lack the marker."""
    start_up: StartUp | None = None
    over: int
    over_unmarked: Incident | None
    over_forfeited: Incident | None
    discrepancies: tuple[str, ...]


Job = Annotated[Build | Play | Measure | MeasureOwn | Compare | Audit, Field(discriminator="kind")]
Record = Annotated[
    Built | Broken | GameRecord | Measured | Compared | Audited, Field(discriminator="kind")
]
JOB: TypeAdapter[Job] = TypeAdapter(Job)
RECORD: TypeAdapter[Record] = TypeAdapter(Record)
