"""Converting between the values of knobs and points of the unit cube."""

import math
from collections.abc import Sequence

import numpy as np

from gatekeeper.stats.paired import Floats
from gatekeeper.studies.results import Knob, Values

DIGITS = 3
"""A real knob is rounded to this many digits of its range. Games cannot tell finer ones apart."""


def start(knobs: Sequence[Knob]) -> Floats:
    return np.clip([(knob.start - knob.low) / (knob.high - knob.low) for knob in knobs], 0, 1)


def grain(knobs: Sequence[Knob]) -> Floats:
    """The least perturbation of each knob. For a whole one it is over half a step, so points
    differ.
    """
    return np.array([0.6 / (knob.high - knob.low) * knob.whole for knob in knobs])


def values(knobs: Sequence[Knob], point: Floats) -> Values:
    return {knob.name: _value(knob, at) for knob, at in zip(knobs, point.tolist(), strict=True)}


def _value(knob: Knob, at: float) -> int | float:
    span = knob.high - knob.low
    if knob.whole:
        return knob.low + round(at * span)
    rounded = round(knob.low + at * span, DIGITS - math.ceil(math.log10(span)))
    return float(min(max(rounded, knob.low), knob.high))
