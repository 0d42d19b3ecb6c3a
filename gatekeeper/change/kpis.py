"""A team's own KPIs, as their files declare them. The files are parsed here, and never run."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from importlib.util import decode_source
from keyword import iskeyword
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, ValidationError

from gatekeeper.change.tree import Tree, Unreadable
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import Diagnostic, Files, pack, unpack
from gatekeeper.games.kpis import Kpi, KpiRequest, OwnKpi
from gatekeeper.games.protocol import Game
from gatekeeper.gates.census.rules import TARGET
from gatekeeper.reading.document import MAX_BYTES, InvalidFile
from gatekeeper.store.blobs import Blobs
from gatekeeper.values import Value, digest
from gatekeeper.wording import unknown

KPIS_FOLDER = ".gatekeeper/kpis"
MAX_FILES = 64
MAX_KPIS = 200

_REFLECTION = {"globals", "locals", "vars", "getattr", "eval", "exec", "__dict__"}
"""Code that uses one of these can read a name without mentioning it."""
_Size = Annotated[float, Field(ge=1e-9, le=1e9)]


class _Arguments(Value):
    """The arguments of the decorator `gatekeeper.kpi.kpi`."""

    model_config = ConfigDict(strict=True)

    better: Literal["higher", "lower"] | None
    unit: Annotated[str, Field(max_length=60)] = ""
    until: Annotated[int, Field(ge=1)] | None = None
    scale: _Size = 1
    step: _Size = 1
    can_be_missing: bool = False
    whole_game: bool = False


def read_kpis(tree: Tree, game: Game, blobs: Blobs) -> tuple[OwnKpi, ...]:
    """Find the KPIs that the tree's files declare. Raises InvalidFile."""
    if not game.own_kpis:
        return ()
    files = _files(tree)
    folder, found = _Folder.of(files), dict[str, OwnKpi]()
    for file in folder.modules:
        functions = [*folder.declared(file)]
        code = blobs.put(pack({it: files[it] for it in folder.needed(file)})) if functions else ""
        for function, call in functions:
            name, line = function.name, function.lineno
            if problem := name_problem(name, game, found.values()):
                raise _invalid(file, line, problem)
            given = _arguments(file, call, game.own_kpis.most_rounds)
            meaning = digest([it.meaning for it in folder.defining(file, name)])[:12]
            kpi = _described(function, given, meaning)
            found[name] = OwnKpi(kpi=kpi, file=file, line=line, code=code, scale=given.scale)
    return tuple(found.values())


def _files(tree: Tree) -> Files:
    try:
        files = tree.matching(f"{KPIS_FOLDER}/[!.]*.py")
        if len(files) > MAX_FILES:
            raise _invalid(next(iter(files)), 1, f"{KPIS_FOLDER} has over {MAX_FILES} files")
        return dict(files)
    except Unreadable as error:
        raise InvalidFile(Diagnostic(file=KPIS_FOLDER, line=0, message=str(error))) from None


def name_problem(name: str, game: Game, others: Iterable[OwnKpi]) -> str | None:
    taken = {it.name: it for it in others}
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) or iskeyword(name):
        return f"'{name}' cannot name a KPI. Use lower-case letters, digits and _, letter first"
    if name in taken:
        return f"the KPI {name} is already defined at {taken[name].file}:{taken[name].line}"
    if len(taken) >= MAX_KPIS:
        return f"there are over {MAX_KPIS} KPIs"
    try:
        game.kpis(KpiRequest(names=() if name == TARGET else (name,)))
    except BadInput:
        return None
    return f"'{name}' is one of Gatekeeper's own names. Call it something like my_{name}"


def with_new(established: Sequence[OwnKpi], changed: Sequence[OwnKpi]) -> tuple[OwnKpi, ...]:
    """Add a change's new KPIs to the base's. A change cannot alter a KPI that judges it."""
    names = {it.name for it in established}
    return *established, *(it for it in changed if it.name not in names)


