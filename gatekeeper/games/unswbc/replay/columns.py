"""Reads one field of many Cap'n Proto structs at once, since pycapnp takes a call for each.

The encoding is described at https://capnproto.org/encoding.html. The message must have one segment
whose pointers pycapnp has followed, so only their types are left to check.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gatekeeper.errors import BadInput
from gatekeeper.games.unswbc.maps.board import Flags, Ints
from gatekeeper.games.unswbc.replay.container import FOREIGN, schema

_BITS = {"bool": 1, "enum": 16, "int32": 32, "uint32": 32, "uint64": 64}
_STRUCT, _LIST = 0, 1
_OF_BYTES, _OF_ENUMS, _OF_STRUCTS = 2, 3, 7


class _Slot(NamedTuple):
    offset: int
    """In units of the field's own size."""
    type: str
    target: str
    """The struct that the field, or each element of it, holds."""


@cache
def _slot(struct: str, field: str) -> _Slot:
    described = getattr(schema(), struct).schema.fields[field]
    slot = described.proto.slot
    kind, target = slot.type.which(), ""
    if kind == "struct":
        target = described.schema.node.displayName
    elif kind == "list" and slot.type.list.elementType.which() == "struct":
        target = described.schema.elementType.node.displayName
    return _Slot(slot.offset, kind, target.rpartition(":")[2])


def spans(starts: Ints, counts: Ints, stride: Ints | int = 1) -> Ints:
    """For each start in turn, `count` numbers from it."""
    within: Ints = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    return np.repeat(starts, counts) + within * stride


@dataclass(frozen=True, eq=False)
class Texts:
    message: NDArray[np.uint8]
    starts: Ints
    lengths: Ints

    def __getitem__(self, row: int) -> str:
        start = self.starts[row]
        return self.message[start : start + self.lengths[row]].tobytes().decode(errors="replace")

    def beginning_with(self, prefix: str) -> Ints:
        encoded = prefix.encode()
        rows = np.flatnonzero(self.lengths >= len(encoded))
        for place, byte in enumerate(encoded):
            rows = rows[self.message[self.starts[rows] + place] == byte]
        return rows


@dataclass(frozen=True, eq=False)
class Structs:
    """Structs of one type. A field beyond a struct's end reads 0, as do those of a null one."""

    name: str
    words: Ints
    starts: Ints
    data_words: Ints
    pointers: Ints

    @classmethod
    def root(cls, name: str, segment: bytes) -> "Structs":
        words = np.frombuffer(segment, "<i8")
        return cls(name, words, *_target(np.zeros(1, np.int64), words[:1]))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Ints | Flags) -> "Structs":
        shape = self.starts[rows], self.data_words[rows], self.pointers[rows]
        return Structs(self.name, self.words, *shape)

    def which(self) -> Ints:
        """The member of the union that each struct holds."""
        offset = getattr(schema(), self.name).schema.node.struct.discriminantOffset
        return self._bits(offset, 16)

    def number(self, field: str) -> Ints:
        slot = _slot(self.name, field)
        values = self._bits(slot.offset, _BITS[slot.type])
        return values.astype(np.int32).astype(np.int64) if slot.type == "int32" else values

    def has(self, field: str) -> Flags:
        return np.not_equal(self._pointer(field)[1], 0)

    def struct(self, field: str) -> "Structs":
        places, pointers = self._pointer(field)
        _expect((pointers & 3) == _STRUCT)
        return Structs(_slot(self.name, field).target, self.words, *_target(places, pointers))

    def structs(self, field: str) -> tuple["Structs", Ints]:
        """The elements of all the lists, end to end, and the length of each list."""
        starts, sizes = self._list(field, _OF_STRUCTS)
        # A tag leads the elements. It is shaped like a pointer, with their count as its offset.
        tags = self.words.take(starts, mode="clip") * (sizes > 0)
        counts, data_words, pointers = _target(-1, tags)
        shape = np.repeat(data_words, counts), np.repeat(pointers, counts)
        elements = spans(starts + 1, counts, shape[0] + shape[1])
        return Structs(_slot(self.name, field).target, self.words, elements, *shape), counts

    def enums(self, field: str) -> tuple[Ints, Ints]:
        """The elements of all the lists, end to end, and the length of each list."""
        starts, counts = self._list(field, _OF_ENUMS)
        return self.words.view("<u2")[spans(4 * starts, counts)].astype(np.int64), counts

    def texts(self, field: str) -> Texts:
        starts, sizes = self._list(field, _OF_BYTES)
        without_nul = np.maximum(sizes - 1, 0)
        return Texts(self.words.view(np.uint8), 8 * starts, without_nul)

    def _bits(self, offset: int, bits: int) -> Ints:
        word, shift = divmod(offset * bits, 64)
        values = self.words.take(self.starts + word, mode="clip")
        values *= self.data_words > word
        if bits < 64:
            values >>= shift
            values &= (1 << bits) - 1
        return values

    def _pointer(self, field: str) -> tuple[Ints, Ints]:
        offset = _slot(self.name, field).offset
        places = self.starts + self.data_words + offset
        pointers = self.words.take(places, mode="clip")
        pointers *= self.pointers > offset
        return places, pointers

    def _list(self, field: str, element: int) -> tuple[Ints, Ints]:
        places, pointers = self._pointer(field)
        _expect((pointers == 0) | (pointers & (7 << 32 | 3) == element << 32 | _LIST))
        return _target(places, pointers)[0], pointers >> 35 & (1 << 29) - 1


def _target(places: Ints | int, pointers: Ints) -> tuple[Ints, Ints, Ints]:
    """Where the pointers lead, and how many data words and pointers a struct there has."""
    offsets = pointers << 32 >> 34
    return places + 1 + offsets, pointers >> 32 & 0xFFFF, pointers >> 48 & 0xFFFF


def _expect(conforming: Flags) -> None:
    if not conforming.all():
        raise BadInput(FOREIGN)
