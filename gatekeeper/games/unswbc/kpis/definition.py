"""A KPI's declaration together with the way to read it, and the shapes that readings take."""

from collections.abc import Callable
from dataclasses import dataclass

from gatekeeper.games.kpis import Kpi, Reading
from gatekeeper.games.unswbc.kpis.tally import Tally
from gatekeeper.games.unswbc.maps.board import Ints

CARRIED = "The final standing, with twins compared at the earlier win"
LEAD = "The final standing, with twins compared at the earlier end"
BOTH_SUMS = "Both sums cover the rounds played"

Reader = Callable[[Tally, int], Reading]
"""From a game's tally and a team, 0 or 1."""


@dataclass(frozen=True)
class Definition:
    kpi: Kpi
    read: Reader


def missing() -> Reading:
    return Reading(value=0, per=0)


def built_up(by_round: Ints) -> Reading:
    """The last of the values, with its history up to the last change: `after` knows the rest."""
    (changed,) = (by_round != by_round[-1]).nonzero()
    history = by_round[: changed[-1] + 1].tolist() if len(changed) else ()
    return Reading(value=by_round[-1], by_round=history)


def share(amounts: Ints, team: int) -> Reading:
    both = amounts.sum()
    return Reading(value=amounts[team] / both if both else 0.5)
