"""Turns what clang and its linker print into complaints about the bot's own lines."""

import posixpath
import re
from collections.abc import Iterator
from itertools import takewhile

from gatekeeper.games.bots import BadBot, Diagnostic, Files
from gatekeeper.games.unswbc import c_source
from gatekeeper.games.unswbc.manifest import MANIFEST
from gatekeeper.wording import shortened

MAX_LOG_CHARS = 16_000
MAX_MESSAGE_CHARS = 300
MAX_DIAGNOSTICS = 20

_REMARK = re.compile(
    r"^(?:(?P<included>In file included from )|(?!\s))(?P<file>[^:\n]+):(?P<line>\d+):"
    r"(?(included)$|\d+: (?:fatal )?(?P<level>error|warning|note): (?P<message>.*))",
    re.MULTILINE,
)
_ERROR = re.compile(r"^(?!\s).*?\berror: (?P<message>.*)", re.MULTILINE | re.IGNORECASE)
_SYMBOL = re.compile(
    r"^wasm-ld: error: (?:/tmp/(?P<user>\d+)\.o: )?"
    r"(?P<message>(?:undefined|duplicate) symbol: (?P<symbol>.*))"
    r"(?:\n>>> defined in .*\n>>> defined in /tmp/(?P<definer>\d+)\.o)?",
    re.MULTILINE,
)


def explain(output: str, files: Files) -> BadBot:
    """The error for a failed build. `output` is a line that names the step, then the tool's log."""
    step, _, log = output.partition("\n")
    found = _link_errors(log, files) if step == "linking" else _compile_errors(log, files)
    diagnostics = tuple(dict.fromkeys(found))[:MAX_DIAGNOSTICS]
    error = _ERROR.search(log)
    if diagnostics:
        first = diagnostics[0]
        message = f"{first.file}:{first.line}: {first.message}"
    elif "out of memory" in log:
        message = f"The compiler ran out of memory while {step}. Simplify macros and templates."
    else:
        message = f"The build failed while {step}: {_short(error['message'] if error else log)}"
    return BadBot(message, diagnostics, _cut(log, error.start() if error else 0))


def _compile_errors(log: str, files: Files) -> Iterator[Diagnostic]:
    """The compiler's errors. One in a library's header points at the bot's line that led to it."""
    remarks = list(_REMARK.finditer(log))
    errors = [index for index, remark in enumerate(remarks) if remark["level"] == "error"]
    for index in errors[:MAX_DIAGNOSTICS]:
        message = _short(remarks[index]["message"])
        if message.endswith("file not found"):
            message += f". A header of the bot's must be matched by `include` in {MANIFEST}."
        for remark in _leads(remarks, index):
            path = posixpath.normpath(remark["file"]).removeprefix("/src/")
            if path in files:
                yield Diagnostic(file=path, line=int(remark["line"]), message=message)
                break


def _leads(remarks: list[re.Match[str]], index: int) -> Iterator[re.Match[str]]:
    """An error, then the notes after it, then the chain of includes before it."""
    yield remarks[index]
    yield from takewhile(lambda r: r["level"] == "note" or r["included"], remarks[index + 1 :])
    yield from takewhile(lambda r: r["included"], reversed(remarks[:index]))


def _link_errors(log: str, files: Files) -> Iterator[Diagnostic]:
    """The linker's errors. It names objects, which are numbered in their sources' order."""
    units = {str(n): path for n, path in enumerate(sorted(filter(c_source.is_unit, files)))}
    for error in _SYMBOL.finditer(log):
        if path := units.get(error["user"] or error["definer"]):
            line = _first_mention(error["symbol"], files[path])
            yield Diagnostic(file=path, line=line, message=_short(error["message"]))


def _first_mention(symbol: str, source: bytes) -> int:
    name = symbol.partition("(")[0].rpartition("::")[2]
    mention = re.search(rb"\b%b\b" % re.escape(name.encode()), c_source.masked(source))
    return c_source.line_at(source, mention.start()) if mention else 1


def _short(text: str) -> str:
    return shortened(text.partition("\n")[0] or "the compiler gave no reason", MAX_MESSAGE_CHARS)


def _cut(log: str, first_error: int) -> str:
    """Shortens a long log. It is kept from its first error on, since warnings could fill it."""
    if len(log) <= MAX_LOG_CHARS:
        return log
    note = f"\n[cut from {len(log):,} characters]"
    return log[first_error:][: MAX_LOG_CHARS - len(note)] + note
