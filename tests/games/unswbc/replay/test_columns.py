"""Encodings that the engine never writes, but another program that stores replays may."""

import numpy as np
import pytest

from gatekeeper.errors import BadInput
from gatekeeper.games.unswbc.replay.columns import Structs
from gatekeeper.games.unswbc.replay.container import Message

POINT = 7 << 32 | 0xFFFFFFFF
"""x = -1, y = 7."""


def near(offset, data=1, pointers=0):
    return pointers << 48 | data << 32 | (offset << 2 & 0xFFFFFFFF)


def far(segment, word, double=False):
    return segment << 32 | word << 3 | double << 2 | 2


def root(name, *segments):
    starts = np.cumsum([0, *map(len, segments)])[:-1]
    return Structs.root(name, Message(np.concatenate(segments).astype(np.int64), starts))


@pytest.mark.parametrize(
    "segments",
    [
        [[near(1), 0, POINT]],
        [[far(1, 1)], [POINT, near(-2)]],
        [[far(1, 0, double=True)], [far(2, 1), near(0)], [0, POINT]],
    ],
    ids=["near", "far", "double far"],
)
def test_every_kind_of_pointer_is_followed(segments):
    point = root("Point", *segments)
    assert (point.number("x").item(), point.number("y").item()) == (-1, 7)


def test_a_field_that_an_older_struct_lacks_reads_zero():
    standing = root("Standing", [near(0), POINT, POINT])
    assert (standing.number("longestDragon").item(), standing.number("queenLength").item()) == (
        7,
        0,
    )


@pytest.mark.parametrize(
    "segments",
    [[[near(1), 0]], [[near(-3), 0]], [[far(2, 0)], [0]], [[far(1, 1)], [0]], [[1 << 35 | 1, 0]]],
    ids=["past the end", "before the start", "no such segment", "no such pad", "a list"],
)
def test_a_stray_pointer_is_refused(segments):
    with pytest.raises(BadInput, match="a pointer leads astray"):
        root("Point", *segments)


def test_a_list_cannot_claim_more_elements_than_it_has_words():
    events = 1 << 35 | 7 << 32 | 1
    replay = root("Replay", [near(0, 0, 4), 0, 0, 0, events, near(10**8, 0), 0])
    with pytest.raises(BadInput, match="a pointer leads astray"):
        replay.structs("events")
