"""A KPI's declaration together with the way to read it, and the shapes that readings take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gatekeeper.games.kpis import Kpi, Reading
from gatekeeper.games.unswbc.kpis.tally import Tally
from gatekeeper.games.unswbc.maps.board import Ints
from gatekeeper.stats.paired import Floats

CARRIED = "The final standing, with twins compared at the earlier win"
LEAD = "The final standing, with twins compared at the earlier end"
SO_FAR = "The count so far, with twins compared at the earlier end"
BOTH_SUMS = "Both sums cover the rounds played, with twins compared at the earlier end"

Reader = Callable[[Tally, int], Reading]
"""Reads a KPI from a game's tally, for team 0 or 1."""


@dataclass(frozen=True)
class Definition:
    kpi: Kpi
    read: Reader
    long_history: bool = False
    """Whether its history is kept only where it is asked for by name, to keep records small."""


def built_up(by_round: Ints | Floats) -> Reading:
    return Reading(value=by_round[-1], by_round=_history(by_round))


def counted_events(by_round: Ints) -> Reading:
    rounds = np.repeat(np.arange(len(by_round) - 1), np.diff(by_round))
    return Reading(value=by_round[-1], events=rounds.tolist())


def ratio(values: Ints, pers: Ints) -> Reading:
    return Reading(
        value=values[-1], per=pers[-1], by_round=_history(values), per_by_round=_history(pers)
    )


def share(amounts: Ints, team: int) -> Reading:
    both = amounts.sum(axis=0)
    return built_up(np.where(both, amounts[team] / np.maximum(both, 1), 0.5))


def _history(by_round: Ints | Floats) -> tuple[Any, ...]:
    """The values up to the last change. A reading's final value stands for the rest."""
    (changed,) = (by_round != by_round[-1]).nonzero()
    return tuple(by_round[: changed[-1] + 1].tolist()) if len(changed) else ()
