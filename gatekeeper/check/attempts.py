"""The attempt ledger. It keeps a change from being tested again and again until it is lucky.

Each row is the result of one run. An attempt is the rows of one change under one number, and its
evidence is what the gates of its latest rows have kept.
"""

import json
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from gatekeeper.arena.results import GateResult, Verdict
from gatekeeper.change.edits import CodeEdit
from gatekeeper.store.store import Store, inserted_id
from gatekeeper.store.tables import attempts
from gatekeeper.values import Value

MAX_EXTENSIONS = 4

_counting = threading.Lock()


class AttemptKey(Value):
    """What tells one change from another, and one base from the next."""

    repository: str
    name: str
    claim: str
    baseline: str
    candidate: str
    candidate_code: str
    head_code: str
    baseline_code: str | None = None
    edit: CodeEdit | None = None
    """Rows that were stored before migration 0006 lack `baseline_code` and `edit`."""
    more: str | None = None
    """A token for a request for more games, so that the request is met only once."""
    releasing: bool = False
    """A release's attempts are counted apart from those of changes."""
    divided: bool = False
    """Whether the change has several claims. Equal builds may then hide unequal dormant code."""

    @property
    def base(self) -> tuple[str, str | None]:
        """The baseline's artifact and code, since equal builds can differ in dormant code."""
        return self.baseline, self.baseline_code


class EarlierAttempt(Value):
    number: int
    verdict: Verdict
    candidate: str
    baseline: str = ""
    extensions: int = 0
    reason: str = ""


class Attempt(Value):
    row: int = 0
    """Its row in the ledger, once it has been counted."""
    number: int
    candidate: str
    """The artifact whose games decide. It is an earlier one if only comments have changed."""
    earlier: tuple[EarlierAttempt, ...]
    """Every other result of this change, in this attempt and in those before it."""
    first_baseline: str = ""
    """The baseline that the attempt began on. Its seeds are kept, so a new base is no new draw."""
    extensions: int = 0
    extended: bool = False
    """Whether this run's request for more games is met."""
    evidence: dict[str, str] = Field(default_factory=dict)
    """For each gate, the blob of what the attempt had played before this run."""


class _Row(AttemptKey):
    id: int
    lineage: str
    number: int
    verdict: Verdict
    reason: str = ""
    extensions: int = 0
    evidence: dict[str, str] = Field(default_factory=dict)


def enter(store: Store, key: AttemptKey) -> Attempt:
    """Find the attempt that this run repeats, or else the next one. Nothing is stored yet."""
    with store.db.connect() as connection:
        return _find(connection, key)[0]


def count(
    store: Store,
    key: AttemptKey,
    attempt: Attempt,
    decider: GateResult,
    results: Sequence[GateResult],
) -> Attempt | None:
    """Record a result. Return None if another run has used the attempt in the meantime."""
    with _counting, store.db.begin() as connection:
        played = key.model_dump() | {"candidate": attempt.candidate}
        columns = {name: played[name] for name in played.keys() & attempts.c.keys()}
        new = attempts.insert().values(**columns, lineage="", created_at=time.time())
        # Written first, so that SQLite holds its lock while the ledger is read again.
        row = inserted_id(connection.execute(new))
        now, lineage = _find(connection, key)
        if now.model_copy(update={"earlier": attempt.earlier}) != attempt:
            connection.rollback()
            return None
        found = {"number": now.number, "verdict": decider.verdict, "lineage": lineage}
        evidence = {it.name: it.evidence for it in results if it.evidence}
        kept = {"reason": decider.summary, "extensions": attempt.extensions, "evidence": evidence}
        # The body repeats the columns and is read in their place, as only it has a checksum.
        body = json.dumps(played | found | kept)
        connection.execute(attempts.update().filter_by(id=row).values(**found, body=body))
    return now.model_copy(update={"row": row})


def export(store: Store, row: int) -> tuple[list[dict[str, Any]], set[str]]:
    """Return the rows of the change that a row belongs to, and the blobs of their evidence."""
    with store.db.connect() as connection:
        own = connection.execute(attempts.select().filter_by(id=row)).one()
        query = attempts.select().filter_by(repository=own.repository, lineage=own.lineage)
        rows = [it._asdict() for it in connection.execute(query.order_by(attempts.c.id))]
    bodies = (json.loads(it["body"] or "{}") for it in rows)
    return rows, {blob for body in bodies for blob in body.get("evidence", {}).values()}


