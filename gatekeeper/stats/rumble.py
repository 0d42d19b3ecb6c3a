"""LiteRumble's league scores, as its explanation page defines them. All are percentages.

A pairing is one bot's view of one opponent, so two bots that have met make two pairings. Those
that have not been played take no room, and NaN stands for a score that is undefined.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from gatekeeper.stats.paired import Floats

Ints = NDArray[np.int64]

Z = 1.96
"""The z of a 95% interval, rounded as LiteRumble rounds it."""
TIE = 1e-11
"""Scores this close are equal. Rounding moves a mean by about a hundredth of it."""
PROBLEM_ALPHA = 0.05
"""The chance that a bot which has no problem opponent is given one."""


@dataclass(frozen=True)
class Battles:
    """Row 0 is about each battle's first bot, and row 1 about its second."""

    bots: Ints
    """The bots are numbered from 0 without gaps. Among tied bots, the lower number ranks first."""
    points: Floats
    survival: Floats
    """The share of the rounds that the bot won."""

    @property
    def shares(self) -> Floats:
        total = self.points.sum(axis=0)
        return ratio(self.points, total, 0.5)


@dataclass(frozen=True)
class Pairings:
    bot: Ints
    opponent: Ints
    battles: Ints
    score: Floats
    se: Floats
    survival: Floats


@dataclass(frozen=True)
class Scores:
    pairings: Pairings
    npp: Floats
    knnpbi: Floats
    problem: NDArray[np.bool_]
    """Whether KNNPBI is clearly negative. The arrays down to here are by pairing."""
    order: Ints
    """The bots, best first. The arrays from here on are by bot."""
    rank: Ints
    aps: Floats
    aps_ci: Floats
    pwin: Floats
    anpp: Floats
    vote: Floats
    survival: Floats


def score(battles: Battles) -> Scores:
    bots = int(battles.bots.max()) + 1
    pairings = pair(battles, bots)
    bot, opponent = pairings.bot, pairings.opponent
    met, starts = np.bincount(bot), _starts(bot)
    aps = _means(pairings.score, starts)
    order, rank = _ranking(aps)

    best, worst = np.full(bots, -np.inf), np.full(bots, np.inf)
    np.maximum.at(best, opponent, pairings.score)
    np.minimum.at(worst, opponent, pairings.score)
    is_best = pairings.score >= best[opponent] - TIE
    above_worst, spread = pairings.score - worst[opponent], (best - worst)[opponent]
    npp = 100 * np.divide(above_worst, spread, out=np.ones(len(bot)), where=~is_best)
    votes = is_best / np.bincount(opponent, is_best)[opponent]
    knnpbi, se = _knnpbi(pairings, order)
    return Scores(
        pairings=pairings,
        npp=npp,
        knnpbi=knnpbi,
        problem=knnpbi < special.ndtri(PROBLEM_ALPHA / met)[bot] * se,
        order=order,
        rank=rank,
        aps=aps,
        # Pairings of one battle are taken to be as uncertain as the others.
        aps_ci=Z * np.sqrt(_means(pairings.se**2, starts) / met),
        pwin=100 * np.bincount(bot, pairings.score > 50 + TIE) / (bots - 1),
        anpp=_means(npp, starts),
        vote=100 * np.bincount(bot, votes) / bots,
        survival=_means(pairings.survival, starts),
    )


def pair(battles: Battles, bots: int) -> Pairings:
    """The pairings that the battles make, sorted by bot and then by opponent."""
    keys = (battles.bots * bots + battles.bots[::-1]).ravel()
    order = np.argsort(keys)
    keys, shares = keys[order], 100 * battles.shares.ravel()[order]
    starts = _starts(keys)
    counts = np.diff(starts, append=len(keys))
    mean = _means(shares, starts)
    variance = _means((shares - np.repeat(mean, counts)) ** 2, starts)
    return Pairings(
        bot=keys[starts] // bots,
        opponent=keys[starts] % bots,
        battles=counts,
        score=mean,
        se=np.sqrt(ratio(variance, counts - 1)),
        survival=_means(100 * battles.survival.ravel()[order], starts),
    )


def _starts(sorted_keys: Ints) -> Ints:
    return np.flatnonzero(np.diff(sorted_keys, prepend=-1))


def _means(values: Floats, starts: Ints) -> Floats:
    """The mean of the known values in each stretch that begins at one of `starts`.

    `reduceat` sums pairwise, so rounding is no worse in a long stretch.
    """
    known = ~np.isnan(values)
    sums = np.add.reduceat(np.where(known, values, 0), starts)
    return ratio(sums, np.add.reduceat(known, starts, dtype=np.int64))


def ratio(parts: Floats, totals: Floats | Ints, of_nothing: float = np.nan) -> Floats:
    ratios = np.full(parts.shape, of_nothing)
    np.divide(parts, totals, out=ratios, where=totals > 0)
    return ratios


def _ranking(aps: Floats) -> tuple[Ints, Ints]:
    """Tied bots share the best of their places."""
    order = np.argsort(-aps)
    is_lower = np.diff(aps[order], prepend=np.inf) < -TIE
    rank = np.empty_like(order)
    rank[order] = np.maximum.accumulate(is_lower * np.arange(1, len(aps) + 1))
    return np.argsort(rank, kind="stable"), rank


def _knnpbi(pairings: Pairings, order: Ints) -> tuple[Floats, Floats]:
    """Each pairing's KNNPBI, and its standard error.

    If K is odd, the extra neighbour is taken from above. At the ends of the ranking, the window
    shifts so that it still holds K neighbours.
    """
    bots = len(order)
    neighbours = math.ceil(math.sqrt(bots / 2))
    place = np.argsort(order)[pairings.bot]
    keys = pairings.opponent * bots + place
    by_key = np.argsort(keys)
    keys, place, lead = keys[by_key], place[by_key], pairings.score[by_key] - 50
    first = keys - place + np.clip(place - math.ceil(neighbours / 2), 0, bots - 1 - neighbours)
    start, stop = np.searchsorted(keys, [first, first + neighbours + 1])
    # A few lost battles have no spread of their own, so it is taken about 50, with one more loss.
    battles, se = pairings.battles[by_key], np.nan_to_num(pairings.se[by_key])
    variance = (se**2 * (battles - 1) + lead**2 + 50**2 / battles) / (battles + 1)

    def of_neighbours(values: Floats, divisor: Ints) -> Floats:
        sums = np.concatenate([[0], np.cumsum(values)])
        return ratio(sums[stop] - sums[start] - values, divisor)

    index, error, others = np.empty(len(keys)), np.empty(len(keys)), stop - start - 1
    index[by_key] = lead - of_neighbours(lead, others)
    error[by_key] = np.sqrt(variance + of_neighbours(variance, others**2))
    return index, error
