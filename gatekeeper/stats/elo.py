"""Logistic Elo, from scores and from pairs of games."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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
    """95%. None where every pair scored the same, which shows no variation to go by."""
    superiority: float | None
    """The likelihood of superiority."""


def rate(pair_scores: Sequence[float]) -> Rating:
    """The pair is the unit, because its two games share a map and a seed."""
    counts = (np.array(pair_scores)[:, None] == PAIR_SCORES).sum(axis=0)
    cells = np.where(counts == 0, EMPTY_CELL, counts)
    mean = float(np.average(PAIR_SCORES, weights=cells))
    if np.count_nonzero(counts) == 1:
        return Rating(elo_of(pair_scores[0]), None, None)
    se = math.sqrt(np.average((PAIR_SCORES - mean) ** 2, weights=cells) / cells.sum())
    interval = elo_of(mean - Z_95 * se), elo_of(mean + Z_95 * se)
    return Rating(elo_of(mean), interval, math.erfc((0.5 - mean) / se / math.sqrt(2)) / 2)
