"""What lands on a default branch without a pass gets a check on its commit.

Many teams push straight to it, and on GitHub's free plan a private repository can require no check.
"""

import logging
import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass

from pydantic import Field

from gatekeeper.arena.pinned import Bot, code_of
from gatekeeper.change.git import SHORT, GitError, Repository
from gatekeeper.change.landing import pin_landed, stood_before
from gatekeeper.change.plan import Plan, Request
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history, runner
from gatekeeper.check.history import Report
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Broken
from gatekeeper.github import mirror
from gatekeeper.github.app import GitHubApp
from gatekeeper.github.check_runs import CheckState
from gatekeeper.github.events import Landed
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.loop import Progress
from gatekeeper.releases.recording import RECENT_RUNS, bot_at
from gatekeeper.service import conclusions, outbox
from gatekeeper.service.changes import CHECK_NAME, Obstacle
from gatekeeper.service.judging import STORAGE_TROUBLE, Stopping
from gatekeeper.service.links import Signer
from gatekeeper.service.pinning import mirror_of
from gatekeeper.store.store import Store
from gatekeeper.store.tables import landings
from gatekeeper.studies import progress
from gatekeeper.studies.progress import Point
from gatekeeper.values import Value

LANDED_CHECK = f"{CHECK_NAME} (push)"
"""Not a pull request's name, or it would count for one whose head is this commit."""

log = logging.getLogger(__name__)


class Landing(Value):
    """One move of a default branch."""

    repository: str
    number: int
    commit: str
    page: str
    """The commit's, on GitHub."""
    subject: int | Obstacle | None
    """Its run, if it has one. None where it needs no check."""
    key: str = Field(default_factory=lambda: secrets.token_hex(16))


def latest(store: Store, limit: int | None = 1, **columns: object) -> list[Landing]:
    """The newest first."""
    query = landings.select().filter_by(**columns).order_by(landings.c.number.desc()).limit(limit)
    with store.db.connect() as connection:
        return [Landing.model_validate_json(row.body) for row in connection.execute(query)]


