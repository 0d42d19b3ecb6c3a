"""The classes that a bot defines, as the readers of every language look them up."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from tree_sitter import Node

from gatekeeper.games.switches.syntax import Context, Located
from gatekeeper.games.switches.variables import MAX_DEPTH

Class = TypeVar("Class")


class Classes(ABC, Generic[Class]):
    """It reads each class once, and follows classes inside classes only to a limited depth."""

    def __init__(self) -> None:
        self.bodies: dict[str, list[Located]] = defaultdict(list)
        """The definitions of the classes, by their names."""
        self.depth = 0
        self._read: dict[Node, Class | None] = {}

    @abstractmethod
    def read_class(self, node: Node, outer: Context) -> Class: ...

    def class_at(self, node: Node, outer: Context) -> Class | None:
        if node not in self._read and self.depth < MAX_DEPTH:
            self._read[node] = None  # The class may hold itself.
            with self.deeper():
                self._read[node] = self.read_class(node, outer)
        return self._read.get(node)

    def only_class(self, bodies: list[Located]) -> Class | None:
        return self.class_at(*bodies[0]) if len(bodies) == 1 else None

    @contextmanager
    def deeper(self) -> Iterator[None]:
        self.depth += 1
        yield
        self.depth -= 1
