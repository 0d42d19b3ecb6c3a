"""Finds the constants, dict entries and fields that a Python bot sets outside any function."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import tree_sitter_python
from tree_sitter import Node

from gatekeeper.games import python_source
from gatekeeper.games.bots import Files, SwitchValue
from gatekeeper.games.switches import variables
from gatekeeper.games.switches.classes import Classes
from gatekeeper.games.switches.definition import (
    Definition,
    Place,
    Scope,
    by_key,
    is_key,
    steps,
)
from gatekeeper.games.switches.syntax import Context, Located, field, parse, parts, text, walk
from gatekeeper.games.switches.variables import ANY, Content, Record, Variable, Write

_MAPPINGS = ("dict", "OrderedDict", "SimpleNamespace", "Namespace", "MappingProxyType")
_CHANGES_A_DICT = ("update", "pop", "popitem", "clear")
_PATTERNS = (
    "pattern_list",
    "tuple_pattern",
    "list_pattern",
    "list_splat_pattern",
    "expression_list",
)
_TARGETS = {
    "assignment": "left",
    "augmented_assignment": "left",
    "for_statement": "left",
    "named_expression": "name",
}
_NOT_READ = {
    **dict.fromkeys(["assignment", "augmented_assignment"], "left"),
    **dict.fromkeys(["keyword_argument", "default_parameter", "class_definition"], "name"),
    "pair": "key",
}


class _Class(NamedTuple):
    defaults: Record
    parameters: dict[str, list[str]]
    """The constructor's parameters in order, each with the fields that it is assigned to."""


class PythonCode:
    """The `Code` of a Python bot."""

    separator = "."

    def __init__(self, files: Files):
        self._files = files

    def all_keys(self) -> set[str]:
        return set(self._definitions)

    def namesakes(self, key: str) -> list[Definition]:
        return self._definitions.get(key, [])

    def selects_code(self, name: str) -> bool:
        return False

    def uncompiled(self, name: str) -> list[Place]:
        return []

    def near_miss(self, key: str) -> str:
        return ""

    def how_to_define(self, name: str, value: SwitchValue) -> str:
        holder, _, key = name.rpartition(".")
        if holder:
            return f"give {holder} a field or a key `{key}` with a value, outside any function"
        return (
            f"write `{name} = {False if isinstance(value, bool) else value}` outside any function"
        )

    @cached_property
    def _definitions(self) -> dict[str, list[Definition]]:
        return by_key(definitions(self._files))


def definitions(files: Files) -> list[Definition]:
    nodes = [
        found for path in sorted(files) if path.endswith(".py") for found in _nodes(path, files)
    ]
    program = _Program(nodes)
    found = [variable for each in nodes for variable in program.variables(*each)]
    writes = [write for each in nodes for write in _writes(*each)]
    writes = [write for write in writes if write.place not in program.first_assignments]
    reads = _Reads(nodes)
    return [
        reads.marked_if_unread(definition)
        for definition in variables.definitions(found, [*writes, *_writes_of_imports(nodes, found)])
    ]


def _nodes(path: str, files: Files) -> Iterator[Located]:
    list(python_source.statements(path, files[path]))  # Raises BadBot for broken syntax.
    module = path.removesuffix(".py").removesuffix("/__init__").split("/")
    root = parse(path, files[path], tree_sitter_python.language())
    return walk(root, Context(path, tuple(module)), _within)


def _within(node: Node, outer: Context) -> Context:
    if node.type == "class_definition":
        name = text(field(node, "name"))
        outer = outer._replace(scope=(*outer.scope, name), owner=name)
    elif node.type in ("function_definition", "lambda"):
        outer = outer._replace(in_function=True)
    elif node.type in ("for_statement", "while_statement"):
        outer = outer._replace(in_loop=True)
    return outer._replace(parent=node)


