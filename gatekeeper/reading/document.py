"""A YAML file that a person typed, and errors that point at its lines."""

import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

import pydantic
from ruamel.yaml import YAML, events
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import MarkedYAMLError, ReusedAnchorWarning, YAMLError

from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, Diagnostic
from gatekeeper.wording import unknown

MAX_BYTES = 128 * 1024
MAX_DEPTH = 20
MAX_VALUES = 10_000
KEEP_CASE_UNDER = ("set", "switch", "frozen")
"""The keys of these mappings keep their case, since they are paths or names in a bot's source."""
TEXT_KEYS = ("bot", "path", "ref", "marker")
"""The values of these keys, and the items of lists, are kept as typed, so 1.10 is never 1.1."""

Where = tuple[str | int, ...]
Problems = Iterator[tuple[Where, str]]
Model = TypeVar("Model", bound=pydantic.BaseModel)


class InvalidFile(BadInput):
    def __init__(self, *diagnostics: Diagnostic):
        super().__init__("\n".join(map(_located, diagnostics)))
        self.diagnostics = diagnostics


def _located(found: Diagnostic) -> str:
    return f"{found.file}:{found.line}: {found.message}" if found.line else found.message


@dataclass(frozen=True)
class Document:
    file: str
    data: dict[str, Any]
    lines: dict[Where, int]
    """The line of each value. It is empty for values that came from the command line."""

    def diagnostic(self, where: Where, message: str) -> Diagnostic:
        """A message that points at the deepest step of `where` that is written in the file."""
        found: Where = ()
        for step in where:
            if (*found, step) in self.lines:
                found = (*found, step)
        path = ".".join(step for step in found if isinstance(step, str))
        message = f"{path}: {message}" if path else message
        return Diagnostic(file=self.file, line=self.lines.get(found, 0), message=message)

    def error(self, where: Where, message: str) -> InvalidFile:
        return InvalidFile(self.diagnostic(where, message))

    @contextmanager
    def blaming(self, *where: str | int) -> Iterator[None]:
        """Whatever cannot be found or used inside this block is an error at that place."""
        try:
            yield
        except InvalidFile:
            raise
        except (BadInput, BadBot) as error:
            raise self.error(where, str(error)) from error

    def refuse(self, *problems: Problems) -> None:
        if diagnostics := [self.diagnostic(*problem) for each in problems for problem in each]:
            raise InvalidFile(*diagnostics)

    def validate(self, model: type[Model], data: dict[str, Any]) -> Model:
        try:
            return model.model_validate(data)
        except pydantic.ValidationError as error:
            problems = error.errors()
        # A list with a bad item also reports itself as too short.
        causes = [problem for problem in problems if problem["type"] != "too_short"] or problems
        diagnostics = []
        for problem in causes:
            where, message = problem["loc"], problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "missing":
                message = f"'{where[-1]}' is required"
            elif problem["type"] == "string_pattern_mismatch":
                message = (
                    f"{problem['input']!r:.70} is not a valid name. Use letters, digits and _."
                )
            elif problem["type"] == "unknown_key":
                where = (*where, problem["ctx"]["key"])
            diagnostics.append(self.diagnostic(where, message))
        raise InvalidFile(*diagnostics)


def read_document(file: str, contents: bytes) -> Document:
    reader = _Reader(file)
    if len(contents) > MAX_BYTES:
        raise reader.error(1, f"the file is over the limit of {MAX_BYTES // 1024} KiB")
    try:
        reader.scan(contents)
        # YAML allows an anchor to be defined again, and an alias then means the latest.
        with warnings.catch_warnings(action="ignore", category=ReusedAnchorWarning):
            data = reader.plain(YAML().load(contents), ())
    except MarkedYAMLError as error:
        raise reader.error(error.problem_mark.line + 1, _describe(error)) from error
    except (YAMLError, ValueError, TypeError, AssertionError) as error:
        raise reader.error(1, f"not YAML text in UTF-8: {str(error).splitlines()[0]}") from error
    if not isinstance(data, dict):
        raise reader.error(1, "expected lines of the form `key: value`")
    return Document(file, data, {(): 1, **reader.lines})


def _describe(error: MarkedYAMLError) -> str:
    problem = str(error.problem).partition(" with value")[0]
    if "'\\t'" in problem:
        return "YAML is indented with spaces, and this line has a tab"
    began = (
        f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    )
    return f"malformed YAML: {problem}{began}"


class _Reader:
    """Turns what ruamel.yaml loaded into plain values, noting lines and expanding aliases."""

    def __init__(self, file: str):
        self.file = file
        self.lines: dict[Where, int] = {}
        self._typed: dict[tuple[int, ...], str] = {}

    def error(self, line: int, message: str) -> InvalidFile:
        return InvalidFile(Diagnostic(file=self.file, line=line, message=message))

    def scan(self, contents: bytes) -> None:
        """Refuses deep nesting and tags before loading, which would recurse and obey the tags."""
        depth = 0
        for event in YAML().parse(contents):
            depth += isinstance(event, events.CollectionStartEvent)
            depth -= isinstance(event, events.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise self.error(event.start_mark.line + 1, f"nested over {MAX_DEPTH} levels deep")
            if getattr(event, "tag", None):
                raise self.error(event.start_mark.line + 1, "put text that begins with ! in quotes")
            if isinstance(event, events.ScalarEvent):
                # An escape can make half a surrogate pair, and encoding it raises an error.
                text = event.value.encode().decode()
                self._typed[event.start_mark.line, event.start_mark.column] = text

    def plain(self, node: object, where: Where) -> object:
        if isinstance(node, CommentedSeq):
            items = [(item, node.lc.item(index)) for index, item in enumerate(node)]
            return [
                self._child(self._as_typed(item, position), (*where, index), position)
                for index, (item, position) in enumerate(items)
            ]
        if not isinstance(node, CommentedMap):
            return node
        mapping: dict[str, object] = {}
        keeps_case = where and where[-1] in KEEP_CASE_UNDER
        for key, item in node.items():
            name = str(key) if keeps_case else str(key).lower()
            # A key that came in by `<<` has no position of its own.
            position = (node.lc.data or {}).get(key, [node.lc.line])
            if name in mapping:
                raise self.error(position[0] + 1, f"found duplicate key '{name}'")
            if name in TEXT_KEYS and not keeps_case:
                item = self._as_typed(item, position[2:])
            mapping[name] = self._child(item, (*where, name), position)
        return mapping

    def _as_typed(self, node: object, position: list[int]) -> object:
        """Undoes YAML's reading of text as a number, a boolean or a date."""
        is_converted = isinstance(node, int | float | date)
        return self._typed.get(tuple(position), node) if is_converted else node

    def _child(self, node: object, where: Where, position: list[int]) -> object:
        line = self.lines[where] = position[0] + 1
        if len(self.lines) > MAX_VALUES or len(where) > MAX_DEPTH:
            raise self.error(line, f"with its aliases, the file has over {MAX_VALUES:,} values")
        if isinstance(node, int) and abs(node) > sys.float_info.max:
            raise self.error(line, "that number is too large")
        return self.plain(node, where)


def unknown_names(
    where: Where, what: str, names: Iterable[str], known: Collection[str]
) -> Problems:
    for index, name in enumerate(names):
        if name not in known:
            yield (*where, index), unknown(what, name, dict.fromkeys(known))
