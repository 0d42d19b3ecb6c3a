from gatekeeper.games.play import SIDES
from gatekeeper.games.unswbc.kpis.tally import Tally
from gatekeeper.games.unswbc.replay import decode
from tests.games.unswbc.scripted import brawl


def test_the_series_need_none_of_the_events_that_the_viewer_skips(game):
    _, contents = brawl("arena", 60)
    whole, series = Tally(decode(contents)), game.viewer.series(contents)
    assert all(len(table.at) for table in (whole.replay.splits, whole.replay.pings))
    for team, side in enumerate(SIDES):
        tables = whole.units, whole.pearls, whole.total_length
        assert [*series[side].values()] == [t[team, : whole.played + 1].tolist() for t in tables]
