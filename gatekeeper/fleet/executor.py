"""The executor that hands jobs to workers.

A message in Redis only invites a worker to claim a job. Who holds it is settled here, by a lease
that the worker renews. A job that nobody holds is announced again, which mends whatever Redis or
a worker has lost. Runs share the fleet evenly, as each keeps the same number of jobs in the queue.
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
from gatekeeper.fleet.roster import Roster
from gatekeeper.fleet.wire import Delivery, Lease, Worker
from gatekeeper.games import jobs
from gatekeeper.games.jobs import Job, Record
from gatekeeper.jobs.background import POLL_SECONDS, Repeating
from gatekeeper.jobs.executor import Executor
from gatekeeper.settings import Settings
from gatekeeper.store.store import Store
from gatekeeper.values import digest

# Redis has four levels, and serves the lowest number first.
FIRST, SOON, BULK = 0, 3, 6
IDLE_LEASES = 20
"""A fleet that takes no job for so many leases' time has failed the jobs that wait."""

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
    """Of a spot-checked job: the hash of each worker's record."""
    processor: str = ""
    """Theirs. Only workers that have the same can be held to it."""

    def suits(self, worker: Worker) -> bool:
        return not self.results or worker.processor == self.processor

    def release(self) -> None:
        self.holder, self.announce_at, self.waiting_since = None, 0, time.monotonic()

    @property
    def priority(self) -> int:
        if not isinstance(self.job, jobs.Play) or self.results or self.failed_on:
            return FIRST
        return SOON if self.job.match.seed < FIRST_FRESH_SEED else BULK


class FleetExecutor(Executor):
    def __init__(
        self, store: Store, roster: Roster, send: Callable[[str, int], None], settings: Settings
    ):
        super().__init__(store)
        self.roster = roster
        self._send = send
        self._settings = settings
        self._tickets: dict[str, _Ticket] = {}
        self._tickets_lock = threading.RLock()
        # Apart, so that no claim waits for the disk.
        self._settling = threading.Lock()
        self._last_claim = -math.inf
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

    def dispatch(self, job: Job) -> None:
        with self._tickets_lock:
            self._tickets.setdefault(job.key, _Ticket(job, time.monotonic()))
        self._keeper.wake()

    def claim(self, key: str, claim: Lease) -> Job | None:
        """None if the job is not, or is no longer, this worker's to do. Raises TurnedAway."""
        ticket = self._claimed(key, claim)
        return ticket.job if ticket else None

    def deliver(self, key: str, delivery: Delivery) -> None:
        """A delivery that comes late or twice is dropped."""
        worker, record = delivery.claim.worker, delivery.reply.record
        # Before its blobs are stored, as `gc` could never find those that no record names.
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
        now, lease = time.monotonic(), self._settings.lease_seconds
        with self._tickets_lock:
            self._tickets = {key: t for key, t in self._tickets.items() if self.wanted(key)}
            for ticket in list(self._tickets.values()):
                if ticket.holder and ticket.expires < now:
                    self._lose(ticket, f"the worker {ticket.holder.worker.name} fell silent")
                elif now - max(ticket.waiting_since, self._last_claim) > IDLE_LEASES * lease:
                    self._lose(ticket, "no worker takes jobs; run `gatekeeper doctor`")
            due = [t for t in self._tickets.values() if not t.holder and t.announce_at <= now]
            for ticket in due:
                ticket.announce_at = now + lease
        for ticket in due:
            self._send(ticket.job.key, ticket.priority)

    def _claimed(self, key: str, claim: Lease) -> _Ticket | None:
        self.roster.admit(claim.worker)
        name, now = claim.worker.name, time.monotonic()
        with self._tickets_lock:
            ticket = self._tickets.get(key)
            if not ticket or not self.wanted(key) or ticket.holder not in (None, claim):
                return None
            tried = ticket.failed_on | ticket.results.keys()
            unfit = name in tried or not ticket.suits(claim.worker)
            if not ticket.holder and unfit and self._others(ticket, tried):
                ticket.announce_at = min(ticket.announce_at, now + POLL_SECONDS)
                return None
            ticket.holder, ticket.expires = claim, now + self._settings.lease_seconds
            self._last_claim = now
            return ticket

    def _others(self, ticket: _Ticket, names: set[str]) -> bool:
        suited = filter(ticket.suits, self.roster.alive())
        return any(worker.name not in names | ticket.failed_on for worker in suited)

    def _lose(self, ticket: _Ticket, reason: str) -> None:
        log.warning("a job failed", extra={"job": ticket.job.key, "cause": reason})
        with self._tickets_lock:
            if ticket.holder:
                ticket.failed_on.add(ticket.holder.worker.name)
            ticket.release()
            self.fail(ticket.job, reason)

    def _settle(self, ticket: _Ticket, worker: Worker, record: Record) -> None:
        """A spot-checked job stands once two workers agree, or if there is only one to ask."""
        if int(ticket.job.key[:8], 16) < self._settings.spot_check_share * 2**32:
            result = digest(record.model_dump(exclude={"seconds"}))
            earlier = ticket.results if ticket.suits(worker) else {}
            ticket.results = results = {**earlier, worker.name: result}
            ticket.processor = worker.processor
            dissenters = [name for name, other in results.items() if other != result]
            if len(results) - len(dissenters) > 1:
                for name in dissenters:
                    self.roster.ban(name, f"two others did job {ticket.job.key[:12]} otherwise")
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
