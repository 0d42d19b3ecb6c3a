"""The games under review, each from our side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gatekeeper.arena.measuring import KpiFailed, measure_replays
from gatekeeper.errors import BadInput
from gatekeeper.games.kpis import SCORE, KpiRequest, LossPattern, Readings
from gatekeeper.games.play import Side
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.steps import Steps
from gatekeeper.stats.paired import Floats
from gatekeeper.stats.shares import Share, share


@dataclass(frozen=True)
class Seat:
    game: str
    replay: str
    side: Side
    cluster: str
    """The same for games that share their luck, as those of a block or a battle do."""
    faulted: bool = False
    """Whether our bot faulted, according to the game's record or the server's log."""
    fault_round: int | None = None
    seat: int | None = None
    """Its number, in a game of more than two players."""
    number: int | None = None
    name: str | None = None
    """For a game of a run, `number` and `name` are as in an Example."""


@dataclass(frozen=True)
class Outing:
    seat: Seat
    readings: Readings

    @property
    def lost(self) -> bool:
        """Among many players, a bot has lost if more rivals beat it than it beat."""
        return self.readings[SCORE].value < 0.5

    def lost_to(self, pattern: LossPattern) -> bool:
        return self.lost and ((pattern.fault and self.seat.faulted) or pattern.fits(self.readings))


def measure(
    game: Game, seats: Sequence[Seat], request: KpiRequest
) -> Steps[tuple[list[Outing], list[str]]]:
    """Measures the games, and says what is wrong with each unreadable replay. Raises KpiFailed."""
    found = yield from measure_replays(
        game, [(it.game, it.replay) for it in seats], request, "review"
    )
    outings, problems = [], []
    for seat, readings in zip(seats, found, strict=True):
        if isinstance(readings, KpiFailed):
            raise readings
        if isinstance(readings, BadInput):
            problems.append(str(readings))
        elif readings[seat.side][SCORE].number is None:
            problems.append(f"{seat.game}: the game was stopped before its end, so nobody lost it")
        else:
            outings.append(Outing(seat, readings[seat.side]))
    return outings, problems


@dataclass(frozen=True)
class Tally:
    outings: Sequence[Outing]
    last_round: str | None

    @cached_property
    def _clusters(self) -> NDArray[np.intp]:
        return np.unique([outing.seat.cluster for outing in self.outings], return_inverse=True)[1]

    def sums(self, kpi: str) -> Floats:
        readings = (outing.readings[kpi] for outing in self.outings)
        return np.array([(reading.value, reading.per) for reading in readings])

    def clustered(self, sums: Floats, mask: NDArray[np.bool_]) -> Floats:
        return np.column_stack([np.bincount(self._clusters, column * mask) for column in sums.T])

    def share(
        self, counts: Callable[[Outing], bool], among: Callable[[Outing], bool]
    ) -> Share | None:
        mask = np.array([*map(among, self.outings)])
        sums = np.array([(counts(outing), 1) for outing in self.outings], dtype=float)
        return share(self.clustered(sums, mask))

    def round(self, pattern: LossPattern, outing: Outing) -> int | None:
        if pattern.fault and outing.seat.fault_round is not None:
            return outing.seat.fault_round
        numbers = (
            outing.readings[it].number if isinstance(it, str) else it
            for it in (pattern.round, self.last_round)
        )
        return min((int(number) for number in numbers if number is not None), default=None)
