"""Finds the constants, enumerators and members in the live code of a C or C++ bot."""

from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Node

from gatekeeper.games.switches import variables
from gatekeeper.games.switches.classes import Classes
from gatekeeper.games.switches.definition import Definition, Kind
from gatekeeper.games.switches.syntax import Context, Located, field, parse, parts, text, walk
from gatekeeper.games.switches.variables import ANY, Content, Record, Variable, Write
from gatekeeper.games.unswbc.switches.live_code import LiveCode

MAX_NESTING = 256
"""Clang refuses braces that go deeper."""

_CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
_LISTS = ("initializer_list", "argument_list")
_BRACED = ("initializer_list", "compound_literal_expression")
_NOT_VALUES = (*_LISTS, "initializer_pair", "lambda_expression")
_NAMES = ("identifier", "field_identifier", "type_identifier", "qualified_identifier")
_INTEGERS = {"bool", "char", "short", "int", "long", "signed", "unsigned", "size_t"}


class _Type(NamedTuple):
    """What a declaration says about one variable or member."""

    kind: Kind
    class_: "_Class | None"
    is_array: bool
    is_constant: bool


class _Class(NamedTuple):
    defaults: Record
    members: dict[str, _Type]
    """The members in order, without inherited ones."""
    has_base: bool
    has_constructor: bool


def definitions(code: LiveCode) -> list[Definition]:
    nodes = [
        found
        for path, source, is_cpp in code.texts()
        for found in walk(
            parse(path, source, (tree_sitter_cpp if is_cpp else tree_sitter_c).language()),
            Context(path),
            _within,
        )
    ]
    program = _Program(nodes)
    found = [variable for each in nodes for variable in program.variables(*each)]
    # A constructor can call any of its class's methods.
    constructed = {context.owner for _, context in nodes if context.in_constructor}
    writes = (write for each in nodes for write in _writes(*each))
    return variables.definitions(
        found, (write._replace(may_construct=write.owner in constructed) for write in writes)
    )


def _within(node: Node, outer: Context) -> Context:
    if node.type == "function_definition":
        *qualifiers, name = text(field(_function_declarator(node), "declarator")).split("::")
        owner = qualifiers[-1] if qualifiers else outer.owner
        return outer._replace(owner=owner, in_function=True, in_constructor=name == owner)
    if node.type == "lambda_expression":
        return outer._replace(in_function=True)
    if node.type in (*_CLASSES, "enum_specifier", "namespace_definition") and field(node, "body"):
        names = filter(None, map(str.strip, text(field(node, "name")).split("::")))
        owner = _type_name(node) if node.type in _CLASSES else ""
        return outer._replace(scope=(*outer.scope, *names)[:MAX_NESTING], owner=owner)
    return outer


def _function_declarator(node: Node | None) -> Node | None:
    """Returns the declarator that has a function's name and parameters."""
    while node and node.type != "function_declarator":
        is_reference = node.type == "reference_declarator"
        node = parts(node)[-1] if is_reference else field(node, "declarator")
    return node


def _type_name(node: Node | None) -> str:
    """Leaves out namespaces and template arguments. A nameless class goes by its whole text."""
    while inner := field(node, "name") or field(node, "type"):
        node = inner
    return text(node)


def _declarators(node: Node) -> Iterator[tuple[Node, Node | None]]:
    """Yields each variable that a declaration declares, with its initialiser."""
    declared: list[tuple[Node, Node | None]] = []
    for index, child in enumerate(node.children):
        role = node.field_name_for_child(index)
        if role == "declarator":
            is_initialised = child.type == "init_declarator"
            inner = field(child, "declarator") if is_initialised else child
            declared.append((inner or child, field(child, "value")))
        elif role == "default_value" and declared:
            declared[-1] = declared[-1][0], child
    return (each for each in declared if not _function_declarator(each[0]))


def _name(declarator: Node) -> str:
    while declarator.type not in _NAMES and parts(declarator):
        declarator = field(declarator, "declarator") or parts(declarator)[-1]
    return text(declarator)


def _specifiers(node: Node) -> set[str]:
    kinds = "type_qualifier", "storage_class_specifier"
    return {text(child) for child in node.children if child.type in kinds}


def _is_constant(node: Node) -> bool:
    return bool(_specifiers(node) & {"const", "constexpr"})


def _is_member(node: Node) -> bool:
    return node.type == "field_declaration" and "static" not in _specifiers(node)


