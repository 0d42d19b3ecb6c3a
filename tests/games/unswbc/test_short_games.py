"""A game that is stopped early, against the whole one."""

from dataclasses import replace

import pytest

from gatekeeper import kpi as public
from gatekeeper.demo.examples import example
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import SIDES, Setup
from gatekeeper.games.unswbc import replay
from gatekeeper.jobs.loop import drive
from gatekeeper.jobs.perform import perform
from gatekeeper.store.blobs import Blobs
from gatekeeper.studies.review import outings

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


def test_no_reader_of_its_replay_is_told_who_won(game, tmp_path):
    bots = game.build(example("forager")), game.build(example("grazer"))
    setup, blobs = Setup(game.bundled_maps()["trophy"].text, bots, 3, until=40), Blobs(tmp_path)
    short = game.play(setup, ASKED)
    assert (short.rounds, short.winner) == (40, None)
    readings = game.measure(short.replay, ASKED)["A"]
    known = {name for name, it in readings.items() if it.number is not None}
    assert {"pearls_by_1", "units_at_37"} <= known
    assert not known & {"score", "pearls_by_100", "queen_alive"}

    (tmp_path / "short.replay").write_bytes(short.replay)
    with pytest.raises(LookupError, match="has no winner"):
        _ = public.load(tmp_path / "short.replay").winner

    seat = outings.Seat("short.replay", blobs.put(short.replay), "A", cluster="")
    steps = outings.measure(game, [seat], KpiRequest())
    found = drive(steps, lambda need: [perform(job, game, blobs) for job in need.jobs])
    assert found == ([], ["short.replay: the game was stopped before its end, so nobody lost it"])
