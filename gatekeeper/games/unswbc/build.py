"""Builds a bot with the contest's own compiler, which runs inside WebAssembly."""

import errno
import gc
import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from unswbc import clangtool, metering, sandbox
from wasmtime import Instance, Linker, Store, Trap

from gatekeeper.errors import MachineFault
from gatekeeper.games.bots import BadBot, Files, pack
from gatekeeper.games.unswbc import compiler_log
from gatekeeper.games.unswbc.host import modules
from gatekeeper.games.unswbc.manifest import read_manifest
from gatekeeper.games.unswbc.upload import MIB, check_buildable

MAX_WASM_BYTES = 64 * MIB


def build(files: Files, cache: Path) -> bytes:
    """The wasm of a C or C++ bot, or the packed files of a Python one."""
    check_buildable(files)
    return pack(files) if read_manifest(files).language == "python" else _wasm(files, cache)


def _wasm(files: Files, cache: Path) -> bytes:
    modules.use_for_toolkit(cache)
    try:
        with _workspace(files) as sources:
            built = clangtool.build(sources)
            _check_size(built.stat().st_size)
            wasm = built.read_bytes()
    except clangtool.BuildError as error:
        raise compiler_log.explain(str(error), files) from None
    except (Trap, sandbox.Unsupported, sandbox.SandboxError) as error:
        raise BadBot(
            "The compiler crashed on this bot, as it does when it runs out of memory or stack. "
            "Simplify very large or deeply nested macros, templates and expressions.",
            log=str(error)[: compiler_log.MAX_LOG_CHARS],
        ) from None
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise BadBot("The bot includes a file whose name is too long. Shorten it.") from None
        raise MachineFault(f"Could not build the bot: {error}") from error
    if metering.REMAINING in wasm:
        raise BadBot(
            f"The bot contains the text {metering.REMAINING.decode()}, which would keep the "
            "sandbox from counting its CPU points. Remove that text."
        )
    return wasm


def _check_size(size: int) -> None:
    if size > MAX_WASM_BYTES:
        raise BadBot(
            f"The bot builds to {size:,} bytes, over the limit of {MAX_WASM_BYTES // MIB} MiB. "
            "Shrink its initialised arrays: a dragon has only 48 MiB of memory."
        )


@contextmanager
def _workspace(files: Files) -> Iterator[Path]:
    """The files on disk, and a toolkit that remembers nothing before or after."""
    with TemporaryDirectory(prefix="gatekeeper-build-") as name:
        sources = Path(name, "bot")
        for path, contents in files.items():
            (sources / path).parent.mkdir(parents=True, exist_ok=True)
            (sources / path).write_bytes(contents)
        # The toolkit's cache of builds ignores headers, so each build gets an empty one.
        empty_cache = patch.object(sandbox, "_cache_dir", lambda: Path(name, "cache"))
        few_exports = patch.object(Instance, "exports", _entry_points)
        try:
            with empty_cache, few_exports, redirect_stdout(io.StringIO()):
                yield sources
        finally:
            sandbox._FILES.clear()
            sandbox._STATS.clear()
            # A finished Sandbox is a reference cycle that holds all of the compiler's memory.
            gc.collect()


def _entry_points(instance: Instance, store: Store) -> dict[str, object]:
    """All that a build calls. Listing clang's 6,000 exports costs more than a small compile."""
    linker = Linker(store.engine)
    linker.define_instance(store, "tool", instance)
    return {"_start": linker.get(store, "tool", "_start")}