def _assignment(statement: Node) -> tuple[Node, Node | None] | None:
    """Returns the two sides of `target = value`, `target: type = value` or `target: type`."""
    if statement.type != "expression_statement" or statement.has_error:
        return None
    node = parts(statement)[0]
    target, value = field(node, "left"), field(node, "right")
    is_plain = node.type == "assignment" and not (value and value.type == "assignment")
    return (target, value) if target and is_plain else None


def _key(node: Node | None) -> str:
    """Returns the last name in `a.b` or the text of a plain string, and otherwise ANY."""
    if node and node.type == "string" and len(parts(node)) == 3:
        return text(parts(node)[1]) if parts(node)[1].type == "string_content" else ANY
    if node and node.type == "subscript":
        index = field(node, "subscript")
        return _key(index) if index and index.type == "string" else ANY
    node = field(node, "attribute") or node
    return text(node) if node and node.type == "identifier" else ANY


def _keywords(call: Node) -> dict[str, Node]:
    arguments = parts(field(call, "arguments"))
    return {text(parts(it)[0]): parts(it)[-1] for it in arguments if it.type == "keyword_argument"}


class _Program(Classes[_Class]):
    def __init__(self, nodes: list[Located]):
        super().__init__()
        self._first_content: dict[Scope, Content] = {}
        self.first_assignments: set[Place] = set()
        """The targets of the assignments that define a value, rather than replace one."""
        for node, context in nodes:
            if node.type == "class_definition":
                self.bodies[text(field(node, "name"))].append((node, context))

    def variables(self, node: Node, context: Context) -> Iterator[Variable]:
        if node.type == "call" and self._class_named(field(node, "function"), context):
            yield Variable("", self._content(node, context))
        elif node.type == "class_definition" and (class_ := self.class_at(node, context)):
            # Only `__init__` is read here. The last branch finds the fields of the class's body.
            name, own = text(field(node, "name")), dict(_own_fields(_initialiser(node)))
            for key in own:
                if isinstance(content := class_.defaults.fields[key], Record):
                    yield Variable(key, content, (*context.scope, name), name)
                else:
                    yield Variable(
                        key, content, context.scope, name, prefix=f"{name}.", is_local=True
                    )
        elif not context.in_function and (sides := _assignment(node)):
            target, value = sides
            if target.type == "identifier":
                content = self._content(value, context)
                if not value or not self._replaces_an_object(text(target), content, context):
                    self.first_assignments.add(context.place(target, "reassignment"))
                scope, owner = context.scope, context.owner
                yield Variable(text(target), content, scope, owner, is_local=context.in_loop)

    def _replaces_an_object(self, name: str, content: Content, context: Context) -> bool:
        """A second assignment counts as a write if either value is an object.

        Two plain values are simply two definitions of one name, but an object's fields have
        other names, so nothing else would show that they are replaced.
        """
        first = self._first_content.setdefault((*context.scope, name), content)
        return first is not content and Record in (type(first), type(content))

    def _content(self, value: Node | None, context: Context) -> Content:
        if not value or self.depth > variables.MAX_DEPTH:
            return None
        with self.deeper():
            if value.type == "dictionary":
                return self._entries(parts(value), context)
            if value.type == "call":
                return self._call_content(value, context)
        return context.place(value)

    def _call_content(self, call: Node, context: Context) -> Content:
        function, keywords = field(call, "function"), _keywords(call)
        if class_ := self._class_named(function, context):
            return self._constructed(class_, parts(field(call, "arguments")), context)
        if _key(function) in _MAPPINGS:
            return self._entries(parts(field(call, "arguments")), context)
        if _key(function) == "field":
            class_ = self._class_named(keywords.get("default_factory"), context)
            return class_.defaults if class_ else self._content(keywords.get("default"), context)
        return context.place(call)

    def _entries(self, entries: list[Node], context: Context) -> Record:
        fields: dict[str, Content] = {}
        for entry in entries:
            if entry.type == "dictionary":
                fields |= self._entries(parts(entry), context).fields
            elif entry.type not in ("pair", "keyword_argument"):
                # `**more` may replace any entry before it.
                fields = dict.fromkeys(fields, context.place(entry, "reassignment"))
            elif entry.type == "keyword_argument" or parts(entry)[0].type == "string":
                fields[_key(parts(entry)[0])] = self._content(parts(entry)[-1], context)
        return Record({key: content for key, content in fields.items() if is_key(key)})

    def _constructed(self, class_: _Class, arguments: list[Node], context: Context) -> Record:
        fields, positions = dict(class_.defaults.fields), iter(class_.parameters)
        for argument in arguments:
            is_named = argument.type == "keyword_argument"
            parameter = text(parts(argument)[0]) if is_named else next(positions, "")
            if argument.type.endswith("splat") or parameter not in class_.parameters:
                return Record({}, class_.defaults.types)
            content = self._content(parts(argument)[-1] if is_named else argument, context)
            fields |= dict.fromkeys(class_.parameters[parameter], content)
        return Record(fields, class_.defaults.types)

    def _class_named(self, name: Node | None, context: Context) -> _Class | None:
        """Where several classes have the name, it means the one in the same file."""
        bodies = self.bodies.get(_key(name), [])
        if bodies[1:]:
            bodies = [body for body in bodies if body[1].path == context.path]
        return self.only_class(bodies)

    def read_class(self, node: Node, outer: Context) -> _Class:
        context = _within(node, outer)
        fields: dict[str, Content] = {}
        parameters: dict[str, list[str]] = {}
        types = [context.owner]
        for name in reversed(parts(field(node, "superclasses"))):
            if base := self._class_named(name, context):
                fields |= base.defaults.fields
                types += base.defaults.types
                parameters |= base.parameters
        for target, value in filter(None, map(_assignment, parts(field(node, "body")))):
            fields[text(target)] = self._content(value, context)
            annotation = text(field(target.parent, "type"))
            if annotation and not any(word in annotation for word in ("ClassVar", "KW_ONLY")):
                parameters[text(target)] = [text(target)]
        if method := _initialiser(node):
            if _passes_arguments_up(method):
                fields = {}
            defaults = _parameters(method)
            parameters = {name: [] for name in defaults}
            # In reverse, so that the first assignment defines a field, and a later one undoes it.
            for key, (target, value) in dict(reversed(list(_own_fields(method)))).items():
                self.first_assignments.add(context.place(target, "reassignment"))
                if text(value) in defaults:
                    parameters[text(value)].append(key)
                fields[key] = self._content(defaults.get(text(value), value), context)
        return _Class(Record(fields, tuple(types)), parameters)


