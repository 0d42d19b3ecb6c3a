import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatekeeper.errors import BadInput
from gatekeeper.games.maps import classify
from gatekeeper.games.unswbc import maps, replay
from gatekeeper.games.unswbc.maps.generator import FAMILIES
from gatekeeper.values import digest
from tests.games.unswbc.kpis.reference import Terrain
from tests.games.unswbc.scripted import play


def mirror(text, terrain):
    symmetry = text.splitlines()[1].split()[1]
    return lambda tile: (
        terrain.width - 1 - tile[0] if "y" in symmetry else tile[0],
        terrain.height - 1 - tile[1] if "x" in symmetry else tile[1],
    )


@pytest.mark.parametrize("family", maps.families())
@settings(max_examples=12)
@given(seed=st.integers(0, 2**64))
def test_a_generated_map_is_fair_playable_and_of_its_class(family, seed):
    game_map = maps.generate(family, seed)
    assert maps.read(f"{family}-{seed}", game_map.text.encode()) == game_map
    assert replay.decode(play(game_map.text)).rounds_played == 1

    terrain = Terrain(game_map.text)
    image = mirror(game_map.text, terrain)
    assert {image(tile): gap for tile, gap in terrain.gaps.items()} == terrain.gaps
    for tile, around in terrain.around.items():
        assert sorted(map(image, around)) == sorted(terrain.around[image(tile)])
        assert len(around) >= 2
    bodies = [body for _, body in terrain.dragons]
    assert [list(map(image, body)) for body in bodies[::2]] == bodies[1::2]
    taken = {tile for body in bodies for tile in body}
    assert all(set(terrain.around[body[0]]) - taken for body in bodies)

    features = maps.features(game_map)
    assert classify(features, maps.classes()) == FAMILIES[family].map_class
    assert features["reachable"] == features["tiles"]
    assert features["contact"] >= 4 and features["fast_beds"] >= 2
    assert 10 <= min(terrain.width, terrain.height) <= max(terrain.width, terrain.height) <= 64


def test_each_class_has_a_family_of_its_name():
    assert [FAMILIES[name].map_class for name in maps.classes()] == list(maps.classes())


@pytest.mark.parametrize("seed", range(3))
def test_the_shapes_are_what_their_names_say(seed):
    tiny, thin, rooms, portals = (
        maps.features(maps.generate(family, seed))
        for family in ("tiny", "long_thin", "closed_rooms", "portal_heavy")
    )
    assert tiny["tiles"] <= 160
    assert max(thin["width"], thin["height"]) >= 4 * min(thin["width"], thin["height"])
    assert rooms["kelp_share"] >= 0.1
    assert portals["portals"] >= 20


def test_a_seed_gives_the_same_text_for_ever():
    """Reports name a generated map by its family and seed alone."""
    texts = [maps.generate(family, seed).text for family in maps.families() for seed in (0, 1)]
    assert len(set(texts)) == len(texts)
    assert digest(texts)[:16] == "6939a31ce407ff0e"


@pytest.mark.parametrize(("family", "advice"), [("portal", "'portal_maze'"), ("q", "tiny, long")])
def test_an_unknown_family_gets_advice(family, advice):
    with pytest.raises(BadInput, match=advice):
        maps.generate(family, 1)
