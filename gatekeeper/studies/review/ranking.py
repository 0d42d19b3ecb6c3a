"""Which patterns the losses fit, and the evidence for each."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gatekeeper.arena.results import Example, Row
from gatekeeper.games.kpis import Kpi, Losses, LossPattern
from gatekeeper.policy.model import Module
from gatekeeper.stats.shares import Share, clustered_ratio
from gatekeeper.studies.results import Advice, Finding, ModuleAnswers, Remedy, Review
from gatekeeper.studies.review.outings import Outing, Tally
from gatekeeper.wording import counted

ENOUGH_GAMES = 100
EXAMPLES = 3
APART = 4
APART_Z = 3
"""Three standard errors are needed, since among so many KPIs two would pick some by chance."""
APART_GAMES = 5
UNEXPLAINED = "no known pattern"
ANY_LOSS = LossPattern(description="add what these games share to the policy's patterns", when={})
LARGE = 0.1
"""The share of losses that is worth a new component."""
LEAST_LOSSES = 10
"""A pattern that fits fewer losses than this gets no advice, whatever their share."""
RESTATES = 0.9
"""A KPI that correlates this closely with one that defines a pattern adds nothing to it."""
FIX_CYCLES = 2
MOSTLY = 0.5


@dataclass(frozen=True)
class Reviewer:
    losses: Losses
    """The game's patterns together with the policy's."""
    kpis: Mapping[str, Kpi]
    """The KPIs that may set a pattern's games apart."""
    modules: Sequence[Module]
    fixes: Mapping[str, Sequence[str]]
    """The merged registrations of each pattern."""

    def review(self, outings: Sequence[Outing], notes: Sequence[str] = ()) -> Review:
        tally, patterns = Tally(outings, self.losses.last_round), self.losses.patterns
        findings = []
        for name, pattern in patterns.items():
            if finding := self._finding(
                name, pattern, tally, partial(Outing.lost_to, pattern=pattern)
            ):
                modules = [module for module in self.modules if name in module.covers]
                advice = advise(pattern, finding.losses, modules, self.fixes.get(name, ()), tally)
                findings.append(finding.model_copy(update={"advice": advice}))
        # On a tie a fault goes first, since it causes whatever else its games share.
        findings.sort(key=lambda found: (-found.losses.count, not patterns[found.pattern].fault))

        def unexplained(outing: Outing) -> bool:
            return outing.lost and not any(map(outing.lost_to, patterns.values()))

        games, lost = len(outings), sum(outing.lost for outing in outings)
        few = f"{counted(games, 'game')} make rough shares: a review wants {ENOUGH_GAMES} or more."
        rest = self._finding(UNEXPLAINED, ANY_LOSS, tally, unexplained)
        return Review(
            summary=_summary(games, lost, findings, rest),
            games=games,
            losses=lost,
            findings=tuple(findings),
            unexplained=rest,
            absent=tuple(name for name in patterns if name not in {f.pattern for f in findings}),
            notes=(*[few] * (games < ENOUGH_GAMES), *notes),
        )

    def _finding(
        self, name: str, pattern: LossPattern, tally: Tally, fits: Callable[[Outing], bool]
    ) -> Finding | None:
        losses = tally.share(fits, among=lambda outing: outing.lost)
        if not losses or not losses.count:
            return None
        these = list(filter(fits, tally.outings))
        # The examples are evenly spaced, so that they are not all of one map or opponent.
        shown = these[:: math.ceil(len(these) / EXAMPLES)]
        rows = sorted(self._apart(pattern, tally, fits), key=lambda found: -found[0])
        return Finding(
            pattern=name,
            description=pattern.description,
            target=pattern.target,
            losses=losses,
            examples=tuple(
                Example(
                    game=outing.seat.game,
                    side=outing.seat.side,
                    seat=outing.seat.seat,
                    round=tally.round(pattern, outing),
                    replay=outing.seat.replay,
                    number=outing.seat.number,
                    name=outing.seat.name,
                )
                for outing in shown
            ),
            apart=tuple(row for _, row in rows[:APART]),
            advice=None,
        )

    def _apart(
        self, pattern: LossPattern, tally: Tally, fits: Callable[[Outing], bool]
    ) -> Iterator[tuple[float, Row]]:
        """The KPIs that set a pattern's games apart, each with its size in standard errors."""
        inside = np.array([*map(fits, tally.outings)])
        if min(inside.sum(), (~inside).sum()) < APART_GAMES:
            return
        for name, kpi in self.kpis.items():
            if (
                name in self.losses.outcomes
                or kpi.can_be_missing
                or _restates(name, pattern, tally)
            ):
                continue
            sums = tally.sums(name)
            these, others = (clustered_ratio(tally.clustered(sums, m)) for m in (inside, ~inside))
            if these and others and these.se is not None and others.se is not None:
                # As in a census, one event's worth of spread keeps ties from reading as certainty.
                se = math.hypot(these.se, others.se, kpi.step / sums[inside, 1].sum())
                if (z := abs(these.value - others.value) / se) >= APART_Z:
                    means = {"baseline": others.value, "candidate": these.value}
                    yield z, Row(label=name, **means, se=se)


