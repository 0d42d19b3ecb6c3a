"""The executor that needs no broker: child processes on this machine."""

import queue
import threading
from pathlib import Path
from typing import Self

from gatekeeper.games.jobs import Job
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.guarded import GuardedProcess, Withdrawn, default_jobs
from gatekeeper.store.store import Store


class LocalExecutor(Executor):
    def __init__(self, store: Store, cache: Path, jobs: int | None = None, native: bool = False):
        super().__init__(store)
        self.jobs = jobs or default_jobs()
        self._cache = cache
        self._native = native
        self._queue: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._closed = False
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(self.jobs)]

    @property
    def capacity(self) -> int:
        return 2 * self.jobs

    def dispatch(self, job: Job) -> None:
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
        process = GuardedProcess(self.store.blobs.folder, self._cache, self._native)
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