@dataclass(frozen=True)
class Landings:
    workspace: Workspace
    github: GitHubApp
    signer: Signer | None

    def look(self, event: Landed) -> None:
        """A repository is followed from its first push on, as the App may see many with no bot."""
        store, repository = self.workspace.store, event.repository
        folder = mirror_of(self.workspace, repository)
        last = next(iter(latest(store, repository=repository)), None)
        if not (last or event.pushed):
            return
        remote = self.github.remote(repository)
        mirror.fetch(folder, remote.clone_url, self.github.token(repository))
        with mirror.read(folder) as copy:
            tip = copy.find(f"refs/heads/{remote.default_branch}")
            if not tip or (last and last.commit == tip):
                return
            if not (last or copy.at(tip).folders_with(self.workspace.game.manifest)):
                return
            base = stood_before(copy, last.commit if last else event.before, tip)
            for commit in filter(None, [None if last else base, tip]):
                self._note_version(copy, repository, commit, remote.page)
            pinned = self._pin(copy, repository, remote.default_branch, base, tip) if base else None
        landing = Landing(
            repository=repository,
            number=last.number + 1 if last else 1,
            commit=tip,
            page=f"{remote.page}/commit/{tip}",
            subject=history.start(store, pinned).id if isinstance(pinned, Plan) else pinned,
        )
        self._save(landing, conclusions.QUEUED if pinned else None)

    def rerun(self, repository: str, commit: str) -> None:
        store = self.workspace.store
        concluded = latest(store, RECENT_RUNS, repository=repository, pending=False)
        for it in (it for it in concluded if it.commit == commit and it.subject):
            subject = it.subject
            if isinstance(subject, int):
                subject = history.start(store, history.get(store, subject).plan).id
            again = it.model_copy(update={"subject": subject, "key": secrets.token_hex(16)})
            self._save(again, conclusions.QUEUED)
            return

    def judge_next(self, executor: Executor, stopping: threading.Event) -> bool:
        """One at a time, so that a burst of pushes takes no more of the workers than one change."""
        if not (pending := latest(self.workspace.store, None, pending=True)):
            return False
        landing = pending[-1]
        with suppress(Stopping):
            try:
                outcome = self._outcome(landing, executor, stopping)
            except (Stopping, *STORAGE_TROUBLE):
                raise
            except Exception as error:
                log.exception("a run crashed", extra={"commit": landing.commit})
                outcome = Obstacle(kind="error", message=f"Gatekeeper crashed: {error!r}")
            self._save(landing, conclusions.landed(outcome))
        return not stopping.is_set()

    def _outcome(
        self, landing: Landing, executor: Executor, stopping: threading.Event
    ) -> Report | Obstacle:
        assert landing.subject
        if isinstance(landing.subject, Obstacle):
            return landing.subject

        def watch(_: Progress) -> None:
            if stopping.is_set():
                raise Stopping

        run = history.get(self.workspace.store, landing.subject)
        what = f"Run {run.id}: {run.plan.request.head}, against {run.plan.request.base}."
        self._save(landing, conclusions.running(what, None, executor.staffed))
        return run.report or runner.execute(run, self.workspace, executor, watch)

    def _pin(
        self, copy: Repository, repository: str, branch: str, base: str, tip: str
    ) -> Plan | Obstacle | None:
        request = Request(
            repository=repository,
            change=f"push to {branch}",
            base=f"{branch} at {base[:SHORT]}",
            head=f"{branch} at {tip[:SHORT]}",
            command=f"gatekeeper check --base {base[:SHORT]} --head {tip[:SHORT]}",
            base_commit=base,
        )
        try:
            plan = pin_landed(self.workspace, copy, base, tip, request)
        except GitError:
            raise
        except BadInput as error:
            return Obstacle(kind="bad input", message=str(error))
        if _has_passed(self.workspace.store, plan):
            return None
        # Whoever could push it needs nobody's approval.
        return plan.model_copy(update={"needs_approval": ()})

    def _note_version(self, copy: Repository, repository: str, commit: str, home: str) -> None:
        store = self.workspace.store
        try:
            bot = bot_at(self.workspace.pinner, copy, commit)
        except BadInput:
            return
        points = progress.points_of(store, repository)
        if not points or points[-1].bot.code != bot.code:
            [title] = copy.first_parents(f"{commit}^!").values()
            about = {"commit": commit, "title": title, "home": home, "bot": bot}
            progress.save(store, Point(repository=repository, number=len(points), **about))

    def _save(self, landing: Landing, state: CheckState | None) -> None:
        """With the message to GitHub, in one transaction."""
        key = {"repository": landing.repository, "number": landing.number}
        row = {"pending": bool(state and not state.conclusion), "body": landing.model_dump_json()}
        run = outbox.CheckRun(landing.key, landing.repository, landing.commit, LANDED_CHECK)
        subject = landing.subject
        link = self.signer.link(subject) if self.signer and isinstance(subject, int) else None
        with self.workspace.store.db.begin() as connection:
            connection.execute(landings.delete().filter_by(**key))
            connection.execute(landings.insert(), key | row)
            if state:
                linked = state.model_copy(update={"details_url": link or landing.page})
                outbox.post(connection, run, linked)


def _has_passed(store: Store, plan: Plan) -> bool:
    """Whether passes lead from the bot that stood before to the one that has landed.

    It may take several, where merges come together. One against another bot, or under other
    rules, is of no use, and nor is one that a later run of the same two bots has overturned.
    """
    edits_frozen = any(code_of(it.before) != code_of(it.after) for it in plan.releases)
    if isinstance(plan.proposed, Broken) or edits_frozen:
        return False
    runs = history.latest(store, RECENT_RUNS, plan.request.repository)
    runs = [it for it in runs if it.state in ("pass", "fail") and not it.plan.request.only]
    built = {
        each.bot.code for it in runs if it.state == "pass" for each in it.plan.edited_opponents
    }
    if any(it.bot.code not in built for it in plan.edited_opponents):
        return False
    if plan.untouched:
        return True
    verdicts: dict[tuple[str, str], str] = {}
    for run in runs:
        if run.plan.terms.digest == plan.terms.digest and not run.plan.untouched:
            arms = code_of(run.plan.baseline), code_of(run.plan.candidate)
            verdicts.setdefault(arms, run.state)
    passes = [arms for arms, verdict in verdicts.items() if verdict == "pass"]
    reached, found = set[str](), {code_of(plan.baseline)}
    while found:
        reached |= found
        found = {after for before, after in passes if before in found} - reached
    return isinstance(plan.candidate, Bot) and plan.candidate.code in reached
