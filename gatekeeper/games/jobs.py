"""The work that executors do, and the records that it leaves.

A job's key hashes everything that decides its record, so a record is stored once and found again
by anyone who needs it. Large contents travel as blobs, and appear here by their hashes.
"""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from gatekeeper.games.bots import BadBot, Diagnostic
from gatekeeper.games.kpis import KpiRequest, Readings
from gatekeeper.games.play import Difference, Fault, Side
from gatekeeper.values import Value, digest

Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Match(Value):
    map: Hash
    a: Hash
    b: Hash
    seed: int

    def artifact(self, side: Side) -> str:
        return self.a if side == "A" else self.b


class Build(Value):
    kind: Literal["build"] = "build"
    toolchain: str
    source: Hash

    @cached_property
    def key(self) -> str:
        return digest(self)

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.source,)


class Measuring(Value):
    """Which KPIs, by which definitions."""

    version: str
    request: KpiRequest


class Play(Value):
    kind: Literal["play"] = "play"
    rules: str
    match: Match
    labels: tuple[str, str] = ("A", "B")
    measuring: Measuring

    @cached_property
    def key(self) -> str:
        """Without the KPIs: other ones are measured from the replay, never by playing again."""
        return digest(self.kind, self.rules, self.match, self.labels)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.match.map, self.match.a, self.match.b


class Measure(Value):
    kind: Literal["measure"] = "measure"
    replay: Hash
    measuring: Measuring

    @cached_property
    def key(self) -> str:
        return digest(self)

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.replay,)


class Compare(Value):
    kind: Literal["compare"] = "compare"
    replays: tuple[Hash, Hash]

    @cached_property
    def key(self) -> str:
        return digest(self)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.replays


class _Record(Value):
    @property
    def outputs(self) -> tuple[str, ...]:
        return ()


class Built(_Record):
    kind: Literal["built"] = "built"
    artifact: Hash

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


class GameRecord(_Record):
    kind: Literal["game"] = "game"
    winner: Side | None
    rounds: int
    replay: Hash
    course: str
    turns: Hash
    """A blob with the points and memory of every turn."""
    usage: dict[Side, Usage]
    faults: tuple[Fault, ...]
    measuring: Measuring
    readings: dict[Side, Readings]
    seconds: float

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.replay, self.turns


class Measured(_Record):
    kind: Literal["measured"] = "measured"
    readings: dict[Side, Readings]


class Compared(_Record):
    kind: Literal["compared"] = "compared"
    difference: Difference | None


Job = Annotated[Build | Play | Measure | Compare, Field(discriminator="kind")]
Record = Annotated[Built | Broken | GameRecord | Measured | Compared, Field(discriminator="kind")]
JOB: TypeAdapter[Job] = TypeAdapter(Job)
RECORD: TypeAdapter[Record] = TypeAdapter(Record)
