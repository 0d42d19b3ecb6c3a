"""Events that are stored and not yet handled."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from gatekeeper.github.events import EVENT, Event
from gatekeeper.jobs.background import GIVE_UP_SECONDS, backoff
from gatekeeper.store.store import Store
from gatekeeper.store.tables import inbox

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inbox:
    store: Store
    retry_seconds: float

    def receive(self, event: Event, delivery: str) -> None:
        """A webhook. GitHub sends one again under the same name, and that changes nothing."""
        self._add(event, delivery)

    def remind(self, event: Event) -> None:
        """The service's own prompt to look. It waits behind every webhook."""
        with self.store.db.connect() as connection:
            waiting = connection.scalar(_unhandled(event.model_dump_json()).limit(1))
        if not waiting:
            self._add(event, None)

    def handle_next(self, handle: Callable[[Event, int], None]) -> bool:
        """`handle` is also told how often the event has failed. Returns whether there was one."""
        due = inbox.select().where(inbox.c.due_at <= time.time())
        with self.store.db.connect() as connection:
            first = due.order_by(inbox.c.delivery.is_(None), inbox.c.id).limit(1)
            if not (row := connection.execute(first).first()):
                return False
            # One look at GitHub answers all the equal events that came before it.
            equal = connection.scalars(_unhandled(row.event)).all()
        due_at = None
        try:
            handle(EVENT.validate_json(row.event), row.tries)
        except Exception as error:
            log.warning("an event failed", extra={"event": row.event, "cause": repr(error)})
            if time.time() - row.created_at < GIVE_UP_SECONDS:
                due_at = time.time() + backoff(self.retry_seconds, row.tries)
        with self.store.db.begin() as connection:
            these = inbox.c.id.in_(equal)
            update = inbox.update().where(these)
            connection.execute(update.values(due_at=due_at, tries=row.tries + 1))
            # Only a webhook can come a second time.
            connection.execute(inbox.delete().where(these).filter_by(delivery=None, due_at=None))
        return True

    def _add(self, event: Event, delivery: str | None) -> None:
        now, body = time.time(), event.model_dump_json()
        self.store.insert_once(
            inbox, delivery=delivery, event=body, created_at=now, tries=0, due_at=now
        )


def _unhandled(event: str) -> sa.Select[int]:
    return sa.select(inbox.c.id).where(inbox.c.due_at.is_not(None), inbox.c.event == event)
