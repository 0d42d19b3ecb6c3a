"""How any game declares its KPIs and its ways of losing, and reports their values."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from gatekeeper.games.bots import Diagnostic
from gatekeeper.games.maps import Bounds
from gatekeeper.values import Value, added

SCORE = "score"
"""Every game has this KPI: the share of its rivals that a bot beat, with a draw as a half."""
ROUNDS_SHARE = "rounds_share"
"""A game whose rounds each have a winner has this KPI: the share of them that a side won."""


class Kpi(Value):
    # The alias is the name under which stored definitions of games hold the field.
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    name: str
    unit: str
    better: Literal["higher", "lower"] | None
    """None if neither direction is good in itself. Such a KPI cannot decide a verdict."""
    description: str
    early_end: str
    """Its value when a game ends early, in words."""
    can_be_missing: bool = False
    """Whether a game may have no value. Such a KPI cannot decide a verdict, since leaving those
    games out would bias it.
    """
    at_earlier_end: bool = Field(default=False, alias="is_lead")
    """Whether twins are compared at the earlier end, since losing sooner could improve it."""
    step: float = 1
    """The change that one event makes in one game's value. It is the floor of a standard error."""
    headline: bool = False
    """Whether it is shown in a check's first table. The others are folded."""
    of_whole_game: bool = added(False)
    """Whether it has no history by round, although it may depend on how long a game lasts."""
    until: int | None = added(None)
    """The number of rounds that settle it. A game that is stopped there gives the same value."""
    meaning: str = added("")
    """A hash of the code that defines it, if it is a team's own."""

    @property
    def key(self) -> str:
        """The name under which its values are kept, so that two definitions never mix."""
        return f"{self.name}@{self.meaning}" if self.meaning else self.name


class BadKpi(Exception):
    """A team's KPI gives no usable value for a game, so trying again cannot help."""

    def __init__(self, name: str, place: Diagnostic):
        super().__init__(f"the KPI {name} fails")
        self.place = place


class OwnKpi(Value):
    """A KPI that a team has written as a function."""

    kpi: Kpi
    file: str
    line: int
    code: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    """The blob of its file, and of those that the file imports."""
    scale: float = 1

    @property
    def name(self) -> str:
        return self.kpi.name

    def failure(self, problem: str) -> BadKpi:
        return BadKpi(self.name, Diagnostic(file=self.file, line=self.line, message=problem))


class Marker(Value):
    """A KPI that is taken from the log lines of a bot that begin with `marker`."""

    marker: str
    take: Literal["count", "sum", "first_round", "timeline"] = "count"
    """A timeline is the count, with its history by round."""


class KpiRequest(Value):
    """What to measure on top of the game's standard KPIs."""

    names: tuple[str, ...] = ()
    markers: dict[str, Marker] = {}  # noqa: RUF012 (pydantic copies defaults)
    own: tuple[OwnKpi, ...] = added(())

    def among(self, own: Sequence[OwnKpi]) -> "KpiRequest":
        """Move the names that are a team's own KPIs into `own`."""
        chosen = {it.name: it for it in own if it.name in self.names}
        names = tuple(name for name in self.names if name not in chosen)
        return KpiRequest(names=names, markers=self.markers, own=(*self.own, *chosen.values()))


class Reading(Value):
    """One team's KPI in one game. Over many games the KPI is Σvalue / Σper.

    A plain KPI has `per` 1, a ratio its denominator, and a missing value 0 of 0.
    """

    value: float
    per: float = 1
    by_round: tuple[int | float, ...] = ()
    """For a KPI that builds up: its value had the game stopped after 0, 1, 2... rounds."""
    per_by_round: tuple[int, ...] = added(())
    events: tuple[int, ...] = added(())
    """For a count of rare events, in place of `by_round`: the round of each, in order."""
    unreported: bool = added(False)
    """Whether the game should have given a value, and gave none because the bot faulted."""

    def after(self, rounds: int) -> float:
        if self.events:
            return bisect_left(self.events, rounds)
        return self.by_round[rounds] if rounds < len(self.by_round) else self.value

    def per_after(self, rounds: int) -> float:
        return self.per_by_round[rounds] if rounds < len(self.per_by_round) else self.per

    @property
    def number(self) -> float | None:
        return self.value / self.per if self.per else None


Readings = dict[str, Reading]
MISSING = Reading(value=0, per=0)
UNREPORTED = Reading(value=0, per=0, unreported=True)


class LossPattern(Value):
    description: str
    when: Mapping[str, Bounds]
    """A loss fits if each of these KPIs has a value within its bounds."""
    round: str | int | None = None
    """Where to look in the replay: a KPI, or a fixed round. By default, the end."""
    target: str | None = None
    """The KPI that a fix should move."""
    fault: bool = False
    """A loss also fits if its record or log shows a fault, which a replay may not."""
    restated_by: tuple[str, ...] = added(())
    """The KPIs that only restate the pattern, and so are never offered as its causes."""

    @property
    def kpis(self) -> list[str]:
        return [*self.when, *(name for name in (self.round, self.target) if isinstance(name, str))]

    def fits(self, readings: Readings) -> bool:
        values = ((readings[name].number, bounds) for name, bounds in self.when.items())
        return all(value is not None and value in bounds for value, bounds in values)


class Losses(Value):
    """What a game declares for reviews."""

    patterns: Mapping[str, LossPattern]
    """The patterns, with causes before results, since the earlier of two equals ranks first."""
    last_round: str | None = None
    """The KPI that gives the round in which a game ended."""
    outcomes: frozenset[str] = frozenset()
    """KPIs that say little more than who lost, and so explain no loss."""
