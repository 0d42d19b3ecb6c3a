"""How each proof stood against its bounds as the confirmation went on."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gatekeeper.arena.results import Path, Waypoint
from gatekeeper.gates.census.design import MIN_BLOCKS, Design
from gatekeeper.gates.census.findings import null_value
from gatekeeper.gates.census.rules import Improves, NoWorse
from gatekeeper.gates.census.sample import Sample

POINTS = 8
"""About so many, over the whole schedule, on top of the looks."""


def paths(design: Design, samples: Sequence[Sample]) -> tuple[Path, ...]:
    """`samples` are those of the looks that were taken."""
    return tuple(
        Path(title=str(rule), x="twins", y="standard errors", points=points)
        for rule in design.rules
        if isinstance(rule, Improves | NoWorse) and (points := (*_points(rule, design, samples),))
    )


def _points(
    rule: Improves | NoWorse, design: Design, samples: Sequence[Sample]
) -> Iterator[Waypoint]:
    between = range(MIN_BLOCKS, design.looks[-1], math.ceil(design.looks[-1] / POINTS))
    previous = 0
    for look, (size, limits) in enumerate(zip(design.looks, design.bounds, strict=True)):
        value, high = None, limits.pass_z
        if look < len(samples):
            sample, proving = samples[look], samples[look].proving(rule)
            for blocks in [*(each for each in between if previous < each < size), size]:
                gain = sample.gain(rule.metric, proving & (np.arange(size) < blocks))
                if not gain or gain.blocks < MIN_BLOCKS:
                    continue
                statistic = (gain.difference - null_value(rule)) / gain.se
                if blocks < size:
                    yield Waypoint(at=2 * blocks, value=statistic)
                else:
                    value, high = statistic, gain.reach(limits.pass_z) / gain.se
        low, top = (each if math.isfinite(each) else None for each in (limits.futility_z, high))
        yield Waypoint(at=2 * size, value=value, low=low, high=top)
        previous = size
