import gzip
import json

import pytest
import typer
from typer.testing import CliRunner

from gatekeeper.cli.kpis import kpis
from gatekeeper.errors import BadInput
from tests.games.unswbc.scripted import board, eastward, play

app = typer.Typer()
app.command()(kpis)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path_factory, tmp_path, monkeypatch):
    monkeypatch.setenv("GATEKEEPER_HOME", str(tmp_path_factory.getbasetemp() / "kpis"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def folder(tmp_path):
    text = board(eastward(3, 1), eastward(3, 5), beds=[(4, 1, 1)])
    (tmp_path / "local.replay").write_bytes(play(text, ["LOG fired\nMOVE E"]))
    (tmp_path / "ladder").mkdir()
    (tmp_path / "ladder" / "7.REPLAY.GZ").write_bytes(gzip.compress(play(text, [], ["MOVE E"])))
    (tmp_path / "notes.txt").write_text("not a replay")
    return tmp_path


def test_a_folder_gives_every_replay_in_it(folder):
    games = json.loads(run(folder, "--json").stdout)
    assert [game["replay"] for game in games] == [
        str(folder / "ladder" / "7.REPLAY.GZ"),
        str(folder / "local.replay"),
    ]
    assert [game["teams"]["A"]["kpis"]["pearls_by_100"] for game in games] == [0, 1]
    assert games[1]["teams"]["A"]["kpis"]["elimination_round"] is None


def test_the_table_shows_the_chosen_kpis_and_markers(folder):
    chosen = "--kpi", "pearls_by_1", "--kpi", "elimination_round", "--marker", "fired"
    assert run(folder / "local.replay", *chosen).stdout.splitlines()[1:] == [
        "                           A        B",
        "  pearls_by_1              1        0  pearls",
        "  elimination_round        -        0  round",
        "  LOG fired                1        0  lines",
        "",
    ]


def test_tables_and_descriptions_fit_80_columns(folder):
    lines = (run(folder / "local.replay").stdout + run("--list").stdout).splitlines()[1:]
    assert "score (points a game; higher is better)" in lines
    assert max(map(len, lines)) <= 80


def test_a_bad_file_among_good_ones_is_named_and_fails_the_command(folder):
    (folder / "cut.replay").write_bytes((folder / "local.replay").read_bytes()[:-9])
    result = run(folder, "--json")
    assert len(json.loads(result.stdout)) == 2
    assert "cut.replay: The replay is truncated" in result.stderr
    assert isinstance(result.exception, BadInput)


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone", "No such file"), ("notes.txt", "not an UNSW"), ("empty", "no file ending in")],
)
def test_bad_input_names_the_path(folder, name, message):
    (folder / "empty").mkdir()
    error = run(folder / name).exception
    assert isinstance(error, BadInput)
    assert name in str(error) and message in str(error)


def test_a_new_file_is_a_kpi_at_once_and_its_errors_name_the_replay(folder):
    [file] = json.loads(run("--new", "danger", "--json").stdout)["wrote"]
    assert "danger (rounds; lower is better)" in run("--list").stdout
    [game] = json.loads(run("local.replay", "--json").stdout)
    assert game["teams"]["A"]["kpis"]["danger"] == 0
    for name, words in {"danger": "already defined", "score": "own names", "for": "cannot"}.items():
        assert words in str(run("--new", name).exception)
    (folder / file).write_text((folder / file).read_text().replace("<= 2", "<= two"))
    failure = f"the KPI danger fails at {file}:15, in local.replay: NameError"
    assert str(run("local.replay", "--kpi", "danger").exception).startswith(failure)
