"""Each built-in pattern, in a game on the real engine that is staged to be lost that way."""

import pytest

from gatekeeper.games.kpis import KpiRequest, Marker
from gatekeeper.games.unswbc import kpis, replay
from gatekeeper.games.unswbc.losses import LOSSES
from tests.games.unswbc.bot_files import read_switch, set_switches
from tests.games.unswbc.scripted import as_bytes, as_dict, board, eastward, moves, play

LAPS = moves("E" * 500)
NAMES = tuple(kpi for pattern in LOSSES.patterns.values() for kpi in pattern.kpis)


def readings(contents, **request):
    return kpis.measure(replay.decode(contents), KpiRequest(**request))["A"]


def lost_to(contents):
    """Side A's patterns, each with the round that its own KPI gives."""
    read = readings(contents, names=NAMES)
    assert read["score"].value == 0
    return {
        name: read[pattern.round].number if pattern.round in read else None
        for name, pattern in LOSSES.patterns.items()
        if pattern.fits(read)
    }


def rows(*lengths, **more):
    """Dragons of A and B in turn, each on a row of its own."""
    return board(*(eastward(5, row, length) for row, length in enumerate(lengths)), **more)


def test_a_queen_that_is_rammed_by_a_pawn():
    text = board(eastward(2, 1), eastward(2, 5), eastward(2, 7), [(6, 1), (7, 1)])
    game = play(text, moves("EE"), LAPS, LAPS, moves("WW"))
    assert lost_to(game) == {"queen killed head-on": 1, "lost on queen death": 1}


@pytest.mark.parametrize("by_teammate", [True, False])
def test_a_queen_with_no_way_out(by_teammate):
    wall, far = [(4, 0), (4, 1), (4, 2)], eastward(2, 7)
    others = [wall, far] if by_teammate else [far, wall]
    text = board(eastward(3, 1), eastward(2, 5), *others, kelp=[(3, 1, "N"), (3, 2, "N")])
    found = lost_to(play(text, moves("E"), LAPS, [], LAPS[:0]))
    assert found.get("queen boxed in by teammates") == (0 if by_teammate else None)
    assert found.get("queen cut off by an enemy") == (None if by_teammate else 0)


@pytest.mark.parametrize("walls", [3, 2])
def test_a_queen_traps_herself_only_if_no_side_is_free(walls):
    kelp = [(3, 1, "N"), (4, 1, "W"), (3, 2, "N")][:walls]
    found = lost_to(play(board(eastward(3, 1), eastward(2, 5), kelp=kelp), moves("E"), LAPS))
    assert found == ({"queen trapped herself": 0} if walls == 3 else {})


def test_every_kpi_that_restates_a_pattern_exists():
    named = {kpi for pattern in LOSSES.patterns.values() for kpi in pattern.restated_by}
    assert named <= kpis.declarations(KpiRequest()).keys()


def test_a_queen_that_walks_into_a_teammate_was_not_boxed_in():
    text = board(eastward(3, 1), eastward(2, 5), [(4, 0), (4, 1), (4, 2)], eastward(2, 7))
    assert lost_to(play(text, moves("E"), LAPS, [], LAPS)) == {}


@pytest.mark.parametrize(("rounds", "split", "early"), [(20, 1, 1), (20, 0, 0), (250, 1, 0)])
def test_elimination_by_a_larger_army(rounds, split, early):
    text = board(eastward(5, 1), eastward(5, 5, 6))
    theirs = ["SPLIT 2"] * split + LAPS
    found = lost_to(play(text, LAPS[:rounds], theirs, moves("N" + "E" * 499)))
    assert ("eliminated early by a larger army" in found) == early


@pytest.mark.parametrize(
    ("lengths", "pattern"),
    [
        ((2, 3), "lost on queen length"),
        ((2, 2, 3, 4), "lost on longest dragon"),
        ((4, 4, 2, 3), "lost on total length"),
    ],
)
def test_each_tie_break(lengths, pattern):
    assert lost_to(play(rows(*lengths), *[LAPS] * len(lengths))) == {pattern: None}


def test_being_behind_counts_as_out_grown_only_if_the_gap_widens():
    text = board(eastward(5, 0), eastward(5, 2, 3), beds=[(x, 3, 1) for x in (7, 8)])
    game = play(text, LAPS, moves("E" * 450 + "S" + "E" * 3 + "N" + "E" * 45))
    assert set(lost_to(game)) == {"behind at round 400 and out-grown", "lost on queen length"}


def test_a_fault_is_a_complaint_or_a_timeout_on_the_server():
    assert lost_to(play(rows(2, 2), [*LAPS[:3], "JUMP"], LAPS)) == {"bot fault": 3}
    game = as_dict(play(rows(2, 2), LAPS[:3], LAPS))
    assert lost_to(as_bytes(game)) == {}
    actions = [event["dragonAction"] for event in game["events"] if "dragonAction" in event]
    del actions[4]["action"]
    assert lost_to(as_bytes(game)) == {"bot fault": 2}


def test_a_markers_timeline_counts_by_round():
    script = ["MOVE E", "LOG go\nLOG go\nMOVE E", "MOVE E", "LOG go\nMOVE E", "MOVE E"]
    markers = {name: Marker(marker=name, take="timeline") for name in ("go", "stop")}
    read = readings(play(rows(2, 2), script, LAPS), markers=markers)
    assert [read["go"].after(rounds) for rounds in range(6)] == [0, 0, 2, 2, 3, 3]
    assert read["stop"].after(3) == 0


def test_a_switch_is_read_as_it_is_written():
    source = b"#define A (0x10)\nconst float B = -1.5f;\n#define C (A + 1)\n#undef D\n"
    source += b"const bool E = true;\n"
    files = {"bot.toml": b'[project]\nlanguage = "c"\ninclude = ["*.c"]\n', "main.c": source}
    values = {name: read_switch(files, name) for name in "ABCDE"}
    assert [*values.values()] == [16, -1.5, "(A + 1)", False, True]
    assert set_switches(files, values) == files
