import io
import itertools
import json
import zipfile
from pathlib import Path

import pytest
from fastapi import FastAPI, Header, HTTPException, Response
from fastapi.responses import RedirectResponse
from ruamel.yaml import YAML

from gatekeeper.change.options import CheckOptions, pin_check
from gatekeeper.change.workspace import Workspace
from gatekeeper.policy.loading import POLICY_PATH
from gatekeeper.service import handover
from gatekeeper.service.handover import ARTIFACT
from gatekeeper.store import tables
from gatekeeper.store.store import Store
from gatekeeper.web.server import listen, serving
from tests.repositories import GAIN, HARM, LEAK, POLICY, small_map, walker
from tests.service.deployment import count


@pytest.fixture
def act(gatekeeper, repo, tmp_path, monkeypatch):
    """As on a runner: a detached checkout, the event in a file, and no token."""
    numbers = itertools.count()

    def run(edits, name="pull_request", branch="main", before=None, more={}, options=()):  # noqa: B006
        repo.git("update-ref", "refs/remotes/origin/main", "main")
        base, head = repo.git("rev-parse", "main"), repo.branch(f"change-{next(numbers)}", edits)
        repo.git("switch", "--quiet", "--detach")
        event = {
            "pull_request": {"base": {"ref": "main"}, "head": {"sha": head}} | more,
            "merge_group": {"base_sha": base, "head_sha": head} | more,
            "before": before or base,
            "after": head,
            "ref": f"refs/heads/{branch}",
            "repository": {"default_branch": "main"},
        }
        (tmp_path / "event.json").write_text(json.dumps(event))
        (summary := tmp_path / "summary.md").write_text("")
        for variable, value in {
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": tmp_path / "event.json",
            "GITHUB_STEP_SUMMARY": summary,
            "GITHUB_REPOSITORY_ID": 42,
            "GATEKEEPER_SEED_SECRET": "",
            "GITHUB_TOKEN": gatekeeper.env.get("TOKEN_OF_THE_STAND_IN", ""),
        }.items():
            monkeypatch.setitem(gatekeeper.env, variable, str(value))
        return gatekeeper.run(repo.path, "action", *options).returncode, summary.read_text()

    return run


def test_a_fail_is_an_exit_code_and_a_summary_and_the_cache_keeps_no_secret(act, gatekeeper):
    code, summary = act(LEAK)
    assert (code, summary[:9]) == (1, "❌ **Fail:")
    assert "attempts are not enforced" in summary
    assert count(Store.open(gatekeeper.home), tables.secrets) == 0


def test_a_merge_group_can_pass(act):
    assert act({"notes.txt": ""}, "merge_group")[0] == 0


@pytest.mark.parametrize(
    "damage",
    [
        "cut short",
        *(pytest.param(it, marks=pytest.mark.faults) for it in ("emptied", "zeroed", "newer")),
    ],
)
def test_a_cache_that_cannot_be_used_is_left_behind(act, gatekeeper, tmp_path, monkeypatch, damage):
    monkeypatch.setitem(gatekeeper.env, "GATEKEEPER_HOME", str(tmp_path / "home"))
    store = Store.open(tmp_path / "home")
    store.blobs.put(b"a replay")
    store.db.dispose()
    file = tmp_path / "home/gatekeeper.sqlite"
    whole = file.read_bytes()
    damaged = {
        "cut short": whole[:9000],
        "emptied": b"",
        "zeroed": whole[:-4096] + bytes(4096),
        "newer": whole.replace(tables.REVISION.encode(), b"9999"),
    }
    file.write_bytes(damaged[damage])
    code, summary = act({"notes.txt": ""})
    assert (code, summary[:9]) == (0, "✅ **Pass:")
    assert (tmp_path / "home/unusable/gatekeeper.sqlite").exists()


def test_a_pull_request_that_is_edited_after_its_merge_is_judged_as_it_was(act, repo):
    base = repo.git("rev-parse", "main")
    head = repo.commit(LEAK)
    merged = {"merged": True, "base": {"ref": "main", "sha": base}, "head": {"sha": head}}
    assert act({}, more=merged)[0] == 1


