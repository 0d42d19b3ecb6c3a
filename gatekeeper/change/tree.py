"""The one reader of trees of files: a commit, a working tree, or a folder on disk.

A path is a file, is absent, or is unreadable. Reading an unreadable path raises, so no caller can
take it for an absent one. No link is ever followed, since it could lead to the host's secrets.
"""

import hashlib
import os
import posixpath
import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from fnmatch import fnmatchcase
from functools import cached_property, partial
from itertools import accumulate, takewhile
from pathlib import Path

from gatekeeper.errors import BadInput
from gatekeeper.values import digest, sha256

MAX_FILE_BYTES = 64 * 2**20
MAX_LINKS = 8
LFS_POINTER = b"version https://git-lfs.github.com/spec/"
SAVED = "saved:"
"""This prefix and the start of a blob's hash stand in for a ref, if no commit has the contents."""
_ONLY_COMMITTED = "or judge only what is committed: gatekeeper check --head HEAD"


class Cause(Enum):
    LINK = "is a symbolic link, which is never followed. Put a copy in its place."
    LFS = "is in Git LFS, which is not fetched. Commit the file itself."
    SUBMODULE = "is a submodule, which is not fetched. Commit its files in its place."
    IGNORED = (
        "is ignored by Git, or lies in another repository, so it would not be judged. "
        f"Commit it, move it away, {_ONLY_COMMITTED}"
    )
    OVERLOOKED = (
        "is not on disk what it is in Git, so your edit would not be judged. Look for "
        f"skip-worktree, assume-unchanged or a filter, {_ONLY_COMMITTED}"
    )


class Unreadable(BadInput):
    def __init__(self, path: str, cause: Cause):
        super().__init__(f"{path} {cause.value}")
        self.only_on_disk = cause in (Cause.IGNORED, Cause.OVERLOOKED)


@dataclass(frozen=True)
class Node:
    """What a listing knows of a path before it is read."""

    read: Callable[[], bytes]
    name: str = ""
    """Git's hash of the contents. It is empty in a plain listing of the disk."""
    cause: Cause | None = None


@dataclass(frozen=True, eq=False)
class LazyFiles(Mapping[str, bytes]):
    names: Collection[str]
    read: Callable[[str], bytes]

    def __getitem__(self, name: str) -> bytes:
        if name not in self.names:
            raise KeyError(name)
        return self.read(name)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


class Tree(ABC):
    version: str | None = None
    """The commit, or the merge of two commits, that always has these files."""

    @abstractmethod
    def node(self, path: str) -> Node | None: ...

    @abstractmethod
    def _below(self, folder: str) -> Iterable[str]: ...

    @property
    def landing(self) -> "Tree":
        """The tree as a merge would leave it: without what is only on one developer's disk."""
        return self

    def entry(self, path: str) -> bytes | Unreadable | None:
        place, node = self.find(path)
        if node and node.cause:
            return Unreadable(place, node.cause)
        contents = node.read() if node else None
        is_pointer = contents and contents.startswith(LFS_POINTER)
        return Unreadable(path, Cause.LFS) if is_pointer else contents

    def read(self, path: str) -> bytes | None:
        if isinstance(entry := self.entry(path), Unreadable):
            raise entry
        return entry

    def find(self, path: str) -> tuple[str, Node | None]:
        """Return the path and its node, or the link or submodule that the path lies behind."""
        for place in accumulate(path.split("/"), posixpath.join):
            if (node := self.node(place)) and node.cause:
                break
        return place, node

    def files(self, folder: str) -> LazyFiles:
        """List all below the folder, by paths from there. Unreadable paths are included."""
        place, node = self.find(folder)
        if node and node.cause:
            raise Unreadable(place, node.cause)
        names = dict.fromkeys(self._below(folder))
        return LazyFiles(names, lambda name: self.read(joined(folder, name)) or b"")

    def matching(self, pattern: str) -> LazyFiles:
        """Find the files that fit a pattern. A single `*` does not reach into subfolders."""
        fixed, *wild = re.split(r"[*?\[]", pattern)
        paths = [pattern] if not wild and self.find(pattern)[1] else []
        if wild:
            folder, depth = posixpath.dirname(fixed) or ".", pattern.count("/")
            paths = sorted(joined(folder, name) for name in self.files(folder))
            paths = [it for it in paths if "**" in pattern or it.count("/") == depth]
            paths = [it for it in paths if fnmatchcase(it, pattern)]
        return LazyFiles(dict.fromkeys(paths), lambda path: self.read(path) or b"")

    def named(self, path: str) -> LazyFiles:
        """The files that a path, a pattern or a folder names."""
        if self.find(path)[1]:
            paths = [path]
        elif not (paths := sorted(joined(path, name) for name in self.files(path))):
            return self.matching(path) or self.matching(joined(path, "**"))
        return LazyFiles(dict.fromkeys(paths), lambda it: self.read(it) or b"")

    def folders_with(self, name: str) -> list[str]:
        """Find the folders that hold this file, except hidden ones, where tools keep copies."""
        paths = (posixpath.split(it) for it in self.landing._below(".") if it.endswith(name))
        return sorted(it or "." for it, file in paths if file == name and "/." not in f"/{it}")

    def submodules(self, folder: str) -> list[str]:
        nodes = ((it, self.landing.node(joined(folder, it))) for it in self.landing._below(folder))
        return [name for name, node in nodes if node and node.cause is Cause.SUBMODULE]

    def fingerprint(self, path: str, links: int = MAX_LINKS) -> str | None:
        """Hash the path's contents so that two checkouts can be compared, even through a link."""
        place, node = self.find(path)
        if not (node and node.cause is Cause.LINK):
            return node.name if node else None
        target = posixpath.join(posixpath.dirname(place), os.fsdecode(node.read()))
        target = posixpath.normpath(target + path.removeprefix(place))
        if not links or f"{target}/".startswith(("/", "../")):
            return digest(target)
        below = (joined(target, name) for name in self.landing._below(target))
        contents = [(it, found.name) for it in below if (found := self.node(it))]
        return digest(target, self.fingerprint(target, links - 1), contents)

    def label(self, path: str) -> str:
        """How a message names this version of the path."""
        return f"{path}@{self.version}" if self.version else path

    def spec(self, path: str, blob: str) -> str:
        """Name the path's present contents in a way that `gatekeeper play` can always find."""
        return self.label(path) + ("" if self.version else f"@{SAVED}{blob[:10]}")


