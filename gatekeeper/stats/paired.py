"""The paired difference between two arms, and its standard error over blocks."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
PerRun: TypeAlias = Any
"""A NumPy number or boolean. For a stack of simulated runs, it is an array with one for each."""


@dataclass(frozen=True)
class Estimate:
    baseline: PerRun
    candidate: PerRun
    se: PerRun
    """The standard error. It is infinite for a single block, which shows no spread."""
    df: float
    blocks: int
    varied: PerRun
    """Whether the arms differ in any block."""

    @property
    def difference(self) -> PerRun:
        return self.candidate - self.baseline

    def reach(self, z: float) -> PerRun:
        """The distance from the estimate to the bound whose tail area is that of the normal `z`."""
        return float(special.stdtrit(self.df, float(special.ndtr(z)))) * self.se

    def p_below(self) -> PerRun:
        """The one-sided p-value against a true difference of zero or more."""
        return special.stdtr(self.df, self.difference / self.se)


def estimate(sums: Floats, strata: NDArray[np.str_], step: float) -> Estimate | None:
    """Compares the arms' ratios of sums, with each stratum weighed equally.

    `sums[block, arm]` is a (numerator, denominator), and the baseline is arm 0. A further axis
    stacks runs. `step` is what one event adds to a numerator. The error is that of the ratios'
    first-order expansion, plus one step of made-up spread, so that a run of ties never reads as
    certainty. The result is None if an arm has no value.
    """
    blocks = len(sums)
    if not blocks:
        return None
    _, stratum, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    if sizes.min() < 2:
        # A lone block has no spread within its stratum. Pooling errs on the wide side.
        stratum, sizes = np.zeros(blocks, dtype=np.int64), np.array([blocks])
    weights = 1 / (len(sizes) * sizes[stratum])
    numerator, denominator = np.einsum("b,bap...->pa...", weights, sums)
    if not denominator.all():
        return None
    baseline, candidate = numerator / denominator
    varied = (sums[:, 0] != sums[:, 1]).any(axis=(0, 1))
    if blocks == 1:
        return Estimate(baseline, candidate, np.inf, 1, blocks, varied)

    difference = block_differences(sums, numerator, denominator)
    totals = np.add.reduceat(difference[stratum.argsort(kind="stable")], sizes.cumsum() - sizes)
    residual = difference - (totals.T / sizes).T[stratum]
    variance = (weights**2 * sizes[stratum] / (sizes[stratum] - 1)) @ residual**2
    variance += (step / denominator.mean(axis=0)) ** 2 / ((blocks - len(sizes)) * blocks)
    # Satterthwaite's formula under equal spreads, which is blocks - strata when balanced.
    df = np.sum(1 / sizes) ** 2 / np.sum(1 / (sizes**2 * (sizes - 1)))
    return Estimate(baseline, candidate, np.sqrt(variance), float(df), blocks, varied)


def block_differences(sums: Floats, numerator: Floats, denominator: Floats) -> Floats:
    """What each block adds to the difference of the arms' ratios, to the first order."""
    influence = (sums[:, :, 0] - numerator / denominator * sums[:, :, 1]) / denominator
    return np.asarray(influence[:, 1] - influence[:, 0])


def holm(p_values: list[PerRun], alpha: float) -> list[PerRun]:
    """Which hypotheses are rejected, with a chance of at most alpha that any is by mistake."""
    order = np.argsort(p_values, axis=0, kind="stable")
    small = alpha / np.arange(len(p_values), 0, -1) >= np.sort(p_values, axis=0).T
    return [*np.take_along_axis(np.logical_and.accumulate(small.T), order.argsort(axis=0), axis=0)]
