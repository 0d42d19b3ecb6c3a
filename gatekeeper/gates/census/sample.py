"""What a census keeps of each block, and the estimates that follow from many."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gatekeeper.arena.schedules import MIRROR
from gatekeeper.arena.twins import Slot, Twin
from gatekeeper.games.jobs import GameRecord
from gatekeeper.games.kpis import SCORE, Kpi
from gatekeeper.games.play import Side, other
from gatekeeper.gates.census.rules import Grouping, Scoped
from gatekeeper.reading.fields import NOTHING, Amount
from gatekeeper.stats import paired
from gatekeeper.stats.elo import reversals
from gatekeeper.values import digest

Mask = NDArray[np.bool_]
Pair = tuple[float, float]
MOST_ELO = 1200
"""A clean sweep has no finite Elo, and a bound beyond this one says nothing."""
OPENING = "opening"
"""In place of a guard, it marks a block of short games."""


class BlockResult(NamedTuple):
    """All that a census needs of a block. An attempt keeps these after its base has moved."""

    context: str
    """Names the bots and maps that it was played with."""
    labels: tuple[str, str, str, str]
    """Its map, class, set and opponent."""
    guard: str
    """The guard that it was played for alone, if any."""
    sums: Mapping[str, tuple[Pair, Pair]]
    """For each KPI and arm, the value of both sides, and what that is per."""
    scores: tuple[Pair, Pair]
    """By side and arm."""
    opponent_faults: float
    differing: int
    games: str
    """Equal for blocks that are copies of each other."""

    @classmethod
    def of(
        cls, twins: Sequence[Twin], kpis: Mapping[str, Kpi], context: str = "", guard: str = ""
    ) -> Self:
        slot = twins[0].block.slot
        a, b = (as_compared((it.baseline, it.candidate), it.side, kpis) for it in twins)
        games = [(game, twin.side) for twin in twins for game in (twin.baseline, twin.candidate)]
        scores = [it.readings[side][SCORE].value if SCORE in kpis else 0.5 for it, side in games]
        return cls(
            context,
            _labels(slot),
            guard,
            {key: (_add(a[key][0], b[key][0]), _add(a[key][1], b[key][1])) for key in a},
            ((scores[0], scores[1]), (scores[2], scores[3])),
            sum(any(it.side != side for it in game.faults) for game, side in games) / 4,
            sum(twin.differs for twin in twins),
            digest(slot.map.text, [game.course for game, _ in games])[:16],
        )


@dataclass(frozen=True)
class Labels:
    """What each block of a schedule belongs to."""

    by: Mapping[Grouping, NDArray[np.str_]]

    @classmethod
    def of(cls, blocks: Sequence[Slot] | Sequence[BlockResult]) -> "Labels":
        rows = [it.labels if isinstance(it, BlockResult) else _labels(it) for it in blocks]
        columns = np.array(rows, dtype=np.str_).reshape(-1, 4).T
        return cls(dict(zip(("map", "class", "set", "opponent"), columns, strict=True)))

    @property
    def everything(self) -> Mask:
        return np.ones(len(self.by["map"]), dtype=bool)

    def within(self, rule: Scoped) -> Mask:
        mask = self.everything
        limits: dict[Grouping, tuple[str, ...]] = {
            "set": rule.against,
            "class": rule.classes,
            "map": rule.maps,
        }
        for grouping, names in limits.items():
            if names:
                mask &= np.isin(np.char.lower(self.by[grouping]), names)
        return mask

    def groups(self, grouping: Grouping, mask: Mask) -> Iterator[tuple[str, Mask]]:
        for name in dict.fromkeys(self.by[grouping][mask].tolist()):
            yield name, mask & (self.by[grouping] == name)


@dataclass(frozen=True)
class Sample:
    """Arrays with a row for each block. `policy explain` stacks runs on a further, last axis."""

    labels: Labels
    kpis: Mapping[str, Kpi]
    sums: Mapping[str, paired.Floats]
    """For each KPI, what `paired.estimate` takes."""
    scores: paired.Floats
    """By block, side and arm."""
    opponent_faults: paired.Floats
    """The share of each block's games in which the opponent faulted."""
    distinct: Mask
    """False for a copy of an earlier block."""
    seed_matters: bool = True
    """False where no result of either arm varies with the seed."""
    differing: int = 0
    """The twins whose two games are not the same."""

    @classmethod
    def of(cls, blocks: Sequence[BlockResult], kpis: Mapping[str, Kpi]) -> "Sample":
        # Blocks of an earlier base lack a KPI that the policy has asked for, or redefined, since.
        keys = {name: kpi.key for name, kpi in kpis.items()}
        keys |= {
            fair_name(name): fair_name(it.key) for name, it in kpis.items() if it.of_whole_game
        }
        sums = {
            name: np.array([block.sums.get(key, _MISSING) for block in blocks])
            for name, key in keys.items()
        }
        firsts = {block.games: index for index, block in reversed([*enumerate(blocks)])}
        cells: dict[object, BlockResult] = {}
        again = [(it, one) for it in blocks if (one := cells.setdefault(it.labels, it)) is not it]
        return cls(
            Labels.of(blocks),
            kpis,
            sums,
            np.array([block.scores for block in blocks]),
            np.array([block.opponent_faults for block in blocks]),
            np.isin(np.arange(len(blocks)), [*firsts.values()]),
            not again or any((it.sums, it.scores) != (one.sums, one.scores) for it, one in again),
            sum(block.differing for block in blocks),
        )

    def estimate(self, metric: str, mask: Mask) -> paired.Estimate | None:
        return self._estimate(self.sums[metric][mask], mask, self.kpis[metric].step)

    def _estimate(self, sums: paired.Floats, mask: Mask, step: float) -> paired.Estimate | None:
        """Copies keep their weight, as that is how often a game comes up, but add no certainty."""
        maps, distinct = self.labels.by["map"][mask], self.distinct[mask]
        found = paired.estimate(sums, maps, step)
        if not found or distinct.all():
            return found
        once = paired.estimate(sums[distinct], maps[distinct], step)
        return once and replace(found, se=max(found.se, once.se), df=once.df, blocks=once.blocks)

    def sign(self, metric: str) -> int:
        return -1 if self.kpis[metric].better == "lower" else 1

    def gain(
        self, metric: str, mask: Mask, beyond: Amount = NOTHING, fair: bool = False
    ) -> paired.Estimate | None:
        """The estimate, turned so that higher is better, less an amount.

        With `fair`, no twin counts for the arm that lost it sooner.
        """
        sums, sign = self.sums[fair_name(metric) if fair else metric][mask], self.sign(metric)
        if beyond.unit == "elo" and mask.any():
            sums = self._raised(sums, self._reversals(mask), beyond.number)
        found = self._estimate(sums, mask, self.kpis[metric].step)
        size = 0 if beyond.unit == "elo" else beyond.size
        return found and replace(
            found, baseline=sign * found.baseline + size, candidate=sign * found.candidate
        )

    def elo(self, mask: Mask, z: float = 0) -> float:
        """The candidate's Elo or, with a z, the bound that lies so many errors from it."""
        sums, reversed_ = self.sums[SCORE][mask], self._reversals(mask)
        low, high = -float(MOST_ELO), float(MOST_ELO)
        while high - low > 0.1:
            middle = (low + high) / 2
            found = self._estimate(self._raised(sums, reversed_, middle), mask, step=1)
            above = found and found.difference + (found.reach(z) if z else 0) > 0
            low, high = (middle, high) if above else (low, middle)
        return (low + high) / 2

    @staticmethod
    def _raised(sums: paired.Floats, reversed_: paired.Floats, elo: float) -> paired.Floats:
        """The scores, with the baseline's as it would be if it were so many Elo stronger."""
        raised = sums.copy()
        raised[:, 0, 0] += (10 ** (elo / 400) - 1) * reversed_
        return raised

    def _reversals(self, mask: Mask) -> paired.Floats:
        """Each opponent, map and side has a baseline score of its own, and any can be lopsided."""
        maps, rivals = (
            np.unique(self.labels.by[key][mask], return_inverse=True)[1] for key in _CELLS
        )
        scores = self.scores[mask]
        finest = reversals(scores, maps * len(rivals) + rivals)
        # A block with no other of its map and opponent takes whichever of the two dilutes more.
        alone = np.isnan(finest)
        by_map, by_rival = (np.nan_to_num(reversals(scores, it)) for it in (maps, rivals))
        smaller = (by_map * alone).sum(axis=0) < (by_rival * alone).sum(axis=0)
        return np.where(alone, np.where(smaller, by_map, by_rival), finest)

    def idle_opponents(self) -> dict[str, str]:
        """Those that would give a worse candidate the same score, and why."""
        return {name: why for name, why, holds in self._idleness() if holds.all()}

    def alike(self) -> Iterator[Mask]:
        """Of a stack of runs, those that share their idle opponents, as a stack must."""
        runs = self.sums[SCORE].shape[-1]
        kinds = np.zeros(runs, dtype=np.int64)
        for _, _, holds in self._idleness():
            if holds.any():
                kinds = np.unique(2 * kinds + holds, return_inverse=True)[1]
        return (kinds == kind for kind in range(kinds.max() + 1))

    def _idleness(self) -> Iterator[tuple[str, str, paired.PerRun]]:
        """The mirror is never idle: the baseline's faults are part of what is compared."""
        scored = (self.labels.by["set"] != MIRROR) & (SCORE in self.sums)
        for name, mask in self.labels.groups("opponent", scored):
            points, games = self.sums[SCORE][mask].sum(axis=(0, 1))
            yield name, "won every game in both arms", points == 0
            yield name, "lost every game in both arms", points == games
            yield name, "faults in most games", self.opponent_faults[mask].mean() > 0.5

    def proving(self, rule: Scoped) -> Mask:
        """The blocks that can prove something about the rule."""
        mask = self.labels.within(rule)
        if rule.metric == SCORE:
            mask &= ~np.isin(self.labels.by["opponent"], list(self.idle_opponents()))
        return mask


