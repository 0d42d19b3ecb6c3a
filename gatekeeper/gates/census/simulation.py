"""A census's chance of passing a change of a given strength, by its own rules."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress, cycle, islice

import numpy as np
from numpy.typing import NDArray

from gatekeeper.arena.schedules import MIRROR, twin_games
from gatekeeper.arena.twins import Slot
from gatekeeper.games.kpis import SCORE, Kpi
from gatekeeper.gates.census import guards
from gatekeeper.gates.census.design import MIN_BLOCKS, Design
from gatekeeper.gates.census.duels import Duels
from gatekeeper.gates.census.findings import Finding, every, find, in_doubt, screened, some
from gatekeeper.gates.census.guards import Group, Guarded
from gatekeeper.gates.census.sample import Labels, Mask, Sample
from gatekeeper.gates.census.stages import first_glance
from gatekeeper.gates.gate import Assumptions, Odds
from gatekeeper.stats.paired import Floats, PerRun

DISCORDANT = 0.35
"""The share of twins whose two games have different winners, for a change of no strength."""
SIMULATED_RUNS = 400
MAX_STACKED_BLOCKS = 200_000
"""The most blocks of all the runs that are judged at once, which bounds the memory."""

Runs = NDArray[np.intp]
_KPIS = {SCORE: Kpi(name=SCORE, unit="", better="higher", description="", early_end="")}


def odds(
    design: Design, screen: list[Slot], confirmation: list[Slot], assumed: Assumptions, spared: bool
) -> list[Odds]:
    """Simulate the census. Rules on KPIs other than score count as met.

    With `spared`, the screen is played only if the first blocks of the confirmation look bad.
    """
    design = replace(design, rules=design.rules_on([SCORE]))
    stacks = math.ceil(SIMULATED_RUNS * len(screen + confirmation) / MAX_STACKED_BLOCKS)
    totals = np.zeros((len(assumed.elos), 3))
    for seed, runs in enumerate(np.array_split(range(SIMULATED_RUNS), min(stacks, SIMULATED_RUNS))):
        for total, elo in zip(totals, assumed.elos, strict=True):
            stack = _Stack(design, assumed.scores, elo, len(runs), seed)
            total += stack.outcomes(screen, confirmation, spared).sum(axis=1)
    return [Odds(*means) for means in (totals / SIMULATED_RUNS).tolist()]


@dataclass(frozen=True)
class _Stack:
    """Many runs of one change, whose games are arrays by block, side, arm and run."""

    design: Design
    known_scores: Mapping[str, tuple[float, float]]
    elo: float
    runs: int
    seed: int

    def outcomes(self, screen: list[Slot], slots: list[Slot], spared: bool) -> Floats:
        """For each run: whether it passes, whether later gates are played, and its games."""
        passed, went_on, games = outcomes = np.zeros((3, self.runs))
        going, design = np.ones(self.runs, dtype=bool), self.design
        scores, doubted, first = self._play(slots, 1), going & bool(screen), slots[:MIN_BLOCKS]
        if screen and spared:
            for runs, sample in _alike(Labels.of(first), scores[:MIN_BLOCKS], going):
                doubted[runs] = in_doubt(design, sample)
        if screen:
            going &= ~self._clearly_bad(screen, self._play(screen, 0), doubted)
        games += doubted * twin_games(screen) + (spared & ~going) * twin_games(first)
        if blocks := first_glance(design, slots):
            bad = self._clearly_bad(slots[:blocks], scores[:blocks], going)
            games += bad * twin_games(slots[:blocks])
            going &= ~bad
        for look, size in enumerate(design.looks):
            for runs, sample in _alike(Labels.of(slots[:size]), scores[:size], going):
                stops, proofs = find(design, sample, look)
                stopped = np.broadcast_to(stops, runs.shape)
                if not stopped.any():
                    continue
                proven = stopped & every([it.passes for it in proofs.values()])
                p_values, more_games = self._guard(slots, sample, proven, look)
                found: list[Finding | Guarded] = [
                    *proofs.values(),
                    *guards.decide(p_values, sample, design.guard_alpha).values(),
                ]
                going[runs] = ~stopped
                games[runs] += stopped * twin_games(slots[:size]) + more_games
                passed[runs] = stopped & every([it.passes for it in found])
                went_on[runs] = stopped & ~some([it.fails for it in found])
        return outcomes

    def _clearly_bad(self, slots: list[Slot], scores: Floats, among: Mask) -> Mask:
        bad = np.zeros_like(among)
        for runs, sample in _alike(Labels.of(slots), scores, among):
            bad[runs] = some([found.fails for _, found in screened(self.design, sample)])
        return bad

    def _guard(
        self, schedule: list[Slot], sample: Sample, growing: Mask, look: int
    ) -> tuple[dict[Group, PerRun], Floats]:
        """Do what `Stage.guard` does, and return each group's p-value and the extra games."""
        groups, alpha = guards.groups(self.design.rules, sample.labels), self.design.guard_alpha
        games, p_values = np.zeros(len(growing)), {}
        for group in groups:
            p_values[group] = games + guards.p_value(sample.gain(SCORE, group.mask(sample.labels)))
        for index, group in enumerate(groups):
            slots = [*compress(schedule, group.mask(Labels.of(schedule)))]
            scores = sample.scores[group.mask(sample.labels)]
            played, p = slots[: len(scores)], p_values[group]
            extra = cycle(slots)
            while (size := guards.next_size(group, len(played), len(slots))) > len(played):
                harmed = guards.clearly_harmed([*p_values.values()], alpha, len(groups)).any(axis=0)
                # A small group grows in every run, since a stack is judged by one set of rules.
                doubted = guards.in_doubt(p, len(played)) & ((growing & ~harmed) | np.isnan(p))
                if not doubted.any():
                    break
                more = [*islice(extra, size - len(played))]
                fresh = self._play(more, 2, look, index, size)[..., : len(growing)]
                played, scores = played + more, np.concatenate([scores, fresh])
                grown = _sample(Labels.of(played), scores[..., doubted])
                p[doubted] = guards.p_value(grown.gain(SCORE, grown.labels.everything))
                games += (doubted & growing) * twin_games(more)
        return p_values, games

    def _play(self, slots: list[Slot], *stage: int) -> Floats:
        """Draw results. The candidate either repeats the baseline's result or gets a fresh one."""
        # The luck is the same at every Elo, so that the curve is smooth and an answer repeats.
        dice = np.random.default_rng([self.seed, *stage])
        coin, keep, fresh = dice.random((3, len(slots), 2, self.runs))
        usual = np.array([self.known_scores.get(it.opponent, (0.5, 0.5)) for it in slots])[
            ..., None
        ]
        baseline, mirror = coin < usual, [it.opponent_set == MIRROR for it in slots]
        baseline[mirror, 1] = ~baseline[mirror, 0]
        odds_ratio = 10 ** (self.elo / 400)
        edge = usual * odds_ratio / (usual * odds_ratio + 1 - usual) - usual
        room = np.where(edge > 0, 1 - usual, usual)
        afresh = np.maximum(2 * DISCORDANT, np.abs(edge) / room)
        candidate = np.where(keep < afresh, fresh < usual + edge / afresh, baseline)
        return np.stack([baseline, candidate], axis=2).astype(np.float64)


def _alike(labels: Labels, scores: Floats, going: Mask) -> Iterator[tuple[Runs, Sample]]:
    """Split the runs that are still going into stacks that can each be judged at once."""
    runs = np.flatnonzero(going)
    for alike in _sample(labels, scores[..., runs]).alike() if len(runs) else ():
        yield runs[alike], _sample(labels, scores[..., runs[alike]])


def _sample(labels: Labels, scores: Floats) -> Sample:
    sums = np.stack([scores.sum(axis=1), np.full_like(scores[:, 0], 2)], axis=2)
    mirror = labels.by["set"] == MIRROR
    duels = Duels.of_two(scores, labels.by["opponent"], np.zeros(len(scores)), mirror)
    return Sample(labels, _KPIS, {SCORE: sums}, duels, labels.everything)
