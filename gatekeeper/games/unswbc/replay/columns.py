"""Reads one field of many Cap'n Proto structs at once, since pycapnp takes a call for each.

The encoding is described at https://capnproto.org/encoding.html. Offsets come from the schema, and
every pointer's type and reach are checked before it is followed.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gatekeeper.games.unswbc.maps.board import Flags, Ints
from gatekeeper.games.unswbc.replay.container import Message, require, schema

_BITS = {"bool": 1, "enum": 16, "int32": 32, "uint32": 32, "uint64": 64}
_STRUCT, _LIST, _FAR = 0, 1, 2
_OF_BYTES, _OF_ENUMS, _OF_STRUCTS = 2, 3, 7
_PER_WORD = {_OF_BYTES: 8, _OF_ENUMS: 4, _OF_STRUCTS: 1}
"""What a list's size counts: elements, or for structs words."""
_ASTRAY = "a pointer leads astray"


class _Slot(NamedTuple):
    offset: int
    """The offset is in units of the field's own size."""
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


class _Union(NamedTuple):
    offset: int
    members: tuple[str, ...]


@cache
def _union(struct: str) -> _Union:
    described = getattr(schema(), struct).schema
    return _Union(described.node.struct.discriminantOffset, described.union_fields)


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
    message: Message
    starts: Ints
    data_words: Ints
    pointers: Ints

    @classmethod
    def root(cls, name: str, message: Message) -> "Structs":
        place = message.segments[:1]
        return cls._behind(name, message, place, message.words[place])

    @classmethod
    def _behind(cls, name: str, message: Message, places: Ints, pointers: Ints) -> "Structs":
        starts, pointers = _follow(message, places, pointers)
        require(pointers & 3 == _STRUCT, _ASTRAY)
        data_words, pointer_count = _shape(pointers)
        _check_reach(message, starts, data_words + pointer_count)
        return cls(name, message, starts, data_words, pointer_count)

    def __getitem__(self, rows: Ints | Flags) -> "Structs":
        shape = self.starts[rows], self.data_words[rows], self.pointers[rows]
        return Structs(self.name, self.message, *shape)

    def which(self) -> Ints:
        """The member of the union that each struct holds."""
        return self._bits(_union(self.name).offset, 16)

    def member(self, number: int) -> "Structs":
        """That member of the union, which every one of the structs must hold."""
        return self.struct(_union(self.name).members[number])

    def number(self, field: str) -> Ints:
        slot = _slot(self.name, field)
        return self._bits(slot.offset, _BITS[slot.type], signed=slot.type == "int32")

    def has(self, field: str) -> Flags:
        return np.not_equal(self._pointer(field)[1], 0)

    def struct(self, field: str) -> "Structs":
        name = _slot(self.name, field).target
        if not len(self.starts):
            return replace(self, name=name)
        return self._behind(name, self.message, *self._pointer(field))

    def structs(self, field: str) -> tuple["Structs", Ints]:
        """The elements of all the lists, end to end, and the length of each list."""
        name = _slot(self.name, field).target
        if not len(self.starts):
            return replace(self, name=name), self.starts
        starts, sizes = self._list(field, _OF_STRUCTS)
        # A tag leads the elements. It is shaped like a pointer, with their count as its offset.
        tags = self.message.words.take(starts, mode="clip") * (sizes > 0)
        counts, (data_words, pointers) = _offset(tags), _shape(tags)
        require((counts >= 0) & (counts * np.maximum(data_words + pointers, 1) <= sizes), _ASTRAY)
        shape = np.repeat(data_words, counts), np.repeat(pointers, counts)
        elements = spans(starts + 1, counts, shape[0] + shape[1])
        return Structs(name, self.message, elements, *shape), counts

    def enums(self, field: str) -> tuple[Ints, Ints]:
        """The elements of all the lists, end to end, and the length of each list."""
        starts, counts = self._list(field, _OF_ENUMS)
        return self.message.words.view("<u2")[spans(4 * starts, counts)].astype(np.int64), counts

    def texts(self, field: str) -> Texts:
        starts, sizes = self._list(field, _OF_BYTES)
        without_nul = np.maximum(sizes - 1, 0)
        return Texts(self.message.words.view(np.uint8), 8 * starts, without_nul)

    def _bits(self, offset: int, bits: int, *, signed: bool = False) -> Ints:
        if not len(self.starts):
            return self.starts
        word, shift = divmod(offset * bits, 64)
        values = self.message.words.take(self.starts + word, mode="clip")
        values *= self.data_words > word
        if signed:
            values <<= 64 - bits - shift
            values >>= 64 - bits
        elif bits < 64:
            values >>= shift
            values &= (1 << bits) - 1
        return values

    def _pointer(self, field: str) -> tuple[Ints, Ints]:
        offset = _slot(self.name, field).offset
        places = self.starts + self.data_words + offset
        pointers = self.message.words.take(places, mode="clip")
        pointers *= self.pointers > offset
        return places, pointers

    def _list(self, field: str, element: int) -> tuple[Ints, Ints]:
        if not len(self.starts):
            return self.starts, self.starts
        starts, pointers = _follow(self.message, *self._pointer(field))
        require((pointers == 0) | (pointers & (7 << 32 | 3) == element << 32 | _LIST), _ASTRAY)
        sizes = pointers >> 35 & (1 << 29) - 1
        words = -(-sizes // _PER_WORD[element]) + (element == _OF_STRUCTS) * (sizes > 0)
        _check_reach(self.message, starts, words)
        # Lists never overlap. If they could, a small file might claim a vast traversal.
        require(words.sum() <= len(self.message.words), _ASTRAY)
        return starts, sizes


def _offset(pointers: Ints) -> Ints:
    return pointers << 32 >> 34


def _shape(pointers: Ints) -> tuple[Ints, Ints]:
    """A struct's data words and pointers."""
    return pointers >> 32 & 0xFFFF, pointers >> 48 & 0xFFFF


def _follow(message: Message, places: Ints, pointers: Ints) -> tuple[Ints, Ints]:
    """Where the pointers lead, and the words that describe what lies there."""
    starts = places + 1 + _offset(pointers)
    (far,) = (pointers & 3 == _FAR).nonzero()
    if len(far):
        # A far pointer leads to a pad in another segment. A single pad is an ordinary pointer; a
        # double one is a far pointer to the contents, followed by their description.
        double = pointers[far] >> 2 & 1
        pads = _far_target(message, pointers[far])
        _check_reach(message, pads, 1 + double)
        pointers[far] = described = message.words[pads + double]
        starts[far] = pads + 1 + _offset(described)
        if len(twice := double.nonzero()[0]):
            starts[far[twice]] = _far_target(message, message.words[pads[twice]])
    return starts, pointers


def _far_target(message: Message, pointers: Ints) -> Ints:
    segment = pointers >> 32 & 0xFFFFFFFF
    require(segment < len(message.segments), _ASTRAY)
    starts: Ints = message.segments[segment]
    return starts + (pointers >> 3 & (1 << 29) - 1)


def _check_reach(message: Message, starts: Ints, words: Ints) -> None:
    require((starts >= 0) & (starts + words <= len(message.words)) | (words == 0), _ASTRAY)
