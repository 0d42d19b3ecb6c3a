from functools import cache as once
from statistics import mean

import pytest

from gatekeeper.demo.examples import BOTS, CHANGES, GAIN, HARM, LEAK, MAPS, NAMES, example
from gatekeeper.games.bots import pack, unpack
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import Setup

OPPONENTS = ("forager", "grazer", "rammer")


@pytest.fixture(scope="module")
def built(game):
    build = once(lambda packed: game.build(game.upload(unpack(packed))))
    return lambda files: build(pack(files))


@pytest.fixture(scope="module")
def play(game, built):
    def play(files, opponent, map_name, seed=1):
        artifacts = built(files), built(example(opponent))
        return game.play(Setup(game.bundled_maps()[map_name].text, artifacts, seed), KpiRequest())

    return play


@pytest.fixture(scope="module")
def census(play):
    def census(files):
        games = [play(files, o, name, seed) for o in OPPONENTS for name in MAPS for seed in (1, 2)]
        assert not any(played.faults for played in games)
        return lambda kpi: mean(played.readings["A"][kpi].number for played in games)

    return census


@pytest.fixture(scope="module")
def baseline(census):
    return census(example("forager"))


def test_the_toolkits_helpers_are_not_shipped():
    assert not list(BOTS.rglob("helper*"))


@pytest.mark.proofs
@pytest.mark.parametrize("name", NAMES)
def test_each_bot_eats_splits_and_survives(name, play):
    games = [play(example(name), "grazer", "Colosseum", seed) for seed in (1, 2)]
    assert not any(played.faults for played in games)
    assert max(played.readings["A"]["pearls_by_100"].number for played in games) >= 10
    assert max(played.readings["A"]["rounds_survived"].number for played in games) >= 50
    assert any(len({turn.unit for turn in p.turns if turn.side == "A"}) > 1 for p in games)


def test_the_python_forager_stops_splitting_when_switched_off(game, play):
    played = play(game.set_switches(example("forager_py"), {"SPLIT": False}), "grazer", "Colosseum")
    assert len({turn.unit for turn in played.turns if turn.side == "A"}) == 1


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change.branch)
def test_each_change_adds_its_switch_and_targets_a_kpi_that_can_gate(change, game):
    assert not any(change.switch.encode() in text for text in example("forager").values())
    assert game.set_switches(change.files, {change.switch: change is not LEAK}) == change.files
    target = game.kpis(KpiRequest())[change.target]
    assert target.better and not target.can_be_missing


@pytest.mark.proofs
@pytest.mark.parametrize("change", [GAIN, HARM], ids=lambda change: change.branch)
def test_a_clean_change_switched_off_is_the_baseline(change, game, built):
    off = game.set_switches(change.files, {change.switch: False})
    assert built(off) == built(example("forager"))


@pytest.mark.proofs
def test_the_gain_survives_longer_and_wins_more(census, baseline):
    candidate = census(GAIN.files)
    assert candidate(GAIN.target) > baseline(GAIN.target) + 80
    assert candidate("score") > baseline("score") + 0.2


@pytest.mark.proofs
def test_the_harmful_change_loses_more(census, baseline):
    assert census(HARM.files)("score") < baseline("score") - 0.15


@pytest.mark.proofs
def test_the_leak_edits_only_headers_and_changes_the_games(play):
    before, after = example("forager"), LEAK.files
    assert {path for path in after if after[path] != before[path]} == {"board.hpp", "params.hpp"}
    assert play(after, "grazer", MAPS[0]).course != play(before, "grazer", MAPS[0]).course
