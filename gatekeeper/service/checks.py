"""Stored checks and grants. A check and its message to GitHub change in one transaction."""

import time
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from gatekeeper.check import history
from gatekeeper.check.history import Report
from gatekeeper.github.check_runs import CheckState
from gatekeeper.service import conclusions, outbox
from gatekeeper.service.changes import CHECK_NAME, Change, Check, Grant, Obstacle
from gatekeeper.service.links import Signer
from gatekeeper.store.store import Store
from gatekeeper.store.tables import checks, grants
from gatekeeper.values import digest


@dataclass(frozen=True)
class CurrentCheck:
    """A change's newest check."""

    check: Check
    offers: dict[str, str] | None

    @property
    def concluded(self) -> bool:
        return self.offers is not None


@dataclass(frozen=True)
class Checks:
    store: Store
    signer: Signer | None = None

    def standing(self, **columns: str | None) -> list[CurrentCheck]:
        with self.store.db.connect() as connection:
            return [
                CurrentCheck(
                    Check.model_validate_json(row.body), row.offers and from_json(row.offers)
                )
                for row in connection.execute(checks.select().filter_by(current=True, **columns))
            ]

    def unconcluded(self) -> list[Check]:
        return [standing.check for standing in self.standing(offers=None)]

    def open(self, check: Check) -> None:
        change = check.change
        row = {"key": check.key, "repository": change.repository, "ref": change.ref}
        with self.store.db.begin() as connection:
            connection.execute(
                checks.insert(), row | {"body": check.model_dump_json(), "current": True}
            )
            outbox.post(connection, _check_run(check), self._linked(check, conclusions.QUEUED))

    def show(self, check: Check, state: CheckState) -> None:
        with self.store.db.begin() as connection:
            if _update_unconcluded(connection, check, current=True):
                outbox.post(connection, _check_run(check), self._linked(check, state))

    def conclude(self, check: Check, outcome: Report | Obstacle) -> None:
        ending, change = conclusions.ending(check, outcome), check.change
        place = change.repository, change.head_sha
        with self.store.db.connect() as connection:
            earlier = outbox.names_on(connection, *place)
        source: object = check.key
        if isinstance(outcome, Report):
            # Named by the run, so that a check which only adds a grant posts them no second time.
            source = outcome.run, history.get(self.store, outcome.run).created_at
        gates = {
            outbox.CheckRun(digest(source, name), *place, name): state
            for name, state in conclusions.gate_states(outcome, earlier).items()
        }
        with self.store.db.begin() as connection:
            if _update_unconcluded(connection, check, offers=to_json(ending.offers).decode()):
                for check_run, state in {_check_run(check): ending.state, **gates}.items():
                    outbox.post(connection, check_run, self._linked(check, state))

    def retire(self, standing: CurrentCheck, reason: str) -> None:
        """Stops its games. A conclusion that GitHub has not yet heard of is taken back."""
        check = standing.check
        with self.store.db.begin() as connection:
            connection.execute(checks.update().filter_by(key=check.key).values(current=False))
            outbox.post(connection, _check_run(check), conclusions.cancelled(reason))
        if isinstance(check.subject, int) and not history.get(self.store, check.subject).report:
            history.cancel(self.store, check.subject)

    def grant(self, change: Change, grant: Grant) -> None:
        pull = {"repository": change.repository, "number": change.number}
        self.store.insert_once(grants, **pull, **dict(grant), created_at=time.time())

    def grants(self, change: Change) -> tuple[Grant, ...]:
        query = sa.select(*grants.c["button", "scope", "login"]).order_by(grants.c.created_at)
        with self.store.db.connect() as connection:
            mine = query.filter_by(repository=change.repository, number=change.number)
            return tuple(Grant(**row) for row in connection.execute(mine).mappings())

    def _linked(self, check: Check, state: CheckState) -> CheckState:
        if not (self.signer and isinstance(check.subject, int)):
            return state
        return state.model_copy(update={"details_url": self.signer.link(check.subject)})


def _check_run(check: Check) -> outbox.CheckRun:
    return outbox.CheckRun(check.key, check.change.repository, check.change.head_sha, CHECK_NAME)


def _update_unconcluded(connection: sa.Connection, check: Check, **values: object) -> bool:
    """It locks the row, so a run that ends cannot overtake the push that retires it."""
    update = checks.update().filter_by(key=check.key, current=True, offers=None)
    return bool(connection.execute(update.values(**values)).rowcount)
