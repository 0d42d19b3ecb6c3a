"""Writes a switch's new value in the style of its old one."""

import json
import math
import re
from typing import NamedTuple

from gatekeeper.games.bots import SwitchValue
from gatekeeper.games.switches.definition import Kind

_OFF_AND_ON = (("false", "true"), ("False", "True"), ("FALSE", "TRUE"))
_FLAG_OFF_AND_ON = ("undef", "define")
_YES_AND_NO = ("yes", "no", "Yes", "No")
_INTEGER = re.compile(r"([-+]?(?:0x[\da-f]{1,32}|0b[01]+|0o[0-7]+|\d{1,40}))([ulz]*)", re.I)
_FLOAT = re.compile(r"([-+]?(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d+)?)([fl]?)", re.I)
_QUOTES = ('"', "'")
_PADDING = "() \t\r\n"
_ENDS_THE_VALUE = re.compile(r"[;#]|//|/\*|\\$")


class Unsuitable(Exception):
    """The message finishes a sentence that begins with the switch's name."""


class _Number(NamedTuple):
    value: int | float
    suffix: str


def spell(value: SwitchValue, old: str, kind: Kind) -> str:
    """Returns `old` itself where it already means `value`."""
    bare = old.strip(_PADDING)
    if kind == "data" and old.startswith(_QUOTES):
        return _string(value, old)
    if kind == "data" and isinstance(value, str) and value != old:
        raise Unsuitable(f"is `{old[:40]}`, and cannot be text. Give a number, on or off.")
    if kind == "flag":
        return _word(value, _FLAG_OFF_AND_ON)
    if isinstance(value, str):
        # `#if` reads an unknown word as 0, so `yes` would compile and mean off.
        if value in _YES_AND_NO and (_number(bare) or any(bare in w for w in _OFF_AND_ON)):
            raise Unsuitable(f"cannot be {value!r}, which would be read as code. Give on or off.")
        return _token(value, old)
    for words in _OFF_AND_ON:
        if bare in words:
            return old.replace(bare, _word(value, words))
    number = _number(bare)
    if isinstance(value, bool):
        if number is None:
            raise Unsuitable(
                f"is `{old[:40]}`, which is neither on nor off. Give the values to compare."
            )
        # Any value but 0 is on already, and replacing it with 1 would test another bot.
        return old if bool(number.value) == value else _numeral(int(value), number, kind)
    return old if number and number.value == value else _numeral(value, number, kind)


def value_of(text: str, kind: Kind) -> SwitchValue:
    """Returns the value that the text spells."""
    bare = text.strip(_PADDING)
    for words in [_FLAG_OFF_AND_ON] if kind == "flag" else _OFF_AND_ON:
        if bare in words:
            return bare == words[True]
    number = _number(bare)
    return number.value if number else text.strip()


def _word(value: SwitchValue, words: tuple[str, str]) -> str:
    if value not in (0, 1):
        raise Unsuitable(f"can only be on or off, not {value!r}. Give true or false.")
    return words[bool(value)]


def _token(value: str, old: str) -> str:
    if not value.strip() or not value.isprintable() or _ENDS_THE_VALUE.search(value):
        raise Unsuitable(f"cannot be {value!r}. Give one value on one line, such as Mode::Fast.")
    if not old.startswith(_QUOTES) or value.startswith(_QUOTES):
        return value
    return old if old[1:-1] == value else json.dumps(value, ensure_ascii=False)


def _string(value: SwitchValue, old: str) -> str:
    """Writes a JSON string, which is also valid TOML."""
    if isinstance(value, bool):
        raise Unsuitable(f"is the text {old[:40]}, which is neither on nor off. Give other text.")
    text = str(value)
    if text[1:] and text.startswith(_QUOTES) and text[0] == text[-1]:
        text = text[1:-1]
    return old if text == old[1:-1] else json.dumps(text, ensure_ascii=False)


def _number(text: str) -> _Number | None:
    text = re.sub(r"(?<=\w)['_](?=\w)", "", text)
    if match := _INTEGER.fullmatch(text):
        is_octal = re.fullmatch(r"[-+]?0[0-7]+", match[1])
        if is_octal or not re.match(r"[-+]?0\d", match[1]):
            return _Number(int(match[1], 8 if is_octal else 0), match[2])
    match = _FLOAT.fullmatch(text)
    return _Number(float(match[1]), match[2]) if match else None


def _numeral(value: int | float, old: _Number | None, kind: Kind) -> str:
    """The old literal's type is kept, since arithmetic on a macro or an `auto` depends on it."""
    if isinstance(value, float) and not math.isfinite(value):
        raise Unsuitable(f"cannot be {value}. Give a finite number.")
    whole = value == int(value)
    if kind == "integer" and not whole:
        raise Unsuitable(f"holds whole numbers, so {value} would be cut short. Give a whole one.")
    if old is None:
        return str(value)
    if isinstance(old.value, float):
        return f"{value}{'.0' if isinstance(value, int) else ''}{old.suffix}"
    return f"{int(value)}{old.suffix}" if whole else str(value)
