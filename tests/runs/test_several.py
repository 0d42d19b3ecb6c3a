import pytest

from tests.repositories import LEAK, POLICY, Repo, baseline_files, params, walker

SECOND = {"second/params.h": LEAK["bot/params.h"]}
CLAIM = {name: text for name, text in LEAK.items() if name.startswith(".gatekeeper")}


@pytest.fixture
def repo(tmp_path):
    policy = {".gatekeeper/policy.yaml": POLICY + "other_bots: [second]\n"}
    return Repo(tmp_path / "repo", baseline_files() | walker("second") | policy)


def test_a_change_is_judged_on_the_bot_that_it_edits(gatekeeper, repo):
    repo.branch("change", SECOND | CLAIM | {"bot/notes.txt": "Not in an upload.\n"})
    done = gatekeeper.run(repo.path, "check")
    assert done.returncode == 1
    assert "plays differently" in done.stdout
    assert " second" in done.stdout


def test_taking_a_bot_off_the_list_does_not_spare_it(gatekeeper, repo):
    repo.branch("change", SECOND | CLAIM | {".gatekeeper/policy.yaml": POLICY})
    assert "plays differently" in gatekeeper.json(repo.path, "check")["reason"]


def test_a_bot_that_is_broken_by_the_change_counts_as_edited(gatekeeper, repo):
    repo.branch("change", {"second/bot.toml": None})
    assert gatekeeper.json(repo.path, "check")["verdict"] == "fail"


def test_a_change_to_two_bots_is_refused(gatekeeper, repo):
    repo.branch("change", SECOND | {"bot/params.h": params(HUNGRY=1)})
    done = gatekeeper.run(repo.path, "check")
    assert done.returncode == 2
    assert "several gated bots: bot, second" in done.stderr


def test_a_bot_is_retired_by_removing_its_folder_and_its_entry(gatekeeper, repo):
    repo.branch("retire", dict.fromkeys(walker("second")) | {".gatekeeper/policy.yaml": POLICY})
    assert gatekeeper.json(repo.path, "check")["verdict"] == "pass"
