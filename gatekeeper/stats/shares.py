"""Means and shares of games that come in clusters, such as battles, with errors to match."""

import math
from dataclasses import dataclass

import numpy as np

from gatekeeper.stats.elo import Z_95
from gatekeeper.stats.paired import Floats


@dataclass(frozen=True)
class Mean:
    value: float
    se: float | None


def clustered_ratio(sums: Floats) -> Mean | None:
    """Σ numerator / Σ denominator over rows of the two, with each row as an independent unit."""
    sums = sums[sums[:, 1] > 0]
    if not (count := len(sums)):
        return None
    total, weight = sums.sum(axis=0)
    squares = np.sum((sums[:, 0] - total / weight * sums[:, 1]) ** 2)
    se = math.sqrt(squares * count / (count - 1)) / weight if count > 1 else None
    return Mean(total / weight, se)


@dataclass(frozen=True)
class Share:
    count: int
    of: int
    low: float
    high: float

    @property
    def value(self) -> float:
        return self.count / self.of


def share(counts: Floats) -> Share | None:
    """The share that rows of (count, out of) make, or None if there is nothing to count.

    Each row is a cluster. The interval is Wilson's 95%, on as many independent games as the
    clusters are worth (Kish's design effect). If the clusters show no spread, each is taken to be
    worth one game.
    """
    if not (mean := clustered_ratio(counts)):
        return None
    (count, of), p = counts.sum(axis=0), mean.value
    size: float = int((counts[:, 1] > 0).sum())
    if mean.se:
        size = max(size, min(of, p * (1 - p) / mean.se**2))
    pull = Z_95**2 / size
    centre = (p + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * (p * (1 - p) + pull / 4)) / (1 + pull)
    return Share(
        int(count), int(of), max(0.0, min(p, centre - reach)), min(1.0, max(p, centre + reach))
    )
