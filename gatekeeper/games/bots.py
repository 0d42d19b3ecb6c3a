"""A bot's files, and what can be wrong with them."""

import io
import signal
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from gatekeeper.values import Value

COMPILE_SECONDS = 300
COMPILER_STOPPED = -signal.SIGVTALRM
"""The exit status of a process whose compiler has used up that much processor time."""

Files = Mapping[str, bytes]
"""Contents by relative POSIX path. A mapping may read lazily, so take only what you need."""

SwitchValue = bool | int | float | str
Switches = Mapping[str, SwitchValue]


class Switch(Value):
    """Something that can be set, and where its value stands."""

    name: str
    value: SwitchValue
    file: str
    line: int


class Diagnostic(Value):
    """A complaint about one line of a bot's file."""

    file: str
    line: int
    message: str


class BadBot(Exception):
    """The bot's own files keep it from being built, so trying again cannot help."""

    def __init__(self, message: str, diagnostics: tuple[Diagnostic, ...] = (), log: str = ""):
        super().__init__(message)
        self.diagnostics = diagnostics
        self.log = log


@contextmanager
def compile_time_limited() -> Iterator[None]:
    """Ends the whole process at the limit, as nothing less can stop a compiler in WebAssembly."""
    signal.setitimer(signal.ITIMER_VIRTUAL, COMPILE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def too_slow_to_compile() -> BadBot:
    problem = f"The compiler did not finish within {COMPILE_SECONDS:g} s of processor time."
    advice = "Look for a header that includes itself, or a template or macro that never ends."
    return BadBot(f"{problem} {advice}", log=problem)


def pack(files: Files) -> bytes:
    """Zip the files so that equal contents give equal bytes, whenever and wherever."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(files):
            archive.writestr(zipfile.ZipInfo(path), files[path])
    return buffer.getvalue()


def unpack(packed: bytes) -> Files:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return {path: archive.read(path) for path in archive.namelist()}
