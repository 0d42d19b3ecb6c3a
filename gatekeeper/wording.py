"""Counts, lists and suggestions in messages."""

import difflib
from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], last: str = "and") -> str:
    *most, final = map(str, items)
    return f"{', '.join(most)} {last} {final}" if most else final


def unknown(what: str, name: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    if close := difflib.get_close_matches(name, choices, n=1):
        return f"unknown {what} '{name}'. Did you mean '{close[0]}'?"
    return f"unknown {what} '{name}'. Choose from: {', '.join(choices) or 'none are defined'}."


def some_of(names: Iterable[str], most: int = 3) -> str:
    """The first few in alphabetical order, and the number of the rest."""
    ordered = sorted(names)
    rest = f" and {len(ordered) - most:,} more" if ordered[most:] else ""
    return ", ".join(ordered[:most]) + rest
