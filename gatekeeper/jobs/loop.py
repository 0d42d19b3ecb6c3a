"""The one loop: ask what is needed, hand out what is missing, send back the records."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

from gatekeeper.errors import MISPLAYED, MachineFault
from gatekeeper.games.jobs import GameRecord, Job, Record
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.steps import CutShort, Need, Position, Steps, T
from gatekeeper.values import Value

POLL_SECONDS = 0.5


class GameCount(Value):
    played: int = 0
    reused: int = 0
    seconds_each: float | None = None


@dataclass(frozen=True)
class Outlook:
    """What is left of a whole run, if no gate stops it early and no doubt adds games."""

    games: int
    untimed_maps: int
    seconds: float | None = None
    least_seconds: float | None = None
    """The time that is left if the next look of a sequential test decides."""


@dataclass(frozen=True)
class Progress:
    position: Position
    seconds_left: float | None
    """The time that the stage has left at its pace so far, if it does not stop early."""
    outlook: Outlook | None = None


def drive(steps: Steps[T], gather: Callable[[Need], list[Record]]) -> T:
    try:
        need = next(steps)
        while True:
            try:
                records = gather(need)
            except (MachineFault, CutShort) as error:
                need = steps.throw(error)
            else:
                need = steps.send(records)
    except StopIteration as stop:
        result: T = stop.value
        return result


class Loop:
    """Takes one generator of steps to its end.

    `watch` is given the progress at least every POLL_SECONDS while the loop waits. If it raises
    CutShort, that is thrown into the steps; any other exception ends the loop. `note` is given
    every record that the steps are sent.
    """

    def __init__(
        self,
        executor: Executor,
        watch: Callable[[Progress], None] = lambda _: None,
        reuse: bool = True,
        note: Callable[[Need, list[Record]], None] = lambda *_: None,
    ):
        self._executor = executor
        self._watch = watch
        self._reuse = reuse
        self._note = note
        self._found: dict[str, Record | None] = {}
        self._unrenewed: list[str] = []
        """The stored records that were reused but not yet marked as used, so `gc` could remove
        them.
        """
        self._futures: dict[str, Future[Record]] = {}
        self._unfinished: set[str] = set()
        self._submitted: set[str] = set()
        """Every job that this loop submitted. A withdrawn game may still finish, and counts as
        played.
        """
        self._game_seconds: dict[str, float] = {}
        self._doubts_heard = len(executor.doubted)
        self._inputs: set[str] = set()
        """The bots and maps of the games that the steps have read."""
        self._pace: tuple[Position, float] | None = None

    @property
    def games(self) -> GameCount:
        """Count the games that the steps have read. Games played ahead of a stop never count."""
        seconds = self._game_seconds
        played = len(seconds.keys() & self._submitted)
        each = round(fmean(seconds.values()), 3) if seconds else None
        return GameCount(played=played, reused=len(seconds) - played, seconds_each=each)

    def run(self, steps: Steps[T]) -> T:
        try:
            return drive(steps, self._gather)
        finally:
            self._withdraw(keep=set())

    def _gather(self, need: Need) -> list[Record]:
        if self._unfinished:
            self._withdraw(keep={job.key for job in self._offered(need)})
        while not all(map(self._is_done, need.jobs)):
            self._watch(self._progress(need))
            self._hand_out(need)
            self._renew()
            waiting = [self._futures[key] for key in self._unfinished]
            wait(waiting, POLL_SECONDS, FIRST_COMPLETED)
        self._renew()
        records = [self._found[job.key] or self._futures[job.key].result() for job in need.jobs]
        for job, record in zip(need.jobs, records, strict=True):
            if isinstance(record, GameRecord):
                self._game_seconds[job.key] = record.seconds
                self._inputs.update(job.inputs)
        if self._inputs.intersection(self._executor.doubted[self._doubts_heard :]):
            raise MachineFault(f"{MISPLAYED}. They have been removed. Run this again")
        self._note(need, records)
        return records

    def _renew(self) -> None:
        self._executor.store.renew(self._unrenewed)
        self._unrenewed = []

    def _offered(self, need: Need) -> Iterator[Job]:
        return chain(need.jobs, need.ripe(self._known), need.later)

    def _known(self, job: Job) -> Record | None:
        future = self._futures.get(job.key)
        if future and future.done() and not future.exception():
            return future.result()
        return self._found.get(job.key)

    def _is_done(self, job: Job) -> bool:
        if future := self._futures.get(job.key):
            return future.done()
        if not self._found.get(job.key):
            # Asked each time, since another run may have just played the same game.
            self._found[job.key] = self._executor.find(job) if self._reuse else None
            if self._found[job.key]:
                self._unrenewed.append(job.key)
        return self._found[job.key] is not None

    def _hand_out(self, need: Need) -> None:
        self._unfinished = {key for key in self._unfinished if not self._futures[key].done()}
        capacity = self._executor.capacity
        for job in self._offered(need):
            if len(self._unfinished) >= capacity:
                break
            if job.key not in self._futures and not self._is_done(job):
                self._futures[job.key] = self._executor.submit(job)
                self._unfinished.add(job.key)
                self._submitted.add(job.key)

    def _withdraw(self, keep: set[str]) -> None:
        for key in self._unfinished - keep:
            self._unfinished.remove(key)
            if not self._futures[key].done():
                self._executor.withdraw(key, self._futures.pop(key))

    def _progress(self, need: Need) -> Progress:
        position, now = need.position, time.monotonic()
        if not self._pace or self._pace[0].stage != position.stage:
            self._pace = position, now
        first, began = self._pace
        finished = len({job.key for job in need.jobs} & self._futures.keys() - self._unfinished)
        done = position.done + finished
        left = None
        if done > first.done:
            left = (now - began) / (done - first.done) * (position.total - done)
        return Progress(Position(position.stage, done, position.total), left)
