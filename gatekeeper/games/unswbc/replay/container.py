"""Unpacking a replay file into the words of its Cap'n Proto message."""

import gzip
import io
import struct
import zlib
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gatekeeper.errors import BadInput
from gatekeeper.games.unswbc.maps.board import Flags, Ints

MAX_MEBIBYTES = 256
MAX_BYTES = MAX_MEBIBYTES << 20
MAX_WORDS = MAX_BYTES // 8
MAX_SEGMENTS = 512
"""Cap'n Proto's own limit."""

FOREIGN = "This is not an UNSW Battlecode replay. Give a file that the engine or the server wrote."
TRUNCATED = "The replay is truncated or damaged. Copy or download it again."
OVERSIZED = (
    f"The replay unpacks to over {MAX_MEBIBYTES} MiB, which is the limit. "
    "Play the game again with less debug output."
)


class Message(NamedTuple):
    words: Ints
    segments: Ints
    """The word at which each segment begins."""


@cache
def schema() -> Any:
    import capnp

    return capnp.SchemaParser().load(str(Path(__file__).with_name("replay.capnp")))


def unpack(contents: bytes) -> Message:
    import capnp

    packed = decompress(contents)
    try:
        bounds = _segment_bounds(packed)
        words = np.frombuffer(_first_words(packed, bounds[-1]), "<i8")
    except capnp.KjException:
        raise BadInput(TRUNCATED) from None
    return Message(words, np.array(bounds[:-1]))


def require(sound: Flags | np.bool_ | bool, what: str) -> None:
    if np.count_nonzero(sound) < np.size(sound):
        raise BadInput(f"The replay is damaged: {what}. Copy or download it again.")


def decompress(contents: bytes) -> bytes:
    import zstandard

    try:
        if contents.startswith(b"\x1f\x8b"):
            contents = gzip.GzipFile(fileobj=io.BytesIO(contents)).read(MAX_BYTES + 1)
        elif contents.startswith(zstandard.FRAME_HEADER):
            decompressor = zstandard.ZstdDecompressor()
            stream = decompressor.stream_reader(contents, read_across_frames=True)
            contents = stream.read(MAX_BYTES + 1)
        elif contents.startswith(b"PK\x03\x04"):
            raise BadInput("This is a zip archive, not an UNSW Battlecode replay. Unzip it first.")
        elif not contents:
            raise BadInput("The file is empty. Copy or download the replay again.")
    except (EOFError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError):
        raise BadInput(TRUNCATED) from None
    if not contents:
        raise BadInput(TRUNCATED)
    if len(contents) > MAX_BYTES:
        raise BadInput(OVERSIZED)
    return contents


def _segment_bounds(packed: bytes) -> list[int]:
    """Where each segment begins and the last ends, from the message's segment table.

    The format has no magic number, so a table that makes no sense marks a foreign file.
    """
    # A tag's bits mark the bytes that are not zero, and no table begins with none or all of them.
    if packed[0] in (0x00, 0xFF):
        raise BadInput(FOREIGN)
    segments = struct.unpack_from("<I", _first_words(packed, 1))[0] + 1
    if segments > MAX_SEGMENTS:
        raise BadInput(FOREIGN)
    table = segments // 2 + 1
    sizes = struct.unpack_from(f"<{segments}I", _first_words(packed, table), 4)
    bounds = list(accumulate(sizes, initial=table))
    # Two packed bytes stand for 256 words at most.
    if not sizes[0] or bounds[-1] > max(MAX_WORDS, 128 * len(packed)):
        raise BadInput(FOREIGN)
    if bounds[-1] > MAX_WORDS:
        raise BadInput(OVERSIZED)
    return bounds


def _first_words(packed: bytes, words: int) -> bytes:
    """The start of a packed stream, unpacked by pycapnp.

    Its packed reader takes all segments but the first lazily, and aborts the whole process when
    one of them is cut short. So the stream is read as the one blob of a one-segment message.
    """
    table, to_struct, to_bytes = (words + 2) << 32, 1 << 48, (8 * words) << 35 | 2 << 32 | 1
    header = b"".join(struct.pack("<BQB", 0xFF, word, 0) for word in (table, to_struct, to_bytes))
    limit = 2 * MAX_WORDS
    return bytes(schema().Blob.from_bytes_packed(header + packed, limit).contents)
