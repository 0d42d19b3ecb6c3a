"""Messages for GitHub. Each is stored with its decision, and sent again until it arrives."""

import logging
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from gatekeeper import clock
from gatekeeper.github.app import GitHubApp, GitHubError
from gatekeeper.github.check_runs import CheckState
from gatekeeper.jobs.background import Failures, is_due
from gatekeeper.settings import Settings
from gatekeeper.store.store import Store
from gatekeeper.store.tables import check_runs, outbox

GIVE_UP_SECONDS = 14 * 24 * 3600
"""By then GitHub has marked an unfinished check as stale, which blocks a merge."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CheckRun:
    key: str
    """GitHub keeps it as the `external_id`, by which a run can be found again."""
    repository: str
    head_sha: str
    name: str


def post(connection: sa.Connection, run: CheckRun, state: CheckState, urgent: bool = False) -> None:
    """Stores a message in place of any unsent one of its status, unless the run has concluded.

    An urgent message takes a pass away, so it is sent before all others and with no pause.
    """
    completed = connection.scalar(
        sa.select(check_runs.c.completed).where(check_runs.c.key == run.key)
    )
    if completed:
        return
    if completed is None:
        connection.execute(check_runs.insert(), asdict(run))
    place = {"check_run": run.key, "status": state.status}
    connection.execute(outbox.delete().filter_by(**place))
    message = {"state": state.model_dump_json(), "urgent": urgent, "created_at": clock.now()}
    connection.execute(outbox.insert().values(**place, **message, tries=0, due_at=0))


def names_on(connection: sa.Connection, repository: str, head_sha: str) -> dict[str, str]:
    """The name of each check run that a commit has been given, by the run's key."""
    query = check_runs.select().filter_by(repository=repository, head_sha=head_sha)
    return {row.key: row.name for row in connection.execute(query)}


@dataclass
class Sender:
    store: Store
    github: GitHubApp
    settings: Settings
    _paused_until: float = 0

    def send_next(self) -> bool:
        if not (message := self._next()):
            return False
        state = CheckState.model_validate_json(message.state)
        try:
            github_id = self._send(message, state)
        except Exception as error:
            self._put_back(message, state, error)
            return True
        with self.store.db.begin() as connection:
            completed = state.status == "completed"
            _update_run(
                connection, message, github_id=github_id, in_doubt=False, completed=completed
            )
            sent = outbox.c.check_run == message.key if completed else outbox.c.id == message.id
            connection.execute(outbox.delete().where(sent))
        self._paused_until = clock.now() + self.settings.github_write_seconds
        return True

    def _next(self) -> sa.Row[Any] | None:
        """Messages for one name on one commit go in order, because the newest check counts."""
        joined = outbox.join(check_runs, outbox.c.check_run == check_runs.c.key)
        first, urgent = sa.func.min(outbox.c.id), sa.func.max(sa.cast(outbox.c.urgent, sa.Integer))
        lines = (
            sa.select(first.label("first"), urgent.label("urgent"))
            .select_from(joined)
            .group_by(*check_runs.c["repository", "head_sha", "name"])
            .subquery()
        )
        due = (
            sa.select(outbox.c.id, check_runs.c.repository)
            .select_from(joined.join(lines, lines.c.first == outbox.c.id))
            .where(is_due(outbox.c.due_at, self.settings.retry_seconds))
            .order_by(lines.c.urgent.desc(), outbox.c.id)
        )
        if clock.now() < self._paused_until:
            due = due.where(lines.c.urgent == 1)
        with self.store.db.connect() as connection:
            for number, repository in connection.execute(due).all():
                if not self.github.rate_limited(repository):
                    message = sa.select(joined).where(outbox.c.id == number)
                    return connection.execute(message).first()
        return None

    def _send(self, message: sa.Row[Any], state: CheckState) -> int:
        run = message.repository, message.head_sha, message.name, message.key
        github_id: int | None = message.github_id
        # Sending again could create a second check run, or double a conclusion's annotations.
        if message.in_doubt and (found := self.github.find_check(*run)):
            github_id, status = found
            if status == "completed":
                return github_id
        with self.store.db.begin() as connection:
            _update_run(connection, message, in_doubt=True)
        if github_id is None:
            return self.github.create_check(*run, state)
        self.github.update_check(message.repository, github_id, state)
        return github_id

    def _put_back(self, message: sa.Row[Any], state: CheckState, error: Exception) -> None:
        log.warning("a check was not posted", extra={"check": message.key, "cause": repr(error)})
        rejected = isinstance(error, GitHubError) and error.status == 422
        failures = Failures(count=message.tries, first_at=message.created_at).one_more()
        due_at = failures.next_try(self.settings.retry_seconds, GIVE_UP_SECONDS)
        this = outbox.c.id == message.id
        with self.store.db.begin() as connection:
            if due_at is None or (rejected and state == state.bare()):
                connection.execute(outbox.delete().where(this))
                return
            again = outbox.update().values(
                state=(state.bare() if rejected else state).model_dump_json(),
                tries=failures.count,
                due_at=due_at,
            )
            connection.execute(again.where(this))


def _update_run(connection: sa.Connection, message: sa.Row[Any], **values: object) -> None:
    connection.execute(check_runs.update().where(check_runs.c.key == message.key).values(**values))
