"""The executor that hands jobs to workers.

A message in Redis only invites a worker to claim a job. Who holds it is settled here, by a lease
that the worker renews. A job that nobody holds is announced again, which mends whatever Redis or
a worker has lost. Runs share the fleet evenly, as each keeps the same number of jobs in the queue.
A game that is described by commands has a queue of its own, so it holds up no other game.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from gatekeeper.arena.schedules import FIRST_FRESH_SEED
from gatekeeper.errors import BadInput
from gatekeeper.fleet.broker import queue_of
from gatekeeper.fleet.roster import Roster
from gatekeeper.fleet.wire import Delivery, Lease, Worker
from gatekeeper.games import jobs
from gatekeeper.games.jobs import Job, Record
from gatekeeper.games.registry import runs_natively
from gatekeeper.jobs.background import POLL_SECONDS, Repeating
from gatekeeper.jobs.executor import TRIES, Executor
from gatekeeper.settings import Settings
from gatekeeper.store.store import Store
from gatekeeper.values import digest

# Redis has four levels, and serves the lowest number first.
FIRST, SOON, BULK = 0, 3, 6
IDLE_LEASES = 20
"""A waiting job fails once no worker has taken a job from its queue for this many leases."""

log = logging.getLogger(__name__)


@dataclass
class _Ticket:
    job: Job
    waiting_since: float
    announce_at: float = 0
    holder: Lease | None = None
    expires: float = 0
    failed_on: set[str] = field(default_factory=set)
    results: dict[str, str] = field(default_factory=dict)
    """The hash of each worker's record, if the job is spot-checked."""
    processor: str = ""
    """The processor of those workers. Only a worker with the same one has to agree with them."""

    def suits(self, worker: Worker) -> bool:
        return not self.results or worker.processor == self.processor

    def release(self) -> None:
        self.holder, self.announce_at, self.waiting_since = None, 0, time.monotonic()

    @property
    def priority(self) -> int:
        if not isinstance(self.job, jobs.Play) or self.results or self.failed_on:
            return FIRST
        return SOON if self.job.match.seed < FIRST_FRESH_SEED else BULK


@dataclass
class _Queue:
    """What is known of the jobs of one queue. It is forgotten once the queue has long been idle."""

    game: str
    wanted_at: float = 0
    claimed_at: float = -math.inf
    playable_at: float = -math.inf
    """The last time at which some worker might have played its jobs."""
    builder: str | None = None
    """One worker does all of a game's native builds, since two compilers give different bots."""


