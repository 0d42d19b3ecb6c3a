"""The service's side of `check --server`: jobs for runs that are judged elsewhere.

Such a run brings its own seeds, so it can never preview the service's confirmation games.
"""

import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field

from gatekeeper.fleet.wire import Order, OrderStatus, TurnedAway
from gatekeeper.games.jobs import Record
from gatekeeper.games.registry import NATIVE_REFUSAL, runs_natively
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.guarded import Reply

WAIT_SECONDS = 0.25


@dataclass
class _Caller:
    futures: dict[str, Future[Record]] = field(default_factory=dict)
    heard_at: float = 0


class RemoteOrders:
    def __init__(self, executor: Executor, lease_seconds: float):
        self._executor = executor
        self._lease_seconds = lease_seconds
        self._callers: dict[str, _Caller] = {}
        self._lock = threading.Lock()

    def serve(self, caller: str, order: Order) -> OrderStatus:
        """Waits a moment for a job to finish."""
        if any(runs_natively(job.game) for job in order.jobs):
            raise TurnedAway(NATIVE_REFUSAL)
        store = self._executor.store
        order.inputs.unpack(store.blobs)
        missing = {name for job in order.jobs for name in job.inputs if name not in store.blobs}
        replies = {}
        with self._lock:
            known = self._callers.setdefault(caller, _Caller())
            known.heard_at = time.monotonic()
            self._withdraw(known, keep={job.key for job in order.jobs})
            for job in order.jobs:
                if job.key in known.futures or missing.intersection(job.inputs):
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

    def drop_silent(self) -> None:
        with self._lock:
            for caller, known in list(self._callers.items()):
                if time.monotonic() - known.heard_at > self._lease_seconds:
                    self._withdraw(self._callers.pop(caller), keep=set())

    def _withdraw(self, known: _Caller, keep: set[str]) -> None:
        for key in known.futures.keys() - keep:
            self._executor.withdraw(key, known.futures.pop(key))
