"""Taking a stored run to its report."""

import time
from collections.abc import Callable
from functools import partial

from gatekeeper.arena.schedules import SEED_SECRET
from gatekeeper.change.plan import Bot
from gatekeeper.check import history, ledger
from gatekeeper.check.evaluation import Evaluation
from gatekeeper.check.history import Run
from gatekeeper.check.listing import Lister
from gatekeeper.check.outcome import Report
from gatekeeper.check.policy_edit import review_policy
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.loop import POLL_SECONDS, Loop, Progress
from gatekeeper.jobs.steps import CutShort
from gatekeeper.releases.battles import ladder_of


def execute(
    run: Run,
    game: Game,
    executor: Executor,
    watch: Callable[[Progress], None] = lambda _: None,
    budget: float | None = None,
    secret: str | None = None,
) -> Report:
    """Calling it again for a run that was interrupted resumes that run.

    The seeds come from `secret` where the store cannot be trusted to keep one.
    """
    store, plan = executor.store, run.plan
    started = ask_at = time.monotonic()

    def supervise(progress: Progress) -> None:
        nonlocal ask_at
        watch(progress)
        position = progress.position
        reached = f"at {position.done} of {position.total}; finished games are kept for next time"
        if budget is not None and time.monotonic() - started > budget:
            raise CutShort(f"the budget ran out in the {position.stage} stage, {reached}")
        # A fleet finishes hundreds of games a second, and the database need not be asked for each.
        if time.monotonic() >= ask_at:
            ask_at = time.monotonic() + POLL_SECONDS
            if history.is_cancelled(store, run.id):
                raise CutShort(f"the run was cancelled in the {position.stage} stage, {reached}")

    secret = secret or store.secret(SEED_SECRET)
    evaluation = Evaluation(plan, game, store.blobs, secret, partial(ledger.enter, store))
    if plan.proposed:
        evaluation.results.append(review_policy(plan, plan.proposed, game, store))
    lister = Lister(plan)
    loop = Loop(executor, supervise, note=lister.note)
    loop.run(evaluation.steps())

    decider, trying = evaluation.deciding(), evaluation.trying
    attempt = trying.attempt if trying and trying.shown else None
    if attempt:
        ledger.count(store, attempt, decider.verdict)
    ladder = ladder_of(store, plan.request.repository)
    on_the_ladder = ladder.warnings(plan.baseline) if isinstance(plan.baseline, Bot) else ()
    report = Report(
        verdict=decider.verdict,
        reason=decider.summary,
        partial=bool(plan.request.only),
        gates=tuple(evaluation.results),
        not_run=tuple(evaluation.not_run),
        games=loop.games,
        run=run.id,
        request=plan.request,
        policy=plan.terms.origin,
        policy_digest=plan.terms.digest,
        registration=plan.registration,
        registration_name=plan.registration_name,
        attempt=attempt,
        out_of_attempts=bool(trying and trying.out_of_attempts),
        needs_approval=(*plan.needs_approval, *evaluation.needs_approval),
        warnings=(*plan.warnings, *evaluation.warnings, *on_the_ladder),
        listing=lister.save(store.blobs, evaluation.unfinished),
    )
    history.finish(store, report)
    return report
