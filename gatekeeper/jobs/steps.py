"""The shape of a gate: it says which jobs it needs, is sent their records, and returns a result.

A gate does nothing else. So it resumes by being started again on the stored records, and neither
the number of workers nor the order in which they finish can reach its verdict.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from gatekeeper.games.jobs import Job

T = TypeVar("T")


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


Steps = Generator[Need, list[Any], T]
"""Each Need is answered with its jobs' records, in order."""


class CutShort(Exception):
    """Thrown into a gate whose run may not wait for more games. The message says why."""
