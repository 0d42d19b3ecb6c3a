"""Removing what is old, and is neither shown anywhere nor evidence against a change."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock
from pydantic import BaseModel

from gatekeeper import clock
from gatekeeper.arena.pinned import Bot
from gatekeeper.change.plan import Switched
from gatekeeper.change.workspace import Workspace
from gatekeeper.check.attempts import Attempt
from gatekeeper.games.jobs import JOB, RECORD, Broken, GameRecord, Match, Play
from gatekeeper.games.play import SIDES
from gatekeeper.games.registry import prune_cache
from gatekeeper.jobs.background import Repeating
from gatekeeper.jobs.guarded import GIB
from gatekeeper.releases.release import repositories
from gatekeeper.releases.trial import History
from gatekeeper.store import damage, tables
from gatekeeper.store.blobs import Blobs
from gatekeeper.store.damage import BATCH
from gatekeeper.store.sealed import Sealed
from gatekeeper.store.store import DAY, Store
from gatekeeper.studies.league.season import Season, fixtures

REDELIVERY_DAYS = 7
"""GitHub can be asked to send a webhook again for this many days."""
PRUNE_SECONDS = 3600

HASH = re.compile("[0-9a-f]{64}")

log = logging.getLogger(__name__)

Artifacts = Mapping[str, Sequence[str]]
"""The artifacts of each source, the newest last. Each toolchain builds its own."""


@dataclass(frozen=True)
class Collected:
    games: int
    spared: int
    """The number of old games that were kept as evidence or for a league."""
    blob_bytes: int
    cache_bytes: int


@dataclass(frozen=True, slots=True)
class _Done:
    """A stored job, without the bulk of its record."""

    key: str
    kind: str
    created_at: float
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    match: Match | None
    faulted: bool
    row_bytes: int


def collect(store: Store, cache: Path, days: int, limit: float = math.inf) -> Collected:
    """Removes the games that have not been used for `days`, with what only they needed.

    A job that is removed and wanted again is done again. If the store still holds over `limit`
    bytes, the oldest games go too, even evidence, but never those of the last day. Only blobs that
    the database names can go, so a wrong GATEKEEPER_DATABASE_URL loses none.
    """
    now = clock.now()
    before = now - days * DAY
    with collecting(store):
        damage.remove_damaged_records(store.db)
        games, spared, freed = _remove(store, before, now, sparing=True)
        if crowded := _crowded_until(store, limit):
            more, _, more_freed = _remove(store, min(crowded, now - DAY), now, sparing=False)
            games, spared, freed = games + more, max(0, spared - more), freed + more_freed
        for draft in store.blobs.folder.glob("*/*.*"):
            freed += _unlink(draft, now - DAY)
    return Collected(games, spared, freed, prune_cache(cache, min(before, now - DAY)))


def pruning(workspace: Workspace) -> Repeating:
    """The service's own `gc`, as it starts and then every hour."""
    settings = workspace.settings

    def prune() -> None:
        done = collect(
            workspace.store, settings.cache, settings.keep_days, settings.store_gib * GIB
        )
        log.info("the store was pruned", extra=asdict(done))

    return Repeating(prune, PRUNE_SECONDS, PRUNE_SECONDS)


def collecting(store: Store) -> FileLock:
    """The lock under which blobs are removed. No blob goes while someone else holds it."""
    return FileLock(store.blobs.folder.with_name("gc.lock"))


def hashes_in(store: Store, table: sa.Table) -> Iterator[str]:
    texts = [column for column in table.c if isinstance(column.type, sa.String | Sealed)]
    for row in _rows(store, *texts) if texts else ():
        yield from HASH.findall(" ".join(filter(None, row)))


def _crowded_until(store: Store, limit: float) -> float | None:
    """The time before which all games must go, if the store is to fit."""
    if limit == math.inf:
        return None
    done = sorted(_done(store), key=lambda job: job.created_at)
    sizes = {name: _size(store.blobs.path(name)) for name in store.blobs}
    excess = sum(sizes.values()) + sum(job.row_bytes for job in done) - limit
    named, until = _named_by_rows(store), None
    for job in (job for job in done if job.match):
        if excess <= 0:
            break
        excess -= job.row_bytes + sum(sizes.pop(it, 0) for it in job.outputs if it not in named)
        until = math.nextafter(job.created_at, math.inf)
    return until


def _remove(store: Store, before: float, now: float, sparing: bool) -> tuple[int, int, int]:
    """Returns how many old games were removed, how many were kept, and the bytes freed."""
    done = sorted(_done(store), key=lambda job: job.created_at)
    old = [job for job in done if job.match and job.created_at < before]
    wanted = _wanted(store, done) if sparing else set()
    games = {job.key for job in old if not (sparing and job.faulted) and job.match not in wanted}
    ladder = list(_ladder_replays(store))

    held = _named_by_rows(store) | {replay for replay, kept in ladder if kept}
    held.update(_blobs([job for job in done if job.match and job.key not in games]))
    loose = {*(replay for replay, _ in ladder), *_blobs(done)} - held
    # A command that is under way must keep its bots and maps, on disk and in the cache.
    put_before = dict.fromkeys(loose, min(before, now - DAY))
    # A game's age is that of its row, since a restore makes its files look new.
    put_before |= {name: max(before, now - DAY) for job in old for name in job.outputs}
    put_before |= {replay: before for replay, _ in ladder}
    doomed = {it for it in loose if _last_put(store.blobs, it) < put_before[it]}
    # A build or a reading stays for as long as what it was made from.
    stale = {job.key for job in done if not job.match and not doomed.isdisjoint(job.inputs)}
    doomed -= {*_blobs([job for job in done if not job.match and job.key not in stale])}

    # Rows go only after their blobs, since nothing else could lead a later call to those.
    waiting = loose - doomed
    games -= {job.key for job in old if not waiting.isdisjoint(job.outputs)}
    freed = sum(_unlink(store.blobs.path(name), put_before[name]) for name in doomed)
    _delete_rows(store, [*games, *stale], now - REDELIVERY_DAYS * DAY)
    return len(games), len(old) - len(games), freed


