import pytest

from gatekeeper.games.unswbc.replay import decode, faults
from tests.games.unswbc.scripted import board, eastward, moves, play

BOARD = board(eastward(3, 1), eastward(3, 5), first_team=1)


def faults_of(*script):
    return faults(decode(play(BOARD, script, moves("EEE"))))


@pytest.mark.parametrize(
    ("reply", "kind", "detail"),
    [
        ("MOVE UP", "malformed", "can't read line: MOVE UP"),
        ("debugging\nstill\nMOVE E", "malformed", "can't read line: debugging"),
        ("SPLIT 1", "illegal_split", "can't split 1 segments"),
        ("MOVE EEE", "unaffordable_step", "can't pay for step"),
    ],
)
def test_a_complaint_names_its_kind_side_round_and_dragon(reply, kind, detail):
    (fault,) = faults_of("MOVE E", reply)
    assert (fault.kind, fault.side, fault.round, fault.unit) == (kind, "B", 1, 0)
    assert fault.detail.startswith(detail)


def test_a_split_past_the_unit_limit_is_illegal():
    text = board(eastward(4, 1, 4), eastward(3, 5)).replace("TILE_C", "UNIT_LIMIT 1\nTILE_C")
    assert [fault.kind for fault in faults(decode(play(text, ["SPLIT 2"])))] == ["illegal_split"]


def test_a_silent_death_and_a_bots_own_words_are_no_faults():
    assert faults_of("LOG can't split\nMOVE E", "") == []


def test_reaching_the_output_limit_is_a_fault_because_it_hides_later_ones():
    (fault,) = faults_of(f"LOG {'x' * 1000}\n" * 17_000 + "MOVE E", "SPLIT 1")
    assert fault.detail.startswith("debug output limit reached")
