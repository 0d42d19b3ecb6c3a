"""Splits a Python file into statements and tokens.

It uses tokens rather than a syntax tree, because a contest's Python may be newer than ours.
"""

import codecs
import tokenize
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from gatekeeper.games.bots import BadBot, Diagnostic

MAX_WRITTEN_BYTES = 512 * 1024
"""A larger source holds generated weights, which would take seconds to read as code."""

# With one character a byte, a column is an offset whatever the file's encoding.
_TO_ASCII = bytes(range(128)) + b"_" * 128
_LAYOUT = (tokenize.COMMENT, tokenize.NL, tokenize.ENDMARKER)


class Token(NamedTuple):
    text: bytes
    start: int
    end: int


class Statement(NamedTuple):
    """A logical line."""

    depth: int
    tokens: list[Token]


def statements(path: str, source: bytes) -> Iterator[Statement]:
    text = source.removeprefix(codecs.BOM_UTF8)
    lines = text.translate(_TO_ASCII).splitlines(keepends=True)
    starts = [0, *accumulate(map(len, lines), initial=len(source) - len(text))]
    depth = 0
    tokens: list[Token] = []
    for token in _with_whole_strings(_tokens(path, lines)):
        if token.type in (tokenize.INDENT, tokenize.DEDENT):
            depth += 1 if token.type == tokenize.INDENT else -1
        elif token.type == tokenize.NEWLINE and tokens:
            yield Statement(depth, tokens)
            tokens = []
        elif token.type not in (*_LAYOUT, tokenize.NEWLINE):
            start, end = (starts[line] + column for line, column in (token.start, token.end))
            tokens.append(Token(source[start:end], start, end))


def without_comments(path: str, source: bytes) -> bytes:
    """Returns the same bytes for two files that differ only in comments and spacing."""
    if len(plain := source.replace(b"\r\n", b"\n")) > MAX_WRITTEN_BYTES:
        return plain
    try:
        lines = [
            b"\t" * depth + b" ".join(token.text for token in tokens)
            for depth, tokens in statements(path, source)
        ]
    except BadBot:
        return source  # The build reports it.
    return b"\n".join(lines).replace(b"\r\n", b"\n")


def _with_whole_strings(tokens: Iterator[tokenize.TokenInfo]) -> Iterator[tokenize.TokenInfo]:
    """From Python 3.12 on, an f-string comes in pieces that can look like code."""
    starts = []
    for token in tokens:
        kind = tokenize.tok_name[token.type]
        if kind.endswith("STRING_START"):
            starts.append(token.start)
        elif kind.endswith("STRING_END"):
            token = token._replace(start=starts.pop())
        if not starts:
            yield token


def _tokens(path: str, lines: list[bytes]) -> Iterator[tokenize.TokenInfo]:
    readable = (line.rstrip(b"\r\n").decode() + "\n" for line in lines)
    try:
        yield from tokenize.generate_tokens(lambda: next(readable, ""))
    except tokenize.TokenError as error:
        raise _unreadable(path, min(error.args[1][0], len(lines)), error.args[0]) from None
    except SyntaxError as error:
        raise _unreadable(path, error.lineno or 1, error.msg) from None


def _unreadable(path: str, line: int, message: str) -> BadBot:
    diagnostic = Diagnostic(file=path, line=line, message=message)
    log = f"{path}:{line}: {message}"
    return BadBot(f"{log}. Mend the syntax.", (diagnostic,), log)
