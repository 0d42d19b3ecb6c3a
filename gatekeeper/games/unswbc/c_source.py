"""Tells the code of a C or C++ file from its comments and literals, in linear time."""

import codecs
import posixpath
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from unswbc.clangtool import C_SUFFIX, CXX_SUFFIXES

UNIT_SUFFIXES = (C_SUFFIX, *CXX_SUFFIXES)
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tpp", ".def")

SPLICE = rb"\\[ \t]*+\r?\n"
# Every branch also ends at the end of its line or file, so no text is ever scanned twice.
_COMMENT_OR_LITERAL = re.compile(
    rb"""(?=[/"'<])(?:
        (?P<comment> //(?:%(splice)b|[^\r\n])*+ | /\*.*?(?:\*/|\Z) )
      | (?: (?<=\bR) | (?<=\b[uUL]R) | (?<=\bu8R) )
        "(?P<fence>[^\s()\\]{0,16})\( .*? (?:\)(?P=fence)"|\Z)
      | "(?:%(splice)b|\\.|[^"\r\n])*+"?
      # After a digit, a quote separates thousands.
      | (?: (?<![0-9a-fA-F]) | (?<=\bu8) | (?<=\bcase) ) '(?:%(splice)b|\\.|[^'\r\n])*+'?
      | (?: (?<=include) | (?<=include\ ) ) <[^<>\r\n]*+>
    )"""
    % {b"splice": SPLICE},
    re.VERBOSE | re.DOTALL,
)
_DIRECTIVE = re.compile(
    rb"^[ \t]*+\#[ \t]*+(?P<word>\w*+)(?P<rest>(?:%b|[^\r\n])*+)" % SPLICE, re.MULTILINE
)
_WORD = re.compile(rb"\b[A-Za-z_]\w*+|##")
_HEADER_NAME = re.compile(rb'["<]([^"<>]++)[">]')


class Directive(NamedTuple):
    word: bytes
    start: int
    rest: int
    """Where the text after the directive's word begins."""
    end: int


def is_unit(path: str) -> bool:
    """Whether the contest compiles this file."""
    hidden = any(part.startswith(".") for part in path.split("/"))
    return not hidden and posixpath.splitext(path)[1] in UNIT_SUFFIXES


def is_c_source(path: str) -> bool:
    return path.lower().endswith(UNIT_SUFFIXES + HEADER_SUFFIXES)


def comments_and_literals(source: bytes) -> Iterator[re.Match[bytes]]:
    """Each comment and literal. The match of a comment has the group `comment`."""
    return _COMMENT_OR_LITERAL.finditer(source)


def masked(source: bytes) -> bytes:
    """The code alone, at the same offsets: comments become spaces, and literals quotes."""
    source = re.sub(b"^" + codecs.BOM_UTF8, b"   ", source)
    return _COMMENT_OR_LITERAL.sub(
        lambda match: (b" " if match["comment"] else b'"') * len(match[0]), source
    )


def directives(code: bytes) -> Iterator[Directive]:
    """The preprocessor's lines in masked code."""
    for match in _DIRECTIVE.finditer(code):
        yield Directive(match["word"], match.start(), *match.span("rest"))


def words(code: bytes) -> list[bytes]:
    """The names in masked code, and any `##`."""
    return _WORD.findall(code)


def line_at(source: bytes, offset: int) -> int:
    return source.count(b"\n", 0, offset) + 1


def included_name(source: bytes, directive: Directive) -> str | None:
    """The name in an #include, unless a macro supplies it."""
    match = _HEADER_NAME.search(source, directive.rest, directive.end)
    return match[1].decode(errors="replace") if match else None


def find_header(name: str, includer: str, paths: Container[str]) -> str | None:
    """The file that an #include names.

    Clang looks beside the includer, then in the bot's folder.
    """
    places = posixpath.join(posixpath.dirname(includer), name), name
    return next((path for path in map(posixpath.normpath, places) if path in paths), None)
