"""Rewrites a metered module so that it does the same work, for the same points, in less time.

Three things go. Atomic instructions become plain ones, since a dragon has one thread. Exception
tables go, and a `throw` traps. Most of the meter's charges are put off and added to a later one,
and between two calls a function keeps the meter in a local, which can stay in a register.

The meter is exact whenever the module calls out or runs out of points. After any other trap it may
not be, and the trap may be of our making. So such a game is played again on the full module.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

from unswbc import metering
from unswbc.metering import put_sleb, put_uleb, sleb, uleb

from gatekeeper.games.unswbc.host import binary
from gatekeeper.games.unswbc.host.waits import WAITS

REWRITING = 2
"""Raise this whenever the rewriting changes, so that cached modules are made again."""

UNREACHABLE, BLOCK, LOOP, IF, ELSE, END, BR, BR_IF, BR_TABLE = 0, 2, 3, 4, 5, 11, 12, 13, 14
_THROWS, _TRY_TABLE, _ATOMIC = (0x08, 0x0A), 0x1F, 0xFE
_LEAVING = {UNREACHABLE, BR_TABLE, *range(0x0F, 0x16)}
"""Instructions that leave, with `return` and every call. Nothing may be owed to the meter then."""
_CALLS = 0x10, 0x11, 0x14
"""The calls that come back."""
_PLAIN, _CHARGE, _CHECK, _CHARGE_BY_LENGTH = -1, -2, -3, -4
"""In place of an opcode: a run of instructions that stay, and the three parts of the meter."""
_I32, _I64 = 0x7F, 0x7E

_NUMBER = rb"[\x80-\xff]*[\x00-\x7f]"
# The commonest instructions, matched many at a time, since the interpreter has six million.
_COMMON = rb"(?:[\x20-\x22\x41\x42]N|[\x28-\x3e][\x00-\x3f]N|[\x1a\x1b\x45-\xc4])++"

Instruction = tuple[int, bytes]


def leaner(metered: bytes) -> bytes:
    parts = binary.sections(metered)
    meter_in = cache(partial(_Meter, binary.exports(parts)[metering.REMAINING]))
    functions = []
    bodies = binary.bodies(parts[binary.CODE])
    for parameters, body in zip(binary.parameter_counts(parts), bodies, strict=True):
        spare = parameters + sum(number for number, _ in body.locals)
        meter = meter_in(spare + 7)  # Atomic instructions use the other seven new locals.
        code = _with_fewer_charges([*_instructions(body.code, meter, spare)], meter)
        functions.append(binary.Body([*body.locals, (4, _I32), (4, _I64)], code))
    return binary.module(parts | {binary.CODE: binary.code_section(functions)})


class _Meter:
    """Finds the toolkit's code for the meter, which no bot can write, and writes it for a local."""

    def __init__(self, index: int, local: int):
        get, put = b"\x23" + put_uleb(index), b"\x24" + put_uleb(index)
        self._get, self._set = b"\x20" + put_uleb(local), b"\x21" + put_uleb(local)
        self.load, self.save = get + self._set, self._get + put
        self._trap = b"\x41\x01\x24" + put_uleb(index + 1) + b"\x00\x0b"
        self.charge = cache(self._charge)
        get, put, check = map(re.escape, (get, put, metering._check(index, index + 1)))
        charge = get + rb"\x42(%b)\x7d" % _NUMBER + put
        by_length = get + rb"(\x23%b\xad\x42%b\x88)\x7d" % (_NUMBER, _NUMBER) + put
        common = _COMMON.replace(b"N", _NUMBER)
        self.known = re.compile(b"(%b)|%b|(%b)|%b" % (common, charge, check, by_length))

    def subtract(self, amount: bytes) -> bytes:
        return bytes(self._get + amount + b"\x7d" + self._set)

    def _charge(self, points: int) -> bytes:
        return self.subtract(b"\x42" + put_sleb(points)) if points else b""

    def check(self, owed: int) -> bytes:
        """Traps if the meter is below what is owed, which is then paid."""
        below = self._get + b"\x42" + put_sleb(owed) + b"\x53\x04\x40"
        return bytes(below + self.charge(owed) + self.save + self._trap)


def _instructions(code: bytes, meter: _Meter, spare: int) -> Iterator[Instruction]:
    """The instructions, without atomics or exceptions. Locals from `spare` on are free to use."""
    at, known = 0, meter.known.match
    while at < len(code):
        if found := known(code, at):
            group, at = found.lastindex or 0, found.end()
            yield -group, found[group]
            continue
        start, (opcode, at) = at, metering.next_op(code, at)
        if opcode in _THROWS or opcode in WAITS:
            yield UNREACHABLE, bytes([UNREACHABLE])
        elif opcode == _TRY_TABLE:
            yield BLOCK, bytes([BLOCK]) + code[start + 1 : metering._blocktype(code, start + 1)]
        elif opcode >> 16 == _ATOMIC:
            operands = code[uleb(code, start + 1)[1] : at]
            yield _PLAIN, _for_one_thread(opcode & 0xFFFF, operands, spare)
        else:
            yield opcode, code[start:at]


