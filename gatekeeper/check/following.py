"""Following a run as it goes: what is left of it, and its figures so far."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from gatekeeper.arena.building import BUILD
from gatekeeper.arena.measuring import Measurements
from gatekeeper.arena.results import GateResult
from gatekeeper.check import figures, history
from gatekeeper.check.evaluation import Outcome
from gatekeeper.check.figures import FigureKeeper
from gatekeeper.check.forecast import Forecast
from gatekeeper.check.history import Run
from gatekeeper.games.jobs import Record
from gatekeeper.gates.gate import Batches, Case
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.loop import POLL_SECONDS, Outlook, Progress
from gatekeeper.jobs.steps import Need, Position
from gatekeeper.store.store import Store

SAVE_SECONDS = 10
FIRST_SAVE_SHARE = 0.1
"""The first save comes after this share of SAVE_SECONDS. A page then soon has progress to show, and
a check whose games are all stored saves nothing.
"""
PRICED_A_SECOND = 1000
"""An outlook prices every game that is left, so a long run renews its outlook less often."""


class Follower:
    """Listens to the evaluation and the loop, and has no effect on the verdict."""

    def __init__(self, run: Run, store: Store, executor: Executor, measurements: Measurements):
        self._run, self._store, self._executor = run, store, executor
        self._keeper = FigureKeeper(run.plan, measurements)
        self._planned: tuple[Case, Callable[[], Sequence[Batches]]] | None = None
        self._forecast: Forecast | None = None
        self._outlook: Outlook | None = None
        self._progress = Progress(Position(BUILD, 0, 0), None)
        self._foresee_at = 0.0
        self._save_at = time.monotonic() + SAVE_SECONDS * FIRST_SAVE_SHARE

    def expect(self, case: Case, games: Callable[[], Sequence[Batches]]) -> None:
        self._planned = case, games

    def concluded(self, results: Sequence[GateResult]) -> None:
        self._keeper.finished = results

    def note(self, need: Need, records: list[Record]) -> None:
        self._keeper.note(need, records)
        if self._forecast:
            self._forecast.note(need, records)

    def follow(self, progress: Progress) -> Progress:
        """Return the progress with the outlook of the whole run, in place of the stage's."""
        now = time.monotonic()
        if self._planned and progress.position.stage != BUILD and now >= self._foresee_at:
            # The forecast is made this late so that a run whose games are all stored skips it.
            case, games = self._planned
            self._forecast = self._forecast or Forecast(self._store, case, games())
            self._outlook = self._forecast.outlook(self._executor.jobs)
            self._foresee_at = now + max(POLL_SECONDS, self._outlook.games / PRICED_A_SECOND)
        self._progress = replace(progress, seconds_left=None, outlook=self._outlook)
        if now >= self._save_at:
            self.save()
        return self._progress

    def close(self, outcome: Outcome) -> Outcome:
        """Add the figures so far to the result of a gate that was cut short."""
        store, run_id, shown = self._store, self._run.id, None
        if outcome.cut_short:
            self.save()
            if history.is_cancelled(store, run_id):
                return outcome
            shown = figures.load(store, run_id)
        figures.save(store, run_id, None)
        if not (shown and shown.table):
            return outcome
        *before, last = outcome.results
        last = last.model_copy(update={"tables": (shown.table,), "notes": shown.notes})
        return replace(outcome, results=(*before, last))

    def save(self) -> None:
        figures.save(self._store, self._run.id, self._keeper.figures(self._progress))
        self._save_at = time.monotonic() + SAVE_SECONDS
