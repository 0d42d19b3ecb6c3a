"""Stored runs. A run's report is the one value behind the terminal, the check and the JSON."""

import json
import time
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import TypeAdapter

from gatekeeper.arena.results import GateResult, Verdict
from gatekeeper.change.plan import Plan, Request
from gatekeeper.check.attempts import MAX_EXTENSIONS, Attempt
from gatekeeper.check.presence import is_played
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Match, Play
from gatekeeper.gates.census.gate import Census
from gatekeeper.gates.census.sample import BlockResult, scores_by_opponent
from gatekeeper.gates.registration import Registration
from gatekeeper.jobs.loop import GameCount
from gatekeeper.store.store import Store, inserted_id
from gatekeeper.store.tables import records, runs
from gatekeeper.values import Value

TIMED_GAMES = 2000


class Report(Value):
    verdict: Verdict
    reason: str
    partial: bool
    """Whether gates were left out on request, so that a pass is not a pass of the policy."""
    gates: tuple[GateResult, ...]
    not_run: tuple[str, ...]
    games: GameCount
    run: int
    request: Request
    policy: str
    policy_digest: str
    registration: Registration | None
    registration_name: str | None
    attempt: Attempt | None
    out_of_attempts: bool
    needs_approval: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    listing: str | None = None
    """The blob that lists its games."""
    parts: dict[str, Registration] = {}  # noqa: RUF012 (pydantic copies defaults)
    """The registrations by name, if the change has several."""
    releasing: bool = False

    @property
    def can_go_on(self) -> bool:
        """Whether more games could settle it."""
        unsettled = [it for it in self.gates if it.verdict != "pass"]
        census = all(it.name.startswith(Census.name) and it.evidence for it in unsettled)
        left = self.attempt and self.attempt.extensions < MAX_EXTENSIONS
        return self.verdict == "inconclusive" and bool(unsettled and census and left)


@dataclass(frozen=True)
class Run:
    id: int
    plan: Plan
    created_at: float
    cancelled: bool = False
    report: Report | None = None
    running: bool = False

    @property
    def state(self) -> str:
        if self.cancelled:
            return "cancelled"
        if self.report:
            return self.report.verdict
        return "running" if self.running else "unfinished"


def start(store: Store, plan: Plan) -> Run:
    """Store the plan before any game is played, so that its rules cannot change."""
    now = time.time()
    insert = runs.insert().values(
        repository=plan.request.repository, policy_digest=plan.terms.digest, plan="", created_at=now
    )
    with store.db.begin() as connection:
        number = inserted_id(connection.execute(insert))
        command = plan.request.command or f"gatekeeper check --run {number}"
        plan = plan.model_copy(
            update={"request": plan.request.model_copy(update={"command": command})}
        )
        connection.execute(runs.update().filter_by(id=number).values(plan=plan.model_dump_json()))
    return Run(number, plan, now)


def finish(store: Store, report: Report) -> None:
    _update(store, report.run, report=report.model_dump_json())


def cancel(store: Store, run_id: int) -> None:
    """Mark the run as cancelled. The process that plays it stops within a second."""
    _update(store, run_id, cancelled=True)


def is_cancelled(store: Store, run_id: int) -> bool:
    with store.db.connect() as connection:
        return bool(connection.scalar(sa.select(runs.c.cancelled).where(runs.c.id == run_id)))


def get(store: Store, run_id: int) -> Run:
    for run in _select(store, runs.select().where(runs.c.id == run_id)):
        return run
    raise BadInput(f"There is no run {run_id}. See `gatekeeper runs list`.")


def latest(
    store: Store, limit: int, repository: str | None = None, before: int | None = None
) -> list[Run]:
    query = runs.select().order_by(runs.c.id.desc()).limit(limit)
    if before:
        query = query.where(runs.c.id < before)
    return _select(store, query.where(runs.c.repository == repository) if repository else query)


def baseline_scores(store: Store, repository: str) -> dict[str, tuple[float, float]]:
    """The baseline's score on each side against each opponent, in the latest census."""
    reports = (run.report for run in latest(store, 20, repository) if run.report)
    kept = (it.evidence for report in reports for it in report.gates if it.name == Census.name)
    if not (blob := next((it for it in kept if it and it in store.blobs), None)):
        return {}
    return scores_by_opponent(TypeAdapter(list[BlockResult]).validate_json(store.blobs.get(blob)))


def seconds_a_game(store: Store, repository: str) -> float | None:
    reports = (run.report for run in latest(store, 5, repository) if run.report)
    return next(filter(None, (report.games.seconds_each for report in reports)), None)


def timed_games(store: Store, artifacts: Collection[str]) -> list[tuple[Match, float]]:
    """The latest stored games of any of these bots, with the seconds that each took."""
    played = (records.c.job.like(f'{{"kind":"play"%{artifact}%') for artifact in artifacts)
    query = sa.select(records.c.job, records.c.record).where(sa.or_(sa.false(), *played))
    with store.db.connect() as connection:
        return [
            (Play.model_validate_json(job).match, json.loads(record)["seconds"])
            for job, record in connection.execute(
                query.order_by(records.c.created_at.desc()).limit(TIMED_GAMES)
            )
        ]


def _update(store: Store, run_id: int, **values: object) -> None:
    with store.db.begin() as connection:
        connection.execute(runs.update().where(runs.c.id == run_id).values(**values))


def _select(store: Store, query: sa.Executable) -> list[Run]:
    with store.db.connect() as connection:
        return [
            Run(
                row.id,
                Plan.model_validate_json(row.plan),
                row.created_at,
                row.cancelled,
                Report.model_validate_json(row.report) if row.report else None,
                running=not row.report and is_played(store, row.id),
            )
            for row in connection.execute(query)
        ]