def source_of(kpi: OwnKpi, blobs: Blobs) -> str:
    """Collect the lines of code that define a KPI."""
    folder, numbers = _Folder.of(unpack(blobs.get(kpi.code))), dict[str, set[int]]()
    for it in folder.defining(kpi.file, kpi.name):
        first = min(node.lineno for node in (it.node, *getattr(it.node, "decorator_list", [])))
        numbers.setdefault(it.file, set()).update(range(first, (it.node.end_lineno or first) + 1))
    shown = []
    for file, wanted in numbers.items():
        lines = enumerate(folder.texts[file].split("\n"), 1)
        shown += [f"# {file}", *(line for number, line in lines if number in wanted)]
    return "\n".join(shown)


def _invalid(file: str, line: int | None, message: str) -> InvalidFile:
    return InvalidFile(Diagnostic(file=file, line=line or 1, message=message))


@dataclass(frozen=True)
class _Statement:
    file: str
    node: ast.stmt
    meaning: str
    mentions: frozenset[str]
    defines: Sequence[str | None]

    @classmethod
    def of(cls, file: str, node: ast.stmt) -> "_Statement":
        """Hash the parsed statement, so that comments and layout do not change its meaning."""
        meaning = digest(ascii(ast.unparse(node)))
        return cls(file, node, meaning, frozenset(_mentions(node)), _defines(node))


@dataclass(frozen=True)
class _Folder:
    texts: dict[str, str]
    modules: dict[str, ast.Module]
    imports: dict[str, list[str]]
    statements: dict[str, list[_Statement]]

    @classmethod
    def of(cls, files: Files) -> "_Folder":
        folder = cls({}, {}, {}, {})
        for file, contents in files.items():
            if len(contents) > MAX_BYTES:
                raise _invalid(file, 1, f"the file is over the limit of {MAX_BYTES // 1024} KiB")
            try:
                folder.texts[file] = decode_source(contents)
                with warnings.catch_warnings(action="ignore"):
                    module = folder.modules[file] = ast.parse(folder.texts[file])
                folder.imports[file] = [it for it in _imports(module) if it in files]
                folder.statements[file] = [_Statement.of(file, it) for it in _singly(module.body)]
            except SyntaxError as error:
                raise _invalid(file, error.lineno, f"SyntaxError: {error.msg}") from None
            except (ValueError, LookupError):
                raise _invalid(file, 1, "this is not Python text in UTF-8") from None
            except (RecursionError, MemoryError):
                raise _invalid(file, 1, "the code is nested too deeply") from None
        return folder

    def declared(self, file: str) -> Iterator[tuple[ast.FunctionDef, ast.Call]]:
        module = self.modules[file]
        aliases = (it for it in ast.walk(module) if isinstance(it, ast.alias) and it.name == "kpi")
        names = {"kpi", *(it.asname for it in aliases)}
        for node in ast.walk(module):
            for decorator in getattr(node, "decorator_list", []):
                called = decorator.func if isinstance(decorator, ast.Call) else decorator
                if ast.unparse(called).rpartition(".")[2] not in names:
                    continue
                if not isinstance(node, ast.FunctionDef) or node not in module.body:
                    message = "a KPI is a plain function at the top level of its file"
                    raise _invalid(file, decorator.lineno, message)
                if not isinstance(decorator, ast.Call) or decorator.args:
                    message = 'name its arguments, as in @kpi(better="lower", unit="rounds")'
                    raise _invalid(file, decorator.lineno, message)
                yield node, decorator

    def needed(self, file: str) -> list[str]:
        """List the file and the files beside it that it imports, directly or not."""
        found = [file]
        for each in found:
            found += [it for it in self.imports[each] if it not in found]
        return found

    def defining(self, file: str, name: str) -> list[_Statement]:
        """Find the top-level statements that a function depends on, so that the others may change.

        A statement that only defines a name counts if the name is used. Any other always counts.
        """
        every = [each for it in self.needed(file) for each in self.statements[it]]
        defining: dict[str | None, list[int]] = {}
        for place, statement in enumerate(every):
            for defined in statement.defines:
                defining.setdefault(defined, []).append(place)
        kept, wanted = set[int](), [None, name]
        while wanted:
            for place in set(defining.pop(wanted.pop(), ())) - kept:
                kept.add(place)
                if every[place].mentions & _REFLECTION:
                    return every
                wanted += every[place].mentions
        return [every[place] for place in sorted(kept)]


