"""A game that is stopped early, against the whole one."""

from dataclasses import replace

import pytest

from gatekeeper.demo.examples import example
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import SIDES, Setup
from gatekeeper.games.unswbc import replay

ASKED = KpiRequest(names=("pearls_by_1", "units_at_37", "unit_lead_at_499", "pearls_by_500"))


@pytest.mark.parametrize(("board", "seed"), [("default_small", 1), ("arena", 2), ("trophy", 3)])
def test_it_gives_every_kpi_that_it_settles_the_value_of_the_whole_game(board, seed, game):
    bots = game.build(example("forager")), game.build(example("grazer"))
    setup, kpis = Setup(game.bundled_maps()[board].text, bots, seed), game.kpis(ASKED)
    whole = game.play(setup, ASKED)
    events = replay.decode(whole.replay)
    assert kpis["pearls_by_500"].until is kpis["score"].until is None
    for until in {it.until for it in kpis.values()} - {None}:
        short = game.play(replace(setup, until=until), ASKED)
        assert short.rounds == min(until, whole.rounds)
        assert short.turns == [turn for turn in whole.turns if turn.round < until]
        assert [*replay.decode(short.replay).kinds] == [*events.kinds[events.round_at < until]]
        for name in (name for name, it in kpis.items() if it.until == until):
            for side in SIDES:
                assert short.readings[side][name] == whole.readings[side][name], name
