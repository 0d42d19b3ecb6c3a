"""From a bot's WebAssembly to a shared library, kept in the cache.

The bot stays confined as WebAssembly confines it: wasm2c's code can reach only the bot's own memory
and table, and its imports. Those are renamed first, so that no text of the bot's gets into the C.
"""

import re
import resource
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache as once
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from filelock import FileLock, Timeout
from unswbc import metering, sandbox
from wasmtime import wat2wasm

from gatekeeper import disk
from gatekeeper.games.cache import made
from gatekeeper.games.unswbc import versions
from gatekeeper.games.unswbc.host import binary, kernel
from gatekeeper.games.unswbc.host.instance import IN_KERNEL, WASI
from gatekeeper.games.unswbc.host.lean import REWRITING, leaner
from gatekeeper.games.unswbc.host.native import tools
from gatekeeper.values import digest, sha256

MOST_ARGUMENTS = 16
POINTS_A_BYTE = 350_000
"""A bot spends this many points in wasmtime in the time that clang compiles a byte of it."""
CPU_SECONDS, MEMORY = 300, 4 << 30
"""The limits of each tool. A bot that needs more stays in wasmtime."""

_SPAN = 32 << 10
_WASM2C = "--enable-threads", "--enable-exceptions", "--enable-multi-memory", "--no-debug-names"
_CLANG = (
    *("-O2", "-march=native", "-shared", "-fPIC", "-fvisibility=hidden", "-w", "-DNDEBUG"),
    # Floats must round as WebAssembly's do, and a stack that runs out must be noticed.
    *("-ffp-contract=off", "-fno-math-errno"),
    *("-fno-optimize-sibling-calls", "-fstack-clash-protection"),
    *("-DWASM_RT_TRAP_HANDLER=trap", "-DWASM_RT_SKIP_SIGNAL_RECOVERY=1"),
    "-DWASM_RT_NONCONFORMING_UNCHECKED_STACK_EXHAUSTION=1",
    *("-ffixed-r15", "-include", "meter.h"),
    *(f"-DSPAN={_SPAN}", f"-DMOST_ARGUMENTS={MOST_ARGUMENTS}"),
)
_METER = 'register unsigned long meter asm("r15");'
"""Nearly every branch charges the meter, so it has a register. That saves a quarter of the time."""
_KERNEL_EDITS = {"(*instance->w2c_bot_meter)": "meter"}
_BOT_EDITS = {
    "= instance->w2c_meter;": "= meter;",
    "instance->w2c_meter =": "meter =",
    # The memory is at a known place.
    "(instance->w2c_host_memory,": "((wasm_rt_memory_t*)((u8*)instance + SPAN),",
    "&((mem)->data[addr])": "((u8*)(mem) + SPAN + (addr))",
    # The least or most of two floats keeps a NaN's sign, as in wasmtime.
    "? NAN ": "? (x) + (y) ",
    # A load must happen even if its value is not used, since it may trap. This way costs less.
    "force_read(result);": "typedef t1 __attribute__((aligned(1), may_alias)) any; "
    "result = *(volatile any*)MEM_ADDR(mem, addr, 0);",
}
_AGREED = {True: b"agrees", False: b"agrees in a short game"}


class Import(NamedTuple):
    module: str
    name: str
    signature: tuple[Sequence[str], Sequence[str]]


class Unfit(Exception):
    """The bot cannot be compiled to native code."""


def imports(wasm: bytes) -> list[Import]:
    return [Import(*each) for each in sandbox.parse_imports(wasm)]


class Compiled:
    """One bot's place in the cache, whether it is filled or not."""

    def __init__(self, wasm: bytes, cache: Path):
        self._wasm, self._cache = wasm, cache
        self._name = f"native/{digest(versions.rules(cache), _recipe(), sha256(wasm))}.so"
        self._verdict = (cache / self._name).with_suffix(".compared")

    @property
    def exists(self) -> bool:
        return tools.present(self._cache) and (self._cache / self._name).exists()

    @property
    def cost(self) -> int:
        return POINTS_A_BYTE * len(binary.sections(self._wasm)[binary.CODE])

    @property
    def differs(self) -> bool:
        """Whether it has played a game other than wasmtime's."""
        return self._found not in (b"", *_AGREED.values())

    def is_proved(self, whole: bool) -> bool:
        """Whether it has matched wasmtime. A short game proves nothing about whole ones."""
        return self._found in (_AGREED[True], _AGREED[whole])

    def note(self, agrees: bool, whole: bool) -> None:
        if not (self.differs or (agrees and self.is_proved(whole))):
            disk.write(self._verdict, _AGREED[whole] if agrees else b"differs")

    @property
    def _found(self) -> bytes:
        return self._verdict.read_bytes() if self._verdict.exists() else b""

    def make(self) -> None:
        """Compiles the bot, unless that fails or another process is at it. wasmtime plays till
        then.
        """
        if tools.present(self._cache):
            busy = FileLock((self._cache / self._name).with_suffix(".busy"), blocking=False)
            with suppress(Timeout, Unfit), busy:
                self.path()

    def path(self) -> Path:
        """The compiled library. Raises Unfit."""
        return made(self._cache, self._name, self._compile)

    def _compile(self, library: Path) -> None:
        home = tools.folder(self._cache)
        runtime = home / "share/wabt/wasm2c"
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for name, (wasm, edits) in _modules(self._wasm).items():
                (folder / f"{name}.wasm").write_bytes(wasm)
                source = folder / f"{name}.c"
                _run(
                    folder, home / "bin/wasm2c", *_WASM2C, f"{name}.wasm", "-n", name, "-o", source
                )
                source.write_text(_edited(source.read_text(), edits))
            (folder / "meter.h").write_text(_METER)
            (folder / "glue.c").write_text(_glue())
            (folder / "imports.h").write_text("".join(_stubs(imports(self._wasm))))
            sources = (
                *folder.glob("*.c"),
                runtime / "wasm-rt-impl.c",
                runtime / "wasm-rt-mem-impl.c",
            )
            _run(folder, home / "bin/clang", *_CLANG, *sources, "-lm", "-o", library)


