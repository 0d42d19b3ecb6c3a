"""All that one version of a bot defines, and the one definition that a name means."""

import difflib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gatekeeper.games.bots import BadBot, Diagnostic, Files, SwitchValue
from gatekeeper.games.unswbc import c_source
from gatekeeper.games.unswbc.manifest import read_manifest
from gatekeeper.games.unswbc.switches import in_c, in_data, in_python, macros
from gatekeeper.games.unswbc.switches.definition import Definition, Place, is_data, is_key, steps
from gatekeeper.games.unswbc.switches.live_code import LiveCode

MAX_PLACES_SHOWN = 10

_CANNOT_BE_SET = {
    "reassignment": "The switch {} is not set by a plain assignment, or is replaced here. "
    "Give it its value once.",
    "overridden": "No object takes this default of {}, so it cannot change the bot. "
    "Name the object's field, as `gatekeeper switches` lists it.",
    "unread": "Nothing reads the switch {}, so it cannot change the bot. "
    "Use it in the code, or correct its name.",
}


class Catalogue:
    """It reads no more of the bot than a question needs."""

    def __init__(self, files: Files, cache: Path):
        self.files, self._cache = files, cache
        self._is_python = read_manifest(files).language == "python"
        self._mark = "." if self._is_python else "::"

    def find(self, name: str, value: SwitchValue = False) -> Place:
        """Raises BadBot, with advice that fits the value that is to be set."""
        if is_data(name):
            return self._one(name, self._in_data(name))
        if not all(map(is_key, steps(name))):
            raise BadBot(f"{name!r} cannot be a switch. `gatekeeper switches` lists the names.")
        key = steps(name)[-1]
        # Most switches are macros, which need no syntax tree.
        is_declared = self._is_python or any(key in it.words for it in self._code.live)
        namesakes = [*self._macros.get(key, []), *(self._declared[key] if is_declared else [])]
        if any(it.answers_to(name) for it in namesakes):
            return self._one(name, namesakes)
        constants = [it for it in namesakes if it.name == key]
        if choices := self._choices(constants, namesakes):
            raise self.refusal(
                f"There is no {name}. Write {choices}.", [it.place for it in constants]
            )
        raise self._missing(name, value)

    def decides(self, name: str) -> bool:
        """Whether its value can change which code is compiled."""
        return not self._is_python and not is_data(name) and name in self._code.tested

    def settable(self) -> Iterator[tuple[str, Definition]]:
        """Each value under the shortest name that means it. A default goes by its object's."""
        groups = [
            [*self._macros.get(key, []), *self._declared[key]]
            for key in {*self._macros, *self._declared}
        ]
        for path in filter(in_data.is_data_file, self.files):
            with suppress(BadBot):  # The bot may never load it.
                groups += [[it] for it in in_data.definitions(path, self.files)]
        for namesakes in groups:
            listed = set()
            for one in sorted(namesakes, key=lambda it: (it.is_local, -len(it.route), it)):
                if one.place not in listed and (name := self._name_for(one, namesakes)):
                    listed.add(one.place)
                    yield name, one

    def refusal(self, message: str, places: list[Place]) -> BadBot:
        diagnostics = tuple(
            Diagnostic(file=place.path, line=self.line(place), message=message)
            for place in sorted(set(places))[:MAX_PLACES_SHOWN]
        )
        where = ", ".join(f"{diagnostic.file}:{diagnostic.line}" for diagnostic in diagnostics)
        return BadBot(f"{where}: {message}", diagnostics)

    def line(self, place: Place) -> int:
        return c_source.line_at(self.files[place.path], place.start)

    def text(self, place: Place) -> str:
        return self.files[place.path][place.start : place.end].decode(errors="replace")

    @cached_property
    def _code(self) -> LiveCode:
        return LiveCode(self.files, self._cache)

    @cached_property
    def _macros(self) -> dict[str, list[Definition]]:
        return _by_key([] if self._is_python else macros.definitions(self._code))

    @cached_property
    def _declared(self) -> dict[str, list[Definition]]:
        is_python = self._is_python
        return _by_key(
            in_python.definitions(self.files) if is_python else in_c.definitions(self._code)
        )

    def _in_data(self, name: str) -> list[Definition]:
        path, paths = name.partition(":")[0], list(filter(in_data.is_data_file, self.files))
        if path not in paths:
            raise BadBot(
                f"The switch {name} is in no JSON or TOML file of the bot.{_hint(path, paths)} "
                "Give the path from the bot's folder, and match it with `include` in bot.toml."
            )
        values = in_data.definitions(path, self.files)
        if found := [it for it in values if it.name == name]:
            return found
        hint = _hint(name, [it.name for it in values])
        raise BadBot(f"The switch {name} is no number, boolean or string of {path}.{hint}")

    def _one(self, name: str, namesakes: list[Definition]) -> Place:
        found = [it for it in namesakes if it.answers_to(name)]
        places = list({it.place for it in found})
        if places[1:]:
            advice = "Keep one, or rename the others"
            if choices := self._choices(found, namesakes):
                advice = f"Name one, as {choices}"
            elif any(place.kind == "reassignment" for place in places):
                advice = "Keep one, and let no code assign to it again"
            raise self.refusal(
                f"The switch {name} is set in {len(places)} places, and any of them may be the one "
                f"that counts. {advice}.",
                places,
            )
        if places[0].kind in _CANNOT_BE_SET:
            raise self.refusal(_CANNOT_BE_SET[places[0].kind].format(name), places)
        if other := _sharing(found, namesakes):
            both = self._choices([it for it in namesakes if it.place == other.place], namesakes)
            raise self.refusal(
                f"{name} shares this default with {self._full_name(other)}, which would change "
                f"too. Give {name} a value of its own{f', or set both as {both}' if both else ''}.",
                places,
            )
        return places[0]

    def _choices(self, among: list[Definition], namesakes: list[Definition]) -> str:
        """The full names that mean one value alone."""
        names = dict.fromkeys(map(self._full_name, among[:MAX_PLACES_SHOWN]))
        return " or ".join(name for name in names if _is_settable(name, namesakes))

    def _name_for(self, one: Definition, namesakes: list[Definition]) -> str | None:
        scopes = (one.scope[start:] for start in range(len(one.scope), -1, -1))
        names = (self._mark.join([*scope, one.name]) for scope in scopes)
        return next((name for name in names if _is_settable(name, namesakes)), None)

    def _full_name(self, definition: Definition) -> str:
        return self._mark.join([*definition.scope, definition.name])

    def _missing(self, name: str, value: SwitchValue) -> BadBot:
        key = steps(name)[-1]
        dead = [] if self._is_python else self._code.dead
        if places := list(filter(None, (macros.place_of(it) for it in dead if it.macro == name))):
            return self.refusal(
                f"The switch {name} is defined only where the compiler does not read. "
                "Include that file, or move the definition out of its #if.",
                places,
            )
        names = [known for known, _ in self.settable()]
        fields = [known for known in names if steps(known)[-1] == key][:MAX_PLACES_SHOWN]
        hint = f" Did you mean {' or '.join(fields)}?" if fields else _hint(name, names)
        if not fields and not self._is_python and any(key in it.words for it in self._code.live):
            hint = " The name is there, but not as a constant or a member with a written value."
        how = _how_to_define(name, value, self._is_python)
        return BadBot(
            f"The switch {name} is not defined in the bot's files.{hint} To define it, {how}."
        )


