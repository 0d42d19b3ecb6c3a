import subprocess
import sys
from pathlib import Path

from tests.repositories import params, walker


def test_a_replay_is_the_toolkits_byte_for_byte(gatekeeper, repo, game, tmp_path):
    bots = "./bot", "sparring"
    # In the toolkit, random numbers before a bot's first read depend on a race between threads.
    source = walker()["bot/main.c"]
    patient = source.replace("getentropy(&luck", "ungetc(getchar(), stdin), getentropy(&luck")
    assert patient != source
    repo.write({f"{bot}/main.c": patient for bot in bots})
    games = gatekeeper.json(
        repo.path, "play", "maps/ten.map", *bots, "--seed", 9, 2, "--replays", "out"
    )
    assert [game["seed"] for game in games] == [2, 9]

    # Given as WASM, so that the toolkit need not prepare a compiler of its own.
    for bot in bots:
        (tmp_path / bot).mkdir()
        files = {file.name: file.read_bytes() for file in (repo.path / bot).iterdir()}
        (tmp_path / bot / "main.wasm").write_bytes(game.build(files))
    toolkit = [Path(sys.executable).with_name("unswbc"), "run", "--sandbox", "--seed", "9"]
    env = {**gatekeeper.env, "UNSWBC_NO_UPDATE": "1", "UNSWBC_NO_VSCODE": "1"}
    arguments = repo.path / "maps/ten.map", *bots, "-o", "theirs.replay"
    said = subprocess.check_output([*toolkit, *arguments], cwd=tmp_path, env=env)
    assert (repo.path / games[1]["replay"]).read_bytes() == (
        tmp_path / "theirs.replay"
    ).read_bytes()
    assert f"team {games[1]['winner']} wins".encode() in said
    assert games[1]["teams"][games[1]["winner"]]["kpis"]["score"] == 1


def test_a_fault_is_shown_with_its_round(gatekeeper, repo):
    repo.write({"bot/params.h": params(CRASH_IN_ROUND=2)})
    [game] = gatekeeper.json(repo.path, "play", "arena", "bot", "bot,CRASH_IN_ROUND=0", "--seed", 1)
    faults = [(fault["kind"], fault["round"]) for fault in game["teams"]["A"]["faults"]]
    assert (game["winner"], faults, game["teams"]["B"]["faults"]) == ("B", [("crash", 2)], [])
    assert game["teams"]["A"]["max_points"] > 2_500_000
    assert "giving up" in gatekeeper.run(repo.path, "play", "arena", "bot", "bot@main").stdout
