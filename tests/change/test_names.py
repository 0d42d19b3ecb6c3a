"""A command that a report prints plays the same bots later, or says that it cannot."""

import shlex

import pytest

from tests.repositories import GAIN, HARM, LEAK, POLICY, Gatekeeper, params, small_map, walker


def again(gatekeeper, repo, command):
    return gatekeeper.json(repo.path, *shlex.split(command)[1:])


@pytest.mark.proofs
@pytest.mark.parametrize(("committed", "flag"), [(True, "--head"), (False, "--run")])
def test_a_reports_own_command_judges_the_same_change_later(gatekeeper, repo, committed, flag):
    repo.branch("gain", GAIN if committed else {})
    repo.write(GAIN)
    first = gatekeeper.json(repo.path, "check")
    repo.commit({"bot/params.h": HARM["bot/params.h"]})
    assert flag in first["request"]["command"]
    second = again(gatekeeper, repo, first["request"]["command"])
    assert (second["verdict"], second["gates"]) == ("pass", first["gates"])
    assert second["games"]["played"] == 0


def test_a_policy_file_is_pinned_with_its_run(gatekeeper, repo, tmp_path):
    (rules := tmp_path / "rules.yaml").write_text(POLICY)
    repo.branch("gain", GAIN)
    first = gatekeeper.json(repo.path, "check", "--policy", rules)
    rules.unlink()
    assert again(gatekeeper, repo, first["request"]["command"])["gates"] == first["gates"]


@pytest.mark.proofs
def test_a_game_of_files_that_were_never_committed_is_played_again(gatekeeper, repo, tmp_path):
    repo.write(walker("v2", CRASH_IN_ROUND=3))
    report = gatekeeper.json(repo.path, "check", "--baseline", "bot", "--candidate", "v2")
    [fault] = report["gates"][-1]["details"]
    repo.write({**walker("v2"), "maps/ten.map": small_map(9), "maps/twelve.map": small_map(11)})
    [game] = again(gatekeeper, repo, fault["command"])
    assert [it["round"] for it in game["teams"]["A"]["faults"]] == [3]
    elsewhere = Gatekeeper(tmp_path / "home").run(repo.path, *shlex.split(fault["command"])[1:])
    assert (elsewhere.returncode, "this store has no copy" in elsewhere.stderr) == (2, True)


@pytest.mark.proofs
def test_a_run_names_its_bots(gatekeeper, repo):
    def play(*bots):
        return gatekeeper.json(repo.path, "play", "maps/ten.map", *bots, "--seed", 1)

    repo.write(LEAK)
    run = gatekeeper.json(repo.path, "check")["run"]
    expected = play("bot", "bot@main"), play("bot,HUNGRY=off", "bot")
    repo.write({"bot/params.h": params(CAUTION=8)})
    assert play(f"run:{run}", f"run:{run}:baseline") == expected[0]
    assert play(f"run:{run},HUNGRY=off", f"run:{run}") == expected[1]
    both = "--baseline", f"run:{run}:baseline", "--candidate", f"run:{run}"
    assert gatekeeper.json(repo.path, "check", *both)["gates"][-1]["name"] == "census"
    assert (
        "There is no run 999" in gatekeeper.run(repo.path, "play", "arena", "run:999", "bot").stderr
    )


def test_a_stored_run_takes_no_other_change(gatekeeper, repo):
    done = gatekeeper.run(repo.path, "check", "--run", 1, "--base", "main")
    assert (done.returncode, "repeats a run as it was" in done.stderr) == (2, True)
