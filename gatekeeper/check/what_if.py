"""Which stored verdicts another policy would have changed. No game is played, and nothing saved."""

from collections.abc import Callable
from functools import partial

from gatekeeper.arena.results import Verdict
from gatekeeper.arena.schedules import SEED_SECRET
from gatekeeper.change.plan import Plan, Terms
from gatekeeper.check import history
from gatekeeper.check.evaluation import Evaluation
from gatekeeper.check.ledger import Attempt, Entry
from gatekeeper.check.outcome import Report
from gatekeeper.games.jobs import Audit, Compare, Measure, Record
from gatekeeper.games.protocol import Game
from gatekeeper.games.registry import game_named
from gatekeeper.jobs.loop import drive
from gatekeeper.jobs.perform import perform
from gatekeeper.jobs.steps import CutShort, Need
from gatekeeper.store.store import Store
from gatekeeper.values import Value, digest

RECENT_RUNS = 20


class Rejudged(Value):
    run: int
    change: str
    before: Verdict
    after: Verdict | None
    """None where the other policy needs games that were never played."""
    reason: str

    def __str__(self) -> str:
        outcome = f"{self.before} -> {self.after}" if self.after != self.before else "no change"
        return (
            f"run {self.run}, {self.change}: {outcome if self.after else 'unknown'}; {self.reason}"
        )


def what_if(
    terms: Terms, repository: str, game: Game, store: Store, limit: int = RECENT_RUNS
) -> list[Rejudged]:
    """The latest run of each change that was judged on its games."""
    found: dict[str, Rejudged] = {}
    for run in history.latest(store, 10 * limit, repository):
        plan, report = run.plan, run.report
        if not report or report.partial or not report.games.played + report.games.reused:
            continue
        change = digest(plan.baseline, plan.candidate, plan.registration)
        if change not in found and len(found) < limit:
            changed = plan.model_copy(update={"terms": terms, "proposed": None})
            found[change] = _rejudge(changed, report, game, store)
    return list(found.values())


def retrace(
    plan: Plan, report: Report, game: Game, store: Store, gather: Callable[[Need], list[Record]]
) -> Evaluation:
    """Go through a finished run again, on the seeds of its own attempt."""

    def as_it_was(entry: Entry) -> Attempt:
        return report.attempt or Attempt(row=0, number=1, candidate=entry.candidate, earlier=())

    evaluation = Evaluation(plan, game, store.blobs, store.secret(SEED_SECRET), as_it_was)
    drive(evaluation.steps(), gather)
    return evaluation


def _rejudge(plan: Plan, report: Report, game: Game, store: Store) -> Rejudged:
    evaluation = retrace(plan, report, game, store, partial(stored, game, store))
    decider = evaluation.deciding()
    return Rejudged(
        run=report.run,
        change=plan.registration_name or plan.request.change,
        before=report.verdict,
        after=None if evaluation.cut_short else decider.verdict,
        reason=decider.summary,
    )


def stored(game: Game, store: Store, need: Need) -> list[Record]:
    records, blobs = [], store.blobs
    for job in need.jobs:
        record = store.find(job)
        if not record and not isinstance(job, Measure | Compare | Audit):
            raise CutShort(f"its {need.position.stage} stage needs games that were never played")
        records.append(record or perform(job, game_named(job.game, game, blobs.get), blobs))
    return records
