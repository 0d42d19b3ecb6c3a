"""C and C++ bots: WebAssembly, metered by the toolkit's own pass."""

from functools import lru_cache
from pathlib import Path

from unswbc import metering, sandbox
from wasmtime import MemoryType, Module, WasmtimeError

from gatekeeper.games.bots import BadBot
from gatekeeper.games.unswbc import versions
from gatekeeper.games.unswbc.host import kernel, modules
from gatekeeper.games.unswbc.host.lean import REWRITING, leaner
from gatekeeper.games.unswbc.host.program import Program
from gatekeeper.games.unswbc.host.waits import without_waits
from gatekeeper.values import digest, sha256

_MIB = 1 << 20


def load(wasm: bytes, cache: Path, lean: bool) -> Program:
    module, pages = _compiled(wasm, cache, lean)
    no_files = cache / "empty"
    no_files.mkdir(exist_ok=True)
    return Program(module, lean, pages, no_files)


@lru_cache(maxsize=16)
def _compiled(wasm: bytes, cache: Path, lean: bool) -> tuple[Module, int]:
    key = digest(versions.rules(cache), sha256(wasm), lean and REWRITING)
    rewrite = leaner if lean else without_waits
    module = modules.compiled(key, lambda: rewrite(_meter(wasm)), cache, lean)
    kinds = (each.type for each in module.imports)
    pages = [kind.limits.min for kind in kinds if isinstance(kind, MemoryType)]
    if len(pages) != 1:
        raise BadBot("The bot does not import one memory, as the contest's linker makes it do.")
    if pages[0] > sandbox.MAX_MEMORY_PAGES:
        raise BadBot(
            f"The bot needs {pages[0] * kernel.PAGE / _MIB:.1f} MiB of memory before it starts, "
            f"and a dragon may have {sandbox.MAX_MEMORY_PAGES * kernel.PAGE // _MIB} MiB. "
            "Make its global and static arrays smaller."
        )
    return module, pages[0]


def _meter(wasm: bytes) -> bytes:
    for name in metering.REMAINING, metering.EXHAUSTED:
        if name in wasm:
            raise BadBot(
                f"The bot contains the text {name.decode()}, which the contest's sandbox keeps "
                "for its CPU meter. Remove it."
            )
    try:
        Module.validate(modules.engine(False), wasm)
    except WasmtimeError as error:
        raise BadBot("The bot is not valid WebAssembly.", log=str(error)) from error
    return bytes(metering.instrument(wasm, kernel.START_UP_POINTS))
