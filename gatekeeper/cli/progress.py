"""Progress, shown as a bar on a terminal and as an occasional line in a log."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bars

from gatekeeper.arena.building import BUILD
from gatekeeper.check import figures, history
from gatekeeper.check.history import Run
from gatekeeper.cli.output import say
from gatekeeper.jobs.loop import Outlook, Progress
from gatekeeper.report.phrases import advance, cost, difference
from gatekeeper.report.templating import printable
from gatekeeper.store.store import Store

BAR_WIDTH = 20
LOG_SECONDS = 20
SLOW_BUILD_SECONDS = 10
FIGURES_SECONDS = 120
LEADING_ROWS = 2
PREPARING = "The first build on a machine also prepares the compiler, which takes a minute or two."


class ProgressBar:
    def __init__(self) -> None:
        self._bar = Bars(
            BarColumn(BAR_WIDTH),
            TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task("", visible=False)
        self._stage = ""
        self._logged_at = 0.0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def show(self, progress: Progress) -> None:
        position, now, text = progress.position, time.monotonic(), printable(advance(progress))
        self._bar.update(
            self._task,
            description=text,
            completed=position.done,
            total=position.total,
            visible=True,
        )
        due = position.stage != self._stage or now - self._logged_at > LOG_SECONDS
        if self._bar.disable and due:
            self._stage, self._logged_at = position.stage, now
            say(text)


class CheckProgress(ProgressBar):
    """A bar that also announces a check's expected cost and, now and then, its figures so far."""

    def __init__(self, run: Run, store: Store):
        super().__init__()
        self._run, self._store = run, store
        self._known: tuple[bool, bool] | None = None
        now = time.monotonic()
        timed = history.seconds_a_game(store, run.plan.request.repository)
        self._explain_wait_at = None if timed else now + SLOW_BUILD_SECONDS
        self._figures_at = now + FIGURES_SECONDS

    def show(self, progress: Progress) -> None:
        if progress.position.stage == BUILD:
            self._explain_wait(progress)
        elif progress.outlook:
            self._estimate(progress.outlook)
        super().show(progress)
        if time.monotonic() > self._figures_at:
            self._figures_at = time.monotonic() + FIGURES_SECONDS
            self._show_figures()

    def _explain_wait(self, progress: Progress) -> None:
        due = self._explain_wait_at and time.monotonic() > self._explain_wait_at
        if due and not progress.position.done:
            say(PREPARING)
            self._explain_wait_at = None

    def _estimate(self, outlook: Outlook) -> None:
        if not self._known:
            say(f"Run {self._run.id}. Policy: {self._run.plan.terms.origin}.")
        known = outlook.seconds is not None, not outlook.untimed_maps
        if known != self._known and outlook.games:
            say(cost(outlook))
        self._known = known

    def _show_figures(self) -> None:
        found = figures.load(self._store, self._run.id)
        if found and found.table:
            rows = (f"{it.label} {difference(it)}" for it in found.table.rows[:LEADING_ROWS])
            say(f"{found.table.title}: {', '.join(rows)}.")