@pytest.fixture
def uploads(gatekeeper, monkeypatch):
    """A stand-in for GitHub's artifacts. It has the commit of each one's run, and its file."""
    app, kept = FastAPI(), []

    @app.get("/repos/team/bot/pulls/7")
    def pull(authorization: str = Header()):
        if authorization != "Bearer the token":
            raise HTTPException(403)
        return {"head": {"sha": "a" * 40}}

    @app.get("/repos/team/bot/commits/{commit}/pulls")
    def pulls_with(commit: str):
        return [{"number": 7, "merged_at": "2026-01-01T00:00:00Z", "merge_commit_sha": commit}]

    @app.get("/repos/team/bot/actions/artifacts")
    def listed(name: str):
        runs = [
            {"id": n, "expired": False, "workflow_run": {"head_sha": it[0]}}
            for n, it in enumerate(kept)
        ]
        return {"artifacts": runs if name == f"{ARTIFACT}-{'a' * 40}" else []}

    @app.get("/repos/team/bot/actions/artifacts/{number}/zip")
    def link(number: int):
        return RedirectResponse(f"/storage/{number}", 302)

    @app.get("/storage/{number}")
    def download(number: int):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.write(kept[number][1], "gatekeeper-pass.json")
        return Response(packed.getvalue())

    with serving(app, listen()) as url:
        monkeypatch.setitem(gatekeeper.env, "GITHUB_API_URL", url)
        monkeypatch.setitem(gatekeeper.env, "GITHUB_REPOSITORY", "team/bot")
        monkeypatch.setitem(gatekeeper.env, "TOKEN_OF_THE_STAND_IN", "the token")
        yield kept


@pytest.mark.proofs
def test_the_merge_queue_goes_on_from_the_pull_requests_pass(
    act, gatekeeper, repo, uploads, tmp_path, monkeypatch
):
    def queued(edits):
        """With an empty cache, as the queue cannot read the pull request's."""
        monkeypatch.setitem(gatekeeper.env, "GATEKEEPER_HOME", str(home := tmp_path / next(homes)))
        ref = {"head_ref": f"refs/heads/gh-readonly-queue/main/pr-7-{'b' * 40}"}
        return *act(edits, "merge_group", more=ref), count(Store.open(home), tables.records)

    homes, passed = iter("abc"), tmp_path / "pass.json"
    act(GAIN, options=["--hand-over", passed])
    uploads.append(("c" * 40, passed))
    _, summary, _ = queued({"notes.txt": ""})
    assert "cannot be read, so the change is judged afresh" in summary

    uploads.append(("a" * 40, passed))
    repo.git("switch", "--quiet", "main")
    repo.commit({"README.md": "Nothing that a game reads."})
    code, summary, jobs = queued(GAIN)
    assert (code, "Its inputs are the same" in summary, jobs) == (0, True, 0)
    repo.git("switch", "--quiet", "main")
    assert "Its inputs are the same" in act(GAIN, "push")[1]

    repo.git("switch", "--quiet", "main")
    repo.commit({"bot/main.c": walker()["bot/main.c"].replace("1013904223", "12345")})
    code, summary, jobs = queued(GAIN)
    assert (code, "on this base" in summary, 0 < jobs < 120) == (0, True, True)


def test_another_compiler_or_gatekeeper_is_another_input(repo, tmp_path, monkeypatch):
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("GATEKEEPER_HOME", str(tmp_path / "home"))
    repo.branch("notes", {"notes.txt": ""})
    plan = pin_check(workspace := Workspace.open(), CheckOptions())
    seen = {handover._inputs(workspace, plan)}
    for owner, name in (type(workspace.game), "toolchain_version"), (handover.metadata, "version"):
        monkeypatch.setattr(owner, name, lambda _: "newer")
        seen.add(handover._inputs(workspace, plan))
    assert len(seen) == 3


def test_the_action_uploads_the_pass_under_the_name_that_the_queue_asks_for():
    steps = YAML().load(Path(__file__).parents[2] / "action.yml")["runs"]["steps"]
    names = [step.get("with", {}).get("name") for step in steps]
    assert ARTIFACT + "-${{ github.event.pull_request.head.sha }}" in names
    saves = [step for step in steps if "cache/save" in step.get("uses", "")]
    assert "steps.games.outcome == 'success'" in saves[0]["if"]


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
