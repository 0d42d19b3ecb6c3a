"""The host's side of `kernel.wat`: the mailbox that the two share, and the compiled modules."""

from ctypes import Structure, c_int32, c_int64, sizeof
from functools import cache as once
from importlib.resources import files
from pathlib import Path

from unswbc import sandbox
from wasmtime import Module, wat2wasm

from gatekeeper.games.unswbc.host import modules
from gatekeeper.values import sha256

PAGE = 1 << 16

# The toolkit does not meter what a bot does before its first read, but stops it after ten seconds.
# A point stands for a nanosecond, so this is the same limit without a wall clock.
START_UP_POINTS = 10_000_000_000

# Why the kernel paused.
INPUT, STDOUT, STDERR = range(3)


class Mailbox(Structure):
    """The start of the kernel's memory. Input that the bot has yet to read follows it."""

    _fields_ = (
        ("started", c_int32),  # Whether the bot's time has begun.
        ("ended", c_int32),  # Whether ENDTURN has settled the turn's figures.
        ("refill_due", c_int32),  # Whether the next read brings a turn's budget.
        ("request", c_int32),
        ("origin", c_int64),  # Points spent are this less the meter.
        ("slept", c_int64),
        ("pace", c_int64),  # The nanoseconds that a point takes on the bot's clock.
        ("turn_start", c_int64),  # Points spent when the turn began.
        ("marked", c_int64),  # Points spent when its figures were last taken.
        ("memory", c_int32),
        ("input_next", c_int32),
        ("input_end", c_int32),
        ("output_size", c_int32),
    )


INPUT_AT = sizeof(Mailbox)
# Room for a whole game's input, should a bot never read it. Untouched pages cost nothing.
OUTPUT_AT = 32 << 20
SIZE = OUTPUT_AT + START_UP_POINTS // sandbox.WRITE_BYTE_COST

_NAMES = {
    **{name: getattr(Mailbox, name).offset for name, *_ in Mailbox._fields_},
    "INPUT": INPUT,
    "STDOUT": STDOUT,
    "STDERR": STDERR,
    "OUTPUT_AT": OUTPUT_AT,
    "PAGES": SIZE // PAGE + 1,
    "EPOCH": sandbox.VIRTUAL_EPOCH_NS,
    "TURN_POINTS": sandbox.MAX_TURN_POINTS,
    "READ_BYTE": sandbox.READ_BYTE_COST,
    "WRITE_CALL": sandbox.WRITE_SYSCALL_COST,
    "WRITE_BYTE": sandbox.WRITE_BYTE_COST,
}


def source(name: str) -> str:
    return files(__package__).joinpath(f"{name}.wat").read_text("utf-8").format_map(_NAMES)


@once
def module(name: str, cache: Path, lean: bool) -> Module:
    text = source(name)
    return modules.compiled(sha256(text.encode()), lambda: bytes(wat2wasm(text)), cache, lean)
