"""The executor of `check --server`: the run is judged here, and its jobs are done there."""

import secrets
import time
from contextlib import ExitStack, suppress
from typing import Self

from gatekeeper.change.workspace import Workspace
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.fleet.client import ServiceClient, Unreachable
from gatekeeper.fleet.wire import Engine, Order, OrderStatus, Parcel, checked, worker_token
from gatekeeper.games.jobs import Job
from gatekeeper.games.protocol import Game
from gatekeeper.games.registry import NATIVE_REFUSAL, runs_natively
from gatekeeper.jobs.background import Repeating
from gatekeeper.jobs.executor import Executor


class RemoteExecutor(Executor):
    def __init__(self, workspace: Workspace, url: str, game: Game):
        if runs_natively(game.rules_version()):
            raise BadInput(NATIVE_REFUSAL)
        super().__init__(workspace.store)
        self._settings = workspace.settings
        self._client = ServiceClient(url, worker_token(workspace.settings))
        self._engine = Engine.of(game)
        self._name = secrets.token_hex(16)
        self._status = self._order([], ())
        self._heard_at = time.monotonic()
        self._ordering = Repeating(self._exchange, self._settings.retry_seconds)
        self._open = ExitStack()

    @property
    def capacity(self) -> int:
        return self._status.capacity

    @property
    def jobs(self) -> int:
        return self.capacity // 2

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
        order = Order(engine=self._engine, jobs=tuple(jobs), inputs=parcel)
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
            # A service that restarts is waited for.
            if not isinstance(error, Unreachable) or silent > 2 * self._settings.lease_seconds:
                for job in jobs:
                    self.fail(job, str(error))
            return False
        self._heard_at = time.monotonic()
        return bool(jobs)
