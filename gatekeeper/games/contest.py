"""What the client of a contest's server must know about the game."""

from typing import Protocol

from gatekeeper.games.bots import Files
from gatekeeper.games.play import Side


class Contest(Protocol):
    user_agent: str
    """The server refuses uploads from an outdated toolkit."""

    def language(self, files: Files) -> str:
        """As the server names it."""

    def labels(self, replay: bytes) -> dict[Side, str]:
        """The bots' names in a replay. Raises BadInput."""
