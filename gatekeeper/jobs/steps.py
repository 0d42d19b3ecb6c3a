"""The shape of a gate: it says which jobs it needs, is sent their records, and returns a result.

A gate does nothing else. So it resumes by being started again on the stored records, and neither
the number of workers nor the order in which they finish can reach its verdict.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from gatekeeper.errors import MachineFault
from gatekeeper.games.jobs import Job, Record

LOOK_AHEAD = 512
"""The most jobs that are offered to idle cores. Only as many as there are cores ever run."""

T = TypeVar("T")
Known = Callable[[Job], Record | None]
"""A function that gives a job's record, if the job is done."""


@dataclass(frozen=True)
class Position:
    """How far a stage has come, out of the most jobs that it may need."""

    stage: str
    done: int
    total: int


@dataclass(frozen=True)
class Need:
    jobs: Sequence[Job]
    position: Position
    later: Sequence[Job] = ()
    """What will be needed next unless the gate stops: work for cores that would stand idle."""
    ripe: Callable[[Known], Iterable[Job]] = lambda _: ()
    """More such work, which becomes possible once some of the later jobs are done."""


Steps = Generator[Need, list[Any], T]
"""Each Need is answered with its jobs' records, in order."""


def asking(jobs: Sequence[Job], stage: str) -> Steps[list[Any]]:
    """Ask for some jobs, and return their records."""
    return (yield Need(jobs, Position(stage, 0, len(jobs))))


def edited(steps: Steps[T], edit: Callable[[Need], Need]) -> Steps[T]:
    """Run the steps with each of their needs passed through `edit`."""
    try:
        need = next(steps)
        while True:
            try:
                records = yield edit(need)
            except JobFailed as failure:
                need = steps.throw(failure)
            else:
                need = steps.send(records)
    except StopIteration as stop:
        result: T = stop.value
        return result


class JobFailed(MachineFault):
    """The executor gave up on a job. It is thrown into the steps, which can name the job."""

    def __init__(self, job: Job, reason: str):
        super().__init__(reason)
        self.job = job
        self.summary, _, self.output = reason.partition("\n\n")


class CutShort(Exception):
    """Thrown into a gate whose run may not wait for more games. The message says why."""
