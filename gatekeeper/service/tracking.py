"""Measuring each default branch's progress while the workers are idle."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from gatekeeper.change.workspace import Workspace
from gatekeeper.errors import BadInput
from gatekeeper.github import mirror
from gatekeeper.github.check_runs import CheckState
from gatekeeper.jobs.background import excused
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.loop import Loop, Progress
from gatekeeper.releases.nominating import shipped
from gatekeeper.releases.trial import History
from gatekeeper.report.progress import render_markdown
from gatekeeper.service import landings, outbox
from gatekeeper.service.changes import CHECK_NAME
from gatekeeper.service.landings import Landing
from gatekeeper.service.links import Signer
from gatekeeper.service.pinning import mirror_of
from gatekeeper.service.workspaces import workspace_of
from gatekeeper.store import tables
from gatekeeper.studies import progress
from gatekeeper.studies.comparison import line_up
from gatekeeper.studies.progress import Assessment, Tracker
from gatekeeper.values import digest

PROGRESS_CHECK = f"{CHECK_NAME} (progress)"


class _GivingWay(Exception):
    """The games under way are withdrawn. Those that have finished are kept for the next turn."""


@dataclass
class Tracking:
    workspace: Workspace
    executor: Executor
    signer: Signer | None
    others_wait: Callable[[], bool]
    """Whether a pull request, or a command on someone's machine, wants the workers."""
    stopping: threading.Event
    _was_idle: bool = False

    def step(self) -> bool:
        """Plays progress games, once two calls in a row have found the workers idle."""
        idle = self.executor.staffed and not (self._must_give_way() or self.executor.all_wanted())
        rested, self._was_idle = self._was_idle and idle, idle
        if not (rested and self.workspace.settings.progress_twins):
            return False
        with self.workspace.store.db.connect() as connection:
            followed = connection.scalars(sa.select(tables.progress.c.repository).distinct()).all()
        advanced = False
        for repository in followed:
            with excused("progress is not measured", repository=repository), suppress(_GivingWay):
                advanced |= self._advance(repository)
        return advanced

    def _must_give_way(self) -> bool:
        pushes = landings.latest(self.workspace.store, pending=True)
        return self.stopping.is_set() or bool(pushes) or self.others_wait()

    def _advance(self, repository: str) -> bool:
        workspace, store = workspace_of(self.workspace, repository), self.workspace.store
        # The tip is read first, so that it is never newer than the points.
        tips, points = (
            landings.latest(store, repository=repository),
            progress.points_of(store, repository),
        )
        if not tips:
            return False
        if assessment := points[-1].assessment:
            self._show(tips[0], assessment)
        releases = shipped(History.read(store, repository))
        if not (point := progress.due(points, releases)):
            return False
        with mirror.read(mirror_of(workspace, repository)) as copy:
            try:
                terms = workspace.reader(copy.at).working(copy.at(tips[0].commit))
            except BadInput:
                # The push that broke the policy has a check that says so.
                return False
        game, terms = workspace.pinner_of(terms).game, terms.model_copy(update={"opponents": ()})
        twins = workspace.settings.progress_twins
        tracker = Tracker(game, terms, twins, partial(line_up, game, terms))

        def watch(_: Progress) -> None:
            if self._must_give_way():
                raise _GivingWay

        progress.save(
            store, Loop(self.executor, watch).run(tracker.advance(point, points, releases))
        )
        return True

    def _show(self, tip: Landing, assessment: Assessment) -> None:
        output = render_markdown(assessment)
        link = self.signer.progress_link(tip.repository) if self.signer else None
        state = CheckState(
            conclusion="failure" if assessment.fall else "success",
            title=output.title,
            summary=output.summary,
            details_url=link or tip.page,
        )
        key = digest(tip.repository, tip.commit, assessment)
        with self.workspace.store.db.begin() as connection:
            outbox.post(
                connection, outbox.CheckRun(key, tip.repository, tip.commit, PROGRESS_CHECK), state
            )
