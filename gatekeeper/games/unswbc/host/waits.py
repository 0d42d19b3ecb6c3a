"""Takes the waiting out of `memory.atomic.wait`, which would block the host and spend no points.

A bot has one thread, so nothing can wake it. A wait with a timeout gives the answer that it would
have given in the end, and one without exhausts the meter. The added code is itself unmetered.
"""

from unswbc import metering
from unswbc.metering import put_uleb

from gatekeeper.games.unswbc.host import binary

WAITS = {0xFE << 16 | 1, 0xFE << 16 | 2}


def without_waits(metered: bytes) -> bytes:
    parts = binary.sections(metered)
    exhausted = binary.exports(parts)[metering.EXHAUSTED]
    bodies = binary.bodies(parts[binary.CODE])
    edited = [body._replace(code=_function(body.code, exhausted)) for body in bodies]
    return binary.module(parts | {binary.CODE: binary.code_section(edited)})


def _function(code: bytes, exhausted: int) -> bytes:
    if b"\xfe\x01" not in code and b"\xfe\x02" not in code:
        return code
    parts, at = [], 0
    while at < len(code):
        opcode, end = metering.next_op(code, at)
        parts.append(_instant(code[at:end], exhausted) if opcode in WAITS else code[at:end])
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
