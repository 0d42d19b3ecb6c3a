"""Played twins as arrays, a row for each block."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gatekeeper.arena.schedules import MIRROR
from gatekeeper.arena.twins import Slot, Twin
from gatekeeper.games.kpis import SCORE, Kpi
from gatekeeper.gates.census.rules import Grouping, Scoped
from gatekeeper.stats import paired

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Labels:
    """What each block of a schedule belongs to."""

    by: Mapping[Grouping, NDArray[np.str_]]

    @classmethod
    def of(cls, slots: Sequence[Slot]) -> "Labels":
        return cls(
            {
                "map": np.array([slot.map.name for slot in slots]),
                "class": np.array([slot.map.map_class for slot in slots]),
                "set": np.array([slot.opponent_set for slot in slots]),
                "opponent": np.array([slot.opponent for slot in slots]),
            }
        )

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
    labels: Labels
    kpis: Mapping[str, Kpi]
    sums: Mapping[str, paired.Floats]
    """For each KPI, what `paired.estimate` takes."""
    opponent_faults: paired.Floats
    """The share of each block's games in which the opponent faulted."""

    @classmethod
    def of(cls, blocks: Sequence[Sequence[Twin]], kpis: Mapping[str, Kpi]) -> "Sample":
        table = np.array([[_readings(twin, kpis) for twin in twins] for twins in blocks]).sum(
            axis=1
        )
        return cls(
            Labels.of([twins[0].block.slot for twins in blocks]),
            kpis,
            dict(zip(kpis, table.swapaxes(0, 1), strict=True)),
            np.array([[_opponent_faults(twin) for twin in twins] for twins in blocks]).mean(axis=1),
        )

    def estimate(self, metric: str, mask: Mask) -> paired.Estimate | None:
        maps = self.labels.by["map"][mask]
        return paired.estimate(self.sums[metric][mask], maps, self.kpis[metric].step)

    def sign(self, metric: str) -> int:
        return -1 if self.kpis[metric].better == "lower" else 1

    def gain(self, metric: str, mask: Mask) -> paired.Estimate | None:
        """The estimate, turned so that higher is better."""
        found, sign = self.estimate(metric, mask), self.sign(metric)
        return found and replace(
            found, baseline=sign * found.baseline, candidate=sign * found.candidate
        )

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
        for name, mask in self.labels.groups("opponent", self.labels.by["set"] != MIRROR):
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


def _readings(twin: Twin, kpis: Mapping[str, Kpi]) -> list[list[tuple[float, float]]]:
    """Both games stop at the earlier win, so that winning sooner never reads as doing less."""
    games = twin.baseline, twin.candidate
    earlier_end = min(game.rounds for game in games)
    earlier_win = min((game.rounds for game in games if game.winner == twin.side), default=None)
    arms = [game.readings[twin.side] for game in games]
    stops = {name: earlier_end if kpi.is_lead else earlier_win for name, kpi in kpis.items()}
    return [
        [(arm[name].value if at is None else arm[name].after(at), arm[name].per) for arm in arms]
        for name, at in stops.items()
    ]


def _opponent_faults(twin: Twin) -> float:
    games = twin.baseline, twin.candidate
    return sum(any(fault.side != twin.side for fault in game.faults) for game in games) / 2
