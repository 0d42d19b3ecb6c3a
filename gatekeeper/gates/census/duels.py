"""A game as duels: the bot against each of its rivals, won by whichever placed higher.

A game of two players is one duel. With more, a strong rival and a weak one may share a game, whose
score then looks even although no duel is. So Elo, and what an opponent proves, are read from duels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gatekeeper.arena.twins import Twin
from gatekeeper.games.play import MOST_PLAYERS, duel
from gatekeeper.stats.elo import reversals
from gatekeeper.stats.paired import Floats, PerRun

Mask = NDArray[np.bool_]
Cells = NDArray[np.intp]


class Duel(NamedTuple):
    """One rival, in both games of a twin."""

    rival: str
    seats: tuple[int, int]
    """The bot's seat and the rival's."""
    results: tuple[float, float]
    """The baseline's and the candidate's."""
    faults: float
    """The share of the two games in which the rival faulted."""


def duels_of(twin: Twin) -> Iterator[Duel]:
    """Only a game of more than two players has the places that this reads."""
    games, ours = (twin.baseline.places, twin.candidate.places), twin.block.seat(twin.side)
    for seat, rival in twin.block.rivals(twin.side).items():
        baseline, candidate = (duel(it[ours].rank, it[seat].rank) for it in games)
        faults = sum(bool(it[seat].faults) for it in games) / len(games)
        yield Duel(rival, (ours, seat), (baseline, candidate), faults)


@dataclass(frozen=True)
class Duels:
    """Arrays by block and duel. `results` is then by arm, and may stack runs on a last axis."""

    results: Floats
    rivals: NDArray[np.str_]
    seats: Cells
    faults: Floats
    mirror: Mask
    """Marks the blocks against the baseline."""

    @classmethod
    def of_many(cls, blocks: Sequence[Sequence[Duel]], mirror: Mask) -> "Duels":
        rivals, seats, results, faults = (
            np.array([[it[field] for it in block] for block in blocks]) for field in range(4)
        )
        return cls(results, rivals, seats @ [MOST_PLAYERS, 1], faults, mirror)

    @classmethod
    def of_two(
        cls, scores: Floats, rivals: NDArray[np.str_], faults: Floats, mirror: Mask
    ) -> "Duels":
        sides = np.tile([0, 1], (len(scores), 1))
        return cls(scores, np.c_[rivals, rivals], sides, np.c_[faults, faults], mirror)

    @property
    def in_a_game(self) -> int:
        return int(self.rivals.shape[1]) // 2

    def idleness(self) -> Iterator[tuple[str, str, PerRun]]:
        """The mirror is never idle, because the baseline's faults are part of what is compared."""
        for name in dict.fromkeys(self.rivals[~self.mirror].ravel().tolist()):
            own = (self.rivals == name) & ~self.mirror[:, None]
            points = self.results[own].sum(axis=(0, 1))
            yield name, "won every game in both arms", points == 0
            yield name, "lost every game in both arms", points == 2 * own.sum()
            yield name, "faults in most games", self.faults[own].mean() > 0.5

    @cached_property
    def idle(self) -> dict[str, str]:
        """The rivals that would give a worse candidate the same score, each with the reason."""
        return {name: why for name, why, holds in self.idleness() if holds.all()}

    @cached_property
    def telling(self) -> Mask:
        return ~np.isin(self.rivals, list(self.idle))

    @cached_property
    def counted(self) -> Mask:
        """The duels that make up a block's score: the telling ones, or all if it has none."""
        return np.asarray(self.telling | ~self.telling.any(axis=1, keepdims=True))

    def sums(self) -> Floats:
        """The score of one run, in the form that `paired.estimate` takes."""
        counted = np.broadcast_to(self.counted[:, :, None], self.results.shape)
        totals = np.stack([self.results * counted, counted], axis=-1).sum(axis=1)
        return np.asarray(totals / self.in_a_game)

    def reversals(self, mask: Mask, maps: NDArray[np.str_]) -> Floats:
        """Each block's part in the factor that turns a difference in score into Elo.

        The baseline has a score of its own for each rival, map and pair of seats, and any of them
        can be lopsided.
        """
        results, seats, counted = self.results[mask], self.seats[mask], self.counted[mask]
        factors = [_numbered(maps[mask])[:, None], _numbered(self.rivals[mask])]
        if self.in_a_game == 1:
            factors = [2 * it + seats for it in factors]
        else:
            factors = [np.where(counted, it, -1) for it in (*factors, seats)]
        found = _in_finest_cells(results, factors)
        return np.asarray(np.einsum("bd,bd...->b...", counted / self.in_a_game, found))


def _in_finest_cells(results: Floats, factors: list[Cells]) -> Floats:
    """A duel that shares its cell with no other block gives up one factor of that cell.

    It gives up the one that leaves the smallest total, and so the narrowest Elo margin.
    """
    cells = np.ravel_multi_index([it + 1 for it in factors], [it.max() + 2 for it in factors])
    found = reversals(results, np.asarray(cells))
    alone = np.isnan(found)
    if len(factors) == 1 or not alone.any():
        return np.nan_to_num(found)
    fewer = (factors[:index] + factors[index + 1 :] for index in range(len(factors)))
    coarser = np.array([_in_finest_cells(results, it) for it in fewer])
    smallest = (coarser * alone).sum(axis=(1, 2), keepdims=True).argmin(axis=0, keepdims=True)
    return np.where(alone, np.take_along_axis(coarser, smallest, axis=0)[0], found)


def _numbered(labels: NDArray[np.str_]) -> Cells:
    return np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
