"""A stack of simulated runs is judged as the gate judges each of them."""

from dataclasses import replace

import numpy as np
import pytest

from gatekeeper.gates.census.findings import find
from gatekeeper.gates.census.judge import judge
from gatekeeper.gates.census.sample import Labels, Sample
from tests.simulated import FEATURE, KPIS, terms_of

RUNS = 120
POLICY = """census:
  confirm: {twins: 240, look_every: 120}
  rules: [no_worse: {metric: score, by: 50 elo}, no_harm: {metric: deaths, per: [class, set]}]"""


@pytest.mark.parametrize("look", [0, 1])
def test_each_run_of_a_stack_gets_the_gates_own_verdicts(look):
    terms, random = terms_of(POLICY), np.random.default_rng(0)
    design = terms.policy.census.design(terms, FEATURE)
    labels = Labels.of(terms.policy.census.slots(terms)[: design.looks[look]])
    blocks = len(labels.everything)
    sums = {name: np.full((blocks, 2, 2, RUNS), 2.0) for name in KPIS}
    for name, lean in {"score": 0.1, "pearls": 0.15, "deaths": -0.1}.items():
        chances = [np.full(RUNS, 0.5), random.uniform(0.25, 0.75, RUNS) + lean]
        sums[name][:, :, 0] = random.binomial(2, chances, (blocks, 2, RUNS))
    sums["score"][labels.by["opponent"] == "grazer", :, 0, ::3] = 2
    stack = Sample(labels, KPIS, sums, np.zeros(blocks))

    def of(runs):
        return replace(stack, sums={name: each[..., runs] for name, each in sums.items()})

    together = {}
    for alike in stack.alike():
        stops, findings = find(design, of(alike), look)
        verdicts = [
            np.select([f.fails, f.passes], ["fail", "pass"], "inconclusive") for f in findings
        ]
        for place, run in enumerate(np.flatnonzero(alike)):
            together[run] = [each[place] for each in verdicts] if stops[place] else []
    alone = {run: [r.verdict for r in judge(design, of(run), look) or ()] for run in range(RUNS)}
    assert together == alone
    assert len(set(map(tuple, alone.values()))) > 6
