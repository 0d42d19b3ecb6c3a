"""Python bots: bytecode, and an image of the contest's interpreter as it is once it has booted."""

import json
import re
from collections.abc import Callable
from functools import cache as once
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from unswbc import sandbox
from unswbc.project import BUILD_DIR_NAME, BUILD_STAMP
from wasmtime import Trap

from gatekeeper.games.bots import BadBot, Diagnostic, Files, unpack
from gatekeeper.games.cache import made
from gatekeeper.games.unswbc import versions
from gatekeeper.games.unswbc.host import kernel, modules
from gatekeeper.games.unswbc.host.lean import REWRITING, leaner
from gatekeeper.games.unswbc.host.program import Program
from gatekeeper.games.unswbc.host.syscalls import SteadySandbox
from gatekeeper.games.unswbc.manifest import MANIFEST, read_manifest
from gatekeeper.values import digest, sha256

_MOUNTS = {f"/{name}": sandbox.ROOT_PATH / name for name in ("usr", "pycache", "sbin")}
_BOOT = ("python", "/sbin/zygote.pyc", "--preinit")
# Without -P, a bot's own struct.py would be imported by the compiler, and run with write access.
_COMPILE = "python -P -m compileall -b -q --invalidation-mode unchecked-hash --".split()  # noqa: SIM905
# The interpreter looks for these in its working folder as it starts, before any limit applies.
_START_UP_FILES = re.compile(r"~/|pybuilddir\.txt$|Modules/Setup\.local$", re.IGNORECASE)
_COMPLAINT = re.compile(
    r"^\*\*\* Error compiling .(?P<file>.+).\.\.\.\n"
    r"(?:(?!\*\*\* ).*\n)*?(?:Sorry: )?(?P<kind>\w+Error): (?P<message>.*)",
    re.MULTILINE,
)
_LINE = re.compile(r", line (\d+)\)?$", re.MULTILINE)


def load(packed: bytes, cache: Path, lean: bool) -> Program:
    modules.use_for_toolkit(cache)
    python = _lean_interpreter(cache)
    root = _made(sha256(packed), lambda folder: _compile(unpack(packed), python, folder), cache)
    booted = _booted(cache)
    state = json.loads((booted / "state.json").read_bytes())
    return Program(
        module=modules.shipped(python if lean else sandbox.WASM_PATH, cache, lean),
        lean=lean,
        pages=(booted / "memory").stat().st_size // kernel.PAGE,
        root=root,
        argv=_BOOT,
        environ=tuple(sandbox.GUEST_ENV),
        cwd="/bot",
        mounts=_MOUNTS,
        entry="PyObject_CallNoArgs",
        arguments=(state["run"],),
        greeting=b"R",
        image=booted / "memory",
        globals=state["globals"],
    )


def prepare_interpreter(cache: Path) -> None:
    """Prepares the interpreter, so that this time does not count against a bot's limit."""
    modules.use_for_toolkit(cache := cache.resolve())
    _booted(cache)
    sandbox.compile_once(python := _lean_interpreter(cache))
    modules.shipped(python, cache, True)


@once
def _lean_interpreter(cache: Path) -> Path:
    name = f"python/{digest(versions.rules(cache), REWRITING)}.wasm"
    return made(cache, name, lambda it: it.write_bytes(leaner(sandbox.WASM_PATH.read_bytes())))


@once
def _booted(cache: Path) -> Path:
    return _made("interpreter", partial(_boot, _lean_interpreter(cache)), cache)


def _made(name: str, fill: Callable[[Path], None], cache: Path) -> Path:
    """A cached folder, with a place for each mount."""

    def make(draft: Path) -> None:
        for place in (*_MOUNTS, "/bot"):
            (draft / place.lstrip("/")).mkdir(parents=True)
        fill(draft)

    return made(cache, f"python/{digest(versions.rules(cache), name)}", make)


def _boot(python: Path, folder: Path) -> None:
    box = SteadySandbox(
        python, folder, mounts=_MOUNTS, cwd="/bot", template="preinit", argv=[*_BOOT]
    )
    run = box.preinit()
    exports: Any = box._exports
    # The only other global that changes is the stack pointer, which starts afresh.
    kept = {"__tls_base": exports["__tls_base"].value(box.store)}
    (folder / "memory").write_bytes(box.rd(0, box.memory.data_len()))
    (folder / "state.json").write_text(json.dumps({"run": run, "globals": kept}))
    box.store.close()
    box.memory.close()


def _compile(files: Files, python: Path, root: Path) -> None:
    if "main.py" not in files:
        raise BadBot("A Python bot needs a main.py at the top of its folder.")
    bot = root / "bot"
    sources = sorted(path for path in _write(_staged(files), bot) if path.endswith(".py"))
    argv = [*_COMPILE, *sources]
    box = SteadySandbox(python, root, mounts=_MOUNTS, writable=("/bot",), cwd="/bot", argv=argv)
    try:
        code = box.run()
    except Trap as trap:
        raise BadBot(
            "Python crashed as it compiled this bot, as it does when it runs out of stack. "
            "Simplify very long or deeply nested expressions."
        ) from trap
    finally:
        box.memory.close()
    if code:
        log = bytes(box.stdout + box.stderr).decode(errors="replace")
        raise BadBot("The bot's Python does not compile.", _diagnostics(log), log)
    for source in sources:
        (bot / source).unlink()


def _staged(files: Files) -> Files:
    """The folder that the toolkit would run. Imports list it, so every name in it costs points."""
    left_out = MANIFEST in files and not read_manifest(files).includes(MANIFEST)
    kept = {path: files[path] for path in files if not (left_out and path == MANIFEST)}
    return {**kept, BUILD_STAMP: b"0" * 64}


def _write(files: Files, bot: Path) -> list[str]:
    written = []
    for path, contents in files.items():
        parts = PurePosixPath(path).parts
        if path.startswith("/") or ".." in parts:
            raise BadBot(f"{path} lies outside the bot's folder. Move it inside.")
        if _START_UP_FILES.match(path):
            raise BadBot(f"{path} would change how the interpreter starts. Rename it.")
        if {"__pycache__", BUILD_DIR_NAME}.isdisjoint(parts):
            (bot / path).parent.mkdir(parents=True, exist_ok=True)
            (bot / path).write_bytes(contents)
            written.append(path)
    return written


def _diagnostics(log: str) -> tuple[Diagnostic, ...]:
    return tuple(
        Diagnostic(
            file=complaint["file"],
            line=max(1, int(line[1])) if (line := _LINE.search(complaint[0])) else 1,
            message=f"{complaint['kind']}: {complaint['message']}",
        )
        for complaint in _COMPLAINT.finditer(log)
    )
