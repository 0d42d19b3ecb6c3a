"""Signed webhook, real Redis, a real Celery worker, the real engine, and the posted check."""

import json
import re

import pytest
import sqlalchemy as sa

from gatekeeper.check.history import Report
from gatekeeper.report import markdown
from gatekeeper.store import tables
from tests.repositories import GAIN, HARM, LEAK, POLICY, Gatekeeper, Repo, baseline_files, params
from tests.service.deployment import (
    TOKEN,
    Deployment,
    concluded,
    count,
    share_seeds,
    tables_of,
    until,
)


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("deployment"), lease_seconds=30) as deployment:
        deployment.start_service()
        deployment.worker = deployment.start_worker("first", jobs=2)
        yield deployment


@pytest.fixture
def hosted(deployed, request):
    return deployed.github.create_repository(f"team/{request.node.name}", baseline_files())


def check_of(deployed, hosted, edits):
    return concluded(hosted, deployed.github.open_pull(hosted, edits).head_sha)


def test_a_gain_passes_with_the_numbers_of_a_local_check(deployed, hosted, tmp_path):
    check = check_of(deployed, hosted, GAIN)

    assert (check["conclusion"], check["statuses"]) == (
        "success",
        ["queued", "in_progress", "completed"],
    )
    assert check["output"]["title"].startswith("Pass: pearls_by_100")
    row = next(row for row in tables_of(check) if row.startswith("| pearls_by_100"))
    baseline, candidate, difference, error = map(float, re.findall(r"(?<!\w)\d+\.?\d*", row))
    assert candidate - baseline == pytest.approx(difference, abs=0.11)
    assert difference > 3 * error > 0
    by_worker = count(deployed.store, tables.records, tables.records.c.worker == "first")
    assert by_worker == count(deployed.store, tables.records) > 100
    for gate in "equivalence", "census":
        posted = concluded(hosted, check["head_sha"], name=f"gatekeeper / {gate}")
        assert posted["conclusion"] == "success"

    repo = Repo(tmp_path / "repo")
    repo.branch("hungry", GAIN)
    share_seeds(tmp_path / "home")
    report = Report.model_validate(Gatekeeper(tmp_path / "home").json(repo.path, "check"))
    local = markdown.render(report)
    assert report.games.reused == 0
    assert local.title == check["output"]["title"]
    assert tables_of({"output": vars(local)}) == tables_of(check)


def test_a_leak_in_a_header_fails_equivalence(deployed, hosted):
    check = check_of(deployed, hosted, LEAK)
    assert check["conclusion"] == "failure"
    gates = {
        gate: concluded(hosted, check["head_sha"], name=f"gatekeeper / {gate}")["conclusion"]
        for gate in ("equivalence", "census")
    }
    assert gates == {"equivalence": "failure", "census": "cancelled"}


def test_a_change_that_loosens_the_policy_is_judged_by_the_base(deployed, hosted):
    loose = POLICY.replace("no_worse: {metric: score, by: 100 elo}", "no_harm: units_at_50")
    check = check_of(deployed, hosted, {**HARM, ".gatekeeper/policy.yaml": loose})
    assert check["conclusion"] == "failure"
    assert "score" in check["output"]["title"]
    assert "judged by the base's" in check["output"]["summary"]


def test_a_compiler_error_is_an_annotation(deployed, hosted):
    check = check_of(deployed, hosted, {"bot/params.h": params() + "int broken = ;\n"})
    assert check["conclusion"] == "failure"
    assert [(a["path"], a["start_line"]) for a in check["annotations"]] == [("bot/params.h", 5)]


def test_a_changes_own_kpi_runs_on_a_worker_and_its_error_is_an_annotation(deployed, hosted):
    kpi = "from gatekeeper.kpi import kpi\n@kpi(better='higher')\ndef mine(game, team):\n"
    edits = {
        ".gatekeeper/kpis/mine.py": f"{kpi}    return len(game.meals) / 0\n",
        ".gatekeeper/changes/hungry.yaml": "switch: HUNGRY\ntarget: mine\n",
    }
    check = check_of(deployed, hosted, GAIN | edits)
    assert check["conclusion"] not in ("success", "neutral", "skipped")
    assert check["output"]["title"].startswith("Error: the KPI mine fails at")
    assert "len(game.meals) / 0" in check["output"]["summary"]
    places = [(it["path"], it["start_line"]) for it in check["annotations"]]
    assert places == [(".gatekeeper/kpis/mine.py", 4)]
    own = tables.records.c.job.cast(sa.Text).contains('"measure own"')
    by_worker = count(deployed.store, tables.records, own & (tables.records.c.worker == "first"))
    assert by_worker == count(deployed.store, tables.records, own) > 0


@pytest.mark.proofs
def test_a_local_check_borrows_the_fleet_but_not_its_seeds(deployed, tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.branch("hungry", GAIN)
    before = count(deployed.store, tables.records, tables.records.c.worker == "first")
    borrower = deployed.command_line(tmp_path / "home", "worker_token")
    report = borrower.json(repo.path, "check", "--server", deployed.url)
    assert report["verdict"] == "pass"
    played = count(deployed.store, tables.records, tables.records.c.worker == "first") - before
    assert played >= report["games"]["played"] > 100
    assert borrower.json(repo.path, "check")["games"]["played"] == 0

    borrower.env["GATEKEEPER_WORKER_TOKEN"] = "another"
    refused = borrower.run(repo.path, "check", "--server", deployed.url)
    assert refused.returncode == 2
    assert "GATEKEEPER_WORKER_TOKEN" in refused.stderr


def test_both_stop_cleanly_and_log_no_secret(deployed):
    for process in deployed.worker, deployed.service:
        process.terminate()
        assert process.wait(timeout=120) == 0
    logs = deployed.log("service") + deployed.log("first")
    secrets = [TOKEN, "redis-password", deployed.github.webhook_secret, *deployed.github.tokens]
    assert not [secret for secret in secrets if secret in logs]
    assert {json.loads(line)["level"] for line in logs.splitlines()} <= {"info", "warning"}


def test_a_check_says_when_there_is_no_worker(tmp_path):
    with Deployment(tmp_path) as alone:
        alone.start_service()
        hosted = alone.github.create_repository("team/bot", baseline_files())
        alone.github.open_pull(hosted, GAIN)
        until(lambda: "Waiting for a worker" in str(hosted.check_runs), "the check's title")
