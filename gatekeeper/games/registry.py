"""The one place that names the concrete games.

A job names its game by a version. That of a policy's own game is the hash of the blob that
defines it, so the job's key covers the whole definition and any process can construct the game.
"""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from gatekeeper.errors import BadInput
from gatekeeper.games.access import Access
from gatekeeper.games.cache import prune
from gatekeeper.games.command import shell
from gatekeeper.games.command.definition import VERSION
from gatekeeper.games.command.game import OTHER_RELEASE, CommandGame
from gatekeeper.games.jobs import Job
from gatekeeper.games.protocol import Game
from gatekeeper.games.unswbc.game import Battlecode
from gatekeeper.games.unswbc.proof import prove
from gatekeeper.games.unswbc.versions import FIRST_TOOLCHAIN

NATIVE_REFUSAL = "this process may not run a game's commands. Only a worker that opts in does"


class Games:
    """Finds a game by its version. Finding one runs none of its commands."""

    def __init__(
        self, cache: Path, read_blob: Callable[[str], bytes], access: Access | None = None
    ):
        self.installed = load_game(cache)
        self._defined = lru_cache(maxsize=2)(lambda blob: CommandGame(read_blob(blob), access))
        self.access = access

    def named(self, version: str | None) -> Game:
        """Find the game of that version. None stands for the installed game."""
        if version is None:
            return self.installed
        if not (found := VERSION.fullmatch(version)):
            raise BadInput(f"The game '{version}' is not known here. Upgrade Gatekeeper.")
        return self._defined(found[1])

    def of_job(self, job: Job) -> Game:
        """Find a job's game. `perform` checks that the installed one has the job's version."""
        return self.named(job.game) if runs_natively(job.game) else self.installed

    def lack(self, version: str) -> str:
        """Test whether this machine can play a game that is described by commands.

        It runs a command, and returns what is missing or else nothing. Raises MachineFault.
        """
        [definition] = definition_of(version)
        try:
            return self._defined(definition).lack()
        except ValidationError:
            return OTHER_RELEASE


def definition_of(version: str) -> tuple[str, ...]:
    """The blob that defines a game. The installed game has none."""
    return found.groups() if (found := VERSION.fullmatch(version)) else ()


def blobs_needed(job: Job) -> tuple[str, ...]:
    """Every blob that another machine must have in order to do the job."""
    return *job.inputs, *definition_of(job.game)


def load_game(cache: Path) -> Game:
    return Battlecode(cache)


def store_game(definition: bytes, put_blob: Callable[[bytes], str]) -> str:
    """Store the game that a policy defines, and return its version."""
    return f"commands:{put_blob(definition)}"


def prune_cache(cache: Path, unused_since: float) -> int:
    """Remove old entries from the cache, and return the number of bytes freed."""
    return prune(cache, unused_since)


def prove_toolkit(cache: Path, watch: Callable[[int, int], None]) -> str:
    """Test the installed toolkit, and accept it. Raises BadInput unless every probe agrees."""
    return prove(cache, watch)


def native_code(cache: Path, fetch: bool = False) -> tuple[Literal["ok", "problem", "unused"], str]:
    """Report whether bots are compiled to native code. With `fetch`, get the tools first."""
    from gatekeeper.games.unswbc.host import native

    if fetch:
        native.tools.fetch(cache)
    return native.state(cache)


def confinement_problem() -> str:
    """Why a game's commands cannot be confined on this machine. It is empty if they can."""
    return shell.confinement_problem()


def later_toolkit(game: Game) -> tuple[str, ...]:
    """Name the toolkit or the policy's own game for a stored hash.

    The first toolkit has no name, as old hashes lack one.
    """
    toolchain = game.toolchain_version()
    return () if toolchain == FIRST_TOOLCHAIN else (toolchain,)


def runs_natively(version: str) -> bool:
    return bool(VERSION.fullmatch(version))
