"""What an earlier version stored opens whole."""

import json
import re
import sqlite3
import tarfile
from contextlib import closing

import pytest
import sqlalchemy as sa
from pydantic import TypeAdapter

from gatekeeper.change.plan import Plan
from gatekeeper.check import history
from gatekeeper.check.history import Report
from gatekeeper.games.jobs import Job, Record
from gatekeeper.github.events import Event
from gatekeeper.releases.battles import Battle
from gatekeeper.releases.release import Release
from gatekeeper.service.changes import Check
from gatekeeper.service.landings import Landing
from gatekeeper.store.store import Store
from gatekeeper.studies.league.season import Season
from gatekeeper.studies.progress import Point
from gatekeeper.studies.results import Study
from tests.repositories import Gatekeeper
from tests.store.keep import KEPT

STORED_AS = {
    "records.job": Job,
    "records.record": Record,
    "runs.plan": Plan,
    "runs.report": Report,
    "inbox.event": Event,
    "checks.body": Check,
    "releases.body": Release,
    "battles.body": Battle,
    "leagues.body": Season,
    "studies.body": Study,
    "landings.body": Landing,
    "progress.body": Point,
}


@pytest.fixture(scope="module", params=sorted(KEPT.iterdir()), ids=lambda path: path.name)
def kept(request, tmp_path_factory):
    """The store as today's code opens it, and each table's size before that."""
    home = tmp_path_factory.mktemp("kept")
    with tarfile.open(request.param) as archive:
        archive.extractall(home, filter="data")
    with closing(sqlite3.connect(home / "gatekeeper.sqlite")) as db:
        names = [
            name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type='table'")
        ]
        sizes = {name: db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in names}
    return Store.open(home), sizes


def column(store, query):
    with store.db.connect() as connection:
        return connection.scalars(sa.text(query)).all()


def holds(now, before):
    if isinstance(before, dict):
        return all(key in now and holds(now[key], value) for key, value in before.items())
    if isinstance(before, list):
        return len(now) == len(before) and all(map(holds, now, before))
    return now == before


def test_no_row_is_lost(kept):
    store, sizes = kept
    assert {name: column(store, f"SELECT count(*) FROM {name}")[0] for name in sizes} == sizes


@pytest.mark.parametrize("place", STORED_AS)
def test_every_stored_value_reads_back_with_all_that_it_held(kept, place):
    table, name = place.split(".")
    adapter, stored = TypeAdapter(STORED_AS[place]), column(kept[0], f"SELECT {name} FROM {table}")
    assert stored or table not in kept[1]
    for text in stored:
        assert holds(json.loads(adapter.dump_json(adapter.validate_json(text))), json.loads(text))


def test_every_job_still_finds_its_record_and_its_blobs(kept):
    store, jobs = kept[0], TypeAdapter(Job)
    for job in map(jobs.validate_json, column(store, "SELECT job FROM records")):
        assert all(store.blobs.get(name) for name in (*job.inputs, *store.find(job).outputs))


def test_a_stored_run_can_be_shown(kept, tmp_path):
    shown = Gatekeeper(kept[0].blobs.folder.parent).run(tmp_path, "runs", "show", 1)
    assert re.match("Fail: score is (clearly )?worse", shown.stdout)


def test_what_only_a_reports_words_held_has_become_fields(kept):
    run = history.get(kept[0], 1)
    assert run.plan.request == run.report.request
    assert run.plan.request.pull == 1
    assert run.plan.request.base == f"main at {run.plan.request.base_commit[:10]}"
    assert run.report.gates[-1].kpis[0].label == "score"


def test_each_replay_leads_to_its_record(kept):
    store, _ = kept
    records = map(json.loads, column(store, "SELECT record FROM records ORDER BY key"))
    replays = column(store, "SELECT replay FROM records ORDER BY key")
    assert any(replays)
    assert replays == [record.get("replay") for record in records]
