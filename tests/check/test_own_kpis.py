"""A team's own KPI from its first file to a verdict and a review, with the real command."""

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


def test_a_new_kpi_plays_nothing_is_shown_and_is_part_of_the_claim(gatekeeper, repo):
    repo.branch("gain", GAIN)
    built_in = gatekeeper.json(repo.path, "check")

    repo.commit({FILE: MEALS.replace("meals.where", "snacks.where"), CLAIM: GAIN[CLAIM]})
    repo.commit({CLAIM: "switch: HUNGRY\ntarget: meals\n"})
    broken = gatekeeper.json(repo.path, "check")
    assert (broken["verdict"], broken["attempt"]) == ("error", None)
    assert broken["reason"].startswith(f"the KPI meals fails at {FILE}:5, in map maps/ten.map")
    assert "no attribute 'snacks'" in broken["reason"]

    repo.commit({FILE: MEALS})
    own = gatekeeper.json(repo.path, "check")
    assert (own["verdict"], own["attempt"]["number"]) == ("pass", 2)
    rows = {row["label"]: row | {"label": ""} for row in census_of(own)["tables"][0]["rows"]}
    assert rows["meals"]["candidate"] > rows["meals"]["baseline"]
    assert "return len(game.meals" in census_of(own)["details"][0]["text"]
    assert built_in["attempt"]["number"] == 1

    repo.commit({FILE: f"# Early meals.\n{MEALS}"})
    again = gatekeeper.json(repo.path, "check")
    assert (again["attempt"]["number"], again["games"]["played"]) == (2, 0)
    assert again["reason"] == own["reason"]

    repo.write({".gatekeeper/policy.yaml": POLICY + PATTERN})
    review = gatekeeper.json(repo.path, "review", "--run", own["run"])["result"]
    assert review["findings"][0]["pattern"] == "starved"
