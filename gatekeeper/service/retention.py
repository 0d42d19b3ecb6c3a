"""Removing old games. Reports, attempts, builds and the evidence against a change all stay."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from gatekeeper.games.jobs import JOB, RECORD, Build, Built, GameRecord, Job, Match, Play, Record
from gatekeeper.games.play import SIDES
from gatekeeper.runs import history
from gatekeeper.runs.plan import Bot, Switched
from gatekeeper.store.store import Store
from gatekeeper.store.tables import inbox, records

DAY = 24 * 3600
REDELIVERY_DAYS = 7
"""For so long, GitHub can be asked to send a webhook again."""
BATCH = 500


@dataclass(frozen=True)
class Collected:
    games: int
    bytes: int
    kept_as_evidence: int


def collect(store: Store, days: int) -> Collected:
    """A game that is removed and wanted again is played again, with the same result."""
    before = time.time() - days * DAY
    evidence = _evidence(store)
    doomed, loose, held, spared = [], set[str](), set[str](), 0
    for job, record, created_at in _stored(store):
        if isinstance(job, Play) and isinstance(record, GameRecord) and created_at < before:
            if not record.faults and job.match not in evidence:
                doomed.append(job.key)
                loose.update(record.outputs)
                continue
            spared += 1
        # Games that went alike share their blobs.
        held.update(record.outputs)
    # Records go first, so that an interruption leaves none without its replay.
    for start in range(0, len(doomed), BATCH):
        with store.db.begin() as connection:
            connection.execute(
                records.delete().where(records.c.key.in_(doomed[start : start + BATCH]))
            )
    freed = 0
    for name in loose - held:
        if name in store.blobs:
            freed += store.blobs.path(name).stat().st_size
            store.blobs.path(name).unlink()
    with store.db.begin() as connection:
        old = inbox.c.created_at < time.time() - REDELIVERY_DAYS * DAY
        connection.execute(inbox.delete().where(inbox.c.due_at.is_(None), old))
    return Collected(len(doomed), freed, spared)


def _evidence(store: Store) -> set[Match]:
    """Every game of a candidate that has not passed, and its twin."""
    artifacts, matches = defaultdict(set), []
    for job, record, _ in _stored(store):
        if isinstance(job, Build) and isinstance(record, Built):
            artifacts[job.source].add(record.artifact)
        elif isinstance(job, Play):
            matches.append(job.match)
    baselines_of: dict[str, set[str]] = {}
    for run in history.every(store):
        if run.state in ("pass", "cancelled"):
            continue
        plan = run.plan
        switched = (
            (plan.switched.off, plan.switched.on) if isinstance(plan.switched, Switched) else ()
        )
        baselines = artifacts[plan.baseline.source] if isinstance(plan.baseline, Bot) else set()
        bots = (bot for bot in (plan.candidate, *switched) if isinstance(bot, Bot))
        tested = {artifact for bot in bots for artifact in artifacts[bot.source]}
        if run.report and run.report.attempt:
            tested.add(run.report.attempt.candidate)
        for artifact in tested - baselines:
            baselines_of.setdefault(artifact, set()).update(baselines)
    return {
        match.model_copy(update={side.lower(): arm})
        for match in matches
        for side in SIDES
        if (artifact := match.artifact(side)) in baselines_of
        for arm in (artifact, *baselines_of[artifact])
    }


def _stored(store: Store) -> Iterator[tuple[Job, Record, float]]:
    query = sa.select(*records.c["job", "record", "created_at"]).execution_options(yield_per=BATCH)
    with store.db.connect() as connection:
        for job, record, created_at in connection.execute(query):
            yield JOB.validate_json(job), RECORD.validate_json(record), created_at
