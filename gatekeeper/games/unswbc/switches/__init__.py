"""The switches of a Battlecode bot, whose manifest says whether it is in Python, C or C++."""

from functools import cache, cached_property, partial
from pathlib import Path

from gatekeeper.games.bots import Files, SwitchValue
from gatekeeper.games.switches.catalogue import Catalogue
from gatekeeper.games.switches.definition import Definition, Place, by_key, is_data, steps
from gatekeeper.games.switches.in_python import PythonCode
from gatekeeper.games.switches.rewriting import Rewriter
from gatekeeper.games.unswbc.manifest import MANIFEST, read_manifest
from gatekeeper.games.unswbc.switches import in_c, macros
from gatekeeper.games.unswbc.switches.live_code import LiveCode


@cache
def rewriter(cache_folder: Path) -> Rewriter:
    """Switches are rewritten because the contest's compiler takes no -D."""
    return Rewriter(partial(_catalogue, cache_folder))


def _catalogue(cache_folder: Path, files: Files) -> Catalogue:
    is_python = read_manifest(files).language == "python"
    return Catalogue(
        {path: files[path] for path in files if path != MANIFEST},
        PythonCode(files) if is_python else _CCode(files, cache_folder),
        f"Only the files that `include` in {MANIFEST} matches count.",
    )


class _CCode:
    """The `Code` of a C or C++ bot."""

    separator = "::"

    def __init__(self, files: Files, cache_folder: Path):
        self._files, self._cache_folder = files, cache_folder

    def all_keys(self) -> set[str]:
        return {*self._macros, *self._declared}

    def namesakes(self, key: str) -> list[Definition]:
        # Most switches are macros, which are found without a syntax tree.
        declared = self._declared.get(key, []) if key in self._words else []
        return [*self._macros.get(key, []), *declared]

    def selects_code(self, name: str) -> bool:
        return not is_data(name) and name in self._code.tested

    def uncompiled(self, name: str) -> list[Place]:
        places = (macros.place_of(it) for it in self._code.dead if it.macro == name)
        return list(filter(None, places))

    def near_miss(self, key: str) -> str:
        if key not in self._words:
            return ""
        return "The name is there, but not as a constant or a member with a written value."

    def how_to_define(self, name: str, value: SwitchValue) -> str:
        holder, _, key = name.rpartition(".")
        if holder:
            return (
                f"give the member `{key}` a value in its struct, or in the initialiser of {holder}"
            )
        key, where = steps(name)[-1], "in a file that the bot includes"
        if isinstance(value, bool):
            return (
                f"write `#define {key} 0` or `constexpr bool {key} = false;` "
                f"(`#undef {key}` for #ifdef) {where}"
            )
        type_ = {int: "int", float: "double"}.get(type(value), "auto")
        return f"write `#define {key} {value}` or `constexpr {type_} {key} = {value};` {where}"

    @cached_property
    def _code(self) -> LiveCode:
        return LiveCode(self._files, self._cache_folder)

    @cached_property
    def _words(self) -> set[str]:
        return {word for stretch in self._code.live for word in stretch.words}

    @cached_property
    def _macros(self) -> dict[str, list[Definition]]:
        return by_key(macros.definitions(self._code))

    @cached_property
    def _declared(self) -> dict[str, list[Definition]]:
        return by_key(in_c.definitions(self._code))
