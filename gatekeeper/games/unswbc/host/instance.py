"""What a process needs of the runtime that executes its module."""

from collections.abc import Callable
from typing import Any, Protocol

WASI = "wasi_snapshot_preview1"
IN_KERNEL = ("fd_read", "fd_write", "fd_pwrite", "clock_time_get")
"""The imports that `plugs.wat` gives."""

Serve = Callable[[str, str, tuple[int, ...]], int | None]
"""Answers any other system call, from its module, name and arguments."""


class Trapped(Exception):
    """The module cannot go on."""


class Instance(Protocol):
    """A bot's module, linked to its kernel, and ready to enter its main function."""

    base: int
    """The address of the bot's memory, which never moves."""
    mail: memoryview
    """The kernel's memory."""
    points: int
    """What is left on the meter."""
    exhausted: bool

    def data_len(self) -> int:
        """The size of the bot's memory, under the name by which the toolkit asks for it."""

    def resume(self) -> bool:
        """Runs until the kernel pauses or the bot returns, and says if it paused.

        Raises Trapped.
        """

    def function(self, index: int) -> Any:
        """What the bot's table holds there, as the toolkit calls it for `ctypes`, or None."""

    def close(self) -> None: ...


class Runtime(Protocol):
    """Makes the instances of one program. Only one of them runs at a time."""

    def start(self, serve: Serve, most_pages: int) -> Instance:
        """Starts an instance, or raises BadBot."""

    def close(self) -> None: ...
