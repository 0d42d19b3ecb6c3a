"""How any game declares its KPIs and reports their values."""

from typing import Literal

from gatekeeper.values import Value

SCORE = "score"
"""Every game has this KPI: 1 for a win, 0.5 for a draw, 0 for a loss."""
ROUNDS_SHARE = "rounds_share"
"""A game whose rounds each have a winner has this KPI: the share of them that a side won."""


class Kpi(Value):
    name: str
    unit: str
    better: Literal["higher", "lower"] | None
    """None where neither direction is good in itself. Such a KPI cannot gate."""
    description: str
    early_end: str
    """Its value when a game ends early, in words."""
    can_be_missing: bool = False
    """Dropping the games that lack a value would condition on the outcome, so it cannot gate."""
    is_lead: bool = False
    """A lead over the opponent stops with the game, so losing early could hide a deficit."""
    step: float = 1
    """The change that one event makes in one game's value. It is the floor of a standard error."""
    headline: bool = False
    """Shown in a check's first table. The others are folded."""


class Marker(Value):
    """A team's own KPI, taken from the log lines of its bot that begin with `marker`."""

    marker: str
    take: Literal["count", "sum", "first_round", "timeline"] = "count"
    """A timeline is the count, with its history by round."""


class KpiRequest(Value):
    """What to measure on top of the game's standard KPIs."""

    names: tuple[str, ...] = ()
    markers: dict[str, Marker] = {}  # noqa: RUF012 (pydantic copies defaults)


class Reading(Value):
    """One team's KPI in one game. Over many games the KPI is Σvalue / Σper.

    A plain KPI has `per` 1, a ratio its denominator, and a missing value 0 of 0.
    """

    value: float
    per: float = 1
    by_round: tuple[int, ...] = ()
    """For a KPI that builds up: its value had the game stopped after 0, 1, 2... rounds."""

    def after(self, rounds: int) -> float:
        return self.by_round[rounds] if rounds < len(self.by_round) else self.value

    @property
    def number(self) -> float | None:
        return self.value / self.per if self.per else None


Readings = dict[str, Reading]
