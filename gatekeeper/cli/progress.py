"""A progress bar with an estimate on a terminal, and a line now and then in a log."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bars

from gatekeeper.arena.building import BUILD
from gatekeeper.change.plan import Plan
from gatekeeper.check import history
from gatekeeper.cli.output import say
from gatekeeper.jobs.loop import Progress
from gatekeeper.report.phrases import advance, span
from gatekeeper.report.templating import printable
from gatekeeper.store.store import Store

BAR_WIDTH = 20
LOG_SECONDS = 20
SLOW_BUILD_SECONDS = 10
TIMED_AFTER = 12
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
    """Says what a check may cost before its first game or, with no timings stored, soon after."""

    def __init__(self, plan: Plan, store: Store, jobs: int):
        super().__init__()
        proves_equivalence = plan.switched or plan.claim.kind == "refactor"
        self._games = plan.terms.most_games(
            [] if proves_equivalence else [plan.terms.policy.equivalence]
        )
        each = history.seconds_a_game(store, plan.request.repository)
        cost = f", about {span(self._games * each / jobs)}" if each else ""
        self._opening = (
            f"Policy: {plan.terms.origin}.\nUp to {self._games:,} games{cost}. Doubts may add some."
        )
        self._timed = each is not None
        self._explain_wait_at = None if each else time.monotonic() + SLOW_BUILD_SECONDS

    def show(self, progress: Progress) -> None:
        if progress.position.stage == BUILD:
            self._explain_wait(progress)
        else:
            self._estimate(progress)
        super().show(progress)

    def _explain_wait(self, progress: Progress) -> None:
        due = self._explain_wait_at and time.monotonic() > self._explain_wait_at
        if due and not progress.position.done:
            say(PREPARING)
            self._explain_wait_at = None

    def _estimate(self, progress: Progress) -> None:
        position = progress.position
        if self._opening:
            say(self._opening)
            self._opening = ""
        if not self._timed and position.done >= TIMED_AFTER and progress.seconds_left:
            each = progress.seconds_left / max(1, position.total - position.done)
            say(f"At this pace, the run takes at most {span(each * self._games)}.")
            self._timed = True