def _restates(kpi: str, pattern: LossPattern, tally: Tally) -> bool:
    def alike(defining: str) -> bool:
        sums = np.array([tally.sums(kpi), tally.sums(defining)])
        sums = sums[:, sums[:, :, 1].all(axis=0)]
        values = sums[:, :, 0] / sums[:, :, 1]
        varied = values.size and np.ptp(values, axis=1).all()
        return bool(varied and abs(np.corrcoef(values)[0, 1]) >= RESTATES)

    return kpi in (*pattern.when, *pattern.restated_by) or any(map(alike, pattern.when))


def _summary(games: int, lost: int, findings: Sequence[Finding], rest: Finding | None) -> str:
    lead = f"{counted(games, 'game')}, {lost:,} lost."
    if not findings:
        return f"{lead} {'No known pattern fits.' if lost else 'There is nothing to review.'}"
    top = findings[0]
    lead += f" The top pattern is {top.pattern}, in {top.losses.value:.0%} of the losses"
    if rest and rest.losses.count > top.losses.count:
        return f"{lead}, but {rest.losses.value:.0%} fit no known pattern."
    return f"{lead}."


def advise(
    pattern: LossPattern,
    losses: Share,
    modules: Sequence[Module],
    fixes: Sequence[str],
    tally: Tally,
) -> Advice:
    answers = tuple(_answers(pattern, module, tally) for module in modules)
    remedy, reason = _remedy(pattern, losses, answers, len(fixes))
    return Advice(modules=answers, fixes=tuple(fixes), remedy=remedy, reason=reason)


def _answers(pattern: LossPattern, module: Module, tally: Tally) -> ModuleAnswers:
    if not module.marker:
        return ModuleAnswers(switch=module.switch, marker=None)

    def lost(outing: Outing) -> bool:
        return outing.lost_to(pattern)

    def in_time(outing: Outing) -> bool:
        timeline, moment = outing.readings[module.kpi], tally.round(pattern, outing)
        if moment is None:
            return timeline.value > 0
        since = max(0, moment + 1 - module.within) if module.within else 0
        return timeline.after(moment + 1) > timeline.after(since)

    def fired(outing: Outing) -> bool:
        return in_time(outing) if lost(outing) else outing.readings[module.kpi].value > 0

    return ModuleAnswers(
        switch=module.switch,
        marker=module.marker,
        executed=tally.share(in_time, among=lost),
        still_lost=tally.share(lost, among=fired),
    )


def _remedy(
    pattern: LossPattern, losses: Share, modules: Sequence[ModuleAnswers], fixes: int
) -> tuple[Remedy, str]:
    large = losses.low >= LARGE
    if pattern.fault:
        return "fix the implementation", "a fault is never by design"
    if losses.count < LEAST_LOSSES:
        fit = "1 loss fits" if losses.count == 1 else f"{losses.count} losses fit"
        return "none yet", f"only {fit}, and advice takes {LEAST_LOSSES}; review more games"
    if large and fixes >= FIX_CYCLES:
        return "direction change", f"the pattern has survived {fixes} merged fixes"
    if not modules and large:
        return "new component", "no module covers it and its impact is large"
    if not modules:
        return "none yet", f"no module covers it but it may be under {LARGE:.0%} of the losses"
    traced = [(module.executed, module) for module in modules if module.executed]
    if not traced:
        return "none yet", "its modules need a `marker` in the policy, and games with their logs"
    executed, module = max(traced, key=lambda found: found[0].count)
    if not module.still_lost:
        return "fix the implementation", f"{module.switch} never fired, if these replays keep logs"
    if executed.high < MOSTLY:
        return "fix the implementation", f"{module.switch} mostly did not fire when it was needed"
    if executed.value < MOSTLY:
        return "none yet", f"more games must show whether {module.switch} mostly fires in time"
    # The costliest advice is given only where the games leave no doubt.
    if module.still_lost.low > MOSTLY:
        return "direction change", f"{module.switch} fires, and most such games are still lost"
    return "knob or trigger", f"{module.switch} fires, and is not shown to lose most such games"
