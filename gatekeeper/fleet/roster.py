"""Which workers there are, and which of them may have jobs."""

import logging
import platform
import time
from collections.abc import Callable

import sqlalchemy as sa

from gatekeeper.fleet.wire import Engine, Greeting, TurnedAway, Worker
from gatekeeper.games.jobs import JOB
from gatekeeper.games.registry import runs_natively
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
        self._lacks: dict[str, dict[str, str]] = {}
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

    def greet(self, greeting: Greeting) -> None:
        self.admit(greeting)
        self._lacks[greeting.name] = greeting.lacks

    def lack(self, worker: Worker, game: str) -> str | None:
        """Why the worker cannot play a game. Empty if it can, and None if it has yet to test it."""
        if not runs_natively(game):
            return ""
        if not worker.runs_commands:
            return "it was not started with GATEKEEPER_RUN_COMMANDS=true"
        # A bot that is built for one processor would crash on another, and be blamed for that.
        if worker.processor != platform.machine():
            return f"its processor is {worker.processor}, and the service's is {platform.machine()}"
        return self._lacks.get(worker.name, {}).get(game)

    def able(self, game: str) -> list[Worker]:
        return [worker for worker in self.alive() if self.lack(worker, game) == ""]

    def refusal(self, game: str) -> str:
        """The workers' reasons, if some are alive and every one of them has refused the game."""
        lacks = {worker.name: self.lack(worker, game) for worker in self.alive()}
        if not (lacks and all(lacks.values())):
            return ""
        reasons = (f"{name}: {lack}" for name, lack in sorted(lacks.items()))
        return "\n\n".join(["no worker can play this game", *reasons])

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
