"""Standard output as shells and locales really leave it."""

import json
import os
import pty
import subprocess
import sys

import pytest
import typer

from gatekeeper.cli.main import app

COMMAND = [sys.executable, "-P", "-m", "gatekeeper"]


def test_a_reader_that_has_gone_is_not_a_failed_change(gatekeeper, repo):
    reading, writing = os.pipe()
    os.close(reading)
    env = {**gatekeeper.env, "PYTHONUNBUFFERED": ""}
    with os.fdopen(writing, "wb") as closed:
        done = subprocess.run(
            [*COMMAND, "runs", "list"],
            cwd=repo.path,
            env=env,
            stdout=closed,
            stderr=subprocess.PIPE,
        )
    assert (done.returncode, done.stderr) == (141, b"")


def test_an_error_fits_a_terminal_and_cannot_repaint_it(gatekeeper, tmp_path):
    screen, terminal = pty.openpty()
    command = [*COMMAND, "check", "--policy", "\x1b[2J" + "no such preset " * 6]
    subprocess.run(command, cwd=tmp_path, env=gatekeeper.env, stderr=terminal)
    shown = os.read(screen, 4096).decode()
    for end in screen, terminal:
        os.close(end)
    assert "no such preset" in shown and "\x1b" not in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_a_report_is_utf8_in_any_locale(gatekeeper, repo):
    repo.write({"README.md": "Soon", "bot/bot.toml": ""})
    env = {**gatekeeper.env, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*COMMAND, "check"], cwd=repo.path, env=env, capture_output=True)
    assert (done.returncode, "✗ build" in done.stdout.decode()) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["runs", "show", "7"], "no run 7"),
        (["runs", "show", "seven"], "Invalid value for 'run'"),
        (["check", "--nonsense"], "No such option"),
        (["kpis", "caf\udce9.replay"], "caf?.replay"),
    ],
)
def test_with_json_bad_input_is_json_too(gatekeeper, tmp_path, arguments, words):
    done = gatekeeper.run(tmp_path, *arguments, "--json")
    assert done.returncode == 2
    assert words in json.loads(done.stdout)["error"]


def test_every_command_has_json():
    def lacking(command, name):
        if below := getattr(command, "commands", None):
            return [it for word, each in below.items() for it in lacking(each, f"{name} {word}")]
        return [] if any("--json" in it.opts for it in command.params) else [name]

    assert lacking(typer.main.get_command(app), "gatekeeper") == []
