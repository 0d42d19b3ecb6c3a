"""Stored checks and grants. A check and its message to GitHub change in one transaction."""

import threading
import time
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from gatekeeper.check import history
from gatekeeper.check.history import Report
from gatekeeper.github.check_runs import CheckState
from gatekeeper.service import conclusions, outbox
from gatekeeper.service.changes import CHECK_NAME, Change, Check, Grant, Obstacle
from gatekeeper.service.links import Signer, link_to
from gatekeeper.store.store import Store
from gatekeeper.store.tables import checks, grants
from gatekeeper.values import digest

REPLACED = "a new check replaces this one"
_COVER = "outdated-"

_replacing = threading.Lock()


@dataclass(frozen=True)
class CurrentCheck:
    """A change's newest check."""

    check: Check
    offers: dict[str, str] | None
    """The scope of each button that it shows. It is None until the check concludes."""

    @property
    def concluded(self) -> bool:
        return self.offers is not None

    @property
    def may_pass(self) -> bool:
        """Whether it has passed, or could before anyone acts. A pass offers no button."""
        return not (self.offers or self.check.change.draft or self.check.is_placeholder)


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

    def of(self, change: Change) -> CurrentCheck | None:
        return next(iter(self.standing(repository=change.repository, ref=change.ref)), None)

    def unconcluded(self) -> list[Check]:
        return [it.check for it in self.standing(offers=None) if not it.check.is_placeholder]

    def open(self, check: Check) -> None:
        """Replaces the change's present check. A placeholder's check run is reused."""
        with _replacing:
            standing = self.of(check.change)
            if standing and standing.check.is_placeholder:
                kept = {"key": standing.check.key, "warnings": standing.check.warnings}
                self.revise(check.model_copy(update=kept))
            else:
                self._replace(standing, REPLACED, check, conclusions.QUEUED)

    def answer(self, asked: Check, check: Check) -> None:
        """Shows the same run under new grants, unless it has been withdrawn meanwhile."""
        with _replacing:
            if standing := self._still(asked):
                self._replace(standing, "a maintainer has answered", check, conclusions.QUEUED)

    def withdraw(self, check: Check, reason: str, warnings: tuple[str, ...] = ()) -> None:
        """Replaces the check with a placeholder, unless it has been replaced already."""
        with _replacing:
            if standing := self._still(check):
                self._hold_place(standing, check.change, reason, warnings)

    def cover(self, change: Change) -> None:
        """Hides any check that the commit got for another pull request or another base."""
        with _replacing:
            standing = self.of(change)
            if standing and standing.check.change.base_branch in ("", change.base_branch):
                return
            with self.store.db.connect() as connection:
                shown = outbox.names_on(connection, change.repository, change.head_sha)
            if CHECK_NAME in shown.values():
                self._hold_place(standing, change, "its base may be another now")

    def distrust_all(self) -> None:
        """Has each check replaced when its change is next read, even if nothing differs."""
        for standing in self.standing():
            self.revise(standing.check.model_copy(update={"inputs": ""}))

    def revise(self, check: Check) -> None:
        with self.store.db.begin() as connection:
            this = checks.update().filter_by(key=check.key)
            connection.execute(this.values(body=check.model_dump_json()))

    def show(self, check: Check, state: CheckState) -> None:
        with self.store.db.begin() as connection:
            if _update_unconcluded(connection, check, current=True):
                outbox.post(connection, _check_run(check), self._linked(check, state))

    def conclude(self, check: Check, outcome: Report | Obstacle) -> None:
        ending, change = conclusions.ending(check, outcome), check.change
        place = change.repository, change.head_sha
        with self.store.db.connect() as connection:
            earlier = set(outbox.names_on(connection, *place).values())
        source: object = check.key
        if isinstance(outcome, Report):
            # Gates' keys follow from the run, so that pressing a button does not post them again.
            source = outcome.run, history.get(self.store, outcome.run).created_at
        gates = {
            outbox.CheckRun(digest(source, name), *place, name): state
            for name, state in conclusions.gate_states(outcome, earlier).items()
        }
        with self.store.db.begin() as connection:
            if _update_unconcluded(connection, check, offers=to_json(ending.offers).decode()):
                for check_run, state in {_check_run(check): ending.state, **gates}.items():
                    outbox.post(connection, check_run, self._linked(check, state))

    def retire(self, change: Change, reason: str) -> None:
        with _replacing:
            if standing := self.of(change):
                with self.store.db.begin() as connection:
                    _retire(connection, standing.check, reason)
                self._stop_games(standing.check)

    def grant(self, change: Change, grant: Grant) -> None:
        pull = {"repository": change.repository, "number": change.number}
        self.store.insert_once(grants, **pull, **dict(grant), created_at=time.time())

    def grants(self, change: Change) -> tuple[Grant, ...]:
        query = sa.select(*grants.c["button", "scope", "login"]).order_by(grants.c.created_at)
        with self.store.db.connect() as connection:
            mine = query.filter_by(repository=change.repository, number=change.number)
            return tuple(Grant(**row) for row in connection.execute(mine).mappings())

    def _still(self, check: Check) -> CurrentCheck | None:
        return next(iter(self.standing(key=check.key)), None)

    def _hold_place(
        self,
        standing: CurrentCheck | None,
        change: Change,
        reason: str,
        warnings: tuple[str, ...] = (),
    ) -> None:
        outdated = Obstacle(kind="outdated", message=reason)
        check = Check(change=change, inputs="", subject=outdated, grants=(), warnings=warnings)
        self._replace(standing, reason, check, conclusions.outdated(reason))

    def _replace(
        self, standing: CurrentCheck | None, reason: str, check: Check, state: CheckState
    ) -> None:
        change = check.change
        passed = standing.concluded and standing.may_pass if standing else check.is_placeholder
        row = {"key": check.key, "repository": change.repository, "ref": change.ref}
        with self.store.db.begin() as connection:
            if standing:
                _retire(connection, standing.check, reason)
            connection.execute(
                checks.insert(), row | {"body": check.model_dump_json(), "current": True}
            )
            outbox.post(connection, _check_run(check), self._linked(check, state), urgent=passed)
            if not standing or standing.check.subject != check.subject:
                _outdate_gates(connection, change)
        if standing:
            self._stop_games(standing.check)

    def _stop_games(self, check: Check) -> None:
        if isinstance(check.subject, int) and not history.get(self.store, check.subject).report:
            history.cancel(self.store, check.subject)

    def _linked(self, check: Check, state: CheckState) -> CheckState:
        """Adds a link, as GitHub would otherwise send the reader to the App's sign-in page."""
        link = link_to(self.signer, check.subject) or check.change.page
        return state.model_copy(update={"details_url": link})


