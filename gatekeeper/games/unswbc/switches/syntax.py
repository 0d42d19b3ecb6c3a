"""Syntax trees from tree-sitter, which reads on past what it does not understand."""

import codecs
import math
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from tree_sitter import Language, Node, Parser

from gatekeeper.games.bots import BadBot

MAX_SECONDS = 60
MAX_LIST_BYTES = 100_000
"""A longer list holds generated weights."""

_CHUNK_BYTES = 512
_LISTS = ("initializer_list", "list", "tuple")

Context = TypeVar("Context")


def parse(path: str, source: bytes, grammar: object) -> Node:
    """Recovering from errors can take very long, so the text ends when the time is up."""
    text = b"   " + source[3:] if source.startswith(codecs.BOM_UTF8) else source
    deadline = time.thread_time() + MAX_SECONDS

    def read(offset: int, _: object) -> bytes:
        return text[offset : offset + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    root = Parser(Language(grammar)).parse(read).root_node
    if time.thread_time() >= deadline:
        raise BadBot(f"{path} takes over {MAX_SECONDS} s to parse. Split it, or mend its syntax.")
    deadline = math.inf  # A node reads its text in the same way.
    return root


def walk(
    root: Node, context: Context, within: Callable[[Node, Context], Context]
) -> Iterator[tuple[Node, Context]]:
    """Every node in the file's order, with the context that `within` gives a node's children."""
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
