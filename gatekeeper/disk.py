"""Writing files so that a crash or a power cut leaves no half file and no stray folder."""

import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PRIVATE, PRIVATE_FILE = 0o700, 0o600
"""Only the owner may read what is written, since a team's bots and replays are secret."""

_IN_USE = ".scratch"


def write(path: Path, contents: bytes) -> None:
    draft = path.with_name(f"{path.name}.{secrets.token_hex(8)}")
    try:
        draft.touch(PRIVATE_FILE)
        draft.write_bytes(contents)
        publish(draft, path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def publish(draft: Path, path: Path) -> None:
    """Gives a finished file or folder its name, once all of it is on the disk."""
    for part in (*draft.rglob("*"), draft):
        sync(part)
    draft.replace(path)
    sync(path.parent)


def sync(path: Path) -> None:
    with _opened(path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder. If its process is killed, the next one that wants a folder removes it."""
    for other in Path(tempfile.gettempdir()).glob(f"gatekeeper-*{_IN_USE}"):
        with suppress(OSError), _opened(other, os.O_DIRECTORY) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(other)
    new = Path(tempfile.mkdtemp(prefix="gatekeeper-"))
    with _opened(new) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        folder = new.rename(new.with_suffix(_IN_USE))
        try:
            yield folder
        finally:
            # A process that was started there may still be writing as it is killed.
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _opened(path: Path, flags: int = 0) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
