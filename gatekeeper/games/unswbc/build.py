"""Builds a bot with the contest's own compiler, which runs inside WebAssembly."""

import errno
import gc
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar
from unittest.mock import patch

from unswbc import clangtool, sandbox
from wasmtime import Instance, Linker, Store, Trap

from gatekeeper.errors import MachineFault
from gatekeeper.games.bots import BadBot, Files, pack
from gatekeeper.games.compiler_limits import compiler_limited
from gatekeeper.games.unswbc import compiler_log, host
from gatekeeper.games.unswbc.host import modules, python_bots
from gatekeeper.games.unswbc.manifest import read_manifest
from gatekeeper.games.unswbc.upload import MIB, check_buildable

MAX_WASM_BYTES = 64 * MIB

# The flags that `clangtool.build` adds for each language.
_C, _CPP = ("-xc", "-std=c17"), ("-xc++", "-std=c++20", "-stdlib=libc++")

T = TypeVar("T")


class _Tool(sandbox.Sandbox):
    """A sandbox that frees its memory when it ends, so that a build does not hold every unit's."""

    def run(self) -> int:
        try:
            return int(super().run())
        finally:
            self.store.close()
            self.memory.close()


def build(files: Files, cache: Path) -> bytes:
    """The wasm of a C or C++ bot, or the packed files of a Python one."""
    check_buildable(files)
    if read_manifest(files).language == "python":
        python_bots.prepare_interpreter(cache)
        artifact = pack(files)
    else:
        artifact = _wasm(files, cache)
    with compiler_limited():
        host.prepare(artifact, cache)
    return artifact


def preprocess(files: Files, cache: Path) -> dict[str, bytes]:
    """Each unit as the preprocessor leaves it. Errors that do not stop it are left for a build."""
    check_buildable(files)
    return _with_compiler(_preprocessed, files, cache)


def _wasm(files: Files, cache: Path) -> bytes:
    return _with_compiler(lambda folder: _read_within_limit(clangtool.build(folder)), files, cache)


def _with_compiler(work: Callable[[Path], T], files: Files, cache: Path) -> T:
    try:
        modules.use_for_toolkit(cache)
        # The tools are compiled first, so that this time does not count against the bot's limit.
        for tool in "clang.wasm", "root/bin/wasm-ld":
            sandbox.compile_once(clangtool.toolchain() / tool)
        with _workspace(files) as sources, compiler_limited():
            made = _attempt(work, sources, files)
            if isinstance(made, BadBot):
                raise made
            return made
    except OSError as error:
        raise MachineFault(f"Could not build the bot: {error}") from error


def _preprocessed(sources: Path) -> dict[str, bytes]:
    home, texts = clangtool.toolchain(), {}
    for unit in clangtool.sources(sources):
        language = _C if unit.suffix == clangtool.C_SUFFIX else _CPP
        clang = _Tool(
            wasm_path=home / "clang.wasm",
            root=home / "root",
            mounts={"/src": sources},
            cwd="/src",
            argv=["/bin/clang-20", *clangtool.DRIVER_FLAGS, "-E", "-P", "-w", *language, str(unit)],
            environ=["TERM=dumb", "PATH=/bin"],
            needs_zygote=False,
            needs_meter=False,
            max_pages=clangtool.BUILD_PAGES,
        )
        failed, log = clang.run(), bytes(clang.stderr).decode(errors="replace")
        if failed and (not clang.stdout or "file not found" in log):
            raise clangtool.BuildError(f"compiling {unit}\n{log}")
        texts[str(unit)] = bytes(clang.stdout)
    return texts


def _attempt(work: Callable[[Path], T], sources: Path, files: Files) -> T | BadBot:
    """Runs the work. A failure is returned, since a traceback would keep the compiler's memory."""
    try:
        return work(sources)
    except clangtool.BuildError as error:
        return compiler_log.explain(str(error), files)
    except (Trap, sandbox.Unsupported, sandbox.SandboxError) as error:
        return BadBot(
            "The compiler crashed on this bot, as it does when it runs out of memory or stack. "
            "Simplify very large or deeply nested macros, templates and expressions.",
            log=str(error)[: compiler_log.MAX_LOG_CHARS],
        )
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        return BadBot("The bot includes a file whose name is too long. Shorten it.")


def _read_within_limit(built: Path) -> bytes:
    size = built.stat().st_size
    if size > MAX_WASM_BYTES:
        raise BadBot(
            f"The bot builds to {size:,} bytes, over the limit of {MAX_WASM_BYTES // MIB} MiB. "
            "Shrink its initialised arrays: a dragon has only 48 MiB of memory."
        )
    return built.read_bytes()


@contextmanager
def _workspace(files: Files) -> Iterator[Path]:
    """Writes the files to a folder, and keeps the toolkit from caching anything about them."""
    with TemporaryDirectory(prefix="gatekeeper-build-") as name:
        sources = Path(name, "bot")
        for path, contents in files.items():
            (sources / path).parent.mkdir(parents=True, exist_ok=True)
            (sources / path).write_bytes(contents)
        # The toolkit's cache of builds ignores headers, so each build gets an empty one.
        empty_cache = patch.object(sandbox, "_cache_dir", lambda: Path(name, "cache"))
        few_exports = patch.object(Instance, "exports", _entry_points)
        tidy_tools = patch.object(sandbox, "Sandbox", _Tool)
        try:
            with empty_cache, few_exports, tidy_tools, redirect_stdout(io.StringIO()):
                yield sources
        finally:
            sandbox._FILES.clear()
            sandbox._STATS.clear()
            # A finished Sandbox is a reference cycle that holds its files and its log.
            gc.collect()


def _entry_points(instance: Instance, store: Store) -> dict[str, object]:
    """The one export that a build calls.

    Listing clang's 6,000 takes longer than a small compile.
    """
    linker = Linker(store.engine)
    linker.define_instance(store, "tool", instance)
    return {"_start": linker.get(store, "tool", "_start")}
