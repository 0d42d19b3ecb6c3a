"""Trials from files, with no key."""

import json

import pytest

from tests.releases.team import REPOSITORY, Team

HEADER = "battle,release,opponent,opponent_rating,wins,draws,losses,map\n"
CLEAN = (
    HEADER
    + "1,r1,Anguille é,1800.5,3,1,1,\n2,r2,Eels,1750,2,0,0,Kelp\n2,r2,Eels,1750,0,0,3,Devil\n"
)


@pytest.fixture
def team(tmp_path, monkeypatch, capsys):
    team = Team(tmp_path / "home", monkeypatch, capsys, ladder_repository=REPOSITORY)
    team.release(1)
    team.release(2, battles=40, reference=30)

    def load(contents, *options):
        (tmp_path / "file").write_bytes(
            contents.encode() if isinstance(contents, str) else contents
        )
        return team.run("trial", "import", tmp_path / "file", *options)

    team.load = load
    return team


def rows(start, release, wins):
    return "".join(
        f"{start + n},{release},Team {n % 4},1800,{won},0,{5 - won},\n"
        for n, won in enumerate(wins)
    )


def as_json(text):
    header, *lines = (line.split(",") for line in text.splitlines())
    return json.dumps([dict(zip(header, line, strict=True)) for line in lines])


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", ";").replace(".5", ",5").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "Our results\n\n" + CLEAN.replace("opponent_rating", "Opponent Rating") + ",,,,,,,\n",
        CLEAN.replace("r2", "R2").replace(",r1", ",1").replace("1750", '"1,750"'),
        as_json(CLEAN),
    ],
    ids=range(6),
)
def test_a_file_reads_the_same_however_it_was_saved(team, saved):
    assert team.load(saved).out == "Added 2 battles; 0 already stored.\n"
    found = [(b.release, b.opponent, b.opponent_rating, b.scores) for b in team.history.battles]
    assert found == [
        (1, "Anguille é", 1800.5, [1, 1, 1, 0.5, 0]),
        (2, "Eels", 1750, [1, 1, 0, 0, 0]),
    ]
    assert team.load(CLEAN).out == "Added 0 battles; 2 already stored.\n"


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("3,r7,Eels,1750,1,0,4,", "release is 'r7'; give a release from r1 to r2"),
        ("3,r2,Eels,,1,0,4,", "opponent_rating is empty"),
        ("3,r2,Eels,1750,1.5,0,4,", "wins is '1.5'; give a whole number"),
        ("3,r2,Eels,1750,0,0,0,", "a row has 1 to 100 games"),
        ("2,r2,Eels,1750,2,0,0,Kelp", "battle 2 is above too"),
        ("2,r1,Eels,1750,2,0,0,Arena", "battle 2 has another release or opponent"),
        ("9,r2,Eels,1750,0,0,5,", "battle 9 is stored with another release, result or rating"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(team, row, problem):
    team.load(HEADER + "9,r2,Eels,1750,5,0,0,\n")
    done = team.load(CLEAN + "\n" + row)
    assert done.code == 2
    assert "line 6: " in done.err
    assert problem in done.err
    assert [battle.id for battle in team.history.battles] == [9]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.replace("draws", "Draw"), "'Draw', which would be ignored. Name it draws"),
        (as_json(CLEAN.replace("draws", "ties")), "Name it draws"),
        (CLEAN.replace("map", "is ranked"), "Name it ranked"),
        ((HEADER + "1,r1,Eels,1.840,5,0,0,").replace(",", "\t"), "thousands or decimals"),
    ],
)
def test_what_could_be_misread_is_refused(team, saved, cause):
    done = team.load(saved)
    assert (done.code, cause in done.err, team.history.battles) == (2, True, [])


def test_another_number_can_show_that_a_point_starts_decimals(team):
    team.load((HEADER + "1,r1,Eels,1.840,5,0,0,\n2,r1,Eels,0.5,5,0,0,").replace(",", "\t"))
    assert [battle.opponent_rating for battle in team.history.battles] == [1.84, 0.5]


def test_an_import_is_corrected_only_on_request(team):
    team.load(CLEAN.replace("1750", "175"))
    assert "add --replace" in team.load(CLEAN).err
    assert team.load(CLEAN, "--replace").out == "Added 1 battle; 1 already stored.\n"
    assert team.history.battles[-1].opponent_rating == 1750


def test_a_trial_passes_through_its_states(team):
    def state():
        trial = team.json("trial", "status")
        return trial["state"], team.run("trial", "status").code, trial["visible_drop"]

    team.load(HEADER + rows(1, "r1", [0] * 10) + rows(100, "r1", [2, 3] * 15))
    assert state() == ("too few games", 3, None)
    team.load(HEADER + rows(200, "r2", [2, 3] * 15))
    running = state()
    assert running[:2] == ("running", 3)
    team.load(HEADER + rows(300, "r2", [2, 3] * 5 + [0] * 30))
    ended = state()
    assert ended[:2] == ("no drop detected", 0)
    assert 50 < ended[2] < running[2] < 200

    trial = team.json("trial", "status")
    assert trial["predecessor"]["performance"]["rating"] == pytest.approx(1800)
    assert (trial["shared_opponents"], trial["aps"]["baseline"]) == (4, pytest.approx(50))


def test_too_short_a_reference_never_gives_a_verdict(team):
    team.load(HEADER + rows(1, "r1", [4] * 29) + rows(100, "r2", [0] * 20) + rows(200, "r1", [4]))
    assert team.run("trial", "status").out.startswith("Too few games: r1 has 29 ranked battles")


def test_a_drop_stays_found_whatever_follows(team):
    team.load(HEADER + rows(100, "r2", [0] * 10 + [5] * 30) + rows(1, "r1", [2, 3] * 15))
    assert team.json("trial", "status")["state"] == "clearly below"


def test_a_trial_that_could_not_have_failed_does_not_pass(team):
    team.release(3, battles=20)
    team.load(HEADER + rows(1, "r2", [0, 0, 1] * 10) + rows(100, "r3", [0] * 20))
    shown = team.run("trial", "status")
    assert shown.code == 3
    assert shown.out.startswith("Too few games: 20 battles could not show any drop from r2")


def test_a_team_without_a_key_is_told_how_to_record_its_rollback(team):
    team.load(HEADER + rows(1, "r1", [2, 3] * 15) + rows(100, "r2", [0] * 10))
    advice = "Put r1 back on the ladder yourself, and record that: "
    command = team.run("trial", "status").words.split(advice)[1].split()[1:5]
    assert "add --by-hand" in team.run(*command[:-1]).words
    assert team.run(*command).code == 0
    assert "r2 was rolled back to r1" in team.run("trial", "status").words
    assert not team.json("trial", "status", "r1")["superseded"]


def test_a_trial_ends_when_a_later_release_takes_its_place(team):
    team.load(HEADER + rows(1, "r1", [2, 3] * 15) + rows(100, "r2", [2, 3] * 10))
    team.release(3)
    done = team.run("trial", "status", "r2")
    assert done.code == 3
    assert done.out.startswith("Ended early: r2 was replaced after 20 of 40 battles")
