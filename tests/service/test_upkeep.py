"""Doctor, retention and logs."""

import json
import logging

import pytest

from gatekeeper.demo.standin.github import Trouble
from gatekeeper.errors import BadInput
from gatekeeper.service import doctor
from gatekeeper.service.logs import JsonLines
from gatekeeper.settings import Settings
from gatekeeper.store import tables
from gatekeeper.store.store import Store
from tests.repositories import LEAK, Gatekeeper, Repo, params
from tests.service.deployment import Deployment, count, free_port


def rules(strict):
    asked = {"required_status_checks": [{"context": "gatekeeper"}]}
    strictness = {"strict_required_status_checks_policy": strict}
    return [{"type": "required_status_checks", "parameters": asked | strictness}]


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("doctor")) as deployment:
        deployment.hosted = deployment.github.create_repository("team/bot", {})
        deployment.start_service()
        yield deployment


@pytest.fixture
def findings(deployed, monkeypatch):
    deployed.hosted.rules = rules(strict=True)
    monkeypatch.setattr(doctor, "_toolkit", lambda *_, **__: [])

    def about(topic, state="problem", **changed):
        found = doctor.examine(deployed.settings.model_copy(update=changed), [])
        return " ".join(f.text for f in found if (f.topic, f.state) == (topic, state))

    return about


def test_doctor_is_content_once_a_worker_has_joined(deployed, findings):
    assert "gatekeeper worker" in findings("service")
    deployed.start_worker("ada")
    done = deployed.command_line(deployed.settings.home).run(deployed.folder, "doctor")
    assert done.returncode == 0
    assert {line[0] for line in done.stdout.splitlines()} == {"✓", " "}
    assert "ada" in done.stdout
    assert "played" in done.stdout


def test_doctor_reads_the_rules_of_the_branch(deployed, findings):
    deployed.hosted.rules = []
    assert "merges without `gatekeeper`" in findings("GitHub")
    deployed.hosted.rules = rules(strict=False)
    assert "Turn on" in findings("GitHub")
    deployed.hosted.rules.append({"type": "merge_queue"})
    assert findings("GitHub") == ""
    deployed.github.troubles.append(Trouble(403, path="/rules/"))
    assert "cannot be read" in findings("GitHub", "unknown")


def test_doctor_names_each_broken_setting(deployed, findings, monkeypatch):
    nowhere = f"127.0.0.1:{free_port()}"
    assert "App's id and private key" in findings("GitHub", github_app_id="2")
    assert "GATEKEEPER_BROKER_URL" in findings("broker", broker_url=f"redis://{nowhere}")
    assert "gatekeeper serve" in findings("service", public_url=f"http://{nowhere}")
    assert "GATEKEEPER_WORKER_TOKEN" in findings("service", worker_token="another")
    monkeypatch.setitem(deployed.github.app["permissions"], "checks", "read")
    assert "checks: write" in findings("GitHub")
    monkeypatch.setattr(doctor, "LEAST_FREE_BYTES", 2**70)
    assert "gatekeeper gc" in findings("storage")


def test_a_service_without_workers_needs_no_worker_token(findings):
    assert findings("service", broker_url=None, worker_token=None) == ""
    assert "GATEKEEPER_WORKER_TOKEN" in findings("service", worker_token=None)


def test_gc_removes_the_games_of_a_pass_and_keeps_the_evidence_of_a_fail(tmp_path):
    repo, gatekeeper = Repo(tmp_path / "repo"), Gatekeeper(tmp_path / "home")
    repo.branch("leak", LEAK)
    failed = gatekeeper.json(repo.path, "check")
    refactor = {".gatekeeper/changes/tidy.yaml": "kind: refactor\n"}
    repo.branch("tidy", {"bot/params.h": params(CRASH_IN_ROUND=9999), **refactor})
    passed = gatekeeper.json(repo.path, "check")
    assert (failed["verdict"], passed["verdict"]) == ("fail", "pass")
    store = Store.open(gatekeeper.home)
    before = count(store, tables.records)

    assert gatekeeper.run(tmp_path, "gc").stdout.startswith("Removed 0 games")
    removed = int(gatekeeper.run(tmp_path, "gc", "--days", 0).stdout.split()[1])
    assert count(store, tables.records) == before - removed < before

    # So that the evidence is read again from its replays.
    with store.db.begin() as connection:
        connection.execute(tables.records.delete().where(tables.records.c.job.contains("compare")))
    again = gatekeeper.json(repo.path, "check", "--head", "leak")
    assert (again["reason"], again["games"]["played"]) == (failed["reason"], 0)
    assert gatekeeper.json(repo.path, "check")["games"]["played"] > 0


def test_logs_are_json_without_secrets():
    token = "ghs_" + "a1.B2-" * 80
    secrets = ['we"ird\\secret', token, "p@ss", "eyJ.abc.def"]
    message = f"{secrets[0]} {token} redis://:p@ss@redis/0 Bearer eyJ.abc.def"
    error = ValueError(message)
    record = logging.makeLogRecord(
        {"msg": message, "cause": error, "exc_info": (ValueError, error, None)}
    )
    line = json.loads(JsonLines(Settings(webhook_secret=secrets[0])).format(record))
    assert line["message"] == line["cause"] == "*** *** redis://***@redis/0 Bearer ***"
    assert not [secret for secret in secrets if secret in line["traceback"]]


@pytest.mark.parametrize("name", ["LEASE_SECONDS", "PUBLIC_URL", "BROKER_URL"])
def test_a_bad_setting_is_named_and_not_repeated(monkeypatch, name):
    monkeypatch.setenv(f"GATEKEEPER_{name}", "hunter2")
    with pytest.raises(BadInput, match=f"GATEKEEPER_{name}") as raised:
        Settings()
    assert "hunter2" not in str(raised.value)
