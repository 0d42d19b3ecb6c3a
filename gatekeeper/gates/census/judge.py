"""The rules at one look: a pure function of the design and the sample."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from gatekeeper.games.kpis import SCORE
from gatekeeper.gates.census.design import MIN_BLOCKS, MIN_GUARD_BLOCKS, Design
from gatekeeper.gates.census.sample import Labels, Mask, Sample
from gatekeeper.gates.results import Verdict, counted, decimals, plus_minus
from gatekeeper.policy.model import MIRROR
from gatekeeper.policy.rules import Improves, NoHarm, NoWorse, Rule, Scoped, SelfPlay, Threshold
from gatekeeper.stats.paired import Estimate, holm
from gatekeeper.stats.sequential import POWER, z_for

SCREEN_Z = z_for(0.001)
"""A screen stops a change only on evidence this strong."""
DOUBT = 0.1
"""A guard's p-value under this, uncorrected, rules out an early pass."""
WHOLE = "the census"
POWER_Z = z_for(1 - POWER)


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    summary: str
    futile: bool = False
    """More games of this run are unlikely to make it pass."""
    advice: str = ""


def judge(design: Design, sample: Sample, look: int) -> list[Ruling] | None:
    """A ruling on each rule if the census stops at this look, or else None."""
    proofs: dict[Rule, Ruling] = {
        rule: _ruling(rule, design, sample, look)
        for rule in design.rules
        if not isinstance(rule, NoHarm)
    }
    guards = [rule for rule in design.rules if isinstance(rule, NoHarm)]
    proven = (
        design.early_pass
        and all(ruling.verdict == "pass" for ruling in proofs.values())
        and not any(_in_doubt(rule, sample) for rule in guards)
    )
    futile = any(ruling.futile for ruling in proofs.values())
    if not (proven or futile or look == len(design.looks) - 1):
        return None
    # Guards are read once, at the stop, so they need no correction for repeated looks.
    rulings = proofs | _guards(guards, sample, design.guard_alpha)
    return [rulings[rule] for rule in design.rules]


def clearly_bad(design: Design, sample: Sample) -> str | None:
    """Why a screen stops the change, if it does."""
    for rule in design.rules:
        if isinstance(rule, Improves | NoWorse):
            gain = sample.gain(rule.metric, sample.proving(rule))
            if gain and gain.difference < min(null_value(rule), -gain.reach(SCREEN_Z)):
                return f"{rule.metric}{rule.scope} is clearly worse: {_moved(sample, rule, gain)}"
    return None


def guard_groups(rule: NoHarm, labels: Labels) -> Iterator[tuple[str, Mask]]:
    scope = labels.within(rule)
    if not rule.per:
        yield WHOLE, scope
    for grouping in rule.per:
        for name, mask in labels.groups(grouping, scope):
            yield f"{grouping} {name}", mask


def small_groups(rule: NoHarm, labels: Labels) -> list[str]:
    sizes = {name: int(mask.sum()) for name, mask in guard_groups(rule, labels)}
    return [
        f"{name} has {counted(size, 'block')}, and a guard needs {MIN_GUARD_BLOCKS}"
        for name, size in (sizes or {WHOLE: 0}).items()
        if size < MIN_GUARD_BLOCKS
    ]


def _in_doubt(rule: NoHarm, sample: Sample) -> bool:
    """A small group can hide a large loss, and more games are the only way to find out."""
    gains = (sample.gain(rule.metric, mask) for _, mask in guard_groups(rule, sample.labels))
    return bool(small_groups(rule, sample.labels)) or any(
        gain is None or gain.p_below() < DOUBT for gain in gains
    )


def null_value(rule: Improves | NoWorse) -> float:
    return -rule.by.size if isinstance(rule, NoWorse) else 0


def _moved(sample: Sample, rule: Scoped, gain: Estimate) -> str:
    return plus_minus(sample.sign(rule.metric) * gain.difference, gain.se)


def _size(value: float, gain: Estimate) -> str:
    return f"{value:z.{decimals(gain.se)}f}"


def _ruling(
    rule: Improves | NoWorse | Threshold | SelfPlay, design: Design, sample: Sample, look: int
) -> Ruling:
    if isinstance(rule, SelfPlay):
        return _self_play(rule, sample, design.bounds[look].pass_z)
    gain = sample.gain(rule.metric, sample.proving(rule))
    if gain is None or gain.blocks < MIN_BLOCKS:
        blocks = counted(gain.blocks if gain else 0, "block")
        return Ruling("inconclusive", f"only {blocks} can show that {rule}; it takes {MIN_BLOCKS}")
    if isinstance(rule, Threshold):
        met = round(gain.difference - rule.at_least.size, 9) >= 0
        return Ruling(
            "pass" if met else "fail",
            f"the gain in {rule.metric}{rule.scope} is {'at least' if met else 'under'} "
            f"{rule.at_least}: {_moved(sample, rule, gain)}",
        )
    return _proof(rule, gain, _moved(sample, rule, gain), design, look)


