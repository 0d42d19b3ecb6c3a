"""What the play command writes, and the KPIs in it."""

import json
from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

from pydantic import BeforeValidator, Field, FiniteFloat, ValidationError, model_validator

from gatekeeper.games.kpis import ROUNDS_SHARE, SCORE, Kpi, Reading, Readings
from gatekeeper.games.play import SIDES, Side, other
from gatekeeper.values import Value

T = TypeVar("T")

POINTS_SHARE = "points_share"
AS_REPORTED = "As the play command reports it"
STANDARD_KPIS = tuple(
    Kpi(
        name=name,
        unit="share",
        better="higher",
        description=description,
        early_end=AS_REPORTED,
        headline=True,
    )
    for name, description in [
        (SCORE, "1 for a win, 0.5 for a draw, 0 for a loss"),
        (POINTS_SHARE, "Of both sides' points. The score, in a game without points"),
        (ROUNDS_SHARE, "Of the rounds, those won. A game without `rounds_won` is one round"),
    ]
)

AnyCaseSide = Annotated[Side, BeforeValidator(lambda typed: str(typed).upper())]
BySide = Annotated[dict[AnyCaseSide, T], Field(min_length=2)]
Whole = Annotated[int, Field(ge=0, lt=2**31)]
# Larger numbers could overflow when they are squared and summed.
Number = Annotated[FiniteFloat, Field(ge=-1e100, le=1e100)]
KpiName = Annotated[str, BeforeValidator(str.lower)]


class ReportedFault(Value):
    side: AnyCaseSide
    kind: Literal["timeout", "crash", "malformed"]
    round: Whole = 0
    detail: str = ""


class Result(Value):
    winner: AnyCaseSide | None
    points: BySide[Annotated[Number, Field(ge=0)]] | None = None
    rounds: Whole | None = None
    rounds_won: BySide[Whole] | None = None
    kpis: dict[AnyCaseSide, dict[KpiName, Number]] = Field(default_factory=dict)
    faults: tuple[ReportedFault, ...] = ()
    digest: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)] | None = None

    @model_validator(mode="after")
    def _rounds_add_up(self) -> "Result":
        if self.rounds_won and max(self.rounds_won.values()) > self.length:
            raise ValueError("a side cannot win more rounds than `rounds`")
        return self

    @classmethod
    def parse(cls, contents: bytes) -> "Result":
        """Raises ValueError."""
        try:
            return cls.model_validate(json.loads(contents))
        except ValidationError as error:
            problem = error.errors()[0]
            message = problem["msg"].removeprefix("Value error, ")
            where = ".".join(map(str, problem["loc"]))
            raise ValueError(f"{where}: {message}" if where else message) from None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is not JSON ({error})") from None

    @property
    def length(self) -> int:
        if self.rounds is not None:
            return self.rounds
        return sum(self.rounds_won.values()) if self.rounds_won else 1

    def readings(self, declared: Sequence[Kpi]) -> dict[Side, Readings]:
        """Raises ValueError."""
        return {side: self._readings(side, declared) for side in SIDES}

    def _readings(self, side: Side, declared: Sequence[Kpi]) -> Readings:
        score = {side: 1, other(side): 0, None: 0.5}[self.winner]
        values = {SCORE: score, POINTS_SHARE: score, ROUNDS_SHARE: float(score == 1)}
        if self.points and (total := sum(self.points.values())):
            values[POINTS_SHARE] = self.points[side] / total
        if self.rounds_won and self.length:
            values[ROUNDS_SHARE] = self.rounds_won[side] / self.length
        for kpi in declared:
            if kpi.name not in self.kpis.get(side, {}):
                raise ValueError(f"kpis.{side} lacks '{kpi.name}', which the policy declares")
            values[kpi.name] = self.kpis[side][kpi.name]
        return {name: Reading(value=value) for name, value in values.items()}
