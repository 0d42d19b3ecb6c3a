"""Where a switch gets its value."""

import re
from typing import Literal, NamedTuple

Kind = Literal["value", "integer", "flag", "data", "reassignment", "overridden", "unread"]
"""An `integer` is declared so. A `flag` is a #define without a value, or its #undef. `data` is in
a JSON or TOML file. The last three cannot be set."""
Scope = tuple[str, ...]
"""The namespaces, modules and classes around a name, from the outside in."""

_KEY = re.compile(r"[\w-]+", re.ASCII)
_STEP = re.compile(r"::|\.")


class Place(NamedTuple):
    path: str
    start: int
    end: int
    """The bytes to replace: the value, or for a flag the word `define` or `undef`."""
    kind: Kind = "value"


class Definition(NamedTuple):
    name: str
    """The least that a user types for it."""
    place: Place
    scope: Scope = ()
    route: tuple[str, ...] = ()
    """The variable and the fields that lead to it. Several routes can lead to one default."""
    is_local: bool = False
    """It is inside a function or a loop."""
    is_idle: bool = False
    """It is a flag that nothing tests, such as an include guard."""

    def answers_to(self, name: str) -> bool:
        """`name` may add as much of the scope as it likes."""
        typed, own = steps(name), steps(self.name)
        return len(typed) >= len(own) and (*self.scope, *own)[-len(typed) :] == typed

    def is_apart_from(self, other: "Definition") -> bool:
        """Whether they are fields of two objects, rather than two names for one."""
        shared = min(len(self.route), len(other.route))
        return self.route[-shared:] != other.route[-shared:]


def steps(name: str) -> tuple[str, ...]:
    return tuple(_STEP.split(name))


def is_key(text: str) -> bool:
    """Whether it can be typed as one step of a name."""
    return bool(_KEY.fullmatch(text))


def is_data(name: str) -> bool:
    """Whether it has the form FILE:KEY."""
    return ":" in name.replace("::", "")
