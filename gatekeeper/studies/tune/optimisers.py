"""Two seeded optimisers. Both work in the unit cube, and look for the highest fitness."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from cmaes import SepCMA

from gatekeeper.stats.paired import Floats


class Optimiser(Protocol):
    name: str
    population: int
    lead: int
    """How many steps' points may be asked for, and built, ahead of the step being played."""
    most_steps: int
    """Beyond this many steps, a budget is better spent on more games for each point."""

    @property
    def centre(self) -> Floats: ...

    def ask(self) -> list[Floats]: ...

    def tell(self, points: Sequence[Floats], fitness: Sequence[float], steps: int) -> None:
        """Takes the fitness of points, which is minus infinity for one that failed.

        `steps` is the length of the whole search.
        """


class Spsa:
    """Spall's simultaneous perturbation, with his exponents for the gains.

    A difference is divided by the root mean square of all so far, so that one gain suits any KPI.
    Each gradient is a step old when it is used, which lets builds run beside games.
    """

    name = "SPSA"
    population = 2
    lead = 1
    most_steps = 200
    PERTURBATION = 0.2
    TRAVEL = 0.7
    """The first steps are this long, divided by the square root of the number of steps."""

    def __init__(self, start: Floats, grain: Floats, seed: int):
        self.centre = start
        self._grain = grain
        self._random = np.random.default_rng(seed)
        self._told = 0
        self._squares: list[float] = []

    def ask(self) -> list[Floats]:
        size = np.maximum(self.PERTURBATION / (1 + self._told) ** 0.101, self._grain)
        shift = size * self._random.choice([-1, 1], len(size))
        return [np.clip(self.centre + shift, 0, 1), np.clip(self.centre - shift, 0, 1)]

    def tell(self, points: Sequence[Floats], fitness: Sequence[float], steps: int) -> None:
        self._told += 1
        difference = 0 if fitness[0] == fitness[1] else fitness[0] - fitness[1]
        if math.isinf(difference):
            pull = math.copysign(1, difference)
        else:
            self._squares.append(difference**2)
            pull = difference / (math.sqrt(np.mean(self._squares)) or 1)
        gain = self.TRAVEL / math.sqrt(steps) / (1 + 10 * self._told / steps) ** 0.602
        self.centre = np.clip(self.centre + gain * pull * np.sign(points[0] - points[1]), 0, 1)


class SeparableCma:
    """Ros and Hansen's CMA-ES with a diagonal covariance, from the `cmaes` library."""

    name = "Separable CMA-ES"
    lead = 0
    most_steps = 40
    SIGMA = 0.25

    def __init__(self, start: Floats, grain: Floats, seed: int):
        self._knobs = len(start)
        # The library needs two dimensions, so a lone knob is joined by one that does nothing.
        mean = np.append(start, [0.5] * (len(start) < 2))
        self._cma = SepCMA(mean, self.SIGMA, np.tile([0.0, 1.0], (len(mean), 1)), seed=seed)
        self.population: int = self._cma.population_size
        self._asked: list[Floats] = []

    @property
    def centre(self) -> Floats:
        return np.array(self._cma.mean[: self._knobs])

    def ask(self) -> list[Floats]:
        self._asked = [self._cma.ask() for _ in range(self.population)]
        return [point[: self._knobs] for point in self._asked]

    def tell(self, points: Sequence[Floats], fitness: Sequence[float], steps: int) -> None:
        self._cma.tell([(point, -value) for point, value in zip(self._asked, fitness, strict=True)])


OPTIMISERS: dict[str, Callable[[Floats, Floats, int], Optimiser]] = {
    "spsa": Spsa,
    "cma": SeparableCma,
}
"""Each is made from the start, the smallest perturbation that changes each knob, and a seed."""
