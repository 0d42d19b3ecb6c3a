"""Where things go in a plot, in percent of its area, so that its text keeps its size."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

Point = tuple[float, float]
Tick = tuple[float, str]
Role = Literal["candidate", "baseline", "good", "bad"]

TICKS = 4


@dataclass(frozen=True)
class Axis:
    ticks: Sequence[Tick]
    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float], snug: bool = False) -> "Axis":
        """An axis over the values and zero. Unless it is `snug`, it ends on ticks."""
        spanned = [0, *filter(math.isfinite, values)]
        low, high = min(spanned), max(spanned) or float(not min(spanned))
        rough = (high - low) / TICKS
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.8)
        places = [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
        if not snug:
            low, high = places[0], places[-1]
        return cls([(at, f"{at:z,.6g}") for at in places if low <= at <= high], low, high)

    @classmethod
    def of_powers(cls, exponents: Sequence[float]) -> "Axis":
        """An axis whose ticks are whole powers of ten, labelled with their values."""
        low, high = math.floor(min(0, *exponents)), math.ceil(max(1, *exponents))
        places = range(high, low - 1, -math.ceil((high - low) / TICKS))
        return cls([(at, f"{10.0**at:g}") for at in places], low, high)

    def at(self, value: float) -> float:
        return round(min(100, max(0, 100 * (value - self.low) / (self.high - self.low))), 2)


@dataclass(frozen=True)
class Line:
    label: str
    role: Role
    points: Sequence[Point]
    marked: Sequence[Point] = ()
    links: Mapping[int, tuple[str, str]] = field(default_factory=dict)
    """By x, the address that a marked point leads to, and its name."""


@dataclass(frozen=True)
class Chart:
    title: str
    x_name: str
    y_name: str
    lines: Sequence[Line]
    band: Sequence[Point] = ()
    """The outline of an interval."""
    x_axis: Axis | None = None
    in_powers: bool = False
    """Whether each y is the logarithm of what it stands for."""

    @cached_property
    def x(self) -> Axis:
        return self.x_axis or Axis.over((x for x, _ in self._points), snug=True)

    @cached_property
    def y(self) -> Axis:
        values = [y for _, y in self._points]
        return Axis.of_powers(values) if self.in_powers else Axis.over(values)

    def value(self, y: float) -> float:
        return 10**y if self.in_powers else y

    def trace(self, points: Sequence[Point]) -> str:
        return " ".join(f"{self.x.at(x):g},{100 - self.y.at(y):g}" for x, y in points)

    @property
    def _points(self) -> list[Point]:
        return [*self.band, *(point for line in self.lines for point in line.points)]


@dataclass(frozen=True)
class Interval:
    low: float
    middle: float
    high: float
    lean: str = ""
    """`better` or `worse`, where that is clear."""

    @classmethod
    def around(cls, middle: float, reach: float, lean: str = "") -> "Interval":
        return cls(middle - reach, middle, middle + reach, lean)


@dataclass(frozen=True)
class Forest:
    """A column of a table, with an interval in each row that has one."""

    intervals: Sequence[Interval | None]
    unit: str = ""
    limit: float = math.inf

    @cached_property
    def axis(self) -> Axis:
        ends = (end for each in self.intervals if each for end in (each.low, each.high))
        return Axis.over(max(-self.limit, min(self.limit, end)) for end in ends)
