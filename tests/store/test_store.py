from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.jobs import Broken, Build, Built
from gatekeeper.store import tables
from gatekeeper.store.blobs import Blobs
from gatekeeper.store.store import Store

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
