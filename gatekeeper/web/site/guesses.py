"""The wrong tokens that each address has tried lately."""

import time
from collections import defaultdict

MOST_GUESSES = 10
WINDOW_SECONDS = 60


class Guesses:
    """The same token counts once, so that a script with an old one locks nobody out."""

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._tried: dict[str, set[int]] = defaultdict(set)

    def add(self, address: str, token: str) -> None:
        self._tried[address].add(hash(token))

    def spent(self, address: str) -> bool:
        if time.monotonic() - self._since > WINDOW_SECONDS:
            self._since, self._tried = time.monotonic(), defaultdict(set)
        return len(self._tried.get(address, ())) >= MOST_GUESSES
