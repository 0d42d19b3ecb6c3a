"""The one place that names a concrete game."""

from pathlib import Path

from gatekeeper.games.protocol import Game
from gatekeeper.games.unswbc.game import Battlecode


def load_game(cache: Path) -> Game:
    return Battlecode(cache)
