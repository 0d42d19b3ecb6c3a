"""A second try, on a quiet machine, for a job that ran out of time by the wall clock.

Every process that builds or plays holds a shared lock in the cache folder, so one that takes the
lock for itself is alone among all of a user's runs and workers.
"""

import fcntl
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TypeVar

from gatekeeper import disk
from gatekeeper.errors import TimedOut
from gatekeeper.games.jobs import GameRecord, Record
from gatekeeper.games.play import SIDES, Fault, SeatFault, Side

AnyFault = TypeVar("AnyFault", bound=Fault | SeatFault)


def patiently(perform: Callable[[], Record], cache: Path, by_wall_clock: bool) -> Record:
    """Do a job. With `by_wall_clock`, a timeout in its record may be due to the machine's load."""
    first = None
    with suppress(TimedOut), _turn(cache, fcntl.LOCK_SH):
        first = perform()
        if not (by_wall_clock and _has_a_timeout(first)):
            return first
    try:
        with _turn(cache, fcntl.LOCK_EX):
            second = perform()
    except TimedOut as error:
        summary, *output = str(error).partition("\n\n")
        raise TimedOut("".join([summary, ", even with the machine to itself", *output])) from None
    if not isinstance(second, GameRecord):
        return second
    second = second.model_copy(update={"second_try": True})
    return _with_earlier_faults(second, first) if isinstance(first, GameRecord) else second


def _has_a_timeout(record: Record) -> bool:
    """A timeout in any seat changes the game, and so the places of the two sides."""
    if not isinstance(record, GameRecord):
        return False
    of_seats = [fault.kind for place in record.places for fault in place.faults]
    return "timeout" in [*of_seats, *(fault.kind for fault in record.faults)]


def _with_earlier_faults(second: GameRecord, first: GameRecord) -> GameRecord:
    """In a game that does not repeat, the second try must not wipe out a crash in the first."""

    def of_side(game: GameRecord, side: Side) -> list[Fault]:
        return [it for it in game.faults if it.side == side]

    faults = (_standing(of_side(first, side), of_side(second, side)) for side in SIDES)
    places = (
        now.model_copy(update={"faults": _standing(before.faults, now.faults)})
        for before, now in zip(first.places, second.places, strict=True)
    )
    return second.model_copy(update={"faults": (*chain(*faults),), "places": (*places,)})


def _standing(first: Sequence[AnyFault], second: Sequence[AnyFault]) -> tuple[AnyFault, ...]:
    """One bot's faults in both tries, without its first timeout and what may have come of it."""
    late = min((it.round for it in first if it.kind == "timeout"), default=math.inf)
    again = {it.kind for it in second}
    return *second, *(it for it in first if it.round < late and it.kind not in again)


@contextmanager
def _turn(cache: Path, kind: int) -> Iterator[None]:
    """Whoever waits for the machine holds the queue, so that later jobs cannot keep it busy."""
    cache.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
    with (cache / "machine.lock").open("a") as machine:
        with (cache / "queue.lock").open("a") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(machine, kind)
        yield