@dataclass(frozen=True)
class Disk(Tree):
    root: Path = Path()

    def node(self, path: str) -> Node | None:
        place = self.root / path
        if path != "." and place.is_symlink():
            return Node(lambda: os.fsencode(place.readlink()), cause=Cause.LINK)
        return Node(partial(read_file, place)) if place.is_file() else None

    def _below(self, folder: str) -> Iterable[str]:
        """List files as the toolkit does. A dangling link, such as an editor's lock, is skipped."""
        return (name for name, entry in _walk(self.root / folder) if entry.is_file())

    def label(self, path: str) -> str:
        return os.path.relpath(self.root / path)


@dataclass(frozen=True)
class GitTree(Tree):
    nodes: Mapping[str, Node]
    version: str | None = None

    def node(self, path: str) -> Node | None:
        return self.nodes.get(path)

    def _below(self, folder: str) -> Iterable[str]:
        prefix, paths = joined(folder, ""), self._paths
        later = (paths[at] for at in range(bisect_left(paths, prefix), len(paths)))
        return (it.removeprefix(prefix) for it in takewhile(lambda p: p.startswith(prefix), later))

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self.nodes)


class WorkingTree(Tree):
    """A working tree: what a merge would leave, and what an upload from the disk would add."""

    def __init__(
        self, landing: GitTree, known: Mapping[str, Node], disk: Disk, hashing: str, sparse: bool
    ):
        """`known` is the disk as Git sees it, before any merge."""
        self.version = landing.version
        self._landing, self._known, self._disk = landing, known, disk
        self._hashing, self._sparse = hashing, sparse

    @property
    def landing(self) -> Tree:
        return self._landing

    def node(self, path: str) -> Node | None:
        known, on_disk, lands = (
            self._known.get(path),
            self._disk.node(path),
            self.landing.node(path),
        )
        if known and known.cause is Cause.SUBMODULE:
            return lands
        if not on_disk:
            # Git's listing replaces the bytes of a name that is not UTF-8.
            lost = known and not self._sparse and "\ufffd" not in path
            return Node(bytes, "", Cause.OVERLOOKED) if lost else lands
        contents = on_disk.read()
        name = hashlib.new(self._hashing, b"blob %d\0%b" % (len(contents), contents)).hexdigest()
        if not known:
            return Node(on_disk.read, name, Cause.IGNORED)
        if known.name in ("", name) or _is_checkout(contents, known.read()):
            return lands and replace(lands, name=lands.name or name)
        return Node(on_disk.read, name, Cause.OVERLOOKED)

    def _below(self, folder: str) -> Iterable[str]:
        return [*self.landing._below(folder), *self._disk._below(folder)]


def _is_checkout(on_disk: bytes, in_git: bytes) -> bool:
    """Whether the bytes on disk are Git's, apart from line endings and Git LFS."""
    if in_git.startswith(LFS_POINTER):
        return sha256(on_disk).encode() in in_git
    return on_disk.replace(b"\r\n", b"\n") == in_git.replace(b"\r\n", b"\n")


def joined(folder: str, name: str) -> str:
    return name if folder == "." else f"{folder}/{name}"


def check_size(path: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for one file.")


def read_file(path: Path) -> bytes:
    try:
        check_size(path, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from error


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
