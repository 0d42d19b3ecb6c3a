"""The state that all views share: the store, the caches and the count of wrong tokens."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from gatekeeper.change.workspace import Workspace
from gatekeeper.check import figures, history, presence
from gatekeeper.check.history import Run
from gatekeeper.errors import BadInput
from gatekeeper.jobs.loop import Progress
from gatekeeper.policy.explanation import Explanation
from gatekeeper.report.inspection import Inspector
from gatekeeper.report.watching import Reels
from gatekeeper.service.coordinator import Coordinator
from gatekeeper.service.links import Signer

MOST_GUESSES = 10
WINDOW_SECONDS = 60
MAX_NUMBER = 2**31 - 1
"""The largest number of a row that every database accepts."""


class Guesses:
    """Counts each address's wrong tokens. A repeat is free, so a stale script locks nobody out."""

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._tried: dict[str, set[int]] = defaultdict(set)

    def add(self, address: str, token: str) -> None:
        self._tried[address].add(hash(token))

    def spent(self, address: str) -> bool:
        if time.monotonic() - self._since > WINDOW_SECONDS:
            self._since, self._tried = time.monotonic(), defaultdict(set)
        return len(self._tried.get(address, ())) >= MOST_GUESSES


@dataclass(frozen=True)
class Owner:
    """Whoever has started `gatekeeper view`.

    Their key travels in the address, since a browser would send a cookie to every port of the
    machine, and so to other users' servers.
    """

    key: str
    replays: Mapping[str, bytes]
    """The files that they have opened, by hash."""
    replay_page: str | None = None
    """The page of the file that they have opened, if its game makes such pages."""


class Site:
    def __init__(self, workspace: Workspace, service: Coordinator | None, owner: Owner | None):
        self.settings = workspace.settings
        self.store = workspace.store
        self.games = workspace.games
        self.service = service
        self.owner = owner
        self.signer = None if owner else Signer.of(workspace)
        self.guesses = Guesses()
        self.inspector = Inspector(workspace.games, workspace.store)
        self.reels = Reels(workspace.games, workspace.store)
        self.curves: dict[str, Explanation] = {}
        """The curves computed so far, by the digest of a policy and the opponents' scores."""

    def run(self, number: int) -> Run:
        try:
            return history.get(self.store, number)
        except BadInput:
            raise HTTPException(404, f"There is no run {number}.") from None

    def progress(self) -> dict[int, Progress | None]:
        """The progress of each run under way. The service's figures are newer than the store's."""
        saved = {run: figures.load(self.store, run) for run in presence.played(self.store)}
        found = {run: it.progress if it else None for run, it in saved.items()}
        if not self.service:
            return found
        checks, known = self.service.checks.unconcluded(), self.service.judging.progress
        return found | {c.subject: known.get(c.key) for c in checks if isinstance(c.subject, int)}


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


Here = Annotated[Site, Depends(_site)]
