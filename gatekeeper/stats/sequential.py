"""Group-sequential bounds: when a census may stop at a look.

Error is spent as the square of the share of the sample (Kim and DeMets), and the bounds come from
recursive numerical integration (Armitage, McPherson and Rowe). Futility is non-binding: the pass
bounds hold whether or not a futile run is stopped.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from gatekeeper.stats.paired import Floats

POWER = 0.8
FAR = 8.0
"""No path that matters strays further than this many standard deviations."""
NODES, WEIGHTS = np.polynomial.legendre.leggauss(96)


@dataclass(frozen=True)
class Bounds:
    """The bounds of one look, on z = (estimate - null value) / SE."""

    pass_z: float
    futility_z: float


def z_for(tail: float) -> float:
    return float(-special.ndtri(tail))


@dataclass(frozen=True)
class _Paths:
    """Where the Brownian motions that have not yet stopped are, at `time`."""

    drift: float
    time: float
    positions: Floats
    masses: Floats

    @classmethod
    def start(cls, drift: float) -> "_Paths":
        return cls(drift, 0, np.zeros(1), np.ones(1))

    def _standardised(self, positions: Floats, time: float) -> Floats:
        gap = time - self.time
        moved: Floats = (positions - self.positions - self.drift * gap) / np.sqrt(gap)
        return moved

    def below(self, z: float, time: float) -> float:
        moved = self._standardised(np.array([z * np.sqrt(time)]), time)
        return float(self.masses @ special.ndtr(moved))

    def quantile(self, mass: float, time: float) -> float:
        return _root(lambda z: self.below(z, time) - mass, -FAR, FAR)

    def between(self, low: float, high: float, time: float) -> "_Paths":
        half = (min(high, 2 * FAR) - low) / 2 * np.sqrt(time)
        positions = low * np.sqrt(time) + half * (NODES + 1)
        moved = self._standardised(positions[:, None], time)
        density = np.exp(-(moved**2) / 2) @ self.masses / np.sqrt(2 * np.pi * (time - self.time))
        return _Paths(self.drift, time, positions, density * WEIGHTS * half)


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    # Importing scipy.optimize would take longer than all of this module's work.
    while high - low > 1e-5:
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return (low + high) / 2


def _pass_bounds(times: Sequence[float], spends: Sequence[float]) -> list[float]:
    paths, found = _Paths.start(0), []
    for time, spent in zip(times, spends, strict=True):
        found.append(paths.quantile(paths.masses.sum() - spent, time) if spent else np.inf)
        paths = paths.between(-FAR, found[-1], time) if spent else paths
    return found


def _futility_bounds(times: Sequence[float], passes: list[float], drift: float) -> list[float]:
    paths, found = _Paths.start(drift), []
    for time, pass_z in zip(times, passes, strict=True):
        found.append(paths.quantile((1 - POWER) * (time**2 - paths.time**2), time))
        paths = paths.between(min(found[-1], pass_z), pass_z, time)
    return found


@cache
def bounds(
    sizes: tuple[int, ...],
    alpha: float,
    early_pass: bool = True,
    reserve: float = 0,
    later: tuple[int, ...] = (),
) -> tuple[Bounds, ...]:
    """The bounds at looks of those cumulative sizes. They meet at the last one.

    The share `reserve` of alpha is kept back for looks at the `later` sizes, of which each spends
    half of what is left. So any number of them keeps the whole test within alpha.
    """
    times = [size / sizes[-1] for size in (*sizes, *later)]
    planned = times[: len(sizes)]
    shares = np.diff(np.square([0, *planned])) if early_pass else np.equal(planned, 1)
    spends = [*(alpha * (1 - reserve) * shares)]
    spends += [alpha * reserve / 2 ** (1 + index) for index in range(len(later))]
    passes = _pass_bounds(times, spends)
    goal = passes[: len(sizes)]
    drift = _root(lambda drift: _futility_bounds(planned, goal, drift)[-1] - goal[-1], 0, FAR)
    futilities = [*_futility_bounds(planned, goal, drift)[:-1], *passes[len(sizes) - 1 :]]
    return tuple(map(Bounds, passes, futilities))
