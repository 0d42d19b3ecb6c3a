"""Trees of files that are read only when asked for."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol, TypeVar

from gatekeeper.errors import BadInput
from gatekeeper.games.bots import Files

MAX_FILE_BYTES = 64 * 2**20

REGULAR, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"

Entry = tuple[str, str]
"""A path's Git mode, and its object. A file that Git does not track has none."""
T = TypeVar("T")


class Snapshot(Protocol):
    """Regular files only: a symbolic link could lead to the host's secrets."""

    def files(self, folder: str) -> "LazyFiles":
        """By their paths below the folder."""

    def links(self, folder: str) -> Iterable[str]:
        """The symbolic links that `files` leaves out."""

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
        return LazyFiles(_below(folder, self.readers))


def _below(folder: str, by_path: Mapping[str, T]) -> dict[str, T]:
    prefix = "" if folder == "." else f"{folder}/"
    inside = (path for path in by_path if path.startswith(prefix))
    return {path.removeprefix(prefix): by_path[path] for path in inside}


def check_size(path: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for one file.")


def read_file(path: Path) -> bytes:
    try:
        check_size(path, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from error


def read_below(folder: Path, path: str) -> bytes:
    """Joining the two is most of the cost of listing a file, so it waits until here."""
    return read_file(folder / path)


def _walk(folder: Path | str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if entry.name != ".git"]
    except OSError:
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry


def is_regular(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


@dataclass(frozen=True)
class Disk:
    root: Path = Path()

    def files(self, folder: str) -> LazyFiles:
        top = self.root / folder
        regular = (path for path, entry in _walk(top) if entry.is_file(follow_symlinks=False))
        return LazyFiles({path: partial(read_below, top, path) for path in regular})

    def links(self, folder: str) -> Iterable[str]:
        entries = _walk(self.root / folder)
        return [path for path, entry in entries if entry.is_symlink() and Path(entry).is_file()]

    def read(self, path: str) -> bytes | None:
        return read_file(self.root / path) if is_regular(self.root / path) else None

    def spec(self, path: str) -> str:
        return os.path.relpath(self.root / path)


@dataclass(frozen=True)
class Listed:
    """A commit, or a working tree, whose every path is known."""

    contents: LazyFiles
    entries: Mapping[str, Entry]
    spec: Callable[[str], str]

    @cached_property
    def submodules(self) -> Mapping[str, str]:
        """Each one's commit."""
        return {path: name for path, (mode, name) in self.entries.items() if mode == SUBMODULE}

    def differs(self, other: "Listed", folder: str) -> bool:
        """Without reading a file."""
        return _below(folder, self.entries) != _below(folder, other.entries)

    def files(self, folder: str) -> LazyFiles:
        return self.contents.under(folder)

    def links(self, folder: str) -> Iterable[str]:
        return [path for path, (mode, _) in _below(folder, self.entries).items() if mode == LINK]

    def read(self, path: str) -> bytes | None:
        return self.contents.get(path)


def matching_files(tree: Snapshot, pattern: str) -> Files:
    """A lone `*` stays in its folder, so that `maps/*.map` leaves `maps/held-out` unseen."""
    fixed, *wild = re.split(r"[*?\[]", pattern)
    if not wild:
        contents = tree.read(pattern)
        return {} if contents is None else {pattern: contents}
    folder = posixpath.dirname(fixed)
    files = tree.files(folder or ".")
    paths = {posixpath.join(folder, name): name for name in sorted(files)}
    level = (path for path in paths if "**" in pattern or path.count("/") == pattern.count("/"))
    matches = (path for path in level if fnmatchcase(path, pattern))
    return LazyFiles({path: partial(files.__getitem__, paths[path]) for path in matches})


def folders_with(snapshot: Snapshot, name: str) -> list[str]:
    paths = (posixpath.split(path) for path in snapshot.files(".") if path.endswith(name))
    return sorted(
        folder or "."
        for folder, file in paths
        if file == name and not any(part.startswith(".") for part in folder.split("/"))
    )