def adopt(store: Store, repository: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Add the rows that another store exported, except those that are here already."""
    with _counting, store.db.begin() as connection:
        known = set(connection.scalars(sa.select(attempts.c.created_at)))
        for row in (it for it in rows if it["created_at"] not in known):
            columns = {name: row[name] for name in row.keys() - {"id"}}
            connection.execute(attempts.insert(), columns | {"repository": repository})


def _find(connection: sa.Connection, key: AttemptKey) -> tuple[Attempt, str]:
    """Return the key's attempt and its lineage, which is the name of the change in the ledger."""
    rows = _open_rows(connection, key)
    same_bot = [it for it in rows if _same_bot(it, key)]
    # On one baseline, another bot is another change, however alike the two edits read.
    ambiguous = any(
        it.base == key.base and _same_edit(it, key) for it in rows if it not in same_bot
    )
    same_change = [it for it in rows if _same_change(it, key, by_edit=not ambiguous)]
    # A change keeps its attempts when it is renamed, and a name keeps them when its code changes.
    lineages = {it.lineage for it in rows if it.name == key.name} | {
        it.lineage for it in same_bot + same_change
    }
    shown = [it for it in rows if it.lineage in lineages]
    repeated = max((it.number for it in same_change if it.claim == key.claim), default=0)
    own = [it for it in same_change if (it.claim, it.number) == (key.claim, repeated)]
    if not own or _has_become_harmful(own, key):
        repeated, own = max((it.number for it in shown), default=0) + 1, []
    extensions = own[-1].extensions if own else 0
    asks = key.more not in (None, *(it.more for it in own))
    extended = asks and bool(own) and own[-1].verdict == "inconclusive"
    extended &= extensions < MAX_EXTENSIONS
    identical = (it for it in same_bot if (it.claim, it.baseline) == (key.claim, key.baseline))
    candidate = next((it.candidate for it in identical), key.candidate)
    results = {(it.number, it.baseline, it.candidate, it.extensions): it for it in shown}
    results.pop((repeated, key.baseline, candidate, extensions + extended), None)
    attempt = Attempt(
        number=repeated,
        candidate=candidate,
        earlier=[it.model_dump(include={*EarlierAttempt.model_fields}) for it in results.values()],
        first_baseline=next((it.baseline for it in own if it.edit), key.baseline),
        extensions=extensions + extended,
        extended=extended,
        evidence={gate: blob for it in own for gate, blob in it.evidence.items()},
    )
    return attempt, shown[-1].lineage if shown else key.name


def _same_bot(row: _Row, key: AttemptKey) -> bool:
    same_build = row.candidate == key.candidate and not key.divided
    return same_build or row.candidate_code == key.candidate_code


def _same_change(row: _Row, key: AttemptKey, by_edit: bool) -> bool:
    """Whether the row is of this change. On another baseline, that takes the same edit."""
    same_bot = _same_bot(row, key)
    if row.baseline == key.baseline and same_bot:
        return True
    if row.edit and by_edit:
        return _same_edit(row, key)
    return (not row.edit or _same_edit(row, key)) and (same_bot or row.head_code == key.head_code)


def _same_edit(row: _Row, key: AttemptKey) -> bool:
    return bool(row.edit and key.edit and row.edit.is_like(key.edit))


def _has_become_harmful(own: Sequence[_Row], key: AttemptKey) -> bool:
    """Whether a base has overturned the pass. The next base then needs a new attempt."""
    last = own[-1]
    overturned = (
        last.verdict == "fail" and last.evidence and any(it.verdict == "pass" for it in own)
    )
    return bool(overturned and last.base != key.base)


def _open_rows(connection: sa.Connection, key: AttemptKey) -> list[_Row]:
    """Load the rows of unmerged changes. Once a candidate is a baseline, its name is free again."""
    query = attempts.select().filter_by(repository=key.repository).order_by(attempts.c.id.desc())
    later_baselines, landed, kept = {key.baseline}, set(), []
    for columns in connection.execute(query).mappings():
        row = {**columns, **json.loads(columns["body"] or "{}")}
        if row.get("releasing", False) != key.releasing:
            continue
        if row["candidate"] in later_baselines:
            landed.add(row["lineage"])
        if row["number"] and (row["lineage"] not in landed or row["baseline"] == key.baseline):
            kept.append(_Row(**{name: row[name] for name in _Row.model_fields.keys() & row.keys()}))
        later_baselines.add(row["baseline"])
    return kept[::-1]
