"""A good backup is never replaced by a bad one, and a bad one is never restored."""

import shutil
import subprocess
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatekeeper import disk
from gatekeeper.check import history
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.github.setup import KEY_FILE, SETTINGS_FILE
from gatekeeper.settings import Settings
from gatekeeper.store.database import only_service
from gatekeeper.store.store import DATABASE_FILE, Store
from gatekeeper.upkeep import backup
from gatekeeper.upkeep.backup import SUMS_FILE, back_up, restore
from gatekeeper.upkeep.retention import collect
from tests.service.fakes import game_record, play
from tests.store.keep import KEPT
from tests.store.test_store import altered


class Place:
    def __init__(self, folder):
        self.settings, self.backup = Settings(home=folder / "home"), folder / "backup"
        self.store = Store.open(self.settings.home)
        self.secret = self.store.secret("any")
        (self.settings.home / KEY_FILE).write_text("the key")
        self.record = self.play(1)
        back_up(self.settings, self.backup)
        self.written = self.files()

    def play(self, seed):
        self.store.save(play(seed), record := game_record(self.store.blobs, b"replay %d" % seed))
        return record

    def files(self):
        return {it: it.read_bytes() for it in self.backup.rglob("*") if it.is_file()}

    def restored(self):
        home = self.backup.with_name("elsewhere")
        shutil.rmtree(home, ignore_errors=True)
        restore(Settings(home=home), self.backup)
        return Store.open(home)


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path)


def test_a_backup_is_private_follows_the_store_and_can_be_checked_by_hand(place):
    collect(place.store, place.backup, 0)
    record = place.play(2)
    assert back_up(place.settings, place.backup).blobs == 2
    subprocess.run(["sha256sum", "--check", "--quiet", SUMS_FILE], cwd=place.backup, check=True)
    assert not any(it.stat().st_mode & 0o077 for it in (place.backup, *place.backup.iterdir()))
    store = place.restored()
    assert (store.find(play(2)), store.secret("any")) == (record, place.secret)
    assert {*store.blobs} == {*record.outputs}


def without_home(place):
    shutil.rmtree(place.settings.home)


def begun_afresh(place):
    without_home(place)
    Store.open(place.settings.home).secret("any")


def emptied(place):
    place.store.db.dispose()
    (place.settings.home / DATABASE_FILE).write_bytes(b"")


def damaged(place):
    altered(place.store, b'"winner":"A"', b'"winner":"B"')


@pytest.mark.parametrize("trouble", [without_home, begun_afresh, emptied, damaged])
def test_a_store_in_trouble_leaves_the_backup_as_it_is(place, trouble):
    trouble(place)
    with pytest.raises((BadInput, MachineFault)):
        back_up(place.settings, place.backup)
    assert place.files() == place.written


def test_a_blob_or_a_key_that_the_store_has_lost_stays_in_the_backup(place):
    place.store.blobs.path(place.record.replay).write_bytes(b"damaged")
    place.store.blobs.path(place.record.turns).unlink()
    (place.settings.home / KEY_FILE).write_text("")
    for _ in range(2):
        back_up(place.settings, place.backup)
    assert place.restored().blobs.get(place.record.replay) == b"replay 1"
    assert place.restored().find(play(1))
    assert (place.backup / f"{KEY_FILE}.earlier").read_text() == "the key"


def test_a_damaged_backup_is_mended_by_the_next(place):
    for contents in b"damaged", b"again":
        for file in place.written:
            file.write_bytes(contents)
        assert "An earlier backup here was damaged" in back_up(place.settings, place.backup).summary
    assert place.restored().blobs.get(place.record.replay) == b"replay 1"
    assert (place.backup / "damaged-1.sqlite").read_bytes() == b"damaged"


def test_a_new_store_replaces_no_backup_whose_database_can_be_read(place):
    (place.backup / KEY_FILE).write_text("damaged")
    before = place.files()
    begun_afresh(place)
    with pytest.raises(BadInput, match="that this store lacks"):
        back_up(place.settings, place.backup)
    assert place.files() == before


def test_a_restore_counts_the_blobs_that_have_gone_from_the_backup(place, tmp_path):
    shutil.rmtree(place.backup / "blobs")
    restored = restore(Settings(home=tmp_path / "new"), place.backup)
    assert "Left out 2 damaged or missing blobs" in restored.summary


