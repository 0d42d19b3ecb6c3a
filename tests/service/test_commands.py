"""A game that is described by commands, through real Redis and real, confined workers."""

import pytest

from gatekeeper.releases.release import releases_of
from gatekeeper.service.landings import LANDED_CHECK
from gatekeeper.store import tables
from tests.games.command import dice
from tests.repositories import Repo
from tests.service.deployment import TOKEN, Deployment, concluded, count, until

LISTED = "gain", "outage", "engine", "secrets", "first", "shipped"
NEEDS_ENGINE = dice.POLICY.replace("  kpis:", "  ready: [referee, VERSION]\n  kpis:")
REFEREE = '#!/bin/sh\n[ "$1" = 2 ] || { echo "referee 2 is installed, not $1"; exit 1; }\n'
FIX = {"bot/skill.txt": "21\n", ".gatekeeper/changes/fix.yaml": "kind: fix\n"}


def files(version="2", policy=NEEDS_ENGINE):
    """Each game calls the referee, which only one worker has."""
    found = dice.files(policy=policy.replace("VERSION", version))
    return found | {"game/play.sh": f"referee 2 || exit\n{found['game/play.sh']}"}


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    (engine := folder / "engine").mkdir()
    (engine / "referee").write_text(REFEREE)
    (engine / "referee").chmod(0o755)
    listed = ",".join(f"team/{name}" for name in LISTED)
    settings = {"command_repositories": listed, "spot_check_share": 1, "progress_twins": 0}
    with Deployment(folder, **settings) as deployment:
        deployment.start_service()
        # Both have the engine on their PATH, and only one operator lets commands read it.
        env = {"PATH": f"{engine}:/usr/bin:/bin"}
        deployment.start_worker("able", jobs=2, env=env, run_commands=1, engine_folders=engine)
        deployment.start_worker("bare", env=env, run_commands=1)
        yield deployment


def check_of(deployed, name, base, edits):
    hosted = deployed.github.create_repository(f"team/{name}", base)
    return concluded(hosted, deployed.github.open_pull(hosted, edits).head_sha)


def shown(check):
    return " ".join(check["output"].get(part, "") for part in ("title", "summary", "text"))


def test_a_gain_passes_on_the_worker_that_has_the_engine(deployed):
    check = check_of(deployed, "gain", files(), dice.BOOST)
    assert check["conclusion"] == "success", shown(check)
    assert check["output"]["title"].startswith("Pass: pips improves")
    by = {
        name: count(deployed.store, tables.records, tables.records.c.worker == name)
        for name in ("able", "bare", None)
    }
    assert (by["able"] > 40, by["bare"], by[None]) == (True, 0, 0)


def test_a_check_that_no_worker_can_play_gives_each_workers_reason(deployed):
    check = check_of(deployed, "engine", files(version="3"), dice.BOOST)
    assert check["conclusion"] == "failure"
    assert "no worker can play this game" in check["output"]["title"]
    assert "referee 2 is installed, not 3" in shown(check)
    assert "bare: " in shown(check)


def test_a_policy_cannot_choose_what_a_worker_shows(deployed):
    (secret := deployed.folder / "private" / "token").parent.mkdir()
    secret.write_text(TOKEN)
    policy = NEEDS_ENGINE.replace("  kpis:", f"  reads: [{secret.parent}]\n  kpis:")
    base = files(policy=policy) | {"game/build.sh": f"env; cat {secret}; exit 1"}
    check = check_of(deployed, "secrets", base, FIX)
    assert "No such file" in shown(check)
    assert TOKEN not in shown(check)


def test_a_repository_that_is_not_listed_is_told_what_to_ask_for(deployed):
    check = check_of(deployed, "other", files(), dice.BOOST)
    assert check["conclusion"] == "failure"
    assert "add team/other to GATEKEEPER_COMMAND_REPOSITORIES" in shown(check)


@pytest.mark.faults
def test_a_pull_requests_own_commands_pass_only_with_approval(deployed):
    base = {name: text for name, text in files().items() if name != dice.POLICY_PATH}
    check = check_of(deployed, "first", base, files() | dice.BOOST)
    assert check["conclusion"] == "action_required", shown(check)
    assert check["output"]["title"].startswith("Needs approval. Pass")


@pytest.mark.faults
def test_a_games_own_queue_is_read_again_after_redis_restarts(deployed):
    base = files() | {"maps/sixty.txt": "61\n"}
    hosted = deployed.github.create_repository("team/outage", base)
    before = count(deployed.store, tables.records)
    pull = deployed.github.open_pull(hosted, dice.BOOST)
    until(lambda: count(deployed.store, tables.records) > before + 8)
    deployed.redis.stop()
    assert not any(run["conclusion"] for run in hosted.check_runs)
    deployed.redis.start()
    assert concluded(hosted, pull.head_sha)["conclusion"] == "success"


@pytest.mark.faults
def test_merges_pushes_and_local_commands_use_the_workers_too(deployed, tmp_path):
    github = deployed.github
    hosted = github.create_repository("team/shipped", files())
    pull = github.open_pull(hosted, dice.BOOST)
    assert concluded(hosted, pull.head_sha)["conclusion"] == "success"
    github.merge(hosted, pull)
    until(lambda: len(releases_of(deployed.store, hosted.name)) == 2)
    github.push(hosted, {"bot/skill.txt": "much\n"})
    pushed = concluded(hosted, hosted.git("rev-parse", "main"), name=LANDED_CHECK)
    assert "does not build" in pushed["output"]["title"]

    laptop = deployed.command_line(tmp_path / "home", "worker_token")
    repo = Repo(tmp_path / "repo", files())
    repo.branch("boost", dice.BOOST)
    refused = laptop.run(repo.path, "check", "--server", deployed.url)
    assert (refused.returncode, "GATEKEEPER_COMMAND_REPOSITORIES" in refused.stderr) == (2, True)
    repo.git("remote", "add", "origin", "git@github.invalid:Team/shipped.git")
    assert laptop.json(repo.path, "check", "--server", deployed.url)["verdict"] == "pass"
    released = laptop.json(repo.path, "release", "--server", deployed.url)
    assert released["request"]["base"].startswith("r1 of the service")
    assert (released["verdict"], released["release"]["number"]) == ("pass", 1)
