"""Made-up games of many players with a known truth, for measuring the census's error rates.

Each bot's run is its strength plus Gumbel noise. The odds that one places above another then follow
their difference in Elo exactly, whoever else plays.
"""

import math
from dataclasses import dataclass, field
from functools import partial

from gatekeeper.games.jobs import GameRecord
from gatekeeper.games.kpis import Reading
from gatekeeper.games.play import SIDES, Place, duel
from gatekeeper.gates.registration import Registration
from gatekeeper.stats.elo import ELO_PER_LOGIT
from tests.simulated import BASELINE, FIX, MEASURING, PANEL, THIRD, World, terms_of

GAME = "game: {{manifest: m, build: [b], play: [p, '{{bots}}'], players: {}}}\n"
GAIN = Registration(target="score")
LOPSIDED = {PANEL: -400, THIRD: 400}
"""The two opponents of the set `panel`. A game against both has an even score."""


def crowded_terms(players, rule, against="[]", maps=5, twins=240):
    census = f"confirm: {{twins: {twins}, look_every: 80, against: {against}}}, rules: [{rule}]"
    return terms_of(f"{GAME.format(players)}census: {{{census}}}", maps, rivals=3)


@dataclass
class Crowd(World):
    """A twin shares all of its luck, except that the candidate's own is mostly drawn afresh."""

    strengths: dict = field(default_factory=dict)
    """The Elo of opponents, by artifact."""
    first_seat: float = 0
    """The Elo that seat 0 is worth."""
    elo_by_seat: dict = field(default_factory=dict)
    grain: float = 0
    """Runs are rounded to so many Elo, which makes ties."""

    def runs(self, match):
        usual = self.dice(match.map, match.seed)
        own = (
            self.dice(match.map, match.seed, match.players.index(self.candidate))
            if self.candidate in match.players
            else None
        )
        for seat, bot in enumerate(match.players):
            luck, elo = usual.random(), self.strengths.get(bot, 0) + self.first_seat * (seat == 0)
            if bot == self.candidate:
                luck = own.random() if own.random() < self.afresh else luck
                elo += self.elo_by_seat.get(seat, self.elo)
            run = elo - ELO_PER_LOGIT * math.log(-math.log(luck))
            yield round(run / self.grain) if self.grain else run

    def record(self, match):
        runs, sides = [*self.runs(match)], dict(zip(match.seats, SIDES, strict=True))
        ranks = [1 + sum(it > run for it in runs) for run in runs]
        scores = [(sum(duel(rank, it) for it in ranks) - 0.5) / (len(ranks) - 1) for rank in ranks]
        nothing = dict.fromkeys(["pearls", "deaths"], Reading(value=0))
        record = GameRecord(
            winner=sides.get(ranks.index(1)) if ranks.count(1) == 1 else None,
            rounds=1,
            replay=BASELINE,
            course=repr((match.seed, runs)),
            turns=BASELINE,
            usage={},
            faults=(),
            measuring=MEASURING,
            readings={it: nothing | {"score": Reading(value=scores[n])} for n, it in sides.items()},
            seconds=0,
            places=[
                Place(side=sides.get(seat), rank=rank, rounds=1, faults=(), kpis={})
                for seat, rank in enumerate(ranks)
            ],
        )
        return self.edit(match, record) if self.edit else record


def share(verdict, runs, terms, claim=FIX, **world):
    found = (Crowd(seed, **world).census(terms, claim).verdict for seed in range(runs))
    return sum(it == verdict for it in found) / runs


def rates(runs):
    """Each figure's label, and how to measure it."""
    within = "no_worse: {metric: score, by: 100 elo}"
    for players in 3, 4, 8:
        gain, margin = (crowded_terms(players, it) for it in ("improves: target", within))
        panel, lead = crowded_terms(players, within, "panel"), f"{players} players"
        unfair = {"first_seat": 400, "grain": 200}
        passes = partial(share, "pass", runs)
        yield f"{lead}: no change passes as a gain", partial(passes, gain, GAIN, **unfair)
        yield f"{lead}: at the margin", partial(passes, margin, elo=-100)
        yield (
            f"{lead}: at the margin, 600 Elo for one seat",
            partial(passes, margin, elo=-100, first_seat=600),
        )
        yield (
            f"{lead}: at the margin, rivals at ±400",
            partial(passes, panel, elo=-100, strengths=LOPSIDED),
        )
        yield f"{lead}: a harmless fix passes", partial(passes, margin)
        yield f"{lead}: 100 Elo passes as a gain", partial(passes, gain, GAIN, elo=100)
        guards = crowded_terms(players, "no_harm: {metric: score, per: [class, set]}")
        yield (
            f"{lead}: guards stop a harmless change",
            partial(share, "fail", runs, guards, **unfair),
        )
