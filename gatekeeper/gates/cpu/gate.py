"""The `cpu` gate: its section of the policy, and the scenarios and bots that it needs."""

from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar, Self

from pydantic import Field, field_serializer

from gatekeeper.arena.building import broken_result, build
from gatekeeper.arena.pinned import Bot, CpuScenarios, PinnedMap, PinnedScenario, Pinner, Setting
from gatekeeper.arena.results import (
    GateResult,
)
from gatekeeper.games.jobs import Broken
from gatekeeper.games.maps import ClassRules
from gatekeeper.games.protocol import Game
from gatekeeper.games.safety import Scenario
from gatekeeper.gates.audits import mebibytes, points
from gatekeeper.gates.cpu import NAME
from gatekeeper.gates.cpu.examination import MAX_MEMORY, MAX_POINTS, Examiner, Stage
from gatekeeper.gates.gate import Batches, Case, Edit, Gate, list_edits
from gatekeeper.jobs.steps import Steps
from gatekeeper.reading.document import Problems, unknown_names
from gatekeeper.reading.fields import (
    Count,
    LogMarker,
    MapSet,
    Name,
    Section,
    Several,
    Size,
    SwitchName,
)
from gatekeeper.wording import counted, listed

Points = Annotated[Count, Field(gt=0)]


class Fallback(Section):
    """How to test what the bot does when it runs short of time."""

    switch: Annotated[Several[SwitchName], Field(min_length=1)]
    """The switches that together make the bot waste its time, so that it must fall back."""
    marker: LogMarker
    """The start of the LOG line that the bot writes when it falls back."""
    over: Points | None = None
    """A turn that costs more points than this must fall back. The default is `max_points`."""

    @field_serializer("switch")
    def _as_typed(self, names: tuple[str, ...]) -> str | tuple[str, ...]:
        """Write a single name without a list, since stored digests have it that way."""
        return names if names[1:] else names[0]


