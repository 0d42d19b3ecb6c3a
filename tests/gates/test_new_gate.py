"""A new gate is one file, and two lines in the policy's model."""

import json
import shutil
from pathlib import Path

import pytest

import gatekeeper as package
from tests.repositories import HARM, POLICY, Gatekeeper

POLICY_FILE = ".gatekeeper/policy.yaml"
TWO_LINES = {
    "from gatekeeper.gates.cpu.gate import Cpu\n": "from gatekeeper.gates.brevity import Brevity\n",
    "    unseen: Switchable[Unseen] = None\n": "    brevity: Switchable[Brevity] = added(None)\n",
}


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    copy = shutil.copytree(Path(package.__file__).parent, folder / "gatekeeper")
    shutil.copy(Path(__file__).with_name("toy.py"), copy / "gates/brevity.py")
    model = (copy / "policy/model.py").read_text()
    for line, added in TWO_LINES.items():
        model = model.replace(line, line + added)
    (copy / "policy/model.py").write_text(model)
    command_line = Gatekeeper(folder / "home")
    command_line.env["PYTHONPATH"] = str(folder)
    return command_line


def test_it_is_explained_and_in_the_schema(extended, repo):
    repo.write({POLICY_FILE: POLICY + "brevity: on"})
    sentences = extended.json(repo.path, "policy", "explain", "--elo", "0")["sentences"]
    assert "A bot may have 1000 lines." in sentences
    schema = json.loads(extended.run(repo.path, "policy", "schema").stdout)
    assert "brevity" in schema["properties"]
    assert "lines" in json.dumps(schema["$defs"]["Brevity"])


def test_it_is_owed_can_be_chosen_and_cannot_be_loosened_unseen(extended, repo):
    repo.commit({POLICY_FILE: POLICY + "brevity: {lines: 5}"})
    repo.branch("long", HARM | {POLICY_FILE: POLICY + "brevity: {lines: 500}"})
    for only in (), ("--only", "brevity"):
        report = extended.json(repo.path, "check", *only)
        policy, brevity = report["gates"]
        assert (brevity["name"], report["verdict"], report["not_run"]) == (
            "brevity",
            "fail",
            ["census"],
        )
        assert policy["notes"][0] == "Loosened: brevity.lines goes from 5 to 500."


def test_a_policy_without_it_keeps_its_digest(extended, gatekeeper, repo):
    before, after = (it.json(repo.path, "policy", "validate") for it in (gatekeeper, extended))
    assert before["digest"] == after["digest"]
