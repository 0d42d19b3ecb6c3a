"""Following the ladder, and showing each trial as a check and a comment."""

import logging
from dataclasses import dataclass

from gatekeeper.change.workspace import Workspace
from gatekeeper.errors import BadInput
from gatekeeper.github.app import GitHubApp, GitHubError
from gatekeeper.github.check_runs import CheckState, Conclusion
from gatekeeper.jobs.background import Failures, excused
from gatekeeper.releases.ladder.control import look
from gatekeeper.releases.release import Release, known_as, repositories
from gatekeeper.releases.trial import History, Trial
from gatekeeper.report.trial import render_markdown
from gatekeeper.service import outbox
from gatekeeper.service.links import Signer
from gatekeeper.store.repositories import key_of
from gatekeeper.store.tables import trial_posts
from gatekeeper.values import Value, digest

CHECK_NAME = "gatekeeper trial"
COMMENT_SECRET = "comments"

log = logging.getLogger(__name__)


class Post(Value):
    """What GitHub has been told of a release."""

    check: int = 0
    """Counts the check runs. A conclusion is final, so any news after it needs a new one."""
    concluded: str | None = None
    """A digest of what that conclusion rests on."""
    checked: str | None = None
    commented: str | None = None
    """These two are digests of the texts of the check and of the comment."""
    failures: Failures = Failures()
    """The failures to post the present text as the comment."""


@dataclass(frozen=True)
class Trials:
    workspace: Workspace
    github: GitHubApp
    signer: Signer | None

    def __post_init__(self) -> None:
        if (settings := self.workspace.settings).ladder_key:
            settings.require("ladder_url", "It is the contest site's address, with https://.")
            settings.require("ladder_repository", "It is the OWNER/NAME whose bot the key is for.")

    def follow(self) -> None:
        settings = self.workspace.settings
        if settings.ladder_key and settings.ladder_repository:
            with excused("the ladder is not followed"):
                repository = self._repository(settings.ladder_repository)
                for news in look(self.workspace, repository, act=True):
                    log.warning("news of the ladder", extra={"news": news})
        for repository in repositories(self.workspace.store):
            history = History.read(self.workspace.store, repository)
            for release in history.releases:
                # A team with no ladder hears only of a release that is in doubt.
                if release.commit and release.pull and (_followed(history) or release.doubt):
                    with excused("a trial is not shown", repository=repository, pull=release.pull):
                        self._show(history, release, release.commit, release.pull)

    def _repository(self, typed: str) -> str:
        """GitHub is asked only until the name is known, so that its outages delay no rollback."""
        store = self.workspace.store
        if key := key_of(store, typed) or known_as(typed, repositories(store)):
            return key
        installed = self.github.repositories()
        if key := key_of(store, typed) or known_as(typed, installed):
            return key
        raise BadInput(f"The App is not installed on {typed}. Check GATEKEEPER_LADDER_REPOSITORY.")

    def _show(self, history: History, release: Release, commit: str, pull: int) -> None:
        store, place = self.workspace.store, release.repository
        post = self._post_of(release)
        old = release not in history.releases[-2:] and release != history.active
        retry_seconds = self.workspace.settings.retry_seconds
        given_up = post.failures.next_try(retry_seconds) is None
        if old and post.concluded and (post.commented == post.checked or given_up):
            return
        trial = history.trial(release)
        link = self.signer.trial_link(release) if self.signer else None
        state = _check_state(trial, _followed(history), link)
        text = digest(state)
        if text != post.checked:
            grounds = digest(state.conclusion, trial.state, trial.alerts, release.rolled_back_to)
            check = post.check + (post.concluded not in (None, grounds))
            run = outbox.CheckRun(
                digest(release.created_at, commit, check), place, commit, CHECK_NAME
            )
            with store.db.begin() as connection:
                outbox.post(connection, run, state)
            concluded = grounds if state.conclusion else None
            post = self._save(
                release, post, check=check, concluded=concluded, checked=text, failures=Failures()
            )
        if text != post.commented and post.failures.due(retry_seconds):
            # The marker is secret until it is posted, so nobody can pass a comment off as ours.
            marker = f"<!-- {digest(store.secret(COMMENT_SECRET), place, pull)} -->"
            try:
                self.github.set_comment(place, pull, marker, state.summary)
            except GitHubError as error:
                log.warning("a comment was not posted", extra={"pull": pull, "cause": str(error)})
                self._save(release, post, failures=post.failures.one_more())
            else:
                self._save(release, post, commented=text, failures=Failures())

    def _post_of(self, release: Release) -> Post:
        query = trial_posts.select().filter_by(repository=release.repository, number=release.number)
        with self.workspace.store.db.connect() as connection:
            row = connection.execute(query).first()
        return Post.model_validate_json(row.body) if row else Post()

    def _save(self, release: Release, post: Post, **changes: object) -> Post:
        post = post.model_copy(update=changes)
        key = {"repository": release.repository, "number": release.number}
        self.workspace.store.replace(trial_posts, [key | {"body": post.model_dump_json()}])
        return post


def _followed(history: History) -> bool:
    return bool(history.ladder.polled_at or history.battles)


def _check_state(trial: Trial, followed: bool, link: str | None) -> CheckState:
    # With no ladder no battle will ever come, and only the release's doubt is left to act on.
    conclusion = _conclusion(trial) if followed else "action_required"
    output = render_markdown(trial, link)
    return CheckState(
        status="completed" if conclusion else "in_progress",
        conclusion=conclusion,
        title=output.title,
        summary=output.summary,
        details_url=link,
    )


def _conclusion(trial: Trial) -> Conclusion | None:
    if trial.state == "clearly below":
        return "failure"
    if trial.alerts:
        return "action_required"
    if trial.state == "no drop detected":
        return "success"
    return "cancelled" if trial.over else None
