"""The scripted game through the commands that users type."""

import json

import pytest

from gatekeeper.games.bots import unpack
from tests.games.command import dice
from tests.repositories import Gatekeeper, Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", dice.files())


def test_a_league_takes_its_aps_from_points_and_its_survival_from_rounds(gatekeeper, repo):
    play = """read a _ < $1/skill; read b _ < $2/skill
    printf '{"winner": null, "digest": 1, "points": {"A": %s, "B": %s}, "rounds": 100,
      "rounds_won": {"A": %s, "B": %s}, "kpis": {"A": {"pips": 0}, "B": {"pips": 0}}}' \\
      $a $b $a $b > $5"""
    repo.write({"game/play.sh": play})
    ranking = gatekeeper.json(repo.path, "league", "run", "bot", "rival", "--laps=1")["ranking"]
    assert [row["bot"] for row in ranking] == ["rival", "bot"]
    assert [row["aps"] for row in ranking] == pytest.approx([60, 40])
    assert [row["survival"] for row in ranking] == pytest.approx([30, 20])


@pytest.mark.proofs
def test_a_sweep_proposes_the_switches_of_a_bot_that_had_none(gatekeeper, repo, tmp_path):
    options = "--kpi=pips", "--twins=8", "--finalists=1", "--jobs=1", f"--patch={tmp_path}/patch"
    done = gatekeeper.run(repo.path, "sweep", "EXTRA=0,40", *options)
    assert done.returncode == 0, done.stderr
    repo.git("apply", f"{tmp_path}/patch")
    assert json.loads((repo.path / "bot/switches.json").read_text()) == {"EXTRA": 40}


@pytest.mark.parametrize(
    "command",
    ["sweep EXTRA=1", "tune EXTRA=0..9", "ablate EXTRA=1", "league run bot rival --laps=30"],
)
def test_a_game_that_ignores_its_seed_gives_no_winner_or_error_bar(gatekeeper, tmp_path, command):
    files = dice.files(noise="- $4 % 1000003") | {"bot/switches.json": '{"EXTRA": 0}'}
    done = gatekeeper.run(Repo(tmp_path / "repo", files).path, *command.split(), "--jobs=1")
    assert (done.returncode, done.stdout) == (4, "")
    assert "another seed changed none" in done.stderr


def test_a_review_counts_the_copies_of_a_game_once(gatekeeper, tmp_path):
    repo = Repo(tmp_path / "repo", dice.files(noise="- $4 % 1000003"))
    seeds = "--seed=1", "--seed=2", "--seed=3"
    gatekeeper.run(repo.path, "play", "sixty", "bot", "rival", *seeds, "--replays=saved")
    review = gatekeeper.json(repo.path, "review", "saved", "--bot=A")["result"]
    assert (review["games"], review["notes"][-1]) == (1, "Left out as copies: 2 replays.")


def test_the_action_runs_the_commands_without_its_secrets(tmp_path):
    spy = f"env >> {tmp_path}/seen\n"
    files = dice.files()
    repo = Repo(tmp_path / "repo", files | {p: spy + files[p] for p in files if p.endswith(".sh")})
    base = repo.git("rev-parse", "HEAD")
    claim = {".gatekeeper/changes/tidy.yaml": "kind: refactor"}
    head = repo.branch("tidy", {"bot/skill.txt": "20 tidied\n", **claim})
    event = {"merge_group": {"base_sha": base, "head_sha": head}}
    (tmp_path / "event").write_text(json.dumps(event))
    gatekeeper = Gatekeeper(tmp_path / "home")
    gatekeeper.env |= {
        "GATEKEEPER_CONFINE": "false",  # so that the spy can write
        "GITHUB_EVENT_NAME": "merge_group",
        "GITHUB_EVENT_PATH": f"{tmp_path}/event",
        "GITHUB_STEP_SUMMARY": f"{tmp_path}/summary",
        "GITHUB_TOKEN": "hunter2",
        "GATEKEEPER_SEED_SECRET": "hunter2",
    }
    assert gatekeeper.run(repo.path, "action").returncode == 0
    assert "event-identical" in (tmp_path / "summary").read_text()
    assert "hunter2" not in (tmp_path / "seen").read_text()


def test_maps_lists_the_policys_own_and_a_binary_one_is_played_as_it_is(gatekeeper, repo):
    board = b"\xef\xbb\xbf\r\n\x00\xff"
    (repo.path / "maps/sixty.txt").write_bytes(board)
    kpis = '"kpis": [{"pips": 1}, {"pips": 2}]'
    repo.write({"game/play.sh": f"cp $3 $6; echo '{{\"ranks\": [1, 1], {kpis}}}' > $5"})
    listed = gatekeeper.json(repo.path, "maps", "list")
    assert [(it["name"], it["class"]) for it in listed] == [("sixty", "narrow"), ("ninety", "wide")]
    [game] = gatekeeper.json(repo.path, "play", "sixty", "bot", "rival", "--replays=saved")
    assert unpack((repo.path / game["replay"]).read_bytes())["replay"] == board
