"""The `game` section: what it defines, and what is refused as the policy loads."""

import shutil
from pathlib import Path

import jsonschema
import pytest

from gatekeeper.policy.loading import POLICY_PATH, json_schema
from gatekeeper.policy.terms import Terms
from gatekeeper.reading.document import InvalidFile, read_document
from tests.games.command import dice
from tests.games.command.dice import POLICY
from tests.hosts import read_terms

BUILD = "build: [sh, game/build.sh, {source}, {switches}, {artifact}]"


@pytest.fixture
def pin(tmp_path):
    def terms(policy=POLICY, files=None):
        for name, text in {**dice.files(), **(files or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_terms(tmp_path / "home", read_document("p.yaml", policy.encode()), tmp_path)

    return terms


def test_the_maps_have_their_classes_and_the_terms_survive_being_stored(pin):
    terms = pin()
    assert [(m.name, m.map_class) for m in terms.maps] == [("sixty", "narrow"), ("ninety", "wide")]
    assert Terms.model_validate_json(terms.model_dump_json()).digest == terms.digest


def test_a_star_stays_in_its_folder_and_a_folder_is_taken_whole(pin):
    version = pin().game
    assert pin(files={"maps/wide/held-out/secret.txt": "70"}).game == version
    deep = pin(POLICY.replace("wide/*", "wide/**"))
    assert [pinned.name for pinned in deep.maps] == ["sixty", "secret", "ninety"]
    assert pin(files={"game/library/rules.sh": ""}).game != version
    assert pin(POLICY.replace("files: game", "files: game/*.sh")).game == version


def test_a_game_needs_no_maps(pin):
    terms = pin(POLICY.replace("  maps: {narrow: maps/sixty.txt, wide: maps/wide/*}\n", ""))
    assert [pinned.name for pinned in terms.maps] == ["default"]


def test_only_what_defines_the_game_changes_its_version(pin):
    version = pin().game
    assert pin(POLICY.replace("100 elo", "50 elo"), {"bot/skill.txt": "1"}).game == version
    assert pin(files={"maps/sixty.txt": "\ufeff60\r\n"}).game == version
    assert pin(POLICY.replace("{seed}", '"{seed}"')).game == version
    assert pin(POLICY.replace("{seed}", "1")).game != version
    assert pin(files={"game/more/rules.txt": ""}).game != version


def test_a_preset_works_without_the_gates_that_the_game_lacks(pin):
    section = POLICY.partition("bot: bot")[0]
    assert pin(f"{section}extends: standard\ncpu: off\nunseen: off\n").policy.census.screen


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (BUILD, "build: make all", "p.yaml:4: game.build: a command is a list of arguments"),
        (BUILD, "build: []", "p.yaml:4: game.build"),
        (BUILD, "", "'build' is required"),
        ("{artifact}", "{artefact}", "unknown placeholder 'artefact'. Did you mean 'artifact'"),
        ("{artifact}", "{seed}", "unknown placeholder 'seed'"),
        ("files: game", "files: engine", "p.yaml:3: game.files: no file matches 'engine'"),
        ("files: game", "files: ../game", "leaves the repository"),
        ("manifest: skill.txt", "manifest: bot/skill.txt", "name alone, such as skill.txt"),
        ("maps/wide/*", "maps/*", "two maps are named 'sixty'"),
        ("pips: higher", "score: higher", "'score' has its meaning already"),
        ("pips: higher", "pips: more", "game.kpis.pips: "),
        ("metric: score, by: 100 elo", "metric: pip, by: 1", "Did you mean 'pips'"),
        ("bot: bot", "cpu: on", "p.yaml:8: cpu: this game cannot run the cpu gate"),
        ("bot: bot", "unseen: on", "cannot run the unseen gate"),
        ("bot: bot", "generality: on", "cannot run the generality gate"),
        ("bot: bot", "maps: [{generate: 3}]", "cannot generate maps"),
        ("bot: bot", "markers: {ate: ATE}", "no log lines"),
    ],
)
def test_a_section_that_cannot_work_is_refused(pin, old, new, message):
    with pytest.raises(InvalidFile, match=message):
        pin(POLICY.replace(old, new))


def test_a_policy_tolerates_only_the_faults_of_its_own_game(pin):
    assert pin(POLICY + "tolerate: Crash\n").policy.tolerate == ("crash",)
    with pytest.raises(InvalidFile, match="kind of fault 'illegal_split'"):
        pin(POLICY + "tolerate: illegal_split\n")


def test_the_robocode_example_is_valid(pin, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "examples/robocode", tmp_path, dirs_exist_ok=True)
    policy = (tmp_path / POLICY_PATH).read_text()
    assert len(pin(policy).opponents) == 3
    jsonschema.validate(read_document("", policy.encode()).data, json_schema())
