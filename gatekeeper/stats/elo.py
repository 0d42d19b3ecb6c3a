"""Logistic Elo, from scores and from pairs of games."""

import math
from collections.abc import Callable, Sequence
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
    """Each duel's part in W, the factor that turns a difference in score into Elo.

    W is the chance that the baseline wins a game and the candidate loses another of the same cell.
    If the candidate's odds are k times the baseline's in every cell, then the difference in score
    is (k - 1) W, however lopsided the cells are (Mantel and Haenszel's estimating equation). Twins
    share their luck, so W is estimated from pairs of different blocks, as a U-statistic. The values
    are its first-order pseudo-values: they average to W, and their spread gives its error.

    `scores` is by block, duel and arm, with the baseline first, and a further axis stacks runs.
    `cells` is by block and duel. A duel gives NaN if no other block has one in its cell.
    """
    blocks, duels = cells.shape
    in_cell = _totals_by(cells.ravel())
    in_block = _totals_by((cells * blocks + np.arange(blocks)[:, None]).ravel())

    def of_others(values: Floats) -> Floats:
        return in_cell(values) - in_block(values)

    results = scores.reshape(blocks * duels, *scores.shape[2:])
    won, lost = results[:, 0], 1 - results[:, 1]
    ones = np.ones((len(won), *[1] * (won.ndim - 1)))
    others = np.where(of_others(ones) > 0, of_others(ones), np.nan)
    own = (won * of_others(lost) + of_others(won) * lost) / others
    return np.asarray(own - in_cell(own) / (2 * in_cell(ones))).reshape(
        blocks, duels, *won.shape[1:]
    )


def _totals_by(labels: NDArray[np.intp]) -> Callable[[Floats], Floats]:
    """Gives a function that replaces each row by the total of all rows with the same label."""
    _, group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) == len(labels):
        return lambda values: values
    order, starts = group.argsort(kind="stable"), sizes.cumsum() - sizes
    return lambda values: np.asarray(np.add.reduceat(values[order], starts)[group])
