"""Taking each open check to its conclusion, in a thread of its own."""

import logging
import threading
import time

import sqlalchemy as sa

from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history, runner
from gatekeeper.check.history import Report
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.loop import Progress
from gatekeeper.releases.battles import ladder_warnings
from gatekeeper.service import conclusions
from gatekeeper.service.changes import Check, Obstacle
from gatekeeper.service.checks import Checks

PROGRESS_SECONDS = 60
UPDATES_AT_A_TIME = 4
"""With more checks running, each waits longer. Updates may count against GitHub's 500 an hour."""

STORAGE_TROUBLE = OSError, sa.exc.DBAPIError

log = logging.getLogger(__name__)


class Stopping(Exception):
    """The run stays open, and the next start of the service resumes it."""


class Judging:
    def __init__(self, checks: Checks, workspace: Workspace, executor: Executor):
        self.progress: dict[str, Progress] = {}
        """By the key of each check that is running."""
        self._checks = checks
        self._workspace = workspace
        self._executor = executor
        self._threads: dict[str, threading.Thread] = {}
        self._stopping = threading.Event()

    def start_missing(self) -> None:
        """Whether a check is new, or was left by a restart or a full disk, makes no difference."""
        self._threads = {key: thread for key, thread in self._threads.items() if thread.is_alive()}
        for check in self._checks.unconcluded():
            if check.key not in self._threads:
                name = f"{check.change.repository} {check.change.ref}"
                thread = threading.Thread(target=self._judge, args=[check], name=name, daemon=True)
                self._threads[check.key] = thread
                thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads.values():
            thread.join()

    def _judge(self, check: Check) -> None:
        try:
            try:
                self._checks.conclude(check, self._outcome(check))
            except (Stopping, *STORAGE_TROUBLE):
                raise
            except Exception as error:
                log.exception("a run crashed", extra={"check": check.key})
                crash = Obstacle(kind="error", message=f"Gatekeeper crashed: {error!r}")
                self._checks.conclude(check, crash)
        except Stopping:
            pass
        except STORAGE_TROUBLE:
            log.exception("a run will be resumed", extra={"check": check.key})
            self._stopping.wait(self._workspace.settings.retry_seconds)
        finally:
            self.progress.pop(check.key, None)

    def _outcome(self, check: Check) -> Report | Obstacle:
        if isinstance(check.subject, Obstacle):
            return check.subject
        run = history.get(self._executor.store, check.subject)
        if run.report:
            return run.report
        what = f"Run {run.id}: {run.plan.request.head}, against {run.plan.request.base}."

        def show(progress: Progress | None) -> None:
            self._checks.show(check, conclusions.running(what, progress, self._executor.staffed))

        show(None)
        shown_at = time.monotonic()

        def watch(progress: Progress) -> None:
            nonlocal shown_at
            if self._stopping.is_set():
                raise Stopping
            self.progress[check.key] = progress
            turns = max(1, len(self.progress) / UPDATES_AT_A_TIME)
            if time.monotonic() - shown_at >= turns * PROGRESS_SECONDS:
                shown_at = time.monotonic()
                show(progress)

        warnings = (*check.warnings, *ladder_warnings(self._workspace.store, run.plan))
        report = runner.execute(run, self._workspace, self._executor, watch, warnings=warnings)
        log.info(
            "a run ended", extra={"check": check.key, "run": run.id, "verdict": report.verdict}
        )
        return report
