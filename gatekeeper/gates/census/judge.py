"""The findings of a census, as verdicts in words."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from gatekeeper.arena.results import Numbers, RuleResult, Verdict, decimals, plus_minus
from gatekeeper.games.kpis import SCORE
from gatekeeper.gates.census import findings
from gatekeeper.gates.census.design import MIN_BLOCKS, Design
from gatekeeper.gates.census.findings import Finding, Proof
from gatekeeper.gates.census.guards import MIN_GUARD_BLOCKS, Group, Guarded
from gatekeeper.gates.census.rules import Improves, NoHarm, NoWorse, Scoped, SelfPlay, Threshold
from gatekeeper.gates.census.sample import MOST_ELO, Sample
from gatekeeper.stats.paired import Estimate
from gatekeeper.stats.sequential import POWER, z_for
from gatekeeper.wording import counted

POWER_Z = z_for(1 - POWER)
Z_95 = z_for(0.025)
UNSEEDED = "no result of either arm varies with the seed, so more games would be copies"


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    summary: str
    advice: str = ""
    numbers: Numbers = field(default_factory=Numbers)

    @property
    def result(self) -> RuleResult:
        return RuleResult.of(self.verdict, self.summary, self.numbers)


def clearly_bad(design: Design, sample: Sample) -> Ruling | None:
    """Say why a screen stops the change, if it does."""
    for rule, found in findings.screened(design, sample):
        if found.fails and found.gain:
            why = f"{rule.metric}{rule.scope} is worse: {_moved(sample, rule, found.gain)}"
            return Ruling("fail", why, numbers=_numbers(sample, rule.metric, found.gain))
    return None


def proof_ruling(rule: Proof, found: Finding, design: Design, sample: Sample, look: int) -> Ruling:
    ruling, pass_z = _in_words(rule, found, design, sample, look), design.bounds[look].pass_z
    metric = SCORE if isinstance(rule, SelfPlay) else rule.metric
    tested = isinstance(rule, Improves | NoWorse)
    numbers = _numbers(sample, metric, found.gain, pass_z if tested else None)
    more = {"more_twins": ruling.numbers.more_twins}
    return replace(ruling, numbers=numbers.model_copy(update=more))


def _in_words(rule: Proof, found: Finding, design: Design, sample: Sample, look: int) -> Ruling:
    verdict, pass_z = _verdict(found), design.bounds[look].pass_z
    if isinstance(rule, SelfPlay):
        return Ruling(verdict, _self_play(rule, found, sample, pass_z))
    gain, what = found.gain, rule.metric + rule.scope
    if not sample.seed_matters:
        return Ruling(verdict, f"nothing shows that {rule}: {UNSEEDED}")
    if gain is None or gain.blocks < MIN_BLOCKS:
        blocks = counted(gain.blocks if gain else 0, "distinct block")
        return Ruling(verdict, f"only {blocks} can show that {rule}; it takes {MIN_BLOCKS}")
    moved = _moved(sample, rule, gain)
    if found.by_losing_sooner:
        how = "by losing sooner" + " or by games without a value" * (rule.metric in sample.gaps)
        return Ruling(verdict, f"it is not shown that {rule}: {moved}, but {how}")
    if isinstance(rule, Threshold):
        met = "at least" if found.passes else "under"
        return Ruling(verdict, f"the gain in {what} is {met} {rule.at_least}: {moved}")
    if found.passes:
        claim = "improves" if isinstance(rule, Improves) else f"is no worse, to within {rule.by}"
        return Ruling(verdict, f"{what} {claim}: {moved}, {_sure(rule, gain, sample, pass_z)}")
    if found.fails and not gain.varied:
        return Ruling(verdict, f"{what} did not move in any of {gain.blocks} blocks")
    if found.fails:
        worse = gain.difference + gain.reach(z_for(design.guard_alpha)) < 0
        how = "is worse" if worse else f"gains less than the {rule.by} worth having"
        return Ruling(verdict, f"{what} {how}: {moved}")
    claim = (
        "to improve" if isinstance(rule, Improves) else f"to be within {rule.by} of the baseline"
    )
    advice, more = _advice(rule, sample, design.bounds[-1].pass_z)
    return Ruling(
        verdict, f"{what} is not shown {claim}: {moved}", advice, Numbers(more_twins=more)
    )


def guard_ruling(
    rule: NoHarm, found: Guarded, gains: Mapping[Group, Estimate], sample: Sample, alpha: float
) -> Ruling:
    verdict, numbers = _verdict(found), Numbers(metric=rule.metric)
    # Finding no harm does not prove safety, so say how much harm is still possible.
    among = [it for it, harm in found.harmed.items() if harm or not found.fails]
    lows = {it: gains[it].difference - gains[it].reach(z_for(alpha)) for it in among}
    if worst := min(lows, key=lows.__getitem__, default=None):
        numbers = _numbers(sample, rule.metric, gains[worst], z_for(alpha))
        numbers = numbers.model_copy(update={"group": worst.name if worst.grouping else None})
    if found.fails:
        harmed = (
            f"{_place(it)}: {_moved(sample, rule, gains[it])} in {2 * gains[it].blocks} twins"
            for it, harm in found.harmed.items()
            if harm
        )
        return Ruling(verdict, f"{rule.metric} is harmed{';'.join(harmed)}", numbers=numbers)
    if found.passes and worst:
        loss = f"a loss of up to {_size(-lows[worst], gains[worst])}{_place(worst)}"
        summary = f"{rule}; {loss} is not ruled out" if lows[worst] < 0 else str(rule)
        return Ruling(verdict, summary, numbers=numbers)
    why = "none of its opponents could show a loss" if sample.seed_matters else UNSEEDED
    for group in found.unmeasured[:1]:
        blocks = counted(gains[group].blocks if group in gains else 0, "distinct block")
        why = f"{group.name} has {blocks}, and a guard needs {MIN_GUARD_BLOCKS}"
    return Ruling(verdict, f"harm to {rule.metric} cannot be judged: {why}", numbers=numbers)


def without_a_difference(
    target: str | None, switched: bool, maps: int, until: int | None
) -> Ruling:
    """Rule on a change whose games all match the baseline's. Such games give no estimate."""
    same = f"it plays the same games on {counted(maps, 'map')}"
    if target:
        when = f" in the first {until} rounds, which settle {target}" if until else ""
        return Ruling("fail", f"the change never fired{when}: {same}")
    if switched:
        return Ruling("inconclusive", f"the change never fired, so its switch is untested: {same}")
    return Ruling("pass", same)


