"""`gatekeeper release`, on real games."""

import pytest

from gatekeeper.change.workspace import Checkout
from gatekeeper.games.jobs import Built
from gatekeeper.jobs.loop import drive
from gatekeeper.releases.nominating import last_shipped, nominate
from gatekeeper.releases.release import update
from tests.releases.standin import Ladder
from tests.releases.team import REPOSITORY, Team
from tests.repositories import GAIN, POLICY, Repo, params, walker

POLICY_FILE = ".gatekeeper/policy.yaml"
SMALL = "unseen: {maps: 2}\ncpu: {never_splits: true, large_maps: [maps/ten.map], "
LENIENT = f"{POLICY}{SMALL}scenarios: [worst64], max_memory: 60MiB}}\ntolerate: [crash]\n"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def team(home, repo, monkeypatch, capsys):
    repo.commit({POLICY_FILE: LENIENT})
    monkeypatch.chdir(repo.path)
    return Team(home, monkeypatch, capsys)


def release(team, *arguments):
    return team.json("release", *arguments, "--jobs", 1)


def test_releases_are_held_to_every_gate_and_to_the_last_one(team, repo):
    first = release(team)
    assert [it["name"] for it in first["gates"]] == ["generality", "cpu", "debut", "unseen"]
    assert len(first["gates"][1]["rules"]) == 3
    made = first["release"]
    assert (made["number"], made["examined"], made["tested"]) == (1, True, True)
    assert made["lacks"] == [
        "the memory line of 40.0 MiB",
        "a test of the forced fallback",
        "50 unseen maps (it had 2)",
    ]

    repo.commit({"bot/params.h": params(CAUTION=8)})
    worse = team.run("release", "--jobs", 1)
    assert (worse.code, "score is worse" in worse.words) == (1, True)
    assert "No release is recorded" in worse.words

    repo.commit(GAIN)
    recorded = team.json("trial", "record")
    better = release(team)
    assert (recorded["number"], recorded["lacks"]) == (2, None)
    unseen = next(it for it in better["gates"] if it["name"] == "unseen")
    assert unseen["tables"][0]["title"].startswith("On 2 unseen maps")
    assert better["request"]["base"].startswith("r1")
    assert (better["release"]["number"], "census" in better["release"]["gates"]) == (2, True)


def test_a_fault_fails_though_it_is_tolerated_and_the_last_release_has_it(team, repo):
    repo.commit({"bot/params.h": params(CRASH_IN_ROUND=2)})
    team.run("trial", "record")
    repo.commit({"bot/params.h": params(CRASH_IN_ROUND=2, HUNGRY=1)})
    report = release(team)
    assert (report["verdict"], report["release"]) == ("fail", None)
    assert release(team, "r1")["release"]["verdict"] == "fail"
    assert "ended as fail" in team.run("trial", "upload", "r1").words
    assert "crash" in report["reason"]
    assert "the baseline has too" in report["reason"]


@pytest.mark.proofs
def test_old_map_knowledge_counts(team, repo):
    knows = params() + 'static const char *const WHERE = "Colosseum";\n'
    repo.commit({"bot/params.h": knows})
    team.run("trial", "record")
    repo.commit({"bot/params.h": knows.replace("HUNGRY 0", "HUNGRY 1")})
    assert release(team)["reason"].startswith("the bot holds map knowledge")


@pytest.mark.proofs
def test_a_copy_of_an_old_version_is_not_tested_by_any_check(team, tmp_path, monkeypatch):
    policy = {POLICY_FILE: POLICY.replace("bot: bot", "versions: [v*]")}
    repo = Repo(tmp_path / "versions")
    repo.git("mv", "bot", "v1")
    repo.commit(policy)
    monkeypatch.chdir(repo.path)

    def land(name, **values):
        repo.branch(
            name, walker(name, **values) | {f".gatekeeper/changes/{name}.yaml": "kind: fix"}
        )
        assert team.json("check", "--jobs", 1)["verdict"] == "pass"
        repo.git("switch", "--quiet", "main")
        repo.git("merge", "--quiet", name)
        return team.json("trial", "record")

    checked = land("v2", HUNGRY=1)
    assert checked["tested"]
    assert {"the CPU census", "a census against the last release"} < {*checked["lacks"]}
    land("v3", HUNGRY=1, CAUTION=201)
    copy = land("v4", HUNGRY=1)
    assert (copy["number"], copy["tested"], copy["run"]) == (3, False, None)


def test_the_last_release_is_none_that_only_a_merge_made_or_that_failed(team):
    for caution in range(1, 5):
        team.release(caution)
    first, *later = team.history.releases
    for it, changes in zip(later, [{"pull": 7}, {"verdict": "fail"}, {}], strict=True):
        update(team.workspace.store, it.model_copy(update=changes))
    assert last_shipped(team.history, later[-1].bot) == first


def test_a_named_release_is_set_against_one_before_it(team):
    names = []
    for caution in range(11, 14):
        team.release(caution)
        names.append(team.history.releases[-1].name)
    with Checkout(team.workspace) as here:
        steps = nominate(here, REPOSITORY, names[1], None)
        found = drive(steps, lambda need: [Built(artifact=job.source) for job in need.jobs])
    assert found.plan.request.base.startswith(f"{names[0]},")


def test_a_later_check_does_not_hide_a_failed_release(team, repo):
    knows = params() + 'static const char *const WHERE = "Colosseum";\n'
    repo.commit({"bot/params.h": knows, POLICY_FILE: POLICY})
    tidied = knows.replace("CAUTION 200", "CAUTION 201")
    repo.commit({"bot/params.h": tidied, ".gatekeeper/changes/tidy.yaml": "kind: refactor"})
    assert release(team)["verdict"] == "fail"
    assert team.json("check", "--base", "HEAD~1", "--jobs", 1)["verdict"] == "pass"
    assert team.json("trial", "record")["verdict"] == "fail"


def test_an_upload_says_what_its_release_has_lacked(team):
    team.release(77)
    lacking = {"run": 1, "verdict": "pass", "tested": True, "lacks": ("50 unseen maps",)}
    update(team.workspace.store, team.history.releases[-1].model_copy(update=lacking))
    with Ladder() as ladder:
        team.set(**ladder.settings, ladder_repository=REPOSITORY)
        done = team.run("trial", "upload")
    assert (done.code, len(ladder.uploads)) == (0, 1)
    assert "it lacks 50 unseen maps. To test it: gatekeeper release r" in done.words
