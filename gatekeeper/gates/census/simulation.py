"""A census's chance of passing a change of a given strength."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from gatekeeper.arena.schedules import MIRROR, twin_games
from gatekeeper.arena.twins import Slot
from gatekeeper.games.kpis import SCORE, Kpi
from gatekeeper.gates.census.design import Design
from gatekeeper.gates.census.findings import every, find, screened, some
from gatekeeper.gates.census.rules import Scoped
from gatekeeper.gates.census.sample import Labels, Mask, Sample
from gatekeeper.gates.gate import Odds
from gatekeeper.stats.elo import expected_score
from gatekeeper.stats.paired import Floats

DISCORDANT = 0.35
"""The share of twins whose two games have different winners, for a change of no strength."""
SIMULATED_RUNS = 400
MAX_STACKED_BLOCKS = 200_000
"""Of the runs that are judged at once. It bounds the memory."""

Runs = NDArray[np.intp]

_KPIS = {SCORE: Kpi(name=SCORE, unit="", better="higher", description="", early_end="")}


def odds(
    design: Design, screen: list[Slot], confirmation: list[Slot], elos: Sequence[float]
) -> list[Odds]:
    """The census is simulated through its own rules, on score alone."""
    on_score = [rule for rule in design.rules if isinstance(rule, Scoped) and rule.metric == SCORE]
    looks = (confirmation[:size] for size in design.looks)
    return _Census(
        replace(design, rules=tuple(on_score)),
        _Stop(Labels.of(screen), twin_games(screen)),
        [_Stop(Labels.of(slots), twin_games(screen + slots)) for slots in looks],
    ).means(elos)


@dataclass(frozen=True)
class _Stop:
    """The screen or a look."""

    labels: Labels
    games: int
    """In all, up to here."""

    def samples(self, wins: Floats, runs: Runs) -> Iterator[tuple[Runs, Sample]]:
        """The runs, in stacks that can each be judged at once."""
        for alike in self._sample(wins, runs).alike() if len(runs) else ():
            yield runs[alike], self._sample(wins, runs[alike])

    def _sample(self, wins: Floats, runs: Runs) -> Sample:
        blocks = len(self.labels.everything)
        sums = np.full((blocks, 2, 2, len(runs)), 2.0)
        sums[:, :, 0] = wins[:blocks].take(runs, axis=-1)
        return Sample(self.labels, _KPIS, {SCORE: sums}, np.zeros(blocks))


@dataclass(frozen=True)
class _Census:
    design: Design
    screen: _Stop
    looks: list[_Stop]

    def means(self, elos: Sequence[float]) -> list[Odds]:
        mirrors = [stop.labels.by["set"] == MIRROR for stop in (self.screen, self.looks[-1])]
        stacks = math.ceil(SIMULATED_RUNS * sum(map(len, mirrors)) / MAX_STACKED_BLOCKS)
        totals = np.zeros((len(elos), 3))
        for stack in np.array_split(np.arange(SIMULATED_RUNS), min(stacks, SIMULATED_RUNS)):
            # The same luck at every Elo, so that the curve is smooth and an answer repeats.
            dice = [np.random.default_rng(run) for run in stack]
            luck = [np.stack([d.random((3, len(m), 2)) for d in dice], axis=-1) for m in mirrors]
            for total, elo in zip(totals, elos, strict=True):
                total += self._outcomes(*map(partial(_wins, elo), mirrors, luck)).sum(axis=1)
        return [Odds(*means) for means in (totals / SIMULATED_RUNS).tolist()]

    def _outcomes(self, screen_wins: Floats, wins: Floats) -> Floats:
        passed, went_on, games = outcomes = np.zeros((3, wins.shape[-1]))
        going = np.ones(len(games), dtype=bool)
        games += self.screen.games
        for runs, sample in self.screen.samples(screen_wins, np.flatnonzero(going)):
            going[runs] = ~some([found.fails for _, found in screened(self.design, sample)])
        for look, stop in enumerate(self.looks):
            for runs, sample in stop.samples(wins, np.flatnonzero(going)):
                stops, findings = find(self.design, sample, look)
                going[runs], games[runs] = ~stops, stop.games
                passed[runs] = every([found.passes for found in findings])
                went_on[runs] = ~some([found.fails for found in findings])
        return outcomes


def _wins(elo: float, mirror: Mask, luck: Floats) -> Floats:
    """By block, arm and run. A twin repeats the baseline's result, or else is played afresh."""
    coin, keep, fresh = luck
    baseline = coin < 0.5
    baseline[mirror, 1] = ~baseline[mirror, 0]
    edge = expected_score(elo) - 0.5
    afresh = max(2 * DISCORDANT, 2 * abs(edge))
    candidate = np.where(keep < afresh, fresh < 0.5 + edge / afresh, baseline)
    return np.asarray(np.stack([baseline, candidate], axis=1).sum(axis=2), dtype=np.float64)
