"""A policy's chance of passing a change of a given strength."""

from dataclasses import dataclass, replace

import numpy as np

from gatekeeper.games.kpis import SCORE, Kpi
from gatekeeper.gates.census.design import Design, design_for
from gatekeeper.gates.census.judge import clearly_bad, judge
from gatekeeper.gates.census.sample import Labels, Sample
from gatekeeper.gates.twins import Slot
from gatekeeper.policy.model import MIRROR
from gatekeeper.policy.registration import Registration
from gatekeeper.policy.rules import Scoped
from gatekeeper.runs import schedules
from gatekeeper.runs.plan import Terms
from gatekeeper.stats.elo import expected_score
from gatekeeper.stats.sprt import behaviour
from gatekeeper.values import Value

DISCORDANT = 0.35
"""The share of twins whose two games have different winners, for a change of no strength."""
SIMULATED_RUNS = 400

_KPIS = {SCORE: Kpi(name=SCORE, unit="", better="higher", description="", early_end="")}


class Point(Value):
    elo: float
    pass_probability: float
    expected_games: float


def point(terms: Terms, elo: float, runs: int = SIMULATED_RUNS) -> Point:
    """Exact for the SPRT. The census is simulated through its own rules, on score alone."""
    passing, going_on, games = 1.0, 1.0, 0.0
    if terms.policy.census:
        census = _Census.of(terms)
        # One seed for every Elo, so that the curve is smooth and an answer repeats.
        outcomes = [census.simulate(elo, np.random.default_rng(run)) for run in range(runs)]
        passing, going_on, games = np.mean(outcomes, axis=0).tolist()
    if terms.policy.sprt:
        accepting, length = behaviour(terms.policy.sprt.pair_test(len(terms.maps)), elo)
        passing, games = passing * accepting, games + going_on * length
    return Point(elo=elo, pass_probability=passing, expected_games=games)


@dataclass(frozen=True)
class _Census:
    design: Design
    screen: list[Slot]
    confirmation: list[Slot]
    screen_labels: Labels
    look_labels: list[Labels]

    @classmethod
    def of(cls, terms: Terms) -> "_Census":
        assert terms.policy.census
        claim = Registration(target="assumed_to_move")
        design = design_for(terms.policy.census, claim, True, schedules.looks(terms), attempt=1)
        on_score = [r for r in design.rules if isinstance(r, Scoped) and r.metric == SCORE]
        screen, confirmation = schedules.screen_slots(terms), schedules.confirmation_slots(terms)
        return cls(
            replace(design, rules=tuple(on_score)),
            screen,
            confirmation,
            Labels.of(screen),
            [Labels.of(confirmation[:size]) for size in design.looks],
        )

    def simulate(self, elo: float, random: np.random.Generator) -> tuple[bool, bool, int]:
        """Whether it passed, whether later gates would run, and the games that it took."""
        games = schedules.census_games(self.screen)
        if self.screen:
            wins = simulated_wins(self.screen_labels, elo, random)
            if clearly_bad(self.design, _sample(self.screen_labels, wins)):
                return False, False, games
        wins = simulated_wins(self.look_labels[-1], elo, random)
        for look, labels in enumerate(self.look_labels):
            rulings = judge(self.design, _sample(labels, wins), look)
            if rulings is not None:
                break
        verdicts = {ruling.verdict for ruling in rulings or ()}
        games += schedules.census_games(self.confirmation[: self.design.looks[look]])
        return verdicts <= {"pass"}, "fail" not in verdicts, games


def simulated_wins(labels: Labels, elo: float, random: np.random.Generator) -> np.ndarray:
    """By block, side and arm. A twin repeats the baseline's result, or else is played afresh."""
    mirror = labels.by["set"] == MIRROR
    coin, keep, fresh = random.random((3, len(mirror), 2))
    baseline = coin < 0.5
    baseline[mirror, 1] = ~baseline[mirror, 0]
    edge = expected_score(elo) - 0.5
    afresh = max(2 * DISCORDANT, 2 * abs(edge))
    candidate = np.where(keep < afresh, fresh < 0.5 + edge / afresh, baseline)
    return np.stack([baseline, candidate], axis=-1)


def _sample(labels: Labels, wins: np.ndarray) -> Sample:
    blocks = len(labels.everything)
    sums = np.stack([wins[:blocks].sum(axis=1), np.full((blocks, 2), 2.0)], axis=-1)
    return Sample(labels, _KPIS, {SCORE: sums}, np.zeros(blocks))
