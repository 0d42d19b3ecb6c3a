"""Whether some process is playing a run.

That process holds a lock, which the system releases however the process ends. So no timeout is
needed, and a killed run never reads as running.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gatekeeper.store.store import Store


@contextmanager
def playing(store: Store, run: int) -> Iterator[None]:
    path = _lock(store, run)
    path.parent.mkdir(exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def is_played(store: Store, run: int) -> bool:
    try:
        with _lock(store, run).open() as file:
            # The lock is shared, so that two processes that ask do not see each other.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError) as error:
        return isinstance(error, BlockingIOError)
    return False


def played(store: Store) -> list[int]:
    runs = (int(path.name) for path in _lock(store, 0).parent.glob("[0-9]*"))
    return [run for run in runs if is_played(store, run)]


def _lock(store: Store, run: int) -> Path:
    return store.blobs.folder.with_name("running") / str(run)
