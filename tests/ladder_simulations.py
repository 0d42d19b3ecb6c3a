"""Made-up leagues and trials with a known truth, for the tests and the benchmark."""

import itertools

import numpy as np
from scipy import special

from gatekeeper.stats import bradley_terry, trial
from gatekeeper.stats.elo import ELO_PER_LOGIT

STRENGTHS = np.array([-150, -60, -20, 0, 30, 200])
SIDE = 25
CORRELATION = 0.15
"""Between the games of one ladder battle."""


def rating_coverage(runs, wins):
    """How often 95% intervals cover: of ratings, of one difference, and of the side term.

    Both games of a battle share its luck, which favours one bot and leaves the means as they are.
    """
    random = np.random.default_rng(1)
    pairs = np.repeat(list(itertools.combinations(range(len(STRENGTHS)), 2)), 20, axis=0)
    bots = np.stack([pairs, pairs[:, ::-1]], axis=1).reshape(-1, 2).T
    mean = special.expit((STRENGTHS[bots[0]] - STRENGTHS[bots[1]] + SIDE) / ELO_PER_LOGIT)
    covered = []
    for _ in range(runs):
        shared = np.outer(random.normal(size=len(pairs)), [1, -1]).ravel()
        luck = special.ndtr((shared + random.normal(size=len(mean))) / np.sqrt(2))
        share = 1.0 * (luck < mean) if wins else mean + 0.2 * (luck - 0.5)
        fit = bradley_terry.fit(bots, share, np.arange(len(mean)) // 2)
        found = *fit.ratings(), fit.difference(4, 1), fit.side()
        truths = *STRENGTHS, 90, SIDE
        covered += [abs(c.elo - truth) <= c.reach for c, truth in zip(found, truths, strict=True)]
    return np.mean(covered)


def battles(random, rating, count):
    """Of five games each, against opponents around 0 with a standard deviation of 100."""
    opponents = random.normal(0, 100, count)
    mean, size = special.expit((rating - opponents) / ELO_PER_LOGIT), 1 / CORRELATION - 1
    form = random.beta(mean * size, (1 - mean) * size)
    return trial.Record(opponents, random.binomial(5, form) / 5)


def battles_to_alarm(runs, drop, reference=100):
    """For each trial of 200 battles. Infinite where there was no alarm."""
    random, found = np.random.default_rng(2), []
    for _ in range(runs):
        bar = trial.performance(battles(random, 0, reference)).bar
        wealth = trial.evidence(battles(random, -drop, 200), bar, 0.05)
        found.append(len(wealth) if wealth[-1] >= 20 else np.inf)
    return np.array(found)
