"""Single episodes of the real kaggle-environments, with agents that misbehave."""

import json
import zipfile

import pytest
from playwright.sync_api import expect

from tests.games.kaggle import teams
from tests.repositories import Repo
from tests.web.site.browser import chromium, viewing

pytestmark = pytest.mark.kaggle

RANDOM = ".gatekeeper/kaggle/opponents/random"
PINS = ".gatekeeper/kaggle/requirements.txt"
ACTING = "def agent(observation):\n    {}\n"


@pytest.fixture(scope="module")
def gatekeeper(tmp_path_factory):
    return teams.command_line(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def template(gatekeeper, tmp_path_factory):
    return teams.set_up(gatekeeper, tmp_path_factory.mktemp("connectx"), "connectx")


@pytest.fixture
def repo(template, tmp_path):
    return template.copy(tmp_path / "repo")


@pytest.fixture
def play(gatekeeper, repo, tmp_path):
    def run(*bots, seeds=(1,), on="default"):
        options = "--jobs=1", f"--replays={tmp_path}", "--seed", *seeds
        return gatekeeper.json(repo.path, "play", on, *bots, *options)

    return run


def steps(game):
    return json.loads(zipfile.ZipFile(game["replay"]).read("replay"))["steps"]


def actions(game, seat):
    return [step[seat]["action"] for step in steps(game)[1 + seat :: 2]]


def edit_referee(repo, old, new):
    referee = repo.path / ".gatekeeper/kaggle/referee.py"
    assert referee.read_text().count(old) == 1
    referee.write_text(referee.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("source", "kind", "detail"),
    [
        (ACTING.format("return 1 / 0"), "crash", "main.py:2: ZeroDivisionError"),
        ("pass\nimport absent\n", "crash", "main.py:2: ModuleNotFoundError"),
        (ACTING.format("raise SystemExit"), "crash", "its process ended"),
        (ACTING.format("return 99"), "malformed", "INVALID after the action 99"),
        (ACTING.format("return 'left'"), "malformed", "INVALID after the action 'left'"),
    ],
)
def test_a_fault_is_named_and_loses(play, repo, source, kind, detail):
    repo.write({"agent/main.py": source})
    [game] = play("agent", RANDOM)
    [fault] = game["teams"]["A"]["faults"]
    assert (game["winner"], fault["kind"]) == ("B", kind)
    assert detail in fault["detail"]
    assert game["teams"]["B"]["faults"] == []


def test_a_package_that_is_not_installed_is_no_stored_crash(gatekeeper, repo):
    repo.write({"agent/main.py": "import os.path\nfrom absent.inner import move\n"})
    done = gatekeeper.run(repo.path, "play", "default", "agent", "agent")
    assert (done.returncode, "main.py:2: python3 has no package absent" in done.stderr) == (2, True)


def test_an_agent_that_hangs_times_out(play, repo):
    # No setting shortens the minute of overage time.
    overage = 'environments[name]["specification"]["observation"]["remainingOverageTime"]'
    edit_referee(repo, "    agents = [", f'    {overage}["default"] = 0\n    agents = [')
    repo.write({"agent/main.py": ACTING.format("__import__('time').sleep(1000)")})
    [game] = play("agent", RANDOM)
    assert (game["winner"], game["teams"]["A"]["faults"][0]["kind"]) == ("B", "timeout")


def test_a_game_depends_on_its_seed_and_not_on_the_games_before_it(play):
    among_others = play("agent", "agent", seeds=(1, 2, 3))
    [alone] = play("agent", "agent", seeds=(3,))
    assert steps(alone) == steps(among_others[2]) != steps(among_others[1])


def test_the_work_that_the_referee_skips_changes_no_episode(play, repo):
    quick = play("agent", RANDOM, seeds=range(8))
    edit_referee(repo, "    skip_repeated_work()\n", "")
    assert [*map(steps, play("agent", RANDOM, seeds=range(8)))] == [*map(steps, quick)]


def test_an_agents_draws_do_not_move_its_rivals(play, repo):
    first = ACTING.format("return observation.step // 2 % 7")
    drawing = f"import random\nrandom.seed(0)\n{first}".replace("return", "random.random(); return")
    repo.write({"agent/main.py": first, "drawing/main.py": drawing})
    assert actions(*play("agent", RANDOM), 1) == actions(*play("drawing", RANDOM), 1)


def test_two_agents_keep_their_own_modules_of_one_name(play, repo):
    main = "import helper\n" + ACTING.format("return helper.COLUMN")
    for folder, column in ("agent", 2), ("other", 5):
        repo.write({f"{folder}/main.py": main, f"{folder}/helper.py": f"COLUMN = {column}\n"})
    [game] = play("agent", "other")
    assert (actions(game, 0), actions(game, 1)) == ([2] * 4, [5] * 3)


@pytest.mark.parametrize(
    "attempt",
    [
        "open('../result', 'w')",
        "open('../b/main.py', 'w')",
        "os.kill(os.getpid() + 1, 0)",
        "open(f'/proc/{os.getppid()}/mem', 'rb')",
    ],
)
def test_an_agent_cannot_reach_the_result_its_rival_or_the_referee(play, repo, attempt):
    repo.write({"agent/main.py": "import os\n" + ACTING.format(f"{attempt}; return 0")})
    [game] = play("agent", RANDOM)
    assert game["winner"] == "B"
    assert "PermissionError" in game["teams"]["A"]["faults"][0]["detail"]


def test_an_agent_may_print_read_its_own_files_and_write_temporary_ones(play, repo):
    act = "print('x' * 10**7); tempfile.mkstemp(); return int(open('column.txt').read())"
    main = "import tempfile\n" + ACTING.format(act)
    repo.write({"agent/main.py": main, "agent/column.txt": "0"})
    repo.write({"other/main.py": ACTING.format("return 1")})
    [game] = play("agent", "other")
    assert (game["winner"], game["teams"]["A"]["faults"]) == ("A", [])


def test_a_misspelt_setting_of_a_map_is_refused(gatekeeper, repo):
    repo.write({"narrow.json": '{"episodeSteps": 50, "colums": 5}'})
    done = gatekeeper.run(repo.path, "play", "narrow.json", "agent", "agent")
    assert done.returncode and "Did you mean 'columns'?" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_another_version_of_the_package_plays_no_game(gatekeeper, repo, encoding):
    (repo.path / PINS).write_text("kaggle-environments[all] == 1.0.0  # old\r\n", encoding)
    done = gatekeeper.run(repo.path, "play", "default", "agent", "agent")
    assert done.returncode
    assert "needs kaggle-environments 1.0.0, and python3 has 1.33.3" in done.stderr


@pytest.mark.parametrize("main", ["submission.py", None])
def test_init_finds_an_agent_or_writes_one(gatekeeper, tmp_path, main):
    repo = Repo(tmp_path / "repo", {main: teams.GEESE} if main else {})
    gatekeeper.run(repo.path, "init", "--game=kaggle:hungry_geese")
    repo.commit({})
    [game] = gatekeeper.json(repo.path, "play", "default", *["." if main else "agent"] * 4)
    assert [place["faults"] for place in game["seats"]] == [[]] * 4
    repo.write({"README.md": "Notes\n", ".gatekeeper/changes/notes.yaml": "kind: refactor\n"})
    report = gatekeeper.json(repo.path, "check")
    assert (report["verdict"], report["games"]["played"]) == ("pass", 0)


def test_init_lists_the_environments_for_a_name_that_is_none(gatekeeper, tmp_path):
    repo = Repo(tmp_path / "repo", {})
    done = gatekeeper.run(repo.path, "init", "--game=kaggle:connect4")
    assert done.returncode == 2
    assert "connectx, crawl" in " ".join(done.stderr.split())
    assert repo.git("status", "--porcelain") == ""


def test_kaggles_own_viewer_plays_a_replay(gatekeeper, play, repo):
    [game] = play("agent", RANDOM)
    with (
        viewing(gatekeeper, repo.path, game["replay"], "--no-browser") as url,
        chromium() as browser,
    ):
        page = browser.new_page()
        page.goto(url)
        slider = page.frame_locator("iframe").get_by_role("slider").first
        expect(slider).to_have_attribute("max", str(len(steps(game)) - 1))
