"""Trees of files that are read only when asked for."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Protocol

from gatekeeper.errors import BadInput
from gatekeeper.games.bots import Files

MAX_FILE_BYTES = 64 * 2**20


class Snapshot(Protocol):
    """Regular files only: a symbolic link could lead to the host's secrets."""

    def files(self, folder: str) -> Files:
        """By their paths below the folder."""

    def read(self, path: str) -> bytes | None: ...

    def spec(self, path: str) -> str:
        """How `gatekeeper play` names this version of the path."""


@dataclass(frozen=True, eq=False)
class LazyFiles(Mapping[str, bytes]):
    readers: Mapping[str, Callable[[], bytes]]

    def __getitem__(self, path: str) -> bytes:
        return self.readers[path]()

    def __contains__(self, path: object) -> bool:
        return path in self.readers

    def __iter__(self) -> Iterator[str]:
        return iter(self.readers)

    def __len__(self) -> int:
        return len(self.readers)

    def under(self, folder: str) -> "LazyFiles":
        prefix = "" if folder == "." else f"{folder}/"
        inside = (path for path in self.readers if path.startswith(prefix))
        return LazyFiles({path.removeprefix(prefix): self.readers[path] for path in inside})


def check_size(path: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for one file.")


def read_file(path: Path) -> bytes:
    try:
        check_size(path, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from error


def is_regular(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


@dataclass(frozen=True)
class Disk:
    root: Path = Path()

    def files(self, folder: str) -> Files:
        top = self.root / folder
        readers = {}
        for parent, folders, names in os.walk(top):
            folders[:] = [name for name in folders if name != ".git"]
            for path in filter(is_regular, (Path(parent, name) for name in names)):
                readers[path.relative_to(top).as_posix()] = partial(read_file, path)
        return LazyFiles(readers)

    def read(self, path: str) -> bytes | None:
        return read_file(self.root / path) if is_regular(self.root / path) else None

    def spec(self, path: str) -> str:
        return os.path.relpath(self.root / path)


@dataclass(frozen=True)
class Listed:
    """A commit, or a working tree, whose every path is known."""

    contents: LazyFiles
    spec: Callable[[str], str]

    def files(self, folder: str) -> Files:
        return self.contents.under(folder)

    def read(self, path: str) -> bytes | None:
        return self.contents.get(path)


def matching_files(tree: Snapshot, pattern: str) -> Files:
    fixed, *wild = re.split(r"[*?\[]", pattern)
    if not wild:
        contents = tree.read(pattern)
        return {} if contents is None else {pattern: contents}
    folder = posixpath.dirname(fixed)
    files = tree.files(folder or ".")
    paths = {posixpath.join(folder, name): name for name in sorted(files)}
    matches = (path for path in paths if fnmatchcase(path, pattern))
    return LazyFiles({path: partial(files.__getitem__, paths[path]) for path in matches})


def folders_with(snapshot: Snapshot, name: str) -> list[str]:
    paths = (posixpath.split(path) for path in snapshot.files("."))
    return sorted(
        folder or "."
        for folder, file in paths
        if file == name and not any(part.startswith(".") for part in folder.split("/"))
    )
