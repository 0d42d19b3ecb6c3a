"""The container, the Action and its workflow, under their linters: `make contracts`."""

import subprocess
from pathlib import Path

import pytest

from gatekeeper.check.action import write_workflow
from tests.service.deployment import program

pytestmark = pytest.mark.contracts

ROOT = Path(__file__).parents[2]
WORKFLOW = object()


@pytest.mark.parametrize(
    "command",
    [
        ("hadolint", "Dockerfile"),
        ("check-jsonschema", "--builtin-schema", "vendor.compose-spec", "compose.yaml"),
        ("check-jsonschema", "--builtin-schema", "vendor.github-actions", "action.yml"),
        ("zizmor", "--offline", "action.yml", WORKFLOW),
        ("actionlint", WORKFLOW),
    ],
    ids=lambda command: command[0],
)
def test_the_linter_finds_nothing(command, tmp_path):
    workflow = write_workflow(tmp_path, f"team/gatekeeper@{'1' * 40}").resolve()
    arguments = [workflow if argument is WORKFLOW else argument for argument in command[1:]]
    assert subprocess.run([program(command[0]), *arguments], cwd=ROOT).returncode == 0