_MISSING = (0, 0), (0, 0)
_CELLS: tuple[Grouping, ...] = "map", "opponent"


def scores_by_opponent(blocks: Sequence[BlockResult]) -> dict[str, Pair]:
    """The baseline's, on each side. Half a win and half a loss keep them off 0 and 1."""
    if not (blocks := [it for it in blocks if it.guard != OPENING]):
        return {}
    labels, wins = Labels.of(blocks), np.array([it.scores for it in blocks])[:, :, 0]
    found = labels.groups("opponent", labels.everything)
    means = {name: (wins[mask].sum(axis=0) + 0.5) / (mask.sum() + 1) for name, mask in found}
    return {name: (float(a), float(b)) for name, (a, b) in means.items()}


def relabelled(blocks: Sequence[BlockResult], slots: Sequence[Slot]) -> list[BlockResult]:
    """With each map's class and each opponent's set as the policy names them now."""
    classes = {it.map.name: it.map.map_class for it in slots}
    sets = {it.opponent: it.opponent_set for it in slots}

    def now(name: str, map_class: str, among: str, rival: str) -> tuple[str, str, str, str]:
        return name, classes.get(name, map_class), sets.get(rival, among), rival

    return [it._replace(labels=now(*it.labels)) for it in blocks]


def fair_name(metric: str) -> str:
    """No KPI's own name has a space."""
    return f"fair {metric}"


