"""Where a switch gets its value."""

from typing import Literal, NamedTuple

Kind = Literal["value", "integer", "flag", "reassignment"]
"""An `integer` is declared so. A `flag` is a #define without a value, or its #undef."""


class Definition(NamedTuple):
    path: str
    start: int
    end: int
    """The bytes to replace: the value, or for a flag the word `define` or `undef`."""
    kind: Kind = "value"
