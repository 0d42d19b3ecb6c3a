"""From an event to the check that a change should have now.

Handling an event twice, late or out of order does no harm: each time, the change is read afresh
from GitHub, and its check is replaced only if something that decides it is different.
"""

import logging
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from gatekeeper.change.plan import Plan
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history
from gatekeeper.github.app import GitHubApp, Pull
from gatekeeper.github.events import (
    ButtonPressed,
    Event,
    PullChanged,
    Pushed,
    QueueChanged,
    RerunAsked,
)
from gatekeeper.jobs.background import excused
from gatekeeper.service import conclusions
from gatekeeper.service.changes import Change, Check, Grant, Obstacle, inputs_digest
from gatekeeper.service.checks import Checks, CurrentCheck
from gatekeeper.service.inbox import Inbox
from gatekeeper.service.pinning import pin_change
from gatekeeper.service.releasing import note_merge

_QUEUE_REF = re.compile(r"refs/heads/gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Triage:
    workspace: Workspace
    github: GitHubApp
    checks: Checks
    inbox: Inbox

    def handle_next(self) -> bool:
        return self.inbox.handle_next(self._handle)

    def _handle(self, event: Event, tries: int) -> None:
        if event.installation and not tries:
            self.github.installed(event.repository, event.installation)
        match event:
            case PullChanged() | QueueChanged():
                self._look(event, tries)
            case Pushed():
                branch = event.ref.removeprefix("refs/heads/")
                if event.ref.startswith("refs/tags/") or self._gated(branch, event.default_branch):
                    self._remind_of_all(event.repository)
            case RerunAsked():
                self._rerun(event, tries)
            case ButtonPressed():
                self._press(event, tries)

    def sweep(self) -> None:
        """GitHub never sends a lost webhook again."""
        for installation in self.github.installations():
            with excused("an installation was not swept", installation=installation):
                for repository, default in self.github.repositories_of(installation).items():
                    with excused("a repository was not swept", repository=repository):
                        ref = f"refs/heads/{default}"
                        push = Pushed(repository=repository, ref=ref, default_branch=default)
                        self.inbox.remind(push)

    def start_over(self, reason: str) -> None:
        """Every verdict that stands is reached again, from the records that are left."""
        for standing in self.checks.standing():
            if isinstance(standing.check.subject, int):
                self._renew(standing, reason)

    def _renew(self, standing: CurrentCheck, reason: str) -> None:
        self.checks.retire(standing, reason)
        self.inbox.remind(standing.check.change.event)

    def _gated(self, branch: str, default: str) -> bool:
        patterns = self.workspace.settings.gated_branches.split(",")
        return branch == default or any(fnmatchcase(branch, p.strip()) for p in patterns)

    def _remind_of_all(self, repository: str) -> None:
        for number in self.github.open_pulls(repository):
            self.inbox.remind(PullChanged(repository=repository, number=number))
        for standing in self.checks.standing(repository=repository):
            self.inbox.remind(standing.check.change.event)

    def _rerun(self, event: RerunAsked, tries: int) -> None:
        on_repository = self.checks.standing(repository=event.repository)
        asked = [s for s in on_repository if s.check.change.head_sha == event.head_sha]
        for standing in asked:
            self._look(standing.check.change.event, tries, again=standing.concluded)
        if not asked:
            self._remind_of_all(event.repository)

    def _press(self, event: ButtonPressed, tries: int) -> None:
        for standing in self.checks.standing(key=event.check, repository=event.repository):
            scope, change = (standing.offers or {}).get(event.button), standing.check.change
            if scope and self.github.can_write(event.repository, event.login):
                self.checks.grant(
                    change, Grant(button=event.button, scope=scope, login=event.login)
                )
                log.info("a button was pressed", extra=dict(event))
                self._look(change.event, tries)
                return
        log.warning(
            "a button was ignored: it is out of date, or needs write access", extra=dict(event)
        )

    def _look(self, event: PullChanged | QueueChanged, tries: int, again: bool = False) -> None:
        pull, change = self._read(event)
        standing = next(
            iter(self.checks.standing(repository=event.repository, ref=change.ref)), None
        )
        if reason := self._why_not_checked(pull):
            note_merge(self.workspace.store, event.repository, pull)
            self._leave(standing, reason)
            return
        if standing and standing.check.change.head_sha != change.head_sha:
            # Before the fetch, which may be slow.
            self._leave(standing, "a newer commit was pushed")
            standing = None
        grants = self.checks.grants(change)
        pinned = self._outsider(pull, change, grants) or pin_change(
            self.workspace, self.github, pull, change, grants, tries
        )
        if pinned is None:
            self._retire(standing, "the change has left the merge queue")
            return
        inputs = inputs_digest(pinned)
        if standing and standing.check.inputs == inputs and not again:
            if standing.concluded and standing.check.grants != grants:
                self._retire(standing, "a maintainer has answered")
                subject = standing.check.subject
                self.checks.open(
                    Check(change=change, inputs=inputs, subject=subject, grants=grants)
                )
            return
        self._retire(standing, "a new check replaces this one")
        self._open(change, pinned, inputs, grants)

    def _read(self, event: PullChanged | QueueChanged) -> tuple[Pull, Change]:
        if isinstance(event, PullChanged):
            number = event.number
        elif queued := _QUEUE_REF.fullmatch(event.head_ref):
            number = int(queued[1])
        else:
            raise ValueError(f"{event.head_ref} names no pull request")
        pull = self.github.pull(event.repository, number)
        return pull, Change(
            event=event.model_copy(update={"installation": None}),
            number=number,
            head_sha=event.head_sha if isinstance(event, QueueChanged) else pull.head_sha,
            author_sha=pull.head_sha,
            draft=pull.draft,
        )

    def _why_not_checked(self, pull: Pull) -> str | None:
        if not pull.open:
            return "the pull request is closed"
        if not self._gated(pull.base_branch, pull.default_branch):
            return "the base branch is not gated"
        return None

    def _outsider(self, pull: Pull, change: Change, grants: tuple[Grant, ...]) -> Obstacle | None:
        # Only someone with write access can put a change in the merge queue.
        queued = isinstance(change.event, QueueChanged)
        if queued or conclusions.granted(grants, conclusions.RUN, change.author_sha):
            return None
        if not pull.from_fork and self.github.can_write(change.repository, pull.author):
            return None
        source = "a fork" if pull.from_fork else "an author without write access"
        advice = f"Someone with write access must press '{conclusions.RUN.label}' for each commit."
        return Obstacle(kind="outsider", message=f"This comes from {source}. {advice}")

    def _leave(self, standing: CurrentCheck | None, reason: str) -> None:
        """GitHub shows a commit's newest check, so any other change on it must speak again."""
        if standing:
            self.checks.retire(standing, reason)
            left = standing.check.change
            for other in self.checks.standing(repository=left.repository):
                if other.check.change.head_sha == left.head_sha:
                    self._renew(other, "a new check replaces this one")

    def _retire(self, standing: CurrentCheck | None, reason: str) -> None:
        if standing:
            self.checks.retire(standing, reason)

    def _open(
        self, change: Change, pinned: Plan | Obstacle, inputs: str, grants: tuple[Grant, ...]
    ) -> None:
        store = self.workspace.store
        subject = history.start(store, pinned).id if isinstance(pinned, Plan) else pinned
        check = Check(change=change, inputs=inputs, subject=subject, grants=grants)
        self.checks.open(check)
        where = {"repository": change.repository, "ref": change.ref, "commit": change.head_sha}
        log.info("a check was opened", extra={"check": check.key, **where})
