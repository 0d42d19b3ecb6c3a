"""Parses sources with tree-sitter, which carries on past what it does not understand."""

import codecs
import math
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

from gatekeeper.games.bots import BadBot
from gatekeeper.games.switches.definition import Kind, Place, Scope

MAX_SECONDS = 60
MAX_LIST_BYTES = 100_000
"""A longer list is taken for generated weights, and is skipped."""

_CHUNK_BYTES = 512
_LISTS = ("initializer_list", "list", "tuple")


class Context(NamedTuple):
    """Where in a bot a node stands."""

    path: str
    scope: Scope = ()
    owner: str = ""
    """The class that the code belongs to."""
    in_function: bool = False
    in_constructor: bool = False
    in_loop: bool = False
    parent: Node | None = None

    def place(self, node: Node, kind: Kind = "value") -> Place:
        return Place(self.path, node.start_byte, node.end_byte, kind)


Located = tuple[Node, Context]


def parse(path: str, source: bytes, grammar: object) -> Node:
    """The parser gets no more text once its time is up, since error recovery can take very long."""
    text = b"   " + source[3:] if source.startswith(codecs.BOM_UTF8) else source
    deadline = time.thread_time() + MAX_SECONDS

    def read(offset: int, _: object) -> bytes:
        return text[offset : offset + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    root = Parser(Language(grammar)).parse(read).root_node
    if time.thread_time() >= deadline:
        raise BadBot(f"{path} takes over {MAX_SECONDS} s to parse. Split it, or mend its syntax.")
    deadline = math.inf  # Nodes call `read` later to get their text.
    return root


def walk(
    root: Node, context: Context, within: Callable[[Node, Context], Context]
) -> Iterator[Located]:
    """Yields every node in the file's order. `within` gives the context of a node's children."""
    pending = [(root, context)]
    while pending:
        node, context = pending.pop()
        yield node, context
        is_weights = node.type in _LISTS and node.end_byte - node.start_byte > MAX_LIST_BYTES
        if node.named_child_count and not is_weights:
            inner = within(node, context)
            pending += [(child, inner) for child in reversed(node.named_children)]


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def field(node: Node | None, name: str) -> Node | None:
    return node and node.child_by_field_name(name)


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