class _Program(Classes[_Class]):
    def __init__(self, nodes: list[Located]):
        super().__init__()
        self._aliases: dict[str, str] = {}
        for node, context in nodes:
            if node.type in _CLASSES and field(node, "body"):
                self.bodies[_type_name(node)].append((node, context))
            elif node.type in ("type_definition", "alias_declaration"):
                alias = field(node, "declarator") or field(node, "name")
                self._aliases[text(alias)] = _type_name(field(node, "type"))

    def variables(self, node: Node, context: Context) -> Iterator[Variable]:
        if node.type == "enumerator" and (value := field(node, "value")):
            place = context.place(value, "integer")
            yield Variable(text(field(node, "name")), place, context.scope, is_constant=True)
        elif node.type in _CLASSES and field(node, "body"):
            yield from self._members(node, context)
        elif node.type == "compound_literal_expression":
            class_ = self._class_named(field(node, "type"), context)
            yield Variable("", class_ and self._object(class_, node, context))
        elif node.type in ("declaration", "field_declaration") and not _is_member(node):
            is_constant = _is_constant(node)
            for declarator, value in _declarators(node):
                # An extern variable or a static member without a value is defined elsewhere.
                if not value and (
                    "extern" in _specifiers(node) or node.type == "field_declaration"
                ):
                    continue
                content = self._declared_content(node, declarator, value, context)
                if is_constant or isinstance(content, Record):
                    *outer, name = _name(declarator).split("::")
                    scope = (*context.scope, *outer)
                    yield Variable(name, content, scope, "", "", is_constant, context.in_function)

    def _members(self, node: Node, context: Context) -> Iterator[Variable]:
        if not (class_ := self.class_at(node, context)):
            return
        owner = _type_name(node)
        aliases = (alias for alias, meant in self._aliases.items() if meant == owner)
        label = text(field(node, "name")) or next(aliases, "")
        for name, member in class_.members.items():
            content = class_.defaults.fields[name]
            if member.class_ or member.is_constant:
                scope = (*context.scope, label) if label else context.scope
                yield Variable(name, content, scope, owner, is_constant=member.is_constant)
            elif label:
                yield Variable(name, content, context.scope, owner, prefix=f"{label}::")

    def _declared_type(self, declaration: Node, declarator: Node, context: Context) -> _Type:
        type_ = field(declaration, "type")
        class_ = self._class_named(type_, context) if declarator.type in _NAMES else None
        is_array = declarator.type == "array_declarator" or _type_name(type_) == "array"
        return _Type(self._kind(type_), class_, is_array, _is_constant(declaration))

    def _declared_content(
        self, declaration: Node, declarator: Node, value: Node | None, context: Context
    ) -> Content:
        if declarator.type not in _NAMES and not (value and value.type == "string_literal"):
            return None  # A pointer, a reference or an array.
        member = self._declared_type(declaration, declarator, context)
        if text(field(declaration, "type")) == "auto":
            member = member._replace(class_=self._class_named(_construction(value)[0], context))
        return self._content(member, value, context)

    def _content(self, member: _Type, value: Node | None, context: Context) -> Content:
        if member.class_:
            return self._object(member.class_, value, context)
        if value and value.type in _LISTS:
            value = parts(value)[0] if len(parts(value)) == 1 and not member.is_array else None
        if not value or value.has_error or value.type in _NOT_VALUES:
            return None
        return context.place(value, member.kind)

    def _kind(self, type_: Node | None) -> Kind:
        name = _type_name(type_)
        words = set(self._aliases.get(name, text(type_)).replace("::", " ").split())
        is_sized = any(word.endswith("_t") and "int" in word for word in words)
        return "integer" if (is_sized or words & _INTEGERS) and "double" not in words else "value"

    def _class_named(self, type_: Node | None, context: Context) -> _Class | None:
        """Where several classes have the name, it means the one in the nearest scope."""
        name = _type_name(type_)
        bodies = self.bodies.get(name) or self.bodies.get(self._aliases.get(name, ""), [])
        if bodies[1:]:
            written = tuple(text(type_).split("::")[:-1])
            scopes = [(*context.scope[:n], *written) for n in range(len(context.scope), -1, -1)]
            near = ([body for body in bodies if body[1].scope == scope] for scope in scopes)
            bodies = next(filter(None, near), [])
        return self.only_class(bodies)

    def read_class(self, node: Node, outer: Context) -> _Class:
        context = _within(node, outer)
        fields: dict[str, Content] = {}
        types, members, body = [context.owner], {}, parts(field(node, "body"))
        clauses = [child for child in node.children if child.type == "base_class_clause"]
        for base in filter(
            None, (self._class_named(it, context) for c in clauses for it in parts(c))
        ):
            fields |= base.defaults.fields
            types += base.defaults.types
        for declaration in filter(_is_member, body):
            for declarator, value in _declarators(declaration):
                members[_name(declarator)] = self._declared_type(declaration, declarator, context)
                fields[_name(declarator)] = self._declared_content(
                    declaration, declarator, value, context
                )
        constructors = [it for it in body if _is_constructor(it, context.owner)]
        for name, *_, value in (parts(entry) for it in constructors for entry in _initialisers(it)):
            if text(name) in members:
                fields[text(name)] = self._content(members[text(name)], value, context)
            elif parts(value):  # A base's constructor, which may set anything.
                fields = {key: content for key, content in fields.items() if key in members}
        return _Class(Record(fields, tuple(types)), members, bool(clauses), bool(constructors))

    def _object(self, class_: _Class, value: Node | None, context: Context) -> Record:
        """Makes an object from its class's defaults and its initialiser."""
        made, arguments = _construction(value)
        record, unknown = class_.defaults, Record({}, class_.defaults.types)
        is_copy = (
            value and value.type not in _LISTS and self._class_named(made, context) is not class_
        )
        if is_copy or (arguments and class_.has_constructor):
            return unknown
        positions = iter(() if class_.has_base else class_.members)
        for keys, argument in _entries(arguments):
            if keys:
                positions = iter(())
            elif member := class_.members.get(key := next(positions, "")):
                # A list may leave out the braces around a member, and that shifts the positions.
                if (member.class_ or member.is_array) and argument.type not in _BRACED:
                    return unknown
                keys = [key]
            if not keys or keys[0] not in class_.members:
                return unknown
            record = self._with_field(class_, record, keys, argument, context)
        return record

    def _with_field(
        self, class_: _Class, record: Record, keys: list[str], value: Node, context: Context
    ) -> Record:
        """Returns the object with `.a.b = value` applied to it."""
        member, old = class_.members.get(keys[0]), record.fields.get(keys[0])
        new: Content = None
        if member and not keys[1:]:
            new = self._content(member, value, context)
        elif member and member.class_ and isinstance(old, Record):
            new = self._with_field(member.class_, old, keys[1:], value, context)
        return Record(record.fields | {keys[0]: new}, record.types)