class Cpu(Section, Gate):
    max_points: Points = MAX_POINTS
    """The most points that one turn may take."""
    max_memory: Annotated[Size, Field(gt=0)] = MAX_MEMORY
    """The bot's memory must stay under this size."""
    scenarios: Several[Name] = ()
    """The scenarios to play. The default is all that the game has."""
    rounds: Annotated[int, Field(ge=5, le=500)] = 60
    """How many rounds the short scenarios last."""
    large_maps: Several[MapSet] = ()
    """The maps on which the bot plays itself, in place of the game's own choice."""
    never_splits: bool = False
    """Declares that the bot never splits, so that a scenario with no child can pass."""
    fallback: Fallback | None = None
    """How to force the bot's fallback, so that it can be tested."""
    require_fallback: bool = False
    """Whether a run is inconclusive while `fallback` is not set."""

    name: ClassVar = NAME
    needs_safety: ClassVar = True
    looser_when_higher: ClassVar = {
        **dict.fromkeys(["max_points", "max_memory", "never_splits"], True),
        **dict.fromkeys(["rounds", "fallback", "require_fallback"], False),
        **dict.fromkeys(["scenarios", "large_maps"]),
    }

    def run(self, case: Case) -> Steps[GateResult]:
        staged, pinner = _staged(case.setting), case.pinner
        scenarios = [staged.self_test, staged.fallback, *staged.scenarios]
        bots: list[Bot | Broken] = [it.opponent for it in scenarios if it.opponent]
        burn = dict.fromkeys(self.fallback.switch if self.fallback else (), True)
        burning = pinner.switched(case.candidate, burn) if burn else None
        bots += [burning] if burning else []
        artifacts = dict(zip(bots, (yield from build(pinner.game, bots)), strict=True))
        for bot, built in artifacts.items():
            if isinstance(built, Broken) and bot == burning:
                lead = "the build that forces the fallback cannot be made"
                return broken_result(NAME, "fail", lead, built, case.folder)
            if isinstance(built, Broken):
                return broken_result(NAME, "error", "a scenario's bot is broken", built, None)

        def stage(it: PinnedScenario) -> Stage:
            return Stage(it.scenario, it.maps, str(artifacts[it.opponent]) if it.opponent else None)

        maps = (pinned for it in scenarios for pinned in it.maps)
        arena = case.shipping_arena.naming(maps, artifacts.items())
        examiner = Examiner(arena, case.safety.version, self, case.builds.committed)
        forced = (stage(staged.fallback), str(artifacts[burning])) if burning else None
        stages = [*map(stage, staged.scenarios)]
        return (yield from examiner.judge(stage(staged.self_test), stages, forced))

    def batches(self, case: Case) -> Batches:
        staged, ours, theirs = _staged(case.setting), case.builds.committed, case.builds.baseline
        seats = [(it, bot) for it in staged.scenarios for bot in (ours, theirs) if bot]
        seats += [(staged.fallback, ours)] if self.fallback else []
        seats += [(staged.self_test, hog.source)] if (hog := staged.self_test.opponent) else []
        games = []
        for it, bot in seats:
            rival = it.opponent.source if it.opponent else None
            games += Stage(it.scenario, it.maps, rival).matches(bot)
        return [games]

    @property
    def map_sets(self) -> Mapping[str, tuple[MapSet, ...]]:
        return {"large_maps": self.large_maps}

    def pin(
        self, pinner: Pinner, maps: Mapping[str, tuple[PinnedMap, ...]], classes: ClassRules
    ) -> Mapping[str, object]:
        safety = pinner.game.safety
        assert safety
        known = {**pinner.game.bundled_maps(), **safety.maps()}

        def pin(scenario: Scenario) -> PinnedScenario:
            name = scenario.opponent
            chosen = () if name else maps["large_maps"]
            length = {scenario.rounds_switch: self.rounds} if scenario.rounds_switch else {}
            return PinnedScenario(
                scenario=scenario,
                maps=chosen or tuple(pinner.map(known[it], it, classes) for it in scenario.maps),
                opponent=pinner.bot(safety.bots()[name], name, length) if name else None,
            )

        wanted = (it for it in safety.scenarios if not self.scenarios or it.name in self.scenarios)
        self_test, fallback, *others = map(pin, [safety.self_test, safety.fallback, *wanted])
        return {NAME: CpuScenarios(self_test=self_test, fallback=fallback, scenarios=others)}

    def problems(self, setting: Setting, game: Game) -> Problems:
        known = [it.name for it in game.safety.scenarios] if game.safety else []
        return unknown_names(("scenarios",), "scenario", self.scenarios, known)

    def sentences(self, setting: Setting) -> Iterator[str]:
        scenarios = ", ".join(
            f"{it.scenario.name} ({counted(len(it.maps), 'map')})"
            for it in _staged(setting).scenarios
        )
        yield (
            f"A bot that changes must never time out, take over {points(self.max_points)} points "
            f"in a turn or reach {mebibytes(self.max_memory)} in these scenarios: {scenarios}. "
            f"The short ones last {self.rounds} rounds."
        )
        if self.never_splits:
            yield "The bot is declared never to split."
        if fallback := self.fallback:
            yield (
                f"With {listed(fallback.switch)} on, every turn over "
                f"{points(fallback.over or self.max_points)} must log '{fallback.marker}' in time."
            )
        elif self.require_fallback:
            yield (
                "Its fallback must be tested, so no changed bot passes until `cpu.fallback` is set."
            )

    def most_games(self, setting: Setting) -> int:
        staged = _staged(setting)
        alone = [staged.self_test, staged.fallback] if self.fallback else [staged.self_test]
        return sum(len(it.maps) for it in (*alone, *staged.scenarios, *staged.scenarios))

    def edits(self, old: Self, before: Setting, after: Setting) -> Iterator[Edit]:
        was, now = (
            [f"{it.scenario.name} on {m.name}" for it in _staged(each).scenarios for m in it.maps]
            for each in (before, after)
        )
        return list_edits("CPU scenarios", was, now, longer_is_looser=False)


def _staged(setting: Setting) -> CpuScenarios:
    assert setting.cpu, "the scenarios are pinned with the section"
    return setting.cpu
