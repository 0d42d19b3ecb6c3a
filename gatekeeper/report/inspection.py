"""What stored games show beyond their records. It reads replays, and never plays."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from pydantic_core import from_json

from gatekeeper.arena.results import Row, Table
from gatekeeper.arena.schedules import BASELINE
from gatekeeper.change.plan import Plan
from gatekeeper.check import listing
from gatekeeper.check.listing import ITSELF, Arm, ListedGame
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import SIDES, Difference
from gatekeeper.games.registry import Games
from gatekeeper.games.watching import Viewer
from gatekeeper.gates import cpu
from gatekeeper.stats import paired
from gatekeeper.stats.sequential import z_for
from gatekeeper.store.store import Store
from gatekeeper.values import Value

MAX_GAMES = 80
"""A profile reads this many games of an arm. Schedules go lap by lap, so they cover the maps."""
MAX_POINTS = 60
PERCENTILES = (0, 50, 75, 90, 95, 99, 99.5, 99.9, 100)


class Course(Value):
    """A quantity's mean by round. A game that has ended keeps its last value."""

    name: str
    rounds: tuple[int, ...]
    candidate: tuple[float, ...]
    baseline: tuple[float, ...] = ()
    reach: tuple[float, ...] = ()
    """Half of the 95% interval of the paired difference."""


class Costs(Value):
    """The points of one stage's turns, at each of the percentiles."""

    stage: str
    turns: int
    percentiles: tuple[float, ...] = PERCENTILES
    candidate: tuple[int, ...]
    baseline: tuple[int, ...]


class Profile(Value):
    stage: str = ""
    games: int = 0
    """The number of the candidate's games behind the courses."""
    courses: tuple[Course, ...] = ()
    costs: tuple[Costs, ...] = ()
    removed: int = 0
    """The number of games whose replays `gatekeeper gc` has removed."""


class Closeup(Value):
    courses: tuple[Course, ...] = ()
    parting: Difference | None = None
    kpis: Table | None = None
    removed: bool = False
    """Whether `gatekeeper gc` has removed the replays."""


