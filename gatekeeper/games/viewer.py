"""What a game offers to someone who looks at its games."""

from typing import Literal, Protocol

from gatekeeper.games.play import Side
from gatekeeper.values import Value

Series = dict[str, list[int]]
"""By name, a side's standing at the start of each round, and then at the end."""


class Layer(Value):
    name: str
    role: Literal["resource", "rich", "wall", "link", "A", "B"]
    """Walls and links are lines. The others are areas."""
    path: str
    """SVG path data, in tiles."""


class Picture(Value):
    width: int
    height: int
    layers: tuple[Layer, ...]


class Viewer(Protocol):
    advice: str
    """How to watch a replay, as a sentence."""

    def series(self, replay: bytes) -> dict[Side, Series]: ...

    def picture(self, map_text: str) -> Picture: ...
