"""What is made once on each machine, such as compiled modules and a game's build cache.

An entry is a file or a folder, with its hash beside it. One that does not match is made again,
since a damaged module would play on as a worse bot.
"""

import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from gatekeeper import disk
from gatekeeper.values import digest

_ENTRIES = (
    "modules/wasmtime-*/*",
    "native/*",
    "python/*",
    "preprocessed/*",
    "builds/*",
    "fingerprints/*",
)


def made(cache: Path, name: str, make: Callable[[Path], object]) -> Path:
    """The entry at `name`, such as "python/x", which is whole, synced and private.

    `make` creates a file or a folder at the path that it is given. One process does so while the
    others wait.
    """
    entry = cache / name
    if _is_whole(entry):
        return entry
    cache.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
    entry.parent.mkdir(parents=True, exist_ok=True)
    # Only our own folders are made private, since the cache's folder may be shared.
    (cache / Path(name).parts[0]).chmod(disk.PRIVATE)
    with FileLock(_beside(entry, "lock")):
        if not _is_whole(entry):
            draft = _beside(entry, "draft")
            _remove(draft)
            try:
                make(draft)
                seal = _hash(draft)
                if entry.is_dir():
                    _remove(entry)
                disk.publish(draft, entry)
                disk.write(_beside(entry, "sha256"), seal)
            finally:
                _remove(draft)
    return entry


def prune(cache: Path, unused_since: float) -> int:
    """Removes the entries not used since that time, and returns the bytes freed."""
    freed = 0
    for entry in [entry for pattern in _ENTRIES for entry in cache.glob(pattern)]:
        with suppress(FileNotFoundError):
            if entry.stat().st_mtime < unused_since:
                freed += sum(file.stat().st_size for file in _parts(entry) if file.is_file())
                _remove(entry)
    return freed


def _is_whole(entry: Path) -> bool:
    seal = _beside(entry, "sha256")
    try:
        whole = seal.read_bytes() == _hash(entry)
        os.utime(seal)
        os.utime(entry)
    except FileNotFoundError:
        return False
    return whole


def _hash(entry: Path) -> bytes:
    contents = {}
    for part in _parts(entry):
        contents[str(part.relative_to(entry))] = None if part.is_dir() else _hash_file(part)
    return digest(contents).encode()


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _parts(entry: Path) -> list[Path]:
    return [entry, *sorted(entry.rglob("*"))]


def _beside(entry: Path, suffix: str) -> Path:
    return entry.with_name(f"{entry.name}.{suffix}")


def _remove(entry: Path) -> None:
    if entry.is_dir():
        shutil.rmtree(entry)
    else:
        entry.unlink(missing_ok=True)
