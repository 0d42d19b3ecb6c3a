import json

import pytest
from ruamel.yaml import YAML

from gatekeeper.policy.loading import POLICY_PATH
from gatekeeper.store import tables
from gatekeeper.store.store import Store
from tests.repositories import HARM, LEAK, POLICY, small_map, walker
from tests.service.deployment import count


@pytest.fixture
def act(gatekeeper, repo, tmp_path, monkeypatch):
    """As on a runner: a detached checkout, the event in a file, and no token."""

    def run(edits, name="pull_request", branch="main", before=None):
        repo.git("update-ref", "refs/remotes/origin/main", "main")
        base, head = repo.git("rev-parse", "main"), repo.branch("change", edits)
        repo.git("switch", "--quiet", "--detach")
        event = {
            "pull_request": {"base": {"ref": "main"}, "head": {"sha": head}},
            "merge_group": {"base_sha": base, "head_sha": head},
            "before": before or base,
            "after": head,
            "ref": f"refs/heads/{branch}",
            "repository": {"default_branch": "main"},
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


@pytest.mark.parametrize("before", [None, "0" * 40], ids=["the last tip", "an unknown one"])
def test_a_push_is_judged_as_a_fix_though_it_has_no_registration(act, before):
    code, summary = act({"bot/params.h": HARM["bot/params.h"]}, "push", before=before)
    assert (code, "score is worse" in summary, "judged as a fix" in summary) == (1, True, True)


def test_a_push_to_another_branch_is_refused(act):
    assert act({"notes.txt": ""}, "push", branch="change")[0] == 2


LAX = "bot: bot\nmaps: [maps/*.map]\nregistration: optional\ncensus: {rules: [no_harm: score]}\n"


@pytest.mark.parametrize(
    ("on_base", "policy"),
    [
        (None, LAX),
        ("bot: [", LAX),
        ("bot: [", LAX.replace("bot: bot", "bot: sparring")),
        (POLICY, POLICY.replace("bot: bot", "bot: copy")),
    ],
    ids=["no policy", "a broken one", "another bot is named", "a copy is named"],
)
def test_no_bot_changes_under_rules_that_its_own_change_has_set(act, repo, on_base, policy):
    repo.commit({POLICY_PATH: on_base})
    copy = walker("copy") if "bot: copy" in policy else {}
    code, summary = act({"bot/params.h": HARM["bot/params.h"], POLICY_PATH: policy, **copy})
    assert code == 2
    assert "edits the bot in bot, and its own policy would decide" in summary


def test_a_policy_can_be_repaired_alone_and_the_summary_begins_with_that(act, repo):
    repo.commit({POLICY_PATH: "bot: ["})
    code, summary = act({POLICY_PATH: POLICY})
    assert code == 0
    assert "nobody has approved" in summary.splitlines()[0]


def test_a_looser_policy_and_other_inputs_do_not_judge_their_own_change(act):
    loosened = {POLICY_PATH: LAX, "maps/ten.map": small_map(9), **walker("sparring", CAUTION=8)}
    code, summary = act(loosened | {"bot/params.h": HARM["bot/params.h"]})
    assert code == 1
    assert "the policy asks for a registration" in summary
    assert all(f"It edits {it}" in summary for it in ("the policy", "sparring", "maps/"))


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
    assert workflow["on"]["push"] == {"branches": ["main"]}
