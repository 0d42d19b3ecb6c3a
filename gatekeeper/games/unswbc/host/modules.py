"""WebAssembly compiled to native code once a machine, and kept on disk by content."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache as once
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from unswbc import clangtool, sandbox
from wasmtime import Config, Engine, Module, WasmtimeError


@once
def engine() -> Engine:
    """The runtime, with the features that the toolkit turns on."""
    config = Config()
    config.wasm_threads = config.shared_memory = True
    config.wasm_exceptions = config.wasm_wide_arithmetic = True
    return Engine(config)


def compiled(key: str, make_wasm: Callable[[], bytes], cache: Path) -> Module:
    """The module whose contents `key` names. One process compiles it while the others wait."""
    path = cache / "modules" / f"wasmtime-{version('wasmtime')}" / f"{key}.cwasm"
    # The file may be missing, cut short or made for another processor.
    with suppress(WasmtimeError, FileNotFoundError):
        os.utime(path)  # Or it would be pruned.
        return Module.deserialize_file(engine(), str(path))
    with FileLock(path.with_suffix(".lock")):
        with suppress(WasmtimeError):
            return Module.deserialize_file(engine(), str(path))
        draft = path.with_suffix(".draft")
        draft.write_bytes(Module(engine(), make_wasm()).serialize())
        draft.replace(path)
        return Module.deserialize_file(engine(), str(path))


@once
def shipped(wasm: Path, cache: Path) -> Module:
    """One of the toolkit's few programs: the engine, compiler, linker or interpreter."""
    with wasm.open("rb") as file:
        key = hashlib.file_digest(file, "sha256").hexdigest()
    return compiled(key, wasm.read_bytes, cache)


def use_for_toolkit(cache: Path) -> None:
    """Make the toolkit's Sandbox take its programs from our cache, and never write its own."""
    sandbox.compile_once = partial(_as_the_toolkit_wants, cache=cache)
    clangtool.warm = lambda: False


@once
def _as_the_toolkit_wants(wasm: Path, cache: Path) -> tuple[Engine, Module, Any, tuple[int, int]]:
    memories: list[tuple[int, int]] = []
    imports = sandbox.parse_imports(wasm.read_bytes(), memories)
    return engine(), shipped(wasm, cache), imports, memories[0]
