"""The first step of every run: from a plan's sources to the artifacts that play."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gatekeeper.arena import schedules
from gatekeeper.arena.arena import Arena
from gatekeeper.arena.building import BUILD, broken_result, build
from gatekeeper.arena.results import GateResult
from gatekeeper.arena.twins import Block, Slot
from gatekeeper.change.plan import Bot, Plan, Switched
from gatekeeper.games.jobs import Broken, Measuring
from gatekeeper.games.protocol import Game
from gatekeeper.gates import equivalence
from gatekeeper.jobs.steps import Steps


@dataclass(frozen=True)
class Lineup:
    """Without a switch, `committed`, `off` and `on` are one artifact."""

    plan: Plan
    baseline: str | Broken
    committed: str
    off: str
    on: str
    opponents: Mapping[str, str]
    arena: Arena

    @property
    def unchanged(self) -> bool:
        return self.on == self.baseline and not self.plan.switched

    @property
    def dormant(self) -> bool:
        """A feature that stays switched off, and so answers only for its target."""
        return self.committed != self.on and bool(self.plan.claim.target)

    def blocks(self, slots: Sequence[Slot], seeds: schedules.Seeds) -> list[Block]:
        return schedules.seeded(slots, self.opponents, seeds)


def line_up(plan: Plan, game: Game) -> Steps[Lineup | GateResult]:
    """A result where the run cannot go on."""
    variants = [plan.candidate] * 2
    if isinstance(plan.switched, Switched):
        variants = [plan.switched.off, plan.switched.on]
    bots = [plan.baseline, plan.candidate, *variants]
    rivals = [opponent.bot for opponent in plan.terms.opponents]
    untouched = len({bot.source for bot in bots if isinstance(bot, Bot)}) == 1
    baseline, *candidates = yield from build(game, bots, later=() if untouched else rivals)
    for position, artifact in zip(["", " switched off", " switched on"], candidates, strict=True):
        if isinstance(artifact, Broken):
            lead = f"the candidate{position} does not build"
            return broken_result(BUILD, "fail", lead, artifact, plan.folder)
    if isinstance(plan.switched, Broken):
        lead = "the switch cannot be set"
        return broken_result(equivalence.NAME, "fail", lead, plan.switched, plan.folder)

    committed, off, on = map(str, candidates)
    opponents = {schedules.BASELINE: baseline} if isinstance(baseline, str) else {}
    names = {pinned.text: pinned.spec for pinned in plan.terms.maps}
    if on != baseline or plan.switched:
        for rival, built in zip(
            plan.terms.opponents, (yield from build(game, rivals)), strict=True
        ):
            if isinstance(built, Broken):
                lead = f"the opponent {rival.name} does not build"
                return broken_result(BUILD, "error", lead, built, None)
            opponents[rival.name], names[built] = built, rival.bot.spec
    # In reverse, so that of two names for one artifact the plainer one stands.
    for bot, artifact in zip(bots[::-1], [on, off, committed, baseline], strict=True):
        if isinstance(bot, Bot) and isinstance(artifact, str):
            names[artifact] = bot.spec

    request = plan.kpi_request
    arena = Arena(
        rules=game.rules_version(),
        measuring=Measuring(version=game.kpi_version(), request=request),
        kpis=game.kpis(request),
        unit=game.unit,
        baseline=opponents.get(schedules.BASELINE),
        candidates=frozenset(artifact for artifact in (committed, on) if artifact != baseline),
        tolerated=plan.terms.policy.tolerate,
        names=names,
        repeats=bool(game.repeats),
    )
    return Lineup(plan, baseline, committed, off, on, opponents, arena)
