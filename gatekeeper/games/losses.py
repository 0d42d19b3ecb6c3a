"""The ways of losing that a review counts."""

from collections.abc import Mapping

from gatekeeper.games.kpis import Readings
from gatekeeper.games.maps import Bounds
from gatekeeper.values import Value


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

    @property
    def kpis(self) -> list[str]:
        return [*self.when, *(name for name in (self.round, self.target) if isinstance(name, str))]

    def fits(self, readings: Readings) -> bool:
        values = ((readings[name].number, bounds) for name, bounds in self.when.items())
        return all(value is not None and value in bounds for value, bounds in values)


class Losses(Value):
    """What a game declares for reviews."""

    patterns: Mapping[str, LossPattern]
    """Of two with equal shares, the earlier ranks first, so causes go before their results."""
    last_round: str | None = None
    """The KPI that gives the round in which a game ended."""
    outcomes: frozenset[str] = frozenset()
    """KPIs that say little more than who lost, and so explain no loss."""
