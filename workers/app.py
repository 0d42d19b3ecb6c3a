"""The Celery worker. It holds no GitHub or database credentials: only the service's token."""

import logging
import os
import platform
import queue
import re
import signal
import socket
import threading
import time
from contextlib import ExitStack, closing

from celery import signals

from gatekeeper import disk
from gatekeeper.errors import BadInput
from gatekeeper.fleet.broker import TASK, Broker, celery_app
from gatekeeper.fleet.client import ServiceClient, Unreachable
from gatekeeper.fleet.wire import WORKER_NAME, Engine, TurnedAway, Worker, worker_token
from gatekeeper.games.registry import load_game
from gatekeeper.jobs.guarded import default_jobs
from gatekeeper.settings import Settings
from workers.slot import Slot

GREETINGS_A_LEASE = 6

log = logging.getLogger(__name__)


def work(settings: Settings, name: str | None, jobs: int | None) -> None:
    """Until it is stopped. Raises TurnedAway if the service gives it no jobs."""
    url = settings.require("public_url", "It is the address of the service.")
    broker_url = settings.require("broker_url", "It is the service's Redis, as redis://HOST.")
    token, name = worker_token(settings), name or socket.gethostname()
    if not re.fullmatch(WORKER_NAME, name):
        raise BadInput(
            f"'{name}' cannot name a worker. Give a --name of letters, digits and dashes."
        )
    engine = Engine.of(load_game(settings.cache))
    worker = Worker(
        name=name, slots=jobs or default_jobs(), engine=engine, processor=platform.machine()
    )
    with Broker(broker_url) as broker:
        broker.require()
    client = ServiceClient(url, token)
    presence = _Presence(client, worker)
    app = celery_app(broker_url)

    with disk.scratch() as scratch, ExitStack() as open_:
        # The last one to be used is the first, as its process has the bots loaded.
        idle = queue.LifoQueue[Slot]()
        for number in range(worker.slots):
            folder = scratch / str(number)
            slot = Slot(client, worker, presence.lease_seconds, folder, settings.cache)
            idle.put(open_.enter_context(closing(slot)))

        def run_job(key: str) -> None:
            slot = idle.get()
            try:
                slot.run(key)
            finally:
                idle.put(slot)

        app.task(run_job, name=TASK, shared=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)
        signals.worker_ready.connect(lambda **_: presence.start(), weak=False)
        alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
        # Threads are enough, since each slot has a child process for its jobs.
        pool = {"pool": "threads", "concurrency": worker.slots}
        app.Worker(hostname=name, quiet=True, **pool, **alone).start()
    if presence.refusal:
        raise presence.refusal


class _Presence(threading.Thread):
    """Tells the service that the worker is there, even while it has no job."""

    def __init__(self, client: ServiceClient, worker: Worker):
        super().__init__(name="presence", daemon=True)
        self.lease_seconds = client.greet(worker).lease_seconds
        self.refusal: TurnedAway | None = None
        self._client = client
        self._worker = worker

    def run(self) -> None:
        log.info(
            "the worker is ready", extra={"worker": self._worker.name, "slots": self._worker.slots}
        )
        while not self.refusal:
            try:
                self._client.greet(self._worker)
            except TurnedAway as refusal:
                self.refusal = refusal
                os.kill(os.getpid(), signal.SIGTERM)
            except (Unreachable, BadInput) as error:
                log.warning("the service does not answer", extra={"cause": str(error)})
            time.sleep(self.lease_seconds / GREETINGS_A_LEASE)
