"""What the rules find at one look: a pure function of the design and the sample.

`policy explain` gives it a stack of simulated samples, so values are joined with `&` and `|`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from gatekeeper.arena.schedules import MIRROR
from gatekeeper.games.kpis import SCORE
from gatekeeper.gates.census.design import MIN_BLOCKS, MIN_GUARD_BLOCKS, Design
from gatekeeper.gates.census.rules import (
    Improves,
    NoHarm,
    NoWorse,
    Rule,
    Scoped,
    SelfPlay,
    Threshold,
)
from gatekeeper.gates.census.sample import Labels, Mask, Sample
from gatekeeper.stats.paired import Estimate, PerRun, holm
from gatekeeper.stats.sequential import z_for

SCREEN_Z = z_for(0.001)
"""A screen stops a change only on evidence this strong."""
DOUBT = 0.1
"""A guard's p-value under this, uncorrected, rules out an early pass."""
WHOLE = "the census"


@dataclass(frozen=True)
class Finding:
    """A rule that neither passes nor fails is inconclusive."""

    passes: PerRun = np.False_
    fails: PerRun = np.False_
    futile: PerRun = np.False_
    """More games of this run are unlikely to make it pass."""
    gain: Estimate | None = None


@dataclass(frozen=True)
class Guarded(Finding):
    gains: Mapping[str, Estimate] = field(default_factory=dict)
    """Of the groups that could be measured."""
    harmed: Mapping[str, PerRun] = field(default_factory=dict)
    in_doubt: PerRun = np.False_
    """A small group can hide a large loss, and more games are the only way to find out."""


def find(design: Design, sample: Sample, look: int) -> tuple[PerRun, list[Finding]]:
    """Whether the census stops at this look and, if it does, the finding on each rule."""
    proofs: dict[Rule, Finding] = {
        rule: _finding(rule, design, sample, look)
        for rule in design.rules
        if not isinstance(rule, NoHarm)
    }
    proven = design.early_pass & every([found.passes for found in proofs.values()])
    over = (look == len(design.looks) - 1) | some([found.futile for found in proofs.values()])
    if not np.any(proven | over):
        return np.False_, []
    # Guards decide only at the stop, so they need no correction for repeated looks.
    guards = _guards([r for r in design.rules if isinstance(r, NoHarm)], sample, design.guard_alpha)
    stops = over | (proven & ~some([found.in_doubt for found in guards.values()]))
    return stops, [guards.get(rule) or proofs[rule] for rule in design.rules]


def screened(design: Design, sample: Sample) -> Iterator[tuple[Scoped, Finding]]:
    """A screen fails only what is clearly bad, and passes nothing."""
    for rule in design.rules:
        if isinstance(rule, Improves | NoWorse) and (gain := proof_gain(rule, sample)):
            worst = np.minimum(null_value(rule), -gain.reach(SCREEN_Z))
            yield rule, Finding(fails=gain.difference < worst, gain=gain)


def every(truths: list[PerRun]) -> PerRun:
    return reduce(np.logical_and, truths, np.True_)


def some(truths: list[PerRun]) -> PerRun:
    return reduce(np.logical_or, truths, np.False_)


def null_value(rule: Improves | NoWorse) -> float:
    return -rule.by.size if isinstance(rule, NoWorse) else 0


def proof_gain(rule: Scoped, sample: Sample) -> Estimate | None:
    return sample.gain(rule.metric, sample.proving(rule))


def limits(gain: Estimate, design: Design, look: int) -> tuple[PerRun, PerRun]:
    """The least gain that this look proves, and the most that it leaves possible."""
    return (
        gain.difference - gain.reach(design.bounds[look].pass_z),
        gain.difference + gain.reach(z_for(design.guard_alpha)),
    )


def gains_beyond_self_play(sample: Sample, pass_z: float) -> bool:
    mirror = sample.labels.by["set"] == MIRROR
    gain = sample.gain(SCORE, sample.proving(Scoped(metric=SCORE)) & ~mirror)
    return bool(gain and gain.blocks >= MIN_BLOCKS and gain.difference > gain.reach(pass_z))


def guard_groups(rule: NoHarm, labels: Labels) -> Iterator[tuple[str, Mask]]:
    scope = labels.within(rule)
    if not rule.per:
        yield WHOLE, scope
    for grouping in rule.per:
        for name, mask in labels.groups(grouping, scope):
            yield f"{grouping} {name}", mask


def _finding(
    rule: Improves | NoWorse | Threshold | SelfPlay, design: Design, sample: Sample, look: int
) -> Finding:
    if isinstance(rule, SelfPlay):
        own = sample.estimate(SCORE, sample.labels.by["set"] == MIRROR)
        over = np.round(own.candidate - rule.over, 9) > 0 if own else np.False_
        beyond = gains_beyond_self_play(sample, design.bounds[look].pass_z)
        return Finding(passes=over | beyond, gain=own)
    gain = proof_gain(rule, sample)
    if gain is None or gain.blocks < MIN_BLOCKS:
        return Finding(gain=gain)
    if isinstance(rule, Threshold):
        met = np.round(gain.difference - rule.at_least.size, 9) >= 0
        return Finding(passes=met, fails=~met, gain=gain)
    low, high = limits(gain, design, look)
    passes, fails = low > null_value(rule), high < 0
    futile = (gain.difference - null_value(rule)) / gain.se <= design.bounds[look].futility_z
    if isinstance(rule, Improves):
        fails, futile = fails | ~gain.varied | (high < rule.by.size), futile | ~gain.varied
    return Finding(passes, fails & ~passes, futile & ~passes, gain)


def _guards(rules: list[NoHarm], sample: Sample, alpha: float) -> dict[Rule, Guarded]:
    """One Holm family across all the guards of the policy."""
    groups = [
        {
            name: sample.gain(rule.metric, mask) if mask.sum() >= MIN_GUARD_BLOCKS else None
            for name, mask in guard_groups(rule, sample.labels)
        }
        for rule in rules
    ]
    p_values = [gain.p_below() for each in groups for gain in each.values() if gain]
    tested = zip(p_values, holm(p_values, alpha), strict=True)
    findings: dict[Rule, Guarded] = {}
    for rule, each in zip(rules, groups, strict=True):
        gains = {name: gain for name, gain in each.items() if gain}
        tests = {name: next(tested) for name in gains}
        harmed = {name: harm for name, (_, harm) in tests.items()}
        fails, unmeasured = some([*harmed.values()]), not gains or len(gains) < len(each)
        findings[rule] = Guarded(
            passes=~(fails | unmeasured) & sample.proving(rule).any(),
            fails=fails,
            gains=gains,
            harmed=harmed,
            in_doubt=unmeasured | some([p_value < DOUBT for p_value, _ in tests.values()]),
        )
    return findings
