"""Bradley-Terry ratings from shares of games, with errors that allow for related games.

The first bot's expected share is logistic(its strength - the other's + the side term). Shares need
not be 0 or 1, so this is a quasi-likelihood, and its errors come from the clustered sandwich
(Liang and Zeger, 1986). Time grows with the cube of the number of bots.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse, special
from scipy.sparse.csgraph import connected_components

from gatekeeper.stats.elo import ELO_PER_LOGIT
from gatekeeper.stats.paired import Floats
from gatekeeper.stats.rumble import Ints

PRIOR_SD = 400 / ELO_PER_LOGIT
"""The spread of the prior on a strength, which keeps an unbeaten bot's rating finite."""
MIN_SANDWICH_DF = 30
CONVERGED = 1e-7
MAX_STEPS = 100


@dataclass(frozen=True)
class Contrast:
    elo: float
    se: float
    reach: float
    """Half of the 95% interval."""


@dataclass(frozen=True)
class Fit:
    """The fitted ratings, in Elo. The arrays have a place for each bot, then the side term."""

    estimates: Floats
    groups: Ints
    """The group of each bot. Two bots can be compared only if games link them into one group."""
    plain: Floats
    """The covariance if every game were one independent win or loss."""
    clustered: Floats
    one_sided: NDArray[np.bool_]
    """Marks the bots that won or lost everything. Their residuals say nothing of their errors."""
    quantile: float

    def ratings(self) -> list[Contrast]:
        """The rating of each bot, against the mean of its group."""
        peers = (self.groups[:, None] == self.groups) / np.bincount(self.groups)[self.groups]

        def variances(covariance: Floats) -> Floats:
            with_mean = (covariance[:-1, :-1] * peers).sum(axis=1)
            spread: Floats = covariance.diagonal()[:-1] - 2 * with_mean + peers @ with_mean
            return spread

        variance = np.where(self.one_sided, variances(self.plain), variances(self.clustered))
        strengths = self.estimates[:-1]
        return list(map(self._contrast, strengths - peers @ strengths, variance))

    def difference(self, bot: int, other: int) -> Contrast | None:
        if self.groups[bot] != self.groups[other]:
            return None
        v = self.plain if self.one_sided[[bot, other]].any() else self.clustered
        variance = v[bot, bot] + v[other, other] - 2 * v[bot, other]
        return self._contrast(self.estimates[bot] - self.estimates[other], variance)

    def side(self) -> Contrast:
        """What being the first bot is worth."""
        return self._contrast(self.estimates[-1], self.clustered[-1, -1])

    def _contrast(self, elo: float, variance: float) -> Contrast:
        se = float(np.sqrt(max(variance, 0)))
        return Contrast(float(elo), se, self.quantile * se)


def fit(bots: Ints, share: Floats, clusters: Ints, sided: bool = True) -> Fit:
    """Fits ratings to games. `bots` has a row of first bots and a row of second bots.

    `share` is the first bot's share of each game. Bots and clusters are numbered from 0 without
    gaps. Without `sided` the side term stays 0.
    """
    count, games = int(bots.max()) + 1, len(share)
    columns = np.column_stack([*bots, np.full(games, count)]).ravel()
    signs = np.tile([1.0, -1.0, sided], games)
    design = sparse.csr_array((signs, columns, 3 * np.arange(games + 1)), (games, count + 1))
    precision = np.append(np.full(count, PRIOR_SD**-2), 1)
    estimates, information = _maximise(design, share, precision)

    plain: Floats = linalg.inv(information).astype(float)
    meetings = sparse.coo_array((np.ones(games), (bots[0], bots[1])), (count, count))
    group_count, groups = connected_components(meetings, directed=False)
    cluster_count = int(clusters.max()) + 1
    df = cluster_count - (count - group_count + sided)
    clustered, quantile = plain, float(special.ndtri(0.975))
    if df >= MIN_SANDWICH_DF:
        residuals = share - special.expit(design @ estimates)
        pulls = sparse.csr_array((residuals, (clusters, np.arange(games)))) @ design
        clustered = plain @ (pulls.T @ pulls).toarray() @ plain * cluster_count / df
        quantile = float(special.stdtrit(df, 0.975))
    taken = np.bincount(bots.ravel(), np.concatenate([share, 1 - share]))
    return Fit(
        estimates=estimates * ELO_PER_LOGIT,
        groups=groups.astype(np.int64),
        plain=plain * ELO_PER_LOGIT**2,
        clustered=clustered * ELO_PER_LOGIT**2,
        one_sided=(taken == 0) | (taken == np.bincount(bots.ravel())),
        quantile=quantile,
    )


def _maximise(
    design: "sparse.csr_array[np.float64]", share: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """The estimates and their Hessian, by Newton's method. A step that overshoots is halved."""

    def loss(point: Floats) -> float:
        lead = np.asarray(design @ point)
        return float(np.sum(np.logaddexp(0, lead) - share * lead) + precision @ point**2 / 2)

    transposed = design.T.tocsr()
    estimates = np.zeros(len(precision))
    for _ in range(MAX_STEPS):
        expected = special.expit(np.asarray(design @ estimates))
        weighted = sparse.diags_array(expected * (1 - expected)) @ design
        information = (transposed @ weighted).toarray() + np.diag(precision)
        slope = transposed @ (share - expected) - precision * estimates
        step = linalg.cho_solve(linalg.cho_factor(information), slope)
        if slope @ step < CONVERGED:
            break
        current = loss(estimates)
        while loss(estimates + step) > current:
            step /= 2
        estimates = estimates + step
    return estimates, information
