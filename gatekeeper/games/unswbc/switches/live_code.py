"""Asks the contest's clang which parts of a C or C++ bot are compiled, and in what order.

Clang is given an outline of each file: its directives, with a numbered mark for the code after
each. The marks that come out are the live code. An outline leaves out what no condition can read,
so one answer serves every value of most knobs.
"""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from gatekeeper.games.bots import Files
from gatekeeper.games.unswbc import c_source, preprocessor
from gatekeeper.games.unswbc.c_source import Directive
from gatekeeper.games.unswbc.manifest import MANIFEST

CONDITIONS = ("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef")
MACROS = ("define", "undef")

_INCLUDES = ("include", "include_next", "import")
_OUTLINED = (*CONDITIONS, *MACROS, *_INCLUDES, "else", "endif", "pragma")


class Stretch:
    """A directive, and the code that follows it. A file begins with an empty directive."""

    def __init__(self, path: str, code: bytes, directive: Directive, end: int):
        self.path, self.code, self.directive, self.end = path, code, directive, end
        self.word = directive.word.decode()
        self.arguments = _words(code[directive.rest : directive.end])
        self.macro = self.arguments[0] if self.word in MACROS and self.arguments else None
        self.tests: list[tuple[Stretch, Stretch | None]] = []
        """The #if that follows the stretch and its #elif lines, each with the next directive."""

    @cached_property
    def words(self) -> set[str]:
        return set(_words(self.code[self.directive.end : self.end]))


class LiveCode:
    def __init__(self, files: Files, cache: Path):
        self.files = files
        by_path = _sources(files)
        stretches = [stretch for each in by_path.values() for stretch in each]
        self.tested = _tested(stretches)
        """The names that a condition or an #include can read."""
        outlines = dict.fromkeys(files, b"") | {MANIFEST: files[MANIFEST]}
        outlines |= _outlines(stretches, self.tested, files)
        marks = preprocessor.marks_read(outlines, cache)
        self.units = {unit: [stretches[mark] for mark in marks[unit]] for unit in marks}
        """For each unit, its live stretches in the order in which they are read."""
        self.live = {stretch for unit in self.units.values() for stretch in unit}
        self.dead = [stretch for stretch in stretches if stretch not in self.live]

    def texts(self) -> Iterator[tuple[str, bytes, bool]]:
        """Yields each file's path, its text with the dead code blanked, and whether it is C++."""
        texts: dict[str, bytearray] = {}
        for stretch in self.live:
            source, span = self.files[stretch.path], slice(stretch.directive.end, stretch.end)
            if stretch.path not in texts:
                texts[stretch.path] = bytearray(b" " * len(source))
            texts[stretch.path][span] = source[span]
        units = [read for unit, read in self.units.items() if not unit.endswith(".c")]
        as_cpp = {stretch.path for read in units for stretch in read}
        for path in sorted(texts):
            yield path, bytes(texts[path]), path in as_cpp


def reachable(names: Iterable[str], links: dict[str, set[str]]) -> set[str]:
    pending = list(found := set(names))
    for name in pending:
        pending += (new := links.get(name, set()) - found)
        found |= new
    return found


def _words(code: bytes) -> list[str]:
    return [word.decode() for word in c_source.words(code)]


def _sources(files: Files) -> dict[str, list[Stretch]]:
    """A file counts as source, whatever its ending, if a directive names it."""
    found: dict[str, list[Stretch]] = {}
    pending = sorted(filter(c_source.is_c_source, files))
    while pending:
        found |= {path: _stretches(path, files[path]) for path in pending}
        named = b"".join(_line(it, files) for path in pending for it in found[path])
        others = sorted(files.keys() - {*found, MANIFEST})
        pending = [path for path in others if posixpath.basename(path).encode() in named]
    return found


def _stretches(path: str, source: bytes) -> list[Stretch]:
    code = c_source.masked(source)
    directives = [Directive(b"", 0, 0, 0), *c_source.directives(code)]
    ends = [*(directive.start for directive in directives[1:]), len(code)]
    found = [Stretch(path, code, *each) for each in zip(directives, ends, strict=True)]
    openers: list[Stretch] = []
    for before, stretch, after in zip(found, found[1:], [*found[2:], None], strict=False):
        if stretch.word.startswith("if"):
            openers.append(before)
        if openers and stretch.word in CONDITIONS:
            openers[-1].tests.append((stretch, after))
        elif openers and stretch.word == "endif":
            openers.pop()
    return found


def _line(stretch: Stretch, files: Files) -> bytes:
    _, _, rest, end = stretch.directive
    return b"#%b%b" % (stretch.directive.word, files[stretch.path][rest:end])


def _tested(stretches: list[Stretch]) -> set[str]:
    bodies = defaultdict(set)
    for stretch in stretches:
        if stretch.macro:
            bodies[stretch.macro].update(stretch.arguments[1:])
    asking = (stretch for stretch in stretches if stretch.word in (*CONDITIONS, *_INCLUDES))
    return reachable((word for stretch in asking for word in stretch.arguments), bodies)


def _outlines(stretches: list[Stretch], tested: set[str], files: Files) -> dict[str, bytes]:
    lines = defaultdict(list)
    for mark, stretch in enumerate(stretches):
        if stretch.word in _OUTLINED and _may_be_tested(stretch.macro, tested):
            if stretch.word in _INCLUDES:  # So that a missing header is reported at its line.
                line = c_source.line_at(files[stretch.path], stretch.directive.rest)
                lines[stretch.path].append(b"#line %d" % line)
            lines[stretch.path] += _line(stretch, files), b""
        lines[stretch.path].append(preprocessor.MARK % mark)
    return {path: b"\n".join([*each, b""]) for path, each in lines.items()}


def _may_be_tested(macro: str | None, tested: Collection[str]) -> bool:
    """Says whether a condition may read it. `##` makes any name, and libraries test `_` names."""
    return not macro or macro in tested or "##" in tested or macro.startswith(("_", "NDEBUG"))
