"""Sets switches by rewriting their values in place, since the contest's compiler takes no -D."""

import difflib
import re
from collections.abc import Mapping

from gatekeeper.games.bots import BadBot, Diagnostic, Files, SwitchValue
from gatekeeper.games.unswbc.c_source import SPLICE, is_c_source, line_at
from gatekeeper.games.unswbc.manifest import read_manifest
from gatekeeper.games.unswbc.switches import in_c, in_python
from gatekeeper.games.unswbc.switches.definition import Definition
from gatekeeper.games.unswbc.switches.spelling import Unsuitable, spell, value_of

MAX_PLACES_SHOWN = 10

_DEFINED_NAME = re.compile(rb"\bdefine[ \t]++(\w++)|\b([A-Za-z_]\w*+)(?=[ \t]*+[=:{])")
_SCOPE_MARK = re.compile(r"::|\.")
_LINE_BREAK = re.compile(SPLICE + rb"|\r?\n")


def set_switches(files: Files, values: Mapping[str, SwitchValue]) -> Files:
    """The files with those switches set, and every line in its place."""
    edited = dict(files)
    for name, value in values.items():
        definition = _definition(name, edited)
        path, start, end, kind, _ = definition
        source = edited[path]
        old = source[start:end].decode(errors="replace")
        try:
            new = spell(value, old, kind)
        except Unsuitable as error:
            raise _refusal(f"The switch {name} {error}", [definition], edited) from None
        if new != old:
            breaks = b"".join(_LINE_BREAK.findall(source, start, end))
            edited[path] = source[:start] + _spread(new, breaks, path) + source[end:]
    return edited


def read_switch(files: Files, name: str) -> SwitchValue:
    path, start, end, kind, _ = _definition(name, files)
    return value_of(files[path][start:end].decode(errors="replace"), kind)


def _spread(value: str, breaks: bytes, path: str) -> bytes:
    """A value that takes up as many lines as the old one. Python needs brackets for that."""
    text = value.encode() + breaks
    return b"(%b)" % text if breaks and path.endswith(".py") else text


def _definition(name: str, files: Files) -> Definition:
    *scope, bare = _SCOPE_MARK.split(name)
    if not all(map(str.isidentifier, [*scope, bare])):
        raise BadBot(f"{name!r} cannot be a switch. Give the name of a macro or constant.")
    word = bare.encode()
    is_python = read_manifest(files).language == "python"
    namesakes = in_python.definitions(word, files) if is_python else in_c.definitions(word, files)
    if not namesakes:
        raise _missing(bare, files, is_python)
    found = [definition for definition in namesakes if definition.is_within(tuple(scope))]
    if len(found) == 1:
        if not is_python or in_python.count_mentions(word, files) > len(namesakes):
            return found[0]
        message = f"Nothing reads the switch {name}, so it cannot change the bot. "
        raise _refusal(f"{message}Use it in the code, or correct its name.", found, files)
    choices = _choices(bare, namesakes, "." if is_python else "::")
    if not found:
        message = f"There is no {name}. Write {choices or bare}."
        raise _refusal(message, namesakes, files)
    raise _refusal(
        f"The switch {name} is set in {len(found)} places, and any of them may be the one that "
        f"counts. {f'Name one, as {choices}' if choices else 'Keep one, or rename the others'}.",
        found,
        files,
    )


def _choices(bare: str, namesakes: list[Definition], mark: str) -> str:
    """The full names that mean one definition alone."""
    return " or ".join(
        mark.join([*one.scope, bare])
        for one in namesakes[:MAX_PLACES_SHOWN]
        if one.scope and sum(other.is_within(one.scope) for other in namesakes) == 1
    )


def _refusal(message: str, places: list[Definition], files: Files) -> BadBot:
    diagnostics = tuple(
        Diagnostic(file=place.path, line=line_at(files[place.path], place.start), message=message)
        for place in places[:MAX_PLACES_SHOWN]
    )
    where = ", ".join(f"{diagnostic.file}:{diagnostic.line}" for diagnostic in diagnostics)
    return BadBot(f"{where}: {message}", diagnostics)


def _missing(name: str, files: Files, is_python: bool) -> BadBot:
    names = {
        match[match.lastindex or 0].decode()
        for path in files
        if is_c_source(path) or path.endswith(".py")
        for match in _DEFINED_NAME.finditer(files[path])
    }
    by_upper_case = {other.upper(): other for other in sorted(names - {name}, reverse=True)}
    close = difflib.get_close_matches(name.upper(), by_upper_case, n=1, cutoff=0.75)
    hint = f" Did you mean {by_upper_case[close[0]]}?" if close else ""
    if name in names:
        hint = " The name is there, but a variable, a field or a comment cannot be set."
    how = (
        f"`{name} = False` outside any function"
        if is_python
        else f"`#define {name} 0` or `constexpr bool {name} = false;` (`#undef {name}` for #ifdef)"
    )
    return BadBot(
        f"The switch {name} is not defined in the bot's files.{hint} "
        f"To define it, write {how} in a file that bot.toml includes."
    )
