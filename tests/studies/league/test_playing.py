"""A league of real bots, and releases that are recorded by hand."""

import pytest

from gatekeeper.releases.battles import Battle, LadderGame, save_battles
from gatekeeper.studies.league.scoring import Results
from gatekeeper.studies.league.season import Entrant, Entry, Season, standings
from tests.releases.team import REPOSITORY, Team
from tests.repositories import HARM, POLICY, Repo, params


@pytest.fixture
def team(tmp_path, monkeypatch, capsys):
    return Team(tmp_path / "home", monkeypatch, capsys)


def test_releases_refs_and_folders_meet_and_only_new_games_are_played(team, tmp_path, monkeypatch):
    repo = Repo(tmp_path / "repo")
    monkeypatch.chdir(repo.path)
    assert "A league needs two bots" in team.run("league", "run", "main").err
    assert "no release, folder, branch" in team.run("league", "run", "main", "mian").err
    assert "Release r1, from commit" in team.run("trial", "record").words
    repo.commit({"bot/params.h": "// A comment.\n" + params()})
    assert "latest release already" in team.run("trial", "record").out

    repo.branch("bold", HARM | {".gatekeeper/policy.yaml": POLICY + "trial: {battles: 50}\n"})
    first = team.json("league", "run", "r1", "sparring/", "--laps", 3, "--jobs", 1)
    assert (first["games"]["played"], first["games"]["reused"]) == (12, 0)
    assert first["drift"] is None, "the two bots are unrelated"
    joined = team.json("league", "run", "bold", "--jobs", 1)
    assert (joined["games"]["played"], joined["games"]["reused"]) == (24, 12)
    assert [bot["bot"] for bot in joined["ranking"]] == ["sparring", "r1", "bold"]
    assert (joined["drift"]["anchor"], joined["drift"]["latest"]) == ("r1", "bold")
    assert len(joined["ranking"][0]["ratings"]) == len(joined["side"]) == 6
    assert team.json("league", "score")["ranking"] == joined["ranking"]

    shown = team.run("league", "score", "--bot", "r1", "--anchor", "sparring")
    assert "Drift from sparring to bold: a loss." in shown.words
    assert max(map(len, shown.out.splitlines())) <= 80

    second = team.json("trial", "record")
    assert (second["number"], second["rule"]["battles"], second["tested"]) == (2, 50, False)
    released = team.json("league", "run", "--releases", "--drop", "bold")
    assert released["games"]["played"] == 0
    assert (released["drift"]["anchor"], released["drift"]["latest"]) == ("r1", "r2")


def test_a_range_joins_and_one_bot_counts_once(team, tmp_path, monkeypatch):
    repo = Repo(tmp_path / "repo")
    monkeypatch.chdir(repo.path)
    first = repo.git("rev-parse", "HEAD")[:10]
    team.run("trial", "record")
    assert "are the same one" in team.run("league", "run", "r1", "main", "--jobs", 1).words
    repo.commit({"bot/params.h": "not C"})
    second = repo.commit(HARM)[:10]

    league = team.json("league", "run", "HEAD~2..HEAD", "--jobs", 1)
    again = team.json("league", "run", "r1", "HEAD", "--jobs", 1)

    assert {bot["bot"] for bot in league["ranking"]} == {first, second}
    assert (again["ranking"], again["games"]["played"]) == (league["ranking"], 0)
    assert again["notes"] == [f"r1 is the same bot as {first}, and counts once."]
    assert "Bot Elo APS" in team.run("league", "score", "--bot", "r1").words
    left = team.json("league", "run", "--drop", first, "--jobs", 1)
    assert {bot["bot"] for bot in left["ranking"]} == {"r1", second}


def test_rated_releases_calibrate_the_league(team):
    """Each release takes 60% from the one before, 70 Elo, and is 140 higher on the ladder."""
    for number in range(1, 6):
        team.release(number)
        games = [LadderGame(map="", score=score) for score in (0, 1)]
        battles = (
            Battle(
                id=100 * number + n,
                ranked=True,
                opponent="",
                opponent_rating=1500 + 140 * number,
                state="closed",
                games=[games[n % 2]],
                release=number,
            )
            for n in range(30)
        )
        save_battles(team.workspace.store, REPOSITORY, battles)
    entrants = [Entrant(name=r.name, bot=r.bot, release=r.number) for r in team.history.releases]
    sides = [(n + swap, n + 1 - swap) for n in range(4) for _ in range(50) for swap in (0, 1)]
    shares = {"win": [0.6 if a > b else 0.4 for a, b in sides]}
    a, b = zip(*sides, strict=True)
    results = Results(a=a, b=b, shares=shares, notes=())
    season = Season(entry=Entry(entrants=entrants, maps=(), laps=1), results=results)

    league = standings(season, team.history)

    assert league.calibration.weights["win"] == pytest.approx(2, rel=0.06)
    predicted = {bot.bot: bot.predicted_ladder for bot in league.ranking}
    assert predicted["r5"] == pytest.approx(2200, abs=5)
    assert league.drift.elo["win"].elo == pytest.approx(280, rel=0.06)