def _by_key(definitions: list[Definition]) -> dict[str, list[Definition]]:
    found = defaultdict(list)
    for definition in definitions:
        found[steps(definition.name)[-1]].append(definition)
    return found


def _sharing(found: list[Definition], namesakes: list[Definition]) -> Definition | None:
    """Another object's field that takes the same default."""
    others = (it for it in namesakes if it.place == found[0].place)
    return next((it for it in others if all(map(it.is_apart_from, found))), None)


def _is_settable(name: str, namesakes: list[Definition]) -> bool:
    found = [it for it in namesakes if it.answers_to(name)]
    places = {it.place for it in found}
    is_one = len(places) == 1 and found[0].place.kind not in _CANNOT_BE_SET
    return is_one and not _sharing(found, namesakes)


def _hint(name: str, names: list[str]) -> str:
    by_upper_case = {other.upper(): other for other in sorted(names, reverse=True)}
    close = difflib.get_close_matches(name.upper(), by_upper_case, n=1, cutoff=0.75)
    return f" Did you mean {by_upper_case[close[0]]}?" if close else ""


def _how_to_define(name: str, value: SwitchValue, is_python: bool) -> str:
    holder, _, key = name.rpartition(".")
    literal = False if isinstance(value, bool) else value
    if is_python and holder:
        return f"give {holder} a field or a key `{key}` with a value, outside any function"
    if is_python:
        return f"write `{name} = {literal}` outside any function, in a file that bot.toml includes"
    if holder:
        return f"give the member `{key}` a value in its struct, or in the initialiser of {holder}"
    key, where = steps(name)[-1], "in a file that the bot includes"
    if isinstance(value, bool):
        return (
            f"write `#define {key} 0` or `constexpr bool {key} = false;` "
            f"(`#undef {key}` for #ifdef) {where}"
        )
    type_ = {int: "int", float: "double"}.get(type(value), "auto")
    return f"write `#define {key} {value}` or `constexpr {type_} {key} = {value};` {where}"
