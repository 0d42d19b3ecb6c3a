"""Reading a Git repository, without writing to it."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, cached_property, partial
from pathlib import Path

from gatekeeper.change.tree import (
    EXECUTABLE,
    LINK,
    REGULAR,
    Disk,
    Entry,
    LazyFiles,
    Listed,
    check_size,
    read_below,
)
from gatekeeper.errors import BadInput

SHORT = 10
_NOBODY = {
    f"GIT_{role}_{field}": "gatekeeper"
    for role in ("AUTHOR", "COMMITTER")
    for field in ("NAME", "EMAIL")
}


class GitError(BadInput):
    pass


def git(folder: Path, *arguments: str, env: Mapping[str, str] = {}, allow: int = 0) -> str:
    """Standard output. `allow` is one more exit code that is no failure."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env={**os.environ, "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except FileNotFoundError as error:
        raise GitError("The git program was not found. Install it and try again.") from error
    if done.returncode not in (0, allow):
        raise GitError(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
    return done.stdout.decode(errors="replace").removesuffix("\n")


def find_root(folder: Path) -> Path:
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel"))
    except GitError as error:
        if "not a git repository" not in str(error):
            raise
        raise BadInput(
            f"{folder.resolve()} is not in a Git repository. Run this inside your bot's "
            "repository, or compare two folders: gatekeeper check --baseline DIR --candidate DIR"
        ) from error


@contextmanager
def open_repository(root: Path) -> Iterator["Repository"]:
    """Merges and snapshots make objects. They go to a scratch folder that ends with this block."""
    with tempfile.TemporaryDirectory(prefix="gatekeeper-git-") as scratch:
        objects = root / git(root, "rev-parse", "--git-path", "objects")
        Path(scratch, "info").mkdir()
        Path(scratch, "info", "alternates").write_bytes(os.fsencode(objects.resolve()))
        env = {**_NOBODY, "GIT_OBJECT_DIRECTORY": scratch, "GIT_INDEX_FILE": f"{scratch}/index"}
        with suppress(FileNotFoundError):
            shutil.copy2(root / git(root, "rev-parse", "--git-path", "index"), f"{scratch}/index")
        with subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=root,
            env={**os.environ, **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as reader:
            yield Repository(root, env, reader)


class Repository:
    def __init__(self, root: Path, env: Mapping[str, str], reader: subprocess.Popen[bytes]):
        self.root = root
        self._git = partial(git, root, env=env)
        self._reader = reader
        self._listed = cache(self._list)

    def find(self, ref: str) -> str | None:
        query = "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
        return self._git("rev-parse", *query, allow=1) or None

    def commit(self, ref: str) -> str:
        if found := self.find(ref) or self.find(f"refs/remotes/origin/{ref}"):
            return found
        if not self.find("HEAD") and ref == "HEAD":
            raise BadInput("The repository has no commits. Commit the bot as the baseline first.")
        hint = self.shallow_hint() or "See `git branch --all`, or fetch it first."
        raise BadInput(f"There is no branch, tag or commit '{ref}'. {hint}")

    def branch(self) -> str:
        return self._git("branch", "--show-current")

    def identity(self) -> str:
        """The same for all the working trees of one clone."""
        return str((self.root / self._git("rev-parse", "--git-common-dir")).resolve())

    def branches(self) -> set[str]:
        """The local ones, and the remotes' as REMOTE/NAME."""
        listing = "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes"
        return set(self._git(*listing).splitlines())

    def remote_default(self) -> str:
        named = self._git("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD", allow=1)
        return named.removeprefix("origin/")

    def fork_point(self, first: str, second: str) -> str:
        """Empty if they have no commit in common."""
        return self._git("merge-base", first, second, allow=1)

    def at(self, ref: str) -> Listed:
        commit = self.commit(ref)
        return Listed(*self._tree(commit), lambda path: f"{path}@{commit[:SHORT]}")

    def working_tree(self) -> Listed:
        if self.find("HEAD"):
            return self.merge("HEAD", None)
        return Listed(*self._with_untracked(self._working_files), Disk(self.root).spec)

    def merge(self, base_ref: str, head_ref: str | None) -> Listed:
        """What would land. Without a head it is the working tree, new files included."""
        base = self.commit(base_ref)
        head = self.commit(head_ref) if head_ref else self._commit_working_tree()
        if self.holds(head, base):
            tree, version = head, head[:SHORT]
        else:
            tree = self._merged_tree(base, head, base_ref)
            version = f"{base[:SHORT]}..{head[:SHORT] if head_ref else ''}"
        listing = self._tree(tree) if head_ref else self._with_untracked(tree)
        if head_ref or ".." in version:
            return Listed(*listing, lambda path: f"{path}@{version}")
        return Listed(*listing, Disk(self.root).spec)

    def holds(self, commit: str, ancestor: str) -> bool:
        return self.fork_point(commit, ancestor) == ancestor

    @property
    def is_clean(self) -> bool:
        return not self._untracked and self._working_files == self._git("rev-parse", "HEAD^{tree}")

    def shallow_hint(self) -> str:
        if self._git("rev-parse", "--is-shallow-repository") != "true":
            return ""
        return (
            "This is a shallow clone: run `git fetch --unshallow origin "
            "'+refs/heads/*:refs/remotes/origin/*'`, or check out with `fetch-depth: 0`."
        )

    @cached_property
    def _working_files(self) -> str:
        """The tree of those that Git tracks. It is made once, so that a run sees one state."""
        if unmerged := self._git("diff", "--cached", "--name-only", "--diff-filter=U").splitlines():
            raise BadInput(
                f"A merge or rebase has stopped at a conflict in {', '.join(unmerged[:10])}. "
                "Resolve it and `git add` the file, or abort it."
            )
        self._git("add", "--update")
        return self._git("write-tree")

    def _commit_working_tree(self) -> str:
        heads = filter(None, [self.commit("HEAD"), self.find("MERGE_HEAD")])
        options = "--no-gpg-sign", "-m", "working tree", *(f"-p{head}" for head in heads)
        return self._git("commit-tree", *options, self._working_files)

    @cached_property
    def _untracked(self) -> dict[str, Entry]:
        paths = self._git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
        places = ((path, self.root / path) for path in paths)
        return {
            path: (LINK if place.is_symlink() else REGULAR, "")
            for path, place in places
            if place.is_file()
        }

    def _with_untracked(self, tree: str) -> tuple[LazyFiles, dict[str, Entry]]:
        """Read from disk on demand: adding them would hash every replay that lies around."""
        contents, entries = self._tree(tree)
        for path in self._untracked.keys() & contents.keys():
            if contents[path] != read_below(self.root, path):
                raise BadInput(
                    f"The base branch has another {path} than the one that you have yet to "
                    "commit. Rename yours, or merge the base branch first."
                )
        regular = (path for path, (mode, _) in self._untracked.items() if mode == REGULAR)
        readers = {path: partial(read_below, self.root, path) for path in regular}
        return LazyFiles({**readers, **contents.readers}), self._untracked | entries

    def _merged_tree(self, base: str, head: str, base_name: str) -> str:
        if not self.fork_point(base, head):
            hint = self.shallow_hint() or "Start the change from the base branch."
            raise BadInput(f"The change and {base_name} have no commit in common. {hint}")
        options = "--write-tree", "--name-only", "--no-messages", "-z"
        try:
            merged = self._git("merge-tree", *options, base, head, allow=1)
        except GitError as error:
            raise BadInput(f"Merging needs git 2.38 or newer; or rebase first. {error}") from error
        tree, *conflicts = filter(None, merged.split("\0"))
        if conflicts:
            raise BadInput(
                f"The change has a merge conflict with {base_name} in {', '.join(conflicts[:10])}. "
                "Merge the base branch into it, resolve the conflict and try again."
            )
        return tree

    def _tree(self, version: str) -> tuple[LazyFiles, dict[str, Entry]]:
        return self._listed(self._git("rev-parse", f"{version}^{{tree}}"))

    def _list(self, tree: str) -> tuple[LazyFiles, dict[str, Entry]]:
        readers, entries = {}, {}
        for entry in filter(None, self._git("ls-tree", "-rlz", "--full-tree", tree).split("\0")):
            facts, _, path = entry.partition("\t")
            mode, _, blob, size = facts.split()
            entries[path] = mode, blob
            if mode in (REGULAR, EXECUTABLE):
                readers[path] = partial(self._read, path, blob, int(size))
        return LazyFiles(readers), entries

    def _read(self, path: str, blob: str, size: int) -> bytes:
        check_size(path, size)
        assert self._reader.stdin
        assert self._reader.stdout
        self._reader.stdin.write(f"{blob}\n".encode())
        self._reader.stdin.flush()
        if not self._reader.stdout.readline().endswith(f" blob {size}\n".encode()):
            raise GitError(f"{path} is missing from the repository's objects. Fetch it again.")
        return self._reader.stdout.read(size + 1)[:-1]