class Inspector:
    """Reads stored games, and caches its answers.

    A `version` names a run's game, as its terms do.
    """

    def __init__(self, games: Games, store: Store):
        self._games = games
        self._store, self._blobs = store, store.blobs
        self.profile = lru_cache(64)(self._profile)
        self.parting = lru_cache(4096)(self._parting)
        self._closeups = lru_cache(64)(self._closeup)

    def closeup(self, plan: Plan, game: ListedGame) -> Closeup:
        if not self._kept(game):
            return Closeup(removed=True)
        return self._closeups(plan.terms.game, game)

    def _kept(self, game: ListedGame) -> bool:
        return all(arm.replay in self._blobs and arm.turns in self._blobs for arm in _arms(game))

    def _parting(self, version: str | None, game: ListedGame) -> Difference | None:
        if not (game.baseline and game.differs and self._kept(game)):
            return None
        replays = map(self._blobs.get, [game.baseline.replay, game.candidate.replay])
        return self._games.named(version).first_difference(*replays)

    def _closeup(self, version: str | None, listed: ListedGame) -> Closeup:
        game = self._games.named(version)
        ours, *theirs = (arm.readings(self._store, listed.side) for arm in _arms(listed))
        if stops := [arm.rounds for arm in _arms(listed) if arm.score is None]:
            # A stopped game has no true result, so KPIs that need later rounds are left out.
            known = game.kpis(KpiRequest())
            late = {name for name, it in known.items() if not it.until or it.until > stops[0]}
            ours = {name: it for name, it in ours.items() if name not in late}
        before = {name: it.number for each in theirs for name, it in each.items()}
        rows = (Row(label=n, baseline=before.get(n), candidate=it.number) for n, it in ours.items())
        viewer = game.viewer
        return Closeup(
            courses=self._courses(viewer, [listed]) if viewer else (),
            parting=self.parting(version, listed),
            kpis=Table(
                title="The KPIs of these games", heading="KPI", of_kpis=True, rows=tuple(rows)
            ),
        )

    def _profile(self, version: str | None, name: str | None) -> Profile:
        """The courses of the largest stage, and the costs of the `cpu` gate or of that stage."""
        stages: dict[str, list[ListedGame]] = {}
        for game in listing.load(self._blobs, name).games:
            stages.setdefault(game.stage, []).append(game)
        kept = {it: [*filter(self._kept, games)] for it, games in stages.items()}
        first = {it: games[:MAX_GAMES] for it, games in kept.items()}
        removed = sum(len(stages[it]) - len(games) for it, games in kept.items())
        if not (sizes := {it: len(stages[it]) for it, games in first.items() if games}):
            return Profile(removed=removed)
        stage, viewer = (
            max(reversed(sizes), key=sizes.__getitem__),
            self._games.named(version).viewer,
        )
        timed = [each for each in sizes if each.startswith(cpu.NAME)] or [stage]
        costs = (self._costs(each, first[each]) for each in timed)
        return Profile(
            stage=stage,
            games=len(first[stage]),
            courses=self._courses(viewer, first[stage]) if viewer else (),
            costs=tuple(each for each in costs if any(each.candidate)),
            removed=removed,
        )

    def _courses(self, viewer: Viewer, games: Sequence[ListedGame]) -> tuple[Course, ...]:
        """The courses of some games. For a game against the baseline, the opponent is the twin."""
        # Against the mirror, the baseline's two games of a block are one replay.
        replays = {arm.replay for game in games for arm in _arms(game)}
        read = {replay: viewer.series(self._blobs.get(replay)) for replay in replays}
        series = []
        for game in games:
            ours, *theirs = (read[arm.replay] for arm in _arms(game))
            series.append([ours[game.side], *(each[game.side] for each in theirs)])
            if not theirs and game.opponent == BASELINE:
                series[-1] += [each for side, each in ours.items() if side != game.side]
        arms = min(map(len, series))
        return tuple(
            _course(name, games, [[arm[name] for arm in each[:arms]] for each in series])
            for name in series[0][0]
        )

    def _costs(self, stage: str, games: Sequence[ListedGame]) -> Costs:
        ours = [points for game in games for points in self._points(game, game.candidate)]
        theirs = [p for g in games if g.baseline for p in self._points(g, g.baseline)]
        candidate, baseline = (
            np.percentile(points, PERCENTILES, method="inverted_cdf").tolist() if points else ()
            for points in (ours, theirs)
        )
        return Costs(stage=stage, turns=len(ours), candidate=candidate, baseline=baseline)

    def _points(self, game: ListedGame, arm: Arm) -> list[int]:
        ours = SIDES if game.opponent == ITSELF else [game.side]
        turns = from_json(self._blobs.get(arm.turns))
        return [points for side, _round, _unit, points, _memory in turns if side in ours]


def _arms(game: ListedGame) -> list[Arm]:
    return [game.candidate, *filter(None, [game.baseline])]


def _course(name: str, games: Sequence[ListedGame], series: list[list[list[int]]]) -> Course:
    """`series` is by game, then by arm with the candidate first, then by round."""
    last = max(len(arm) for arms in series for arm in arms) - 1
    rounds = np.unique(np.linspace(0, last, MAX_POINTS if games[1:] else last + 1).astype(int))
    table = np.array([[np.take(arm, rounds, mode="clip") for arm in arms] for arms in series])
    blocks = list(dict.fromkeys((game.map, game.seed) for game in games))
    candidate, *baseline = table.mean(axis=0).tolist()
    reach = []
    if baseline and blocks[1:]:
        sums = np.zeros((len(rounds), len(blocks), 2, 2))
        for game, arms in zip(games, table, strict=True):
            block = sums[:, blocks.index((game.map, game.seed))]
            block[..., 0] += arms[::-1].T
            block[..., 1] += 1
        maps = np.array([map_name for map_name, _ in blocks])
        estimates = [found for at in sums if (found := paired.estimate(at, maps, step=1))]
        candidate, baseline = [e.candidate for e in estimates], [[e.baseline for e in estimates]]
        reach = [found.reach(z_for(0.025)) for found in estimates]
    return Course(
        name=name,
        rounds=rounds.tolist(),
        candidate=candidate,
        baseline=baseline[0] if baseline else (),
        reach=reach,
    )
