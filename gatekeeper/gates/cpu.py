"""Does the bot keep within its points and memory when the game is at its hardest?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar, Self

from pydantic import Field, field_serializer

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.building import broken_result, build
from gatekeeper.arena.faults import CandidateFaulted
from gatekeeper.arena.pinned import Bot, CpuScenarios, PinnedMap, PinnedScenario, Pinner, Setting
from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.results import (
    Detail,
    GateResult,
    Numbers,
    Row,
    RuleResult,
    Table,
    Verdict,
    deciding,
)
from gatekeeper.games.jobs import Audited, Broken, Incident, Match
from gatekeeper.games.maps import ClassRules
from gatekeeper.games.play import SIDES
from gatekeeper.games.protocol import Game
from gatekeeper.games.safety import Scenario
from gatekeeper.gates.audits import Auditor, Seated, mebibytes, points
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
NAME = "cpu"
SEED = 7
"""Fixed, so that the self-test and the baseline's games are played only once."""
_FALLBACK_UNTESTED = (
    "The fallback is untested: nothing in the policy makes the bot run short of time."
)
_FALLBACK_REQUIRED = (
    "the fallback is untested, which the policy does not accept. Name the burn switch and its "
    "log line: `cpu: {fallback: {switch: BURN, marker: fb95}}`"
)


class Fallback(Section):
    switch: Annotated[Several[SwitchName], Field(min_length=1)]
    """Together they make the bot burn its clock, so that it has to fall back."""
    marker: LogMarker
    over: Points | None = None
    """A turn that costs more than this was forced. `max_points`, where it is left out."""

    @field_serializer("switch")
    def _as_typed(self, names: tuple[str, ...]) -> str | tuple[str, ...]:
        """A single name is no list in the digests that are stored."""
        return names if names[1:] else names[0]


class Cpu(Section, Gate):
    max_points: Points = 95_000_000
    max_memory: Annotated[Size, Field(gt=0)] = 40 * 2**20
    scenarios: Several[Name] = ()
    """All that the game has, where none is named."""
    rounds: Annotated[int, Field(ge=5, le=500)] = 60
    """Of the scenarios that are not full games."""
    large_maps: Several[MapSet] = ()
    """In place of the game's own choice, where the bot plays itself."""
    never_splits: bool = False
    fallback: Fallback | None = None
    require_fallback: bool = False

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
        examiner = _Examiner(arena, case.safety.version, self, case.builds.committed)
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


@dataclass(frozen=True)
class Stage:
    """A scenario with its inputs."""

    scenario: Scenario
    maps: Sequence[PinnedMap]
    opponent: str | None

    def matches(self, artifact: str) -> list[Match]:
        b, stressed = self.opponent or artifact, "A" if self.scenario.stressed else None
        return [
            Match(map=pinned.text, a=artifact, b=b, seed=SEED, stressed=stressed)
            for pinned in self.maps
        ]


@dataclass(frozen=True)
class _Finding:
    verdict: Verdict
    summary: str
    detail: Detail | None = None
    numbers: Numbers = field(default_factory=Numbers)


@dataclass(frozen=True)
class _Arm:
    """One artifact's games in one scenario."""

    auditor: Auditor
    seats: list[Seated]
    audited: Audited

    @property
    def points(self) -> Numbers:
        costliest = self.audited.costliest
        return Numbers(metric="max_points", estimate=costliest.points if costliest else None)

    def failure(self, summary: str, what: str, found: Incident) -> _Finding:
        place = self.auditor.queue.arena.names[self.seats[found.seat][0].map]
        detail = self.auditor.detail("The turn", what, self.seats, found)
        return _Finding("fail", f"{summary}, on {place} in round {found.round}", detail)

    def excesses(self, rules: Cpu) -> Iterator[_Finding]:
        costliest, largest = self.audited.costliest, self.audited.largest
        if costliest and costliest.points > rules.max_points:
            excess = (
                f"{points(costliest.points)} points, over the line of {points(rules.max_points)}"
            )
            yield self.failure(f"a turn takes {excess}", f"{costliest.points:,} points", costliest)
        start_up, first = self.audited.start_up, self.audited.first_turn or 0
        if start_up and start_up.charged and start_up.points + first > rules.max_points >= first:
            yield _Finding(
                "fail",
                f"a first turn takes {points(first)} points after a start-up of "
                f"{points(start_up.points)}, which the judge charges to it. Together they are over "
                f"the line of {points(rules.max_points)}",
                numbers=Numbers(metric="max_points", estimate=start_up.points + first),
            )
        if largest and largest.memory >= rules.max_memory:
            excess = f"{mebibytes(largest.memory)}, not under {mebibytes(rules.max_memory)}"
            found = self.failure(f"memory reaches {excess}", f"{largest.memory:,} bytes", largest)
            yield replace(found, numbers=Numbers(metric="max_memory", estimate=largest.memory))