class FleetExecutor(Executor):
    def __init__(
        self,
        store: Store,
        roster: Roster,
        send: Callable[[str, int, str], None],
        settings: Settings,
    ):
        super().__init__(store)
        self.roster = roster
        self._send = send
        self._settings = settings
        self._tickets: dict[str, _Ticket] = {}
        self._tickets_lock = threading.RLock()
        self._queues: dict[str, _Queue] = {}
        # Records are stored under a lock of their own, so that no claim waits for the disk.
        self._settling = threading.Lock()
        self._keeper = Repeating(self.keep_tickets, settings.retry_seconds)

    def __enter__(self) -> Self:
        self._keeper.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._keeper.__exit__()

    @property
    def capacity(self) -> int:
        return 2 * max(1, sum(worker.slots for worker in self.roster.alive()))

    @property
    def staffed(self) -> bool:
        return bool(self.roster.alive())

    def waits(self) -> list[float]:
        """For how many seconds each job without a worker has waited."""
        with self._tickets_lock:
            now = time.monotonic()
            return [now - t.waiting_since for t in self._tickets.values() if not t.holder]

    def wanted_games(self) -> list[str]:
        """The games described by commands that have had jobs lately."""
        with self._tickets_lock:
            return [queue.game for queue in self._queues.values() if runs_natively(queue.game)]

    def dispatch(self, job: Job) -> None:
        with self._tickets_lock:
            self._queue(job).wanted_at = time.monotonic()
            self._tickets.setdefault(job.key, _Ticket(job, time.monotonic()))
        self._keeper.wake()

    def claim(self, key: str, claim: Lease) -> Job | None:
        """Returns None if this worker may not have the job, or has lost it. Raises TurnedAway."""
        ticket = self._claimed(key, claim)
        return ticket.job if ticket else None

    def deliver(self, key: str, delivery: Delivery) -> None:
        """A delivery that comes late or twice is dropped."""
        worker, record = delivery.claim.worker, delivery.reply.record
        # The lease is checked before any blob is stored, since `gc` finds blobs by their records.
        if not self._claimed(key, delivery.claim):
            return
        delivery.outputs.unpack(self.store.blobs)
        if record and any(name not in self.store.blobs for name in record.outputs):
            raise BadInput("The record came without its blobs.")
        with self._settling:
            if not (ticket := self._claimed(key, delivery.claim)):
                return
            if record is None:
                self._lose(ticket, f"on the worker {worker.name}, {delivery.reply.fault}")
            else:
                self._settle(ticket, worker, record)

    def keep_tickets(self) -> None:
        """Fails the jobs that nobody will finish, and announces those that nobody holds."""
        now, lease = time.monotonic(), self._settings.lease_seconds
        with self._tickets_lock:
            self._tickets = {key: t for key, t in self._tickets.items() if self.wanted(key)}
            for ticket in self._tickets.values():
                self._queue(ticket.job).wanted_at = now
            since = now - IDLE_LEASES * lease
            self._queues = {name: it for name, it in self._queues.items() if it.wanted_at > since}
            for queue in self._queues.values():
                if not self.roster.refusal(queue.game):
                    queue.playable_at = now
            for ticket in list(self._tickets.values()):
                self._expire(ticket, now)
            due = [t for t in self._tickets.values() if not t.holder and t.announce_at <= now]
            # A message in a queue that nobody reads would stay in Redis for good.
            due = [t for t in due if not runs_natively(t.job.game) or self.roster.able(t.job.game)]
            for ticket in due:
                ticket.announce_at = now + lease
        for ticket in due:
            self._send(ticket.job.key, ticket.priority, queue_of(ticket.job.game))

    def _expire(self, ticket: _Ticket, now: float) -> None:
        queue, lease = self._queue(ticket.job), self._settings.lease_seconds
        if ticket.holder:
            if ticket.expires < now:
                silent = f"the worker {ticket.holder.worker.name} fell silent"
                self._lose(ticket, silent, TRIES)
        elif now - max(ticket.waiting_since, queue.playable_at) > lease:
            if refusal := self.roster.refusal(queue.game):
                self._lose(ticket, refusal)
        elif now - max(ticket.waiting_since, queue.claimed_at) > IDLE_LEASES * lease:
            self._lose(ticket, "no worker takes jobs; run `gatekeeper doctor`")

    def _queue(self, job: Job) -> _Queue:
        return self._queues.setdefault(queue_of(job.game), _Queue(job.game))

    def _claimed(self, key: str, claim: Lease) -> _Ticket | None:
        self.roster.admit(claim.worker)
        now = time.monotonic()
        with self._tickets_lock:
            ticket = self._tickets.get(key)
            if not ticket or not self.wanted(key) or ticket.holder not in (None, claim):
                return None
            if not ticket.holder and not self._may_take(ticket, claim.worker):
                ticket.announce_at = min(ticket.announce_at, now + POLL_SECONDS)
                return None
            ticket.holder, ticket.expires = claim, now + self._settings.lease_seconds
            queue = self._queue(ticket.job)
            queue.claimed_at = now
            if _is_native_build(ticket.job):
                queue.builder = claim.worker.name
            return ticket

    def _may_take(self, ticket: _Ticket, worker: Worker) -> bool:
        job = ticket.job
        if self.roster.lack(worker, job.game) != "":
            return False
        if _is_native_build(job):
            builder = self._queue(job).builder
            if builder in {it.name for it in self.roster.able(job.game)}:
                return worker.name == builder
        tried = ticket.failed_on | ticket.results.keys()
        return (worker.name not in tried and ticket.suits(worker)) or not self._others(
            ticket, tried
        )

    def _others(self, ticket: _Ticket, names: set[str]) -> bool:
        """Whether a worker that is not among these could take the job."""
        suited = filter(ticket.suits, self.roster.able(ticket.job.game))
        return any(worker.name not in names | ticket.failed_on for worker in suited)

    def _lose(self, ticket: _Ticket, reason: str, tries: int | None = None) -> None:
        log.warning("a job failed", extra={"job": ticket.job.key, "cause": reason})
        with self._tickets_lock:
            if ticket.holder:
                ticket.failed_on.add(ticket.holder.worker.name)
            ticket.release()
            self.fail(ticket.job, reason, tries)

    def _settle(self, ticket: _Ticket, worker: Worker, record: Record) -> None:
        """A spot-checked job stands once two workers agree, or if there is only one to ask."""
        if _is_spot_checked(ticket.job, self._settings.spot_check_share):
            result = digest(record.model_dump(exclude={"seconds"}))
            earlier = ticket.results if ticket.suits(worker) else {}
            ticket.results = results = {**earlier, worker.name: result}
            ticket.processor = worker.processor
            dissenters = [name for name, other in results.items() if other != result]
            if len(results) - len(dissenters) > 1:
                for name in dissenters:
                    self.roster.ban(
                        name, f"two others disagree with it on job {ticket.job.key[:12]}"
                    )
            elif self._others(ticket, set(results)):
                with self._tickets_lock:
                    ticket.release()
                self._keeper.wake()
                return
            elif dissenters:
                names = " and ".join(sorted(results))
                self._lose(
                    ticket, f"the workers {names} disagree on a job, and no third can decide"
                )
                return
        self.finish(ticket.job, record, worker.name)
        with self._tickets_lock:
            ticket.results = {}
            ticket.release()


def _is_native_build(job: Job) -> bool:
    return isinstance(job, jobs.Build) and runs_natively(job.game)


def _is_spot_checked(job: Job, share: float) -> bool:
    """A game's commands never are, because honest workers can disagree on them.

    A native bot can read the clock or time out, and could differ on purpose to get one banned.
    """
    return not runs_natively(job.game) and int(job.key[:8], 16) < share * 2**32
