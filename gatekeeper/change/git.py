"""Reading a Git repository, without writing to it."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

from gatekeeper.change.tree import Cause, Disk, GitTree, Node, Tree, WorkingTree, check_size
from gatekeeper.errors import BadInput

SHORT = 10
USUAL_NAMES = "main", "master", "trunk"
HOLDERS = "upstream/", "origin/", ""
_CAUSES = {"120000": Cause.LINK, "160000": Cause.SUBMODULE}
_NOBODY = {
    f"GIT_{role}_{field}": "gatekeeper"
    for role in ("AUTHOR", "COMMITTER")
    for field in ("NAME", "EMAIL")
}


class GitError(BadInput):
    pass


def git(folder: Path, *arguments: str, env: Mapping[str, str] = {}, allow: int = 0) -> str:
    """Run git and return its output. The exit code `allow` counts as success, as 0 does."""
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
    """Open a repository, with a scratch folder for the objects that merges and snapshots make."""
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
        """Name the clone, in the same way from each of its working trees."""
        return str((self.root / self._git("rev-parse", "--git-common-dir")).resolve())

    def origin_name(self) -> str:
        """Read OWNER/NAME from the address of the remote `origin`. It is empty without one."""
        address = self._git("config", "--get", "remote.origin.url", allow=1)
        return "/".join(address.rstrip("/").removesuffix(".git").replace(":", "/").split("/")[-2:])

    def branches(self) -> set[str]:
        """List the local branches, and the remote ones as REMOTE/NAME."""
        listing = "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes"
        return set(self._git(*listing).splitlines())

    def remote_default(self) -> str:
        named = self._git("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD", allow=1)
        return named.removeprefix("origin/")

    def main_line(self) -> str:
        """Guess the name of the default branch, for a file in which people can correct it."""
        usual = (name for name in USUAL_NAMES if name in self.branches())
        return self.remote_default() or next(usual, self.branch() or USUAL_NAMES[0])

    def fork_point(self, first: str, second: str) -> str:
        """Find the commits' merge base, or return an empty string if they have none."""
        return self._git("merge-base", first, second, allow=1)

    def first_parents(self, revisions: str) -> dict[str, str]:
        """Map the commits on a range's main line to their subjects, oldest first."""
        options = "--first-parent", "--reverse", "--no-commit-header", "--format=%H %s"
        lines = self._git("rev-list", *options, "--end-of-options", revisions, "--").split("\n")
        return dict(line.partition(" ")[::2] for line in lines if line)

    def at(self, ref: str) -> GitTree:
        commit = self.commit(ref)
        return GitTree(self._tree(commit), commit[:SHORT])

    def working_tree(self) -> Tree:
        return self.merge("HEAD", None) if self.find("HEAD") else self._on_disk(self._working_files)

    def merge(self, base_ref: str, head_ref: str | None) -> Tree:
        """Merge the head into the base. The default is the working tree, with its new files."""
        base = self.commit(base_ref)
        head = self.commit(head_ref) if head_ref else self._commit_working_tree()
        tree, version = head, head[:SHORT]
        if not self.holds(head, base):
            tree, version = self._merged_tree(base, head, base_ref), f"{base[:SHORT]}..{version}"
        if head_ref:
            return GitTree(self._tree(tree), version)
        return self._on_disk(tree, version if self.is_clean else None)

    def changes_nothing(self, base_ref: str, head_ref: str | None) -> bool:
        merged, base = self.merge(base_ref, head_ref).landing, self.at(base_ref)
        paths = {*merged.files("."), *base.nodes}
        return all(merged.fingerprint(it) == base.fingerprint(it) for it in paths)

    def holds(self, commit: str, ancestor: str) -> bool:
        return self.fork_point(commit, ancestor) == ancestor

    @cached_property
    def is_clean(self) -> bool:
        if self._untracked or self.find("MERGE_HEAD"):
            return False
        return self._working_files == self._git("rev-parse", "HEAD^{tree}")

    def shallow_hint(self) -> str:
        if self._git("rev-parse", "--is-shallow-repository") != "true":
            return ""
        return (
            "This is a shallow clone: run `git fetch --unshallow origin "
            "'+refs/heads/*:refs/remotes/origin/*'`, or check out with `fetch-depth: 0`."
        )

    @cached_property
    def _working_files(self) -> str:
        """The tree of the tracked files on disk. It is made once, so that a run sees one state."""
        if unmerged := self._git("diff", "--cached", "--name-only", "--diff-filter=U").splitlines():
            raise BadInput(
                f"A merge or rebase has stopped at a conflict in {', '.join(unmerged[:10])}. "
                "Resolve it and `git add` the file, or abort it."
            )
        self._git("add", "--update")
        return self._git("write-tree")

    def _commit_working_tree(self) -> str:
        last = self.commit("HEAD")
        if self.is_clean:
            return last
        heads = filter(None, [last, self.find("MERGE_HEAD")])
        options = "--no-gpg-sign", "-m", "working tree", *(f"-p{head}" for head in heads)
        return self._git("commit-tree", *options, self._working_files)

    @cached_property
    def _untracked(self) -> dict[str, Node]:
        """The untracked files. They are not added to Git, which would hash every stray replay."""
        paths = self._git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
        nodes = {it: Disk(self.root).node(it) for it in paths if it and (self.root / it).exists()}
        return {path: node for path, node in nodes.items() if node}

    def _on_disk(self, tree: str, version: str | None = None) -> WorkingTree:
        nodes = self._untracked | self._tree(tree)
        for path, ours in self._untracked.items():
            if nodes[path] is not ours and nodes[path].read() != ours.read():
                raise BadInput(
                    f"The base branch has another {path} than the one that you have yet to "
                    "commit. Rename yours, or merge the base branch first."
                )
        known = self._untracked | self._tree(self._working_files)
        # Every other edit has been added by now, so only edits inside submodules are left.
        edited = self._git("diff", "--name-only", "-z", "--ignore-submodules=none").split("\0")
        nodes |= {it: replace(nodes[it], name="edited") for it in edited if it in nodes}
        hashing = self._git("rev-parse", "--show-object-format")
        sparse = self._git("config", "--bool", "core.sparseCheckout", allow=1) == "true"
        return WorkingTree(GitTree(nodes, version), known, Disk(self.root), hashing, sparse)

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

    def _tree(self, version: str) -> dict[str, Node]:
        return self._listed(self._git("rev-parse", f"{version}^{{tree}}"))

    def _list(self, tree: str) -> dict[str, Node]:
        nodes = {}
        for entry in filter(None, self._git("ls-tree", "-rlz", "--full-tree", tree).split("\0")):
            facts, _, path = entry.partition("\t")
            mode, _, name, size = facts.split()
            nodes[path] = Node(partial(self._read, path, name, size), name, _CAUSES.get(mode))
        return nodes

    def _read(self, path: str, blob: str, size: str) -> bytes:
        check_size(path, int(size))
        assert self._reader.stdin
        assert self._reader.stdout
        self._reader.stdin.write(f"{blob}\n".encode())
        self._reader.stdin.flush()
        if not self._reader.stdout.readline().endswith(f" blob {size}\n".encode()):
            raise GitError(f"{path} is missing from the repository's objects. Fetch it again.")
        # Git stops short of the closing line break when it finds an object damaged.
        if len(contents := self._reader.stdout.read(int(size) + 1)) <= int(size):
            raise GitError(f"{path} is damaged in the repository's objects. Run `git fsck`.")
        return contents[:-1]


