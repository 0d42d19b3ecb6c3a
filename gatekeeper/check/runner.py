"""Taking a stored run to its report."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from gatekeeper.arena.measuring import Measurements
from gatekeeper.arena.results import Detail, GateResult
from gatekeeper.arena.schedules import SEED_SECRET
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import attempts, history
from gatekeeper.check.evaluation import Evaluation
from gatekeeper.check.following import Follower
from gatekeeper.check.history import Report, Run
from gatekeeper.check.listing import GameRecorder
from gatekeeper.check.owed import verdict
from gatekeeper.check.policy_edit import review_policy
from gatekeeper.check.presence import playing
from gatekeeper.games.jobs import Record
from gatekeeper.gates.census.gate import Census
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.loop import POLL_SECONDS, Loop, Progress
from gatekeeper.jobs.steps import CutShort, Need

_NOTHING_MORE = (
    "--more does nothing here. It only adds games to an inconclusive census, up to "
    f"{attempts.MAX_EXTENSIONS} times in an attempt."
)


def execute(
    run: Run,
    workspace: Workspace,
    executor: Executor,
    watch: Callable[[Progress], None] = lambda _: None,
    budget: float | None = None,
    secret: str | None = None,
    warnings: Sequence[str] = (),
) -> Report:
    """Judge a stored run and store its report. Calling it again resumes an interrupted run.

    `secret` replaces the store's secret for seeds, where the store may not last.
    """
    with playing(workspace.store, run.id):
        report = _judge(run, workspace, executor, watch, budget, secret, warnings)
        history.finish(workspace.store, report)
    return report


def _judge(
    run: Run,
    workspace: Workspace,
    executor: Executor,
    watch: Callable[[Progress], None],
    budget: float | None,
    secret: str | None,
    warnings: Sequence[str],
) -> Report:
    store, plan = workspace.store, run.plan
    started = ask_at = time.monotonic()

    def supervise(progress: Progress) -> None:
        nonlocal ask_at
        watch(follower.follow(progress))
        position = progress.position
        reached = f"at {position.done} of {position.total}; finished games are kept for next time"
        if budget is not None and time.monotonic() - started > budget:
            raise CutShort(f"the budget ran out in the {position.stage} stage, {reached}")
        # A fleet finishes hundreds of games a second, and the database need not be asked for each.
        if time.monotonic() >= ask_at:
            ask_at = time.monotonic() + POLL_SECONDS
            if history.is_cancelled(store, run.id):
                raise CutShort(f"the run was cancelled in the {position.stage} stage, {reached}")

    def note(need: Need, records: list[Record]) -> None:
        measurements.note(need, records)
        recorder.note(need, records)
        follower.note(need, records)

    secret = secret or store.secret(SEED_SECRET)
    reviewed = [review_policy(plan, plan.proposed, workspace, executor)] if plan.proposed else []
    while True:
        measurements, attempt = Measurements(), None
        recorder = GameRecorder(plan, measurements)
        follower = Follower(run, store, executor, measurements)
        evaluation = Evaluation(
            plan,
            workspace,
            secret,
            partial(attempts.enter, store),
            follower.expect,
            follower.concluded,
        )
        loop = Loop(executor, supervise, note=note)
        try:
            outcome = loop.run(evaluation.steps(*reviewed))
        except KeyboardInterrupt:
            follower.save()
            raise
        decider = verdict(outcome.owed, outcome.results, plan.request)
        # If a run that overlapped this one has taken its attempt, this one is judged as the next.
        spent = outcome.attempt
        if not spent or (attempt := attempts.count(store, *spent, decider, outcome.results)):
            break
    outcome = follower.close(outcome)
    if plan.request.more and not (workspace.host.gates_merges or (attempt and attempt.extended)):
        warnings = (_NOTHING_MORE, *warnings)
    return Report(
        verdict=decider.verdict,
        reason=decider.summary,
        partial=bool(plan.request.only),
        gates=_showing(plan.new_kpi, outcome.results),
        not_run=outcome.not_run,
        games=loop.games,
        run=run.id,
        request=plan.request,
        policy=plan.terms.origin,
        policy_digest=plan.terms.digest,
        registration=plan.registration,
        registration_name=plan.registration_name,
        parts={it.name: it.claim for it in plan.parts},
        releasing=plan.releasing,
        attempt=attempt,
        out_of_attempts=outcome.out_of_attempts,
        needs_approval=outcome.needs_approval,
        warnings=(*plan.warnings, *outcome.warnings, *warnings),
        listing=recorder.save(store.blobs, spent_attempt=bool(attempt)),
    )


def _showing(code: Detail | None, results: Sequence[GateResult]) -> list[GateResult]:
    """Attach a new KPI's code to each census, since that is where a target is judged."""
    return [
        it.model_copy(update={"details": (*it.details, code)})
        if code and it.name.startswith(Census.name)
        else it
        for it in results
    ]
