"""Taking a plan through its builds and the gates that it owes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from gatekeeper.arena import repetition
from gatekeeper.arena.arena import GameFailed
from gatekeeper.arena.building import BUILD, broken_result, build
from gatekeeper.arena.faults import CandidateFaulted
from gatekeeper.arena.measuring import KpiFailed
from gatekeeper.arena.pinned import Bot, Pinner
from gatekeeper.arena.results import Detail, GateResult
from gatekeeper.arena.schedules import BASELINE, attempt_seeds
from gatekeeper.change.edits import CodeEdit
from gatekeeper.change.plan import Plan, Switched
from gatekeeper.change.workspace import Workspace
from gatekeeper.check.attempts import Attempt, AttemptKey
from gatekeeper.check.owed import caveats, never_played, owed, situation_of
from gatekeeper.errors import MachineFault
from gatekeeper.games.jobs import Broken
from gatekeeper.games.registry import later_toolkit
from gatekeeper.gates.equivalence import Equivalence, as_ordinary
from gatekeeper.gates.gate import Batches, Builds, Case, Draw, Gate, Kind
from gatekeeper.jobs.steps import CutShort, Steps
from gatekeeper.values import digest

POLICY = "policy"
"""The name of the gate that reviews an edit to the policy. It needs the store, so it runs apart."""
RELEASE = "release"
"""This word goes into a release's seeds, so that no change was chosen on the same games."""
_TROUBLE = CandidateFaulted, KpiFailed, MachineFault, CutShort
_PLAYS_TWINS = Kind.REFACTOR, Kind.DORMANT, Kind.FEATURE, Kind.FIX, Kind.RELEASE


@dataclass(frozen=True)
class Outcome:
    owed: tuple[str, ...] = ()
    results: tuple[GateResult, ...] = ()
    needs_approval: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    attempt: tuple[AttemptKey, Attempt] | None = None
    """The attempt that this run has spent, if any."""
    out_of_attempts: bool = False
    cut_short: bool = False

    @property
    def not_run(self) -> tuple[str, ...]:
        return tuple(name for name in self.owed if name not in {it.name for it in self.results})

    @property
    def stopped(self) -> bool:
        return self.cut_short or any(it.verdict in ("fail", "error") for it in self.results)

    def with_result(self, result: GateResult) -> Self:
        return replace(self, results=(*self.results, result))

    def interrupted(self, gate: str, trouble: Exception) -> Self:
        if isinstance(trouble, CandidateFaulted | KpiFailed):
            return self.with_result(trouble.result(gate))
        if isinstance(trouble, CutShort):
            result = GateResult(name=gate, verdict="inconclusive", summary=str(trouble))
            return replace(self.with_result(result), cut_short=True)
        summary, _, output = f"could not measure: {trouble}".partition("\n\n")
        details = (Detail(title="The output", text=output),) if output else ()
        details = (trouble.detail,) if isinstance(trouble, GameFailed) else details
        result = GateResult(name=gate, verdict="error", summary=summary, details=details)
        return self.with_result(result)