def default_branch(repository: Repository, head: str) -> str:
    """Find the newest copy of the default branch.

    Raises BadInput if the work starts from another main line, such as `develop`.
    """
    tip = repository.commit(head)
    known, in_hand = repository.branches(), repository.branch() if head == "HEAD" else head

    def copies(name: str) -> list[str]:
        return [holder + name for holder in HOLDERS if holder + name in known]

    names = [name for name in (repository.remote_default(), *USUAL_NAMES) if copies(name)]
    if not names:
        hint = repository.shallow_hint() or "Name the baseline with --base REF."
        raise BadInput(f"No default branch (main, master or origin/HEAD) was found. {hint}")
    best, *rest = [copy for copy in copies(names[0]) if copy != in_hand] or [in_hand]
    for copy in rest:
        behind, ahead = repository.commit(best), repository.commit(copy)
        if behind != ahead and repository.holds(ahead, behind):
            best = copy

    # Against a stale baseline, a change that undoes newer work can look like a gain, or like none.
    # Of the other main lines, only `develop` can itself be the change.
    others = names[1:] if in_hand == "develop" else [*names[1:], "develop"]
    for other in *rest, *(copy for name in others if name != names[0] for copy in copies(name)):
        fork = repository.fork_point(tip, other)
        if fork and not repository.holds(best, fork):
            raise BadInput(
                f"The default branch seems to be {best}, but this work starts from {other}. "
                f"Name the baseline: gatekeeper check --base {other}"
            )
    return best