def _proof(
    rule: Improves | NoWorse, gain: Estimate, moved: str, design: Design, look: int
) -> Ruling:
    limits, what = design.bounds[look], rule.metric + rule.scope
    edge = gain.difference - null_value(rule)
    low = gain.difference - gain.reach(limits.pass_z)
    high = gain.difference + gain.reach(z_for(design.guard_alpha))
    futile = edge / gain.se <= limits.futility_z
    if low > null_value(rule):
        claim = "improves" if isinstance(rule, Improves) else f"is no worse, to within {rule.by}"
        sure = f"a {'gain of at least' if low > 0 else 'loss of at most'} {_size(abs(low), gain)}"
        return Ruling("pass", f"{what} {claim}: {moved}, {sure}")
    if isinstance(rule, Improves) and not gain.varied:
        return Ruling("fail", f"{what} did not move in any of {gain.blocks} blocks", futile=True)
    if high < 0:
        return Ruling("fail", f"{what} is worse: {moved}", futile)
    if isinstance(rule, Improves) and high < rule.by.size:
        return Ruling("fail", f"{what} gains less than the {rule.by} worth having: {moved}", futile)
    claim = (
        "to improve" if isinstance(rule, Improves) else f"to be within {rule.by} of the baseline"
    )
    advice = _advice(what, gain, edge, design)
    return Ruling("inconclusive", f"{what} is not shown {claim}: {moved}", futile, advice)


def _advice(what: str, gain: Estimate, edge: float, design: Design) -> str:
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


def _self_play(rule: SelfPlay, sample: Sample, pass_z: float) -> Ruling:
    mirror = sample.labels.by["set"] == MIRROR
    others = sample.gain(SCORE, sample.proving(Scoped(metric=SCORE)) & ~mirror)
    if others and others.blocks >= MIN_BLOCKS and others.difference > others.reach(pass_z):
        return Ruling("pass", "the gain in score does not rest on self-play")
    own = sample.estimate(SCORE, mirror)
    if own is None:
        return Ruling("inconclusive", "score is not shown to improve, and no self-play was played")
    if round(own.candidate - rule.over, 9) > 0:
        return Ruling("pass", f"the self-play score of {own.candidate:.1%} is over {rule.over:.0%}")
    return Ruling(
        "inconclusive",
        f"a self-play score of {own.candidate:.1%} is no gain on its own, and the other opponents "
        "show none",
    )


def _guards(rules: list[NoHarm], sample: Sample, alpha: float) -> dict[Rule, Ruling]:
    """One Holm family across all the guards of the policy."""
    groups = [
        (rule, name, gain)
        for rule in rules
        for name, mask in guard_groups(rule, sample.labels)
        if mask.sum() >= MIN_GUARD_BLOCKS and (gain := sample.gain(rule.metric, mask))
    ]
    harms = holm([gain.p_below() for _, _, gain in groups], alpha)
    rulings: dict[Rule, Ruling] = {}
    for rule in rules:
        gains = {name: gain for owner, name, gain in groups if owner == rule}
        harmed = [
            f"{_place(name)}: {_moved(sample, rule, gain)}"
            for (owner, name, gain), harm in zip(groups, harms, strict=True)
            if harm and owner == rule
        ]
        unmeasured = small_groups(rule, sample.labels) or [
            f"{name} has no value"
            for name, _ in guard_groups(rule, sample.labels)
            if name not in gains
        ]
        if not sample.proving(rule).any():
            unmeasured.append("none of its opponents could show a loss")
        if harmed:
            rulings[rule] = Ruling("fail", f"{rule.metric} is harmed{';'.join(harmed)}")
        elif unmeasured:
            summary = f"harm to {rule.metric} cannot be judged: {unmeasured[0]}"
            rulings[rule] = Ruling("inconclusive", summary)
        else:
            rulings[rule] = Ruling("pass", f"{rule}{_loosest(gains, alpha)}")
    return rulings


def _loosest(gains: dict[str, Estimate], alpha: float) -> str:
    """Finding no harm does not prove safety, so say how much harm is still possible."""
    lows = {name: gain.difference - gain.reach(z_for(alpha)) for name, gain in gains.items()}
    name = min(lows, key=lows.__getitem__)
    if lows[name] >= 0:
        return ""
    return f"; a loss of up to {_size(-lows[name], gains[name])}{_place(name)} is not ruled out"


def _place(group: str) -> str:
    return "" if group == WHOLE else f" in {group}"
