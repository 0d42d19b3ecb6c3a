import pytest

from tests.repositories import LEAK, POLICY, Repo, baseline_files, params, walker

SECOND = {"second/params.h": LEAK["bot/params.h"]}
FIX = ".gatekeeper/changes/fix.yaml"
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


def gating(name):
    return {".gatekeeper/policy.yaml": f"{POLICY}other_bots: [{name}]\n"}


def games(report):
    return report["games"]["played"] + report["games"]["reused"]


def test_a_bot_under_a_new_name_passes_with_no_game(gatekeeper, repo):
    repo.commit(walker("second", HUNGRY=1))
    repo.git("mv", "second", "scout")
    repo.write(gating("scout"))
    report = gatekeeper.json(repo.path, "check")
    assert (report["verdict"], games(report)) == ("pass", 0)


def test_a_new_name_does_not_hide_an_edit(gatekeeper, repo):
    repo.git("mv", "second", "scout")
    repo.write(gating("scout") | walker("scout", CAUTION=8) | {FIX: "kind: fix"})
    assert gatekeeper.json(repo.path, "check")["reason"].startswith("score is worse")


@pytest.mark.parametrize(
    ("crash", "verdict", "reason"),
    [(0, "pass", "the new bot in scout plays 3 games"), (2, "fail", "candidate fault: crash")],
)
def test_a_new_bot_passes_only_once_it_has_played(gatekeeper, repo, crash, verdict, reason):
    repo.branch("scout", gating("second, scout") | walker("scout", HUNGRY=1, CRASH_IN_ROUND=crash))
    report = gatekeeper.json(repo.path, "check")
    assert (report["verdict"], report["gates"][-1]["name"]) == (verdict, "debut")
    assert report["reason"].startswith(reason)


@pytest.mark.parametrize(("added", "verdict"), [("int fine;", "pass"), ("int broken = ;", "fail")])
def test_an_edited_opponent_must_build(gatekeeper, repo, added, verdict):
    repo.branch("rival", {"sparring/params.h": params() + added})
    report = gatekeeper.json(repo.path, "check")
    assert (report["verdict"], games(report)) == (verdict, 0)
    assert ("the opponent sparring would not build" in report["reason"]) == (verdict == "fail")


def test_a_change_to_other_files_passes_even_beside_a_broken_bot(gatekeeper, repo):
    repo.commit({"bot/main.c": "not C"})
    repo.branch("notes", {"README.md": "To do: mend the bot."})
    assert gatekeeper.json(repo.path, "check")["verdict"] == "pass"
