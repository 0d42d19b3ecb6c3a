"""Taking passes away as soon as their base has moved.

Pinning a change again takes a while, and a repository may have many changes. So each base is read
once, and every check that the move may affect is withdrawn before any change is pinned again.
"""

from dataclasses import dataclass
from functools import cache, partial

from gatekeeper.change.workspace import Workspace
from gatekeeper.github import mirror
from gatekeeper.github.app import GitHubApp
from gatekeeper.service.changes import Check
from gatekeeper.service.checks import Checks
from gatekeeper.service.inbox import Inbox
from gatekeeper.service.pinning import basis_at, mirror_of

MOVED = "the base has moved"


@dataclass(frozen=True)
class Bases:
    workspace: Workspace
    github: GitHubApp
    checks: Checks
    inbox: Inbox

    def withdraw_outdated(self, repository: str, pushed: str | None = None) -> None:
        """If the fetch fails, all checks against the ref that was `pushed` are withdrawn."""
        at_risk = [it.check for it in self.checks.standing(repository=repository) if it.may_pass]
        # A sweep fetches in any case, as it goes on to look for merge groups.
        if pushed and not at_risk:
            return
        # The pull request whose merge has moved the base keeps its pass.
        if not (still_open := self.github.open_pulls(repository)):
            return
        at_risk = [it for it in at_risk if it.change.number in still_open]
        basis = cache(partial(basis_at, self.workspace, repository))
        try:
            url = self.github.remote(repository).clone_url
            mirror.fetch(mirror_of(self.workspace, repository), url, self.github.token(repository))
            outdated = [it for it in at_risk if it.basis and it.basis != basis(it.change.base_ref)]
        except Exception:
            self._renew_all([it for it in at_risk if it.change.base_ref == pushed])
            raise
        self._renew_all(outdated)

    def renew(self, check: Check, reason: str, warnings: tuple[str, ...] = ()) -> None:
        self.checks.withdraw(check, reason, warnings)
        self.inbox.remind(check.change.event)

    def _renew_all(self, outdated: list[Check]) -> None:
        for check in outdated:
            self.checks.withdraw(check, MOVED)
        for check in outdated:
            self.inbox.remind(check.change.event)