def _initialiser(class_: Node) -> Node | None:
    methods = (it for it in parts(field(class_, "body")) if it.type == "function_definition")
    return next((it for it in methods if text(field(it, "name")) == "__init__"), None)


def _passes_arguments_up(method: Node) -> bool:
    """Arguments to a base's `__init__` may replace any inherited default."""
    calls = (call for statement in parts(field(method, "body")) for call in parts(statement))
    upward = (call for call in calls if _key(field(call, "function")) == "__init__")
    return any(text(it) != "self" for call in upward for it in parts(field(call, "arguments")))


def _parameters(method: Node) -> dict[str, Node | None]:
    """Returns each parameter after `self`, with its default."""
    named = [it for it in parts(field(method, "parameters")) if not it.type.endswith("separator")]
    return {text(next(iter(parts(it)), it)): field(it, "value") for it in named[1:]}


def _own_fields(method: Node | None) -> Iterator[tuple[str, tuple[Node, Node | None]]]:
    """Yields each `self.key = value` that the method always runs."""
    for target, value in filter(None, map(_assignment, parts(field(method, "body")))):
        if text(field(target, "object")) == "self":
            yield _key(target), (target, value)


def _writes(node: Node, context: Context) -> Iterator[Write]:
    if node.type == "global_statement":
        for name in parts(node):
            yield Write("", text(name), context.place(name, "reassignment"))
    elif node.type == "call":
        yield from _writes_of_call(node, context)
    elif node.type in _TARGETS or node.type == "delete_statement":
        targets = [field(node, _TARGETS[node.type])] if node.type in _TARGETS else [*parts(node)]
        for target in filter(None, targets):
            if target.type in _PATTERNS:
                targets += parts(target)
            else:
                yield from _writes_of_target(target, context)


