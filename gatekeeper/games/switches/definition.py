"""The names of switches, and the places where they get their values."""

import re
from collections import defaultdict
from typing import Literal, NamedTuple

Kind = Literal["value", "integer", "flag", "data", "reassignment", "overridden", "unread"]
"""A `value` is any expression, and an `integer` is declared as one. A `flag` is a #define without a
value, or its #undef. `data` is in a JSON or TOML file. The last three kinds cannot be set."""
Scope = tuple[str, ...]
"""The namespaces, modules and classes around a name, from the outside in."""

_KEY = re.compile(r"[\w-]+", re.ASCII)
_STEP = re.compile(r"::|\.")


class Place(NamedTuple):
    path: str
    start: int
    end: int
    """These bytes are replaced. For a flag, they are the word `define` or `undef`."""
    kind: Kind = "value"


class Definition(NamedTuple):
    name: str
    """The name without its scope."""
    place: Place
    scope: Scope = ()
    route: tuple[str, ...] = ()
    """The variable and the fields that lead to it. Several routes can lead to one default."""
    is_local: bool = False
    """It is inside a function or a loop."""
    is_untested_flag: bool = False
    """It is a flag that nothing tests, such as an include guard."""

    def answers_to(self, name: str) -> bool:
        """A user may put any part of the scope in front of the name."""
        typed, own = steps(name), steps(self.name)
        return len(typed) >= len(own) and (*self.scope, *own)[-len(typed) :] == typed

    def is_apart_from(self, other: "Definition") -> bool:
        """Says whether they are fields of two objects, rather than two names for one."""
        shared = min(len(self.route), len(other.route))
        return self.route[-shared:] != other.route[-shared:]


def by_key(definitions: list[Definition]) -> dict[str, list[Definition]]:
    """Groups the definitions by the last step of their names."""
    found = defaultdict(list)
    for definition in definitions:
        found[steps(definition.name)[-1]].append(definition)
    return dict(found)


def steps(name: str) -> tuple[str, ...]:
    return tuple(_STEP.split(name))


def is_key(text: str) -> bool:
    """Says whether the text can be typed as one step of a name."""
    return bool(_KEY.fullmatch(text))


def is_data(name: str) -> bool:
    """Says whether the name has the form FILE:KEY."""
    return ":" in name.replace("::", "")
