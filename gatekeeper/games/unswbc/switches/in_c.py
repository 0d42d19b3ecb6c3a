"""Finds the macro or constant that gives a C or C++ switch its value."""

import re
import string
from collections.abc import Iterable, Iterator

from gatekeeper.games.bots import Files
from gatekeeper.games.unswbc import c_source
from gatekeeper.games.unswbc.switches.definition import Definition, Kind, Scope
from gatekeeper.games.unswbc.switches.reading_order import Program, Source, Step

MAX_NESTING = 256
"""Clang refuses braces that go deeper."""


def _bracketed(depth: int) -> bytes:
    inner = b"|" + _bracketed(depth - 1) if depth else b""
    return rb"[({](?:[^;(){}]++%b)*+[)}]" % inner


_EXPRESSION = rb"(?:[^;,(){}=]++|(?<=[!<>])=|==|%b)++" % _bracketed(6)
_DECLARATION = re.compile(rb"\b(?:const|constexpr|enum)\b[^;=(){}\[\]]*+")
_DECLARATOR = re.compile(
    rb"\s*+(\w++)\s*+(?:=?\s*+\{(%b)\}|=(%b))?\s*+([,;}])" % (_EXPRESSION, _EXPRESSION)
)
_INTEGER_TYPE = re.compile(rb"\b(?:enum|bool|char|short|int|unsigned|long(?!\s+double)|\w+\d_t)\b")
_BOUNDARY = re.compile(rb"[{};]")
_SCOPE_NAME = re.compile(
    rb"\b(?:namespace|struct|class|union|enum(?:\s++(?:class|struct))?)\s++([\w:]*\w)"
)
_WORD = f"{string.ascii_letters}{string.digits}_".encode()
_SPACE = b" \t\r\n\\"


def definitions(name: bytes, files: Files) -> list[Definition]:
    """The definitions that may be in effect. More than one is ambiguous."""
    # A header that seems unused may be included through a macro.
    return _reached_from(filter(c_source.is_unit, files), name, files) or _reached_from(
        filter(c_source.is_c_source, files), name, files
    )


def _reached_from(roots: Iterable[str], name: bytes, files: Files) -> list[Definition]:
    program = Program(files, name)
    found = {macro for root in roots for macro in _macros(program, root, name)}
    for source in program.sources.values():
        found.update(_with_scopes(_constants(source, name), source.code))
    return sorted(found)


def _macros(program: Program, root: str, name: bytes) -> list[Definition]:
    """A definition replaces a guarded default, and whatever came before an #undef."""
    candidates: list[Definition] = []
    defined = replaceable = False
    for step in program.walk(root):
        macro = _macro(program.sources[step.path], step, name)
        _, certain, guarded = step.condition
        if macro is None or (defined and guarded):
            continue
        if step.directive.word == b"define":
            if certain and replaceable:
                candidates.clear()
            candidates.append(macro)
            defined, replaceable = defined or certain, guarded
        else:
            # An #undef turns a flag off. After a value, it only clears up or makes way.
            if not candidates or candidates[0].kind == "flag":
                if certain:
                    candidates.clear()
                candidates.append(macro)
            defined, replaceable = False, True
    return candidates


def _macro(source: Source, step: Step, name: bytes) -> Definition | None:
    word, _, rest, end = step.directive
    if word not in (b"define", b"undef") or source.words(step.directive)[1:2] != [name]:
        return None
    start, end = _trimmed(source.code, source.code.index(name, rest) + len(name), end)
    if start < end:
        return Definition(source.path, start, end)
    return Definition(source.path, rest - len(word), rest, "flag")


def _constants(source: Source, name: bytes) -> Iterator[Definition]:
    if name not in source.code:
        return
    starts = [0, *(step.directive.end for step in source.steps)]
    ends = [*(step.directive.start for step in source.steps), len(source.code)]
    skipped = [False, *(step.condition.skipped for step in source.steps)]
    for start, end, is_skipped in zip(starts, ends, skipped, strict=True):
        if not is_skipped:
            for declarator, kind in _declarators(source.code, start, end):
                if declarator[1] == name and (declarator[2] or declarator[3]):
                    span = declarator.span(2 if declarator[2] else 3)
                    yield Definition(source.path, *_trimmed(source.code, *span), kind)


def _with_scopes(constants: Iterable[Definition], code: bytes) -> Iterator[Definition]:
    """The constants come in the file's order, so its braces are read once."""
    scopes: list[Scope] = [()]
    head = read = 0
    for constant in constants:
        for boundary in _BOUNDARY.finditer(code, read, constant.start):
            if boundary[0] == b"{":
                names = _names_opened(code[head : boundary.start()])
                scopes.append((*scopes[-1], *names)[:MAX_NESTING])
            elif boundary[0] == b"}" and len(scopes) > 1:
                scopes.pop()
            head = boundary.end()
        read = constant.start
        yield constant._replace(scope=scopes[-1])


def _names_opened(head: bytes) -> list[str]:
    """By the text before a brace. A function's body has no name, whatever types it mentions."""
    names = _SCOPE_NAME.findall(head.rpartition(b")")[2])
    return names[-1].decode().split("::") if names else []


def _declarators(code: bytes, position: int, end: int) -> Iterator[tuple[re.Match[bytes], Kind]]:
    """Each `NAME = value` or `NAME{value}` of the constant declarations and enums in a stretch."""
    while head := _DECLARATION.search(code, position, end):
        is_enum = head[0].startswith(b"enum")
        kind: Kind = "integer" if _INTEGER_TYPE.search(head[0]) else "value"
        position = head.end()
        start = position + 1 if is_enum else head.start() + len(head[0].rstrip().rstrip(_WORD))
        if is_enum and not code.startswith(b"{", position):
            continue
        declarators = []
        while declarator := _DECLARATOR.match(code, start, end):
            declarators.append(declarator)
            start = position = declarator.end()
            if declarator[4] != b",":
                break
        # A list that never reaches its semicolon is a function's parameters.
        if declarators and (is_enum or declarators[-1][4] == b";"):
            yield from ((declarator, kind) for declarator in declarators)


def _trimmed(code: bytes, start: int, end: int) -> tuple[int, int]:
    text = code[start:end]
    return end - len(text.lstrip(_SPACE)), start + len(text.rstrip(_SPACE))
