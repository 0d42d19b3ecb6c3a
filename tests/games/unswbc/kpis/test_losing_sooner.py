"""A bot that plays the same and then gives up improves no KPI that can be a target."""

from types import SimpleNamespace

import pytest

from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.unswbc import kpis, replay
from gatekeeper.games.unswbc.kpis import endings
from gatekeeper.games.unswbc.kpis.tally import Tally
from gatekeeper.gates.census.sample import as_compared
from tests.games.unswbc.scripted import brawl

NAMES = *kpis.declarations(KpiRequest()), *(it.kpi.name for it in endings.definitions())
EVERY_KPI = KpiRequest(names=NAMES)
TARGETS = {
    name: kpi
    for name, kpi in kpis.declarations(EVERY_KPI).items()
    if kpi.better and not kpi.can_be_missing
}


def record(map_name, rounds, seed):
    game = replay.decode(brawl(map_name, rounds, seed)[1])
    readings = kpis.measure(game, EVERY_KPI)
    return SimpleNamespace(rounds=game.rounds_played, winner=game.result.winner, readings=readings)


@pytest.mark.parametrize("map_name", ["Colosseum", "devil", "portals"])
@pytest.mark.parametrize("seed", [1, 2])
def test_giving_up_gains_at_most_what_its_last_round_would_have_brought(map_name, seed):
    baseline, side = record(map_name, 200, seed), "AB"[seed % 2]
    for gives_up in (it for it in (20, 40, 80) if it < baseline.rounds - 1):
        candidate = record(map_name, gives_up, seed)
        for name, arms in as_compared((baseline, candidate), side, TARGETS).items():
            played = baseline.readings[side][name]
            sign = 1 if TARGETS[name].better == "higher" else -1
            before = played.after(gives_up), played.per_after(gives_up + 1)
            was, now, until_then = (sign * value / (per or 1) for value, per in (*arms, before))
            assert now <= max(was, until_then) + 0.02, name


def test_a_history_is_what_the_kpi_would_read_had_the_game_stopped_there():
    whole, cut = (record("Colosseum", rounds, 1).readings["A"] for rounds in (200, 40))
    for name in (name for name, kpi in TARGETS.items() if kpi.at_earlier_end):
        assert [whole[name].after(n) for n in range(41)] == [cut[name].after(n) for n in range(41)]
    assert whole["pearl_share"].after(40) != whole["pearl_share"].value


def test_the_tiles_that_dragons_start_on_are_explored_from_the_first_round():
    game = replay.decode(brawl("Colosseum", 40, 1)[1])
    assert Tally(game).explored[:, 0].tolist() == [len(game.board.heads(team)) for team in (0, 1)]
