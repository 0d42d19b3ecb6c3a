"""From a bot's variables, and the code that assigns to them, to the definitions of its switches.

Nothing here depends on the language. Types are not inferred, so an assignment to the field of an
object that is not known counts against every field of that name.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from gatekeeper.games.bots import BadBot
from gatekeeper.games.unswbc.switches.definition import Definition, Place, Scope

MAX_DEPTH = 8
MAX_FIELDS = 200_000
ANY = "*"
"""A key or an owner that only the running bot knows."""


class Record(NamedTuple):
    """A struct, an object or a dict."""

    fields: dict[str, "Content"]
    types: tuple[str, ...] = ()
    """Its class, and then those that it inherits from."""


Content = Place | Record | None
"""None where the value is written nowhere."""


class Variable(NamedTuple):
    name: str
    """Empty for an object that is made in passing."""
    content: Content
    scope: Scope = ()
    member_of: str = ""
    """The class whose objects have this as a default."""
    prefix: str = ""
    """What has to be typed before its name."""
    is_constant: bool = False
    is_local: bool = False


class Write(NamedTuple):
    """An assignment to `owner.key`, or to the variable `key` where there is no owner."""

    owner: str
    key: str
    place: Place
    constructs: bool = False
    """A constructor may run it, so it reaches constants too."""


class _Step(NamedTuple):
    key: str
    owners: Collection[str]
    """The names under which code can reach what holds the key."""


def definitions(variables: list[Variable], writes: Iterable[Write]) -> list[Definition]:
    """Each value, followed by the assignments that may replace it."""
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
        undoing = {
            write.place: None
            for step in route
            for write in (*by_key[step.key], *by_key[ANY])
            if (write.constructs or not variable.is_constant) and objects.reaches(write, step)
        }
        for where in place, *undoing:
            found.append(Definition(name, where, variable.scope, tuple(keys), variable.is_local))
    return found


class _Objects:
    def __init__(self, variables: list[Variable]):
        self.leaves: list[tuple[Variable, list[_Step], Place]] = []
        self.names: dict[str, set[str]] = defaultdict(set)
        """By class, its own name and those of its objects."""
        self._known = {""}
        self._made: set[str] = set()
        self._taken: set[Place] = set()
        self._count = 0
        for variable in variables:
            if variable.member_of:
                self.names[variable.member_of].add(variable.member_of)
                self._known.add(variable.member_of)
            self.leaves += self._leaves(variable, [_Step(variable.name, [""])], variable.content)

    def _leaves(
        self, variable: Variable, route: list[_Step], content: Content
    ) -> Iterator[tuple[Variable, list[_Step], Place]]:
        self._count += 1
        if self._count > MAX_FIELDS:
            raise BadBot(f"The bot has over {MAX_FIELDS:,} constants and fields to search.")
        if isinstance(content, Place):
            if route[1:]:
                self._taken.add(content)
            yield variable, route, content
        elif content and len(route) < MAX_DEPTH:
            owners = {route[-1].key, *content.types} - {""}
            self._known |= owners
            self._made.update(content.types)
            for name in content.types:
                self.names[name] |= owners
            for key, inner in content.fields.items():
                yield from self._leaves(variable, [*route, _Step(key, owners)], inner)

    def is_overridden(self, member: Variable, default: Place) -> bool:
        """Whether its class has objects, and none of them takes the default."""
        is_plain = isinstance(member.content, Place)
        return is_plain and member.member_of in self._made and default not in self._taken

    def reaches(self, write: Write, step: _Step) -> bool:
        if write.owner in step.owners:
            return True
        return write.key != ANY and write.owner not in self._known and "" not in step.owners
