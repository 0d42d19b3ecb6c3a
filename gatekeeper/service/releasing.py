"""From a merged pull request to a release."""

import logging
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from gatekeeper.arena.building import build_all
from gatekeeper.arena.pinned import Bot
from gatekeeper.change.git import GitError
from gatekeeper.change.plan import Plan
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history
from gatekeeper.check.history import Run
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.protocol import Game
from gatekeeper.github import mirror
from gatekeeper.github.app import GitHubApp, Pull
from gatekeeper.jobs.background import Failures, excused
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.loop import Loop, Progress
from gatekeeper.policy.model import TrialRule
from gatekeeper.releases import recording
from gatekeeper.releases.naming import bot_at
from gatekeeper.releases.recording import RECENT_RUNS, Version, is_released
from gatekeeper.releases.release import releases_of
from gatekeeper.service.checks import Checks
from gatekeeper.service.workspaces import workspace_at
from gatekeeper.store.store import Store
from gatekeeper.store.tables import merges
from gatekeeper.values import Value, digest

log = logging.getLogger(__name__)


class Merge(Value):
    repository: str
    number: int
    commit: str
    merged_at: str
    clone_url: str
    failures: Failures = Failures()


def note_merge(store: Store, repository: str, pull: Pull) -> None:
    """Stores a merge to be released later, so that its build holds up no other event."""
    if pull.merge_sha and pull.base_branch == pull.default_branch:
        merge = Merge(
            repository=repository,
            number=pull.number,
            commit=pull.merge_sha,
            merged_at=pull.merged_at,
            clone_url=pull.clone_url,
        )
        store.insert_once(
            merges, repository=repository, number=pull.number, body=merge.model_dump_json()
        )


@dataclass(frozen=True)
class Releasing:
    workspace: Workspace
    github: GitHubApp
    executor: Executor
    recorded: Callable[[], None]
    stopping: threading.Event

    def release_merges(self) -> None:
        """Releases merges in their order. One that fails holds up only its own repository."""
        for repository in {merge.repository for merge in self._noted()}:
            if self._noted(repository=repository)[0].failures.due(self._retry_seconds):
                with excused("earlier merges were not looked for", repository=repository):
                    self._note_unheard(repository)
                for merge in self._noted(repository=repository):
                    if not self._settle(merge):
                        break

    @property
    def _retry_seconds(self) -> float:
        return self.workspace.settings.retry_seconds

    def _noted(self, **columns: str) -> list[Merge]:
        with self.workspace.store.db.connect() as connection:
            rows = connection.execute(merges.select().filter_by(**columns))
            noted = [Merge.model_validate_json(row.body) for row in rows]
        return sorted(noted, key=lambda merge: merge.merged_at)

    def _note_unheard(self, repository: str) -> None:
        """Finds merges whose webhooks are late or lost, because they may have come first."""
        store = self.workspace.store
        for standing in Checks(store).standing(repository=repository):
            note_merge(
                store, repository, self.github.pull(repository, standing.check.change.number)
            )

    def _settle(self, merge: Merge) -> bool:
        """Tries to release the merge. Returns whether it is now released or given up."""
        store, key = self.workspace.store, {"repository": merge.repository, "number": merge.number}
        if not merge.failures.due(self._retry_seconds):
            return False
        try:
            self._release(merge)
        except Exception as error:
            merge = merge.model_copy(update={"failures": merge.failures.one_more()})
            about = {**_named(merge), "cause": repr(error)}
            lasting = isinstance(error, BadInput) and not isinstance(error, GitError)
            if not lasting and merge.failures.next_try(self._retry_seconds):
                log.warning("a merge is not released yet", extra=about)
                store.replace(merges, [key | {"body": merge.model_dump_json()}])
                return False
            log.error("a merge is given up; see `gatekeeper trial record`", extra=about)
        with store.db.begin() as connection:
            connection.execute(merges.delete().filter_by(**key))
        return True

    def _release(self, merge: Merge) -> None:
        workspace = self.workspace
        known = releases_of(workspace.store, merge.repository)
        # Releases have their own copy, so that they never wait for a check's fetch.
        folder = workspace.settings.home / "releases" / digest(merge.repository)[:16]
        mirror.fetch(folder, merge.clone_url, self.github.token(merge.repository), merge.number)
        with mirror.read(folder) as repository:
            if is_released(repository, known, merge.commit):
                return
            workspace = workspace_at(workspace, merge.repository, repository, merge.commit)
            bot = bot_at(workspace.pinner, repository, merge.commit)
            main_line = repository.first_parents(merge.commit)
        runs = self._runs_of(merge, bot, main_line)
        run = next((run for run in runs if recording.vouches(workspace, run)), None)
        rule = runs[0].plan.terms.policy.trial if runs else known[-1].rule if known else TrialRule()
        baseline = runs and runs[0].plan.baseline
        # A baseline that no pull request brought is released first, to be the predecessor.
        if isinstance(baseline, Bot) and baseline.code not in {r.bot.code for r in known}:
            with suppress(BadInput):
                earlier = self._built(workspace.game, baseline)
                recording.record(workspace, merge.repository, earlier, None, rule)
        version = replace(self._built(workspace.game, bot), commit=merge.commit, pull=merge.number)
        if release := recording.record(workspace, merge.repository, version, run, rule):
            log.info("a release was recorded", extra={**_named(merge), "release": release.name})
            self.recorded()

    def _built(self, game: Game, bot: Bot) -> Version:
        def watch(_: Progress) -> None:
            if self.stopping.is_set():
                raise MachineFault("the service is stopping")

        [artifact] = Loop(self.executor, watch).run(build_all(game, [bot]))
        return Version(bot, artifact)

    def _runs_of(self, merge: Merge, bot: Bot, main_line: Collection[str]) -> list[Run]:
        """The pull request's runs against the default branch. Others judged another change."""
        runs = history.latest(self.workspace.store, RECENT_RUNS, merge.repository)
        own = (run for run in runs if run.plan.request.pull == merge.number)
        own = (run for run in own if run.plan.request.base_commit in main_line)
        return [run for run in own if _judges_main_bot(run.plan, bot)]


def _judges_main_bot(plan: Plan, main: Bot) -> bool:
    policy, candidate = plan.terms.policy, plan.candidate
    if policy.versions:
        return isinstance(candidate, Bot) and candidate.code == main.code
    return plan.folder not in policy.other_bots


def _named(merge: Merge) -> dict[str, object]:
    return {"repository": merge.repository, "pull": merge.number}
