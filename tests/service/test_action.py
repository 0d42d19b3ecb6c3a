import json

import pytest
from ruamel.yaml import YAML

from gatekeeper.store import tables
from gatekeeper.store.store import Store
from tests.repositories import LEAK
from tests.service.deployment import count


@pytest.fixture
def act(gatekeeper, repo, tmp_path, monkeypatch):
    """As on a runner: a detached checkout, the event in a file, and no token."""

    def run(edits, name="pull_request"):
        repo.git("update-ref", "refs/remotes/origin/main", "main")
        base, head = repo.git("rev-parse", "main"), repo.branch("change", edits)
        repo.git("switch", "--quiet", "--detach")
        event = {
            "pull_request": {"base": {"ref": "main"}, "head": {"sha": head}},
            "merge_group": {"base_sha": base, "head_sha": head},
        }
        (tmp_path / "event.json").write_text(json.dumps(event))
        (summary := tmp_path / "summary.md").touch()
        for variable, value in {
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": tmp_path / "event.json",
            "GITHUB_STEP_SUMMARY": summary,
            "GITHUB_REPOSITORY_ID": 42,
            "GATEKEEPER_SEED_SECRET": "",
        }.items():
            monkeypatch.setitem(gatekeeper.env, variable, str(value))
        return gatekeeper.run(repo.path, "action").returncode, summary.read_text()

    return run


def test_a_fail_is_an_exit_code_and_a_summary_and_the_cache_keeps_no_secret(act, gatekeeper):
    code, summary = act(LEAK)
    assert (code, summary[:9]) == (1, "❌ **Fail:")
    assert "attempts are not enforced" in summary
    assert count(Store.open(gatekeeper.home), tables.secrets) == 0


def test_a_merge_group_can_pass(act):
    assert act({"notes.txt": ""}, "merge_group")[0] == 0


def test_bad_input_reaches_the_summary(act):
    code, summary = act({".gatekeeper/changes/x.yaml": "kind: [\n"})
    assert code == 2
    assert "malformed YAML" in summary


def test_an_event_with_write_access_is_refused(act):
    assert act({"notes.txt": ""}, "pull_request_target") == (2, "")


def test_init_adds_the_workflow_beside_a_policy(gatekeeper, repo):
    assert gatekeeper.run(repo.path, "init", "--workflow", "team").returncode == 2
    assert gatekeeper.run(repo.path, "init", "--workflow", "team/gatekeeper@v1").returncode == 0
    workflow = YAML().load(repo.path / ".github/workflows/gatekeeper.yml")
    assert workflow["jobs"]["gatekeeper"]["steps"][-1]["uses"] == "team/gatekeeper@v1"
