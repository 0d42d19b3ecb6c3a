"""The host against the toolkit's own runner: the same replay, points and memory."""

from bisect import bisect_left
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatekeeper.games.play import Setup
from gatekeeper.games.unswbc import host, maps
from gatekeeper.games.unswbc.starters import starter
from tests.games.unswbc.host import toolkit
from tests.games.unswbc.host.probing import HARMLESS, built, c_probe, lanes, probe_bot


def played_alike(setup, cache):
    ours, theirs = host.play(setup, cache), toolkit.play(setup, cache)
    assert (ours.faults, theirs.errors, theirs.restarts) == ([], [], 0)
    assert ours.turns == theirs.turns
    assert ours.replay == theirs.replay
    return ours


@pytest.mark.parametrize("name", HARMLESS)
def test_a_c_bot_sees_the_same_sandbox(name, cache):
    assert played_alike(c_probe(name, cache), cache).rounds == 7


def test_output_past_the_buffer_is_cut_alike_and_a_lost_action_is_a_fault(cache):
    setup = c_probe("OVERFLOW", cache)
    ours, theirs = host.play(setup, cache), toolkit.play(setup, cache)
    assert (ours.rounds, ours.turns, ours.replay) == (3, theirs.turns, theirs.replay)
    assert (theirs.errors, theirs.restarts) == ([], 0)
    assert {(fault.kind, fault.round) for fault in ours.faults} == {("malformed", 2)}
    assert "only the first 10,240 bytes" in ours.faults[0].detail


@pytest.mark.parametrize("language", ["cpp", "python"])
def test_other_languages_see_the_same_sandbox(language, cache):
    ours = played_alike(lanes(probe_bot(language, cache)), cache)
    assert ours.rounds == 7
    assert {turn.unit for turn in ours.turns} == {0, 1, 2, 3}


@settings(max_examples=25)
@given(script=st.integers(1, 10**6), seed=st.integers(0, 2**64 - 1))
def test_any_run_of_system_calls_plays_alike(script, seed, cache):
    assert played_alike(replace(c_probe("AT_RANDOM", cache, script), seed=seed), cache).rounds == 7


def test_starters_in_two_languages_play_alike_on_a_real_map(cache):
    bots = built("c", starter("c"), cache), built("python", starter("python"), cache, "*.py")
    setup = Setup(maps.bundled()["default_small"].text, bots, seed=3, labels=("café", "snake"))
    assert played_alike(setup, cache).rounds > 10


def test_the_limit_falls_between_the_same_two_turns(cache):
    def burn(steps):
        return c_probe("BURN", cache, steps)

    over = bisect_left(
        range(20_000_000), True, 1, key=lambda n: bool(host.play(burn(n), cache).faults)
    )

    under = played_alike(burn(over - 1), cache)
    assert 99_999_900 < max(turn.points for turn in under.turns) <= 100_000_000

    ours, theirs = host.play(burn(over), cache), toolkit.play(burn(over), cache)
    assert {(fault.kind, fault.round) for fault in ours.faults} == {("timeout", 1)}
    assert 100_000_000 < max(turn.points for turn in ours.turns) < 100_000_100
    # The toolkit tries a failed turn again in a new process.
    assert theirs.restarts == len(ours.faults)


@pytest.mark.parametrize("name", ["SPIN", "FLOOD", "EXIT", "RECURSION"])
def test_a_fault_that_the_toolkit_cannot_hide_gives_the_same_replay(name, cache):
    ours, theirs = host.play(c_probe(name, cache), cache), toolkit.play(c_probe(name, cache), cache)
    assert len(ours.faults) == len(theirs.errors) == 1
    assert ours.replay == theirs.replay
