"""What a game declares so that the `cpu`, `unseen` and `generality` gates can judge its bots."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

from gatekeeper.games.bots import Diagnostic, Files
from gatekeeper.games.maps import GameMap
from gatekeeper.games.play import FaultKind, Side
from gatekeeper.values import Value

SILENT = "silent"
"""The cause of a forfeit that no fault explains: the unit gave no action, perhaps on purpose."""

Moment = tuple[int, int]
"""A round, and the unit whose turn it is."""


class Scenario(Value):
    """Games that are hard on a bot. It plays side A or, without an opponent, both sides."""

    name: str
    description: str
    maps: tuple[str, ...]
    """The names of bundled maps, or of the game's safety maps."""
    opponent: str | None = None
    """One of the game's safety bots."""
    rounds_switch: str | None = None
    """The opponent's switch that says how long the game lasts."""
    stressed: bool = False
    units: int = 1
    """The scenario measures nothing unless this many of the bot's units act in one round."""
    needs_children: bool = False
    """Whether the scenario measures nothing unless a unit is born."""


class StartUp(Value):
    """What a unit's process spends before it reads its first turn."""

    points: int
    charged: bool
    """Whether the contest's judge is known to charge it to that turn."""


@dataclass(frozen=True)
class Findings:
    """What one replay shows about one side."""

    children: frozenset[int]
    """The units that were born during the game."""
    forfeits: frozenset[Moment]
    """The deaths for want of a valid action."""
    marked: frozenset[Moment]
    """The turns with a log line or an indicator that begins with the marker."""
    discrepancies: tuple[str, ...]
    """Where the result, worked out again from the events, is not the engine's."""


class Safety(Protocol):
    version: str
    """Changes whenever the same game could give other findings."""
    scenarios: tuple[Scenario, ...]
    self_test: Scenario
    """A scenario whose opponent plays itself, breaks the default limits and then times out."""
    fallback: Scenario
    """The scenario that tests a bot's fallback. It is short, since its turns are the slowest."""
    excusable: FaultKind
    """The kind of fault that a bot may declare deliberate, by logging a marker in that turn."""
    blind_spots: str
    """The map knowledge that `map_knowledge` cannot detect, as a sentence."""

    def maps(self) -> Mapping[str, GameMap]:
        """The maps that only scenarios use, by the names that `gatekeeper play` takes."""

    def bots(self) -> Mapping[str, Files]:
        """The bots that only scenarios use, by the names that `gatekeeper play` takes."""

    def examine(self, contents: bytes, side: Side, marker: str | None) -> Findings: ...

    def start_up(self, artifact: bytes) -> StartUp: ...

    def map_knowledge(self, files: Files, maps: Collection[GameMap]) -> list[Diagnostic]:
        """Find where the files know those maps. The same knowledge always gets the same message."""
