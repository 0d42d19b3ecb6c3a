"""A bot's files, and what can be wrong with them."""

import io
import zipfile
from collections.abc import Mapping

from gatekeeper.values import Value

Files = Mapping[str, bytes]
"""Contents by relative POSIX path. A mapping may read lazily, so take only what you need."""

SwitchValue = bool | int | float | str
Switches = Mapping[str, SwitchValue]


class Switch(Value):
    """A value in a bot that can be set, and the line that defines it."""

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
