import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatekeeper.games.play import Difference
from gatekeeper.games.unswbc.replay import course, decode, first_difference
from tests.games.unswbc.scripted import as_bytes, as_dict, board, eastward, moves, play

BOARD = board(eastward(5, 1, 6), eastward(3, 5), beds=[(7, 1, 2)])


def difference(first, second):
    first, second = decode(first), decode(second)
    found = first_difference(first, second)
    assert (found is None) == (course(first) == course(second))
    return found


def game(second_turn, **options):
    return play(BOARD, ["MOVE E", second_turn, "MOVE E"], moves("EEE"), ["", "MOVE W"], **options)


def test_names_and_debug_output_are_no_part_of_the_course():
    chatter = "LOG hi\nINDICATOR x\nDOT 1 1 0 0 0\nLINE 1 1 2 2 0 0 0\nunreadable\nMOVE E"
    assert difference(game("MOVE E"), game(chatter, names=("x", "y"))) is None


@pytest.mark.parametrize(
    ("first", "second", "texts"),
    [
        ("MOVE N", "LOG x\nMOVE S", ("dragon 0 moves north", "dragon 0 moves south")),
        ("MOVE EE", "MOVE EN", ("dragon 0 moves east, east", "dragon 0 moves east, north")),
        ("SPLIT 2", "", ("dragon 0 splits off 2 segments", "dragon 0 gives no valid action")),
        (
            "MOVE E\nSONAR S 7",
            "MOVE E",
            (
                "dragon 0 sends sonar 7 south from (7, 1) to (7, 1), reaching dragon 0",
                "dragon 1 begins its turn",
            ),
        ),
    ],
)
def test_the_first_differing_event_is_told_in_words(first, second, texts):
    expected = Difference(round=1, unit=0, first=texts[0], second=texts[1])
    assert difference(game(first), game(second)) == expected


def test_the_top_bit_of_a_sonar_value_counts():
    low, high = (game(f"PROTOCOL 3\nMOVE E\nSONAR S {value}") for value in (1, 2**63 + 1))
    assert f"sonar {2**63 + 1} south" in difference(low, high).second


def test_games_that_differ_only_in_their_result():
    edited = as_dict(game("MOVE E"))
    edited["result"]["teamB"]["totalLength"] = 9
    found = difference(game("MOVE E"), as_bytes(edited))
    assert (found.round, found.unit) == (3, None)
    assert found.first.startswith("the game ends by elimination: a draw")
    assert found.second.endswith("total 9)")


def _numbers(node):
    """Every (container, key) that holds a whole number."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(value, dict | list):
            yield from _numbers(value)
        elif isinstance(value, int) and key not in ("round", "childId", "tle", "value"):
            yield node, key


def test_a_change_to_any_number_of_any_event_is_found():
    original = game("SPLIT 2\nSONAR S 7")
    edited = as_dict(original)
    places = list(_numbers(edited["events"]))
    assert len(places) > 80
    for node, key in places:
        kept = node[key]
        node[key] = type(kept)(not kept)
        assert difference(original, as_bytes(edited)), (node, key)
        node[key] = kept
    assert difference(original, as_bytes(edited)) is None


@settings(max_examples=30)
@given(st.data())
def test_a_dropped_event_is_the_first_difference(data):
    original = as_dict(game("SPLIT 2\nSONAR S 7"))
    fixed = {"roundStart", "dragonSplit"}
    droppable = [n for n, event in enumerate(original["events"]) if not fixed & event.keys()]
    place, edited = data.draw(st.sampled_from(droppable)), copy.deepcopy(original)
    del edited["events"][place]
    found = difference(as_bytes(original), as_bytes(edited))
    rounds = sum("roundStart" in event for event in original["events"][:place])
    assert found.round == max(0, rounds - 1)
    assert found.first != found.second