def test_a_restore_that_fails_leaves_the_store_in_its_place(place, monkeypatch):
    record = place.play(2)
    place.store.db.dispose()
    monkeypatch.setattr(backup, "_copy_rows", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        restore(place.settings, place.backup)
    assert Store.open(place.settings.home).find(play(2)) == record


def test_the_settings_name_the_key_in_the_home_that_they_are_restored_to(place):
    line = "GATEKEEPER_GITHUB_PRIVATE_KEY_FILE={}\nOTHER=1\n".format
    (place.settings.home / SETTINGS_FILE).write_text(line(place.settings.home / KEY_FILE))
    back_up(place.settings, place.backup)
    home = place.restored().blobs.folder.parent
    assert (home / SETTINGS_FILE).read_text() == line(home / KEY_FILE)


def test_the_sums_of_other_files_are_not_overwritten(place, tmp_path):
    (tmp_path / SUMS_FILE).write_text(f"{'0' * 64}  disk.iso\n")
    with pytest.raises(BadInput, match="of other files"):
        back_up(place.settings, tmp_path)


def test_a_store_is_not_migrated_under_the_service_of_an_earlier_release(tmp_path):
    with tarfile.open(KEPT / "0.2.0.tar.xz") as archive:
        archive.extract(
            next(it for it in archive if it.name.endswith(DATABASE_FILE)), tmp_path, filter="data"
        )
    before = (tmp_path / DATABASE_FILE).read_bytes()
    with only_service(tmp_path, ""), pytest.raises(BadInput, match="of another version"):
        Store.open(tmp_path)
    assert (tmp_path / DATABASE_FILE).read_bytes()[100:] == before[100:]


@pytest.mark.parametrize("writes", range(1, 8))
def test_a_backup_that_stops_at_any_point_still_restores(place, monkeypatch, writes):
    place.play(2)
    left, publish = iter(range(writes)), disk.publish
    with monkeypatch.context() as failing, pytest.raises(ZeroDivisionError):
        failing.setattr(disk, "publish", lambda *it: 1 / (writes - 1 - next(left)) and publish(*it))
        back_up(place.settings, place.backup)
    assert place.restored().find(play(1))


@pytest.fixture(scope="module")
def lasting(tmp_path_factory):
    return Place(tmp_path_factory.mktemp("backup"))


@settings(max_examples=10)
@given(st.floats(0, 1, exclude_max=True))
def test_any_changed_bit_of_the_database_stops_a_restore_before_it_begins(lasting, where):
    file = lasting.backup / DATABASE_FILE
    contents = bytearray(lasting.written[file])
    contents[int(where * len(contents))] ^= 1
    file.write_bytes(contents)
    with pytest.raises(BadInput, match="is damaged, and nothing was restored"):
        restore(lasting.settings, lasting.backup)
    assert not [*lasting.settings.home.glob("before-restore*")]


def test_the_folder_must_be_apart_from_any_store_and_hold_a_backup(place, tmp_path):
    Store.open(tmp_path / "another")
    for folder in place.settings.home, place.settings.home / "blobs", tmp_path / "another":
        with pytest.raises(BadInput, match="part of a store"):
            back_up(place.settings, folder)
    with pytest.raises(BadInput, match="no backup in"):
        restore(place.settings, tmp_path / "missing")


def test_a_database_of_the_users_own_must_be_empty(place, tmp_path):
    own = Settings(home=tmp_path / "own", database_url=f"sqlite:///{tmp_path}/own.db")
    restore(own, place.backup)
    assert Store.open(own.home, own.database_url).find(play(1))
    with pytest.raises(BadInput, match="not empty"):
        restore(own, place.backup)


@pytest.mark.parametrize("kept", sorted(KEPT.iterdir()), ids=lambda path: path.name)
def test_a_copy_that_an_earlier_release_made_restores(tmp_path, kept):
    with tarfile.open(kept) as archive:
        archive.extractall(tmp_path / "backup", filter="data")
    assert restore(Settings(home=tmp_path / "home"), tmp_path / "backup").runs
    assert history.get(Store.open(tmp_path / "home"), 1).report.verdict == "fail"
