"""The digest of the installed toolkit: of all its files that could change a build or a game."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache as once
from pathlib import Path

import unswbc

from gatekeeper.errors import MachineFault
from gatekeeper.games.cache import made
from gatekeeper.values import digest, sha256

FOLDER = Path(unswbc.__file__).parent

# Maps are pinned by content in each run, and the viewer plays no part in a game.
_LEFT_OUT = {"replay-viewer.vsix", "templates/maps"}
_INIT = "__init__.py"
_VERSION_LINE = re.compile(rb"""^__version__ = ["'][\w.+!-]+["']$""", re.MULTILINE)


def installed(cache: Path) -> str:
    """The toolkit's digest. Raises MachineFault if it has changed since this process began."""
    # Every installation writes this file anew, so the others are read only if it has changed.
    now = _as_of((FOLDER / _INIT).stat().st_ctime_ns, cache)
    if _first_seen.setdefault(FOLDER, now) != now:
        raise MachineFault("unswbc was replaced while Gatekeeper was running. Start it again.")
    return now


_first_seen: dict[Path, str] = {}


@once
def _as_of(_changed_at: int, cache: Path) -> str:
    return of_folder(FOLDER, cache)


def of_folder(folder: Path, cache: Path) -> str:
    """The digest of a toolkit's folder.

    Its 200 MB are read only if a size or a date has changed.
    """
    files = dict(sorted(_walk(str(folder))))

    def read() -> str:
        return digest({name: _hash(folder, name) for name in files})

    # A cache that cannot be written only costs time here.
    with suppress(OSError):
        name = f"toolkits/{digest(str(folder), files)}.digest"
        return made(cache, name, lambda draft: draft.write_text(read())).read_text()
    return read()


def _walk(folder: str, prefix: str = "") -> Iterator[tuple[str, tuple[int, int, int]]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            name = prefix + entry.name
            if name in _LEFT_OUT or entry.name == "__pycache__":
                continue
            if entry.is_dir():
                yield from _walk(entry.path, f"{name}/")
            else:
                stat = entry.stat()
                # An edit can put a file's mtime back, but not its ctime.
                yield name, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def _hash(folder: Path, name: str) -> str:
    with (folder / name).open("rb") as file:
        if name == _INIT:
            return sha256(_VERSION_LINE.sub(b"", file.read()).strip())
        return hashlib.file_digest(file, "sha256").hexdigest()