_NOTIFY, _FENCE, _FIRST_LOAD = 0, 3, 0x10
# From there on, each operation comes in seven widths. For each: is it an i64, and its plain store.
_WIDTHS = (0, 0x36), (1, 0x37), (0, 0x3A), (0, 0x3B), (1, 0x3C), (1, 0x3D), (1, 0x3E)
_OPERATIONS = "load", "store", "add", "sub", "and", "or", "xor", "xchg", "cmpxchg"
_ARITHMETIC = {"add": 0x6A, "sub": 0x6B, "and": 0x71, "or": 0x72, "xor": 0x73}
_WIDER = 0x7C - 0x6A


def _for_one_thread(atomic: int, place: bytes, spare: int) -> bytes:
    """Plain code for an atomic instruction. An atomic load stays, since it traps if unaligned."""
    if atomic == _FENCE:
        return b""
    if atomic == _NOTIFY:  # Nobody waits.
        return bytes([0x1A, _ATOMIC, _FIRST_LOAD]) + place + b"\x1a\x41\x00"
    kind, width = divmod(atomic - _FIRST_LOAD, len(_WIDTHS))
    operation, (wide, store) = _OPERATIONS[kind], _WIDTHS[width]
    load = bytes([_ATOMIC, _FIRST_LOAD + width]) + place
    if operation == "load":
        return load
    slots = [put_uleb(spare + slot) for slot in (0, *range(1 + 3 * wide, 4 + 3 * wide))]
    address, given, expected, old = (b"\x20" + slot for slot in slots)
    set_address, set_given, set_expected, set_old = (b"\x21" + slot for slot in slots)
    taken, new = set_given, given
    if operation in _ARITHMETIC:
        new = old + given + bytes([_ARITHMETIC[operation] + _WIDER * wide])
    elif operation == "cmpxchg":
        # A narrow one compares only as many bits as it loads.
        bits = (32, 64, 8, 16, 8, 16, 32)[width]
        mask = bytes([0x41 + wide]) + put_sleb(-1 if width < 2 else (1 << bits) - 1)
        equal = old + expected + mask + (b"\x83\x51" if wide else b"\x71\x46")
        taken, new = set_given + set_expected, given + old + equal + b"\x1b"
    stored = taken + set_address + address + load + set_old + address + new + bytes([store]) + place
    return bytes(stored if operation == "store" else stored + old)


@dataclass
class _Label:
    owed: int | None
    """What every path to the label leaves unpaid. The first to arrive decides."""
    loop: bool = False
    owed_otherwise: int | None = None
    """For an `if` whose `else` is yet to come, what was owed before it."""


def _with_fewer_charges(instructions: list[Instruction], meter: _Meter) -> bytes:
    """The code with charges put off until a path joins another. What is owed there is constant."""
    paid_up, labels = _targets_of_tables(instructions), [_Label(0)]
    function, owed, code = labels[0], 0, [meter.load]

    def arrive(label: _Label) -> int:
        if label.owed is None:
            label.owed = owed
        code.append(meter.charge(owed - label.owed) + meter.save * (label is function))
        return label.owed

    for index, (opcode, text) in enumerate(instructions):
        if opcode == _CHARGE:
            owed += sleb(text, 0)[0]
            continue
        if opcode == _CHECK:
            text = meter.check(owed)
        elif opcode == _CHARGE_BY_LENGTH:
            text = meter.subtract(text)
        elif opcode in (BLOCK, LOOP, IF):
            otherwise = owed if opcode == IF else None
            labels.append(_Label(0 if index in paid_up else None, opcode == LOOP, otherwise))
            owed = arrive(labels[-1]) if opcode == LOOP else owed
        elif opcode == ELSE:
            arrive(label := labels[-1])
            owed, label.owed_otherwise = label.owed_otherwise or 0, None
        elif opcode == END and not (label := labels.pop()).loop:
            skipped = label.owed_otherwise
            label.owed = skipped if label.owed is None else label.owed
            owed = arrive(label)
            if skipped not in (None, owed):
                code += bytes([ELSE]), meter.charge((skipped or 0) - owed)
        elif opcode in (BR, BR_IF):
            owed = arrive(labels[-1 - uleb(text, 1)[0]])
        elif opcode in _LEAVING:
            owed = arrive(function)
            text += meter.load * (opcode in _CALLS)
        code.append(text)
    return b"".join(code)


def _targets_of_tables(instructions: list[Instruction]) -> set[int]:
    """The blocks that a `br_table` names. It has no way to pay each of them another amount."""
    found, open_blocks = set(), [-1]
    for index, (opcode, text) in enumerate(instructions):
        if opcode in (BLOCK, LOOP, IF):
            open_blocks.append(index)
        elif opcode == END:
            open_blocks.pop()
        elif opcode == BR_TABLE:
            count, at = uleb(text, 1)
            for _ in range(count + 1):
                depth, at = uleb(text, at)
                found.add(open_blocks[-1 - depth])
    return found
