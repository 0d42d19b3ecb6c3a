import base64
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatekeeper.demo.examples import NAMES, example
from gatekeeper.games.unswbc.maps.parsing import parse
from gatekeeper.games.unswbc.starters import starter
from gatekeeper.gates.generality import generality


@pytest.fixture(scope="module")
def added(game):
    maps = game.bundled_maps().values()

    def findings(after, before=()):
        def encoded(files):
            return {p: t.encode() if isinstance(t, str) else t for p, t in dict(files).items()}

        result = generality(game.safety, maps, encoded(before), encoded(after), "bot")
        assert result.verdict == ("fail" if result.annotations else "pass")
        assert "cannot see" in result.notes[-1]
        return [(found.line, found.message) for found in result.annotations]

    return findings


@pytest.mark.parametrize(
    ("path", "code", "name"),
    [
        ("a.c", 'if (!strcmp(name, "colosseum"))', "Colosseum"),
        ("a.hpp", "bool isQueenOfSpades();", "queen_of_spades"),
        ("a.h", "#define WEAKHOLD_RUSH 1", "weakhold"),
        ("a.cpp", 'auto name = "Big Empty";', "big_empty"),
        ("a.py", "open('maps/default.map')", "default"),
        ("a.py", "book = {'whale_song': 3}", "whale_song"),
        ("book.json", '{"Schooltime": [1]}', "schooltime"),
    ],
)
@pytest.mark.parametrize("first_line", ["\n", "\ufeff\r\n"])
def test_a_maps_name_is_flagged_on_its_line(added, path, code, name, first_line):
    assert added({path: f"{first_line}{code}\n"}) == [(2, f"names the map {name}")]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.c", '// As on Colosseum.\n/* "arena", "maze", "devil" */'),
        ("a.py", '"""Tuned on Colosseum."""\nx = 1  # weakhold\n'),
        ("NOTES.md", "We lose on Colosseum."),
        ("a.cpp", 'switch (x) { default: log("default"); log("portals"); }'),
        ("a.cpp", "Arena arena; int portals_map, islands, DEFAULT_SMALL_BUFFER, australian;"),
        ("a.c", 'puts("UNSW Battlecode: caution in the maze"); enum { TILE_COUNT = 49 };'),
        ("a.c", str([(x, y) for x in range(7) for y in range(7)])),
        ("a.c", str([(x, y) for y in range(-3, 4) for x in range(-3, 4)])),
        ("a.c", str(list(range(4096)))),
        ("a.c", str([n * n for n in range(64)] + [2**n for n in range(12)] + [0] * 500)),
    ],
    ids=range(10),
)
def test_comments_common_words_and_ordinary_tables_are_not(added, path, code):
    assert not added({path: code})


def test_the_examples_and_starters_know_no_map(added):
    for files in *map(example, NAMES), *map(starter, ["c", "cpp", "python"]):
        assert not added(files)


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.sampled_from([4, 8, 16, 64, 256]))
def test_random_weights_know_no_map(added, seed, top):
    weights = random.Random(seed).choices(range(top), k=5000)
    assert not added({"weights.h": str(weights)})


def test_encoded_weights_know_no_map(added):
    weights = random.Random(0).randbytes(1 << 20)
    assert not added({"weights.bin": weights, "weights.h": b'"%b"' % base64.b64encode(weights)})


def test_embedded_map_text_is_flagged(added, game):
    text = game.bundled_maps()["arena"].text
    for path, code in ("a.py", f"\nTEXT = {text!r}"), ("a.h", f'\nauto text = R"({text})";'):
        assert "holds the text of a map" in dict(map(reversed, added({path: code})))


@pytest.mark.parametrize("form", ["{{{x}, {y}}},", "({x},{y},1,20),", "{cell},"])
def test_a_run_of_a_maps_coordinates_is_flagged(added, game, form):
    board = parse(game.bundled_maps()["devil"].text)
    cells = np.flatnonzero(board.kelp) // 2
    rows = [form.format(x=c % 32, y=c // 32, cell=c) for c in cells]
    found = added({"a.h": "int table[] = {\n" + "\n".join(rows) + "};"})
    assert (2, "lists the kelp of the map devil") in found


def test_so_is_part_of_a_scattered_one(added, game):
    cells = np.flatnonzero(parse(game.bundled_maps()["maze"].text).kelp) // 2
    part = [(int(cell % 48), int(cell // 48)) for cell in random.Random(1).sample([*cells], 120)]
    assert (1, "lists the kelp of the map maze") in added({"a.py": f"WALLS = {part}"})


def test_only_what_the_change_adds_is_flagged(added):
    before = {"a.c": "int colosseum_rush;\n"}
    assert not added({"b.c": "\nlong  colosseum_rush;\n"}, before)
    more = {"a.c": "int colosseum_rush;\nint colosseum_camp;\n"}
    assert added(more, before) == [(2, "names the map Colosseum")]


@pytest.mark.parametrize(
    ("names", "code", "found"),
    [
        (["portal_maze-3"], 'log("portal_maze");', []),
        (["open-1", "confined-1", "tiny-1"], 'kinds = {"open", "confined", "tiny"};', []),
        (["1", "2", "3"], 'digits = {"1", "2", "3"};', []),
        (["1", "2", "3"], 'load("2.map");', ["2"]),
        (["portal_maze-3"], 'if (name == "portal_maze-3")', ["portal_maze-3"]),
        (["pit1", "pit2", "pit3"], 'book = {"pit1", "pit2", "pit3"};', ["pit1", "pit2", "pit3"]),
        (["big_pit"], 'if (name == "Big Pit (2)")', ["big_pit"]),
    ],
)
def test_a_number_is_part_of_a_maps_name(game, names, code, found):
    maps = [game.bundled_maps()["default"].model_copy(update={"name": name}) for name in names]
    result = generality(game.safety, maps, {}, {"a.cpp": code.encode()}, "bot")
    assert [it.message for it in result.annotations] == [f"names the map {it}" for it in found]
