"""Standard output as shells and locales really leave it."""

import os
import subprocess
import sys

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


def test_a_report_is_utf8_in_any_locale(gatekeeper, repo):
    repo.write({"README.md": "Soon", "bot/bot.toml": ""})
    env = {**gatekeeper.env, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*COMMAND, "check"], cwd=repo.path, env=env, capture_output=True)
    assert (done.returncode, "✗ build" in done.stdout.decode()) == (1, True)
