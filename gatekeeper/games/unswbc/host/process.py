"""One running copy of a bot, linked to its kernel and its system calls."""

from contextlib import closing, suppress
from ctypes import addressof
from functools import partial
from pathlib import Path

from unswbc import metering, sandbox
from wasmtime import FuncType, Limits, MemoryType, SharedMemory, Store, Trap, WasmtimeError

from gatekeeper.games.bots import BadBot
from gatekeeper.games.safety import StartUp
from gatekeeper.games.unswbc.host import compiled_bots, kernel, modules, python_bots
from gatekeeper.games.unswbc.host.native import Call, Linker, export, view
from gatekeeper.games.unswbc.host.program import map_image
from gatekeeper.games.unswbc.host.syscalls import Stopped, SystemCalls

_WASI = "wasi_snapshot_preview1"
_IN_KERNEL = ("fd_read", "fd_write", "fd_pwrite", "clock_time_get")
_ZIP = b"PK"


def prepare(artifact: bytes, cache: Path) -> None:
    """Do ahead of any game all that can be cached. Raises BadBot for a bot that cannot start."""
    with closing(Launcher(artifact, cache)) as launcher:
        Process(launcher).close()


def start_up(artifact: bytes, cache: Path) -> StartUp:
    """The toolkit drops these points. The judge charges a compiled bot's to its first turn."""
    with closing(Launcher(artifact, cache)) as launcher, closing(Process(launcher)) as process:
        process.seed("", "")
        with suppress(Stopped):  # The games show that as a fault.
            while process.run() != kernel.INPUT:
                pass
        points = kernel.START_UP_POINTS - process.points_left
    return StartUp(points=points, charged=not artifact.startswith(_ZIP))


class Launcher:
    """What one team's processes share. Only one of them runs at a time."""

    running: SystemCalls

    def __init__(self, artifact: bytes, cache: Path):
        sandbox._patch_wasmtime()  # Lets a linker take a shared memory.
        language = python_bots if artifact.startswith(_ZIP) else compiled_bots
        self.program = language.load(artifact, cache.resolve())
        self.plugs, self.kernel = kernel.module("plugs", cache), kernel.module("kernel", cache)
        self.bot_linker, self.kernel_linker = Linker(modules.engine()), Linker(modules.engine())
        for wanted in self.program.module.imports:
            if isinstance(kind := wanted.type, FuncType):
                name = wanted.module, wanted.name or ""
                signature = list(map(str, kind.params)), list(map(str, kind.results))
                self.bot_linker.define_raw(*name, signature, partial(self._serve, *name))
        read_file = partial(self._serve, _WASI, "fd_read")
        self.kernel_linker.define_raw("host", "read_file", (["i32"] * 4, ["i32"]), read_file)
        self.kernel_linker.define_pause("host", "pause")

    def close(self) -> None:
        self.bot_linker.close()
        self.kernel_linker.close()
        sandbox._FILES.clear()  # The toolkit would keep every bot's files in memory.

    def _serve(self, module: str, name: str, *arguments: int) -> int | None:
        return self.running.serve(module, name, arguments)


