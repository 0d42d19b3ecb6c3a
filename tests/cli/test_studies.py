"""The four studies' commands, with real builds and games."""

import json
import re
from pathlib import Path

import pytest

from gatekeeper.demo.examples import example
from gatekeeper.demo.standin.api import stand_in
from gatekeeper.service.coordinator import coordinate
from gatekeeper.store import tables
from gatekeeper.studies import results
from gatekeeper.web.app import create_app
from gatekeeper.web.server import listen, serving
from tests.games.unswbc.scripted import board, eastward, moves, play
from tests.releases.standin import Ladder
from tests.releases.team import REPOSITORY, Team
from tests.repositories import GAIN, POLICY, params
from tests.service.deployment import TOKEN, count

PATTERNS = """\
patterns:
  Starved: {when: {pearls_by_100: {max: 12}}, target: pearls_by_100}
modules:
  - {switch: CAUTION, marker: third, covers: starved}
"""
SMALL = "--kpi", "pearls_by_100", "--jobs", 1


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def team(home, repo, monkeypatch, capsys):
    monkeypatch.chdir(repo.path)
    return Team(home, monkeypatch, capsys)


def write_replays(folder, *names):
    """Side B loses each."""
    folder.mkdir()
    for index, pair in enumerate(names):
        text = board(eastward(2, 2), eastward(2, 7))
        game = play(text, moves("E" * 20), moves("E" * index), names=pair)
        (folder / f"{index}.replay").write_bytes(game)
    return folder


def test_a_sweep_outlives_its_broken_variants_and_resumes_without_playing(team, repo):
    # As a Windows editor in an old code page might save it.
    saved = ("// café\n" + params()).rstrip().replace("\n", "\r\n").encode("latin-1")
    repo.commit({"bot/params.h": saved})
    variants = "--variant", "CRASH_IN_ROUND=5", "--variant", "CAUTION=oops"
    command = "sweep", "HUNGRY=off,on", *variants, "--twins", 12, *SMALL
    done = team.run(*command, "--patch", "out/hungry.patch")
    assert done.code == 0
    assert "Winner: HUNGRY=on." in done.words
    assert "Variant Screen Confirmation Verdict" in done.words
    assert "CRASH_IN_ROUND=5: in the screen, pearls_by_100 is worse" in done.words
    assert "CAUTION=oops: it does not build" in done.words
    assert "HUNGRY=off: it is the same build as the bot as it is" in done.words
    commands = ("  gatekeeper play", "Reproduce")
    assert max(len(line) for line in done.out.splitlines() if not line.startswith(commands)) <= 80

    again = team.json(*command)
    assert again["games"]["played"] == 0 < again["games"]["reused"]
    [stored] = results.latest(team.workspace.store, 1)
    assert f"Study {again['id']}" in done.words
    assert json.loads(stored.result.model_dump_json()) == again["result"]

    repo.git("apply", "out/hungry.patch")
    assert Path("bot/params.h").read_bytes() == saved.replace(b"HUNGRY 0", b"HUNGRY 1")


@pytest.mark.proofs
def test_a_tuned_bot_passes_check(team, repo, monkeypatch):
    repo.commit({"bot/params.h": params(CAUTION=4)})
    monkeypatch.chdir("maps")
    command = "tune", "CAUTION=2..20", "--games", 220, "--games-per-point", 4, *SMALL
    study = team.json(*command, "--patch", "../tuned.patch")
    assert study["result"]["tuned"]["values"]["CAUTION"] > 10
    assert study["games"]["played"] <= 220
    assert team.json(*command)["games"]["played"] == 0
    repo.git("apply", "tuned.patch")
    report = team.json("check", "--jobs", 1)
    assert (report["verdict"], report["registration"]["kind"]) == ("pass", "retune")


