import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatekeeper.errors import BadInput
from gatekeeper.games.unswbc import maps
from tests.games.unswbc.scripted import play

CLEAN = """\
MAP 8 8
MAP_NAME Tide Pool
SYMMETRY xy
TILE_COUNT 2
TILE 0 0 1 5
TILE 7 7 1 5
EDGE_COUNT 3
EDGE 38 1 -1
EDGE 0 2 4
EDGE 20 2 4
DRAGON_COUNT 2
DRAGON 0 2 2 2 1 2
DRAGON 1 2 5 5 6 5
END
"""


def test_reading_a_bundled_map_changes_nothing():
    bundled = maps.bundled()
    assert len(bundled) >= 22
    for name, game_map in bundled.items():
        assert maps.read(name, game_map.text.encode()) == game_map


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n \n" + CLEAN.replace("\n", "  \n\t\n"),
        CLEAN.replace(" ", " \t"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.lower().replace("tide pool", "Tide Pool").replace("xy", "XY"),
        CLEAN.rstrip(),
        CLEAN + "notes after the end\n",
    ],
)
def test_however_it_is_saved_a_map_has_one_text(saved):
    assert maps.read("pool", saved.encode()).text == CLEAN


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("MAP 8 8", "\n\nMAP 8 6", r"line 3 \('MAP 8 6'\): each side must be from 7 to 256"),
        ("MAP 8 8\n", "", "line 1 .*begins with the line MAP"),
        ("END", "MAP 8 8", "line 14 .*only one MAP"),
        ("END", "# the end", "line 14 .*no comments"),
        ("END", "UNIT_LIMIT 0", "line 14 .*positive"),
        ("xy", "z", "line 3 .*x, y or xy"),
        ("TILE_COUNT 2", "TILE_COUNT 3", "line 4 .*has 2 TILE lines"),
        ("EDGE_COUNT 3\n", "", "add EDGE_COUNT 3"),
        ("TILE 7 7 1 5", "TILE 7 7 1", "line 6 .*TILE x y min_gap max_gap"),
        ("TILE 7 7 1 5", "TILE 7 7 1 5.5", "line 6 .*whole numbers"),
        ("TILE 7 7 1 5", "TILE 7 7 1 99999999999", "line 6 .*whole numbers"),
        ("TILE 7 7 1 5", "TILE 8 7 1 5", "line 6 .*off the board"),
        ("TILE 7 7 1 5", "TILE 7 7 6 5", "line 6 .*min_gap <= max_gap"),
        ("TILE 7 7 1 5", "TILE 7 7 1 6", "line 5 .*mirror image"),
        ("EDGE 38 1", "EDGE 153 1", "line 8 .*off the board"),
        ("EDGE 38 1", "EDGE 38 3", "line 8 .*the kind is"),
        ("EDGE 20 2 4", "EDGE 20 2 5", "line 9 .*2 ends, not 1"),
        ("EDGE 20 2 4", "EDGE 9 2 4", "line 9 .*both be horizontal"),
        ("EDGE 20 2 4", "EDGE 0 2 4", "line 10 .*another line uses"),
        ("DRAGON 1", "DRAGON 0", "line 13 .*take turns"),
        ("2\nDRAGON 0 2 2 2 1 2\n", "1\n", "each team needs a dragon"),
        ("1 2 5 5 6 5", "1 3 5 5 6 5", "line 13 .*an x y for each segment"),
        ("5 5 6 5", "5 5 7 5", r"line 13 .*\(7, 5\) is not one step"),
        ("5 5 6 5", "2 3 2 2", r"line 13 .*two segments lie on \(2, 2\)"),
        ("EDGE 38 1", "EDGE 47 1", "line 12 .*not one step"),
        (CLEAN, "", "empty"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, message):
    with pytest.raises(BadInput, match=f"Map pool: .*{message}"):
        maps.read("pool", CLEAN.replace(old, new).encode())


def test_other_encodings_and_huge_files_are_refused():
    with pytest.raises(BadInput, match="Save it as UTF-8"):
        maps.read("pool", CLEAN.encode("utf-16"))
    with pytest.raises(BadInput, match="over 8 MiB"):
        maps.read("pool", bytes(9 << 20))


WORDS = [*map(str, range(-1, 10)), "20", "38", "47", "144", "", "x", "1.0", "+1", "1_0", "٣", "END"]


@settings(max_examples=400)
@given(st.integers(0, 13), st.integers(0, 6), st.sampled_from(WORDS))
def test_the_engine_accepts_whatever_we_do(row, column, word):
    lines = [line.split() for line in CLEAN.splitlines()]
    lines[row][column % len(lines[row])] = word
    try:
        game_map = maps.read("pool", "\n".join(map(" ".join, lines)).encode())
    except BadInput as error:
        assert str(error).startswith("Map pool: ")
    else:
        assert play(game_map.text)


def test_more_dragons_than_the_board_holds_are_refused_before_they_are_read():
    with pytest.raises(BadInput, match=r"line 34 .* room for at most 32 dragons"):
        maps.read("crowd", b"MAP 8 8\n" + b"DRAGON 0 2 1 0 0 0\n" * 1000)
