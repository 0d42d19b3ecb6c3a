"""A scripted game for four, through the commands that users type."""

import pytest

from gatekeeper.policy.loading import load_policy
from gatekeeper.reading.document import InvalidFile, read_document
from tests.games.command import dice, race
from tests.repositories import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", race.files())


def test_a_gain_passes_and_a_listed_game_plays_again_to_the_same_places(gatekeeper, repo):
    repo.write(race.BOOST)
    report = gatekeeper.json(repo.path, "check", "--jobs=1")
    assert report["verdict"] == "pass"
    games = gatekeeper.json(repo.path, "runs", "games", str(report["run"]))["games"]
    assert {game["seat"] for game in games} == {0, 1, 2, 3}

    game = next(it for it in games if it["opponent"] == "crasher" and it["seat"] == 3)
    [played] = gatekeeper.json(repo.path, *game["baseline"]["command"].split()[1:], "--jobs=1")
    assert played["seats"][3]["kpis"]["score"] == game["baseline"]["score"]
    assert played["seats"][2]["faults"][0]["kind"] == "crash"
    [measured] = gatekeeper.json(repo.path, "kpis", "replays", "--jobs=1")
    assert [it["kpis"] for it in measured["teams"].values()] == [
        it["kpis"] for it in played["seats"]
    ]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("play default bot rival", "Name a bot for each seat"),
        ("league run bot rival", "use `gatekeeper compare`"),
        ("policy explain sprt.yaml", "this test is head to head"),
    ],
)
def test_what_needs_two_players_is_refused(gatekeeper, repo, command, message):
    repo.write({"sprt.yaml": race.POLICY + "sprt: {}\n"})
    done = gatekeeper.run(repo.path, *command.split())
    assert (done.returncode, message in " ".join(done.stderr.split())) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{bots}", "{a}, {b}", "in place of"),
        ("{bots}", '"--bots={bots}"', "must stand alone"),
        ("players: 4", "players: 9", "8"),
    ],
)
def test_a_command_that_cannot_seat_everyone_is_refused(old, new, message):
    with pytest.raises(InvalidFile, match=message):
        load_policy(read_document(dice.POLICY_PATH, race.POLICY.replace(old, new).encode()))
