"""One running copy of a bot, linked to its kernel and its system calls."""

from contextlib import closing, suppress
from enum import IntEnum
from pathlib import Path

from unswbc import sandbox

from gatekeeper.games.safety import StartUp
from gatekeeper.games.unswbc.host import compiled_bots, kernel, python_bots
from gatekeeper.games.unswbc.host.in_wasmtime import Wasmtime, WasmtimeInstance
from gatekeeper.games.unswbc.host.instance import Runtime, Trapped
from gatekeeper.games.unswbc.host.native import Library
from gatekeeper.games.unswbc.host.syscalls import Stopped, SystemCalls


class Tier(IntEnum):
    """The forms in which a bot can run, from the slowest. All give the same games."""

    FULL = 0
    """The module that the toolkit runs."""
    LEAN = 1
    NATIVE = 2


def is_python(artifact: bytes) -> bool:
    return artifact.startswith(b"PK")


def prepare(artifact: bytes, cache: Path) -> None:
    """Does ahead of any game what every bot needs. Raises BadBot for a bot that cannot start."""
    with closing(Launcher(artifact, cache)) as launcher:
        Process(launcher).close()


def start_up(artifact: bytes, cache: Path) -> StartUp:
    """The points that a bot spends before its first read.

    The toolkit ignores them, but the contest's judge charges a compiled bot's to its first turn.
    """
    for tier in Tier.LEAN, Tier.FULL:
        with closing(Launcher(artifact, cache, tier)) as it, closing(Process(it)) as process:
            process.seed("", "")
            with suppress(Stopped):  # The games show that as a fault.
                while process.run() != kernel.INPUT:
                    pass
            points = kernel.START_UP_POINTS - process.points_left
        if process.exact:
            break
    return StartUp(points=points, charged=not is_python(artifact))


class Launcher:
    """What one team's processes share."""

    def __init__(self, artifact: bytes, cache: Path, tier: Tier = Tier.LEAN):
        language, cache = python_bots if is_python(artifact) else compiled_bots, cache.resolve()
        self.program = program = language.load(artifact, cache, lean=tier > Tier.FULL)
        self.runtime: Runtime = (
            Library(artifact, program, cache) if tier is Tier.NATIVE else Wasmtime(program, cache)
        )

    def close(self) -> None:
        self.runtime.close()
        sandbox._FILES.clear()  # The toolkit would keep every bot's files in memory.


class Process:
    def __init__(self, launcher: Launcher, most_pages: int = sandbox.MAX_MEMORY_PAGES):
        self._system = SystemCalls(launcher.program)
        self._instance = instance = launcher.runtime.start(self._system.serve, most_pages)
        instance.points = kernel.START_UP_POINTS
        self._mail, self._input = instance.mail, instance.mail[: kernel.OUTPUT_AT]
        self._mailbox = kernel.Mailbox.from_buffer(self._mail)
        self._mailbox.pace = 1
        self._system.attach(instance, self._mailbox)
        self._lean = launcher.program.lean
        self.greeting: bytes = launcher.program.greeting
        self.exact = True
        """False once it has stopped where the full module might not, or with other points."""

    @property
    def points_left(self) -> int:
        return self._instance.points

    def hurry(self, pace: int) -> None:
        """Makes the bot's clock run so many times as fast."""
        self._mailbox.pace = pace

    def seed(self, team: str, dragon: str) -> None:
        self._system.rng = sandbox.Rng(team, dragon)

    def begin_turn(self, text: bytes) -> None:
        self.feed(text)
        self._mailbox.refill_due = True
        self._system.calls_made = 0

    def feed(self, text: bytes) -> None:
        """Gives the bot input without giving it points."""
        mailbox = self._mailbox
        waiting = self._mail[mailbox.input_next : mailbox.input_end].tobytes() + text
        end = kernel.INPUT_AT + len(waiting)
        self._input[kernel.INPUT_AT : end] = waiting
        mailbox.input_next, mailbox.input_end = kernel.INPUT_AT, end

    def allow(self, points: int) -> None:
        """Sets the budget of a script, which has one budget and no turns."""
        self._instance.points, self._instance.exhausted = points, False
        self._system.calls_made = 0

    def enter_again(self, *arguments: int) -> None:
        """Calls the entry of a process that has stopped, with its memory as it was left."""
        assert isinstance(self._instance, WasmtimeInstance)
        self._instance.enter_again(*arguments)

    def run(self) -> int:
        """Runs until the bot writes or waits for input, and says which. Raises Stopped."""
        try:
            if self._instance.resume():
                return int(self._mailbox.request)
        except Trapped as trap:
            if self._instance.exhausted:
                raise Stopped("timeout", "exceeded CPU limit") from None
            self.exact = not self._lean
            raise Stopped("crash", str(trap)) from None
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
        """The points and the bytes of memory of a turn that was cut short."""
        mailbox = self._mailbox
        if not mailbox.started:
            mailbox.started, mailbox.origin = True, kernel.START_UP_POINTS
        start = mailbox.marked if mailbox.ended else mailbox.turn_start
        return self._system.spent() - start, self._instance.data_len()

    def close(self) -> None:
        self._instance.close()
        self._system.close()
