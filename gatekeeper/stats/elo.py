"""Logistic Elo, from scores and from pairs of games."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gatekeeper.stats.paired import Floats

SCORE_LIMIT = 0.001
"""Scores are kept this far from 0 and 1, so that a clean sweep has a finite Elo."""
EMPTY_CELL = 0.001
"""The count given to a pair outcome that never occurred, as in Fishtest."""
PAIR_SCORES = np.array([0, 0.25, 0.5, 0.75, 1])
Z_95 = 1.959964
ELO_PER_LOGIT = 400 / math.log(10)


def expected_score(elo: float) -> float:
    return float(1 / (1 + 10 ** (-elo / 400)))


def elo_of(score: float) -> float:
    score = min(max(score, SCORE_LIMIT), 1 - SCORE_LIMIT)
    return 400 * math.log10(score / (1 - score))


@dataclass(frozen=True)
class Rating:
    elo: float
    interval: tuple[float, float] | None
    """The 95% interval. It is None if every pair scored the same, as no variation shows then."""
    superiority: float | None
    """The likelihood of superiority."""


def rate(pair_scores: Sequence[float]) -> Rating:
    """The Elo that pairs of games show.

    A pair is the unit, since its games share a map and seed.
    """
    counts = (np.array(pair_scores)[:, None] == PAIR_SCORES).sum(axis=0)
    cells = np.where(counts == 0, EMPTY_CELL, counts)
    mean = float(np.average(PAIR_SCORES, weights=cells))
    if np.count_nonzero(counts) == 1:
        return Rating(elo_of(pair_scores[0]), None, None)
    se = math.sqrt(np.average((PAIR_SCORES - mean) ** 2, weights=cells) / cells.sum())
    interval = elo_of(mean - Z_95 * se), elo_of(mean + Z_95 * se)
    return Rating(elo_of(mean), interval, math.erfc((0.5 - mean) / se / math.sqrt(2)) / 2)


def reversals(scores: Floats, cells: NDArray[np.intp]) -> Floats:
    """Each block's part in W, the factor that turns a difference in score into Elo.

    W is the chance that the baseline wins a game and the candidate loses another of the same cell.
    If the candidate's odds are k times the baseline's in every cell, then the difference in score
    is (k - 1) W, however lopsided the cells are (Mantel and Haenszel's estimating equation). Twins
    share their luck, so W is estimated from pairs of different blocks, as a U-statistic. The values
    are its first-order pseudo-values: they average to W, and their spread gives its error.

    `scores` is by block, side and arm, with the baseline first, and a further axis stacks runs.
    Each side of a cell counts as a cell of its own. A block that is alone in its cell gives NaN.
    """
    _, cell, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    order, starts = cell.argsort(kind="stable"), sizes.cumsum() - sizes

    def totals(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values[order], starts)[cell])

    won, lost = scores[:, :, 0], 1 - scores[:, :, 1]
    others = np.where(sizes > 1, sizes - 1, np.nan)[cell].reshape(-1, *[1] * (won.ndim - 1))
    own = (won * (totals(lost) - lost) + (totals(won) - won) * lost) / others
    return np.asarray((own - totals(own) / (2 * (others + 1))).sum(axis=1))
