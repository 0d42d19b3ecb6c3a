"""Writing so that neither a crash nor a power cut leaves half a file under its name."""

import os
import secrets
from pathlib import Path

PRIVATE = 0o700
"""A team's bots and replays are secrets from its rivals."""


def write(path: Path, contents: bytes) -> None:
    draft = path.with_name(f"{path.name}.{secrets.token_hex(8)}")
    try:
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
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