@dataclass(frozen=True)
class _Examiner:
    arena: Arena
    version: str
    rules: Cpu
    candidate: str

    def judge(
        self, self_test: Stage, stages: Sequence[Stage], forced: tuple[Stage, str] | None
    ) -> Steps[GateResult]:
        """`forced` is the fallback's scenario, and the build with the burn switch on."""
        if missed := (yield from self._self_test(self_test)):
            summary = f"the self-test's hog was not caught {missed}, so no figure can be trusted"
            return GateResult(name=NAME, verdict="error", summary=summary)
        findings: list[_Finding] = []
        notes: list[str] = []
        tables, ours = [], []
        for stage in stages:
            arm = yield from self._play(stage, self.candidate)
            before = None
            if self.arena.baseline:
                before = yield from self._play(stage, self.arena.baseline)
            ours.append(arm.audited)
            notes += (
                f"In {stage.scenario.name}: {note}"
                for each in (arm, before)
                if each
                for note in each.auditor.queue.watch.notes()
            )
            found = self._scenario(stage.scenario, arm, before)
            findings.append(found if found.numbers.metric else replace(found, numbers=arm.points))
            tables.append(_table(stage, arm.audited, before.audited if before else None))
            if findings[-1].verdict == "fail":
                tables[-1] = tables[-1].model_copy(update={"folded": False})
                return _result(findings, tables, notes)
        if (start_up := ours[0].start_up) and not start_up.charged:
            notes.append(
                f"Start-up takes {points(start_up.points)} points. The toolkit does not charge "
                "that to a first turn, so it does not gate, but the judge may."
            )
        if self.rules.never_splits and any(audited.children for audited in ours):
            findings += self._untrue_declaration(stages, ours)
        if forced and self.rules.fallback:
            findings.append((yield from self._fallback(*forced, self.rules.fallback)))
        elif self.rules.require_fallback:
            findings.append(_Finding("inconclusive", _FALLBACK_REQUIRED))
        else:
            notes.append(_FALLBACK_UNTESTED)
        return _result(findings, tables, notes, _headline(ours))

    def _play(
        self, stage: Stage, artifact: str, marker: str | None = None, over: int | None = None
    ) -> Steps[_Arm]:
        """Whatever else the policy tolerates, a timeout is what this gate is for."""
        tolerated = tuple(kind for kind in self.arena.tolerated if kind != "timeout")
        matches = stage.matches(artifact)
        stage_name = f"{NAME} {stage.scenario.name}"
        arena = replace(self.arena, tolerated=tolerated, absolute=(*self.arena.absolute, "timeout"))
        queue = GameQueue(arena, stage_name, matches)
        seats: list[Seated] = []
        for match in matches:
            [game] = yield from queue.take(1)
            seats += ((match, game, side) for side in SIDES if match.artifact(side) == artifact)
        auditor = Auditor(self.version, queue, marker, over, artifact)
        [audited] = yield from auditor.audit(seats)
        return _Arm(auditor, seats, audited)

    def _self_test(self, stage: Stage) -> Steps[str | None]:
        """What the very code that judges a candidate lets a known offender get away with."""
        assert stage.opponent
        hog = stage.opponent
        as_candidate = replace(self.arena, baseline=None, candidates=frozenset([hog]))
        try:
            yield from replace(self, arena=as_candidate)._play(stage, hog)
        except CandidateFaulted as caught:
            if caught.fault.kind != "timeout":
                return "timing out"
        else:
            return "timing out"
        unwatched = replace(self, arena=replace(self.arena, candidates=frozenset()))
        arm = yield from unwatched._play(stage, hog)
        return None if len([*arm.excesses(Cpu())]) == 2 else "over the lines of points and memory"

    def _scenario(self, scenario: Scenario, arm: _Arm, before: _Arm | None) -> _Finding:
        name, audited, unit = scenario.name, arm.audited, self.arena.unit
        for excess in arm.excesses(self.rules):
            shared = (
                ", and the baseline is over too"
                if before and any(before.excesses(self.rules))
                else ""
            )
            return replace(excess, summary=f"{name}: {excess.summary}{shared}")
        if audited.peak_units < scenario.units or not audited.costliest:
            reached = f"{counted(audited.peak_units, unit)} acted in a round, not {scenario.units}"
            return _Finding("inconclusive", f"{name} measured nothing: at most {reached}")
        if scenario.needs_children and not audited.children:
            if self.rules.never_splits:
                return _Finding("pass", f"{name}: no child was born, as the policy declares")
            advice = "If the bot never splits, say so: `cpu: {never_splits: true}`"
            return _Finding("inconclusive", f"{name} measured nothing: no child was born. {advice}")
        born = f", {audited.children:,} of them children's first" * scenario.needs_children
        usual = f"p50 {points(audited.p50 or 0)}, p99 {points(audited.p99 or 0)}"
        most = f"at most {points(audited.costliest.points)}"
        if before and before.audited.costliest:
            most += f" (was {points(before.audited.costliest.points)})"
        turns = counted(audited.turns, "turn")
        return _Finding("pass", f"{name}: {usual}, {most} in {turns}{born}")

    def _untrue_declaration(
        self, stages: Sequence[Stage], ours: Sequence[Audited]
    ) -> Iterator[_Finding]:
        for stage, audited in zip(stages, ours, strict=True):
            if stage.scenario.needs_children and not audited.children:
                untrue = "the policy says `never_splits`, but the bot split in another scenario"
                yield _Finding("inconclusive", f"{stage.scenario.name} measured nothing: {untrue}")

    def _fallback(self, stage: Stage, forced: str, fallback: Fallback) -> Steps[_Finding]:
        lead, over = f"with {listed(fallback.switch)} on", fallback.over or self.rules.max_points
        if forced == self.candidate:
            return _Finding("fail", f"{lead}, the build is the very one that would ship")
        watched = replace(self.arena, baseline=None, candidates=frozenset([forced]))
        try:
            arm = yield from replace(self, arena=watched)._play(
                stage, forced, fallback.marker, over
            )
        except CandidateFaulted as caught:
            return _Finding("fail", f"the fallback fails: {lead}, {caught.summary}", caught.detail)
        audited = arm.audited
        for found, lack in (
            (audited.over_unmarked, f"does not log '{fallback.marker}'"),
            (audited.over_forfeited, "gives no action"),
        ):
            if found:
                what = f"{found.points:,} points, and it {lack}"
                return arm.failure(f"the fallback fails: {lead}, a forced turn {lack}", what, found)
        if not audited.over:
            most = points(audited.costliest.points if audited.costliest else 0)
            unforced = f"{lead}, no turn passed {points(over)} (the most was {most})"
            advice = "Burn more, or lower `cpu: {fallback: {over: POINTS}}`"
            return _Finding("inconclusive", f"the fallback is untested: {unforced}. {advice}")
        marked = f"{counted(audited.over, 'forced turn')} logged '{fallback.marker}'"
        summary = f"fallback: {lead}, all {marked}, and none timed out"
        return _Finding("pass", summary, numbers=arm.points)


