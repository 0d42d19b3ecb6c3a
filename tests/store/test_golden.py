"""The hashes and seeds that stored data depends on, as version 0.2.0 made them.

If one of these moves, users play their games again, lose an attempt, or have every check redone.
"""

import json
import sqlite3
import tarfile
from contextlib import closing

import pytest

from gatekeeper.change.plan import SERVICE, Plan
from gatekeeper.games.jobs import Audit, Build, Compare, Match, Measure, Measuring, Play, Seat
from gatekeeper.games.kpis import KpiRequest, Marker
from gatekeeper.service.changes import Check, inputs_digest
from gatekeeper.store.blobs import Blobs
from gatekeeper.values import digest
from tests.hosts import pin, workspace_at
from tests.repositories import GAIN, HARM, POLICY, Gatekeeper, params, walker
from tests.store.keep import KEPT

ONE, TWO = "1" * 64, "2" * 64
MEASURING = Measuring(
    version="3", request=KpiRequest(names=("a",), markers={"m": Marker(marker="x")})
)
KEPT_POLICY = {".gatekeeper/policy.yaml": POLICY + "cpu: {scenarios: [worst64], rounds: 5}\n"}
EVERY_STAGE = POLICY.replace("census:\n", "census:\n  screen: {twins: 8}\n") + (
    "sprt: {batch: 8, games: 8}\nunseen: {maps: 1, families: tiny}\ngenerality: on\nfrozen: {}\n"
)


@pytest.fixture
def released(tmp_path):
    """The command line, with the store that 0.2.0 wrote."""
    with tarfile.open(KEPT / "0.2.0.tar.xz") as archive:
        archive.extractall(tmp_path / "home", filter="data")
    return Gatekeeper(tmp_path / "home")


def rows(gatekeeper, query):
    with closing(sqlite3.connect(gatekeeper.home / "gatekeeper.sqlite")) as db:
        return db.execute(query).fetchall()


def test_job_keys():
    match = Match(map=ONE, a=ONE, b=TWO, seed=5)
    seat = Seat(replay=ONE, turns=TWO, evidence=None, side="B")
    jobs = [
        Build(toolchain="t", source=ONE),
        Play(rules="r", match=match, measuring=MEASURING),
        Measure(replay=ONE, measuring=MEASURING),
        Compare(game="r", replays=(ONE, TWO)),
        Audit(version="1", seats=(seat,), marker="m", over=9),
    ]
    assert " ".join(job.key[:12] for job in jobs) == (
        "5a9c3cc81371 b4e00cf553b4 f93079e79640 7c4457c55fe6 f5d7dde44991"
    )


def test_the_digests_of_the_presets(gatekeeper, repo):
    names = "quick", "standard", "release", "sprt"
    found = [gatekeeper.json(repo.path, "policy", "validate", name)["digest"] for name in names]
    assert " ".join(each[:12] for each in found) == (
        "cf3dbb1217db 282ea1ea0ede 988d49152fdb 5252a80d6b03"
    )


def test_the_digests_of_stored_plans(released):
    stored = rows(released, "SELECT id, plan, policy_digest FROM runs")
    plans = {run: Plan.model_validate_json(plan) for run, plan, _ in stored}
    assert [plan.terms.digest for plan in plans.values()] == [row[2] for row in stored] != []
    checks = [
        Check.model_validate_json(row[0]) for row in rows(released, "SELECT body FROM checks")
    ]
    assert [inputs_digest(plans[c.subject]) for c in checks] == [c.inputs for c in checks] != []


def test_an_open_pull_request_keeps_its_inputs_digest(released, repo):
    repo.commit(KEPT_POLICY)
    repo.branch("change", HARM)
    known = [json.loads(row[0])["inputs"] for row in rows(released, "SELECT body FROM checks")]
    assert inputs_digest(pin(workspace_at(released.home, SERVICE), repo)) in known


def test_the_claims_and_the_seeds_of_every_stage(tmp_path, repo):
    gatekeeper = Gatekeeper(tmp_path / "home")
    repo.commit({".gatekeeper/policy.yaml": EVERY_STAGE})
    tidied = walker()["bot/main.c"].replace("third 7", "3rd")
    repo.branch("change", GAIN | {"bot/main.c": tidied, "bot/params.h": params(HUNGRY=1)})
    report = gatekeeper.json(repo.path, "check")
    gatekeeper.json(repo.path, "check", "--policy", ".gatekeeper/policy.yaml")
    games = json.loads(Blobs(gatekeeper.home / "blobs").get(report["listing"]))["games"]
    stages = {game["stage"]: [] for game in games}
    for game in games:
        stages[game["stage"]].append((game["map_text"], game["opponent"], game["seed"]))
    assert {stage: digest(played)[:12] for stage, played in stages.items()} == {
        "equivalence": "a28a53bfce21",
        "unseen": "f9be327ba829",
        "census": "e407afcdd06d",
        "sprt": "f346b0177470",
    }
    claims = rows(gatekeeper, "SELECT claim FROM attempts ORDER BY id")
    assert " ".join(claim[:12] for (claim,) in claims) == ("443458c5ce68 95e04a3c2c8c")


def test_what_was_stored_is_repeated_with_no_game_played(released, repo):
    league = released.json(repo.path, "league", "run", "bot", "bot,CAUTION=8")
    ablation = released.json(repo.path, "ablate", "CAUTION=8", "--twins", "8")
    repo.commit(KEPT_POLICY)
    repo.branch("change", HARM)
    check = released.json(repo.path, "check")
    stored = released.json(repo.path, "runs", "show", 1)
    assert (stored["verdict"], stored["games"]["played"] + stored["games"]["reused"]) == (
        "fail",
        143,
    )
    # Harm this clear is stopped before the first look, so only the first of those games are read.
    assert (check["verdict"], check["games"]["reused"]) == ("fail", 73)
    for done in league, ablation, check:
        assert done["games"]["played"] == 0 < done["games"]["reused"]