def test_an_ablation_of_the_policys_modules_saves_the_games_that_it_names(team, repo):
    repo.commit({".gatekeeper/policy.yaml": POLICY + PATTERNS})
    done = team.run("ablate", "--twins", 16, "--replays", "lost", *SMALL)
    assert done.code == 0
    assert done.words.startswith(
        "The effect on pearls_by_100, in games that stopped after 100 rounds. Helps: CAUTION. "
    )
    assert "not a verdict" in done.words
    assert re.search(r"pearls_by_100 .* helps\n", done.out)
    assert "CAUTION: it helps overall" in done.words
    assert "CAUTION fired in 16 games" in done.words
    saved = [path.name for path in Path("lost").iterdir()]
    assert saved
    assert all(f"{name} side" in done.words for name in saved)


@pytest.mark.proofs
def test_a_run_is_reviewed_with_the_fixes_that_were_merged_before_it(team, repo):
    fix = "pattern: STARVED\nkind: fix\n"
    repo.commit({".gatekeeper/policy.yaml": POLICY + PATTERNS, ".gatekeeper/changes/one.yaml": fix})
    repo.commit({".gatekeeper/changes/two.yml": fix, ".gatekeeper/changes/bad.yaml": "["})
    repo.write(GAIN)
    report = team.json("check", "--jobs", 1)
    repo.commit({".gatekeeper/changes/three.yaml": fix})
    command = "review", "--run", report["run"], "--jobs", 1

    score = next(row for row in report["gates"][-1]["tables"][0]["rows"] if row["label"] == "score")
    for arm in "candidate", "baseline":
        review = team.json(*command, "--bot", arm)["result"]
        assert review["games"] == 80
        # A draw is no loss, and is rare.
        assert review["losses"] == pytest.approx(80 * (1 - score[arm]), abs=2)
    top = review["findings"][0]
    assert results.reviews_of(team.workspace.store, report["run"])[1].result.run == review["run"]
    assert (top["pattern"], top["advice"]["fixes"]) == ("starved", ["one", "two"])
    assert top["advice"]["remedy"] == "direction change"
    assert top["advice"]["modules"][0]["executed"]["count"] == top["losses"]["count"]

    done = team.run(*command, "--bot", "baseline", "--register", "eat", "--switch", "HUNGRY")
    assert "Execution: CAUTION fired in" in done.words
    written = Path(".gatekeeper/changes/eat.yaml").read_text().splitlines()
    claim = [line.partition("#")[0].strip() for line in written[:4]]
    assert claim == ["pattern: starved", "kind: feature", "switch: HUNGRY", "target: pearls_by_100"]


@pytest.mark.proofs
def test_a_weakness_planted_in_an_example_bot_is_the_top_pattern(team, repo):
    repo.write({f"grazer/{path}": contents for path, contents in example("grazer").items()})
    found = {}
    for folder, bot in ("planted", "grazer,MAX_DRAGONS=1"), ("sound", "grazer"):
        games = "Colosseum", bot, "grazer", "--replays", folder, "--jobs", 1
        team.run("play", *games, "--seed", *range(1, 21))
        review = team.json("review", folder, "--bot", "A", "--jobs", 1)["result"]
        found[folder] = [finding["pattern"] for finding in review["findings"]]
    # A queen that never splits grows until she traps herself, and she is the whole team.
    assert found["planted"][:2] == ["queen trapped herself", "eliminated early by a larger army"]
    assert "eliminated early by a larger army" not in found["sound"]


def test_a_folder_may_hold_copies_strangers_and_junk(team, tmp_path):
    folder = write_replays(tmp_path / "games", ("us", "x"), ("y", "us"), ("z", "us"))
    (folder / "copy.replay").write_bytes((folder / "1.replay").read_bytes())
    (folder / "junk.replay").write_bytes(b"junk")
    (folder / "cut.replay").write_bytes((folder / "1.replay").read_bytes()[:-40])
    study = team.json("review", folder, "--jobs", 1)
    assert (study["result"]["games"], study["result"]["losses"]) == (3, 2)
    assert "unreadable: 2 files" in study["result"]["notes"][-1]
    assert "not in them: 2 replays" in team.run("review", folder, "--bot", "y", "--jobs", 1).words
    tie = write_replays(tmp_path / "tie", ("us", "x"))
    assert "Say which bot is yours" in team.run("review", tie).words


