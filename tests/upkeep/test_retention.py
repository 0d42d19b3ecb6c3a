"""What `gc` removes, and what it must not."""

import os
import time
from functools import partial

import pytest

from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Build, Built
from gatekeeper.games.play import Fault
from gatekeeper.games.unswbc.host import modules, python_bots
from gatekeeper.jobs.executor import LocalExecutor
from gatekeeper.jobs.loop import Loop
from gatekeeper.jobs.steps import Need, Position
from gatekeeper.store import tables
from gatekeeper.store.store import DAY, Store
from gatekeeper.studies.review import sources
from gatekeeper.upkeep.retention import Collected, collect
from tests.games.command import dice
from tests.releases.standin import Ladder
from tests.releases.team import REPOSITORY, Team
from tests.repositories import LEAK, Gatekeeper, Repo, params
from tests.service.deployment import count
from tests.service.fakes import game_record, play


def test_gc_removes_the_games_of_a_pass_and_keeps_the_evidence_of_a_fail(tmp_path):
    repo, gatekeeper = Repo(tmp_path / "repo"), Gatekeeper(tmp_path / "home")
    repo.branch("leak", LEAK)
    failed = gatekeeper.json(repo.path, "check")
    refactor = {".gatekeeper/changes/tidy.yaml": "kind: refactor\n"}
    repo.branch("tidy", {"bot/params.h": params(CRASH_IN_ROUND=9999), **refactor})
    passed = gatekeeper.json(repo.path, "check")
    assert (failed["verdict"], passed["verdict"]) == ("fail", "pass")
    store = Store.open(gatekeeper.home)
    before = count(store, tables.records)

    assert collect(store, tmp_path, 30) == Collected(0, 0, 0, 0)
    removed = collect(store, tmp_path, 0).games
    assert count(store, tables.records) <= before - removed < before

    # So that the evidence is read again from its replays.
    with store.db.begin() as connection:
        connection.execute(tables.records.delete().where(tables.records.c.job.contains("compare")))
    again = gatekeeper.json(repo.path, "check", "--head", "leak")
    assert (again["reason"], again["games"]["played"]) == (failed["reason"], 0)
    assert gatekeeper.json(repo.path, "check")["games"]["played"] > 0


@pytest.mark.proofs
def test_a_new_run_keeps_the_old_games_that_it_reused(tmp_path):
    repo, gatekeeper = Repo(tmp_path / "repo", dice.files()), Gatekeeper(tmp_path / "home")
    repo.write(dice.BOOST)
    assert gatekeeper.json(repo.path, "check")["verdict"] == "pass"
    store = Store.open(gatekeeper.home)
    with store.db.begin() as connection:
        for table in tables.records, tables.runs:
            connection.execute(table.update().values(created_at=time.time() - 40 * DAY))
    assert gatekeeper.json(repo.path, "check")["games"]["played"] == 0
    collect(store, tmp_path, 30)
    assert gatekeeper.json(repo.path, "check")["games"]["played"] == 0
    assert collect(store, tmp_path, 0).games > 100


def test_a_league_and_a_studys_examples_stay_and_its_variants_go(tmp_path, monkeypatch, capsys):
    team = Team(tmp_path / "home", monkeypatch, capsys, cache=tmp_path / "cache")
    repo = Repo(tmp_path / "repo", dice.files() | {"bot/switches.json": '{"EXTRA": 9}'})
    monkeypatch.chdir(repo.path)
    store, league = team.workspace.store, ("league", "run", "bot", "rival", "--laps=1", "--jobs=1")
    ranking = team.json(*league)["ranking"]
    ablation = team.json("ablate", "EXTRA=0", "--twins=8", "--jobs=1")["result"]
    examples = [example["replay"] for example in ablation["diagnoses"][0]["examples"]]

    assert "Kept 4 old games" in team.run("gc", "--days=0").out
    # The variant's build stays for a day, as a study may be under way.
    jobs = partial(count, store, tables.records, ~tables.records.c.job.contains('"compare"'))
    assert jobs() == 4 + 3
    for path in store.blobs.folder.glob("*/*"):
        age(path)
    team.run("gc", "--days=0")

    assert examples
    assert all(map(store.blobs.get, examples))
    assert jobs() == 4 + 2
    again = team.json(*league)
    assert (again["ranking"], again["games"]["played"]) == (ranking, 0)


def test_ladder_replays_stay_for_a_crash_and_the_current_release(tmp_path, monkeypatch, capsys):
    with Ladder() as ladder:
        team = Team(tmp_path, monkeypatch, capsys, ladder_repository=REPOSITORY, **ladder.settings)
        for caution, log in (1, None), (2, "crashed"), (3, None):
            ladder.submit(team.release(caution))
            ladder.battle("L", log=log)
        trial = team.json("trial", "status", "r1")
    store, games = team.workspace.store, [battle.games[0] for battle in team.history.battles]
    assert collect(store, tmp_path, 1).blob_bytes == 0
    collect(store, tmp_path, 0)
    assert [game.replay in store.blobs for game in games] == [False, True, True]
    assert all(release.bot.source in store.blobs for release in team.history.releases)
    assert team.history.trial(team.history.releases[0]).model_dump(mode="json") == trial
    with pytest.raises(BadInput, match="gatekeeper gc"):
        sources.of_release(team.workspace, REPOSITORY, "r1")


