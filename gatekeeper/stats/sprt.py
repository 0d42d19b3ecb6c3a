"""Two sequential tests of one bot against another, over pairs of games.

Both read only the lead (wins less losses) and, for the spread, the sum of each pair's squared
lead. So one dynamic programme gives the exact behaviour of either.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gatekeeper.stats.elo import expected_score

Counts = int | NDArray[np.int64]
Decisions = NDArray[np.int64]
ACCEPT, GO_ON, REJECT = 1, 0, -1
Standing = tuple[float, float | None, float | None]
"""The log-likelihood ratio and, if it is read now, the bounds that reject and accept."""


class PairTest(Protocol):
    @property
    def elo(self) -> tuple[float, float]: ...

    @property
    def most_pairs(self) -> int: ...

    def decide(self, pairs: int, lead: Counts, squares: Counts) -> Decisions:
        """Gives ACCEPT, REJECT or GO_ON. At `most_pairs` it never gives GO_ON."""

    def standing(self, pairs: int, lead: int, squares: int) -> Standing: ...


@dataclass(frozen=True)
class Truncated:
    """Wald's test, read after each batch. After the last one, the likelier hypothesis wins."""

    elo: tuple[float, float]
    alpha: float
    beta: float
    batch_pairs: int
    most_pairs: int

    @property
    def _bounds(self) -> tuple[float, float]:
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)

    def _llr(self, pairs: int, lead: Counts) -> NDArray[np.float64]:
        low, high = map(expected_score, self.elo)
        # A draw counts as half a win and half a loss.
        wins, losses = pairs + np.asarray(lead) / 2, pairs - np.asarray(lead) / 2
        return np.asarray(wins * math.log(high / low) + losses * math.log((1 - high) / (1 - low)))

    def standing(self, pairs: int, lead: int, squares: int) -> Standing:
        llr = float(self._llr(pairs, lead))
        if pairs >= self.most_pairs:
            return llr, 0, 0
        return (llr, None, None) if pairs % self.batch_pairs else (llr, *self._bounds)

    def decide(self, pairs: int, lead: Counts, squares: Counts) -> Decisions:
        llr = self._llr(pairs, lead)
        if pairs >= self.most_pairs:
            return _by_sign(llr)
        if pairs % self.batch_pairs:
            return np.full(llr.shape, GO_ON)
        reject, accept = self._bounds
        return np.select([llr >= accept, llr <= reject], [ACCEPT, REJECT], GO_ON)

    def thresholds(self) -> list[tuple[int, int, int]]:
        """For each batch: the games so far, the most wins that reject, the fewest that accept."""
        rows = []
        for pairs in range(self.batch_pairs, self.most_pairs + 1, self.batch_pairs):
            decisions = self.decide(pairs, 2 * np.arange(-pairs, pairs + 1), 0)
            rejecting, accepting = np.sum(decisions == REJECT), np.sum(decisions == ACCEPT)
            rows.append((2 * pairs, int(rejecting) - 1, 2 * pairs + 1 - int(accepting)))
        return rows


@dataclass(frozen=True)
class Triangular:
    """Lorden's 2-SPRT, read after each pair, with the pairs' variance. Both errors are alpha."""

    elo: tuple[float, float]
    alpha: float
    least_pairs: int
    most_pairs: int

    def statistic(
        self, pairs: int, lead: Counts, squares: Counts
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The log-likelihood ratio, and the bound that its size must reach."""
        low, high = map(expected_score, self.elo)
        gap, offset = high - low, (low + high) / 2 - 0.5
        total = np.asarray(lead) / 4 - pairs * offset
        about_middle = np.asarray(squares) / 16 - 2 * offset * total - pairs * offset**2
        # The quarter is one made-up decisive pair, so that all ties still have a variance.
        variance = (np.maximum(about_middle, 0) + 0.25) / pairs
        # 0.583 is Siegmund's correction for overshooting a bound in discrete steps.
        bound = (
            2 * math.log(1 / (2 * self.alpha))
            - 0.583 * gap / np.sqrt(variance)
            - pairs * gap**2 / (4 * variance)
        )
        return gap * total / variance, bound

    def standing(self, pairs: int, lead: int, squares: int) -> Standing:
        llr, bound = map(float, self.statistic(pairs, lead, squares))
        bound = 0 if pairs >= self.most_pairs else max(bound, 0)
        return (llr, None, None) if pairs < self.least_pairs else (llr, -bound, bound)

    def decide(self, pairs: int, lead: Counts, squares: Counts) -> Decisions:
        llr, bound = self.statistic(pairs, lead, squares)
        stop = (pairs >= self.most_pairs) | ((pairs >= self.least_pairs) & (abs(llr) >= bound))
        return np.where(stop, _by_sign(llr), GO_ON)


def _by_sign(llr: NDArray[np.float64]) -> Decisions:
    # An even score must reject, and rounding leaves its ratio a hair from zero.
    return np.where(llr > 1e-9, ACCEPT, REJECT)


def behaviour(test: PairTest, elo: float) -> tuple[float, float]:
    """The exact chance of accepting, and the expected games, on independent games with no draws."""
    win = expected_score(elo)
    alive: NDArray[np.float64] = np.ones((1, 1))  # by pairs won twice, then by pairs lost twice
    least_won = least_lost = 0
    accepted = games = 0.0
    for pairs in range(1, test.most_pairs + 1):
        games += 2 * alive.sum()
        before, alive = alive, np.zeros((alive.shape[0] + 1, alive.shape[1] + 1))
        alive[1:, :-1] += before * win**2
        alive[:-1, 1:] += before * (1 - win) ** 2
        alive[:-1, :-1] += before * 2 * win * (1 - win)
        won = least_won + np.arange(alive.shape[0])[:, None]
        lost = least_lost + np.arange(alive.shape[1])
        decisions = test.decide(pairs, 2 * (won - lost), 4 * (won + lost))
        accepted += alive[decisions == ACCEPT].sum()
        alive *= decisions == GO_ON
        if alive.sum() < 1e-12:
            break
        # Without the edges that no run reaches, the table's sides grow as a square root.
        rows, columns = (np.flatnonzero(alive.sum(axis) > 1e-15) for axis in (1, 0))
        alive = alive[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        least_won, least_lost = least_won + rows[0], least_lost + columns[0]
    return float(accepted), float(games)
