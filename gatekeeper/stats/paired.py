"""The paired difference between two arms, and its standard error over blocks."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
PerRun: TypeAlias = Any
"""A NumPy number or truth or, of a stack of simulated runs, an array with one for each."""


@dataclass(frozen=True)
class Estimate:
    baseline: PerRun
    candidate: PerRun
    se: PerRun
    """Infinite for a single block, which says nothing about its own spread."""
    df: float
    blocks: int
    varied: PerRun
    """Whether the arms differ in any block."""

    @property
    def difference(self) -> PerRun:
        return self.candidate - self.baseline

    def reach(self, z: float) -> PerRun:
        """How far the bound lies from the estimate that has the tail area of the normal's `z`."""
        return float(special.stdtrit(self.df, float(special.ndtr(z)))) * self.se

    def p_below(self) -> PerRun:
        """The one-sided p-value against a true difference of zero or more."""
        return special.stdtr(self.df, self.difference / self.se)


def estimate(sums: Floats, strata: NDArray[np.str_], step: float) -> Estimate | None:
    """Compare ratios of sums, weighing each stratum equally. None where an arm has no value.

    `sums[block, arm]` is a (numerator, denominator), the baseline being arm 0, and `step` is what
    one event adds to a numerator. The error is that of the ratios' first-order expansion, plus
    one step of made-up spread, so that a run of ties never reads as certainty.
    A further, last axis stacks runs.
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
    ratio = numerator / denominator
    baseline, candidate = ratio
    varied = (sums[:, 0] != sums[:, 1]).any(axis=(0, 1))
    if blocks == 1:
        return Estimate(baseline, candidate, np.inf, 1, blocks, varied)

    influence = (sums[:, :, 0] - ratio * sums[:, :, 1]) / denominator
    difference = influence[:, 1] - influence[:, 0]
    totals = np.add.reduceat(difference[stratum.argsort(kind="stable")], sizes.cumsum() - sizes)
    residual = difference - (totals.T / sizes).T[stratum]
    variance = (weights**2 * sizes[stratum] / (sizes[stratum] - 1)) @ residual**2
    variance += (step / denominator.mean(axis=0)) ** 2 / ((blocks - len(sizes)) * blocks)
    # Satterthwaite's formula under equal spreads, which is blocks - strata when balanced.
    df = np.sum(1 / sizes) ** 2 / np.sum(1 / (sizes**2 * (sizes - 1)))
    return Estimate(baseline, candidate, np.sqrt(variance), float(df), blocks, varied)


def holm(p_values: list[PerRun], alpha: float) -> list[PerRun]:
    """Which hypotheses are rejected, with a chance of at most alpha that any is by mistake."""
    order = np.argsort(p_values, axis=0, kind="stable")
    small = alpha / np.arange(len(p_values), 0, -1) >= np.sort(p_values, axis=0).T
    return [*np.take_along_axis(np.logical_and.accumulate(small.T), order.argsort(axis=0), axis=0)]
