"""WebAssembly that is compiled once on each machine, and kept on disk by content."""

import hashlib
import io
from collections.abc import Callable
from functools import cache as once
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unswbc import clangtool, sandbox
from wasmtime import Config, Engine, Module, WasmtimeError
from wasmtime import _bindings as api

from gatekeeper.games.cache import made

LEAN_STACK = 128 << 10
"""A quarter of the usual stack. Lean frames are smaller, and must not recurse deeper than full."""


@once
def engine(lean: bool) -> Engine:
    """The runtime, with the features that the toolkit turns on."""
    config = Config()
    config.wasm_threads = config.shared_memory = True
    config.wasm_exceptions = config.wasm_wide_arithmetic = True
    if lean:
        api.wasmtime_config_max_wasm_stack_set(config.ptr(), LEAN_STACK)
    return Engine(config)


def compiled(key: str, make_wasm: Callable[[], bytes], cache: Path, lean: bool = False) -> Module:
    """The module whose contents `key` names. One process compiles it while the others wait."""

    def compile_to(draft: Path) -> None:
        draft.write_bytes(Module(engine(lean), make_wasm()).serialize())

    name = f"modules/wasmtime-{version('wasmtime')}/{key}.cwasm"
    try:
        return Module.deserialize_file(engine(lean), str(made(cache, name, compile_to)))
    except WasmtimeError:  # It was made for another processor.
        (cache / name).unlink(missing_ok=True)
        return Module.deserialize_file(engine(lean), str(made(cache, name, compile_to)))


@once
def shipped(wasm: Path, cache: Path, lean: bool = False) -> Module:
    """One of a few large programs: the compiler, the linker or the interpreter."""
    with wasm.open("rb") as file:
        key = hashlib.file_digest(file, "sha256").hexdigest()
    return compiled(key, wasm.read_bytes, cache, lean)


def use_for_toolkit(cache: Path) -> None:
    """Makes the toolkit's Sandbox take its programs from our cache, and never write its own."""
    sandbox.compile_once = partial(_as_the_toolkit_wants, cache=cache)
    clangtool.warm = lambda: False
    sandbox._open_writable = _open_for_whole_writes


_open_writable = sandbox._open_writable


class _WholeWrites(io.BufferedRandom):
    """A file that writes all or fails. On a full disk the toolkit would miss a short write."""

    def write(self, contents: Any) -> int:
        written = super().write(contents)
        self.flush()
        return written


def _open_for_whole_writes(path: Path, *, truncate: bool) -> _WholeWrites:
    return _WholeWrites(_open_writable(path, truncate=truncate), buffer_size=1)


@once
def _as_the_toolkit_wants(wasm: Path, cache: Path) -> tuple[Engine, Module, Any, tuple[int, int]]:
    memories: list[tuple[int, int]] = []
    imports = sandbox.parse_imports(wasm.read_bytes(), memories)
    return engine(False), shipped(wasm, cache), imports, memories[0]
