"""Running a program in wasmtime, each instance on a fiber of its own."""

from ctypes import addressof
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from unswbc import metering, sandbox
from wasmtime import Func, FuncType, Limits, MemoryType, SharedMemory, Store, Trap, WasmtimeError

from gatekeeper.games.bots import BadBot
from gatekeeper.games.unswbc.host import kernel, modules
from gatekeeper.games.unswbc.host.instance import IN_KERNEL, WASI, Serve, Trapped
from gatekeeper.games.unswbc.host.program import Program, map_image
from gatekeeper.games.unswbc.host.wasmtime_api import Call, Linker, export, view


class Wasmtime:
    serve: Serve
    """Serves the system calls of the instance that is running."""

    def __init__(self, program: Program, cache: Path):
        sandbox._patch_wasmtime()  # Lets a linker take a shared memory.
        self.program, self.engine = program, modules.engine(program.lean)
        self.plugs = kernel.module("plugs", cache, program.lean)
        self.kernel = kernel.module("kernel", cache, program.lean)
        self.bot_linker, self.kernel_linker = Linker(self.engine), Linker(self.engine)
        for wanted in program.module.imports:
            if isinstance(kind := wanted.type, FuncType):
                name = wanted.module, wanted.name or ""
                signature = list(map(str, kind.params)), list(map(str, kind.results))
                self.bot_linker.define_raw(*name, signature, partial(self._serve, *name))
        read_file = partial(self._serve, WASI, "fd_read")
        self.kernel_linker.define_raw("host", "read_file", (["i32"] * 4, ["i32"]), read_file)
        self.kernel_linker.define_pause("host", "pause")

    def start(self, serve: Serve, most_pages: int) -> "WasmtimeInstance":
        self.serve = serve
        return WasmtimeInstance(self, most_pages)

    def close(self) -> None:
        self.bot_linker.close()
        self.kernel_linker.close()

    def _serve(self, module: str, name: str, *arguments: int) -> int | None:
        return self.serve(module, name, arguments)


class WasmtimeInstance:
    def __init__(self, runtime: Wasmtime, most_pages: int):
        self._runtime, self._serve, program = runtime, runtime.serve, runtime.program
        self._store = Store(runtime.engine)
        limits = Limits(program.pages, most_pages)
        self._memory = SharedMemory(runtime.engine, MemoryType(limits, shared=True))
        self.base = addressof(self._memory.data_ptr().contents)
        if program.image:
            map_image(program.image, self.base, self.data_len())
        self._link()
        self._main = Call(self._store, self._entry, *program.arguments)

    @property
    def points(self) -> int:
        return int(self._meter.value(self._store))

    @points.setter
    def points(self, points: int) -> None:
        self._meter.set_value(self._store, points)

    @property
    def exhausted(self) -> bool:
        return bool(self._exhausted.value(self._store))

    @exhausted.setter
    def exhausted(self, exhausted: bool) -> None:
        self._exhausted.set_value(self._store, int(exhausted))

    def data_len(self) -> int:
        return self._memory.data_len()

    def resume(self) -> bool:
        self._runtime.serve = self._serve
        try:
            return self._main.resume()
        except (Trap, WasmtimeError) as error:
            # The bot answers for traps and its own exceptions. Any other error is the runtime's.
            if isinstance(error, Trap) or "thrown Wasm exception" in str(error):
                raise Trapped(_cause(error)) from None
            raise

    def enter_again(self, *arguments: int) -> None:
        self._main.close()
        self._main = Call(self._store, self._entry, *arguments)

    def function(self, index: int) -> Any:
        found = self._table.get(self._store, index) if self._table and index >= 0 else None
        return _Nested(self._store, found) if isinstance(found, Func) else None

    def close(self) -> None:
        self._main.close()
        self._store.close()
        self._memory.close()

    def _link(self) -> None:
        runtime, store = self._runtime, self._store
        program, linker = runtime.program, runtime.bot_linker
        plugs = linker.instantiate(store, runtime.plugs)
        for name in IN_KERNEL:
            linker.define(store, WASI, name, export(store, plugs, name))
        linker.define(store, "env", "memory", self._memory)
        try:
            linker.instantiate_pre(program.module).close()
        except WasmtimeError as error:
            raise BadBot(f"The bot cannot be linked to the sandbox: {_cause(error)}.") from error
        exported = partial(export, store, linker.instantiate(store, program.module))
        self._entry = exported(program.entry)
        if self._entry is None:
            raise BadBot("The bot has no main function.")
        for name, value in program.globals.items():
            exported(name).set_value(store, value)
        self._table = exported("__indirect_function_table")
        self._meter = exported(metering.REMAINING.decode())
        self._exhausted = exported(metering.EXHAUSTED.decode())

        linker = runtime.kernel_linker
        linker.define(store, "plugs", "table", export(store, plugs, "table"))
        linker.define(store, "bot", "memory", self._memory)
        linker.define(store, "bot", "meter", self._meter)
        linker.define(store, "bot", "exhausted", self._exhausted)
        mail = export(store, linker.instantiate_pausable(store, runtime.kernel), "mailbox")
        self.mail = view(addressof(mail.data_ptr(store).contents), kernel.SIZE)


@dataclass
class _Nested:
    """A bot's function as `ctypes` calls it, through the host. Our stores only run fibers."""

    store: Store
    function: Func

    def type(self, _store: None) -> FuncType:
        return self.function.type(self.store)

    def __call__(self, _store: None, *arguments: float) -> list[object]:
        call = Call(self.store, self.function, *arguments)
        if call.resume():
            call.close()
            raise sandbox.Unsupported("Gatekeeper cannot read or write inside a ctypes call")
        return call.results


def _cause(error: Exception) -> str:
    """The runtime puts a backtrace first, and numbers the causes that follow."""
    return str(error).strip().splitlines()[-1].lstrip("0123456789: ")
