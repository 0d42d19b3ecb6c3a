"""Work that goes on for as long as the service does."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

import sqlalchemy as sa

from gatekeeper import clock
from gatekeeper.values import Value

POLL_SECONDS = 0.2
MOST_DOUBLINGS = 6
GIVE_UP_SECONDS = 24 * 3600

log = logging.getLogger(__name__)


def backoff(first: float, tries: int) -> float:
    return first * float(2 ** min(tries, MOST_DOUBLINGS))


def is_due(due_at: sa.ColumnElement[float], retry_seconds: float) -> sa.ColumnElement[bool]:
    """A time beyond the longest wait is due too, because a wrong clock has stored it."""
    now = clock.now()
    return (due_at <= now) | (due_at > now + backoff(retry_seconds, MOST_DOUBLINGS))


@contextmanager
def excused(message: str, **about: object) -> Iterator[None]:
    """Logs any failure of one item in a loop, so that the other items get their turn."""
    try:
        yield
    except Exception:
        log.exception(message, extra=about)


class Failures(Value):
    """An item's failures so far. It is tried again less and less often, and at last given up."""

    count: int = 0
    first_at: float = 0
    last_at: float = 0

    def one_more(self) -> "Failures":
        now = clock.now()
        return Failures(count=self.count + 1, first_at=self.first_at or now, last_at=now)

    def next_try(self, retry_seconds: float, patience: float = GIVE_UP_SECONDS) -> float | None:
        """When to try again, or None once the item has failed for longer than `patience`."""
        if self.last_at - self.first_at > patience:
            return None
        return self.last_at + backoff(retry_seconds, self.count - 1)

    def due(self, retry_seconds: float) -> bool:
        due_at = self.next_try(retry_seconds)
        return due_at is not None and not self.last_at <= clock.now() < due_at


class Repeating:
    """Calls `step` again and again: at once while it returns True, and otherwise after a pause.

    Steps work from what is stored, so one that raises, on a full disk say, is simply taken again.
    """

    def __init__(
        self, step: Callable[[], bool | None], retry_seconds: float, pause: float = POLL_SECONDS
    ):
        self._step = step
        self._retry_seconds = retry_seconds
        self._pause = pause
        self._woken = threading.Event()
        self._stopped = False
        self._thread = threading.Thread(target=self._repeat, name=step.__qualname__, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped = True
        self.wake()
        self._thread.join()

    def wake(self) -> None:
        self._woken.set()

    def _repeat(self) -> None:
        while not self._stopped:
            try:
                pause = 0 if self._step() else self._pause
            except Exception:
                log.exception("a step failed, and will be taken again")
                pause = self._retry_seconds
            if self._woken.wait(pause):
                self._woken.clear()
