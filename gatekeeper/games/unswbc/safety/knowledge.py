"""Finds what a bot's files know about particular maps: names, map text and coordinates."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping

from gatekeeper.games import python_source
from gatekeeper.games.bots import BadBot, Diagnostic, Files
from gatekeeper.games.maps import GameMap
from gatekeeper.games.unswbc import c_source
from gatekeeper.games.unswbc.manifest import MANIFEST
from gatekeeper.games.unswbc.safety.coordinates import Landmark, landmarks, runs

BLIND_SPOTS = (
    "It cannot see a map that is recognised by its size or a checksum, drawn as a picture, packed, "
    "encoded or learnt into weights, nor constants that were tuned on known maps."
)

# The names that no bot has another use for. Any other may be an ordinary word, like `default`.
_UNMISTAKABLE = re.compile(
    rb"athena|atlantis|australia|autarky|colosseum|maelstrom|ouroboros|queen_?of_?spades"
    rb"|schooltime|slithery_?fight|thermopylae|tower_?defense|trolley_?problem|weakhold"
    rb"|whale_?song"
    # Four letters turn up by chance in encoded weights.
    rb"|(?<=[\"'])ezam(?=[\"'])"
)
TABLE_NAMES = 3
TABLE_BYTES = 600
"""TABLE_NAMES ordinary names, as whole strings within TABLE_BYTES, are a table of maps."""
MAP_TEXT_LINES = 3

_WORD = re.compile(rb"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|\d++")
_SHORT_STRING = re.compile(rb"""["']([\w ()./-]{1,80}+)(?=["'])""")
_MAP_LINE = re.compile(rb"(?:TILE|EDGE|DRAGON)(?: -?\d++){3}")
_DOCSTRING = re.compile(rb"[rRuU]?[\"']")
_PROSE = (".md", ".rst")

Found = tuple[int, str]
"""An offset, and what is there."""


def scan(files: Files, maps: Collection[GameMap]) -> list[Diagnostic]:
    names = {_plain(game_map.name.encode()): game_map.name for game_map in maps}
    places = [landmark for game_map in maps for landmark in landmarks(game_map)]
    return [
        diagnostic
        for path in sorted(files)
        if path != MANIFEST and not path.lower().endswith(_PROSE)
        for diagnostic in _scan_file(path, files[path], names, places)
    ]


def _scan_file(
    path: str, source: bytes, names: Mapping[bytes, str], places: list[Landmark]
) -> Iterator[Diagnostic]:
    text = _without_comments(path, source)
    found = [*_unmistakable_names(text, names), *_quoted_names(text, names)]
    if len(lines := [line.start() for line in _MAP_LINE.finditer(text)]) >= MAP_TEXT_LINES:
        found.append((lines[0], "holds the text of a map"))
    else:
        found += ((start, f"lists {place}") for start, place in runs(text, places))
    ends = [end.end() for end in re.finditer(b"\n", source)]
    for line, message in sorted({(bisect_right(ends, at) + 1, what) for at, what in found}):
        yield Diagnostic(file=path, line=line, message=message)


def _without_comments(path: str, source: bytes) -> bytes:
    """The source with its comments and docstrings blanked, so that offsets stay the same."""
    if c_source.is_c_source(path):
        text = bytearray(source)
        for match in c_source.comments_and_literals(source):
            if match["comment"]:
                text[match.start() : match.end()] = b" " * len(match[0])
        return bytes(text)
    if not path.endswith(".py"):
        return source
    text = bytearray(b" " * len(source))
    try:
        for _, tokens in python_source.statements(path, source):
            if tokens[1:] or not _DOCSTRING.match(tokens[0].text):
                for token in tokens:
                    text[token.start : token.end] = token.text
    except BadBot:
        return source
    return bytes(text)


def _plain(name: bytes) -> bytes:
    """`QueenOfSpades`, `queen_of_spades` and `Queen Of Spades` are one name."""
    return b"_".join(_WORD.findall(name)).lower()


def _unmistakable_names(text: bytes, names: Mapping[bytes, str]) -> Iterator[Found]:
    known = {key.replace(b"_", b""): name for key, name in names.items()}
    for match in _UNMISTAKABLE.finditer(lowered := text.lower()):
        start, end = match.span()
        # A name counts as a word of its own or of an identifier: not in `australian`.
        begins = not lowered[start - 1 : start].isalpha() or text[start : start + 1].isupper()
        ends = not text[end : end + 1].islower()
        if begins and ends and (name := known.get(match[0].replace(b"_", b""))):
            yield start, f"names the map {name}"


def _quoted_names(text: bytes, names: Mapping[bytes, str]) -> Iterator[Found]:
    """A whole string that is a map's file, a name of several words, or one name among others."""
    words: list[tuple[int, str]] = []
    for match in _SHORT_STRING.finditer(text):
        stem, suffix = posixpath.splitext(posixpath.basename(match[1]))
        key = _plain(stem)
        if key not in names:
            # It may be a copy's name, such as "Big Empty (2)".
            key = _plain(stem.translate(None, b"0123456789"))
        could_name = suffix.lower() == b".map" or not (suffix or key.isdigit())
        if could_name and (name := names.get(key)):
            words.append((match.start(), name))
            if suffix or b"_" in key:
                yield match.start(), f"names the map {name}"
    starts = [start for start, _ in words]
    for first, start in enumerate(starts):
        near = words[first : bisect_right(starts, start + TABLE_BYTES)]
        if len({name for _, name in near}) >= TABLE_NAMES:
            yield from ((at, f"names the map {name}") for at, name in near)
