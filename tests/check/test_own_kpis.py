"""A team's own KPI from its first file to a verdict and a review, with the real command."""

import pytest

from tests.repositories import GAIN, POLICY

FILE, CLAIM = ".gatekeeper/kpis/meals.py", ".gatekeeper/changes/hungry.yaml"
MEALS = """\
from gatekeeper.kpi import kpi

@kpi(better="higher", until=100)
def meals(game, team):
    return len(game.meals.where(team=team))
"""
PATTERN = "patterns:\n  starved: {when: {meals: {max: 1000}}, target: meals}\n"


def census_of(report):
    return next(gate for gate in report["gates"] if gate["name"] == "census")


@pytest.mark.proofs
def test_a_new_kpi_is_judged_shown_and_reviewed(gatekeeper, repo):
    repo.branch("gain", {**GAIN, CLAIM: "switch: HUNGRY\ntarget: meals\n"})
    repo.commit({FILE: MEALS.replace("meals.where", "snacks.where")})
    broken = gatekeeper.json(repo.path, "check")
    assert (broken["verdict"], broken["attempt"]) == ("error", None)
    assert broken["reason"].startswith(f"the KPI meals fails at {FILE}:5, in map maps/ten.map")
    assert "no attribute 'snacks'" in broken["reason"]

    repo.commit({FILE: MEALS})
    own = gatekeeper.json(repo.path, "check")
    assert (own["verdict"], own["attempt"]["number"]) == ("pass", 1)
    rows = {row["label"]: row for row in census_of(own)["tables"][0]["rows"]}
    assert rows["meals"]["candidate"] > rows["meals"]["baseline"]
    assert "return len(game.meals" in census_of(own)["details"][0]["text"]

    repo.write({".gatekeeper/policy.yaml": POLICY + PATTERN})
    review = gatekeeper.json(repo.path, "review", "--run", own["run"])
    assert review["result"]["findings"][0]["pattern"] == "starved"
    assert [it["study"] for it in gatekeeper.json(repo.path, "studies", "list")] == [review["id"]]
    assert gatekeeper.json(repo.path, "studies", "show", review["id"]) == review


@pytest.mark.proofs
def test_its_code_is_part_of_the_claim_and_its_comments_are_not(gatekeeper, repo):
    repo.branch("gain", {**GAIN, CLAIM: "switch: HUNGRY\ntarget: meals\n", FILE: MEALS})
    first = gatekeeper.json(repo.path, "check")
    repo.commit({FILE: f"# Early meals.\n{MEALS}"})
    again = gatekeeper.json(repo.path, "check")
    assert (again["attempt"]["number"], again["games"]["played"]) == (1, 0)
    assert again["reason"] == first["reason"]
    repo.commit({FILE: MEALS.replace("return ", "return 1 + ")})
    assert gatekeeper.json(repo.path, "check")["attempt"]["number"] == 2
