"""Where a switch gets its value."""

from typing import Literal, NamedTuple

Kind = Literal["value", "integer", "flag", "reassignment"]
"""An `integer` is declared so. A `flag` is a #define without a value, or its #undef."""
Scope = tuple[str, ...]
"""The namespaces, modules and classes around a constant, from the outside in."""


class Definition(NamedTuple):
    path: str
    start: int
    end: int
    """The bytes to replace: the value, or for a flag the word `define` or `undef`."""
    kind: Kind = "value"
    scope: Scope = ()

    def is_within(self, scope: Scope) -> bool:
        """`scope` may leave out the outer names. A reassignment could be of any scope's name."""
        return self.kind == "reassignment" or self.scope[::-1][: len(scope)] == scope[::-1]
