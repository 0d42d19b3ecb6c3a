import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import SIDES
from gatekeeper.games.unswbc import kpis, maps, replay
from gatekeeper.values import digest
from tests.games.unswbc.kpis.reference import Walk
from tests.games.unswbc.scripted import brawl

LONG_GAMES = [
    ("portals", 500),
    ("Colosseum", 500),
    ("trophy", 230),
    ("slithery_fight", 70),
    ("default", 40),
]


def measure(contents):
    return kpis.measure(replay.decode(contents), KpiRequest())


def check(contents):
    walk, readings = Walk(contents), measure(contents)
    for team, side in enumerate(SIDES):
        expected, ours = walk.kpis(team), readings[side]
        assert {name: ours[name].number for name in expected} == pytest.approx(expected)
        for rounds in range(0, 101, 7):
            lengths = walk.lengths(team, rounds)
            assert ours["units_at_100"].after(rounds) == len(lengths)
            assert ours["longest_dragon"].after(rounds) == max(lengths, default=0)
            assert ours["pearls_by_100"].after(rounds) == sum(r < rounds for r in walk.eaten[team])


@pytest.mark.parametrize(("map_name", "rounds"), LONG_GAMES)
def test_long_games_on_bundled_maps(map_name, rounds):
    check(brawl(map_name, rounds)[1])


@settings(max_examples=20)
@given(
    st.sampled_from([family for family in maps.families() if family != "very_large"]),
    st.integers(0, 10**6),
    st.integers(1, 120),
)
def test_games_on_generated_maps(family, seed, rounds):
    check(brawl(f"{family}-{seed}", rounds, seed)[1])


def test_the_long_games_put_every_checked_kpi_to_work():
    games = [brawl(*game)[1] for game in LONG_GAMES]
    teams = [team for contents in games for team in measure(contents).values()]
    idle = [n for n in Walk(games[-1]).kpis(0) if len({team[n].number for team in teams}) < 2]
    assert idle == []


def test_readings_change_only_with_the_version():
    """Stored readings are reused for as long as the version stays the same."""
    readings = [measure(brawl(*game)[1]) for game in LONG_GAMES]
    assert (kpis.version(), digest(readings)[:16]) == ("4", "9a1f516ad211fd23")
