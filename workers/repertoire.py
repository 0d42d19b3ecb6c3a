"""Finding out which games that are described by commands this worker can play."""

import logging
import time
from collections.abc import Collection

from gatekeeper import disk
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.fleet.client import ServiceClient, Unreachable
from gatekeeper.fleet.wire import MAX_LACK
from gatekeeper.games.access import Access
from gatekeeper.games.registry import Games, definition_of
from gatekeeper.store.blobs import Blobs

log = logging.getLogger(__name__)


class Repertoire:
    """Tests each game that the service has jobs for, and keeps the answers while it has."""

    def __init__(self, client: ServiceClient, access: Access, retest_seconds: float):
        self.lacks: dict[str, str] = {}
        """What this machine lacks for each game that it has tested. Empty means nothing."""
        self._client = client
        self._access = access
        self._retest_seconds = retest_seconds
        self._retest_at: dict[str, float] = {}

    def test_next(self, wanted: Collection[str]) -> str | None:
        """Returns the game that it has tested, if any was due.

        A game that failed is tested again now and then, so a newly installed engine is noticed.
        """
        self.lacks = {game: lack for game, lack in self.lacks.items() if game in wanted}
        now = time.monotonic()
        failed = [game for game, lack in self.lacks.items() if lack and self._retest_at[game] < now]
        if not (
            game := next(iter([*(it for it in wanted if it not in self.lacks), *failed]), None)
        ):
            return None
        lack = self._test(game)[:MAX_LACK]
        if lack != self.lacks.get(game):
            message = "the worker cannot play a game" if lack else "the worker can play a game"
            log.info(message, extra={"game": game, "lack": lack})
        self._retest_at[game] = time.monotonic() + self._retest_seconds
        self.lacks = {**self.lacks, game: lack}
        return game

    def _test(self, game: str) -> str:
        with disk.scratch() as folder:
            blobs = Blobs(folder)
            try:
                self._client.download(definition_of(game), blobs)
                return Games(self._access.cache, blobs.get, self._access).lack(game)
            except Unreachable:
                raise
            except (BadInput, MachineFault, OSError) as error:
                return str(error)
