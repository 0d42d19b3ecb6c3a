import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from gatekeeper.policy.loading import json_schema, presets
from tests.repositories import GAIN, HARM, POLICY, Repo, walker

DOCS = Path(__file__).parents[2] / "docs"


def test_init_writes_a_policy_that_is_valid(gatekeeper, tmp_path):
    repo = Repo(tmp_path, walker("src/my bot"))
    assert "for the bot in src/my bot" in gatekeeper.run(repo.path / "src", "init").stdout
    assert gatekeeper.json(repo.path, "policy", "validate")["rules"]["bot"] == "src/my bot"


def test_explain_is_exact_for_the_sprt(gatekeeper, tmp_path):
    points = gatekeeper.json(tmp_path, "policy", "explain", "sprt", "--elo", -35, 0, "--elo", 35)[
        "points"
    ]
    assert {point["elo"]: round(point["pass_probability"], 4) for point in points} == {
        -35: 0.0823,
        0: 0.4724,
        35: 0.8951,
    }


def test_quick_usually_passes_a_harmless_change_and_seldom_one_at_its_margin(gatekeeper, tmp_path):
    harmful, harmless = gatekeeper.json(tmp_path, "policy", "explain", "quick", "--elo", -100, 0)[
        "points"
    ]
    assert harmful["pass_probability"] < 0.08
    assert harmless["pass_probability"] > 0.8


def test_explain_reads_well_in_a_terminal(gatekeeper, repo):
    text = gatekeeper.run(repo.path, "policy", "explain", "--elo", 0).stdout
    assert "Confirmation plays 80 twins against the baseline and sparring" in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.proofs
def test_what_if_rejudges_stored_runs_and_alters_nothing(gatekeeper, repo):
    for name, files in ("gain", GAIN), ("harm", HARM):
        repo.branch(name, files)
        gatekeeper.run(repo.path, "check")

    def dump():
        with closing(sqlite3.connect(gatekeeper.home / "gatekeeper.sqlite")) as db:
            return list(db.iterdump())

    def what_if(old, new):
        repo.write({"other.yaml": POLICY.replace(old, new)})
        runs = gatekeeper.json(repo.path, "policy", "what-if", "other.yaml")
        return {run["change"]: (run["before"], run["after"]) for run in runs}

    before = dump()
    assert what_if("100 elo", "49%") == {"hungry": ("pass", "pass"), "bold": ("fail", "pass")}
    assert what_if("twins: 80", "twins: 160") == {"hungry": ("pass", None), "bold": ("fail", None)}
    assert dump() == before


def documented_policies():
    blocks = re.findall(r"```yaml\n(.*?)```", (DOCS / "policies.md").read_text(), re.DOTALL)
    return [block for block in blocks if re.search("^version:", block, re.MULTILINE)]


@pytest.mark.parametrize("text", documented_policies(), ids=lambda text: str(len(text)))
def test_the_documented_policies_are_valid(gatekeeper, repo, text):
    repo.commit(
        {".gatekeeper/policy.yaml": text, **walker("sparring/grazer"), **walker("sparring/rammer")}
    )
    repo.git("tag", "v1.2")
    done = gatekeeper.run(repo.path, "policy", "validate")
    assert done.returncode == 0, done.stderr


def test_the_schema_accepts_policies_as_typed_and_refuses_a_typo(gatekeeper, tmp_path):
    assert json.loads(gatekeeper.run(tmp_path, "policy", "schema").stdout) == json_schema()
    validator = Draft202012Validator(json_schema())
    shipped = [(DOCS.parent / "policies" / f"{name}.yaml").read_text() for name in presets()]
    for text in POLICY, *documented_policies(), *shipped:
        validator.validate(YAML(typ="safe").load(text))
    assert not validator.is_valid({"census": {"confirm": {"twinz": 80}}})


def test_the_schema_tells_an_editor_what_each_key_means():
    schema = json_schema()
    assert [key for key, it in schema["properties"].items() if "description" not in it] == []
    inherited = schema["$defs"]["NoWorse"]["anyOf"][0]["properties"]["metric"]
    assert inherited["description"].startswith("A KPI, or `target`")
