"""Whole checks of two of Kaggle's games, and what a game costs."""

import json
import subprocess
from contextlib import chdir

import psutil
import pytest
from scipy.stats import binom

from gatekeeper.change.options import CheckOptions, pin_check
from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history, runner
from gatekeeper.settings import Settings
from tests.games.kaggle import teams
from tests.games.kaggle.teams import POLICY, claim, with_value
from tests.manual.pages import leading_to
from tests.manual.walkthrough import assert_holds
from tests.service.deployment import Deployment, concluded

pytestmark = pytest.mark.kaggle

ALPHA = 0.05
PLAIN_LOOP = """\
import sys, time
from kaggle_environments import make

environment, start = make("connectx"), time.process_time()
for _ in range(int(sys.argv[1])):
    environment.run(["agent/main.py", "agent/main.py"])
print(time.process_time() - start)
"""


@pytest.fixture
def gatekeeper(tmp_path):
    return teams.command_line(tmp_path / "home")


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Runs checks in this process, so that they share one engine."""
    monkeypatch.setenv("PATH", teams.PATH)
    workspace = Workspace.open(Settings(home=tmp_path / "home"))

    def run(repo, seeds):
        with chdir(repo.path):
            plan = pin_check(workspace, CheckOptions())
        started = history.start(workspace.store, plan)
        return runner.execute(started, workspace, executor, secret=seeds)

    with workspace.local_executor(1) as executor:
        yield run


def judge_only_the_claim(repo, twins):
    """Without other rules to fail, every error of the claim's own rule is a wrong pass."""
    game = "game:" + (repo.path / POLICY).read_text().split("\ngame:")[1]
    census = f"census: {{confirm: {{twins: {twins}}}, rules: [improves: target]}}"
    repo.commit({POLICY: f"bot: agent\nequivalence: {{twins: 8}}\n{census}\n{game}"})


def change_only_the_luck(repo, game, run):
    """A new baseline makes each run a first attempt, with all of alpha and games of its own."""
    repo.commit(with_value(game, "SKIPPED_DRAWS", 2 * run))
    repo.write(with_value(game, "SKIPPED_DRAWS", 2 * run + 1))
    repo.write({f".gatekeeper/changes/{run}.yaml": "switch: SKIPPED_DRAWS\ntarget: score\n"})


def test_the_manuals_example_passes_a_gain_in_connectx(tmp_path):
    assert_holds(leading_to("kaggle"), tmp_path)


def test_a_harmful_change_fails_in_connectx(gatekeeper, tmp_path):
    repo = teams.set_up(gatekeeper, tmp_path / "repo", "connectx")
    repo.write(with_value("connectx", "TAKE_WINS", False))
    report = gatekeeper.json(repo.path, "check")
    print(gatekeeper.run(repo.path, "runs", "show", report["run"]).stdout)
    assert (report["verdict"], report["gates"][-1]["name"]) == ("fail", "census")


def test_on_workers_a_gain_passes_and_a_harm_fails_in_hungry_geese(gatekeeper, tmp_path):
    game = "hungry_geese"
    repo = teams.set_up(gatekeeper, tmp_path / "repo", game)
    files = {name: (repo.path / name).read_text() for name in repo.git("ls-files").splitlines()}
    with Deployment(tmp_path, command_repositories="team/geese") as deployment:
        deployment.start_service()
        folders = f"{teams.ENGINE}:{(teams.ENGINE / 'bin/python').resolve().parents[1]}"
        engine = {"engine_folders": folders, "env": {"PATH": teams.PATH}}
        deployment.start_worker("ada", run_commands="true", **engine)
        deployment.start_worker("bob", run_commands="true", **engine)
        deployment.start_worker("lacking", run_commands="true")
        hosted = deployment.github.create_repository("team/geese", files)
        gain = with_value(game, "AVOID_HEADS", True) | claim("AVOID_HEADS")
        for change, conclusion, title in [
            (gain, "success", "Pass: score improves"),
            (with_value(game, "AVOID_BODIES", False), "failure", "Fail: score"),
        ]:
            check = concluded(hosted, deployment.github.open_pull(hosted, change).head_sha)
            print(check["output"]["title"])
            assert check["conclusion"] == conclusion
            assert check["output"]["title"].startswith(title)
        assert "needs kaggle-environments 1.33.3" in deployment.log("lacking")


@pytest.mark.parametrize(
    ("game", "twins", "runs"), [("connectx", 80, 40), ("hungry_geese", 80, 12)]
)
def test_a_change_of_luck_alone_passes_at_no_more_than_the_stated_rate(
    check, gatekeeper, tmp_path, game, twins, runs
):
    repo = teams.set_up(gatekeeper, tmp_path / "repo", game)
    judge_only_the_claim(repo, twins)
    verdicts = []
    for run in range(runs):
        change_only_the_luck(repo, game, run)
        report = check(repo, seeds=f"run {run}")
        assert (report.games.played > twins, report.games.reused) == (True, 0)
        verdicts.append(report.verdict)
    print(f"\n{game}: {verdicts.count('pass')} of {runs} A/A runs passed")
    assert "error" not in verdicts
    assert verdicts.count("pass") <= binom.ppf(0.99, runs, ALPHA)


def processor_seconds():
    """Of this process and of all that it has started, whether they have ended or not."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def test_a_short_game_costs_at_most_1_3_times_what_it_does_in_a_plain_loop(
    check, gatekeeper, tmp_path
):
    repo = teams.set_up(gatekeeper, tmp_path / "repo", "connectx")
    # The first check imports the libraries and starts the engine, which the loop does untimed too.
    for run, twins in enumerate([80, 400]):
        judge_only_the_claim(repo, twins)
        change_only_the_luck(repo, "connectx", run)
        before = processor_seconds()
        games = check(repo, seeds="timed").games.played
        ours = processor_seconds() - before
    loop = [teams.ENGINE / "bin/python", "-c", PLAIN_LOOP, str(games)]
    plain = json.loads(subprocess.check_output(loop, cwd=repo.path).splitlines()[-1])
    print(f"\n{games} games: {ours:.1f} s in a whole check, and {plain:.1f} s in a plain loop")
    assert ours <= 1.3 * plain