class Process:
    def __init__(self, launcher: Launcher, most_pages: int = sandbox.MAX_MEMORY_PAGES):
        self._launcher = launcher
        program = launcher.program
        self._store = Store(modules.engine())
        limits = Limits(program.pages, most_pages)
        self._memory = SharedMemory(modules.engine(), MemoryType(limits, shared=True))
        if program.image:
            start = addressof(self._memory.data_ptr().contents)
            map_image(program.image, start, self._memory.data_len())
        self._system = launcher.running = SystemCalls(program, self._store, self._memory)
        self._main = self._link()
        self.greeting: bytes = program.greeting

    @property
    def points_left(self) -> int:
        return int(self._system.meter.value(self._store))

    def seed(self, team: str, dragon: str) -> None:
        self._system.rng = sandbox.Rng(team, dragon)

    def begin_turn(self, text: bytes) -> None:
        self.feed(text)
        self._mailbox.refill_due = True
        self._system.calls_made = 0

    def feed(self, text: bytes) -> None:
        """Input that brings no points with it."""
        mailbox = self._mailbox
        waiting = self._mail[mailbox.input_next : mailbox.input_end].tobytes() + text
        end = kernel.INPUT_AT + len(waiting)
        self._input[kernel.INPUT_AT : end] = waiting
        mailbox.input_next, mailbox.input_end = kernel.INPUT_AT, end

    def allow(self, points: int) -> None:
        """For a script, which has one budget in place of turns."""
        self._system.meter.set_value(self._store, points)
        self._exhausted.set_value(self._store, 0)
        self._system.calls_made = 0

    def enter_again(self, *arguments: int) -> None:
        """Call the entry of a process that has stopped, with its memory as it was left."""
        self._main.close()
        self._main = Call(self._store, self._entry, *arguments)

    def run(self) -> int:
        """Run until the bot writes or waits for input, and say which. Raises Stopped."""
        self._launcher.running = self._system
        try:
            if self._main.resume():
                return int(self._mailbox.request)
        except (Trap, WasmtimeError) as error:
            raise self._blame(error) from None
        raise Stopped("crash", "exited with code 0")

    def written(self) -> bytes:
        return self._mail[kernel.OUTPUT_AT : kernel.OUTPUT_AT + self._mailbox.output_size].tobytes()

    def end_turn(self) -> None:
        """What the bot does from here on is charged to its next turn."""
        self._mailbox.ended = True

    def usage(self) -> tuple[int, int]:
        """The points and the bytes of memory of a turn that is over."""
        mailbox = self._mailbox
        return mailbox.marked - mailbox.turn_start, mailbox.memory

    def last_usage(self) -> tuple[int, int]:
        """The same for a turn that was cut short."""
        mailbox = self._mailbox
        if not mailbox.started:
            mailbox.started, mailbox.origin = True, kernel.START_UP_POINTS
        start = mailbox.marked if mailbox.ended else mailbox.turn_start
        return self._system.spent() - start, self._memory.data_len()

    def close(self) -> None:
        self._main.close()
        self._system.close()
        self._store.close()
        self._memory.close()

    def _link(self) -> Call:
        launcher, store, system = self._launcher, self._store, self._system
        program, linker = launcher.program, launcher.bot_linker
        plugs = linker.instantiate(store, launcher.plugs)
        for name in _IN_KERNEL:
            linker.define(store, _WASI, name, export(store, plugs, name))
        linker.define(store, "env", "memory", self._memory)
        try:
            linker.instantiate_pre(program.module).close()
        except WasmtimeError as error:
            raise BadBot(f"The bot cannot be linked to the sandbox: {_cause(error)}.") from error
        exported = partial(export, store, linker.instantiate(store, program.module))
        entry = self._entry = exported(program.entry)
        if entry is None:
            raise BadBot("The bot has no main function.")
        for name, value in program.globals.items():
            exported(name).set_value(store, value)
        system._table = exported("__indirect_function_table")
        system.meter = exported(metering.REMAINING.decode())
        system.meter.set_value(store, kernel.START_UP_POINTS)
        self._exhausted = exported(metering.EXHAUSTED.decode())

        linker = launcher.kernel_linker
        linker.define(store, "plugs", "table", export(store, plugs, "table"))
        linker.define(store, "bot", "memory", self._memory)
        linker.define(store, "bot", "meter", system.meter)
        linker.define(store, "bot", "exhausted", self._exhausted)
        mail = export(store, linker.instantiate_pausable(store, launcher.kernel), "mailbox")
        self._mail = view(mail.data_ptr(store), kernel.SIZE)
        self._input = self._mail[: kernel.OUTPUT_AT]
        self._mailbox = system.mailbox = kernel.Mailbox.from_buffer(self._mail)
        return Call(store, entry, *program.arguments)

    def _blame(self, error: Trap | WasmtimeError) -> Exception:
        """The bot answers for traps and its own exceptions. Any other error is the runtime's."""
        if self._exhausted.value(self._store):
            return Stopped("timeout", "exceeded CPU limit")
        if isinstance(error, Trap) or "thrown Wasm exception" in str(error):
            return Stopped("crash", _cause(error))
        return error


def _cause(error: Exception) -> str:
    """The runtime puts a backtrace first, and numbers the causes that follow."""
    return str(error).strip().splitlines()[-1].lstrip("0123456789: ")
