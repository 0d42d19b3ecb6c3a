"""Doctor, backups and logs."""

import json
import logging
from functools import partial
from pathlib import Path

import httpx
import pytest
from ruamel.yaml import YAML

from gatekeeper.demo.standin.github import APP_ID, MAINTAINER, Trouble
from gatekeeper.errors import BadInput
from gatekeeper.service.logs import JsonLines
from gatekeeper.settings import Settings, variable
from gatekeeper.store import tables
from gatekeeper.store.store import Store
from gatekeeper.upkeep import doctor
from gatekeeper.upkeep.retention import collect
from gatekeeper.web.creation import KEY_FILE, SETTINGS_FILE
from tests.repositories import LEAK, baseline_files
from tests.service.deployment import TOKEN, Deployment, concluded, count, free_port, kill, until
from tests.service.fakes import game_record, play
from tests.store.test_store import altered

ROOT = Path(__file__).parents[2]


def rules(strict, source=APP_ID):
    asked = {"required_status_checks": [{"context": "gatekeeper", "integration_id": source}]}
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


@pytest.mark.proofs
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


@pytest.mark.parametrize(("source", "named"), [(None, "any source"), (15368, "another App")])
def test_doctor_wants_the_check_from_this_app(deployed, findings, source, named):
    deployed.hosted.rules = rules(strict=True, source=source)
    assert f"from {named}" in findings("GitHub")


def test_doctor_explains_the_free_plan(deployed, findings):
    said = "Upgrade to GitHub Pro or make this repository public to enable this feature."
    deployed.github.troubles.append(Trouble(403, path="/rules/", message=said))
    assert "is only advice" in findings("GitHub", "unknown")


def test_doctor_reads_all_of_the_database(findings, tmp_path):
    store = Store.open(tmp_path)
    for seed in range(30):
        store.save(play(seed), game_record(store.blobs))
    store = altered(store, b'"seed":7', b'"seed":8')
    assert "(1 row of records). Run `gatekeeper gc`" in findings("storage", home=tmp_path)
    collect(store, tmp_path, 30)
    assert (findings("storage", home=tmp_path), count(store, tables.records)) == ("", 29)
    store.db.dispose()
    file = tmp_path / "gatekeeper.sqlite"
    file.write_bytes(file.read_bytes()[:-4096] + bytes(4096))
    assert "gatekeeper restore" in findings("storage", home=tmp_path)


def test_the_service_prunes_its_own_store(deployed):
    until(lambda: "the store was pruned" in deployed.log("service"))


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


@pytest.mark.proofs
def test_a_backup_of_a_running_service_restores_over_a_crash(tmp_path):
    with Deployment(tmp_path, broker_url=None, access_token=TOKEN) as deployed:
        github, home = deployed.github, deployed.settings.home
        run = partial(deployed.command_line(home).run, tmp_path)
        for name in KEY_FILE, SETTINGS_FILE:
            (home / name).write_text(name)
        hosted = github.create_repository("team/bot", baseline_files())
        deployed.start_service()
        pull = github.open_pull(hosted, LEAK)
        github.press(hosted, concluded(hosted, pull.head_sha), "override", MAINTAINER)
        concluded(hosted, pull.head_sha, 2)
        assert run("backup", "backup").stdout.startswith("Backed up and verified 1 run and")
        assert "Another service" in run("restore", "backup").stderr
        records = count(deployed.store, tables.records)
        later = github.open_pull(hosted, {"notes.txt": ""})
        lost = concluded(hosted, later.head_sha)["details_url"]
        kill(deployed.service)
        assert (home / "gatekeeper.sqlite-wal").stat().st_size

        assert "before-restore-1" in run("restore", "backup").stdout
        store = Store.open(home)
        assert count(store, tables.runs) == 1
        deployed.start_service()
        concluded(hosted, later.head_sha, 2)
        # Unasked, since GitHub may show a check that the backup does not know.
        renewed = concluded(hosted, pull.head_sha, 3)
        link = renewed["details_url"]
        assert link.partition("?")[0] == lost.partition("?")[0]
        assert [httpx.get(url).status_code for url in (link, lost)] == [200, 401]
        assert renewed["output"]["title"].startswith("Overridden by")
        assert count(store, tables.records) == records
        assert (home / KEY_FILE).read_text() == KEY_FILE
        assert {path.stat().st_mode & 0o777 for path in (home, tmp_path / "backup")} == {0o700}


def test_the_compose_file_passes_on_every_setting_and_no_other():
    services = YAML(typ="safe").load(ROOT / "compose.yaml")["services"]
    known = {*map(variable, Settings.model_fields), "FORWARDED_ALLOW_IPS"}  # That one is uvicorn's.
    in_the_image = {*map(variable, ["home", "cache"])}
    # The service never runs a game's commands, so it has no use for these.
    of_commands = {*map(variable, ["confine", "run_commands", "engine_folders"])}
    assert services["service"]["environment"].keys() == known - in_the_image - of_commands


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
