"""A bare copy of a repository on GitHub."""

import math
import shutil
import threading
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gatekeeper import clock, disk
from gatekeeper.change.git import GitError, Repository, git, open_repository
from gatekeeper.errors import BadInput

EXAMINE_SECONDS = 300
"""A copy is examined at most this often. That is slow, and in an outage every fetch fails."""

# A policy may name an opponent by any branch or tag, as it is called in a developer's clone.
_EVERYTHING_NAMED = (
    "+refs/heads/*:refs/heads/*",
    "+refs/heads/*:refs/remotes/origin/*",
    "+refs/tags/*:refs/tags/*",
)

_writing: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)
_examined_at: dict[Path, float] = {}


def fetch(folder: Path, url: str, token: str, *pulls: int) -> None:
    """Fetches all branches and tags, and the heads of the given pull requests, even from forks."""
    credentials = b64encode(f"x-access-token:{token}".encode()).decode()
    config = {
        # These go in the environment, so that the token is in no file and no process list.
        "http.extraHeader": f"Authorization: Basic {credentials}",
        "http.lowSpeedLimit": "1",
        "http.lowSpeedTime": "60",
        "credential.helper": "",
        "gc.autoDetach": "false",
    }
    env = {"GIT_CONFIG_COUNT": str(len(config))}
    for index, (key, value) in enumerate(config.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    heads = (f"+refs/pull/{number}/head:refs/pull/{number}/head" for number in pulls)
    with _discarded_if_damaged(folder), _writing[folder]:
        folder.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
        git(folder, "init", "--quiet", "--bare", "--template=")
        # A service that was killed leaves these.
        for stale in (*folder.glob("*.lock"), *folder.glob("refs/**/*.lock")):
            stale.unlink()
        git(folder, "fetch", "--quiet", "--prune", "--", url, *_EVERYTHING_NAMED, *heads, env=env)


@contextmanager
def read(folder: Path) -> Iterator[Repository]:
    with _discarded_if_damaged(folder), open_repository(folder) as repository:
        yield repository


@contextmanager
def _discarded_if_damaged(folder: Path) -> Iterator[None]:
    """After an error from git, deletes the copy if it is damaged. The next fetch replaces it."""
    try:
        yield
    except BadInput as error:
        from_git = isinstance(error, GitError) or isinstance(error.__cause__, GitError)
        if from_git and clock.now() - _examined_at.get(folder, -math.inf) > EXAMINE_SECONDS:
            _examined_at[folder] = clock.now()
            with _writing[folder]:
                try:
                    git(folder, "--git-dir=.", "fsck", "--no-dangling")
                except GitError:
                    shutil.rmtree(folder, ignore_errors=True)
        raise
