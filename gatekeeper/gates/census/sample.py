"""What a census keeps of each block, and the estimates that follow from many."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gatekeeper.arena.schedules import MIRROR
from gatekeeper.arena.twins import Slot, Twin
from gatekeeper.games.jobs import GameRecord
from gatekeeper.games.kpis import SCORE, Kpi
from gatekeeper.games.play import Side
from gatekeeper.gates.census.duels import Duel, Duels, duels_of
from gatekeeper.gates.census.gaps import NO_GAPS, Gaps, filled, games_without_a_value
from gatekeeper.gates.census.rules import Grouping, Scoped
from gatekeeper.reading.fields import NOTHING, Amount
from gatekeeper.stats import paired
from gatekeeper.values import digest

Mask = NDArray[np.bool_]
Pair = tuple[float, float]
MOST_ELO = 1200
"""A clean sweep has no finite Elo, and a bound beyond this one says nothing."""
LEAST_REPEATS = 10
"""Line-ups seldom come up twice, and fewer repeats than this may be equal by chance."""
OPENING = "opening"
"""The value of `guard` that marks a block of short games."""


class BlockResult(NamedTuple):
    """All that a census needs of a block. An attempt keeps these after its base has moved."""

    context: str
    """A hash of the bots and maps that it was played with."""
    labels: tuple[str, str, str, str]
    """Its map, class, set and opponent."""
    guard: str
    """The guard's group for which it was played as an extra block, if any."""
    sums: Mapping[str, tuple[Pair, Pair]]
    """For each KPI and arm, the value and its denominator, each summed over both sides."""
    scores: tuple[Pair, Pair]
    """The scores, by side and arm."""
    opponent_faults: float
    differing: int
    games: str
    """A hash that is equal for blocks that are copies of each other."""
    duels: tuple[Duel, ...] = ()
    """Those of both twins, in a game of more than two players."""
    gaps: Mapping[str, Gaps] = {}
    """They are kept for each KPI that covers a whole game."""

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
            tuple(it for twin in twins if twin.block.seating for it in duels_of(twin)),
            {it.key: Gaps.of(twins, name, it) for name, it in kpis.items() if it.of_whole_game},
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
    """For each KPI, the array that `paired.estimate` takes."""
    duels: Duels
    distinct: Mask
    """False for a copy of an earlier block."""
    seed_matters: bool = True
    """False where no result of either arm varies with the seed."""
    differing: int = 0
    """The number of twins whose two games differ."""
    gaps: Mapping[str, Pair] = field(default_factory=dict)
    """For each KPI that a faulted bot did not always give, the games of each arm without it."""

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
        lacking = {}
        for name, kpi in kpis.items():
            found = [block.gaps.get(kpi.key, NO_GAPS) for block in blocks]
            if kpi.better and (games := games_without_a_value(found)) != (0, 0):
                lacking[name], fair = games, fair_name(name)
                sums[name], sums[fair] = filled(sums[name], sums[fair], kpi, found)
        labels = Labels.of(blocks)
        duels = _duels(blocks, labels)
        if duels.in_a_game > 1 and SCORE in sums:
            sums[SCORE] = duels.sums()
        firsts = {block.games: index for index, block in reversed([*enumerate(blocks)])}
        return cls(
            labels,
            kpis,
            sums,
            duels,
            np.isin(np.arange(len(blocks)), [*firsts.values()]),
            _seed_matters(blocks),
            sum(block.differing for block in blocks),
            lacking,
        )

    @property
    def scores(self) -> paired.Floats:
        """The results by block, duel and arm. With two players, each side is one duel."""
        return self.duels.results

    def estimate(self, metric: str, mask: Mask) -> paired.Estimate | None:
        return self._estimate(self.sums[metric][mask], mask, self.kpis[metric].step)

    def _estimate(self, sums: paired.Floats, mask: Mask, step: float) -> paired.Estimate | None:
        """A copied block counts towards the mean, as it shows how often a game occurs, but it does
        not lower the standard error.
        """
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
        """Estimate the gain beyond an amount, with the sign turned so that higher is better.

        With `fair`, an arm gets no credit for a twin that it lost sooner than the other arm.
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
        """The candidate's Elo or, given a z, the bound that lies that many errors from it."""
        sums, reversed_ = self.sums[SCORE][mask], self._reversals(mask)
        low, high = -float(MOST_ELO), float(MOST_ELO)
        while high - low > 0.1:
            middle = (low + high) / 2
            # At high odds one more lost game would weigh that much, even where none was lost.
            step = max(1, 10 ** (middle / 400))
            found = self._estimate(self._raised(sums, reversed_, middle), mask, step)
            above = found and found.difference + (found.reach(z) if z else 0) > 0
            low, high = (middle, high) if above else (low, middle)
        return (low + high) / 2

    @staticmethod
    def _raised(sums: paired.Floats, reversed_: paired.Floats, elo: float) -> paired.Floats:
        """Adjust the baseline's scores to what they would be if it were `elo` stronger."""
        raised = sums.copy()
        raised[:, 0, 0] += (10 ** (elo / 400) - 1) * reversed_
        return raised

    def _reversals(self, mask: Mask) -> paired.Floats:
        return self.duels.reversals(mask, self.labels.by["map"])

    def idle_opponents(self) -> dict[str, str]:
        """The opponents that would give a worse candidate the same score, each with the reason."""
        return self.duels.idle if SCORE in self.sums else {}

    def alike(self) -> Iterator[Mask]:
        """Split a stack of runs into groups that have the same idle opponents, as `proving`
        needs.
        """
        runs = self.sums[SCORE].shape[-1]
        kinds = np.zeros(runs, dtype=np.int64)
        for _, _, holds in self.duels.idleness():
            if holds.any():
                kinds = np.unique(2 * kinds + holds, return_inverse=True)[1]
        return (kinds == kind for kind in range(kinds.max() + 1))

    def proving(self, rule: Scoped) -> Mask:
        """The blocks that can prove something about the rule."""
        mask = self.labels.within(rule)
        if rule.metric == SCORE:
            mask &= self.duels.telling.any(axis=1)
        return mask

    def reported(self, metric: str) -> Mask:
        """The blocks behind a KPI's one figure. Score leaves out idle opponents, as rules do."""
        mask = self.proving(Scoped(metric=metric))
        return mask if mask.any() else self.labels.everything


