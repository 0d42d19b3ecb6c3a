"""A bot's sources without what cannot change its play: comments, blank lines and spacing."""

import codecs
import re

from gatekeeper.games import python_source
from gatekeeper.games.bots import Files
from gatekeeper.games.unswbc import c_source
from gatekeeper.games.unswbc.manifest import MANIFEST, read_manifest

# A space before "(" stays, because it tells a macro's value from its parameters.
_NEEDLESS_SPACE = re.compile(rb"(?<=[\n(\[{,;]) | (?=[\n)\]},;])")


def without_comments(files: Files) -> Files:
    """The files in a form for comparing bots, not for building them. Data files are unchanged."""
    manifest = read_manifest(files)
    is_python = manifest.language == "python"
    stripped = {
        path: python_source.without_comments(path, files[path]) if is_python else _c(files[path])
        for path in files
        if (path.endswith(".py") if is_python else c_source.is_c_source(path))
    }
    return {**files, **stripped, MANIFEST: repr(manifest).encode()}


def _c(source: bytes) -> bytes:
    if len(source := source.replace(b"\r\n", b"\n")) > python_source.MAX_WRITTEN_BYTES:
        return source
    source = source.removeprefix(codecs.BOM_UTF8)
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
    # Spliced lines are joined first, since a blank line after a backslash ends a macro.
    code = re.sub(c_source.SPLICE, b"", code)
    code = _NEEDLESS_SPACE.sub(b"", re.sub(rb"[ \t]+", b" ", code))
    return re.sub(rb"\n+", b"\n", code)
