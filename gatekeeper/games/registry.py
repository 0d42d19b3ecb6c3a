"""The one place that names the concrete games.

A job names its game by a version. That of a policy's own game is the hash of the blob that
defines it, so the job's key covers the whole definition and any process can construct the game.
"""

from collections.abc import Callable
from pathlib import Path

from gatekeeper.games.command.definition import VERSION
from gatekeeper.games.command.game import CommandGame
from gatekeeper.games.protocol import Game
from gatekeeper.games.unswbc.cache import prune
from gatekeeper.games.unswbc.game import Battlecode

NATIVE_REFUSAL = (
    "The service and its workers refuse a game that is described by commands: it would run a "
    "pull request's native code outside the WebAssembly sandbox, beside their secrets. "
    "Use the Action, or run it on your own machine without --server."
)


def load_game(cache: Path) -> Game:
    return Battlecode(cache)


def prune_cache(cache: Path, unused_since: float) -> int:
    """Returns the bytes that were freed."""
    return prune(cache, unused_since)


def define_game(definition: bytes) -> Game:
    """This runs no command."""
    return CommandGame(definition)


def game_named(version: str | None, installed: Game, read_blob: Callable[[str], bytes]) -> Game:
    found = VERSION.fullmatch(version or "")
    return define_game(read_blob(found[1])) if found else installed


def runs_natively(version: str) -> bool:
    return bool(VERSION.fullmatch(version))
