"""A second try, on a quiet machine, for a job that ran out of time by the wall clock.

Every process that builds or plays holds a shared lock in the cache folder, so one that takes the
lock for itself is alone among all of a user's runs and workers.
"""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gatekeeper import disk
from gatekeeper.errors import TimedOut
from gatekeeper.games.jobs import GameRecord, Record


def patiently(perform: Callable[[], Record], cache: Path, by_wall_clock: bool) -> Record:
    """Do a job. With `by_wall_clock`, a timeout in its record may be due to the machine's load."""
    first = None
    with suppress(TimedOut), _turn(cache, fcntl.LOCK_SH):
        first = perform()
        if not (by_wall_clock and _late_sides(first)):
            return first
    try:
        with _turn(cache, fcntl.LOCK_EX):
            second = perform()
    except TimedOut as error:
        summary, *output = str(error).partition("\n\n")
        raise TimedOut("".join([summary, ", even with the machine to itself", *output])) from None
    if not (isinstance(first, GameRecord) and isinstance(second, GameRecord)):
        return second
    # In a game that does not repeat, one bot's timeout must not wipe out the other bot's crash.
    excused, again = _late_sides(first), {(fault.side, fault.kind) for fault in second.faults}
    kept = [it for it in first.faults if it.side not in excused and (it.side, it.kind) not in again]
    return second.model_copy(update={"faults": (*second.faults, *kept)})


def _late_sides(record: Record) -> set[str]:
    faults = record.faults if isinstance(record, GameRecord) else ()
    return {fault.side for fault in faults if fault.kind == "timeout"}


@contextmanager
def _turn(cache: Path, kind: int) -> Iterator[None]:
    """Whoever waits for the machine holds the queue, so that later jobs cannot keep it busy."""
    cache.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
    with (cache / "machine.lock").open("a") as machine:
        with (cache / "queue.lock").open("a") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(machine, kind)
        yield
