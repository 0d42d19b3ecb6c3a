"""A team's own loss patterns, and the modules of its bot that answer patterns."""

from typing import Annotated

from pydantic import Field, model_validator

from gatekeeper.games.kpis import LossPattern
from gatekeeper.games.maps import Bounds
from gatekeeper.reading.fields import Name, Section, Several, SwitchName, Word

PatternName = Annotated[str, Field(min_length=1, max_length=100, coerce_numbers_to_str=True), Word]


class Condition(Section):
    """An inclusive range. A bare number stands for itself."""

    min: float | None = None
    max: float | None = None

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"min": typed, "max": typed} if isinstance(typed, int | float) else typed

    @model_validator(mode="after")
    def _can_hold(self) -> "Condition":
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is over `max`, so no game can fit")
        return self

    def __str__(self) -> str:
        if self.min == self.max:
            return "has a value" if self.min is None else f"is {self.min:g}"
        ends = ("at least", self.min), ("at most", self.max)
        return "is " + " and ".join(f"{words} {end:g}" for words, end in ends if end is not None)


class Pattern(Section):
    when: Annotated[dict[Name, Condition], Field(min_length=1, max_length=20)]
    round: Annotated[int, Field(ge=0)] | Name | None = None
    target: Name | None = None

    def declared(self) -> LossPattern:
        return LossPattern(
            description=", and ".join(f"{kpi} {holds}" for kpi, holds in self.when.items()),
            when={kpi: Bounds(**dict(holds)) for kpi, holds in self.when.items()},
            round=self.round,
            target=self.target,
        )


class Module(Section):
    switch: SwitchName
    marker: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)] | None = None
    """How the log line begins that it writes when it acts."""
    covers: Several[PatternName] = ()
    within: Annotated[int, Field(ge=1)] | None = None
    """It has fired in time only in so many rounds up to the pattern's own."""

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"switch": typed}

    @property
    def kpi(self) -> str:
        """The name of its marker's timeline. No policy's KPI has a space."""
        return f"LOG {self.marker}"
