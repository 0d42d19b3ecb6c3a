"""Which gates a change must pass, and in what order: the cheap ones first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from gatekeeper.arena import repetition, schedules
from gatekeeper.arena.arena import CandidateFaulted
from gatekeeper.arena.building import BUILD, broken_result
from gatekeeper.arena.results import Detail, GateResult, deciding
from gatekeeper.change.inputs import Pins
from gatekeeper.change.plan import Plan
from gatekeeper.check import safety
from gatekeeper.check.ledger import Attempt, Entry
from gatekeeper.check.lineup import Lineup, line_up
from gatekeeper.check.trying import Trying
from gatekeeper.errors import MachineFault
from gatekeeper.games.jobs import Broken
from gatekeeper.games.kpis import SCORE
from gatekeeper.games.protocol import Game
from gatekeeper.games.registry import game_named
from gatekeeper.gates import cpu, equivalence, frozen, generality, sprt, unseen
from gatekeeper.gates.census import gate as census
from gatekeeper.gates.registration import CHANGES_FOLDER
from gatekeeper.jobs.steps import CutShort, Steps, T
from gatekeeper.policy.starters import registration_file
from gatekeeper.store.blobs import Blobs

GATES = (equivalence.NAME, census.NAME, sprt.NAME, *safety.GATES)
"""Those that `--only` can choose."""

Gate = Callable[[], Steps[GateResult | None]] | GateResult
"""One that needs no job is simply its result."""


@dataclass
class Evaluation:
    """Drive `steps`, and then read the fields that have defaults."""

    plan: Plan
    game: Game
    """The installed one. The plan's own takes its place."""
    blobs: Blobs
    secret: str
    enter: Callable[[Entry], Attempt]

    results: list[GateResult] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    needs_approval: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    trying: Trying | None = None
    cut_short: bool = False
    unfinished: str | None = None
    """The gate that was cut short, or could not measure."""

    def __post_init__(self) -> None:
        self.game = game_named(self.plan.terms.game, self.game, self.blobs.get)

    def steps(self) -> Steps[None]:
        plan = self.plan
        if plan.terms.policy.frozen is not None or plan.releases:
            yield from self._run(frozen.NAME, partial(safety.check_frozen, plan, self.game))
        lineup = yield from self._guarded(BUILD, line_up(plan, self.game))
        if isinstance(lineup, Lineup) and not self._stopped:
            lineup = yield from self._guarded(repetition.NAME, self._sampled(lineup))
        if isinstance(lineup, GateResult):
            self.results.append(lineup)
            return
        for name, gate in self._gates(lineup):
            yield from self._run(name, gate)

    def deciding(self) -> GateResult:
        """Of several passes the last says the most, safety aside. No result is never a pass."""
        nothing = "none of the chosen gates applies to this change, so nothing was measured"
        results = self.results or [GateResult(name="run", verdict="inconclusive", summary=nothing)]
        if (worst := deciding(results)).verdict != "pass":
            return worst
        if self.plan.request.draft:
            waiting = "every gate is met, and it will pass once it is ready for review"
            return GateResult(name="run", verdict="inconclusive", summary=waiting)
        return ([result for result in results if result.name not in safety.GATES] or results)[-1]

    def _sampled(self, lineup: Lineup) -> Steps[Lineup]:
        """With an arena that knows whether its games repeat."""
        arena, terms = lineup.arena, self.plan.terms
        if arena.repeats or lineup.unchanged or not arena.baseline or self._unregistered:
            return lineup
        blocks = lineup.blocks(schedules.repetition_slots(terms), schedules.fixed_seeds)
        matches = [
            m for b in blocks for m in (b.match(lineup.on, "A"), b.match(arena.baseline, "B"))
        ]
        place = yield from repetition.sample(arena, matches)
        if not place and terms.repeats is None:
            return replace(lineup, arena=replace(arena, repeats=True))
        evidence = "the policy says so"
        if place:
            evidence = f"the same bots played two different games on {place}"
        self.warnings.append(f"The game does not repeat: {evidence}. {repetition.CONSEQUENCE}")
        return lineup

    def _run(self, name: str, gate: Gate) -> Steps[None]:
        only = self.plan.request.only
        if self._stopped or (only and name not in only):
            if name not in [*self.not_run, *(result.name for result in self.results)]:
                self.not_run.append(name)
        elif isinstance(gate, GateResult):
            self.results.append(gate)
        elif result := (yield from self._guarded(name, gate())):
            self.results.append(result)

    @property
    def _stopped(self) -> bool:
        return self.cut_short or any(result.verdict in ("fail", "error") for result in self.results)

    @property
    def _unregistered(self) -> bool:
        return not self.plan.registration and self.plan.terms.policy.registration == "required"

    def _guarded(self, name: str, steps: Steps[T]) -> Steps[T | GateResult]:
        try:
            return (yield from steps)
        except CandidateFaulted as fault:
            return fault.result(name)
        except MachineFault as fault:
            self.unfinished = name
            summary, _, output = f"could not measure: {fault}".partition("\n\n")
            details = (Detail(title="The output", text=output),) if output else ()
            return GateResult(name=name, verdict="error", summary=summary, details=details)
        except CutShort as reason:
            self.cut_short, self.unfinished = True, name
            return GateResult(name=name, verdict="inconclusive", summary=str(reason))

    def _gates(self, lineup: Lineup) -> Iterator[tuple[str, Gate]]:
        plan, policy = self.plan, self.plan.terms.policy
        gates = safety.SafetyGates(lineup, Pins(self.game, self.blobs))
        trying = self.trying = Trying(lineup, self.secret, self.enter)
        # By its sources, since what a change adds switched off the next one only switches on.
        if policy.generality and not plan.same_code:
            yield generality.NAME, gates.generality()
        compared = False
        if isinstance(lineup.baseline, Broken):
            yield BUILD, self._without_baseline(lineup.baseline)
        else:
            # Comments change a Python artifact, and so does an `assert` on another line.
            only_comments = plan.same_code and not plan.registration
            same_games = lineup.unchanged or plan.claim.kind == "refactor" or only_comments
            compared = not same_games
            if same_games or plan.switched:
                yield equivalence.NAME, partial(_equivalence, lineup, lineup.baseline)
        self.warnings += _caveats(lineup)
        if compared and self._unregistered:
            yield "registration", _ask_for_registration()
        counts = compared and _needs_census(lineup)
        ships = lineup.committed != lineup.baseline
        if ships and policy.cpu:
            yield cpu.NAME, gates.cpu
        if ships and policy.unseen:
            if counts:
                yield census.NAME, trying.screen
            yield unseen.NAME, partial(gates.unseen, trying)
        if counts:
            yield census.NAME, trying.census
        if compared and policy.sprt and not lineup.dormant:
            yield sprt.NAME, trying.sprt

    def _without_baseline(self, baseline: Broken) -> GateResult:
        """A repair must be able to land, but only once its bot has played and someone approves."""
        policy = self.plan.terms.policy
        # Only the service grants attempts, and only it can hold a pass back for approval.
        on_service = self.plan.request.extra_attempts is not None
        if not (on_service and (policy.cpu or policy.unseen)):
            lead = "there is nothing to compare with, as the baseline does not build"
            return broken_result(BUILD, "inconclusive", lead, baseline, None)
        self.needs_approval.append("The baseline does not build, so no results are compared.")
        lead = "only the safety gates run, as the baseline does not build"
        return broken_result(BUILD, "pass", lead, baseline, None)


