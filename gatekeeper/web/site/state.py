"""What the views read from."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history
from gatekeeper.check.history import Run
from gatekeeper.errors import BadInput
from gatekeeper.jobs.loop import Progress
from gatekeeper.policy.explanation import Explanation
from gatekeeper.report.inspection import Inspector
from gatekeeper.service.coordinator import Coordinator
from gatekeeper.service.links import Signer
from gatekeeper.web.site.guesses import Guesses

MAX_NUMBER = 2**31 - 1
"""Of a row, in every database."""


class Site:
    def __init__(self, workspace: Workspace, service: Coordinator | None):
        self.settings = workspace.settings
        self.store = workspace.store
        self.service = service
        self.signer = Signer.of(workspace)
        self.guesses = Guesses()
        self.inspector = Inspector(workspace.installed.game, workspace.store.blobs)
        self.curves: dict[str, Explanation] = {}
        """By the digest of a policy."""

    def run(self, number: int) -> Run:
        try:
            return history.get(self.store, number)
        except BadInput:
            raise HTTPException(404, f"There is no run {number}.") from None

    def progress(self) -> dict[int, Progress | None]:
        """Of each run that the service has under way."""
        if not self.service:
            return {}
        checks, known = self.service.checks.unconcluded(), self.service.judging.progress
        return {c.subject: known.get(c.key) for c in checks if isinstance(c.subject, int)}


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


Here = Annotated[Site, Depends(_site)]