def _headline(ours: Sequence[Audited]) -> str:
    most = max((audited.costliest.points for audited in ours if audited.costliest), default=0)
    memory = max((audited.largest.memory for audited in ours if audited.largest), default=0)
    turns = counted(sum(audited.turns for audited in ours), "turn")
    return f"no timeout, and at most {points(most)} points and {mebibytes(memory)} in {turns}"


def _result(
    findings: Sequence[_Finding], tables: Sequence[Table], notes: Sequence[str], passed: str = ""
) -> GateResult:
    worst = deciding(findings)
    return GateResult(
        name=NAME,
        verdict=worst.verdict,
        summary=passed if worst.verdict == "pass" else worst.summary,
        rules=tuple(RuleResult.of(f.verdict, f.summary, f.numbers) for f in findings),
        notes=tuple(dict.fromkeys(notes)),
        tables=tuple(tables),
        details=tuple(finding.detail for finding in findings if finding.detail),
    )


def _table(stage: Stage, ours: Audited, theirs: Audited | None) -> Table:
    def figures(audited: Audited) -> dict[str, float | None]:
        costliest, largest = audited.costliest, audited.largest
        in_points = {
            "p50": audited.p50,
            "p99": audited.p99,
            "maximum": costliest.points if costliest else None,
            "start-up": audited.start_up.points if audited.start_up else None,
            "costliest first turn": audited.first_turn,
            "costliest first turn of a child": audited.first_turn_of_child,
        }
        return {
            **{f"{name}, M points": value and value / 1e6 for name, value in in_points.items()},
            "peak memory, MiB": largest.memory / 2**20 if largest else None,
        }

    before = figures(theirs) if theirs else {}
    rows = (
        Row(label=label, baseline=before.get(label), candidate=value, better="lower")
        for label, value in figures(ours).items()
        if value is not None or before.get(label) is not None
    )
    scenario = stage.scenario
    title = f"CPU, {scenario.name}: {scenario.description}"
    return Table(title=title, heading="Turns", rows=tuple(rows), folded=True)
