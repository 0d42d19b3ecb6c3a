"""Results as engines write them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.games.command.definition import Definition
from gatekeeper.games.command.map_files import map_file, read_map
from gatekeeper.games.command.replay import Replay
from gatekeeper.games.command.result import Result
from tests.games.command import dice

RULES = Definition.unpack(dice.definition("", "kpis: {food: higher}")).rules
FOOD = {"A": {"food": 9}, "B": {"food": 0}}
CRASH = [{"side": "B", "kind": "crash"}]
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("AB0x"), inner),
    max_leaves=6,
)


def replay(players=2, seats=(0, 1), **result):
    rules = RULES.model_copy(update={"players": players})
    return Replay.of(json.dumps({"digest": "1"} | result).encode(), b"", rules, seats)


def numbers(played, kpi):
    return [played.readings[side][kpi].number for side in "AB"]


@given(JSON)
def test_what_is_not_declared_changes_nothing(junk):
    kpis = {side: own | {"name": junk} for side, own in FOOD.items()} | {"game": junk}
    noisy = replay(winner="A", kpis=kpis, faults=[CRASH[0] | {"at": junk}], engine=junk)
    assert noisy.played == replay(winner="A", kpis=FOOD, faults=CRASH).played


@pytest.mark.parametrize(
    "stray", [{"Faults": CRASH}, {"fault": "B crashed"}, {"falts": CRASH}, {"error": CRASH[0]}]
)
def test_a_fault_under_another_key_is_not_ignored(stray):
    with pytest.raises(ValueError, match="faults go under `faults`"):
        replay(winner="A", kpis=FOOD, **stray)
    assert replay(winner="A", kpis=FOOD, faults=[], **stray).played.faults == []


@given(st.sampled_from([*Result.model_fields, "winner"]), JSON)
def test_any_value_of_a_declared_key_is_stored_or_plainly_refused(key, value):
    try:
        found = replay(**{"ranks": [1, 2], "kpis": FOOD, key: value})
    except ValueError as error:
        assert "\n" not in str(error)
    else:
        assert Replay.unpack(found.pack(), RULES).played == found.played


@pytest.mark.parametrize(
    ("points", "share"),
    [((30, 10), 0.75), ((57, -1), 1), ((-10, -30), 0.75), ((0, -3), 1), ((-5, None), 1)],
)
def test_points_may_be_negative_and_a_faulted_bot_may_have_none(points, share):
    played = replay(winner="A", points=points, kpis=FOOD, faults=CRASH).played
    assert numbers(played, "points_share") == [share, 1 - share]


@pytest.mark.parametrize("lacking", [{}, {"B": None}, {"B": {"food": None}}])
def test_only_a_bot_that_faulted_may_lack_a_kpi(lacking):
    result = {"winner": "A", "kpis": {"A": {"food": 9}} | lacking}
    played = replay(**result, faults=CRASH).played
    assert numbers(played, "food") == [9, None]
    assert played.readings["B"]["food"].unreported
    with pytest.raises(ValueError, match=r"kpis\.B lacks 'food'"):
        replay(**result, faults=[{"side": "A", "kind": "crash"}])


@pytest.mark.parametrize("byte", [b"\xff", rb"\udcff"])
def test_a_stray_byte_is_spelt_out(byte):
    written = json.dumps({"winner": "A", "kpis": FOOD, "faults": [CRASH[0] | {"detail": "bad ?"}]})
    played = Replay.of(written.encode().replace(b"?", byte), b"events", RULES, (0, 1)).played
    assert r"bad \\udcff" in played.faults[0].model_dump_json()


def test_two_players_may_be_listed_like_many():
    listed = replay(ranks=[1, 2], kpis=[*FOOD.values()], faults=[{"seat": 1, "kind": "crash"}])
    assert listed.played == replay(winner="A", kpis=FOOD, faults=CRASH).played
    with pytest.raises(ValueError, match="disagree"):
        replay(ranks=[1, 2], winner="B", kpis=FOOD)


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(-9, 9)), min_size=3, max_size=8))
def test_shares_average_a_half_and_the_sides_never_change_the_game(seats):
    ranks, points = zip(*seats, strict=True)
    result = {"ranks": ranks, "points": points, "kpis": [{"food": 1}] * len(ranks)}
    first, second = (replay(len(ranks), it, **result).played for it in [(0, 1), (2, 0)])
    for kpi in "score", "points_share":
        assert sum(it.kpis[kpi] for it in first.places) == pytest.approx(len(ranks) / 2)
    assert (first.course, first.readings["A"]) == (second.course, second.readings["B"])


def test_a_fault_belongs_to_its_own_seat():
    faults = [{"seat": 0, "kind": "crash"}, {"seat": 3, "kind": "timeout"}]
    result = {"ranks": [4, 1, 2, 2], "rounds": [3, 50, 9, 9], "kpis": [{"food": 1}] * 4}
    played = replay(4, (2, 3), **result, faults=faults).played
    assert [(it.side, it.kind) for it in played.faults] == [("B", "timeout")]
    assert [len(it.faults) for it in played.places] == [1, 0, 0, 1]
    assert (played.winner, played.rounds, numbers(played, "score")) == (None, 50, [0.5, 0.5])


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"winner": "A"}, "no `ranks`"),
        ({"ranks": [1, 2, 3]}, "each of 4 seats"),
        ({"ranks": [1, 2, 3, None]}, "no value for seat 3"),
        ({"ranks": [1, 2, 3, 4], "faults": [{"seat": 4, "kind": "crash"}]}, "from 0 to 3"),
        ({"ranks": [1, 2, 3, 4], "faults": CRASH}, "needs a `seat`"),
    ],
)
def test_a_result_for_other_seats_than_the_games_is_refused(result, message):
    with pytest.raises(ValueError, match=message):
        replay(4, **result)


@given(st.binary(), st.sampled_from([b"\x00", b"\xff"]))
def test_a_binary_map_arrives_byte_for_byte_even_if_it_is_read_again(contents, byte):
    text = read_map("board", b"\xef\xbb\xbf\r\n" + contents + byte).text
    assert map_file(read_map("board", text.encode()).text) == b"\xef\xbb\xbf\r\n" + contents + byte
