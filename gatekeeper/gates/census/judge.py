"""The findings at one look, as verdicts in words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from gatekeeper.arena.results import Verdict, decimals, plus_minus
from gatekeeper.gates.census import findings
from gatekeeper.gates.census.design import MIN_BLOCKS, MIN_GUARD_BLOCKS, Design
from gatekeeper.gates.census.findings import WHOLE, Finding, Guarded, guard_groups, null_value
from gatekeeper.gates.census.rules import (
    Improves,
    NoHarm,
    NoWorse,
    Rule,
    Scoped,
    SelfPlay,
    Threshold,
)
from gatekeeper.gates.census.sample import Labels, Sample
from gatekeeper.stats.paired import Estimate
from gatekeeper.stats.sequential import POWER, z_for
from gatekeeper.wording import counted

POWER_Z = z_for(1 - POWER)


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    summary: str
    advice: str = ""


def judge(design: Design, sample: Sample, look: int) -> list[Ruling] | None:
    """A ruling on each rule if the census stops at this look, or else None."""
    stops, found = findings.find(design, sample, look)
    if not stops:
        return None
    return [_ruling(*each, design, sample, look) for each in zip(design.rules, found, strict=True)]


def clearly_bad(design: Design, sample: Sample) -> str | None:
    """Why a screen stops the change, if it does."""
    for rule, found in findings.screened(design, sample):
        if found.fails and found.gain:
            return f"{rule.metric}{rule.scope} is clearly worse: {_moved(sample, rule, found.gain)}"
    return None


def small_groups(rule: NoHarm, labels: Labels) -> list[str]:
    sizes = {name: int(mask.sum()) for name, mask in guard_groups(rule, labels)}
    return [
        f"{name} has {counted(size, 'block')}, and a guard needs {MIN_GUARD_BLOCKS}"
        for name, size in (sizes or {WHOLE: 0}).items()
        if size < MIN_GUARD_BLOCKS
    ]


def _moved(sample: Sample, rule: Scoped, gain: Estimate) -> str:
    return plus_minus(sample.sign(rule.metric) * gain.difference, gain.se)


def _size(value: float, gain: Estimate) -> str:
    return f"{value:z.{decimals(gain.se)}f}"


def _ruling(rule: Rule, found: Finding, design: Design, sample: Sample, look: int) -> Ruling:
    verdict: Verdict = "fail" if found.fails else "pass" if found.passes else "inconclusive"
    if isinstance(rule, SelfPlay):
        return Ruling(verdict, _self_play(rule, found, sample, design.bounds[look].pass_z))
    if isinstance(rule, NoHarm):
        assert isinstance(found, Guarded)
        return Ruling(verdict, _guard(rule, found, sample, design.guard_alpha))
    gain, what = found.gain, rule.metric + rule.scope
    if gain is None or gain.blocks < MIN_BLOCKS:
        blocks = counted(gain.blocks if gain else 0, "block")
        return Ruling(verdict, f"only {blocks} can show that {rule}; it takes {MIN_BLOCKS}")
    moved = _moved(sample, rule, gain)
    if isinstance(rule, Threshold):
        met = "at least" if found.passes else "under"
        return Ruling(verdict, f"the gain in {what} is {met} {rule.at_least}: {moved}")
    low, high = findings.limits(gain, design, look)
    if found.passes:
        claim = "improves" if isinstance(rule, Improves) else f"is no worse, to within {rule.by}"
        sure = f"a {'gain of at least' if low > 0 else 'loss of at most'} {_size(abs(low), gain)}"
        return Ruling(verdict, f"{what} {claim}: {moved}, {sure}")
    if found.fails and not gain.varied:
        return Ruling(verdict, f"{what} did not move in any of {gain.blocks} blocks")
    if found.fails:
        how = "is worse" if high < 0 else f"gains less than the {rule.by} worth having"
        return Ruling(verdict, f"{what} {how}: {moved}")
    claim = (
        "to improve" if isinstance(rule, Improves) else f"to be within {rule.by} of the baseline"
    )
    return Ruling(verdict, f"{what} is not shown {claim}: {moved}", _advice(rule, gain, design))


def _advice(rule: Improves | NoWorse, gain: Estimate, design: Design) -> str:
    what, edge = rule.metric + rule.scope, gain.difference - null_value(rule)
    visible = (design.bounds[-1].pass_z + POWER_Z) * gain.se
    seen = f"The smallest effect on {what} that this run could see is {_size(visible, gain)}."
    if edge <= 0:
        return f"{seen} The estimate is on the wrong side, so more games are unlikely to pass it."
    more = math.ceil(2 * gain.blocks * max((visible / edge) ** 2 - 1, 0.1))
    rounded = round(more, 2 - len(str(more)))
    return (
        f"{seen} If the estimate is right, about {rounded:,} more twins ({2 * rounded:,} games) "
        "would likely settle it."
    )


def _self_play(rule: SelfPlay, found: Finding, sample: Sample, pass_z: float) -> str:
    if findings.gains_beyond_self_play(sample, pass_z):
        return "the gain in score does not rest on self-play"
    if found.gain is None:
        return "score is not shown to improve, and no self-play was played"
    score = f"self-play score of {found.gain.candidate:.1%}"
    if found.passes:
        return f"the {score} is over {rule.over:.0%}"
    return f"a {score} is no gain on its own, and the other opponents show none"


def _guard(rule: NoHarm, found: Guarded, sample: Sample, alpha: float) -> str:
    if found.passes:
        return f"{rule}{_loosest(found.gains, alpha)}"
    if found.fails:
        harmed = (
            f"{_place(name)}: {_moved(sample, rule, gain)}"
            for name, gain in found.gains.items()
            if found.harmed[name]
        )
        return f"{rule.metric} is harmed{';'.join(harmed)}"
    unmeasured = small_groups(rule, sample.labels) or [
        f"{name} has no value"
        for name, _ in guard_groups(rule, sample.labels)
        if name not in found.gains
    ]
    why = next(iter(unmeasured), "none of its opponents could show a loss")
    return f"harm to {rule.metric} cannot be judged: {why}"


def _loosest(gains: Mapping[str, Estimate], alpha: float) -> str:
    """Finding no harm does not prove safety, so say how much harm is still possible."""
    lows = {name: gain.difference - gain.reach(z_for(alpha)) for name, gain in gains.items()}
    name = min(lows, key=lows.__getitem__)
    if lows[name] >= 0:
        return ""
    return f"; a loss of up to {_size(-lows[name], gains[name])}{_place(name)} is not ruled out"


def _place(group: str) -> str:
    return "" if group == WHOLE else f" in {group}"
