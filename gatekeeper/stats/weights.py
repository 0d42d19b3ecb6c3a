"""How much each dimension of a league rating says about the rating on a ladder.

ladder = offset + Σ weight × Elo, with no negative weight. Dimension 0 is winning. The others are
shrunk towards zero, and used only if they predict bots that were left out clearly better.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from gatekeeper.stats.paired import Floats
from gatekeeper.stats.rumble import Ints

BOTS_PER_WEIGHT = 5
PENALTIES = (1000.0, 100.0, 10.0, 1.0, 0.1)
REWEIGHTINGS = 3
RESAMPLES = 200


@dataclass(frozen=True)
class Rated:
    """Bots with both kinds of rating. `elo` and `elo_se` are indexed by bot and dimension."""

    elo: Floats
    elo_se: Floats
    ladder: Floats
    ladder_se: Floats

    def take(self, bots: Ints) -> "Rated":
        return Rated(self.elo[bots], self.elo_se[bots], self.ladder[bots], self.ladder_se[bots])


@dataclass(frozen=True)
class Weights:
    offset: float
    weights: Floats
    se: Floats
    """The standard errors of the weights, from resampling the bots."""
    held_out_error: float
    """The root mean square error on bots that were left out, in ladder points."""


def fit_weights(rated: Rated) -> Weights | None:
    """The weights that best predict the ladder, or None while too few bots are rated."""
    count = len(rated.ladder)
    if count < BOTS_PER_WEIGHT:
        return None
    win_only = _held_out(rated, None)
    affordable = [
        penalty
        for penalty in PENALTIES
        if 1 < np.count_nonzero(_solve(rated, penalty)[1]) <= count // BOTS_PER_WEIGHT
    ]
    tried = [(penalty, _held_out(rated, penalty)) for penalty in affordable]
    clear = [(penalty, errors) for penalty, errors in tried if _gains(win_only - errors)]
    penalty, errors = min([(None, win_only), *clear], key=lambda choice: choice[1].mean())
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    spread = np.std([_solve(rated.take(draw), penalty)[1] for draw in draws], axis=0)
    return Weights(*_solve(rated, penalty), spread, float(np.sqrt(errors.mean())))


def _gains(savings: Floats) -> bool:
    return bool(savings.mean() > savings.std(ddof=1) / np.sqrt(len(savings)))


def _held_out(rated: Rated, penalty: float | None) -> Floats:
    """Each bot's squared error under the fit to all the others."""
    bots = np.arange(len(rated.ladder))
    fits = (_solve(rated.take(np.delete(bots, bot)), penalty) for bot in bots)
    predicted = [offset + elo @ w for (offset, w), elo in zip(fits, rated.elo, strict=True)]
    errors: Floats = (rated.ladder - predicted) ** 2
    return errors


def _solve(rated: Rated, penalty: float | None) -> tuple[float, Floats]:
    """The offset and the weights. With no penalty, only winning gets a weight."""
    dimensions = rated.elo.shape[1]
    used = dimensions if penalty else 1
    ridge = np.sqrt(penalty or 0) * np.eye(used)[1:]
    weights = np.eye(dimensions)[0]
    for _ in range(REWEIGHTINGS):
        # All dimensions come from the same games, so their errors are taken to move together.
        trust = 1 / np.hypot(rated.ladder_se, rated.elo_se @ weights)
        centre = np.average(rated.elo, axis=0, weights=trust**2)
        level = np.average(rated.ladder, weights=trust**2)
        design = np.vstack([(rated.elo - centre)[:, :used] * trust[:, None], ridge])
        target = np.append((rated.ladder - level) * trust, np.zeros(used - 1))
        weights[:used] = optimize.nnls(design, target)[0]
    return float(level - centre @ weights), weights
