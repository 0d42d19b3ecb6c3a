"""The attempt ledger. It keeps a change from being tested again and again until it is lucky."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import sqlalchemy as sa

from gatekeeper.arena.results import Verdict
from gatekeeper.store.store import Store
from gatekeeper.store.tables import attempts
from gatekeeper.values import Value


@dataclass(frozen=True)
class AttemptKey:
    repository: str
    name: str
    claim: str
    baseline: str
    candidate: str
    candidate_code: str
    head_code: str


class EarlierAttempt(Value):
    number: int
    verdict: Verdict
    candidate: str


class Attempt(Value):
    row: int
    number: int
    candidate: str
    """The artifact whose games decide: an earlier one, where only comments have changed."""
    earlier: tuple[EarlierAttempt, ...]


def enter(store: Store, entry: AttemptKey) -> Attempt:
    """The attempt that this is a repeat of, or else the next one."""
    with store.db.begin() as connection:
        query = attempts.select().where(attempts.c.repository == entry.repository)
        rows = _open(connection.execute(query.order_by(attempts.c.id)).all(), entry.baseline)
        same_bot = [
            row
            for row in rows
            if row.candidate == entry.candidate or row.candidate_code == entry.candidate_code
        ]
        same_change = same_bot + [row for row in rows if row.head_code == entry.head_code]
        # Attempts follow a change to a new name, and a name to new code.
        related = [row for row in rows if row.name == entry.name] + same_change
        lineages = {row.lineage for row in related} or {entry.name}
        shown = {row.number: row for row in rows if row.lineage in lineages and row.number}
        repeats = (row.number for row in same_change if row.claim == entry.claim and row.number)
        number = next(repeats, max(shown, default=0) + 1)

        identical = (r for r in same_bot if (r.claim, r.baseline) == (entry.claim, entry.baseline))
        candidate = next((row.candidate for row in identical), entry.candidate)
        new = attempts.insert().values(
            **asdict(replace(entry, candidate=candidate)),
            lineage=shown[max(shown)].lineage if shown else min(lineages),
            created_at=time.time(),
        )
        row_id = connection.execute(new.returning(attempts.c.id)).scalar_one()
    earlier = tuple(
        EarlierAttempt(number=other, verdict=row.verdict, candidate=row.candidate)
        for other, row in sorted(shown.items())
        if other != number
    )
    return Attempt(row=row_id, number=number, candidate=candidate, earlier=earlier)


def _open(rows: Sequence[sa.Row[Any]], baseline: str) -> list[sa.Row[Any]]:
    """A change is over once its candidate has become a baseline, and its name is free again."""
    later_baselines, landed, kept = {baseline}, set(), []
    for row in reversed(rows):
        if row.candidate in later_baselines:
            landed.add(row.lineage)
        if row.lineage not in landed or row.baseline == baseline:
            kept.append(row)
        later_baselines.add(row.baseline)
    return kept[::-1]


def count(store: Store, attempt: Attempt, verdict: Verdict) -> None:
    """An attempt counts once its games have been shown."""
    update = sa.update(attempts).where(attempts.c.id == attempt.row)
    with store.db.begin() as connection:
        connection.execute(update.values(number=attempt.number, verdict=verdict))
