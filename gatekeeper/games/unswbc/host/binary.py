"""Editing a WebAssembly binary, a section or a function at a time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from unswbc import metering
from unswbc.metering import put_uleb, uleb

CUSTOM, TYPES, IMPORTS, FUNCTIONS, MEMORIES, GLOBALS, EXPORTS, CODE = 0, 1, 2, 3, 5, 6, 7, 10
FUNCTION, MEMORY, GLOBAL = 0, 2, 3
"""The kinds of import and export."""
_HEADER = b"\0asm\1\0\0\0"


class Body(NamedTuple):
    """One function's code."""

    locals: Sequence[tuple[int, int]]
    """How many it declares of each type."""
    code: bytes


def sections(wasm: bytes) -> dict[int, bytes]:
    """A module's sections, in order. Custom sections are left out, since nothing runs them."""
    found = metering.sections(wasm)
    return {section: wasm[start:end] for section, start, end, _ in found if section != CUSTOM}


def module(parts: Mapping[int, bytes]) -> bytes:
    return _HEADER + b"".join(bytes([section]) + sized(parts[section]) for section in parts)


def sized(contents: bytes) -> bytes:
    return bytes(put_uleb(len(contents))) + contents


def vector(items: Sequence[bytes]) -> bytes:
    return bytes(put_uleb(len(items))) + b"".join(items)


def extended(items: bytes, item: bytes) -> bytes:
    """A vector with one more item."""
    count, at = uleb(items, 0)
    return bytes(put_uleb(count + 1)) + items[at:] + item


def export(name: bytes, kind: int, index: int) -> bytes:
    return sized(name) + bytes([kind]) + bytes(put_uleb(index))


def bodies(code_section: bytes) -> Iterator[Body]:
    count, at = uleb(code_section, 0)
    for _ in range(count):
        size, start = uleb(code_section, at)
        groups, at = uleb(code_section, start)
        declared = []
        for _ in range(groups):
            number, at = uleb(code_section, at)
            declared.append((number, code_section[at]))
            at += 1
        yield Body(declared, code_section[at : start + size])
        at = start + size


def code_section(functions: Sequence[Body]) -> bytes:
    def encoded(body: Body) -> bytes:
        declared = [put_uleb(number) + bytes([kind]) for number, kind in body.locals]
        return sized(vector(declared) + body.code)

    return vector([*map(encoded, functions)])


def parameter_counts(parts: Mapping[int, bytes]) -> Iterator[int]:
    """The number of parameters of each function that the module defines."""
    types, counts = parts[TYPES], []
    number, at = uleb(types, 0)
    for _ in range(number):
        parameters, at = uleb(types, at + 1)
        results, at = uleb(types, at + parameters)
        at += results
        counts.append(parameters)
    number, at = uleb(parts[FUNCTIONS], 0)
    for _ in range(number):
        kind, at = uleb(parts[FUNCTIONS], at)
        yield counts[kind]


def imported_types(parts: Mapping[int, bytes]) -> Iterator[int]:
    """The type of each imported function. A bot imports nothing else but its shared memory."""
    section = parts[IMPORTS]
    count, at = uleb(section, 0)
    for _ in range(count):
        for _ in "module", "name":
            at = sum(uleb(section, at))
        if section[at] == FUNCTION:
            kind, at = uleb(section, at + 1)
            yield kind
        else:
            at = uleb(section, uleb(section, at + 2)[1])[1]


def exports(parts: Mapping[int, bytes]) -> dict[bytes, int]:
    """The index of each export, by its name."""
    section, found = parts[EXPORTS], {}
    count, at = uleb(section, 0)
    for _ in range(count):
        size, start = uleb(section, at)
        found[section[start : start + size]], at = uleb(section, start + size + 1)
    return found
