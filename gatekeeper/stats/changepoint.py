"""Where a row of versions changes its level, from their values on shared blocks.

A value is its version's level, plus its block's luck, plus normal noise. The levels drift a
little at every step, and jump at one. This only guides a search: versions that play alike share
their luck, which the model does not know, so a step that it finds must be tested on other games.
"""

import numpy as np
from scipy import special

from gatekeeper.stats.paired import Floats

JUMP, DRIFT = 0.8, 0.04
"""The prior spreads of a jump and of a drift, in units of noise: about 200 and 10 Elo."""
LEAST_SHARED = 0.05
"""The least variance of a block's luck, as a share of the variance of the noise."""
QUANTILES = 0.35, 0.5, 0.65


def locate(leads: Floats, prior: Floats, falling: bool = False) -> tuple[Floats, Floats]:
    """For the step up to each version: the chance that it is the jump, and its size if it is.

    `leads[version, block]` is its lead over a first version, which has no row. It is NaN where that
    version has not played that block. `prior` weighs the steps beforehand. With `falling`, the jump
    is known to go down.
    """
    played, steps = ~np.isnan(leads), len(leads)
    counts, means = played.sum(axis=0), np.nanmean(leads, axis=0)
    noise = np.sqrt(np.nansum((leads - means) ** 2) / max(1, (counts - 1).sum())) or 1
    shared = max(LEAST_SHARED, means.var() / noise**2 - np.mean(1 / counts))
    # Generalised least squares, with the part of each block's sum that is its own luck taken off.
    luck = played * shared / (1 + shared * counts)
    of_levels = np.diag(played.sum(axis=1)) - luck @ played.T
    totals = np.nansum(leads, axis=1) - luck @ np.nansum(leads, axis=0)
    summing = np.tri(steps)
    information, pull = summing.T @ of_levels @ summing, summing.T @ totals / noise
    # The drift is integrated out, and what it cannot explain is left for the jump.
    explained = information @ np.linalg.inv(information + np.eye(steps) / DRIFT**2)
    precision = (information - explained @ information).diagonal() + 1 / JUMP**2
    pull = pull - explained @ pull
    evidence = (pull**2 / precision - np.log(precision)) / 2 + np.log(prior)
    if falling:
        evidence += special.log_ndtr(-pull / np.sqrt(precision))
    chances: Floats = special.softmax(evidence)
    return chances, noise * pull / precision


def most_telling(chances: Floats) -> list[int]:
    """The versions whose further games would best split the places where the jump may be.

    The first version is number 0 here.
    """
    low, middle, high = np.searchsorted(chances.cumsum(), QUANTILES).tolist()
    return sorted({low, middle, middle + 1, high + 1})
