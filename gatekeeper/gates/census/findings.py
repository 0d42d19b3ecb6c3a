"""What the rules find at one look: a pure function of the design and the sample.

`policy explain` gives it a stack of simulated samples, so values are joined with `&` and `|`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from gatekeeper.arena.schedules import MIRROR
from gatekeeper.games.kpis import SCORE
from gatekeeper.gates.census.design import MIN_BLOCKS, Design
from gatekeeper.gates.census.rules import (
    Improves,
    NoHarm,
    NoWorse,
    Rule,
    Scoped,
    SelfPlay,
    Threshold,
)
from gatekeeper.gates.census.sample import Sample
from gatekeeper.reading.fields import NOTHING, Amount
from gatekeeper.stats.paired import Estimate, PerRun, block_differences
from gatekeeper.stats.sequential import z_for

SCREEN_Z = z_for(0.001)
"""A screen stops a change only on evidence this strong."""
DOUBT_Z = z_for(0.1)
"""A confirmation's first blocks must look this bad for a screen to be worth its games."""
LIKE_SCORE = 0.9
"""A KPI whose differences have this correlation with those of score only restates who won."""

Proof = Improves | NoWorse | Threshold | SelfPlay


@dataclass(frozen=True)
class Finding:
    """A rule that neither passes nor fails is inconclusive."""

    passes: PerRun = np.False_
    fails: PerRun = np.False_
    futile: PerRun = np.False_
    """More games of this run are unlikely to make it pass."""
    gain: Estimate | None = None
    by_losing_sooner: PerRun = np.False_
    """Whether it would pass only by counting the twins that the candidate lost sooner."""


def find(design: Design, sample: Sample, look: int) -> tuple[PerRun, dict[Rule, Finding]]:
    """Return whether the census stops at this look, and a finding on each rule but the guards."""
    found: dict[Rule, Finding] = {
        rule: _finding(rule, design, sample, look)
        for rule in design.rules
        if not isinstance(rule, NoHarm)
    }
    may_pass = design.early_pass or look + 1 >= len(design.looks)
    proven = may_pass & every([it.passes for it in found.values()])
    # The error rate does not rely on stopping for futility, so `check --more` may play on.
    futile = some([it.futile for it in found.values() if not design.extensions])
    return proven | futile | (look + 1 == len(design.sizes)), found


def screened(
    design: Design, sample: Sample, z: float = SCREEN_Z
) -> Iterator[tuple[Scoped, Finding]]:
    """Find the rules on which the change is clearly bad. A screen never passes a rule."""
    for rule in (it for it in design.rules if isinstance(it, Improves | NoWorse)):
        gain, edge = sample.gain(rule.metric, sample.proving(rule)), excess(rule, sample)
        if gain and edge:
            bad = (edge.difference < 0) & (gain.difference < -gain.reach(z))
            yield rule, Finding(fails=bad, gain=gain)


def in_doubt(design: Design, sample: Sample) -> PerRun:
    return some([found.fails for _, found in screened(design, sample, DOUBT_Z)])


def every(truths: list[PerRun]) -> PerRun:
    return reduce(np.logical_and, truths, np.True_)


def some(truths: list[PerRun]) -> PerRun:
    return reduce(np.logical_or, truths, np.False_)


def excess(
    rule: Improves | NoWorse | Threshold, sample: Sample, among: PerRun = True, fair: bool = False
) -> Estimate | None:
    """Estimate the gain beyond what the rule asks for."""
    asked = NOTHING
    if isinstance(rule, NoWorse):
        asked = Amount(number=-rule.by.number, unit=rule.by.unit)
    elif isinstance(rule, Threshold):
        asked = rule.at_least
    return sample.gain(rule.metric, sample.proving(rule) & among, asked, fair)


def claims_score(design: Design, sample: Sample) -> bool:
    """Whether the change claims a gain in score, or in a KPI that only restates it."""

    def restates(name: str) -> bool:
        ours, theirs = sample.sums[name], sample.sums[SCORE]
        if not ours[:, :, 1].any(axis=0).all():
            return False
        spreads = np.cov([block_differences(it, *it.mean(axis=0).T) for it in (ours, theirs)])
        return bool(spreads[0, 1] ** 2 > LIKE_SCORE**2 * spreads[0, 0] * spreads[1, 1])

    return SCORE in design.gains or (SCORE in sample.sums and any(map(restates, design.gains)))


def gains_beyond_self_play(sample: Sample, pass_z: float) -> PerRun:
    mirror = sample.labels.by["set"] == MIRROR
    gain = sample.gain(SCORE, sample.proving(Scoped(metric=SCORE)) & ~mirror)
    return gain.difference > gain.reach(pass_z) if gain and gain.blocks >= MIN_BLOCKS else np.False_


def _finding(rule: Proof, design: Design, sample: Sample, look: int) -> Finding:
    bounds = design.bounds[look]
    if isinstance(rule, SelfPlay):
        if not claims_score(design, sample):
            return Finding(passes=np.True_)
        own = sample.estimate(SCORE, sample.labels.by["set"] == MIRROR)
        over = np.round(own.candidate - rule.over, 9) > 0 if own else np.False_
        return Finding(passes=over | gains_beyond_self_play(sample, bounds.pass_z), gain=own)
    proving = sample.proving(rule)
    gain, edge = sample.gain(rule.metric, proving), excess(rule, sample)
    if not (gain and edge and gain.blocks >= MIN_BLOCKS and sample.seed_matters):
        return Finding(futile=np.bool_(not sample.seed_matters), gain=gain)

    def meets(found: Estimate | None) -> PerRun:
        if found and isinstance(rule, Threshold):
            return np.round(found.difference, 9) >= 0
        return found.difference > found.reach(bounds.pass_z) if found else np.False_

    passes, unfair = meets(edge), np.False_
    if sample.kpis[rule.metric].of_whole_game:
        unfair = passes & ~meets(excess(rule, sample, fair=True))
    if isinstance(rule, Threshold):
        return Finding(passes & ~unfair, ~passes, gain=gain, by_losing_sooner=unfair)
    worth = sample.gain(rule.metric, proving, rule.by) if isinstance(rule, Improves) else gain
    assert worth
    fails = worth.difference + worth.reach(z_for(design.guard_alpha)) < 0
    futile = edge.difference / edge.se <= bounds.futility_z
    if isinstance(rule, Improves):
        fails, futile = fails | ~gain.varied, futile | ~gain.varied
    return Finding(passes & ~unfair, fails & ~passes, futile & ~passes, gain, unfair)
