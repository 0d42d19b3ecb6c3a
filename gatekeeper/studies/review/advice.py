"""Coverage, execution and effect, and the kind of change that their answers call for."""

from collections.abc import Sequence

from gatekeeper.games.kpis import LossPattern
from gatekeeper.policy.patterns import Module
from gatekeeper.stats.shares import Share
from gatekeeper.studies.results import Advice, ModuleAnswers, Remedy
from gatekeeper.studies.review.outings import Outing, Tally

LARGE = 0.1
"""The share of losses that is worth a new component."""
FIX_CYCLES = 2
MOSTLY = 0.5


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
    large = losses.value >= LARGE
    if pattern.fault:
        return "fix the implementation", "a fault is never by design"
    if large and fixes >= FIX_CYCLES:
        return "direction change", f"the pattern has survived {fixes} merged fixes"
    if not modules and large:
        return "new component", "no module covers it and its impact is large"
    if not modules:
        return "none yet", f"no module covers it but it is under {LARGE:.0%} of the losses"
    traced = [(module.executed, module) for module in modules if module.executed]
    if not traced:
        return (
            "none yet",
            "execution takes a `marker` in the policy, and local games with their logs",
        )
    executed, module = max(traced, key=lambda found: found[0].count)
    if not module.still_lost:
        return "fix the implementation", f"{module.switch} never fired, if these replays keep logs"
    if executed.value < MOSTLY:
        return "fix the implementation", f"{module.switch} mostly did not fire when it was needed"
    # The costliest advice is given only where the games leave no doubt.
    if module.still_lost.low > MOSTLY:
        return "direction change", f"{module.switch} fires, and most such games are still lost"
    return "knob or trigger", f"{module.switch} fires, and is not shown to lose most such games"
