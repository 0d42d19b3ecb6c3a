"""A command that stays alive between games, and the check that a game has left nothing in it."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from gatekeeper.games.command.shell import Shell


class Engine:
    """It notes how its shell's folders look before the command starts, and keeps them so."""

    def __init__(self, shell: Shell):
        self.shell = shell
        self._processes: object = None
        # They are opened now, so that a link put in a folder's place cannot lead `tidy` elsewhere.
        self._folders = {
            inner: os.open(inner, os.O_DIRECTORY)
            for top in shell.writable
            for inner in _folders(top)
        }
        for descriptor in self._folders.values():
            shell.callback(os.close, descriptor)
        paths = [path for folder in self._folders for path in (folder, *folder.iterdir())]
        self._looks = {path: self._look(path) for path in paths}

    def note_processes(self) -> None:
        self._processes = self.shell.processes()

    @property
    def is_idle(self) -> bool:
        """Whether its processes are just those that it had when it was ready, unaltered."""
        return self.shell.is_silent and self.shell.processes() == self._processes

    def tidy(self) -> bool:
        """Remove every new file. Returns whether the engine is then fit for another game."""
        try:
            if not self.is_idle or any(self._look(it) != was for it, was in self._looks.items()):
                return False
            for folder, descriptor in self._folders.items():
                for name in os.listdir(descriptor):  # noqa: PTH208
                    if folder / name not in self._looks:
                        _remove(name, descriptor)
                os.utime(descriptor)
        except (OSError, RecursionError):
            return False
        self.shell.forget_output()
        return True

    def _look(self, path: Path) -> object:
        # The path of a confined shell's folder is itself a link.
        follow = path in self.shell.writable
        found = path.stat(follow_symlinks=follow)
        written = 0 if stat.S_ISDIR(found.st_mode) else found.st_mtime_ns
        attributes = os.listxattr(path, follow_symlinks=follow) if sys.platform == "linux" else []
        return found.st_ino, found.st_mode, written, attributes


def _folders(top: Path) -> Iterator[Path]:
    """A folder and those below it, outermost first, without what is mounted read-only there."""
    yield top
    for path in top.iterdir():
        if stat.S_ISDIR((found := path.lstat()).st_mode) and found.st_dev == top.stat().st_dev:
            yield from _folders(path)


def _remove(name: str, folder: int) -> None:
    if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
        shutil.rmtree(name, dir_fd=folder)
    else:
        os.unlink(name, dir_fd=folder)
