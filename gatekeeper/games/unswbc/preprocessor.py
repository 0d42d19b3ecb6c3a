"""Runs the contest's preprocessor, in a child process under a build's limit of time.

Switches are set before there is any job to send to an executor, so this is not a job. Answers are
kept in the cache by content.
"""

import re
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from unswbc import clangtool

from gatekeeper import disk
from gatekeeper.errors import MachineFault
from gatekeeper.games.bots import BadBot, Diagnostic, Files, pack, unpack
from gatekeeper.games.cache import made
from gatekeeper.games.compiler_limits import passed_limit
from gatekeeper.games.unswbc import c_source, versions
from gatekeeper.interpreter import this_python
from gatekeeper.values import Value, digest, sha256

MARK = b"__gatekeeper_mark_%d"
CPU_SECONDS, WALL_SECONDS = 900, 1800
"""The limits are long because the first run on a machine also compiles the compiler."""

_MARK = re.compile(MARK.replace(b"%d", rb"(\d+)"))
_INCLUDE = re.compile(rb"^#include *<([^<>\n]+)>", re.MULTILINE)
# The library defines `__has_include` and its like only for a compiler that lacks them.
_DEFINED = re.compile(rb"#[ \t]*(?:define|undef)[ \t]+(?!__has_)(\w+)")


class _Answer(Value):
    marks: dict[str, tuple[int, ...]] = {}  # noqa: RUF012 (pydantic copies defaults)
    problem: str = ""
    diagnostics: tuple[Diagnostic, ...] = ()
    log: str = ""


def marks_read(files: Files, cache: Path) -> dict[str, tuple[int, ...]]:
    """For each unit, the number of every MARK that clang reads, in order. Raises BadBot."""
    packed = pack(files)

    def ask(draft: Path) -> None:
        draft.write_bytes(_ask(packed, cache).model_dump_json().encode())

    kept = made(cache, f"preprocessed/{digest(versions.toolchain(cache), sha256(packed))}", ask)
    if (answer := _Answer.model_validate_json(kept.read_bytes())).problem:
        raise BadBot(answer.problem, answer.diagnostics, answer.log)
    return answer.marks


def _ask(packed: bytes, cache: Path) -> _Answer:
    with disk.scratch() as folder:
        try:
            child = subprocess.run(
                [sys.executable, "-P", "-m", __name__, cache.absolute()],
                input=packed,
                capture_output=True,
                cwd=folder,
                env={
                    "HOME": str(folder),
                    "TMPDIR": str(folder),
                    "PYTHONUTF8": "1",
                    **this_python(),
                },
                timeout=WALL_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise MachineFault(f"the preprocessor took over {WALL_SECONDS} s") from None
    if refused := passed_limit(child.returncode):
        return _refusal(refused)
    if child.returncode == -signal.SIGXCPU:
        raise MachineFault(f"the preprocessor took over {CPU_SECONDS} s of CPU")
    if child.returncode:
        said = child.stderr[-500:].decode(errors="replace").strip()
        raise MachineFault(f"the preprocessor ended with {child.returncode}\n\n{said}")
    return _Answer.model_validate_json(child.stdout)


def _answer(files: Files, cache: Path) -> _Answer:
    from gatekeeper.games.unswbc.build import preprocess

    try:
        texts = preprocess(files if _asks_the_library(files) else _own_code(files), cache)
    except BadBot as error:
        return _refusal(error)
    return _Answer(marks={unit: tuple(map(int, _MARK.findall(texts[unit]))) for unit in texts})


def _refusal(error: BadBot) -> _Answer:
    return _Answer(problem=str(error), diagnostics=error.diagnostics, log=error.log)


def _asks_the_library(files: Files) -> bool:
    """Whether a directive can read a library's macro. If none can, its slow headers are skipped."""
    words: set[bytes] = set()
    for source in files.values():
        code = c_source.masked(source)
        for word, _, rest, end in c_source.directives(code):
            words.update(c_source.words(code[rest:end]) if word != b"pragma" else ())
    headers = clangtool.toolchain().glob("root/**/include/**/*")
    texts = (path.read_bytes() for path in headers if path.is_file())
    return b"##" in words or any(words.intersection(_DEFINED.findall(text)) for text in texts)


def _own_code(files: Files) -> Files:
    """The files without their includes of the library. Quoted names are left for clang to find."""

    def kept(path: str, line: re.Match[bytes]) -> bytes:
        is_own = c_source.find_header(line[1].decode(errors="replace"), path, files)
        return line[0] if is_own else b""

    return {path: _INCLUDE.sub(partial(kept, path), files[path]) for path in files}


if __name__ == "__main__":
    with suppress(ValueError):  # The limit is lower already.
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS + 1))
    print(_answer(unpack(sys.stdin.buffer.read()), Path(sys.argv[1])).model_dump_json())
