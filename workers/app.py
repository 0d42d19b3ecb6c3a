"""The Celery worker. It holds no GitHub or database credentials: only the service's token."""

import logging
import os
import platform
import queue
import re
import signal
import socket
from contextlib import ExitStack, closing

from celery import signals
from celery.worker.consumer import Consumer

from gatekeeper import disk
from gatekeeper.errors import BadInput
from gatekeeper.fleet.broker import TASK, Broker, celery_app, queue_of
from gatekeeper.fleet.client import ServiceClient, Unreachable
from gatekeeper.fleet.permission import worker_access
from gatekeeper.fleet.wire import WORKER_NAME, Engine, Greeting, TurnedAway, Worker, worker_token
from gatekeeper.games.access import Access
from gatekeeper.games.registry import load_game
from gatekeeper.jobs.background import Repeating
from gatekeeper.jobs.guarded import default_jobs
from gatekeeper.settings import Settings
from workers.repertoire import Repertoire
from workers.slot import Slot

GREETINGS_A_LEASE = 6

log = logging.getLogger(__name__)


def work(settings: Settings, name: str | None, jobs: int | None) -> None:
    """Takes jobs until it is stopped. Raises TurnedAway if the service refuses this worker."""
    url = settings.require("public_url", "It is the address of the service.")
    broker_url = settings.require("broker_url", "It is the service's Redis, as redis://HOST.")
    token, access = worker_token(settings), worker_access(settings)
    worker = _this_worker(settings, name or socket.gethostname(), jobs or default_jobs())
    with Broker(broker_url) as broker:
        broker.require()
    client = ServiceClient(url, token)
    presence = _Presence(client, worker, access)
    app = celery_app(broker_url)

    with disk.scratch() as scratch, ExitStack() as open_:
        # The slot that was used last goes first, because its process has the bots loaded.
        idle = queue.LifoQueue[Slot]()
        for number in range(worker.slots):
            folder = scratch / str(number)
            slot = Slot(client, worker, presence.lease_seconds, folder, settings.cache, access)
            idle.put(open_.enter_context(closing(slot)))

        def run_job(key: str) -> None:
            slot = idle.get()
            try:
                slot.run(key)
            finally:
                idle.put(slot)

        app.task(run_job, name=TASK, shared=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)
        signals.worker_ready.connect(lambda sender, **_: presence.start(sender), weak=False)
        alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
        # Threads are enough, since each slot has a child process for its jobs.
        pool = {"pool": "threads", "concurrency": worker.slots}
        app.Worker(hostname=worker.name, quiet=True, **pool, **alone).start()
    if presence.refusal:
        raise presence.refusal


def _this_worker(settings: Settings, name: str, slots: int) -> Worker:
    if not re.fullmatch(WORKER_NAME, name):
        raise BadInput(
            f"'{name}' cannot name a worker. Give a --name of letters, digits and dashes."
        )
    return Worker(
        name=name,
        slots=slots,
        engine=Engine.of(load_game(settings.cache)),
        processor=platform.machine(),
        runs_commands=settings.run_commands,
    )


class _Presence:
    """Tells the service that the worker is there and which games it can play, even when idle."""

    def __init__(self, client: ServiceClient, worker: Worker, access: Access | None):
        self.refusal: TurnedAway | None = None
        self._client = client
        self._worker = worker
        self._welcome = client.greet(Greeting(**dict(worker)))
        self.lease_seconds = self._welcome.lease_seconds
        self._repertoire = Repertoire(client, access, self.lease_seconds) if access else None
        pause = self.lease_seconds / GREETINGS_A_LEASE
        self._greeting = Repeating(self._greet, pause, pause)
        # A test may take minutes, and the worker must not fall silent meanwhile.
        self._testing = Repeating(self._test_games, pause)

    def start(self, consumer: Consumer) -> None:
        """Both threads end with the process, so that stopping waits for no test."""
        self._consumer = consumer
        self._greeting.__enter__()
        self._testing.__enter__()
        about = {"worker": self._worker.name, "slots": self._worker.slots}
        log.info("the worker is ready", extra=about)

    def _greet(self) -> None:
        if self.refusal:
            return
        lacks = self._repertoire.lacks if self._repertoire else {}
        try:
            self._welcome = self._client.greet(Greeting(**dict(self._worker), lacks=lacks))
        except TurnedAway as refusal:
            self.refusal = refusal
            os.kill(os.getpid(), signal.SIGTERM)
        except (Unreachable, BadInput) as error:
            log.warning("the service does not answer", extra={"cause": str(error)})
        for game in (game for game, lack in lacks.items() if not lack):
            # Celery ignores a queue that it reads already, and repeating this survives an outage.
            self._consumer.call_soon(self._consumer.add_task_queue, queue_of(game))

    def _test_games(self) -> None:
        if self._repertoire and self._repertoire.test_next(self._welcome.games):
            self._greeting.wake()
