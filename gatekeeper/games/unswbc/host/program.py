"""A bot made ready to run: what all of its processes have in common."""

import ctypes
import mmap
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wasmtime import Module

_MAP_FIXED = 0x10  # On Linux and macOS alike.
_mmap = ctypes.CDLL(None, use_errno=True).mmap
_mmap.restype = ctypes.c_void_p
_mmap.argtypes = ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64


@dataclass(frozen=True)
class Program:
    module: Module
    lean: bool
    """Whether the module is as `lean` rewrites it."""
    pages: int
    """The size of a new process's memory."""
    root: Path
    argv: tuple[str, ...] = ("bot",)
    environ: tuple[str, ...] = ("TERM=dumb",)
    cwd: str = "/"
    mounts: Mapping[str, Path] = field(default_factory=dict)
    entry: str = "_start"
    arguments: tuple[int, ...] = ()
    greeting: bytes = b""
    """What a process expects to read before its first turn."""
    image: Path | None = None
    """What a new process's memory holds, where it is not empty."""
    globals: Mapping[str, int] = field(default_factory=dict)
    """The values that go with the image."""


def map_image(image: Path, address: int, size: int) -> None:
    """Maps a file over fresh memory, copy-on-write, so that processes share what they only read.

    The runtime unmaps its whole reservation when the memory is freed, which includes this mapping.
    """
    access, sharing = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
    with image.open("rb") as file:
        if _mmap(address, size, access, sharing, file.fileno(), 0) != address:
            raise OSError(ctypes.get_errno(), "cannot map the interpreter's image", str(image))
