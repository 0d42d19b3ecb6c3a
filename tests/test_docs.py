"""The docs' commands exist, their links lead somewhere, and the walk-through works."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from gatekeeper.cli.main import app
from tests.repositories import Gatekeeper, Repo, params, walker
from tests.service.deployment import share_seeds

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOP = typer.main.get_command(app)
# At the start of a line of code or of a code span, and up to its end or to a remark beside it.
COMMAND = re.compile(r"(?:^|`|&& )gatekeeper ([a-z](?:[^`#&\n ]| (?! ))*)", re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_exists(page):
    for line in COMMAND.findall(page.read_text()):
        command, words = TOP, line.split()
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {"--help", *(name for option in command.params for name in option.opts)}
        assert set(re.findall(r"--[a-z][a-z-]*", line)) <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_getting_started_ends_in_a_pass(tmp_path):
    repo, gatekeeper = Repo(tmp_path / "repo", walker()), Gatekeeper(tmp_path / "home")
    share_seeds(gatekeeper.home)
    env = {**gatekeeper.env, "PATH": f"{Path(sys.executable).parent}:{gatekeeper.env['PATH']}"}
    page = (ROOT / "docs/getting-started.md").read_text()
    *preparing, checking = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)

    def run(script):
        return subprocess.check_output(["bash", "-ec", script], cwd=repo.path, env=env, text=True)

    run("".join(preparing))
    repo.write({"bot/params.h": params(HUNGRY=1)})
    assert run(checking).startswith("Pass: pearls_by_100 improves")
