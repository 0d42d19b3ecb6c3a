import pytest
from pydantic_core import to_json

from gatekeeper.errors import BadInput
from gatekeeper.games.kpis import KpiRequest, Marker
from gatekeeper.games.unswbc import kpis, replay
from tests.games.unswbc.scripted import board, brawl, eastward, play


def test_requested_kpis_follow_the_standard_ones_and_all_are_measured():
    request = KpiRequest(
        names=("pearls_by_500", "score", "fired", "units_at_7"),
        markers={"fired": Marker(marker="x")},
    )
    declared = kpis.declarations(request)
    standard = kpis.declarations(KpiRequest())
    assert list(declared) == [*standard, "pearls_by_500", "units_at_7", "fired"]
    assert declared["fired"].better is None
    game = replay.decode(play(board(eastward(3, 1), eastward(3, 5))))
    assert list(kpis.measure(game, request)["B"]) == list(declared)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("deaths_hit_walls", "Did you mean 'deaths_hit_wall'"),
        ("Score", "Did you mean 'score'"),
        ("unit_at_250", "Did you mean 'units_at_250'"),
        ("units_at_501", "from 1 to 500"),
        ("pearls_by_050", "from 1 to 500"),
        ("pearls_by_" + "9" * 5000, "from 1 to 500"),
        ("zzz", "gatekeeper kpis --list"),
    ],
    ids=lambda text: text[:20],
)
def test_an_unknown_name_gets_advice(name, advice):
    with pytest.raises(BadInput, match=advice):
        kpis.declarations(KpiRequest(names=(name,)))


@pytest.mark.parametrize("name", ["score", "units_at_7"])
def test_a_marker_cannot_take_the_name_of_a_games_kpi(name):
    with pytest.raises(BadInput, match=f"my_{name}"):
        kpis.declarations(KpiRequest(markers={name: Marker(marker="x")}))


def test_the_readings_of_a_full_game_are_small():
    game = replay.decode(brawl("Colosseum", 500)[1])
    assert game.rounds_played == 500
    assert len(to_json(kpis.measure(game, KpiRequest()))) < 16_000


def test_every_lead_that_can_gate_is_declared_as_one():
    names = "length_lead_at_400", "growth_lead_after_400", "mean_unit_lead", "unit_lead_at_7"
    declared = kpis.declarations(KpiRequest(names=names)).values()
    gating = [kpi for kpi in declared if "lead" in kpi.name and kpi.better]
    assert [kpi.at_earlier_end for kpi in gating] == [True] * 5
