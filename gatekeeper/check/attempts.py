"""The attempt ledger. It keeps a change from being tested again and again until it is lucky.

Each row is the result of one run. An attempt is the rows of one change under one number, and its
evidence is what the gates of its latest rows have kept.
"""

import json
import threading
import time
from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import Field

from gatekeeper.arena.results import GateResult, Verdict
from gatekeeper.store.store import Store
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
    edit: str | None = None
    """Rows from before revision 0006 have none."""
    more: str | None = None
    """Names a request for more games, so that it is met only once."""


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
    """The artifact whose games decide: an earlier one, where only comments have changed."""
    earlier: tuple[EarlierAttempt, ...]
    """Every other result of this change, in this attempt and in those before it."""
    extensions: int = 0
    evidence: dict[str, str] = Field(default_factory=dict)
    """By gate, what the attempt had played before this run."""


class _Row(AttemptKey):
    id: int
    lineage: str
    number: int
    verdict: Verdict
    reason: str = ""
    extensions: int = 0
    evidence: dict[str, str] = Field(default_factory=dict)


def enter(store: Store, key: AttemptKey) -> Attempt:
    """The attempt that this is a repeat of, or else the next one. Nothing is stored yet."""
    with store.db.connect() as connection:
        return _find(connection, key)[0]


def count(
    store: Store,
    key: AttemptKey,
    attempt: Attempt,
    decider: GateResult,
    results: Sequence[GateResult],
) -> Attempt | None:
    """Enters a result. None if another run has used that number or those games meanwhile."""
    with _counting, store.db.begin() as connection:
        evidence = {it.name: it.evidence for it in results if it.evidence}
        body = {"reason": decider.summary, "extensions": attempt.extensions, "evidence": evidence}
        new = attempts.insert().values(
            **key.model_dump(exclude={"edit", "more", "candidate"}),
            candidate=attempt.candidate,
            body=json.dumps(body | key.model_dump(include={"edit", "more"})),
            lineage="",
            created_at=time.time(),
        )
        # Written first, so that SQLite holds its lock while the ledger is read again.
        row = connection.execute(new.returning(attempts.c.id)).scalar_one()
        now, lineage = _find(connection, key)
        if now.model_copy(update={"earlier": attempt.earlier}) != attempt:
            connection.rollback()
            return None
        update = attempts.update().filter_by(id=row)
        connection.execute(
            update.values(number=now.number, verdict=decider.verdict, lineage=lineage)
        )
    return now.model_copy(update={"row": row})


def _find(connection: sa.Connection, key: AttemptKey) -> tuple[Attempt, str]:
    """The attempt, and the lineage that it belongs to."""
    rows = _open_rows(connection, key)
    same_bot = [it for it in rows if _same_bot(it, key)]
    # On one baseline, another bot is another change, however alike the two edits read.
    ambiguous = any(
        it.baseline == key.baseline and it.edit == key.edit for it in rows if it not in same_bot
    )
    same_change = [it for it in rows if _same_change(it, key, by_edit=not ambiguous)]
    # Attempts follow a change to a new name, and a name to new code.
    lineages = {it.lineage for it in rows if it.name == key.name} | {
        it.lineage for it in same_bot + same_change
    }
    shown = [it for it in rows if it.lineage in lineages]
    repeated = max((it.number for it in same_change if it.claim == key.claim), default=0)
    own = [it for it in same_change if (it.claim, it.number) == (key.claim, repeated)]
    if not own or _has_become_harmful(own, key):
        repeated, own = max((it.number for it in shown), default=0) + 1, []
    extensions = own[-1].extensions if own else 0
    if (
        own
        and own[-1].verdict == "inconclusive"
        and key.more not in (None, *(it.more for it in own))
    ):
        extensions = min(extensions + 1, MAX_EXTENSIONS)
    results = {(it.number, it.baseline, it.extensions): it for it in shown}
    results.pop((repeated, key.baseline, extensions), None)
    identical = (it for it in same_bot if (it.claim, it.baseline) == (key.claim, key.baseline))
    attempt = Attempt(
        number=repeated,
        candidate=next((it.candidate for it in identical), key.candidate),
        earlier=[it.model_dump(include={*EarlierAttempt.model_fields}) for it in results.values()],
        extensions=extensions,
        evidence={gate: blob for it in own for gate, blob in it.evidence.items()},
    )
    return attempt, shown[-1].lineage if shown else key.name


def _same_bot(row: _Row, key: AttemptKey) -> bool:
    return row.candidate == key.candidate or row.candidate_code == key.candidate_code


def _same_change(row: _Row, key: AttemptKey, by_edit: bool) -> bool:
    """One bot is another change against another baseline, unless its edit is the same."""
    same_bot = _same_bot(row, key)
    if row.baseline == key.baseline and same_bot:
        return True
    if row.edit and by_edit:
        return row.edit == key.edit
    return row.edit in (None, key.edit) and (same_bot or row.head_code == key.head_code)


def _has_become_harmful(own: Sequence[_Row], key: AttemptKey) -> bool:
    """A pass that one base has overturned must be earned anew on the next, and not by luck."""
    last = own[-1]
    overturned = (
        last.verdict == "fail" and last.evidence and any(it.verdict == "pass" for it in own)
    )
    return bool(overturned and last.baseline != key.baseline)


def _open_rows(connection: sa.Connection, key: AttemptKey) -> list[_Row]:
    """A change is over once its candidate has become a baseline, and its name is free again."""
    query = attempts.select().filter_by(repository=key.repository).order_by(attempts.c.id.desc())
    later_baselines, landed, kept = {key.baseline}, set(), []
    for row in connection.execute(query).mappings():
        if row["candidate"] in later_baselines:
            landed.add(row["lineage"])
        if row["number"] and (row["lineage"] not in landed or row["baseline"] == key.baseline):
            columns = {name: row[name] for name in _Row.model_fields.keys() & row.keys()}
            kept.append(_Row.model_validate(columns | json.loads(row["body"] or "{}")))
        later_baselines.add(row["baseline"])
    return kept[::-1]
