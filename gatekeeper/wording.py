"""Counts, lists, columns and suggestions in messages."""

import difflib
import operator
from collections.abc import Container, Iterable, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listed(items: Sequence[object], last: str = "and") -> str:
    *most, final = map(str, items)
    return f"{', '.join(most)} {last} {final}" if most else final


def aligned(
    rows: Sequence[Sequence[str]], right: Container[int] = (), gap: str = "  "
) -> list[str]:
    """Lines of equal length, with the cells in columns. Those in `right` are flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if column in right else str.ljust for column in range(len(widths))]
    return [gap.join(map(operator.call, pads, row, widths)) for row in rows]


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