def _singly(statements: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """Split imports into one name each, so that adding a name leaves the others unchanged."""
    for statement in statements:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                (single := copy(statement)).names = [alias]
                yield single
        else:
            yield statement


def _imports(module: ast.Module) -> list[str]:
    """List the files that the module would import, if they were beside it."""
    names: list[str | None] = []
    for node in ast.walk(module):
        names += [node.module] if isinstance(node, ast.ImportFrom) else []
        names += [it.name for it in node.names] if isinstance(node, ast.Import) else []
    return [f"{KPIS_FOLDER}/{name}.py" for name in dict.fromkeys(names)]


def _defines(statement: ast.stmt) -> Sequence[str | None]:
    """List the names that a statement defines. None stands for any other effect."""
    if _runs_code(statement):
        return [None]
    match statement:
        case ast.FunctionDef(name=name):
            return [name]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Import(names=names) | ast.ImportFrom(names=names) if names[0].name != "*":
            return [it.asname or it.name.partition(".")[0] for it in names]
        case ast.Expr(value=ast.Constant()):
            return []
    return [None]


def _runs_code(statement: ast.stmt) -> bool:
    """Whether importing the file makes this statement call or assign something on the side."""
    evaluated: list[ast.AST] = [statement]
    if isinstance(statement, ast.FunctionDef):
        if not all(ast.unparse(it).startswith("kpi(") for it in statement.decorator_list):
            return True
        evaluated = [statement.args, *filter(None, [statement.returns])]
    return any(isinstance(it, ast.Call | ast.NamedExpr) for at in evaluated for it in ast.walk(at))


def _mentions(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
                yield name


def _arguments(file: str, call: ast.Call, most_rounds: int) -> _Arguments:
    given = {}
    for keyword in call.keywords:
        if keyword.arg not in _Arguments.model_fields:
            problem = unknown("argument", keyword.arg or "**", _Arguments.model_fields)
            raise _invalid(file, keyword.lineno, problem)
        if not isinstance(keyword.value, ast.Constant):
            problem = f"{keyword.arg}: write the value itself, since this is read and not run"
            raise _invalid(file, keyword.lineno, problem)
        given[keyword.arg] = keyword.value.value
    if "better" not in given:
        raise _invalid(file, call.lineno, 'say which is better: "higher", "lower" or None')
    try:
        found = _Arguments.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise _invalid(file, call.lineno, f"{first['loc'][0]}: {first['msg']}") from None
    if found.until and found.until > most_rounds:
        raise _invalid(file, call.lineno, f"until: a game has at most {most_rounds} rounds")
    return found


def _described(function: ast.FunctionDef, given: _Arguments, meaning: str) -> Kpi:
    summary = (ast.get_docstring(function) or function.name).split("\n\n")[0]
    compared = "" if given.whole_game else ", with twins compared at the earlier end"
    return Kpi(
        name=function.name,
        unit=given.unit,
        better=given.better,
        description=" ".join(summary.encode(errors="replace").decode().split()).removesuffix("."),
        early_end=f"Over the rounds played{compared}",
        can_be_missing=given.can_be_missing,
        step=given.step * given.scale,
        headline=True,
        of_whole_game=given.whole_game,
        until=given.until,
        meaning=meaning,
    )
