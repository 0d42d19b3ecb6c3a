"""Writing and reading files in a command's folder.

No link is followed. We can reach what a command cannot, and an engine is alive while we do this.
"""

import os
from contextlib import ExitStack, suppress
from pathlib import Path

from gatekeeper.games.bots import Files

# Files travel without their modes, and any of them may be a program.
_MODE = 0o700


def place(folder: Path, files: Files) -> None:
    """Raises OSError."""
    for name, contents in files.items():
        with open(_open(folder, name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), "wb") as file:
            file.write(contents)


def fetch(folder: Path, name: str, size: int) -> bytes:
    """Read up to `size` bytes. Raises OSError."""
    with open(_open(folder, name, os.O_RDONLY), "rb") as file:
        return file.read(size)


def _open(top: Path, name: str, flags: int) -> int:
    *folders, file = parts = name.split("/")
    if {"", ".."} & set(parts):
        raise OSError(f"the path '{name}' leads out of the command's folder")
    with ExitStack() as opened:
        opened.callback(os.close, here := os.open(top, os.O_DIRECTORY))
        for folder in folders:
            if flags & os.O_CREAT:
                with suppress(FileExistsError):
                    os.mkdir(folder, dir_fd=here)
            here = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=here)
            opened.callback(os.close, here)
        return os.open(file, flags | os.O_NOFOLLOW | os.O_NONBLOCK, _MODE, dir_fd=here)
