"""`policy explain` judges stacks of simulated runs, and must agree with the gate itself."""

import numpy as np
import pytest

from gatekeeper.gates.census.duels import Duels
from gatekeeper.gates.census.findings import find
from gatekeeper.gates.census.sample import Labels, Sample
from gatekeeper.gates.gate import Assumptions
from gatekeeper.gates.registration import Registration
from gatekeeper.stats.elo import expected_score
from tests import error_rates
from tests.simulated import FEATURE, FIX, KPIS, World, terms_of

RUNS = 120
POLICY = """census:
  confirm: {twins: 240, look_every: 120}
  rules:
    - no_worse: {metric: score, by: 50 elo}
    - no_worse: {metric: deaths, by: 0.05}
    - threshold: {metric: score, against: mirror, at_least: 10 elo}"""


@pytest.mark.parametrize("look", [0, 1])
def test_each_run_of_a_stack_gets_the_gates_own_findings(look):
    terms, random = terms_of(POLICY), np.random.default_rng(0)
    design = terms.policy.census.design(terms, FEATURE)
    labels = Labels.of(terms.policy.census.slots(terms)[: design.looks[look]])
    blocks, wins = len(labels.everything), {}
    for name, lean in {"score": 0.1, "pearls": 0.15, "deaths": -0.1}.items():
        chances = [np.full(RUNS, 0.5), random.uniform(0.25, 0.75, RUNS) + lean]
        wins[name] = random.binomial(1, chances, (blocks, 2, 2, RUNS)).astype(float)
    wins["score"][labels.by["opponent"] == "grazer", ..., ::3] = 1

    def of(runs):
        totals = {name: each[..., runs].sum(axis=1) for name, each in wins.items()}
        sums = {name: np.stack([it, np.full_like(it, 2)], axis=2) for name, it in totals.items()}
        scores = wins["score"][..., runs]
        mirror = labels.by["set"] == "mirror"
        duels = Duels.of_two(scores, labels.by["opponent"], np.zeros(blocks), mirror)
        return Sample(labels, KPIS, sums, duels, labels.everything)

    def verdicts(runs):
        stops, found = find(design, of(runs), look)
        each = (np.select([it.fails, it.passes], [1, 2], 3) for it in found.values())
        return np.array(np.broadcast_arrays(stops, *each)).T

    together = np.zeros((RUNS, 1 + len(design.rules)))
    for alike in of(slice(None)).alike():
        together[alike] = verdicts(alike)
    alone = np.array([verdicts(run) for run in range(RUNS)])
    assert (together == alone).all()
    assert len(np.unique(alone, axis=0)) > 6


@pytest.mark.proofs
@pytest.mark.parametrize(
    ("claim", "elo", "rivals"),
    [(FIX, -20, 0), (FIX, 0, 500), (Registration(target="score"), 70, 0)],
    ids=["a fix", "a strong panel", "score as the target"],
)
def test_the_simulated_chance_and_cost_are_the_gates(claim, elo, rivals):
    terms, runs = terms_of("extends: quick", maps=10), 150
    scores = {it.name: (expected_score(-rivals),) * 2 for it in terms.opponents}
    [odds] = terms.policy.census.odds(terms, Assumptions([elo], claim, scores))
    worlds = [World(seed, elo=elo, rivals=rivals) for seed in range(runs)]
    passes = error_rates.share(runs, lambda n: worlds[n].census(terms, claim).verdict == "pass")
    assert 0.1 < odds.passes == pytest.approx(passes, abs=0.12)
    assert odds.games == pytest.approx(sum(len(it.played) for it in worlds) / runs, rel=0.1)
