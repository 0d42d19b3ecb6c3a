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
    """A time beyond the longest wait was stored by a process whose clock was wrong."""
    now = clock.now()
    return (due_at <= now) | (due_at > now + backoff(retry_seconds, MOST_DOUBLINGS))


@contextmanager
def excused(message: str, **about: object) -> Iterator[None]:
    """Around one item of many. However it fails, the others get their turn."""
    try:
        yield
    except Exception:
        log.exception(message, extra=about)


class Failures(Value):
    """Of an item that is tried again, less and less often, until it has failed for a day."""

    count: int = 0
    first_at: float = 0
    last_at: float = 0

    @property
    def hopeless(self) -> bool:
        return self.last_at - self.first_at > GIVE_UP_SECONDS

    def due(self, retry_seconds: float) -> bool:
        waited = clock.now() - self.last_at
        return not (self.hopeless or 0 <= waited < backoff(retry_seconds, self.count - 1))

    def one_more(self) -> "Failures":
        now = clock.now()
        return Failures(count=self.count + 1, first_at=self.first_at or now, last_at=now)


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