def _writes_of_target(target: Node, context: Context) -> Iterator[Write]:
    place, key = context.place(target, "reassignment"), _key(target)
    holder = field(target, "object") or field(target, "value")
    if holder:
        yield Write(_owner(holder, context), key, place)
    # An attribute may be another module's variable.
    is_attribute = target.type == "attribute" and text(holder) != "self"
    if is_attribute or not (holder or context.in_function):
        yield Write("" if holder else context.owner, key, place)


def _writes_of_call(call: Node, context: Context) -> Iterator[Write]:
    function, arguments = field(call, "function"), parts(field(call, "arguments"))
    place, holder = context.place(call, "reassignment"), field(function, "object")
    if _key(function) in ("setattr", "__setattr__") and arguments[1:]:
        key = _key(arguments[1]) if arguments[1].type == "string" else ANY
        yield Write(_owner(arguments[0], context), key, place)
    elif holder and _key(function) in _CHANGES_A_DICT:
        holder = field(holder, "object") if _key(holder) == "__dict__" else holder
        keys = list(_keywords(call))
        for key in keys if keys and len(keys) == len(arguments) else [ANY]:
            yield Write(_owner(holder, context), key, place)


def _owner(holder: Node | None, context: Context) -> str:
    return context.owner or ANY if text(holder) in ("self", "cls") else _key(holder)


def _writes_of_imports(nodes: list[Located], found: list[Variable]) -> Iterator[Write]:
    """`from overrides import *` replaces the variables that stand above it."""
    imports = [each for each in nodes if each[0].type == "import_from_statement"]
    for node, context in imports:
        module, *names = parts(node)
        if names[-1:] and names[-1].type == "wildcard_import":
            last = text(module).rpartition(".")[2]
            imported = {it.name for it in found if it.scope[-1:] == (last,)}
        else:
            imported = {text(field(name, "alias") or name) for name in names}
        for earlier in parts(_root(node)) if not context.in_function else ():
            sides = earlier.start_byte < node.start_byte and _assignment(earlier)
            if sides and text(sides[0]) in imported:
                yield Write("", text(sides[0]), context.place(node, "reassignment"))


def _root(node: Node) -> Node:
    while node.parent:
        node = node.parent
    return node


class _Reads:
    """The names that the code reads. No compiler would show that a Python switch is unused."""

    def __init__(self, nodes: list[Located]):
        self._names: set[str] = set()
        self._strings: set[str] = set()
        self._used_whole: set[str] = set()
        """The objects that are passed on whole, so that any of their fields may be read."""
        for node, context in nodes:
            parent = context.parent
            if not parent or node == field(parent, _NOT_READ.get(parent.type, "name_")):
                continue
            if node.type == "aliased_import":
                self._names.add(text(field(node, "name")))
                self._used_whole.add(text(field(node, "name")))
            elif node.type == "string":
                self._strings.add(_key(node))
            elif node.type == "identifier" and parent.type != "dotted_name":
                self._names.add(text(node))
            if node.type in ("identifier", "attribute", "subscript") and _is_used_whole(
                node, parent
            ):
                self._used_whole.add(_key(node))

    def marked_if_unread(self, definition: Definition) -> Definition:
        *holders, key = steps(definition.name)
        is_read = key in self._names or (
            holders and (key in self._strings or self._used_whole.intersection(holders))
        )
        if is_read or definition.place.kind != "value":
            return definition
        return definition._replace(place=definition.place._replace(kind="unread"))


def _is_used_whole(node: Node, parent: Node) -> bool:
    if parent.type == "subscript":
        return _key(parent) == ANY
    if parent.type == "attribute":
        is_method = parent.parent is not None and parent.parent.type == "call"
        return node == field(parent, "object") and (is_method or _key(parent) == "__dict__")
    return parent.type != "dotted_name"
