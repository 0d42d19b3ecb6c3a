"""Which workers there are, and which of them may have jobs."""

import logging
import time
from collections.abc import Callable

import sqlalchemy as sa

from gatekeeper.fleet.wire import Engine, TurnedAway, Worker
from gatekeeper.games.jobs import JOB
from gatekeeper.store.store import Store
from gatekeeper.store.tables import banned_workers, distrusted_records, records

log = logging.getLogger(__name__)


class Roster:
    def __init__(
        self, store: Store, engine: Engine, lease_seconds: float, start_over: Callable[[str], None]
    ):
        self.engine = engine
        self._store = store
        self._lease_seconds = lease_seconds
        self._start_over = start_over
        self._seen: dict[str, tuple[Worker, float]] = {}
        with store.db.connect() as connection:
            self.banned = {r.name: r.reason for r in connection.execute(banned_workers.select())}

    def admit(self, worker: Worker) -> None:
        """Every request of a worker is a sign of life. Raises TurnedAway."""
        self.engine.require(worker.engine)
        if reason := self.banned.get(worker.name):
            raise TurnedAway(
                f"The worker {worker.name} gets no more jobs: {reason}. "
                "Check the machine, then start it under another --name."
            )
        self._seen[worker.name] = worker, time.monotonic()

    def alive(self) -> list[Worker]:
        since = time.monotonic() - self._lease_seconds
        seen = self._seen.copy().values()
        return [worker for worker, at in seen if at > since and worker.name not in self.banned]

    def ban(self, name: str, reason: str) -> None:
        """Sets the worker's records aside. `withdraw_verdicts` then redoes what rests on them."""
        if name in self.banned:
            return
        columns = distrusted_records.c.keys()
        theirs = sa.select(*records.c[*columns]).filter_by(worker=name)
        with self._store.db.begin() as connection:
            connection.execute(distrusted_records.insert().from_select(columns, theirs))
            dropped = connection.execute(records.delete().filter_by(worker=name)).rowcount
            row = {"name": name, "reason": reason, "pending": bool(dropped)}
            connection.execute(banned_workers.insert(), row)
        self.banned[name] = reason
        log.error("a worker was banned", extra={"worker": name, "why": reason, "dropped": dropped})

    def withdraw_verdicts(self) -> None:
        """Finishes each pending ban. It works from the store, so a crash only delays it."""
        with self._store.db.connect() as connection:
            pending = connection.execute(banned_workers.select().filter_by(pending=True)).all()
        for ban in pending:
            theirs = sa.select(distrusted_records.c.job).filter_by(worker=ban.name)
            with self._store.db.connect() as connection:
                jobs = map(JOB.validate_json, connection.scalars(theirs))
                bots = {blob for job in jobs for blob in job.inputs}
            self._store.forget_evidence(bots)
            self._start_over(f"the games of the worker {ban.name} cannot be trusted: {ban.reason}")
            with self._store.db.begin() as connection:
                this = banned_workers.update().filter_by(name=ban.name)
                connection.execute(this.values(pending=False))