def _retire(connection: sa.Connection, check: Check, reason: str) -> None:
    """Cancels the check. A conclusion that has not yet reached GitHub is taken back."""
    connection.execute(checks.update().filter_by(key=check.key).values(current=False))
    outbox.post(connection, _check_run(check), conclusions.cancelled(reason))


def _outdate_gates(connection: sa.Connection, change: Change) -> None:
    """Covers the result of each gate on the commit, which would stay green until a run ends."""
    place = change.repository, change.head_sha
    shown = outbox.names_on(connection, *place)
    for name in sorted(set(filter(conclusions.is_gate_check, shown.values()))):
        results = sorted(key for key in shown if shown[key] == name and _COVER not in key)
        # The key follows from the results, so that they are covered only once.
        cover = outbox.CheckRun(_COVER + digest(results)[:32], *place, name)
        state = conclusions.GATE_OUTDATED.model_copy(update={"details_url": change.page})
        outbox.post(connection, cover, state)


def _check_run(check: Check) -> outbox.CheckRun:
    return outbox.CheckRun(check.key, check.change.repository, check.change.head_sha, CHECK_NAME)


def _update_unconcluded(connection: sa.Connection, check: Check, **values: object) -> bool:
    """The update locks the row, so a run that ends cannot overtake the push that retires it."""
    update = checks.update().filter_by(key=check.key, current=True, offers=None)
    return bool(connection.execute(update.values(**values)).rowcount)
