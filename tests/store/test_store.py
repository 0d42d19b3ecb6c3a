import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.jobs import Broken, Build, Built
from gatekeeper.store import repositories, tables
from gatekeeper.store.blobs import Blobs
from gatekeeper.store.store import Store
from tests.service.fakes import game_record, play

JOB = Build(toolchain="1", source="a" * 64)


def test_the_migrations_make_the_tables_that_the_code_expects(tmp_path):
    with Store.open(tmp_path).db.connect() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == tables.REVISION
        assert compare_metadata(context, tables.metadata) == []


def test_many_can_open_a_new_store_at_once_and_agree_on_its_secret(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        secrets = set(pool.map(lambda _: Store.open(tmp_path / "a %b?").secret("any"), range(4)))
    assert len(secrets) == 1


def test_the_first_record_of_a_job_stands(tmp_path):
    store = Store.open(tmp_path)
    assert store.find(JOB) is None
    built = Built(artifact=store.blobs.put(b"wasm"))
    store.save(JOB, built)
    store.save(JOB, Broken(problem="late"))
    assert Store.open(tmp_path).find(JOB) == built


def test_a_build_whose_artifact_is_lost_is_missing_again(tmp_path):
    store = Store.open(tmp_path)
    store.save(JOB, Built(artifact="b" * 64))
    assert store.find(JOB) is None


def test_a_store_from_a_newer_version_is_refused(tmp_path):
    with Store.open(tmp_path).db.begin() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(BadInput, match="newer Gatekeeper"):
        Store.open(tmp_path)


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "gatekeeper.sqlite").write_text("notes " * 100)
    with pytest.raises(BadInput, match="not a database"):
        Store.open(tmp_path)
    assert (tmp_path / "gatekeeper.sqlite").read_text() == "notes " * 100


@given(st.binary())
def test_a_blob_comes_back_as_it_went_in(tmp_path_factory, contents):
    blobs = Blobs(tmp_path_factory.getbasetemp() / "blobs")
    assert blobs.get(blobs.put(contents)) == contents


def test_a_damaged_blob_is_never_used(tmp_path):
    blobs = Blobs(tmp_path)
    name, other = blobs.put(b"one"), blobs.put(b"two")
    blobs.path(other).replace(blobs.path(name))
    with pytest.raises(MachineFault, match="damaged"):
        blobs.get(name)
    with pytest.raises(MachineFault, match="cannot be read"):
        blobs.get(other)
    assert blobs.get(blobs.put(b"one")) == b"one"


def test_putting_a_blob_mends_it(tmp_path):
    blobs = Blobs(tmp_path)
    blobs.path(blobs.put(b"one")).write_bytes(b"damaged")
    assert blobs.get(blobs.put(b"one")) == b"one"


def test_one_damaged_blob_has_all_the_others_found(tmp_path):
    blobs = Blobs(tmp_path)
    whole, *damaged = (blobs.put(bytes([number])) for number in range(4))
    for name in damaged:
        blobs.path(name).write_bytes(b"damaged")
    with pytest.raises(MachineFault):
        blobs.get(damaged[0])
    assert list(blobs) == [whole]


def test_a_blob_and_a_row_are_on_the_disk_before_they_count(tmp_path, monkeypatch):
    store, synced = Store.open(tmp_path), set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    path = store.blobs.path(store.blobs.put(b"one"))
    assert synced >= {path.stat().st_ino, path.parent.stat().st_ino}
    with store.db.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL


def altered(store, old, new):
    """The store once some bytes of its file have changed, as SQLite cannot tell."""
    store.db.dispose()
    file = store.blobs.folder.with_name("gatekeeper.sqlite")
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new))
    return Store.open(file.parent)


def test_a_key_that_leads_to_the_row_of_another_job_finds_nothing(tmp_path):
    store = Store.open(tmp_path)
    store.save(play(1), game_record(store.blobs))
    with store.db.begin() as connection:
        connection.execute(tables.records.update().values(key=play(2).key))
    assert store.find(play(2)) is None


@pytest.mark.parametrize("winner", [b"B", b"\xff"])
def test_a_record_that_has_changed_on_disk_is_done_again(tmp_path, winner):
    store, job = Store.open(tmp_path), play(1)
    store.save(job, record := game_record(store.blobs))
    store = altered(store, b'"winner":"A"', b'"winner":"%b"' % winner)
    assert store.find(job) is None
    store.save(job, record)
    assert store.find(job) == record


def test_a_secret_that_has_changed_on_disk_draws_no_seeds(tmp_path):
    store = Store.open(tmp_path)
    store = altered(store, store.secret("any").encode(), b"0" * 64)
    with pytest.raises(OSError, match=r"checksum\. Run `gatekeeper doctor`"):
        store.secret("any")


def test_a_database_that_was_emptied_is_not_taken_for_a_new_one(tmp_path):
    store = Store.open(tmp_path)
    store.blobs.put(b"one")
    store.db.dispose()
    (tmp_path / "gatekeeper.sqlite").write_bytes(b"")
    with pytest.raises(BadInput, match="has been emptied"):
        Store.open(tmp_path)


def test_the_address_that_hosts_print_for_postgresql_is_understood(tmp_path, monkeypatch):
    engines = []
    local = sa.create_engine(f"sqlite:///{tmp_path}/stand-in")
    monkeypatch.setattr(sa, "create_engine", lambda url, **_: engines.append(url) or local)
    for scheme in "postgres", "postgresql":
        Store.open(tmp_path, f"{scheme}://user@host/name")
    assert {url.drivername for url in engines} == {"postgresql+psycopg"}


def test_a_repository_keeps_its_key_and_one_that_takes_its_name_gets_another(tmp_path):
    store = Store.open(tmp_path)
    assert repositories.learn(store, 1, "team/bot") == "team/bot"
    assert repositories.learn(store, 2, "team/bot") == "team/bot-2"
    assert repositories.present_names(store) == {"team/bot": None, "team/bot-2": "team/bot"}
    assert repositories.learn(store, 1, "club/dragon") == "team/bot"
    assert repositories.key_of(store, "Club/Dragon") == "team/bot"
    assert repositories.key_of(store, "team/bot") == "team/bot-2"
