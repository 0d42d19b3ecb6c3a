"""The files that `unswbc submit` would send to the contest."""

import posixpath
import zlib
from collections.abc import Iterator
from functools import lru_cache

from gatekeeper.games.bots import BadBot, Diagnostic, Files
from gatekeeper.games.unswbc import c_source
from gatekeeper.games.unswbc.manifest import MANIFEST, read_manifest

MIB = 1024 * 1024
MAX_FILES = 2000
MAX_SOURCE_BYTES = 32 * MIB
MAX_ZIP_BYTES = 4 * MIB  # The contest's own limit.
MAX_PATH_BYTES = 255
ZIP_ENTRY_BYTES, ZIP_END_BYTES = 76, 22  # The format's fixed headers.

_NARROW = f"Narrow `include` in {MANIFEST}, or shrink the largest file"


def included(folder: Files) -> list[str]:
    return sorted({MANIFEST, *filter(read_manifest(folder).includes, folder)})


def upload(folder: Files) -> Files:
    """The files that bot.toml includes, if the contest would take them. No others are read."""
    paths = included(folder)
    if len(paths) > MAX_FILES:
        raise BadBot(
            f"The bot has {len(paths):,} files, over the limit of {MAX_FILES:,}. "
            f"Narrow `include` in {MANIFEST}."
        )
    files = _read(folder, paths)
    check_buildable(files)
    _check_zip_size(files)
    if read_manifest(files).language != "python":
        _check_headers(files, set(folder))
    return files


def check_buildable(files: Files) -> None:
    """Refuses files that hold no program, or that are unsafe to write out and hand to clang."""
    for path in files:
        _check_path(path)
    if read_manifest(files).language == "python":
        if "main.py" not in files:
            raise BadBot(
                f"A Python bot needs a main.py beside {MANIFEST}, matched by its `include`. "
                "Add the file or the pattern."
            )
    elif not any(map(c_source.is_unit, files)):
        raise BadBot(
            f"`include` in {MANIFEST} matches no C or C++ source. "
            'Add a pattern such as "*.cpp", or correct `language`.'
        )


def _check_path(path: str) -> None:
    if path.startswith(("-", "@")):
        problem = f"starts with {path[0]}, so a compiler would read it as an option"
    elif not path.isprintable():
        problem = "has a character that cannot be printed"
    elif len(path.encode()) > MAX_PATH_BYTES:
        problem = f"is over {MAX_PATH_BYTES} bytes long"
    elif {"", ".", ".."}.intersection(path.split("/")):
        problem = "is not a plain path inside the bot's folder"
    else:
        return
    raise BadBot(f"The path {path[:MAX_PATH_BYTES]!r} {problem}. Rename the file.")


def _read(folder: Files, paths: list[str]) -> Files:
    files = {}
    size = 0
    for path in paths:
        files[path] = folder[path]
        size += len(files[path])
        if size > MAX_SOURCE_BYTES:
            raise BadBot(
                f"The bot's files are over the limit of {MAX_SOURCE_BYTES // MIB} MiB. "
                f"{_NARROW}, {_largest(files)}."
            )
    return files


def _check_zip_size(files: Files) -> None:
    """Refuses a bot whose zip is too large. Files are compressed only until the rest must fit."""
    size = ZIP_END_BYTES + sum(ZIP_ENTRY_BYTES + 2 * len(path.encode()) for path in files)
    size += sum(map(_deflated_at_most, files.values()))
    pending = sorted(files.values(), key=len)
    while size > MAX_ZIP_BYTES and pending:
        contents = pending.pop()
        size += _deflated(contents) - _deflated_at_most(contents)
    if size > MAX_ZIP_BYTES:
        raise BadBot(
            f"The bot zips to {size:,} bytes, and the contest takes at most "
            f"{MAX_ZIP_BYTES:,}. {_NARROW}, {_largest(files)}."
        )


def _deflated_at_most(contents: bytes) -> int:
    return len(contents) + len(contents) // 1000 + 16


@lru_cache(maxsize=4)
def _deflated(contents: bytes) -> int:
    """The compressed size. It is cached, since the versions of a bot mostly share their weights."""
    return len(zlib.compress(contents, wbits=-zlib.MAX_WBITS))


def _largest(files: Files) -> str:
    return max(files, key=lambda path: len(files[path]))


def _check_headers(files: Files, present: set[str]) -> None:
    """Refuses a bot that includes a header which the upload lacks, though a local build sees it."""
    pending = list(filter(c_source.is_unit, files))
    seen = set(pending)
    for path in pending:
        for name, offset in _unconditional_includes(files[path]):
            header = c_source.find_header(name, path, files)
            header = header or c_source.find_header(name, path, present)
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            if header is None and beside.startswith("../"):
                raise _from_outside(name, path, c_source.line_at(files[path], offset))
            if header is None or header in seen:
                continue
            if header not in files:
                raise _left_out(header, path, c_source.line_at(files[path], offset))
            seen.add(header)
            pending.append(header)


def _unconditional_includes(source: bytes) -> Iterator[tuple[str, int]]:
    """The quoted includes outside any #if. One inside may be meant for local builds only."""
    depth = 0
    for directive in c_source.directives(c_source.masked(source)):
        depth += directive.word.startswith(b"if") - (directive.word == b"endif")
        # A name in angle brackets may be a library's, whatever else the folder holds.
        quoted = b'"' in source[directive.rest : directive.end].lstrip()[:1]
        if directive.word == b"include" and quoted and not depth:
            yield c_source.included_name(source, directive) or "", directive.rest


def _from_outside(header: str, path: str, line: int) -> BadBot:
    message = (
        f"It includes {header} from outside the bot's folder, and `unswbc submit` uploads only "
        "what is inside. Copy the file into the folder, and include it from there."
    )
    return BadBot(f"{path}:{line}: {message}", (Diagnostic(file=path, line=line, message=message),))


def _left_out(header: str, path: str, line: int) -> BadBot:
    suffix = posixpath.splitext(header)[1]
    message = (
        f"`unswbc submit` would leave {header} out, as it uploads only what `include` in "
        f'{MANIFEST} matches. Add "{f"*{suffix}" if suffix else header}" to `include`.'
    )
    return BadBot(f"{path}:{line}: {message}", (Diagnostic(file=path, line=line, message=message),))
