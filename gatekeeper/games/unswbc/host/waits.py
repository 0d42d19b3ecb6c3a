"""Takes the waiting out of `memory.atomic.wait`, which would block the host and spend no points.

A bot has one thread, so nothing can wake it. A wait with a timeout gives the answer that it would
have given in the end, and one without exhausts the meter. The added code is itself unmetered.
"""

from unswbc import metering
from unswbc.metering import put_uleb, uleb

_EXPORTS, _CODE = 7, 10
_WAITS = {0xFE << 16 | 1, 0xFE << 16 | 2}


def without_waits(metered: bytes) -> bytes:
    parts = [metered[:8]]
    exhausted = 0
    for section, start, end, _ in metering.sections(metered):
        contents = metered[start:end]
        if section == _EXPORTS:
            # The name is followed by a byte for the kind of export, and then the global's index.
            exhausted, _ = uleb(contents.rpartition(metering.EXHAUSTED)[2], 1)
        elif section == _CODE:
            contents = _code(contents, exhausted)
        parts += bytes([section]), _sized(contents)
    return b"".join(parts)


def _code(section: bytes, exhausted: int) -> bytes:
    count, at = uleb(section, 0)
    parts = [section[:at]]
    for _ in range(count):
        size, at = uleb(section, at)
        body, at = section[at : at + size], at + size
        may_wait = b"\xfe\x01" in body or b"\xfe\x02" in body
        parts.append(_sized(_function(body, exhausted) if may_wait else body))
    return b"".join(parts)


def _function(body: bytes, exhausted: int) -> bytes:
    groups_of_locals, at = uleb(body, 0)
    for _ in range(groups_of_locals):
        at = uleb(body, at)[1] + 1
    parts = [body[:at]]
    while at < len(body):
        code, end = metering.next_op(body, at)
        parts.append(_instant(body[at:end], exhausted) if code in _WAITS else body[at:end])
        at = end
    return b"".join(parts)


def _instant(wait: bytes, exhausted: int) -> bytes:
    """A wait answers 1 if the value had already changed, and 2 if it timed out."""
    scratch = put_uleb(exhausted + 1)  # The metering pass puts a spare global there.
    get, put = b"\x23" + scratch, b"\x24" + scratch
    return b"".join(
        (
            b"\x42\x00\x53\x41\x02\x74" + put,  # scratch = (timeout < 0) << 2
            b"\x42\x00" + wait + get + b"\x72" + put,  # scratch |= wait(timeout = 0)
            get + b"\x41\x06\x46\x04\x40",  # if scratch == 6:
            b"\x41\x01\x24" + put_uleb(exhausted) + b"\x00\x0b",  # exhausted = 1, and trap
            get + b"\x41\x03\x71",  # scratch & 3
        )
    )


def _sized(contents: bytes) -> bytes:
    return bytes(put_uleb(len(contents))) + contents
