import random

import pytest

from gatekeeper.games.play import SIDES
from gatekeeper.games.unswbc.kpis.tally import Tally
from gatekeeper.games.unswbc.maps import bundled
from gatekeeper.games.unswbc.replay import decode
from tests.games.unswbc.scripted import board, brawl, eastward, moves, play, run


def test_the_series_need_none_of_the_events_that_the_viewer_skips(game):
    _, contents = brawl("arena", 60)
    whole, series = Tally(decode(contents)), game.viewer.series(contents)
    assert all(len(table.at) for table in (whole.replay.splits, whole.replay.pings))
    for team, side in enumerate(SIDES):
        tables = whole.units, whole.pearls, whole.total_length
        assert [*series[side].values()] == [t[team, : whole.played + 1].tolist() for t in tables]


@pytest.mark.parametrize("map_name", ["arena", "trophy"])
def test_the_film_and_the_units_show_the_board_that_the_engine_sent(game, map_name):
    text, sent = bundled()[map_name].text, {}
    script = random.Random(1)

    def reply(dragon, round_, lines):
        sent.setdefault(round_, (dragon, int(lines[2].split()[1])))
        return f"MOVE {script.choice('NESW')}" if round_ > 5 else "MOVE N"

    for contents in run(text, reply), brawl(map_name, 60)[1]:
        recording = game.viewer.recording(contents)
        film, width = recording.film(), recording.picture.width
        for round_ in range(recording.rounds + 1):
            drawn = {
                film.units[row]: film.trail[film.ends[row] - film.lengths[row] : film.ends[row]]
                for row in range(film.starts[round_], film.starts[round_ + 1])
            }
            bodies = {it: recording.unit(it, round_).body for it in recording.living(round_)}
            assert drawn == {it: [y * width + x for x, y in b[::-1]] for it, b in bodies.items()}
            food = {cell for cell, since, until in film.food if since <= round_ < until}
            assert food == {y * width + x for x, y in recording.food(round_)}
            if round_ in sent:
                first, length = sent.pop(round_)
                assert (first, length) == (min(bodies), len(bodies[first]))
    assert not sent


def test_a_board_in_text_has_every_kind_of_thing_in_its_place(game):
    edges = {"kelp": [(5, 2, "W"), (1, 4, "N")], "portals": [[(7, 0, "W"), (3, 6, "W")]]}
    text = board(eastward(3, 2, 3), eastward(2, 7), eastward(7, 5), beds=[(0, 0, 1)], **edges)
    recording = game.viewer.recording(play(text, moves("EE"), moves("EEE"), moves("NNN")))
    assert recording.drawing(1, marked=2).split("\n\n")[0].splitlines() == [
        "     0   2   4   6   8",
        "  0  * . . . . . .:. . .",
        "  1  . . . . . . . . . .",
        "  2  . . a a Q|. . . . .",
        "  3  . . . . . . . . . .",
        "       -",
        "  4  . . . . . . . @ . .",
        "  5  . . . . . . . + . .",
        "  6  . . .:. . . . . . .",
        "  7  . . b R . . . . . .",
        "  8  . . . . . . . . . .",
        "  9  . . . . . . . . . .",
    ]
    assert recording.deaths[0].cause == "by hitting kelp"


def test_a_large_board_is_cut_to_80_columns_around_a_marked_dragon(game):
    text = board(eastward(2, 2), eastward(40, 40), size=64)
    recording = game.viewer.recording(play(text, moves("E"), moves("EE")))
    for round_, says in (0, "+ @"), (2, "Dragon 0 died at (3, 2)"):
        drawing = recording.drawing(round_, marked=0)
        assert says in drawing
        assert max(map(len, drawing.splitlines())) <= 80
    assert len(recording.drawing(0, None).split("\n\n")[0].splitlines()) == 65


def test_a_dragon_has_its_own_last_turns_with_what_it_logged_in_each(game):
    script = [*moves("EEEE"), "LOG one\nINDICATOR two\nLOG three\nMOVE EN", "SPLIT 2", "LOG last"]
    text = board(eastward(5, 2, 6), eastward(2, 7), size=20)
    recording = game.viewer.recording(play(text, script, ["LOG theirs\nMOVE E"] * 9))
    assert [(it.round, it.action, it.log) for it in recording.unit(0, 5).turns] == [
        *((when, "E", ()) for when in (1, 2, 3)),
        (4, "EN", ("LOG one", "LOG three", "INDICATOR two")),
        (5, "split 2", ()),
    ]
    dead = recording.unit(0, recording.rounds)
    assert (dead.body, dead.turns[-1].log, dead.death.round) == ((), ("LOG last",), 6)
    assert recording.unit(2, 0).turns == recording.unit(2, 0).body == ()