def _entries(arguments: list[Node]) -> Iterator[tuple[list[str], Node]]:
    """Yields each value of a list, with the names that designate it."""
    designators: list[Node] = []
    for argument in arguments:
        if argument.type == "ERROR":  # The grammar lacks `.name{value}`.
            designators = parts(argument)
            continue
        if argument.type == "initializer_pair":
            *designators, argument = parts(argument)
        yield [text(it).lstrip(". ") for it in designators], argument
        designators = []


def _construction(value: Node | None) -> tuple[Node | None, list[Node]]:
    """Returns the type and the arguments of `Type{...}`, `Type(...)` or a bare list."""
    if value and value.type in _LISTS:
        return None, parts(value)
    if value and value.type in ("compound_literal_expression", "call_expression"):
        return parts(value)[0], parts(parts(value)[-1])
    return None, []


def _is_constructor(member: Node, owner: str) -> bool:
    is_trivial = any(child.type.endswith("_method_clause") for child in member.children)
    return not is_trivial and text(field(_function_declarator(member), "declarator")) == owner


def _initialisers(constructor: Node) -> list[Node]:
    """Returns the entries of `: side(3)`, unless they could depend on a parameter."""
    if parts(field(_function_declarator(constructor), "parameters")):
        return []
    lists = [child for child in constructor.children if child.type == "field_initializer_list"]
    return [entry for each in lists for entry in parts(each)]


def _writes(node: Node, context: Context) -> Iterator[Write]:
    target = None
    if node.type == "assignment_expression":
        target = field(node, "left")
    elif node.type == "update_expression":
        target = field(node, "argument")
    elif node.type == "pointer_expression" and text(field(node, "operator")) == "&":
        # An object's address is how C passes it. A field's address is taken in order to write.
        target = field(node, "argument")
        target = target if target and target.type == "field_expression" else None
    elif node.type == "field_initializer" and (constructor := node.parent and node.parent.parent):
        is_inline = "::" not in text(field(_function_declarator(constructor), "declarator"))
        target = None if is_inline and _initialisers(constructor) else parts(node)[0]
    if not target:
        return
    place = context.place(target, "reassignment")
    if target.type == "field_expression":
        holder = field(target, "argument")
        owner = text(field(holder, "field") or field(holder, "name") or holder)
        is_by_pointer = text(field(target, "operator")).endswith("*")
        key = ANY if is_by_pointer else text(field(target, "field"))
        yield Write(context.owner if owner == "this" else owner, key, place)
    elif target.type in _NAMES:
        yield Write("", _type_name(target), place)
        if context.owner:
            yield Write(context.owner, _type_name(target), place)
