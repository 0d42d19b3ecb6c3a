from pathlib import Path

import pytest

from gatekeeper.games.maps import GameMap, classify
from gatekeeper.games.unswbc import maps
from tests.games.unswbc.scripted import board, eastward


def features(*dragons, **scenery):
    return maps.features(GameMap(name="any", text=board(*dragons, **scenery)))


def cell(x, y):
    """Kelp all round one tile."""
    return [(x, y, "N"), (x, y, "W"), (x, y + 1, "N"), (x + 1, y, "W")]


def test_features_count_only_what_a_dragon_can_reach():
    # (5, 5) is sealed. (7, 7) is entered only by a portal.
    measured = features(
        *(eastward(1, 1), eastward(9, 2, 3)),
        beds=[(5, 5, 1), (7, 7, 10), (3, 3, 50)],
        kelp=cell(5, 5) + cell(7, 7)[1:],
        portals=[((7, 7, "N"), (3, 8, "N"))],
    )
    expected = {
        "width": 10,
        "height": 10,
        "tiles": 100,
        "reachable": 99,
        "kelp_share": 10 / 396,
        "portals": 1,
        "portals_per_100_tiles": 100 / 99,
        "behind_portals": 1 / 99,
        "beds": 2,
        "fast_beds": 1,
        "supply": 100 * (1 / 10 + 1 / 50) / 99,
        "contact": 3,
        "dragons": 2,
        "start_length": 5,
    }
    assert measured == pytest.approx(expected, abs=0.0005)


def test_teams_that_cannot_meet_are_as_far_apart_as_the_board_has_tiles():
    walls = [(x, y, "N") for x in range(10) for y in (0, 5)]
    assert features(eastward(1, 1), eastward(1, 6), kelp=walls)["contact"] == 100


@pytest.mark.parametrize(
    ("map_class", "names"),
    {
        "very_large": ["australia", "big_empty", "unsw"],
        "portal_maze": ["maze", "portals", "stripes", "trauma"],
        "bed_rich": ["arena", "devil", "slithery_fight"],
        "confined": ["Colosseum", "default_small", "dilemma"],
        "open": ["autarky", "default", "schooltime"],
    }.items(),
)
def test_every_class_has_bundled_maps(map_class, names):
    bundled = maps.bundled()
    assert {classify(maps.features(bundled[name]), maps.classes()) for name in names} == {map_class}


def test_the_docs_name_every_feature_class_and_family():
    docs = (Path(__file__).parents[4] / "docs" / "maps.md").read_text("utf-8")
    names = [*features(eastward(1, 1), eastward(1, 6)), *maps.classes(), *maps.families()]
    assert [name for name in names if f"`{name}`" not in docs] == []