def disagreements(cache: Path) -> int:
    """The number of bots whose native code played a game other than wasmtime's."""
    return sum(it.read_bytes() not in _AGREED.values() for it in cache.glob("native/*.compared"))


def _glue() -> str:
    return files(__package__).joinpath("glue.c").read_text("utf-8")


@once
def _recipe() -> str:
    """The hash of all else that goes into a library, with the processor, as a cache may move."""
    described = Path("/proc/cpuinfo").read_text() if tools.SUPPORTED else ""
    features = re.findall(r"^flags\s.*", described, re.MULTILINE)[:1]
    sources = _glue(), kernel.source("kernel"), kernel.source("plugs")
    return digest(features, sources, tools.PACKAGES, _CLANG, _BOT_EDITS, _KERNEL_EDITS, REWRITING)


def _modules(wasm: bytes) -> dict[str, tuple[bytes, dict[str, str]]]:
    """The modules to compile, each with the edits to make to its C."""
    unshared = kernel.source("kernel").replace(" shared))", "))")
    return {
        "bot": (_renamed(leaner(metering.instrument(wasm, kernel.START_UP_POINTS))), _BOT_EDITS),
        "kernel": (bytes(wat2wasm(unshared)), _KERNEL_EDITS),
        "plugs": (bytes(wat2wasm(kernel.source("plugs"))), {}),
    }


def _edited(code: str, edits: dict[str, str]) -> str:
    for old, new in edits.items():
        if old not in code:
            raise Unfit(f"wasm2c's code lacks {old}")
        code = code.replace(old, new)
    return code


def _renamed(wasm: bytes) -> bytes:
    """The module with the imports and exports that glue.c expects, and an unshared memory."""
    parts = binary.sections(wasm)
    if binary.MEMORIES in parts:
        raise Unfit("it has a memory of its own, for which glue.c has no place")
    host, exported = binary.sized(b"host"), binary.exports(parts)
    wanted = [
        host + binary.sized(b"call%d" % number) + bytes([binary.FUNCTION]) + metering.put_uleb(kind)
        for number, kind in enumerate(binary.imported_types(parts))
    ]
    wanted.append(host + binary.sized(b"memory") + bytes([binary.MEMORY, 0, 0]))
    given = [
        (b"start", binary.FUNCTION, exported[b"_start"]),
        (b"memory", binary.MEMORY, 0),
        (b"meter", binary.GLOBAL, exported[metering.REMAINING]),
        (b"exhausted", binary.GLOBAL, exported[metering.EXHAUSTED]),
    ]
    parts[binary.IMPORTS] = binary.vector(wanted)
    parts[binary.EXPORTS] = binary.vector([binary.export(*each) for each in given])
    return binary.module(parts)


def _stubs(wanted: Sequence[Import]) -> Iterator[str]:
    """A function in C for each import, which hands it to the kernel or to the host."""
    for number, (module, name, (params, results)) in enumerate(wanted):
        if {*params, *results} - {"i32", "i64"} or len(params) > MOST_ARGUMENTS or results[1:]:
            raise Unfit("it imports a function that is no system call")
        bits = [kind[1:] for kind in params]
        declared = "".join(f", u{size} a{index}" for index, size in enumerate(bits))
        result = f"u{results[0][1:]}" if results else "void"
        yield f"{result} w2c_host_call{number}(Process *process{declared}) {{\n"
        if module == WASI and name in IN_KERNEL:
            passed = "".join(f", a{index}" for index in range(len(bits)))
            call = f"w2c_plugs_{name}(&process->plugs{passed})"
        else:
            for index, size in enumerate(bits):
                yield f"    process->shared.arguments[{index}] = (s{size})a{index};\n"
            call = f"ask(process, {number})"
        yield f"    {'return ' if results else ''}{call};\n}}\n"


def _run(folder: Path, *command: str | Path) -> None:
    settings = {"TMPDIR": str(folder)}
    try:
        with subprocess.Popen(command, cwd=folder, env=settings, stderr=subprocess.PIPE) as program:
            for kind, most in (resource.RLIMIT_CPU, CPU_SECONDS), (resource.RLIMIT_DATA, MEMORY):
                resource.prlimit(program.pid, kind, (most, most))
            _, said = program.communicate()
    except OSError as error:
        raise Unfit(str(error)) from error
    if program.returncode:
        raise Unfit(said[-2000:].decode(errors="replace"))