def test_a_release_is_reviewed_from_its_ranked_ladder_games(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with Ladder() as ladder:
        settings = {"ladder_repository": REPOSITORY, **ladder.settings}
        team = Team(tmp_path / "home", monkeypatch, capsys, **settings)
        ladder.submit(team.release(1))
        assert "No replay of a ranked game" in team.run("review", "--release", "r1").words
        ladder.battle("LLL", side="b", log="timeout")
        ladder.battle("WW", side="a")
        ladder.battle("LL", ranked=False)
        team.run("trial", "status")
    review = team.json("review", "--release", "r1", "--jobs", 1)["result"]
    assert (review["games"], review["losses"]) == (5, 3)
    assert review["findings"][0]["pattern"] == "bot fault"


def test_a_service_can_do_the_work(repo, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(repo.path)
    team = Team(tmp_path / "home", monkeypatch, capsys, worker_token=TOKEN)
    folder = write_replays(tmp_path / "games", ("us", "x"), ("y", "us"))
    with stand_in(tmp_path / "github") as github:
        quick = {"retry_seconds": 0.05, "worker_token": TOKEN}
        with (
            coordinate(github.service_settings(tmp_path / "service", **quick), jobs=1) as service,
            serving(create_app(service), listen()) as url,
        ):
            study = team.json("ablate", "CAUTION", "--twins", 4, "--server", url)
            assert team.json("review", folder, "--server", url)["result"]["losses"] == 1
            done = [
                count(service.workspace.store, tables.records, tables.records.c.job.contains(kind))
                for kind in ('"play"', '"measure"')
            ]
    assert done == [study["games"]["played"], 2]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("review", "Say which games"),
        ("review maps", "has no file ending in"),
        ("review --run 9999", "There is no run 9999"),
        ("review --release r1", "no releases yet"),
        ("review maps --switch A", "--register NAME"),
        ("ablate", "Name the switches"),
        ("ablate CAUTON", "Did you mean CAUTION?"),
        ("ablate HUNGRY HUNGRY", "named twice"),
        ("ablate HUNGRY --bot maps", "no bot.toml in maps"),
        ("sweep", "Give a grid"),
        ("sweep HUNGRY", "not of the form"),
        ("sweep HUNGRY=1,CAUTION=2", "use --variant"),
        ("sweep HUNGY=0,1", "Did you mean HUNGRY?"),
        ("sweep A=1,2,3,4,5 B=1,2,3,4,5 C=1,2,3,4,5", "125 variants, over the limit"),
        ("sweep HUNGRY=1 --kpi pearls", "There is no KPI"),
        ("sweep HUNGRY=1 --kpi elimination_round", "missing in some games"),
        ("sweep HUNGRY=1 --policy sprt", "the policy has none"),
        ("tune CAUTION=5", "NAME=LOW..HIGH"),
        ("tune CAUTION=1..inf", "NAME=LOW..HIGH"),
        ("tune CAUTION=9..1", "is empty"),
        ("tune CAUTION=1..9 --games 150", "Give --games 220 or more"),
        ("tune CAUTION=1..9 --games-per-point 5", "must be even"),
        ("tune CAUTION=1..9 --optimiser adam", "unknown optimiser"),
        ("tune " + " ".join(f"K{i}=1..2" for i in range(31)), "over the limit of 30"),
    ],
)
def test_bad_input_is_refused_before_any_job(team, command, message):
    done = team.run(*command.split())
    assert (done.code, done.out) == (2, "")
    assert message in done.words


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("patterns: {a: {when: {perls_by_9: 1}}}", "Did you mean 'pearls_by_9'?"),
        ("patterns: {a: {when: {score: {min: 1, max: 0}}}}", "no game can fit"),
        ("patterns: {a: {when: {score: 0}, target: last_round}}", "cannot decide a verdict"),
        ("modules: [{switch: A, covers: queen killed headon}]", "'queen killed head-on'?"),
    ],
)
def test_a_slip_in_a_pattern_or_module_is_found_with_its_line(team, repo, lines, message):
    repo.write({".gatekeeper/policy.yaml": POLICY + lines})
    done = team.run("policy", "validate")
    assert f"policy.yaml:{len(POLICY.splitlines()) + 1}:" in done.words
    assert message in done.words
