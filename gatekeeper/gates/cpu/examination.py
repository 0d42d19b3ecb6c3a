"""Playing the CPU scenarios, and judging their turns against the limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.faults import CandidateFaulted
from gatekeeper.arena.pinned import PinnedMap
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
from gatekeeper.games.jobs import Audited, Incident, Match
from gatekeeper.games.play import SIDES
from gatekeeper.games.safety import Scenario
from gatekeeper.gates.audits import Auditor, Seated, mebibytes, points
from gatekeeper.gates.cpu import NAME
from gatekeeper.jobs.steps import Steps
from gatekeeper.wording import counted, listed

if TYPE_CHECKING:
    from gatekeeper.gates.cpu.gate import Cpu, Fallback

MAX_POINTS = 95_000_000
MAX_MEMORY = 40 * 2**20
SEED = 7
"""The seed is fixed, so that the self-test and the baseline's games are played only once."""
_FALLBACK_UNTESTED = (
    "The fallback is untested: nothing in the policy makes the bot run short of time."
)
_FALLBACK_REQUIRED = (
    "the fallback is untested, which the policy does not accept. Name the burn switch and its "
    "log line: `cpu: {fallback: {switch: BURN, marker: fb95}}`"
)


@dataclass(frozen=True)
class Stage:
    """A scenario, with its maps and its opponent's artifact."""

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

    def excesses(self, max_points: int, max_memory: int) -> Iterator[_Finding]:
        costliest, largest = self.audited.costliest, self.audited.largest
        if costliest and costliest.points > max_points:
            excess = f"{points(costliest.points)} points, over the limit of {points(max_points)}"
            yield self.failure(f"a turn takes {excess}", f"{costliest.points:,} points", costliest)
        start_up, first = self.audited.start_up, self.audited.first_turn or 0
        if start_up and start_up.charged and start_up.points + first > max_points >= first:
            yield _Finding(
                "fail",
                f"a first turn takes {points(first)} points after a start-up of "
                f"{points(start_up.points)}, which the judge charges to it. Together they are over "
                f"the limit of {points(max_points)}",
                numbers=Numbers(metric="max_points", estimate=start_up.points + first),
            )
        if largest and largest.memory >= max_memory:
            excess = f"{mebibytes(largest.memory)}, not under {mebibytes(max_memory)}"
            found = self.failure(f"memory reaches {excess}", f"{largest.memory:,} bytes", largest)
            yield replace(found, numbers=Numbers(metric="max_memory", estimate=largest.memory))


@dataclass(frozen=True)
class Examiner:
    """Plays the candidate through the scenarios, and holds each turn to the policy's limits."""

    arena: Arena
    version: str
    rules: "Cpu"
    candidate: str

    def judge(
        self, self_test: Stage, stages: Sequence[Stage], forced: tuple[Stage, str] | None
    ) -> Steps[GateResult]:
        """Play the scenarios. `forced` holds the fallback's stage and the build that forces it."""
        if missed := (yield from self._self_test(self_test)):
            summary = f"the self-test missed a bot {missed}, so no figure can be trusted"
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
        """Play and audit one stage. A timeout fails here, even if the policy tolerates it."""
        tolerated = tuple(kind for kind in self.arena.tolerated if kind != "timeout")
        matches = stage.matches(artifact)
        stage_name = f"{NAME} {stage.scenario.name}"
        arena = replace(self.arena, tolerated=tolerated, absolute=(*self.arena.absolute, "timeout"))
        queue = GameQueue(arena, stage_name, matches)
        seats: list[Seated] = []
        for match in matches:
            [game] = yield from queue.take(1)
            seats += ((match, game, side) for side in SIDES if match.artifact(side) == artifact)
        if any(game.faults for _, game, _ in seats):
            # No other gate plays these scenarios, so none could settle a doubt that they raise.
            yield from queue.settle_faults()
        auditor = Auditor(self.version, queue, marker, over, artifact)
        [audited] = yield from auditor.audit(seats)
        return _Arm(auditor, seats, audited)

    def _self_test(self, stage: Stage) -> Steps[str | None]:
        """Judge a bot that breaks every limit, and return what was missed, if anything."""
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
        caught_twice = len([*arm.excesses(MAX_POINTS, MAX_MEMORY)]) == 2
        return None if caught_twice else "that is over the limits of points and memory"

    def _scenario(self, scenario: Scenario, arm: _Arm, before: _Arm | None) -> _Finding:
        name, audited, unit = scenario.name, arm.audited, self.arena.unit
        limits = self.rules.max_points, self.rules.max_memory
        for excess in arm.excesses(*limits):
            both = before and any(before.excesses(*limits))
            shared = ", and the baseline is over too" if both else ""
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

    def _fallback(self, stage: Stage, forced: str, fallback: "Fallback") -> Steps[_Finding]:
        lead, over = f"with {listed(fallback.switch)} on", fallback.over or self.rules.max_points
        if forced == self.candidate:
            return _Finding("fail", f"{lead}, the build is the same as the one that would ship")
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