def _labels(slot: Slot) -> tuple[str, str, str, str]:
    return slot.map.name, slot.map.map_class, slot.opponent_set, slot.opponent


def _add(first: Pair, second: Pair) -> Pair:
    return first[0] + second[0], first[1] + second[1]


def as_compared(
    games: Sequence[GameRecord], side: Side, kpis: Mapping[str, Kpi]
) -> dict[str, list[Pair]]:
    """By key, each KPI in the baseline's game and in the candidate's, with what it is per.

    Both games stop at the earlier win, so that winning sooner never reads as doing less.
    Where losing sooner could read as doing better, both stop at the earlier end.
    """
    earlier_end = min(game.rounds for game in games)
    earlier_win = min((it.rounds for it in games if it.winner == side), default=sys.maxsize)
    found = {}
    for name, kpi in kpis.items():
        stop = earlier_end if kpi.at_earlier_end else earlier_win
        readings = (game.readings[side][name] for game in games)
        arms = found[kpi.key] = [(it.after(stop), it.per_after(stop)) for it in readings]
        if kpi.of_whole_game:
            ahead = int((arms[1] > arms[0]) == (kpi.better == "higher"))
            quit_ = games[ahead].winner == other(side)
            unfair = quit_ and games[ahead].rounds < games[1 - ahead].rounds
            found[fair_name(kpi.key)] = [arms[1 - ahead]] * 2 if unfair else arms
    return found
