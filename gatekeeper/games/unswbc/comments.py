"""A bot's sources without what cannot change its play: comments, blank lines and spacing."""

import codecs
import re

from gatekeeper.games.bots import BadBot, Files
from gatekeeper.games.unswbc import c_source, python_source
from gatekeeper.games.unswbc.manifest import MANIFEST, read_manifest

MAX_WRITTEN_BYTES = 512 * 1024
"""A larger source holds generated weights, which would take seconds to read as code."""

# A space before "(" stays, because it tells a macro's value from its parameters.
_NEEDLESS_SPACE = re.compile(rb"(?<=[\n(\[{,;]) | (?=[\n)\]},;])")


def without_comments(files: Files) -> Files:
    """For comparing bots, not for building them. Data files stay as they are."""
    manifest = read_manifest(files)
    is_python = manifest.language == "python"
    stripped = {
        path: _code(path, files[path], is_python)
        for path in files
        if (path.endswith(".py") if is_python else c_source.is_c_source(path))
    }
    return {**files, **stripped, MANIFEST: repr(manifest).encode()}


def _code(path: str, source: bytes, is_python: bool) -> bytes:
    if len(plain := source.replace(b"\r\n", b"\n")) > MAX_WRITTEN_BYTES:
        return plain
    return _python(path, source) if is_python else _c(source)


def _c(source: bytes) -> bytes:
    source = source.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    parts: list[bytes] = []
    code = [b"\n"]
    position = 0
    for match in c_source.comments_and_literals(source):
        code.append(source[position : match.start()])
        position = match.end()
        if match["comment"]:
            code.append(b" ")
        else:
            parts += _tidy(b"".join(code)), match[0]
            code = []
    return b"".join([*parts, _tidy(b"".join([*code, source[position:], b"\n"]))]).lstrip()


def _tidy(code: bytes) -> bytes:
    # Joined first, since a blank line after a backslash is what ends a macro.
    code = re.sub(c_source.SPLICE, b"", code)
    code = _NEEDLESS_SPACE.sub(b"", re.sub(rb"[ \t]+", b" ", code))
    return re.sub(rb"\n+", b"\n", code)


def _python(path: str, source: bytes) -> bytes:
    try:
        lines = [
            b"\t" * depth + b" ".join(token.text for token in tokens)
            for depth, tokens in python_source.statements(path, source)
        ]
    except BadBot:
        return source  # The build reports it.
    return b"\n".join(lines).replace(b"\r\n", b"\n")
