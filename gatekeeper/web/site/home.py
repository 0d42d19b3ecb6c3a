"""The recent runs, and the machines that play them."""

import time
from collections import Counter
from typing import Annotated

from fastapi import Query

from gatekeeper.check import history
from gatekeeper.jobs.executor import LocalExecutor
from gatekeeper.report.html.run import RunSummary
from gatekeeper.service.coordinator import Coordinator
from gatekeeper.values import Value
from gatekeeper.web.site.access import team
from gatekeeper.web.site.publishing import Views
from gatekeeper.web.site.state import MAX_NUMBER, Here

PAGE_SIZE = 30
RECENT_MINUTES = 5

views = Views(team)


class WorkerView(Value):
    name: str
    slots: int
    recent_games: int


class Fleet(Value):
    running: int
    queued: int
    workers: list[WorkerView]
    banned: dict[str, str]
    recent_minutes: int = RECENT_MINUTES


class Home(Value):
    repository: str | None
    runs: dict[str, list[RunSummary]]
    """Each repository's runs, with those under way first."""
    older: int | None
    """The `before` of the next page."""
    played: int
    reused: int
    seconds_saved: float
    fleet: Fleet | None
    """This is None where only the pages are served."""


@views.page("/", "home.html", api_path="/runs")
def home(
    site: Here,
    repository: str | None = None,
    before: Annotated[int | None, Query(ge=1, le=MAX_NUMBER)] = None,
) -> Home:
    """Running and recent runs, the queue and the workers."""
    progress = site.progress()
    recent = history.latest(site.store, PAGE_SIZE + 1, repository, before)
    shown = {run.id: run for run in recent[:PAGE_SIZE]}
    if not before:
        shown |= {number: site.run(number) for number in progress.keys() - shown.keys()}
    runs: dict[str, list[RunSummary]] = {}
    for run in sorted(shown.values(), key=lambda run: (run.id not in progress, -run.id)):
        if (name := run.plan.request.repository) == (repository or name):
            runs.setdefault(name, []).append(RunSummary.of(run, progress))
    games = [run.report.games for run in shown.values() if run.report]
    return Home(
        repository=repository,
        runs=runs,
        older=recent[PAGE_SIZE - 1].id if recent[PAGE_SIZE:] else None,
        played=sum(each.played for each in games),
        reused=sum(each.reused for each in games),
        seconds_saved=sum(each.reused * (each.seconds_each or 0) for each in games),
        fleet=_fleet(site.service, len(progress)) if site.service else None,
    )


def _fleet(service: Coordinator, running: int) -> Fleet:
    executor, since = service.executor, time.monotonic() - 60 * RECENT_MINUTES
    games = Counter(worker for at, worker in executor.recent_games.copy() if at > since)
    slots: dict[str | None, int] = {each.name: each.slots for each in service.roster.alive()}
    if isinstance(executor, LocalExecutor):
        slots[None] = executor.jobs
    workers = [
        WorkerView(
            name=name or "the service itself",
            slots=count,
            recent_games=games[name],
        )
        for name, count in slots.items()
    ]
    queued = len(executor.all_wanted())
    return Fleet(running=running, queued=queued, workers=workers, banned=service.roster.banned)
