"""A progress bar with an estimate on a terminal, and a line now and then in a log."""

import sys
import time
from typing import Self

from gatekeeper.cli.output import say
from gatekeeper.report.phrases import span
from gatekeeper.runs import history
from gatekeeper.runs.building import BUILD
from gatekeeper.runs.loop import Progress
from gatekeeper.runs.plan import Plan
from gatekeeper.runs.schedules import most_games
from gatekeeper.store.store import Store

BAR_WIDTH = 30
LOG_SECONDS = 20
TIMED_AFTER = 12


class ProgressBar:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._stage = ""
        self._shown_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    def show(self, progress: Progress) -> None:
        position, now = progress.position, time.monotonic()
        text = f"{position.done}/{position.total}"
        if progress.seconds_left is not None:
            text += f", at most {span(progress.seconds_left)} left"
        if self._live:
            filled = BAR_WIDTH * position.done // max(1, position.total)
            self._draw(f"{position.stage} {'█' * filled:░<{BAR_WIDTH}} {text}")
        elif position.stage != self._stage or now - self._shown_at > LOG_SECONDS:
            self._stage, self._shown_at = position.stage, now
            say(f"{position.stage}: {text}")

    def announce(self, message: str) -> None:
        self._draw("")
        say(message)

    def _draw(self, line: str) -> None:
        if self._live:
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)


class CheckProgress(ProgressBar):
    """Says what a check may cost before its first game or, with no timings stored, soon after."""

    def __init__(self, plan: Plan, store: Store, jobs: int):
        super().__init__()
        terms = plan.terms.testing(plan.claim)
        self._games = most_games(terms, bool(plan.switched) or plan.claim.kind == "refactor")
        each = history.seconds_a_game(store, plan.request.repository)
        cost = f"about {span(self._games * each / jobs)}" if each else "timed as they go"
        self._opening = f"Policy: {plan.terms.origin}.\nUp to {self._games:,} games, {cost}."
        self._timed = each is not None

    def show(self, progress: Progress) -> None:
        position = progress.position
        if self._opening and position.stage != BUILD:
            self.announce(self._opening)
            self._opening = ""
        if not self._timed and position.stage != BUILD and position.done >= TIMED_AFTER:
            each = (progress.seconds_left or 0) / max(1, position.total - position.done)
            if each:
                self.announce(f"At this pace, the run takes at most {span(each * self._games)}.")
                self._timed = True
        super().show(progress)
