"""Running a bot that is compiled to native code. This is the other side of `glue.c`."""

import ctypes
from ctypes import POINTER, c_int64, c_uint32, c_uint64, c_void_p
from functools import lru_cache
from pathlib import Path
from typing import Any

from gatekeeper.games.unswbc.host import kernel
from gatekeeper.games.unswbc.host.instance import WASI, Serve, Trapped
from gatekeeper.games.unswbc.host.native.compiling import MOST_ARGUMENTS, Compiled, Import, imports
from gatekeeper.games.unswbc.host.program import Program
from gatekeeper.games.unswbc.host.wasmtime_api import view

_PAUSED, _RETURNED, _TRAPPED, _READ_FILE = -1, -2, -3, -4


class _Shared(ctypes.Structure):
    _fields_ = (
        ("arguments", c_int64 * MOST_ARGUMENTS),
        ("result", c_int64),
        ("meter", c_int64),
        ("size", POINTER(c_uint64)),
        ("exhausted", POINTER(c_uint32)),
        ("base", c_void_p),
        ("mail", c_void_p),
    )


class Library:
    def __init__(self, wasm: bytes, program: Program, cache: Path):
        self.code, self.pages = _loaded(wasm, cache), program.pages
        self.requests = dict(enumerate(imports(wasm)))
        self.requests[_READ_FILE] = Import(WASI, "fd_read", (["i32"] * 4, ["i32"]))

    def start(self, serve: Serve, most_pages: int) -> "NativeInstance":
        return NativeInstance(self, serve, most_pages)

    def close(self) -> None:
        """The code stays loaded for the next game."""


@lru_cache(maxsize=16)
def _loaded(wasm: bytes, cache: Path) -> ctypes.CDLL:
    code = ctypes.CDLL(str(Compiled(wasm, cache).path()))
    code.begin.argtypes, code.begin.restype = (c_uint64, c_uint64), c_void_p
    code.resume.argtypes = code.end.argtypes = (c_void_p,)
    return code


class NativeInstance:
    def __init__(self, library: Library, serve: Serve, most_pages: int):
        self._code, self._requests, self._serve = library.code, library.requests, serve
        self._address = self._code.begin(library.pages, most_pages)
        if not self._address:
            raise MemoryError("there is no room for another dragon")
        self._shared = _Shared.from_address(self._address)
        self.resume()
        self.base: int = self._shared.base
        self.mail = view(self._shared.mail, kernel.SIZE)

    @property
    def points(self) -> int:
        return int(self._shared.meter)

    @points.setter
    def points(self, points: int) -> None:
        self._shared.meter = points

    @property
    def exhausted(self) -> bool:
        return bool(self._shared.exhausted[0])

    @exhausted.setter
    def exhausted(self, exhausted: bool) -> None:
        self._shared.exhausted[0] = exhausted

    def data_len(self) -> int:
        return int(self._shared.size[0])

    def resume(self) -> bool:
        while (request := self._code.resume(self._address)) in self._requests:
            module, name, (params, _) = self._requests[request]
            arguments = tuple(self._shared.arguments[: len(params)])
            self._shared.result = self._serve(module, name, arguments) or 0
        if request == _TRAPPED:
            raise Trapped
        return bool(request == _PAUSED)

    def function(self, index: int) -> Any:
        """Only wasmtime can call into a bot from outside."""
        raise Trapped

    def close(self) -> None:
        self._code.end(self._address)