_MISSING = (0, 0), (0, 0)


def _duels(blocks: Sequence[BlockResult], labels: Labels) -> Duels:
    mirror = labels.by["set"] == MIRROR
    if blocks and blocks[0].duels:
        return Duels.of_many([it.duels for it in blocks], mirror)
    faults = np.array([it.opponent_faults for it in blocks])
    return Duels.of_two(
        np.array([it.scores for it in blocks]), labels.by["opponent"], faults, mirror
    )


def _seed_matters(blocks: Sequence[BlockResult]) -> bool:
    """It is false if all blocks that differ only in their seeds have the same results."""
    firsts: dict[object, BlockResult] = {}
    again = []
    for block in blocks:
        line_up = tuple((it.rival, it.seats) for it in block.duels)
        if (first := firsts.setdefault((block.labels, line_up), block)) is not block:
            again.append((block.sums, block.scores) != (first.sums, first.scores))
    least = LEAST_REPEATS if blocks and blocks[0].duels else 1
    return len(again) < least or any(again)


def scores_by_opponent(blocks: Sequence[BlockResult]) -> dict[str, Pair]:
    """The baseline's score on each side. Half a win and half a loss keep it off 0 and 1."""
    if not (blocks := [it for it in blocks if it.guard != OPENING]):
        return {}
    labels, wins = Labels.of(blocks), np.array([it.scores for it in blocks])[:, :, 0]
    found = labels.groups("opponent", labels.everything)
    means = {name: (wins[mask].sum(axis=0) + 0.5) / (mask.sum() + 1) for name, mask in found}
    return {name: (float(a), float(b)) for name, (a, b) in means.items()}


def relabelled(blocks: Sequence[BlockResult], slots: Sequence[Slot]) -> list[BlockResult]:
    """Relabel the blocks with the class and the set that the policy now gives them."""
    classes = {it.map.name: it.map.map_class for it in slots}
    sets = {it.opponent: it.opponent_set for it in slots}

    def now(name: str, map_class: str, among: str, rival: str) -> tuple[str, str, str, str]:
        return name, classes.get(name, map_class), sets.get(rival, among), rival

    return [it._replace(labels=now(*it.labels)) for it in blocks]


def fair_name(metric: str) -> str:
    """The name of a KPI's fair values. The space keeps it apart from the name of any KPI."""
    return f"fair {metric}"


def _labels(slot: Slot) -> tuple[str, str, str, str]:
    return slot.map.name, slot.map.map_class, slot.opponent_set, slot.opponent


def _add(first: Pair, second: Pair) -> Pair:
    return first[0] + second[0], first[1] + second[1]


def as_compared(
    games: Sequence[GameRecord], side: Side, kpis: Mapping[str, Kpi]
) -> dict[str, list[Pair]]:
    """Give each KPI's value and denominator in the baseline's game and in the candidate's.

    Both games stop at the earlier win, so that winning sooner never reads as doing less. Where
    losing sooner could read as doing better, both stop at the earlier end.
    """
    earlier_end = min(game.rounds for game in games)
    earlier_win = min((it.rounds for it in games if it.winner == side), default=sys.maxsize)
    found = {}
    for name, kpi in kpis.items():
        stop = earlier_end if kpi.at_earlier_end else earlier_win
        readings = [game.readings[side][name] for game in games]
        arms = found[kpi.key] = [(it.after(stop), it.per_after(stop)) for it in readings]
        if kpi.of_whole_game:
            (before, per_before), (after, per_after) = arms
            # The KPI may be a rate, and multiplying across allows for a denominator of 0.
            rise = after * per_before - before * per_after
            ahead = int(rise >= 0 if kpi.better == "higher" else rise <= 0)
            reported = not any(it.unreported for it in readings)
            unfair = reported and _lost_sooner(games[ahead], games[1 - ahead], side)
            found[fair_name(kpi.key)] = [arms[1 - ahead]] * 2 if unfair else arms
    return found


def _lost_sooner(game: GameRecord, twin: GameRecord, side: Side) -> bool:
    """Among many players a game goes on without its losers, so a worse rank counts as sooner."""
    worse = bool(game.places) and game.rank(side) > twin.rank(side)
    return worse or (game.rank(side) > 1 and game.lasted(side) < twin.lasted(side))
