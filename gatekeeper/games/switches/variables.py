"""Works out a bot's switches from its variables and from the code that assigns to them.

Nothing here depends on the language. Types are not inferred, so an assignment to the field of an
object that is not known counts against every field of that name.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from gatekeeper.games.bots import BadBot
from gatekeeper.games.switches.definition import Definition, Place, Scope

MAX_DEPTH = 8
MAX_FIELDS = 200_000
ANY = "*"
"""It stands for a key or an owner that only the running bot knows."""


class Record(NamedTuple):
    """A struct, an object or a dict."""

    fields: dict[str, "Content"]
    types: tuple[str, ...] = ()
    """The record's class comes first, and then the classes that it inherits from."""


Content = Place | Record | None
"""It is None where the source does not give the value."""


class Variable(NamedTuple):
    name: str
    """It is empty for an object that is not assigned to a variable."""
    content: Content
    scope: Scope = ()
    member_of: str = ""
    """The class whose objects have this as a default."""
    prefix: str = ""
    """A user must type this before the name."""
    is_constant: bool = False
    is_local: bool = False


class Write(NamedTuple):
    """An assignment to `owner.key`, or to the variable `key` where there is no owner."""

    owner: str
    key: str
    place: Place
    may_construct: bool = False
    """A constructor may run the assignment, so it can change constants too."""


class _Step(NamedTuple):
    key: str
    owners: Collection[str]
    """The names under which code can reach what holds the key."""


def definitions(variables: list[Variable], writes: Iterable[Write]) -> list[Definition]:
    """Returns each value, followed by the assignments that may replace it."""
    objects = _Objects(variables)
    by_key = defaultdict(list)
    for write in writes:
        by_key[write.key].append(write)
    found = []
    for variable, route, place in objects.leaves:
        if not variable.name:
            continue
        if variable.member_of:
            route = [_Step(variable.name, objects.names[variable.member_of]), *route[1:]]
            if objects.is_overridden(variable, place):
                place = place._replace(kind="overridden")
        keys = [step.key for step in route]
        name = variable.prefix + ".".join(keys)
        if not variable.member_of:
            keys[0] = "::".join([*variable.scope, keys[0]])
        overwrites = {
            write.place: None
            for step in route
            for write in (*by_key[step.key], *by_key[ANY])
            if (write.may_construct or not variable.is_constant) and objects.reaches(write, step)
        }
        for where in place, *overwrites:
            found.append(Definition(name, where, variable.scope, tuple(keys), variable.is_local))
    return found


class _Objects:
    def __init__(self, variables: list[Variable]):
        self.leaves: list[tuple[Variable, list[_Step], Place]] = []
        self.names: dict[str, set[str]] = defaultdict(set)
        """For each class, this holds its own name and the names of its objects."""
        self._known_owners = {""}
        self._instantiated: set[str] = set()
        self._used_defaults: set[Place] = set()
        self._count = 0
        for variable in variables:
            if variable.member_of:
                self.names[variable.member_of].add(variable.member_of)
                self._known_owners.add(variable.member_of)
            self.leaves += self._leaves(variable, [_Step(variable.name, [""])], variable.content)

    def _leaves(
        self, variable: Variable, route: list[_Step], content: Content
    ) -> Iterator[tuple[Variable, list[_Step], Place]]:
        self._count += 1
        if self._count > MAX_FIELDS:
            raise BadBot(f"The bot has over {MAX_FIELDS:,} constants and fields to search.")
        if isinstance(content, Place):
            if route[1:]:
                self._used_defaults.add(content)
            yield variable, route, content
        elif content and len(route) < MAX_DEPTH:
            owners = {route[-1].key, *content.types} - {""}
            self._known_owners |= owners
            self._instantiated.update(content.types)
            for name in content.types:
                self.names[name] |= owners
            for key, inner in content.fields.items():
                yield from self._leaves(variable, [*route, _Step(key, owners)], inner)

    def is_overridden(self, member: Variable, default: Place) -> bool:
        """Says whether the class has objects, and none of them takes the default."""
        is_plain = isinstance(member.content, Place)
        return (
            is_plain
            and member.member_of in self._instantiated
            and default not in self._used_defaults
        )

    def reaches(self, write: Write, step: _Step) -> bool:
        if write.owner in step.owners:
            return True
        return write.key != ANY and write.owner not in self._known_owners and "" not in step.owners