@dataclass(frozen=True)
class Evaluation:
    plan: Plan
    workspace: Workspace
    secret: str
    enter: Callable[[AttemptKey], Attempt]
    expect: Callable[[Case, Callable[[], Sequence[Batches]]], None] = lambda *_: None
    """Called once, with a function that lists the games of the gates that will run."""
    concluded: Callable[[Sequence[GateResult]], None] = lambda _: None
    """Called before each gate, with the results so far."""

    def steps(self, *reviewed: GateResult) -> Steps[Outcome]:
        plan = self.plan
        outcome = Outcome((POLICY,) if plan.proposed else (), reviewed, plan.needs_approval)
        stage = BUILD
        try:
            case = yield from _line_up(plan, self.workspace.pinner_of(plan.terms))
            if isinstance(case, GateResult):
                return outcome.with_result(case)
            kind, warnings = case.situation.kind, list[str]()
            if kind in _PLAYS_TWINS and not outcome.stopped:
                stage, arms = repetition.NAME, (case.builds.on, case.builds.baseline)
                arena, warning = yield from repetition.tested(case.arena, plan.terms, *arms)
                case, warnings = replace(case, arena=arena), [*filter(None, [warning])]
                if plan.terms.policy.equivalence.is_undecidable(case):
                    case, warning = as_ordinary(case)
                    warnings.append(warning)
        except _TROUBLE as trouble:
            return outcome.interrupted(stage, trouble)
        gates = owed(case.situation, plan, self.workspace.host)
        names = (*outcome.owed, *(gate.name for gate in gates))
        outcome = replace(outcome, owed=names, warnings=(*warnings, *caveats(case)))
        if kind is Kind.NO_BASELINE and self.workspace.host.can_approve:
            reason = "The baseline does not build, so no results are compared."
            outcome = replace(outcome, needs_approval=(*outcome.needs_approval, reason))
        gates = [it for it in gates if plan.request.asks_for(it.name)]
        self.expect(case, partial(self._batches, gates, case))
        for gate in (it for it in gates if not it.spends_attempt):
            outcome = yield from self._run(gate.name, _steps(gate, case), outcome)
        fresh = [gate for gate in gates if gate.spends_attempt]
        if fresh and not outcome.stopped:
            outcome = yield from self._attempt(fresh, case, outcome)
        if not outcome.stopped and (objection := never_played(case)):
            outcome = outcome.with_result(objection)
        return replace(outcome, warnings=(*outcome.warnings, *case.arena.ratchet.shared()))

    def _attempt(self, gates: Sequence[Gate], case: Case, outcome: Outcome) -> Steps[Outcome]:
        """Run the gates that play on fresh seeds, after the rehearsals of them all."""
        key, request = self._key(case), self.plan.request
        attempt = self.enter(key)
        case = self._drawn(case, attempt)
        rehearsed = {}
        for gate in gates:
            if rehearsal := gate.rehearse(case):
                after = yield from self._run(gate.name, rehearsal, outcome)
                if after.results[-1].evidence:
                    return replace(after, attempt=(key, attempt))
                if after.stopped:
                    return after
                rehearsed[gate.name] = after.results[-1]
        held = self._why_held(attempt)
        outcome = replace(outcome, out_of_attempts=bool(held) and not request.draft)
        for gate in gates:
            if held:
                outcome = outcome.with_result(_waiting(gate, rehearsed.get(gate.name), held))
            elif not outcome.stopped:
                outcome = yield from self._run(gate.name, _steps(gate, case), outcome)
        # A run that is held, is cut short or cannot measure costs no attempt.
        measured = not (held or outcome.cut_short or outcome.results[-1].verdict == "error")
        return replace(outcome, attempt=(key, attempt)) if measured else outcome

    def _run(self, gate: str, steps: Steps[GateResult], outcome: Outcome) -> Steps[Outcome]:
        if outcome.stopped:
            return outcome
        self.concluded(outcome.results)
        try:
            return outcome.with_result((yield from steps))
        except _TROUBLE as trouble:
            return outcome.interrupted(gate, trouble)

    def _drawn(self, case: Case, attempt: Attempt) -> Case:
        first = attempt.first_baseline or case.builds.baseline
        seeds = attempt_seeds(self.secret + RELEASE * self.plan.releasing, first, attempt.number)
        # The attempt's artifact may be an earlier one that differs only in its comments.
        arena, played = case.arena, attempt.candidate
        names = {played: arena.names[case.builds.on], **arena.names}
        arena = replace(arena, candidates=arena.candidates | {played}, names=names)
        held = bool(self._why_held(attempt))
        draw = Draw(attempt.number, played, seeds, attempt.extensions, attempt.evidence, held)
        return replace(case, arena=arena, drawn=draw)

    def _batches(self, gates: Sequence[Gate], case: Case) -> list[Batches]:
        """List the gates' games in the order in which `steps` plays them."""
        games = [gate.batches(case) for gate in gates if not gate.spends_attempt]
        if fresh := [gate for gate in gates if gate.spends_attempt]:
            attempt = self.enter(self._key(case))
            case = self._drawn(case, attempt)
            games += [gate.rehearsal_batches(case) for gate in fresh]
            games += [] if self._why_held(attempt) else [gate.batches(case) for gate in fresh]
        return games

    def _why_held(self, attempt: Attempt) -> str | None:
        """Say why no game may be played on fresh seeds yet, if that is so."""
        request, limit, number = self.plan.request, self.plan.terms.policy.attempts, attempt.number
        if request.draft:
            return "confirmation starts when the pull request is ready for review"
        if request.extra_attempts is None or number <= limit + request.extra_attempts:
            return None
        return f"attempt {number} is past the policy's limit of {limit}; a maintainer must allow it"

    def _key(self, case: Case) -> AttemptKey:
        plan, builds, pinner = self.plan, case.builds, case.pinner
        switched = plan.switched if case.situation.claim.switch else None
        tested = switched.on if isinstance(switched, Switched) else plan.candidate
        assert isinstance(tested, Bot)
        edit = CodeEdit.between(pinner.game, pinner.files(plan.baseline), pinner.files(tested))
        if plan.folder in plan.terms.policy.other_bots or plan.terms.policy.versions:
            # The same edit to another line of bots is another change.
            edit = edit.model_copy(update={"lines": digest(edit.lines, plan.folder)})
        claim = plan.claim.model_copy(update={"pattern": None})
        parts = [(it.name, it.claim.model_copy(update={"pattern": None})) for it in plan.parts]
        # The code of a team's own KPI is part of a claim about it.
        targets = {it.target for it in plan.claims}
        return AttemptKey(
            repository=plan.request.repository,
            releasing=plan.releasing,
            divided=bool(plan.parts),
            name=plan.registration_name or f"{plan.request.change} on {builds.baseline}",
            # A new policy on the base starts no new attempt, but another chosen policy does. So
            # does another toolkit or game, whose games must not add to this one's evidence.
            claim=digest(
                claim,
                plan.terms_from_base or plan.terms.digest,
                *later_toolkit(pinner.game),
                *parts,
                *(it.kpi.key for it in plan.terms.kpis if it.name in targets),
            ),
            baseline=builds.baseline,
            candidate=builds.on,
            candidate_code=tested.code,
            head_code=plan.head_code,
            baseline_code=plan.baseline.code if isinstance(plan.baseline, Bot) else None,
            edit=edit,
            more=plan.request.more,
        )


