"""Fills in a KPI for the games in which a bot faulted and gave no value.

To leave those games out would reward a bot for faulting in its bad ones. So a gap is filled either
with the worst value that any game gave, or with the twin's value, which makes a tie. The choice
never favours the candidate.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from gatekeeper.arena.twins import Twin
from gatekeeper.games.kpis import Kpi
from gatekeeper.stats.paired import Floats

Pair = tuple[float, float]


class Gaps(NamedTuple):
    """One KPI's gaps in one block. Each pair is by arm, with the baseline first."""

    worst: float | None
    """The worst value that any game of the block gave."""
    shared: int
    """The number of twins in which neither game gave a value."""
    alone: Pair
    """The number of twins in which only this arm gave none."""
    opposite: Pair
    """The sum of what the other arm gave in those twins."""

    @classmethod
    def of(cls, twins: Sequence[Twin], name: str, kpi: Kpi) -> Self:
        pairs = [
            [game.readings[it.side][name] for game in (it.baseline, it.candidate)] for it in twins
        ]
        given = [it.value for pair in pairs for it in pair if not it.unreported]
        baseline, candidate = (
            [it[1 - arm].value for it in pairs if it[arm].unreported and not it[1 - arm].unreported]
            for arm in (0, 1)
        )
        return cls(
            _worst(given, kpi),
            sum(all(it.unreported for it in pair) for pair in pairs),
            (len(baseline), len(candidate)),
            (sum(baseline), sum(candidate)),
        )


NO_GAPS = Gaps(None, 0, (0, 0), (0, 0))


def games_without_a_value(gaps: Sequence[Gaps]) -> Pair:
    baseline, candidate = (sum(it.shared + it.alone[arm] for it in gaps) for arm in (0, 1))
    return baseline, candidate


def gap_notes(gaps: Mapping[str, Pair]) -> Iterator[str]:
    for name, (baseline, candidate) in gaps.items():
        yield (
            f"After a fault, {name} has no value in {baseline:g} of the baseline's games and "
            f"{candidate:g} of the candidate's. They count as the worst value seen, or as ties."
        )


def filled(plain: Floats, fair: Floats, kpi: Kpi, gaps: Sequence[Gaps]) -> tuple[Floats, Floats]:
    """Gives the sums that are shown and can fail a change, and the sums that a pass needs too.

    The first fill both arms in the same way, so that a fault which they share shows no harm.
    The second give the candidate's gaps the worst value, and make ties of the baseline's.
    """
    if (worst := _worst([it.worst for it in gaps if it.worst is not None], kpi)) is None:
        return plain, fair
    alone, shared = np.array([it.alone for it in gaps]), np.array([[it.shared] for it in gaps])
    games = alone + shared
    at_worst = np.stack([games * worst, games], axis=2)
    tied = np.stack([np.array([it.opposite for it in gaps]) + shared * worst, games], axis=2)

    def gain(added: Floats) -> float:
        baseline, candidate = added[:, :, 0].sum(axis=0)
        return float(baseline - candidate if kpi.better == "lower" else candidate - baseline)

    return plain + min(at_worst, tied, key=gain), fair + np.stack([tied[:, 0], at_worst[:, 1]], 1)


def _worst(values: Sequence[float], kpi: Kpi) -> float | None:
    return (max if kpi.better == "lower" else min)(values, default=None)
