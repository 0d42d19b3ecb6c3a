"""Finds the values in a bot's JSON and TOML files."""

import json
import posixpath
import tomllib
from collections.abc import Iterator

import tree_sitter_json
import tree_sitter_toml
from tree_sitter import Node

from gatekeeper.games.bots import BadBot, Files
from gatekeeper.games.switches.definition import Definition, Kind, Place, is_key
from gatekeeper.games.switches.syntax import parse, parts, text

_TABLES = ("document", "object", "inline_table")
_VALUES = ("number", "integer", "float", "string", "true", "false", "boolean", "null")


def is_data_file(path: str) -> bool:
    return path.endswith((".json", ".toml"))


def definitions(path: str, files: Files) -> list[Definition]:
    _check_syntax(path, files[path])
    grammar = tree_sitter_json if path.endswith(".json") else tree_sitter_toml
    kind: Kind = "data" if _is_named_in_code(path, files) else "unread"
    # Of two equal keys in JSON, the last one counts.
    values = dict(_values(parse(path, files[path], grammar.language())))
    return [
        Definition(f"{path}:{'.'.join(keys)}", Place(path, node.start_byte, node.end_byte, kind))
        for keys, node in values.items()
        if all(map(is_key, keys))
    ]


def _check_syntax(path: str, source: bytes) -> None:
    try:
        (json.loads if path.endswith(".json") else tomllib.loads)(source.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise BadBot(f"{path} cannot be read: {error}. Mend the syntax.") from None


def _is_named_in_code(path: str, files: Files) -> bool:
    """Looks for the name without its ending, since code may put the two together."""
    stem = posixpath.splitext(posixpath.basename(path))[0].encode()
    return any(stem in files[it] for it in files if not is_data_file(it))


def _values(root: Node) -> Iterator[tuple[tuple[str, ...], Node]]:
    pending: list[tuple[tuple[str, ...], Node]] = [((), root)]
    while pending:
        keys, node = pending.pop()
        inner = parts(node)
        if node.type in ("pair", "table"):
            keys = (*keys, *_keys(inner.pop(0)))
        elif node.type not in _TABLES:
            inner = []
        pending += [(keys, child) for child in reversed(inner)]
        if keys and node.type in _VALUES and "\n" not in text(node):
            yield keys, node


def _keys(node: Node) -> list[str]:
    keys = []
    while node.type == "dotted_key":
        node, last = parts(node)
        keys.append(last)
    return [text(key).strip("\"'") for key in [node, *reversed(keys)]]
