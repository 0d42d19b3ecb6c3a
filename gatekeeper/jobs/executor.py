"""The jobs that are wanted and not yet done, and the executor that does them on this machine."""

import functools
import logging
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from gatekeeper.errors import MISPLAYED
from gatekeeper.games.access import Access
from gatekeeper.games.jobs import Broken, GameRecord, Job, Play, Record
from gatekeeper.games.registry import runs_natively
from gatekeeper.jobs.guarded import GuardedProcess, Withdrawn, default_jobs
from gatekeeper.jobs.steps import JobFailed
from gatekeeper.store.store import Store

log = logging.getLogger(__name__)

TRIES = 3
RECENT_GAMES = 100_000


@dataclass
class _Wanted:
    job: Job
    future: Future[Record] = field(default_factory=Future)
    askers: int = 0
    tries: int = 0


class Executor(ABC):
    """Does jobs for any number of runs at once. A job that several of them want is done once."""

    def __init__(self, store: Store):
        self.store = store
        self.recent_games: deque[tuple[float, str | None]] = deque(maxlen=RECENT_GAMES)
        """When each recent game was finished, and by which worker."""
        self.doubted: list[str] = []
        """The artifacts whose stored games have been removed as unsound, in that order."""
        self._lock = threading.Lock()
        self._wanted: dict[str, _Wanted] = {}

    @property
    @abstractmethod
    def capacity(self) -> int:
        """How many unfinished jobs a run should keep here, so that no core waits."""

    @property
    def jobs(self) -> int:
        """How many jobs are done at once. One more waits behind each."""
        return max(1, self.capacity // 2)

    @property
    def staffed(self) -> bool:
        """Whether anything is there to do a job."""
        return True

    @abstractmethod
    def dispatch(self, job: Job) -> None:
        """See that `finish` or `fail` is called for the job, unless it is withdrawn first."""

    def submit(self, job: Job) -> Future[Record]:
        with self._lock:
            wanted = self._wanted.setdefault(job.key, _Wanted(job))
            wanted.askers += 1
            first = wanted.askers == 1
        if first:
            self.dispatch(job)
        return wanted.future

    def withdraw(self, key: str, future: Future[Record]) -> None:
        """Take back one `submit`."""
        with self._lock:
            if (wanted := self._wanted.get(key)) and wanted.future is future:
                wanted.askers -= 1
                if not wanted.askers:
                    del self._wanted[key]

    def wanted(self, key: str) -> Job | None:
        wanted = self._wanted.get(key)
        return wanted.job if wanted else None

    def all_wanted(self) -> list[Job]:
        with self._lock:
            return [wanted.job for wanted in self._wanted.values()]

    def find(self, job: Job) -> Record | None:
        """A stored record that may be used in place of doing the job here."""
        return self.store.find(job)

    def keeps(self, job: Job, record: Record) -> bool:
        """A failed native build is not stored, because the user may then install a missing tool."""
        return not (isinstance(record, Broken) and runs_natively(job.game))

    def finish(self, job: Job, record: Record, worker: str | None = None) -> None:
        if self.keeps(job, record):
            self.store.save(job, record, worker)
        if isinstance(record, GameRecord):
            self.recent_games.append((time.monotonic(), worker))
        with self._lock:
            wanted = self._wanted.pop(job.key, None)
        if wanted:
            wanted.future.set_result(record)

    def fail(self, job: Job, reason: str, tries: int | None = None) -> None:
        """Try a job again after a machine's fault, `tries` times in all. Nothing is stored."""
        # A command's output is part of the reason, and must not be able to remove games.
        if isinstance(job, Play) and not runs_natively(job.game) and MISPLAYED in reason:
            self.store.forget_games(bots := (job.match.a, job.match.b))
            self.doubted += bots
        with self._lock:
            if not (wanted := self._wanted.get(job.key)):
                return
            wanted.tries += 1
            # A bot can bring a command down. If games do not repeat, another try would hide that.
            most = tries or (1 if runs_natively(job.game) else TRIES)
            given_up = wanted.tries >= most and self._wanted.pop(job.key)
        if given_up:
            tried = f" (tried {most} times)" if most > 1 else ""
            wanted.future.set_exception(JobFailed(job, reason + tried))
        else:
            self.dispatch(job)


class LocalExecutor(Executor):
    def __init__(
        self, store: Store, cache: Path, jobs: int | None = None, access: Access | None = None
    ):
        super().__init__(store)
        self._jobs = jobs or default_jobs()
        self._cache = cache
        self._access = access
        self._queue: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._closed = False
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(self.jobs)]

    @property
    def capacity(self) -> int:
        return 2 * self._jobs

    def dispatch(self, job: Job) -> None:
        if self._access and self._access.unconfined and runs_natively(job.game):
            _warn_once(self._access.unconfined)
        self._queue.put(job)

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        for _thread in self._threads:
            self._queue.put(None)
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        process = GuardedProcess(self.store.blobs.folder, self._cache, self._access)
        try:
            while job := self._queue.get():
                self._run(job, process)
        finally:
            process.close()

    def _run(self, job: Job, process: GuardedProcess) -> None:
        def wanted() -> bool:
            return not self._closed and self.wanted(job.key) is not None

        try:
            if wanted():
                self.finish(job, process.run(job, wanted))
        except Withdrawn:
            pass
        except Exception as error:
            self.fail(job, str(error))


@functools.cache
def _warn_once(reason: str) -> None:
    log.warning(
        "The game's commands are not confined, because %s. They can read and write all that you "
        "can, and use the network.",
        reason,
    )
