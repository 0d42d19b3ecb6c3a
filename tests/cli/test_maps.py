import json

from typer.testing import CliRunner

from gatekeeper.cli.maps import app
from gatekeeper.errors import BadInput


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_the_bundled_maps_are_listed_in_80_columns():
    lines = run("list").stdout.splitlines()
    assert lines[1].split()[:3] == ["arena", "bed_rich", "121"]
    assert max(map(len, lines)) <= 80


def test_generated_files_list_as_they_were_generated(tmp_path, game):
    arguments = "generate", "open", "tiny", "--seed", 3, "--count", 2, "--out", tmp_path, "--json"
    made = json.loads(run(*arguments).stdout)
    assert [(row["name"], row["class"]) for row in made] == [
        *[("open-3", "open"), ("open-4", "open")],
        *[("tiny-3", "confined"), ("tiny-4", "confined")],
    ]
    assert (tmp_path / "tiny-4.map").read_text() == game.generate_map("tiny", 4).text
    assert json.loads(run("list", tmp_path, "--json").stdout) == made
    assert json.loads(run(*arguments).stdout) == made


def test_an_edited_map_is_not_overwritten(tmp_path):
    (tmp_path / "tiny-1.map").write_text("work in progress")
    error = run("generate", "open", "tiny", "--out", tmp_path).exception
    assert isinstance(error, BadInput) and "another --out" in str(error)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["work in progress"]


def test_a_folder_without_maps_is_not_taken_for_the_bundled_ones(tmp_path):
    assert "has no .map file" in str(run("list", tmp_path).exception)


def test_a_bad_map_is_reported_and_the_others_are_listed(tmp_path):
    run("generate", "open", "tiny", "--out", tmp_path)
    (tmp_path / "pending.map").write_text("work in progress")
    done = run("list", tmp_path, tmp_path / "missing.map")
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["map", "open-1", "tiny-1"]
    pending, missing = done.stderr.splitlines()
    assert pending.startswith(f"{tmp_path / 'pending.map'}: Map pending")
    assert "missing.map cannot be read" in missing
    assert isinstance(done.exception, BadInput) and "2 of 4 maps" in str(done.exception)
    assert json.loads(run("list", tmp_path / "pending.map", "--json").stdout) == []
