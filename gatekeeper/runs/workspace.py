"""What every command starts from: the settings, the store and the game."""

from dataclasses import dataclass

from gatekeeper.games.installed import load_game
from gatekeeper.games.protocol import Game
from gatekeeper.runs.local import LocalExecutor
from gatekeeper.runs.pinning.inputs import Pins
from gatekeeper.settings import Settings
from gatekeeper.store.store import Store


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    store: Store
    game: Game

    @classmethod
    def open(cls, settings: Settings | None = None) -> "Workspace":
        settings = settings or Settings()
        return cls(
            settings, Store.open(settings.home, settings.database_url), load_game(settings.cache)
        )

    @property
    def pins(self) -> Pins:
        return Pins(self.game, self.store.blobs)

    def local_executor(self, jobs: int | None) -> LocalExecutor:
        return LocalExecutor(self.store, self.settings.cache, jobs)
