import gzip
import struct
from collections import Counter

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from gatekeeper.errors import BadInput
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import Setup
from gatekeeper.games.unswbc import kpis, maps, replay
from gatekeeper.games.unswbc.replay import container
from gatekeeper.games.unswbc.replay.events import Kind, Standing, Verb
from gatekeeper.games.unswbc.starters import starter
from tests.games.unswbc.bot_files import bot
from tests.games.unswbc.scripted import as_bytes, as_dict, brawl

COMPRESSORS = [bytes, gzip.compress, zstandard.compress]


@pytest.fixture(scope="module")
def contents():
    return brawl("stripes", 30)[1]


def test_the_starters_game_on_arena(game):
    artifact = game.build(bot(starter("cpp")))
    setup = Setup(maps.bundled()["arena"].text, (artifact, artifact), 1, ("starter", "starter"))
    played = game.play(setup, KpiRequest())
    decoded = replay.decode(played.replay)
    assert len(played.replay) == 18_525
    assert Counter(decoded.kinds.tolist()) == {
        Kind.COUNTDOWN: 343,
        Kind.PEARL: 153,
        Kind.STEP: 103,
        Kind.TURN: 102,
        Kind.ACTION: 102,
        Kind.LOG: 101,
        Kind.ROUND: 51,
        Kind.DEATH: 1,
    }
    assert replay.standings(decoded)["A"] == Standing(dragons=1, queen=33, longest=33, total=33)
    a, b = played.readings.values()
    assert (a["score"].value, a["pearls_by_100"].value, b["pearls_by_100"].value) == (1, 30, 24)
    assert (b["deaths_hit_self"].value, b["elimination_round"].value) == (1, 50)
    assert b["queen_length"].after(50) == 27


@pytest.mark.parametrize("name", maps.bundled())
def test_rebuilt_standings_are_the_engines(name):
    decoded = replay.decode(brawl(name, 30)[1])
    assert replay.standings(decoded) == decoded.result.standings
    assert any(team.total for team in decoded.result.standings.values())


def test_columns_hold_what_pycapnp_reads_one_by_one(contents):
    decoded = replay.decode(contents)
    cell = decoded.board.grid.cell
    pings = [event["sonarPing"] for event in as_dict(contents)["events"] if "sonarPing" in event]
    assert {"hitId" in ping for ping in pings} == {True, False}
    expected = [
        (p["senderId"], p["value64"], cell(**p["origin"]), cell(**p["end"]), p.get("hitId", -1))
        for p in pings
    ]
    _, dragon, _, value, origin, end, hit, _ = decoded.pings
    assert list(zip(dragon, value.view("uint64"), origin, end, hit, strict=True)) == expected


@pytest.mark.parametrize("compress", COMPRESSORS[1:])
def test_compressed_copies_read_the_same(contents, compress):
    assert replay.course(replay.decode(compress(contents))) == replay.course(
        replay.decode(contents)
    )


def test_a_server_timeout_has_no_action_rather_than_an_empty_move(contents):
    edited = as_dict(contents)
    action = next(event for event in edited["events"] if "dragonAction" in event)
    action["dragonAction"] = {"id": 0, "tle": True}
    assert replay.decode(as_bytes(edited)).actions.verb[0] == Verb.UNRECORDED


@pytest.mark.parametrize("compress", COMPRESSORS)
@given(share=st.floats(0.001, 0.999))
def test_a_truncated_file_is_called_so(contents, compress, share):
    whole = compress(contents)
    with pytest.raises(BadInput, match="truncated"):
        replay.decode(whole[: max(4, int(share * len(whole)))])


@pytest.mark.parametrize(
    "foreign",
    [
        b"MAP 11 11\nTILE_COUNT 0\n",
        b'{"error": "not found"}',
        b"<!doctype html><title>Sign in</title>",
        b"\x89PNG\r\n\x1a\n" + bytes(100),
        b"PK\x03\x04" + bytes(100),
        b"\0asm\x01\0\0\0",
        gzip.compress(b"round 1: bot 0 died\n", mtime=0),
        container.schema().Point.new_message(x=1, y=2).to_bytes_packed(),
    ],
    ids=["map", "json", "html", "png", "zip", "wasm", "gzipped text", "another message"],
)
def test_a_foreign_file_is_called_so(foreign):
    with pytest.raises(BadInput, match="not an UNSW Battlecode replay"):
        replay.decode(foreign)


def test_an_empty_file_is_called_so():
    with pytest.raises(BadInput, match="empty"):
        replay.decode(b"")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"formatVersion": 3}, "format 3, which is newer"),
        ({"formatVersion": 3, "map": "BOARD 9"}, "format 3, which is newer"),
        ({"result": {"terminated": False}}, "stops before its game ends"),
        ({"events": []}, "it has 0 rounds"),
        ({"map": "MAP 9 9\n"}, "map cannot be used"),
    ],
)
def test_a_replay_that_cannot_be_used_says_why(contents, change, message):
    with pytest.raises(BadInput, match=message):
        replay.decode(as_bytes(as_dict(contents) | change))


def test_an_oversized_message_is_refused_by_its_table():
    table = struct.pack("<BI", 0xF0, container.MAX_WORDS + 0x010101)
    with pytest.raises(BadInput, match="over 256 MiB"):
        replay.decode(table + b"\x00\xff" * 150_000)


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_an_oversized_file_is_refused(contents, compress, monkeypatch):
    monkeypatch.setattr(container, "MAX_BYTES", len(contents) - 1)
    with pytest.raises(BadInput, match="which is the limit"):
        replay.decode(compress(contents))


@settings(max_examples=500)
@given(st.lists(st.tuples(st.floats(0, 0.99999), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_file_is_refused_or_read_but_never_crashes(contents, damage):
    damaged = bytearray(contents)
    for share, byte in damage:
        damaged[int(share * len(damaged))] = byte
    try:
        decoded = replay.decode(bytes(damaged))
        readings = kpis.measure(decoded, KpiRequest())
    except BadInput as error:
        assert "replay" in str(error)
    else:
        assert readings["A"]["score"].value + readings["B"]["score"].value == 1
