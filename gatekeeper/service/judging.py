"""Taking each open check to its conclusion, in a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

import sqlalchemy as sa

from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history, runner
from gatekeeper.check.history import Report, Run
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.loop import Progress
from gatekeeper.releases.battles import ladder_warnings
from gatekeeper.service import conclusions
from gatekeeper.service.changes import Check, Obstacle, crashed
from gatekeeper.service.checks import Checks
from gatekeeper.service.workspaces import workspace_of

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
        """The progress of each running check, by its key."""
        self._checks = checks
        self._workspace = workspace
        self._executor = executor
        self._threads: dict[str, threading.Thread] = {}
        self._stopping = threading.Event()

    def start_missing(self) -> None:
        """Starts each open check that has no thread: a new one, or one that was interrupted."""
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
            outcome = outcome_of(check.subject, self._workspace, partial(self._execute, check))
            self._checks.conclude(check, outcome)
        except Stopping:
            pass
        except STORAGE_TROUBLE:
            log.exception("a run will be resumed", extra={"check": check.key})
            self._stopping.wait(self._workspace.settings.retry_seconds)
        except Exception as error:
            self._checks.conclude(check, crashed(error))
        finally:
            self.progress.pop(check.key, None)

    def _execute(self, check: Check, run: Run) -> Report:
        def show(progress: Progress | None) -> None:
            self._checks.show(check, conclusions.running(run, progress, self._executor.staffed))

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


def outcome_of(
    subject: int | Obstacle, workspace: Workspace, execute: Callable[[Run], Report]
) -> Report | Obstacle:
    """What a check concludes with. `execute` is called only for a run that has no report yet."""
    if isinstance(subject, Obstacle):
        return subject
    try:
        run = history.get(workspace.store, subject)
        # The operator may have taken the repository off the list since the run was pinned.
        refusal = workspace_of(workspace, run.plan.request.repository).host.commands_refusal
        if refusal and run.plan.terms.game and not run.report:
            return Obstacle(kind="bad input", message=refusal)
        return run.report or execute(run)
    except (Stopping, *STORAGE_TROUBLE):
        raise
    except Exception as error:
        return crashed(error)
