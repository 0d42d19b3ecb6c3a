"""The example, in real battles of a game that we did not write."""

import json
import shutil
from pathlib import Path

import pytest

from tests.repositories import Repo

pytestmark = pytest.mark.robocode

EXAMPLE = Path(__file__).parents[3] / "examples" / "robocode"


@pytest.fixture
def repo(tmp_path):
    return Repo(shutil.copytree(EXAMPLE, tmp_path / "repo"), files={})


def test_leading_its_shots_is_a_real_gain(gatekeeper, repo):
    repo.write({"robot/switches.json": '{"LEAD_SHOTS": true, "FIRE_POWER": 2.0}'})
    gatekeeper.run(repo.path, "register", "lead", "--switch=LEAD_SHOTS", "--kpi=bullet_damage")
    check = gatekeeper.start(repo.path, "check", "--json")
    report = json.loads(check.communicate()[0])
    print(gatekeeper.run(repo.path, "runs", "show", report["run"]).stdout)
    assert report["verdict"] == "pass"
    assert "has the baseline's SHA-256" in report["gates"][0]["summary"]
    assert report["games"]["played"] >= 160


def test_a_league_has_the_points_and_rounds_of_real_battles(gatekeeper, repo):
    bots = "robot,LEAD_SHOTS=on", "samples/walls", "samples/crazy"
    league = gatekeeper.json(repo.path, "league", "run", *bots, "--laps=1")
    print(gatekeeper.run(repo.path, "league", "score").stdout)
    assert league["games"]["played"] == 12
    ranking = league["ranking"]
    assert ranking[-1]["bot"] == "samples/crazy"
    assert sum(row["aps"] for row in ranking) == pytest.approx(150)
    # Each bot plays 8 games of 3 rounds. Wins alone would give multiples of a sixteenth.
    assert all(round(row["aps"] * 16 / 100, 6) % 1 for row in ranking)
    assert not any(round(row["survival"] * 24 / 100, 6) % 1 for row in ranking)
    assert ranking[-1]["survival"] < ranking[0]["survival"]


def test_a_robots_exception_is_its_fault(gatekeeper, repo):
    source = repo.path / "robot/ours/Sentry.java"
    throw = 'if (direction != 0) throw new IllegalStateException("no aim");'
    source.write_text(source.read_text().replace("setFire(Switches.FIRE_POWER);", throw))
    [game] = gatekeeper.json(repo.path, "play", "pit", "samples/walls", "robot", "--seed=1")
    assert game["teams"]["A"]["faults"] == []
    assert "IllegalStateException" in game["teams"]["B"]["faults"][0]["detail"]
