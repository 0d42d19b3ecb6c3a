"""Events that are stored and not yet handled."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from gatekeeper import clock
from gatekeeper.github.events import EVENT, Event, Pushed, Swept
from gatekeeper.jobs.background import Failures, is_due
from gatekeeper.store.store import Store
from gatekeeper.store.tables import inbox

PUSH, SWEEP, WEBHOOK, REMINDER = range(4)
"""Events are handled in this order, so that those which can take a pass away come first."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inbox:
    store: Store
    retry_seconds: float

    def receive(self, event: Event, delivery: str) -> None:
        """Stores a webhook's event. A second delivery with the same name is ignored."""
        self._add(event, delivery, WEBHOOK)

    def remind(self, event: Event) -> None:
        """Stores an event that the service raises itself, even if an equal one is being handled."""
        self._add(event, None, REMINDER)

    def handle_next(self, handle: Callable[[Event, int], None], pushes: bool = False) -> bool:
        """Handles the next event that is due, and returns whether there was one.

        `handle` is also told how often the event has failed. Pushes are handled separately, so
        that they never wait for a slow event.
        """
        lane = inbox.c.rank == PUSH if pushes else inbox.c.rank > PUSH
        due = inbox.select().where(lane, is_due(inbox.c.due_at, self.retry_seconds))
        with self.store.db.connect() as connection:
            first = due.order_by(inbox.c.rank, inbox.c.id).limit(1)
            if not (row := connection.execute(first).first()):
                return False
            # One look at GitHub answers all the equal events that came before it.
            unhandled = inbox.select().where(lane, inbox.c.due_at.is_not(None))
            equal = connection.execute(unhandled.filter_by(event=row.event)).all()
        tries, due_at = max(it.tries for it in equal), None
        try:
            handle(EVENT.validate_json(row.event), tries)
        except Exception as error:
            log.warning("an event failed", extra={"event": row.event, "cause": repr(error)})
            failures = Failures(count=tries, first_at=row.created_at).one_more()
            due_at = failures.next_try(self.retry_seconds)
        with self.store.db.begin() as connection:
            these = inbox.c.id.in_([it.id for it in equal])
            connection.execute(inbox.update().where(these).values(due_at=due_at, tries=tries + 1))
            # A webhook's row stays, to recognise a second delivery. A retry needs one reminder.
            spare = inbox.c.due_at.is_(None) | (inbox.c.id != row.id)
            connection.execute(inbox.delete().where(these, spare).filter_by(delivery=None))
        return True

    def _add(self, event: Event, delivery: str | None, rank: int) -> None:
        self.store.insert_once(
            inbox,
            delivery=delivery,
            event=event.model_dump_json(),
            rank={Pushed: PUSH, Swept: SWEEP}.get(type(event), rank),
            created_at=clock.now(),
            tries=0,
            due_at=0,
        )
