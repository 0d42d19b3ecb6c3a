"""Doctor, backups and logs."""

import json
import logging
import os
import re
import subprocess
from pathlib import Path

import httpx
import pytest
from ruamel.yaml import YAML

from gatekeeper.demo.standin.github import MAINTAINER, Trouble
from gatekeeper.errors import BadInput
from gatekeeper.service.logs import JsonLines
from gatekeeper.settings import Settings, variable
from gatekeeper.store import tables
from gatekeeper.store.store import Store
from gatekeeper.upkeep import doctor
from gatekeeper.web.creation import KEY_FILE, SETTINGS_FILE
from tests.repositories import LEAK, baseline_files
from tests.service.deployment import TOKEN, Deployment, concluded, count, free_port, kill

ROOT = Path(__file__).parents[2]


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


def test_a_backup_by_the_manual_restores_over_a_crash(tmp_path):
    backup, restore = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/service.md").read_text(), re.S)
    with Deployment(tmp_path, broker_url=None, access_token=TOKEN) as deployed:
        github, home = deployed.github, deployed.settings.home
        env = {**os.environ, "GATEKEEPER_HOME": str(home), "BACKUP": str(tmp_path / "backup")}
        for name in KEY_FILE, SETTINGS_FILE:
            (home / name).write_text(name)
        hosted = github.create_repository("team/bot", baseline_files())
        deployed.start_service()
        pull = github.open_pull(hosted, LEAK)
        github.press(hosted, concluded(hosted, pull.head_sha), "override", MAINTAINER)
        overridden = concluded(hosted, pull.head_sha, 2)
        subprocess.run(["bash", "-ec", backup * 2], env=env, check=True)
        records = count(deployed.store, tables.records)
        later = github.open_pull(hosted, {"notes.txt": ""})
        lost = concluded(hosted, later.head_sha)["details_url"]
        kill(deployed.service)
        assert (home / "gatekeeper.sqlite-wal").stat().st_size

        subprocess.run(["bash", "-ec", restore], env=env, check=True)
        store = Store.open(home)
        assert count(store, tables.runs) == 1
        deployed.start_service()
        link = concluded(hosted, later.head_sha, 2)["details_url"]
        assert link.partition("?")[0] == lost.partition("?")[0]
        assert [httpx.get(url).status_code for url in (link, lost)] == [200, 401]
        github.send(hosted, "check_run", action="rerequested", check_run=overridden)
        assert concluded(hosted, pull.head_sha, 3)["output"]["title"].startswith("Overridden by")
        assert count(store, tables.records) == records
        assert (home / KEY_FILE).read_text() == KEY_FILE
        assert {path.stat().st_mode & 0o777 for path in (home, tmp_path / "backup")} == {0o700}


def test_the_compose_file_sets_known_variables_once_each():
    services = YAML(typ="safe").load(ROOT / "compose.yaml")["services"]
    known = {*map(variable, Settings.model_fields), "FORWARDED_ALLOW_IPS"}  # That one is uvicorn's.
    assert services["service"]["environment"].keys() <= known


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
