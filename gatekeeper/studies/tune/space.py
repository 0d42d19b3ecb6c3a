"""Between knobs' values and the unit cube."""

import math
from collections.abc import Sequence

import numpy as np

from gatekeeper.stats.paired import Floats
from gatekeeper.studies.results import Knob, Values

DIGITS = 3
"""Of a real knob's range. Games cannot tell finer values apart, and people must read them."""


def start(knobs: Sequence[Knob]) -> Floats:
    return np.clip([(knob.start - knob.low) / (knob.high - knob.low) for knob in knobs], 0, 1)


def grain(knobs: Sequence[Knob]) -> Floats:
    """Over half a step each way, so that two opposite points differ even at a bound."""
    return np.array([0.6 / (knob.high - knob.low) * knob.whole for knob in knobs])


def values(knobs: Sequence[Knob], point: Floats) -> Values:
    return {knob.name: _value(knob, at) for knob, at in zip(knobs, point.tolist(), strict=True)}


def _value(knob: Knob, at: float) -> int | float:
    span = knob.high - knob.low
    if knob.whole:
        return knob.low + round(at * span)
    rounded = round(knob.low + at * span, DIGITS - math.ceil(math.log10(span)))
    return float(min(max(rounded, knob.low), knob.high))
