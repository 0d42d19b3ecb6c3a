"""From an event to the check that a change should have now.

Handling an event twice, late or out of order does no harm: each time, the change is read afresh
from GitHub, and its check is replaced only if something that decides it is different.
"""

import logging
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from gatekeeper.change.git import GitError
from gatekeeper.change.plan import Plan
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history
from gatekeeper.github.app import GitHubApp, Pull
from gatekeeper.github.events import (
    ButtonPressed,
    Event,
    Landed,
    PullChanged,
    Pushed,
    QueueChanged,
    RerunAsked,
    Swept,
)
from gatekeeper.jobs.background import excused
from gatekeeper.service import conclusions, merge_queue
from gatekeeper.service.bases import Bases
from gatekeeper.service.changes import Change, Check, Grant, Obstacle, inputs_digest
from gatekeeper.service.checks import REPLACED, Checks, CurrentCheck
from gatekeeper.service.inbox import Inbox
from gatekeeper.service.landings import Landings
from gatekeeper.service.pinning import PATIENT_TRIES, basis_at, pin_change
from gatekeeper.service.releasing import note_merge

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Triage:
    workspace: Workspace
    github: GitHubApp
    checks: Checks
    inbox: Inbox
    landings: Landings

    def handle_next(self) -> bool:
        return self.inbox.handle_next(self._handle)

    def handle_next_push(self) -> bool:
        return self.inbox.handle_next(self._handle, pushes=True)

    @property
    def _bases(self) -> Bases:
        return Bases(self.workspace, self.github, self.checks, self.inbox)

    def _handle(self, event: Event, tries: int) -> None:
        key = self.github.key_of(event.repository_id, event.repository, event.installation)
        if event.installation and not tries:
            self.github.installed(key, event.installation)
        ours = {"repository": key, "repository_id": None, "installation": None}
        match event := event.model_copy(update=ours):
            case PullChanged() | QueueChanged():
                self._look(event, tries)
            case Pushed():
                self._push(event)
            case Swept():
                self._remind_of_all(event.repository)
                self.inbox.remind(Landed(repository=event.repository, pushed=False))
            case Landed():
                self.landings.look(event)
            case RerunAsked():
                self._rerun(event, tries)
            case ButtonPressed():
                self._press(event, tries)

    def sweep(self) -> None:
        """Reads every repository again, because GitHub never resends a lost webhook."""
        for installation in self.github.installations():
            with excused("an installation was not swept", installation=installation):
                for repository in self.github.repositories_of(installation):
                    with excused("a repository was not swept", repository=repository):
                        self.inbox.remind(Swept(repository=repository))

    def start_over(self, reason: str) -> None:
        """Has every current check judged again, from the records that are left."""
        warning = f"This check replaces an earlier one, because {reason}."
        for standing in self.checks.standing():
            if isinstance(standing.check.subject, int):
                self._bases.renew(standing.check, "a worker was banned", (warning,))

    def _push(self, event: Pushed) -> None:
        """Any branch can matter, as a policy may name an opponent by it."""
        branch = event.ref.removeprefix("refs/heads/")
        if event.ref.startswith("refs/tags/") or self._gated(branch, event.default_branch):
            self.inbox.remind(Swept(repository=event.repository))
        if branch == event.default_branch:
            self.inbox.remind(Landed(repository=event.repository, pushed=True, before=event.before))
        if not merge_queue.pull_of(event.ref):
            self._bases.withdraw_outdated(event.repository, pushed=event.ref)

    def _gated(self, branch: str, default: str) -> bool:
        patterns = self.workspace.settings.gated_branches.split(",")
        return branch == default or any(fnmatchcase(branch, p.strip()) for p in patterns)

    def _remind_of_all(self, repository: str) -> None:
        # The push's handler did this too, but missed any check that was being pinned then.
        with excused("the bases were not compared", repository=repository):
            self._bases.withdraw_outdated(repository)
        numbers = self.github.open_pulls(repository)
        for number in numbers:
            self.inbox.remind(PullChanged(repository=repository, number=number))
        for standing in self.checks.standing(repository=repository):
            self.inbox.remind(standing.check.change.event)
        if numbers:
            with excused("the merge queue was not swept", repository=repository):
                for group in merge_queue.groups(self.workspace, repository):
                    self.inbox.remind(group)

    def _rerun(self, event: RerunAsked, tries: int) -> None:
        on_repository = self.checks.standing(repository=event.repository)
        asked = [s for s in on_repository if s.check.change.head_sha == event.head_sha]
        for standing in asked:
            self._look(standing.check.change.event, tries, again=standing.concluded)
        if not asked:
            self.landings.rerun(event.repository, event.head_sha)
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
        standing = self.checks.of(change)
        if reason := self._why_not_checked(pull):
            note_merge(self.workspace.store, event.repository, pull)
            self._leave(standing, reason)
            if standing and pull.merge_sha:
                # In case the webhook of its push is lost.
                self.inbox.remind(Swept(repository=event.repository))
            return
        # Old checks stop counting before the fetch, which may be slow.
        if standing and standing.check.change.head_sha != change.head_sha:
            self._leave(standing, "a newer commit was pushed")
        if isinstance(event, PullChanged):
            self.checks.cover(change)
        standing, grants = self.checks.of(change), self.checks.grants(change)
        pinned = self._outsider(pull, change, grants) or pin_change(
            self.workspace, self.github, pull, change, grants, tries
        )
        if pinned is None:
            early = isinstance(event, QueueChanged) and event.requested and not standing
            if early and tries < PATIENT_TRIES:
                raise GitError("GitHub does not serve the merge group's branch yet.")
            self.checks.retire(change, "the change has left the merge queue")
            return
        inputs, basis = inputs_digest(pinned), self._basis(change, pinned)
        if not standing or standing.check.inputs != inputs or again:
            self._open(change, pinned, inputs, basis, grants)
        elif standing.concluded and standing.check.grants != grants:
            subject = standing.check.subject
            check = Check(change=change, inputs=inputs, basis=basis, subject=subject, grants=grants)
            self.checks.answer(standing.check, check)
        elif (standing.check.change, standing.check.basis) != (change, basis):
            self.checks.revise(standing.check.model_copy(update={"change": change, "basis": basis}))

    def _basis(self, change: Change, pinned: Plan | Obstacle) -> str:
        base = pinned.request.base_commit if isinstance(pinned, Plan) else None
        # An outsider's change is not fetched, and a fetch may have failed.
        with suppress(GitError, OSError):
            return basis_at(self.workspace, change.repository, base or change.base_ref)
        return ""

    def _read(self, event: PullChanged | QueueChanged) -> tuple[Pull, Change]:
        number = (
            event.number if isinstance(event, PullChanged) else merge_queue.pull_of(event.head_ref)
        )
        if not number:
            raise ValueError(f"{event} names no pull request")
        if isinstance(event, QueueChanged):
            event = event.model_copy(update={"requested": False})
        pull = self.github.pull(event.repository, number)
        return pull, Change(
            event=event,
            number=number,
            head_sha=event.head_sha if isinstance(event, QueueChanged) else pull.head_sha,
            author_sha=pull.head_sha,
            draft=pull.draft,
            base_branch=pull.base_branch,
            page=pull.page,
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
        """Retires a check, and renews the others on its commit, as GitHub shows only the newest."""
        if standing:
            left = standing.check.change
            self.checks.retire(left, reason)
            for other in self.checks.standing(repository=left.repository):
                if other.check.change.head_sha == left.head_sha:
                    self._bases.renew(other.check, REPLACED)

    def _open(
        self,
        change: Change,
        pinned: Plan | Obstacle,
        inputs: str,
        basis: str,
        grants: tuple[Grant, ...],
    ) -> None:
        store = self.workspace.store
        subject = history.start(store, pinned).id if isinstance(pinned, Plan) else pinned
        check = Check(change=change, inputs=inputs, basis=basis, subject=subject, grants=grants)
        self.checks.open(check)
        where = {"repository": change.repository, "ref": change.ref, "commit": change.head_sha}
        log.info("a check was opened", extra={"check": check.key, **where})