def age(path):
    os.utime(path, (time.time() - 40 * DAY,) * 2)


def with_an_old_game(home):
    store = Store.open(home)
    store.save(play(1), game_record(store.blobs))
    with store.db.begin() as connection:
        connection.execute(tables.records.update().values(created_at=time.time() - 40 * DAY))
    for path in store.blobs.folder.glob("*/*"):
        age(path)
    return store


def test_an_old_game_stays_once_a_run_that_is_under_way_has_read_it(tmp_path):
    store = with_an_old_game(tmp_path)

    def steps():
        [record] = yield Need([play(1)], Position("games", 0, 1))
        collect(store, tmp_path, 30)
        return store.blobs.get(record.replay)

    assert Loop(LocalExecutor(store, store.blobs.folder)).run(steps()) == b"replay"


def test_an_old_game_whose_files_were_restored_leaves_none_behind(tmp_path):
    store = with_an_old_game(tmp_path)
    for days in 0, 2:
        for path in store.blobs.folder.glob("*/*"):
            os.utime(path, (time.time() - days * DAY,) * 2)
        collect(store, tmp_path, 30)
    assert (count(store, tables.records), [*store.blobs]) == (0, [])


def test_gc_keeps_games_for_as_long_as_the_service_does(tmp_path, monkeypatch, capsys):
    team = Team(tmp_path / "home", monkeypatch, capsys, cache=tmp_path / "cache", keep_days=365)
    with_an_old_game(tmp_path / "home")
    assert team.json("gc")["games"] == 0
    assert team.json("gc", "--days=30")["games"] == 1


def test_an_old_build_stays_while_its_source_is_in_use(tmp_path):
    store = Store.open(tmp_path)
    builds = [Build(toolchain="1", source=store.blobs.put(source)) for source in (b"used", b"not")]
    for job in builds:
        store.save(job, Built(artifact=store.blobs.put(job.source.encode())))
    for path in store.blobs.folder.glob("*/*"):
        age(path)
    store.blobs.put(b"used")
    collect(store, tmp_path, 30)
    assert [bool(store.find(job)) for job in builds] == [True, False]
    assert len([*store.blobs.folder.glob("*/*")]) == 2


def test_past_the_limit_the_oldest_games_go_even_if_they_are_evidence(tmp_path):
    store, days = Store.open(tmp_path), [5, 4, 3, 2, 0]
    fault = Fault(side="A", unit=0, round=1, kind="crash", detail="")
    for day in days:
        store.save(play(day), record := game_record(store.blobs, os.urandom(10**5), (fault,)))
        then = time.time() - day * DAY
        os.utime(store.blobs.path(record.replay), (then - 1,) * 2)
        with store.db.begin() as connection:
            this = tables.records.update().filter_by(key=play(day).key)
            connection.execute(this.values(created_at=then))
    for limit, left in (10**6, days), (350_000, [3, 2, 0]), (1, [0]):
        collect(store, tmp_path, 1, limit)
        assert [day for day in days if store.find(play(day))] == left
        assert len([*store.blobs]) == len(left) + 1


def test_a_blob_that_a_crash_left_half_written_goes(tmp_path):
    store = Store.open(tmp_path)
    old, new = (store.blobs.path(store.blobs.put(b"")).with_suffix(it) for it in (".old", ".new"))
    for draft in old, new:
        draft.touch()
    age(old)
    collect(store, tmp_path, 0)
    assert (old.exists(), new.exists()) == (False, True)


def test_with_the_wrong_database_no_blob_goes(tmp_path):
    store = Store.open(tmp_path, f"sqlite:///{tmp_path}/the-real-one")
    store.save(play(1), game_record(store.blobs))
    collect(Store.open(tmp_path), tmp_path, 0)
    assert store.find(play(1))


def test_the_cache_keeps_what_has_been_used_and_what_is_not_its_own(tmp_path):
    def use(name):
        modules.compiled(name, lambda: b"\0asm\1\0\0\0", tmp_path)
        return python_bots._made(name, lambda folder: (folder / "bot/a").write_text("a"), tmp_path)

    used, _ = use("used"), use("unused")
    (tmp_path / "notes.txt").touch()
    for path in tmp_path.rglob("*"):
        age(path)
    use("used")
    assert collect(Store.open(tmp_path / "home"), tmp_path, 0).cache_bytes > 0
    assert {path.name.partition(".")[0] for path in tmp_path.glob("modules/*/*")} == {"used"}
    assert {path.with_suffix("") for path in tmp_path.glob("python/*")} == {used}
    assert (tmp_path / "notes.txt").exists()