def elo_note(sample: Sample) -> Iterator[str]:
    mask = sample.proving(Scoped(metric=SCORE))
    if sample.seed_matters and (mask & sample.distinct).sum() >= MIN_BLOCKS:
        low, elo, high = (elo_text(sample.elo(mask, z)) for z in (-Z_95, 0, Z_95))
        yield (
            f"The change in score is {elo} Elo (95%: {low} to {high}), by the logistic model at "
            "the baseline's own score for each opponent, map and side."
        )


def _verdict(found: Finding | Guarded) -> Verdict:
    return "fail" if found.fails else "pass" if found.passes else "inconclusive"


def elo_text(value: float) -> str:
    return f"{value:+z.0f}" if abs(value) < MOST_ELO - 1 else "+∞" if value > 0 else "-∞"


def _numbers(sample: Sample, metric: str, gain: Estimate | None, z: float | None = None) -> Numbers:
    """Give the figures with the KPI's own sign, so that a fall is negative even where it is
    good.
    """
    if not gain:
        return Numbers(metric=metric)
    sign, low = sample.sign(metric), gain.difference - gain.reach(z) if z else math.inf
    return Numbers(
        metric=metric,
        estimate=sign * gain.difference,
        se=gain.se if math.isfinite(gain.se) else None,
        bound=sign * low if math.isfinite(low) else None,
    )


def _moved(sample: Sample, rule: Scoped, gain: Estimate) -> str:
    change = sample.sign(rule.metric) * gain.difference
    by = plus_minus(abs(change), gain.se).removeprefix("+")
    return f"it {'rises' if change > 0 else 'falls' if change < 0 else 'moves'} by {by}"


def _size(value: float, gain: Estimate) -> str:
    return f"{value:z.{decimals(gain.se)}f}"


def _sure(rule: Improves | NoWorse, gain: Estimate, sample: Sample, pass_z: float) -> str:
    """Say what this look proves, in the unit of the rule's margin."""
    low = gain.difference - gain.reach(pass_z)
    size = _size(abs(low), gain)
    if rule.by.unit == "elo":
        low = sample.elo(sample.proving(rule), -pass_z)
        size = f"{abs(low):.0f} Elo"
    return f"a {'gain of at least' if low > 0 else 'loss of at most'} {size}"


def _advice(rule: Improves | NoWorse, sample: Sample, pass_z: float) -> tuple[str, int | None]:
    """Say whether more games would help, and return the number of twins that it would take."""
    edge = findings.excess(rule, sample)
    assert edge
    what, visible = rule.metric + rule.scope, (pass_z + POWER_Z) * edge.se
    seen = f"The smallest effect on {what} that this run could see is {_size(visible, edge)}."
    if edge.difference <= 0:
        wrong = "The estimate is on the wrong side, so more games are unlikely to pass it."
        return f"{seen} {wrong}", None
    more = math.ceil(2 * edge.blocks * max((visible / edge.difference) ** 2 - 1, 0.1))
    rounded = round(more, 2 - len(str(more)))
    size = f"about {rounded:,} more twins ({2 * rounded:,} games)"
    return f"{seen} If the estimate is right, {size} would likely settle it.", rounded


def _self_play(rule: SelfPlay, found: Finding, sample: Sample, pass_z: float) -> str:
    if findings.gains_beyond_self_play(sample, pass_z):
        return "the gain in score does not rest on self-play"
    if found.gain is None:
        return "score is not shown to improve, and no self-play was played"
    score = f"self-play score of {found.gain.candidate:.1%}"
    if found.passes:
        return f"the {score} is over {rule.over:.0%}"
    return f"a {score} is no gain on its own, and the other opponents show none"


def _place(group: Group) -> str:
    return f" in {group.name}" if group.grouping else ""
