"""The switches, grids and ranges that people type."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product

from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, SwitchValue
from gatekeeper.policy.model import Module
from gatekeeper.reading.fields import SWITCH_NAME, parse_switch_value
from gatekeeper.studies.results import Knob, Values
from gatekeeper.studies.subject import Subject

MAX_VARIANTS = 100
MAX_KNOBS = 30
MAX_BOUND = 1e12


def _setting(typed: str, example: str) -> tuple[str, str]:
    if not (found := re.fullmatch(rf"\s*({SWITCH_NAME})\s*=\s*(\S.*?)\s*", typed)):
        raise BadInput(f"'{typed}' is not of the form {example}.")
    return found[1], found[2]


def _once_each(names: Iterable[str]) -> None:
    for name in (name for name, count in Counter(names).items() if count > 1):
        raise BadInput(f"{name} is named twice. Name each switch once.")


def switched_off(typed: Sequence[str], known: Sequence[Module]) -> list[tuple[Module, Values]]:
    """The modules to ablate, from NAME or NAME=OFF. If none is typed, they are the policy's."""
    modules = {module.switch: module for module in known}
    if not typed and not modules:
        raise BadInput("Name the switches to turn off, or list them under `modules` in the policy.")
    pairs = [_setting(t if "=" in t else f"{t}=off", "NAME or NAME=OFF") for t in typed or modules]
    _once_each(name for name, _ in pairs)
    return [
        (modules.get(name, Module(switch=name)), {name: parse_switch_value(off)})
        for name, off in pairs
    ]


def variants(grid: Sequence[str], listed: Sequence[str]) -> list[Values]:
    """Every combination of NAME=A,B,C, and then each NAME=A,OTHER=B."""
    axes = [_setting(axis, "NAME=1,2,3") for axis in grid]
    _once_each(name for name, _ in axes)
    choices = [_choices(name, text) for name, text in axes]
    count = (math.prod(map(len, choices)) if axes else 0) + len(listed)
    if not count:
        raise BadInput("Give a grid such as DEPTH=2,3,4, or list variants with --variant A=1,B=2.")
    if count > MAX_VARIANTS:
        raise BadInput(
            f"That is {count:,} variants, over the limit of {MAX_VARIANTS}. "
            "Try fewer values, or `gatekeeper tune`."
        )
    found = [dict(combination) for combination in product(*choices)] if axes else []
    for variant in listed:
        pairs = [_setting(pair, "NAME=VALUE") for pair in variant.split(",")]
        _once_each(name for name, _ in pairs)
        found.append({name: parse_switch_value(value) for name, value in pairs})
    return found


def _choices(name: str, text: str) -> list[tuple[str, SwitchValue]]:
    if "=" in text or ".." in text:
        raise BadInput(
            f"List the values of {name} with commas, such as {name}=1,2,3. "
            "For several switches in one variant, use --variant."
        )
    words = dict.fromkeys(filter(None, map(str.strip, text.split(","))))
    return [(name, parse_switch_value(word)) for word in words]


def knobs(typed: Sequence[str], subject: Subject) -> tuple[Knob, ...]:
    """The knobs typed as NAME=LOW..HIGH. A knob is whole unless an end or its value is a float."""
    if len(typed) > MAX_KNOBS:
        raise BadInput(f"That is {len(typed)} knobs, over the limit of {MAX_KNOBS}. Tune fewer.")
    found = tuple(_knob(text, subject) for text in typed)
    _once_each(knob.name for knob in found)
    return found


def _knob(typed: str, subject: Subject) -> Knob:
    example = "NAME=LOW..HIGH, such as DEPTH=1..8 or WEIGHT=0.5..2.0"
    name, text = _setting(typed, example)
    ends = [parse_switch_value(end.strip()) for end in text.split("..")]
    numbers = [end for end in ends if not isinstance(end, str | bool) and abs(end) <= MAX_BOUND]
    if len(ends) != 2 or len(numbers) != 2 or "..." in text:
        raise BadInput(f"'{typed}' is not of the form {example}.")
    low, high = numbers
    if low >= high:
        raise BadInput(f"The range of {name} is empty. Write the lower end first.")
    game = subject.pinner.game
    try:
        start = game.read_switch(subject.files, name)
        if isinstance(start, str | bool):
            raise BadInput(f"The knob {name} is `{str(start)[:40]}`. Write it as a plain number.")
        if any(isinstance(number, float) for number in (low, high, start)):
            low, high = float(low), float(high)
            # An integer constant refuses a fraction. That should be said now, not at every point.
            game.set_switches(subject.files, {name: math.floor(low) + 0.5})
    except BadBot as error:
        raise BadInput(str(error)) from error
    return Knob(name=name, low=low, high=high, start=start)
