"""A slot does one job at a time: it claims it, fetches its inputs, runs it and replies."""

import logging
import secrets
import time
from collections import OrderedDict
from pathlib import Path

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.fleet.client import ServiceClient, Unreachable
from gatekeeper.fleet.wire import Delivery, Lease, Parcel, TurnedAway, Worker
from gatekeeper.games.access import Access
from gatekeeper.games.jobs import Build, Job
from gatekeeper.games.registry import blobs_needed, prune_cache
from gatekeeper.jobs.guarded import GuardedProcess, Reply, Withdrawn
from gatekeeper.store.blobs import Blobs

RENEWALS_A_LEASE = 15
"""A renewal also asks whether the job is still wanted, so a cancelled game ends in seconds."""
PATIENT_LEASES = 10
"""A job goes on for this many leases while the service cannot be reached."""
KEPT_BLOBS = 256
CACHE_SECONDS = 30 * 24 * 3600

log = logging.getLogger(__name__)


class _Lease:
    def __init__(self, client: ServiceClient, key: str, worker: Worker, seconds: float):
        self.claim = Lease(worker=worker, lease=secrets.token_hex(16))
        self.interval = seconds / RENEWALS_A_LEASE
        self.job = client.claim(key, self.claim)
        self._client = client
        self._key = key
        self._patience = PATIENT_LEASES * seconds
        self._asked_at = self._heard_at = time.monotonic()

    def held(self) -> bool:
        now = time.monotonic()
        if now - self._asked_at < self.interval:
            return True
        self._asked_at = now
        try:
            held = self._client.claim(self._key, self.claim) is not None
        except Unreachable:
            return now - self._heard_at < self._patience
        self._heard_at = now
        return held


class Slot:
    def __init__(
        self,
        client: ServiceClient,
        worker: Worker,
        lease_seconds: float,
        folder: Path,
        cache: Path,
        access: Access | None,
    ):
        self._client = client
        self._worker = worker
        self._lease_seconds = lease_seconds
        self._blobs = Blobs(folder)
        self._kept: OrderedDict[str, None] = OrderedDict()
        self._cache = cache
        self._process = GuardedProcess(folder, cache, access)

    def run(self, key: str) -> None:
        """A job that is dropped here is not lost, because the service announces it again."""
        try:
            lease = _Lease(self._client, key, self._worker, self._lease_seconds)
            if lease.job:
                self._deliver(key, lease, self._attempt(lease.job, lease))
        except Withdrawn:
            log.info("a job was withdrawn", extra={"job": key})
        except (BadInput, MachineFault) as error:
            log.warning("a job was dropped", extra={"job": key, "cause": str(error)})

    def close(self) -> None:
        self._process.close()

    def _attempt(self, job: Job, lease: _Lease) -> Delivery:
        try:
            self._keep(needed := blobs_needed(job))
            for name in needed:
                self._client.download([name], self._blobs)
                if not lease.held():
                    raise Withdrawn
            if isinstance(job, Build):
                # Nobody runs `gc` on a worker, and builds are what makes its cache grow.
                prune_cache(self._cache, time.time() - CACHE_SECONDS)
            record = self._process.run(job, lease.held)
            outputs = Parcel.of(self._blobs, record.outputs)
            for name in set(record.outputs) - self._kept.keys():
                self._blobs.path(name).unlink()
        except (Unreachable, TurnedAway):
            raise
        except (BadInput, MachineFault, OSError) as error:
            log.warning("a job failed", extra={"job": job.key, "cause": str(error)})
            return Delivery(claim=lease.claim, reply=Reply(fault=str(error)))
        return Delivery(claim=lease.claim, reply=Reply(record=record), outputs=outputs)

    def _deliver(self, key: str, lease: _Lease, delivery: Delivery) -> None:
        while True:
            try:
                return self._client.deliver(key, delivery)
            except Unreachable:
                time.sleep(lease.interval)
                if not lease.held():
                    raise

    def _keep(self, names: tuple[str, ...]) -> None:
        """The inputs that were used last stay on disk."""
        for name in names:
            self._kept[name] = None
            self._kept.move_to_end(name)
        while len(self._kept) > KEPT_BLOBS + len(names):
            self._blobs.path(self._kept.popitem(last=False)[0]).unlink(missing_ok=True)
