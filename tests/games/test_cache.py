import os
import stat

import pytest

from gatekeeper.games.cache import made, prune


def a_file(draft):
    draft.write_bytes(b"module" * 200)


def a_folder(draft):
    (draft / "empty").mkdir(parents=True)
    a_file(draft / "main.pyc")


def contents(entry):
    return {it.name: it.is_dir() or it.read_bytes() for it in (entry, *entry.rglob("*"))}


def test_an_entry_is_made_once_and_is_private(tmp_path):
    tmp_path.chmod(0o755)
    entry = made(tmp_path, "python/a", a_file)
    assert made(tmp_path, "python/a", pytest.fail) == entry
    assert stat.S_IMODE(entry.parent.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("make", "damage"),
    [
        (a_file, lambda entry: entry.write_bytes(bytes(512) + entry.read_bytes()[512:])),
        (a_file, lambda entry: entry.write_bytes(b"")),
        (a_file, lambda entry: entry.unlink()),
        (a_folder, lambda entry: (entry / "main.pyc").write_bytes(b"")),
        (a_folder, lambda entry: (entry / "main.pyc").unlink()),
        (a_folder, lambda entry: (entry / "empty").rmdir()),
        (a_folder, lambda entry: (entry / "stray.py").touch()),
    ],
)
def test_a_damaged_entry_is_made_again(tmp_path, make, damage):
    entry = made(tmp_path, "python/a", make)
    whole = contents(entry)
    damage(entry)
    assert contents(made(tmp_path, "python/a", make)) == whole


def test_an_entry_that_fails_half_way_leaves_nothing(tmp_path):
    def half(draft):
        a_folder(draft)
        raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        made(tmp_path, "python/a", half)
    assert {it.suffix for it in (tmp_path / "python").iterdir()} <= {".lock"}


def test_an_entry_is_on_the_disk_before_it_has_its_name(tmp_path, monkeypatch):
    synced = []
    entry = tmp_path / "python/a"
    monkeypatch.setattr(os, "fsync", lambda it: entry.exists() or synced.append(os.fstat(it)))
    made(tmp_path, "python/a", a_folder)
    assert (entry / "main.pyc").stat().st_ino in {it.st_ino for it in synced}


def test_use_saves_an_entry_from_pruning(tmp_path):
    used, unused = (made(tmp_path, f"python/{name}", a_folder) for name in "ab")
    for path in (tmp_path / "python").iterdir():
        os.utime(path, (1, 1))
    made(tmp_path, "python/a", pytest.fail)
    assert prune(tmp_path, unused_since=2) >= 1200
    assert made(tmp_path, "python/a", pytest.fail) == used
    assert not unused.exists()