def _rows(store: Store, *columns: sa.ColumnElement[Any]) -> Iterator[sa.Row[Any]]:
    with store.db.connect() as connection:
        yield from connection.execute(sa.select(*columns).execution_options(yield_per=BATCH))


def _done(store: Store) -> Iterator[_Done]:
    for row in _rows(store, *tables.records.c["key", "job", "record", "created_at"]):
        job, record = JOB.validate_json(row.job), RECORD.validate_json(row.record)
        match = job.match if isinstance(job, Play) else None
        faulted = isinstance(record, GameRecord) and bool(record.faults)
        blobs, size = (job.inputs, record.outputs), len(row.job) + len(row.record)
        yield _Done(row.key, job.kind, row.created_at, *blobs, match, faulted, size)


def _blobs(jobs: Sequence[_Done]) -> Iterator[str]:
    return (name for job in jobs for name in (*job.inputs, *job.outputs))


def _named_by_rows(store: Store) -> set[str]:
    """The blobs that any table names, apart from the tables of records and of battles."""
    naming = set(tables.metadata.sorted_tables) - {tables.records, tables.battles}
    return {name for table in naming for name in hashes_in(store, table)}


def _ladder_replays(store: Store) -> Iterator[tuple[str, bool]]:
    """Each replay from the ladder, and whether it is kept.

    The replays of crashes are kept, and so are those of the latest and of the active release.
    """
    for repository in repositories(store):
        history = History.read(store, repository)
        current = {release.number for release in (history.releases[-1], history.active) if release}
        for battle in history.battles:
            for game in battle.games:
                if game.replay:
                    yield game.replay, bool(game.log) or history.credits[battle.id] in current


def _wanted(store: Store, done: Sequence[_Done]) -> set[Match]:
    """Every game of a candidate that has not passed, with its twin, and every game of a league."""
    artifacts = defaultdict[str, list[str]](list)
    for job in done:
        if job.kind == "build":
            artifacts[job.inputs[0]] += job.outputs
    baselines_of = _unproven(store, artifacts)
    evidence = {
        job.match.model_copy(update={side.lower(): arm})
        for job in done
        for side in SIDES
        if job.match and (artifact := job.match.artifact(side)) in baselines_of
        for arm in (artifact, *baselines_of[artifact])
    }
    return evidence | set(_league_games(store, artifacts))


class _Arms(BaseModel):
    """The bots of a plan. Parsing the whole of every plan would take most of `gc`'s time."""

    baseline: Bot | Broken
    candidate: Bot | Broken
    switched: Switched | Broken | None


class _Ending(BaseModel):
    verdict: str = "unfinished"
    attempt: Attempt | None = None


def _unproven(store: Store, artifacts: Artifacts) -> dict[str, set[str]]:
    """The artifacts that have not passed, each with the baselines that it was compared with."""

    def built(*bots: Bot | Broken) -> set[str]:
        return {each for bot in bots if isinstance(bot, Bot) for each in artifacts[bot.source]}

    baselines_of = defaultdict[str, set[str]](set)
    for row in _rows(store, *tables.runs.c["cancelled", "plan", "report"]):
        ending = _Ending.model_validate_json(row.report or "{}")
        if row.cancelled or ending.verdict == "pass":
            continue
        arms = _Arms.model_validate_json(row.plan)
        baselines, tested = built(arms.baseline), built(arms.candidate)
        if isinstance(arms.switched, Switched):
            tested |= built(arms.switched.off, arms.switched.on)
        if ending.attempt:
            tested.add(ending.attempt.candidate)
        for artifact in tested - baselines:
            baselines_of[artifact] |= baselines
    return baselines_of


def _league_games(store: Store, artifacts: Artifacts) -> Iterator[Match]:
    """The games of every league. If they went, a new bot would make the whole league replay."""
    for row in _rows(store, tables.leagues.c.body):
        entry = Season.model_validate_json(row.body).entry
        newest = [each for it in entry.entrants for each in artifacts[it.bot.source][-1:]]
        yield from (match for fixture in fixtures(entry, newest) for match in fixture.matches)


def _delete_rows(store: Store, records: Sequence[str], delivered_before: float) -> None:
    for start in range(0, len(records), BATCH):
        with store.db.begin() as connection:
            these = tables.records.c.key.in_(records[start : start + BATCH])
            connection.execute(tables.records.delete().where(these))
    with store.db.begin() as connection:
        handled = tables.inbox.delete().filter_by(due_at=None)
        connection.execute(handled.where(tables.inbox.c.created_at < delivered_before))


def _last_put(blobs: Blobs, name: str) -> float:
    with suppress(FileNotFoundError):
        return blobs.path(name).stat().st_mtime
    return 0


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def _unlink(path: Path, before: float) -> int:
    """Removes a file that was last written before that time, and returns the bytes freed."""
    with suppress(FileNotFoundError):
        if (found := path.stat()).st_mtime < before:
            path.unlink()
            return found.st_size
    return 0