def _steps(gate: Gate, case: Case) -> Steps[GateResult]:
    begun = gate.run(case)
    return begun if isinstance(begun, GateResult) else (yield from begun)


def _waiting(gate: Gate, rehearsed: GateResult | None, reason: str) -> GateResult:
    if rehearsed and rehearsed.summary:
        return rehearsed.model_copy(update={"summary": f"{rehearsed.summary}; {reason}"})
    return GateResult(name=gate.name, verdict="inconclusive", summary=reason)


def _line_up(plan: Plan, pinner: Pinner) -> Steps[Case | GateResult]:
    """Build the plan's bots. Return the case to judge, or the result that ends the run."""
    game, terms = pinner.game, plan.terms
    switched = plan.switched if isinstance(plan.switched, Switched) else None
    variants = [switched.off, switched.on] if switched else [plan.candidate] * 2
    arms = [] if plan.untouched else [plan.baseline, plan.candidate, *variants]
    rivals, edited = ([it.bot for it in each] for each in (terms.opponents, plan.edited_opponents))
    built = yield from build(game, arms, later=rivals if arms and not plan.same_code else ())
    for position, artifact in zip(["", " switched off", " switched on"], built[1:], strict=False):
        if isinstance(artifact, Broken):
            lead = f"the candidate{position} does not build"
            return broken_result(BUILD, "fail", lead, artifact, plan.folder)
    if isinstance(plan.switched, Broken):
        lead = "the switch cannot be set"
        return broken_result(Equivalence.name, "fail", lead, plan.switched, plan.folder)
    for it, artifact in zip(plan.edited_opponents, (yield from build(game, edited)), strict=True):
        if isinstance(artifact, Broken):
            lead = f"the opponent {it.name} would not build after this change"
            return broken_result(BUILD, "fail", lead, artifact, None)

    builds = Builds(*(it if isinstance(it, str) else "" for it in built))
    if plan.releasing and builds.baseline == builds.committed:
        # Faults are held against a candidate only, so the bot must not be its own baseline.
        raise MachineFault("this toolkit builds the bot and the last release to the same bytes")
    situation = situation_of(plan, builds)
    # Without a baseline, the candidate is its own mirror.
    opponents = {BASELINE: builds.baseline or builds.committed}
    rivals = [] if situation.kind in (Kind.UNTOUCHED, Kind.SAME_ARTIFACT) else rivals
    artifacts = yield from build(game, rivals)
    for it, artifact in zip(terms.opponents, artifacts, strict=False):
        if isinstance(artifact, Broken):
            lead = f"the opponent {it.name} does not build"
            return broken_result(BUILD, "error", lead, artifact, None)
        opponents[it.name] = artifact
    arena = replace(
        terms.policy.arena(game, plan.kpi_request),
        baseline=builds.baseline or None,
        candidates=frozenset({builds.committed, builds.on} - {builds.baseline}),
        opponents=opponents,
    ).naming(terms.maps, zip([*arms, *rivals], [*built, *artifacts], strict=True))
    sources = plan.folder, plan.baseline, plan.candidate, plan.releases
    return Case(situation, terms, *sources, builds, arena, pinner)
