"""What every command starts from: the settings, the store and the game."""

from dataclasses import dataclass
from functools import cached_property

from gatekeeper.change.game import game_here
from gatekeeper.change.governing import named_policy
from gatekeeper.change.inputs import Pins
from gatekeeper.games.protocol import Game
from gatekeeper.games.registry import load_game
from gatekeeper.jobs.local import LocalExecutor
from gatekeeper.settings import Settings
from gatekeeper.store.store import Store


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    store: Store
    installed: Pins
    """For a check, which plays the game of the base's policy whatever the working tree says."""
    policy: str | None = None
    """The file or preset that chooses the game, in place of the working tree's policy."""

    @classmethod
    def open(
        cls, settings: Settings | None = None, *, policy: str | None = None, native: bool = True
    ) -> "Workspace":
        """Without `native`, nothing that is pinned or played through it runs a command."""
        settings = settings or Settings()
        store = Store.open(settings.home, settings.database_url)
        return cls(settings, store, Pins(load_game(settings.cache), store.blobs, native), policy)

    @cached_property
    def pins(self) -> Pins:
        if not self.installed.native:
            return self.installed
        chosen = named_policy(self.policy) if self.policy else None
        return self.installed.playing(game_here(self.installed, chosen))

    @property
    def game(self) -> Game:
        return self.pins.game

    def local_executor(self, jobs: int | None) -> LocalExecutor:
        return LocalExecutor(self.store, self.settings.cache, jobs, self.installed.native)
