"""Finds the one definition that a switch's name means, or explains why there is none."""

import difflib
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from gatekeeper.games.bots import BadBot, Diagnostic, Files, SwitchValue
from gatekeeper.games.switches import in_data
from gatekeeper.games.switches.definition import Definition, Place, is_data, is_key, steps

MAX_PLACES_SHOWN = 10

_CANNOT_BE_SET = {
    "reassignment": "The switch {} is not set by a plain assignment, or is replaced here. "
    "Give it its value once.",
    "overridden": "No object takes this default of {}, so it cannot change the bot. "
    "Name the object's field, as `gatekeeper switches` lists it.",
    "unread": "Nothing reads the switch {}, so it cannot change the bot. "
    "Use it in the code, or correct its name.",
}


class Code(Protocol):
    """The sources of one version of a bot, as the rules of their language read them."""

    separator: str
    """It stands between a scope and a name."""

    def all_keys(self) -> set[str]:
        """Returns the last step of every name that the code defines."""

    def namesakes(self, key: str) -> list[Definition]:
        """Returns the definitions whose names end in `key`."""

    def selects_code(self, name: str) -> bool:
        """Says whether the switch can change which code is compiled."""

    def uncompiled(self, name: str) -> list[Place]:
        """Returns the switch's definitions in code that is not compiled."""

    def near_miss(self, key: str) -> str:
        """Returns a sentence if the code has the word but not as a switch, and else nothing."""

    def how_to_define(self, name: str, value: SwitchValue) -> str:
        """Returns the words that follow "To define it,"."""


class Catalogue:
    """The switches in a bot's code and data files. It parses only what a question needs."""

    def __init__(self, files: Files, code: Code, which_files_count: str = ""):
        """`which_files_count` is a sentence for the user whose switch is in none of the files."""
        self.files, self.code, self._which_files_count = files, code, which_files_count

    def find(self, name: str, value: SwitchValue = False) -> Place:
        """Raises BadBot, with advice that fits the value that is to be set."""
        if is_data(name):
            return self._only_place(name, self._in_data(name))
        if not all(map(is_key, steps(name))):
            raise BadBot(f"{name!r} cannot be a switch. `gatekeeper switches` lists the names.")
        key = steps(name)[-1]
        namesakes = self.code.namesakes(key)
        if any(it.answers_to(name) for it in namesakes):
            return self._only_place(name, namesakes)
        constants = [it for it in namesakes if it.name == key]
        if choices := self._choices(constants, namesakes):
            raise self.refusal(
                f"There is no {name}. Write {choices}.", [it.place for it in constants]
            )
        raise self._missing(name, value)

    def settable(self) -> Iterator[tuple[str, Definition]]:
        """Yields each value once, under its shortest name. An object's name beats its class's."""
        groups = list(map(self.code.namesakes, self.code.all_keys()))
        for path in filter(in_data.is_data_file, self.files):
            with suppress(BadBot):  # The bot may never load this file.
                groups += [[it] for it in in_data.definitions(path, self.files)]
        for namesakes in groups:
            listed = set()
            for one in sorted(namesakes, key=lambda it: (it.is_local, -len(it.route), it)):
                if one.place not in listed and (name := self._shortest_name(one, namesakes)):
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
        return self.files[place.path].count(b"\n", 0, place.start) + 1

    def text(self, place: Place) -> str:
        return self.files[place.path][place.start : place.end].decode(errors="replace")

    def _in_data(self, name: str) -> list[Definition]:
        path, paths = name.partition(":")[0], list(filter(in_data.is_data_file, self.files))
        if path not in paths:
            raise _bad_bot(
                f"The switch {name} is in no JSON or TOML file of the bot.",
                _did_you_mean(path, paths),
                "Give the path from the bot's folder.",
                self._which_files_count,
            )
        values = in_data.definitions(path, self.files)
        if found := [it for it in values if it.name == name]:
            return found
        hint = _did_you_mean(name, [it.name for it in values])
        raise _bad_bot(f"The switch {name} is no number, boolean or string of {path}.", hint)

    def _only_place(self, name: str, namesakes: list[Definition]) -> Place:
        found = [it for it in namesakes if it.answers_to(name)]
        places = list({it.place for it in found})
        if len(places) > 1:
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
        """Lists those of their full names that can be set."""
        names = dict.fromkeys(map(self._full_name, among[:MAX_PLACES_SHOWN]))
        return " or ".join(name for name in names if _is_settable(name, namesakes))

    def _shortest_name(self, one: Definition, namesakes: list[Definition]) -> str | None:
        scopes = (one.scope[start:] for start in range(len(one.scope), -1, -1))
        names = (self.code.separator.join([*scope, one.name]) for scope in scopes)
        return next((name for name in names if _is_settable(name, namesakes)), None)

    def _full_name(self, definition: Definition) -> str:
        return self.code.separator.join([*definition.scope, definition.name])

    def _missing(self, name: str, value: SwitchValue) -> BadBot:
        if places := self.code.uncompiled(name):
            return self.refusal(
                f"The switch {name} is defined only where the compiler does not read. "
                "Include that file, or move the definition out of its #if.",
                places,
            )
        key, names = steps(name)[-1], [known for known, _ in self.settable()]
        if fields := [known for known in names if steps(known)[-1] == key][:MAX_PLACES_SHOWN]:
            hint = f"Did you mean {' or '.join(fields)}?"
        else:
            hint = self.code.near_miss(key) or _did_you_mean(name, names)
        return _bad_bot(
            f"The switch {name} is not defined in the bot's files.",
            hint,
            f"To define it, {self.code.how_to_define(name, value)}.",
            self._which_files_count,
        )


def _bad_bot(*sentences: str) -> BadBot:
    return BadBot(" ".join(filter(None, sentences)))


def _sharing(found: list[Definition], namesakes: list[Definition]) -> Definition | None:
    """Returns a field of another object that takes the same default, if there is one."""
    others = (it for it in namesakes if it.place == found[0].place)
    return next((it for it in others if all(map(it.is_apart_from, found))), None)


def _is_settable(name: str, namesakes: list[Definition]) -> bool:
    found = [it for it in namesakes if it.answers_to(name)]
    places = {it.place for it in found}
    is_one = len(places) == 1 and found[0].place.kind not in _CANNOT_BE_SET
    return is_one and not _sharing(found, namesakes)


def _did_you_mean(name: str, names: list[str]) -> str:
    by_upper_case = {other.upper(): other for other in sorted(names, reverse=True)}
    close = difflib.get_close_matches(name.upper(), by_upper_case, n=1, cutoff=0.75)
    return f"Did you mean {by_upper_case[close[0]]}?" if close else ""
