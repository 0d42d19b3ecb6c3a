"""What lands on a default branch without a pass gets a check on its commit.

Many teams push straight to it, and on GitHub's free plan a private repository can require no check.
"""

import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass

from pydantic import Field

from gatekeeper.arena.pinned import Bot, code_of
from gatekeeper.change.git import SHORT, GitError, Repository
from gatekeeper.change.landing import pin_each_landed, stood_before
from gatekeeper.change.plan import Plan, Request
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history, runner
from gatekeeper.check.history import Report, Run
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Broken
from gatekeeper.github import mirror
from gatekeeper.github.app import GitHubApp
from gatekeeper.github.check_runs import CheckState
from gatekeeper.github.events import Landed
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.loop import Progress
from gatekeeper.reading.document import InvalidFile
from gatekeeper.releases.naming import bot_at
from gatekeeper.releases.recording import RECENT_RUNS
from gatekeeper.service import conclusions, outbox
from gatekeeper.service.changes import CHECK_NAME, Obstacle
from gatekeeper.service.judging import Stopping, outcome_of
from gatekeeper.service.links import Signer, link_to
from gatekeeper.service.pinning import mirror_of
from gatekeeper.service.workspaces import workspace_at, workspace_of
from gatekeeper.store.store import Store
from gatekeeper.store.tables import landings
from gatekeeper.studies import progress
from gatekeeper.studies.progress import Point
from gatekeeper.values import Value

LANDED_CHECK = f"{CHECK_NAME} (push)"
"""The name differs from a pull request's check, or it would count for one on the same commit."""


class Landing(Value):
    """One move of a default branch."""

    repository: str
    number: int
    commit: str
    page: str
    """The address of the commit on GitHub."""
    subject: int | Obstacle | None
    """The number of its run, the reason why it has none, or None if it needs no check."""
    key: str = Field(default_factory=lambda: secrets.token_hex(16))
    bot: str | None = None
    """The bot's folder, where the move has edited several. Each then has a landing of its own."""

    @property
    def check_name(self) -> str:
        return f"{LANDED_CHECK} / {self.bot}" if self.bot else LANDED_CHECK


def latest(store: Store, limit: int | None = 1, **columns: object) -> list[Landing]:
    """The stored landings, newest first."""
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
            if not (last or self._has_bot(copy, repository, tip)):
                return
            base = stood_before(copy, last.commit if last else event.before, tip)
            for commit in filter(None, [None if last else base, tip]):
                self._note_version(copy, repository, commit, remote.page)
            pinned = self._pin(copy, repository, remote.default_branch, base, tip) if base else []
        page, moves = f"{remote.page}/commit/{tip}", []
        unjudged = [it for it in pinned if isinstance(it, Obstacle) or not _has_passed(store, it)]
        for number, it in enumerate(unjudged or [None], last.number + 1 if last else 1):
            subject = history.start(store, it).id if isinstance(it, Plan) else it
            bot = it.folder if isinstance(it, Plan) and len(pinned) > 1 else None
            moves.append(
                Landing(
                    repository=repository,
                    number=number,
                    commit=tip,
                    page=page,
                    subject=subject,
                    bot=bot,
                )
            )
        self._save(moves, conclusions.QUEUED if unjudged else None)

    def rerun(self, repository: str, commit: str) -> None:
        store = self.workspace.store
        concluded = latest(store, RECENT_RUNS, repository=repository, pending=False)
        newest = {it.bot: it for it in concluded[::-1] if it.commit == commit and it.subject}
        for it in newest.values():
            subject = it.subject
            if isinstance(subject, int):
                subject = history.start(store, history.get(store, subject).plan).id
            again = it.model_copy(update={"subject": subject, "key": secrets.token_hex(16)})
            self._save([again], conclusions.QUEUED)

    def judge_next(self, executor: Executor, stopping: threading.Event) -> bool:
        """Judges one landing at a time, so that a burst of pushes cannot take all the workers."""
        if not (pending := latest(self.workspace.store, None, pending=True)):
            return False
        landing = pending[-1]
        assert landing.subject

        def watch(_: Progress) -> None:
            if stopping.is_set():
                raise Stopping

        def execute(run: Run) -> Report:
            self._save([landing], conclusions.running(run, None, executor.staffed))
            return runner.execute(run, self.workspace, executor, watch)

        with suppress(Stopping):
            outcome = outcome_of(landing.subject, self.workspace, execute)
            self._save([landing], conclusions.landed(outcome))
        return not stopping.is_set()

    def _has_bot(self, copy: Repository, repository: str, commit: str) -> bool:
        try:
            game = workspace_at(self.workspace, repository, copy, commit).game
        except InvalidFile:
            return False
        return bool(copy.at(commit).folders_with(game.manifest))

    def _pin(
        self, copy: Repository, repository: str, branch: str, base: str, tip: str
    ) -> list[Plan | Obstacle]:
        request = Request(
            repository=repository,
            change=f"push to {branch}",
            base=f"{branch} at {base[:SHORT]}",
            head=f"{branch} at {tip[:SHORT]}",
            command=f"gatekeeper check --base {base[:SHORT]} --head {tip[:SHORT]}",
            base_commit=base,
        )
        try:
            plans = pin_each_landed(
                workspace_of(self.workspace, repository), copy, base, tip, request
            )
        except GitError:
            raise
        except BadInput as error:
            return [Obstacle(kind="bad input", message=str(error))]
        # Whoever could push it needs nobody's approval.
        return [plan.model_copy(update={"needs_approval": ()}) for plan in plans]

    def _note_version(self, copy: Repository, repository: str, commit: str, home: str) -> None:
        store = self.workspace.store
        try:
            bot = bot_at(
                workspace_at(self.workspace, repository, copy, commit).pinner, copy, commit
            )
        except BadInput:
            return
        points = progress.points_of(store, repository)
        if not points or points[-1].bot.code != bot.code:
            [title] = copy.first_parents(f"{commit}^!").values()
            about = {"commit": commit, "title": title, "home": home, "bot": bot}
            progress.save(store, Point(repository=repository, number=len(points), **about))

    def _save(self, moves: list[Landing], state: CheckState | None) -> None:
        """Stores the landings and their messages to GitHub in one transaction."""
        pending = bool(state and not state.conclusion)
        links = [link_to(self.signer, it.subject) or it.page for it in moves]
        with self.workspace.store.db.begin() as connection:
            for it, link in zip(moves, links, strict=True):
                key = {"repository": it.repository, "number": it.number}
                row = {"pending": pending, "body": it.model_dump_json()}
                connection.execute(landings.delete().filter_by(**key))
                connection.execute(landings.insert(), key | row)
                if state:
                    run = outbox.CheckRun(it.key, it.repository, it.commit, it.check_name)
                    outbox.post(connection, run, state.model_copy(update={"details_url": link}))


def _has_passed(store: Store, plan: Plan) -> bool:
    """Whether a chain of passes leads from the earlier bot to the one that has landed.

    The chain has several links where merges arrive together. A pass does not count if it was
    under other rules, or if a later run of the same two bots has overturned it.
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
