from hypothesis import example, given, settings
from hypothesis import strategies as st
from unswbc import turn

from gatekeeper.games.unswbc.host.dragon import plain_reply

PIECES = [b"MOVE N", b"\n", b"\n", b"\r", b"ENDTURN", b"READY", b"\xff", "é".encode(), turn.PARK]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map(b"".join))
@example(b"x" * (turn.BUFFER_LIMIT - 1))
@example(b"x" * turn.BUFFER_LIMIT)
def test_the_short_cut_agrees_with_the_toolkits_framer(text):
    output = text + b"\nENDTURN\nLOG late\n"
    framer = turn.Framer()
    framer.arm()
    assert framer.feed(output)
    assert plain_reply(output) in (None, framer.take())


def test_the_usual_reply_takes_the_short_cut():
    assert plain_reply(b"LOG hi\nMOVE N\nENDTURN\n") == b"LOG hi\nMOVE N\n"
    assert plain_reply(b"MOVE N\n") is None
