"""Both sides of `check --server`, whose run is judged on the caller's machine and played here.

Such a run brings its own seeds, so it can never preview the service's confirmation games.
"""

import secrets
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from typing import Self

from gatekeeper.change.workspace import Checkout, Workspace
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.fleet.client import ServiceClient, Unreachable
from gatekeeper.fleet.permission import commands_refusal
from gatekeeper.fleet.wire import (
    Engine,
    Order,
    OrderStatus,
    Parcel,
    TurnedAway,
    checked,
    worker_token,
)
from gatekeeper.games.jobs import Build, Job, Record
from gatekeeper.games.protocol import Game
from gatekeeper.games.registry import blobs_needed, runs_natively
from gatekeeper.jobs.background import Repeating
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.guarded import Reply
from gatekeeper.releases.release import Release
from gatekeeper.settings import Settings

WAIT_SECONDS = 0.25


class RemoteExecutor(Executor):
    def __init__(self, workspace: Workspace, url: str, game: Game):
        super().__init__(workspace.store)
        self._settings = workspace.settings
        self._client = ServiceClient(url, worker_token(workspace.settings))
        self._engine = Engine.of(game)
        with Checkout(workspace) as here:
            self._repository = here.github_name
        self._name = secrets.token_hex(16)
        self._status = self._order([], ())
        self._heard_at = time.monotonic()
        self._ordering = Repeating(self._exchange, self._settings.retry_seconds)
        self._open = ExitStack()

    @property
    def capacity(self) -> int:
        return self._status.capacity

    def find(self, job: Job) -> Record | None:
        """Commands that ran on this machine may give other results, so the service is asked."""
        return None if runs_natively(job.game) else super().find(job)

    def keeps(self, job: Job, record: Record) -> bool:
        """A worker's native build may not run on this machine."""
        return not (isinstance(job, Build) and runs_natively(job.game))

    def dispatch(self, job: Job) -> None:
        self._ordering.wake()

    def __enter__(self) -> Self:
        self._open.callback(self._client.close)
        self._open.callback(self._withdraw_all)
        self._open.enter_context(self._ordering)
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def _order(self, jobs: list[Job], inputs: tuple[str, ...]) -> OrderStatus:
        parcel = Parcel(blobs={name: checked(self.store.blobs, name) for name in inputs})
        order = Order(
            engine=self._engine, repository=self._repository, jobs=tuple(jobs), inputs=parcel
        )
        return self._client.order(self._name, order)

    def _withdraw_all(self) -> None:
        with suppress(BadInput, MachineFault):
            self._order([], ())

    def _exchange(self) -> bool:
        jobs = self.all_wanted()
        try:
            # One input at a time keeps each request within the service's limit.
            self._status = self._order(jobs, self._status.missing[:1])
            for job in jobs:
                if (reply := self._status.replies.get(job.key)) and reply.record:
                    self._client.download(reply.record.outputs, self.store.blobs)
                    self.finish(job, reply.record)
                elif reply:
                    self.fail(job, str(reply.fault))
        except Exception as error:
            silent = time.monotonic() - self._heard_at
            # A short silence is waited out, since the service may be restarting.
            if not isinstance(error, Unreachable) or silent > 2 * self._settings.lease_seconds:
                for job in jobs:
                    self.fail(job, str(error))
            return False
        self._heard_at = time.monotonic()
        return bool(jobs)


def shipped_by_service(here: Checkout, url: str) -> tuple[Release, ...]:
    """The service's latest releases of this repository. Their sources are fetched too."""
    workspace = here.workspace
    with closing(ServiceClient(url, worker_token(workspace.settings))) as client:
        releases = client.shipped(here.github_name)
        client.download((it.bot.source for it in releases), workspace.store.blobs)
    return releases


@dataclass
class _Caller:
    futures: dict[str, Future[Record]] = field(default_factory=dict)
    heard_at: float = 0


class RemoteOrders:
    """The service's side, which hands callers' jobs to its own executor."""

    def __init__(self, executor: Executor, engine: Engine, settings: Settings):
        self._executor = executor
        self._engine = engine
        self._settings = settings
        self._callers: dict[str, _Caller] = {}
        self._lock = threading.Lock()

    def serve(self, caller: str, order: Order) -> OrderStatus:
        """Takes the order, and waits a moment for one of its jobs to finish. Raises TurnedAway."""
        self._admit(order)
        store = self._executor.store
        order.inputs.unpack(store.blobs)
        needed = {name for job in order.jobs for name in blobs_needed(job)}
        missing = {name for name in needed if name not in store.blobs}
        replies = {}
        with self._lock:
            known = self._callers.setdefault(caller, _Caller())
            known.heard_at = time.monotonic()
            self._withdraw(known, keep={job.key for job in order.jobs})
            for job in order.jobs:
                if job.key in known.futures or missing.intersection(blobs_needed(job)):
                    continue
                if record := store.find(job):
                    replies[job.key] = Reply(record=record)
                else:
                    known.futures[job.key] = self._executor.submit(job)
            futures = known.futures.copy()
        wait(futures.values(), 0 if replies or missing else WAIT_SECONDS, FIRST_COMPLETED)
        for key, future in futures.items():
            if future.done():
                fault = future.exception()
                replies[key] = Reply(fault=str(fault)) if fault else Reply(record=future.result())
        return OrderStatus(
            replies=replies, missing=tuple(missing), capacity=self._executor.capacity
        )

    @property
    def waiting(self) -> bool:
        """Whether any caller has a job here."""
        with self._lock:
            return any(known.futures for known in self._callers.values())

    def drop_silent(self) -> None:
        with self._lock:
            for caller, known in list(self._callers.items()):
                if time.monotonic() - known.heard_at > self._settings.lease_seconds:
                    self._withdraw(self._callers.pop(caller), keep=set())

    def _admit(self, order: Order) -> None:
        if not runs_natively(order.engine.rules):
            self._engine.require(order.engine)
        native = any(map(runs_natively, [order.engine.rules, *(job.game for job in order.jobs)]))
        if native and (refusal := commands_refusal(self._settings, order.repository)):
            raise TurnedAway(refusal)

    def _withdraw(self, known: _Caller, keep: set[str]) -> None:
        for key in known.futures.keys() - keep:
            self._executor.withdraw(key, known.futures.pop(key))
