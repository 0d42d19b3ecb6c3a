"""A release against its predecessor on a ladder. The unit is the battle, whose games are related.

The test bets against the release: each battle multiplies its wealth by
1 + stake × (expected - scored). If the release is no worse than the bar, that is a nonnegative
supermartingale, so by Ville's inequality it ever reaches 1/alpha with a chance of at most alpha,
however often we look. The bar is one standard error under the predecessor's rating. That allowance
for estimating the rating is checked by simulation only.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from gatekeeper.stats.elo import ELO_PER_LOGIT, SCORE_LIMIT
from gatekeeper.stats.paired import Floats

STAKE = 1.1
"""A higher stake finds large drops sooner, and misses more of the small ones."""
MOST_AT_RISK = 0.95
POWER = 0.8
LARGEST_DROP = 800
_SEARCH = 4_000
_QUANTILES = special.ndtri((np.arange(15) + 0.5) / 15)


@dataclass(frozen=True)
class Record:
    """For each battle in order: the opponent's rating, and our share of the games."""

    opponents: Floats
    scores: Floats

    def expected(self, rating: float | Floats) -> Floats:
        return special.expit((rating - self.opponents) / ELO_PER_LOGIT)


@dataclass(frozen=True)
class Performance:
    rating: float
    se: float

    @property
    def bar(self) -> float:
        return self.rating - self.se


def performance(record: Record) -> Performance | None:
    """The rating whose expected score is the actual one.

    It is None for fewer than two battles, or if every game was won or every game was lost.
    """
    battles, total = len(record.scores), record.scores.sum()
    if battles < 2 or not SCORE_LIMIT < total < battles - SCORE_LIMIT:
        return None
    low, high = record.opponents.min() - _SEARCH, record.opponents.max() + _SEARCH
    rating = optimize.brentq(lambda rating: record.expected(rating).sum() - total, low, high)
    expected = record.expected(rating)
    spread = math.sqrt(np.sum((record.scores - expected) ** 2) * battles / (battles - 1))
    return Performance(rating, float(ELO_PER_LOGIT * spread / np.sum(expected * (1 - expected))))


def evidence(record: Record, bar: float, alpha: float) -> Floats:
    """The wealth after each battle, up to the one at which it reaches 1/alpha."""
    expected = record.expected(bar)
    wealth: Floats = np.cumprod(1 + _stakes(expected) * (expected - record.scores), dtype=float)
    reached = np.flatnonzero(wealth >= 1 / alpha)
    return wealth[: reached[0] + 1] if reached.size else wealth


def _stakes(expected: Floats) -> Floats:
    """The stakes depend on the opponent alone, and no upset takes all of the wealth."""
    return MOST_AT_RISK / np.maximum(1 - expected, MOST_AT_RISK / STAKE)


def visible_drop(reference: Record, rated: Performance, battles: int, alpha: float) -> float | None:
    """The drop that so many battles catch four times in five. None if there is no such drop.

    The log of the wealth is taken as a Brownian motion, against opponents like the predecessor's.
    """
    usual = reference.expected(rated.rating)
    dispersion = np.sum((reference.scores - usual) ** 2) / np.sum(usual * (1 - usual))
    truths = rated.rating + rated.se * _QUANTILES[:, None]
    expected = reference.expected(rated.bar)
    stakes = _stakes(expected)

    def shortfall(drop: float) -> float:
        share = reference.expected(truths - drop)
        growth = 1 + stakes * (expected - share)
        variance = np.mean(dispersion * share * (1 - share) * (stakes / growth) ** 2, axis=1) + 1e-9
        drift = np.log(growth).mean(axis=1) - variance / 2
        # A walk in steps overshoots its boundary (Siegmund, Sequential Analysis, 1985).
        height, spread = 0.583 * np.sqrt(variance) - math.log(alpha), np.sqrt(variance * battles)
        direct = special.ndtr((drift * battles - height) / spread)
        mirrored = special.log_ndtr(-(drift * battles + height) / spread)
        return float(np.mean(direct + np.exp(2 * drift * height / variance + mirrored))) - POWER

    if not battles or shortfall(LARGEST_DROP) < 0:
        return None
    return optimize.brentq(shortfall, 0, LARGEST_DROP, xtol=0.1)