def _equivalence(lineup: Lineup, baseline: str) -> Steps[GateResult]:
    terms, rules = lineup.plan.terms, lineup.plan.terms.policy.equivalence
    if lineup.plan.same_code:
        # No author can keep the hash of a Python bot whose comments change.
        rules = rules.model_copy(update={"replays": True})
    slots = [] if lineup.off == baseline else schedules.equivalence_slots(terms)
    return equivalence.equivalence(
        lineup.arena,
        equivalence.Builds(baseline, lineup.committed, lineup.off, lineup.on),
        lineup.plan.claim.switched("off"),
        rules,
        lineup.blocks(slots, schedules.fixed_seeds),
    )


def _needs_census(lineup: Lineup) -> bool:
    policy, target = lineup.plan.terms.policy, lineup.plan.claim.target
    return bool(policy.census) or lineup.dormant or target not in (None, SCORE)


def _caveats(lineup: Lineup) -> Iterator[str]:
    """What a pass would seem to say, and does not."""
    plan, claim = lineup.plan, lineup.plan.claim
    if claim.target and lineup.unchanged:
        yield (
            f"The claim about {claim.target} is untested: the bot in {plan.folder} builds to the "
            "baseline's very bytes. If new code is switched off, register its switch."
        )
    if lineup.committed == lineup.off != lineup.on:
        later = " Only its target is judged until it is switched on." * lineup.dormant
        yield f"{' and '.join(claim.switch)} is committed off, so the change does not ship.{later}"


def _ask_for_registration() -> GateResult:
    paste = Detail(
        title=f"Fill this in as {CHANGES_FOLDER}/NAME.yaml, or run the command",
        text=registration_file(["SWITCH"], "KPI"),
        command="gatekeeper register NAME --switch SWITCH --kpi KPI",
    )
    summary = "the bot changes, and the policy asks for a registration that says what for"
    return GateResult(name="registration", verdict="fail", summary=summary, details=(paste,))
