"""From a file's bytes to a Cap'n Proto message that is known to be whole."""

import gzip
import io
import struct
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from gatekeeper.errors import BadInput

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


@cache
def schema() -> Any:
    import capnp

    return capnp.SchemaParser().load(str(Path(__file__).with_name("replay.capnp")))


def message(contents: bytes) -> Any:
    """The Replay in one segment. Copying it there has checked where every pointer leads."""
    import capnp

    packed = _decompress(contents)
    try:
        flat = _unpack(packed, _length(packed))
        with schema().Replay.from_bytes(flat, traversal_limit_in_words=MAX_WORDS) as reader:
            return reader.as_builder(reader.total_size.word_count + 1)
    except capnp.KjException:
        raise BadInput(TRUNCATED) from None


def _decompress(contents: bytes) -> bytes:
    import zstandard

    try:
        if contents.startswith(b"\x1f\x8b"):
            contents = gzip.GzipFile(fileobj=io.BytesIO(contents)).read(MAX_BYTES + 1)
        elif contents.startswith(zstandard.FRAME_HEADER):
            decompressor = zstandard.ZstdDecompressor()
            stream = decompressor.stream_reader(contents, read_across_frames=True)
            contents = stream.read(MAX_BYTES + 1)
        elif not contents:
            raise BadInput("The file is empty. Copy or download the replay again.")
    except (EOFError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError):
        raise BadInput(TRUNCATED) from None
    if not contents:
        raise BadInput(TRUNCATED)
    if len(contents) > MAX_BYTES:
        raise BadInput(OVERSIZED)
    return contents


def _length(packed: bytes) -> int:
    """The message's words, by its segment table. The format has no magic number but that."""
    segments: int = struct.unpack_from("<I", _first_word(packed))[0] + 1
    if segments > MAX_SEGMENTS:
        raise BadInput(FOREIGN)
    table = segments // 2 + 1
    sizes: tuple[int, ...] = struct.unpack_from(f"<{segments}I", _unpack(packed, table), 4)
    words = table + sum(sizes)
    # Two packed bytes stand for 256 words at most.
    if not sizes[0] or words > max(MAX_WORDS, 128 * len(packed)):
        raise BadInput(FOREIGN)
    if words > MAX_WORDS:
        raise BadInput(OVERSIZED)
    return words


def _first_word(packed: bytes) -> bytes:
    """A tag's bits mark the bytes that are not zero. No table begins with none or all of them."""
    if packed[0] in (0x00, 0xFF):
        raise BadInput(FOREIGN)
    return _unpack(packed, 1)


def _unpack(packed: bytes, words: int) -> bytes:
    """The first words of a packed stream, unpacked by pycapnp.

    Its packed reader takes all segments but the first lazily, and aborts the whole process when
    one of them is cut short. So the stream is read as the one blob of a one-segment message.
    """
    table, to_struct, to_bytes = (words + 2) << 32, 1 << 48, (8 * words) << 35 | 2 << 32 | 1
    header = b"".join(struct.pack("<BQB", 0xFF, word, 0) for word in (table, to_struct, to_bytes))
    limit = 2 * MAX_WORDS
    return bytes(schema().Blob.from_bytes_packed(header + packed, limit).contents)
