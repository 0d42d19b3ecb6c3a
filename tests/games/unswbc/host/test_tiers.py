"""Which form of a bot plays, and that the choice never shows in a game."""

from collections import defaultdict
from dataclasses import replace

import pytest
from wasmtime import wat2wasm

from gatekeeper.errors import MISPLAYED, MachineFault
from gatekeeper.games.unswbc import host, replay
from gatekeeper.games.unswbc.host import tiers
from gatekeeper.games.unswbc.host.native import Compiled, compiling, tools
from gatekeeper.games.unswbc.host.process import Tier
from gatekeeper.games.unswbc.proof.probing import (
    HARMLESS,
    arithmetic_bot,
    built,
    c_probe,
    lanes,
    probe_bot,
)

FULL = {"A": Tier.FULL, "B": Tier.FULL}
SELF_PLAYS = tiers.FEWEST_GAMES // 2
"""After so many games against itself, a bot may be compiled."""
RECURSER = b"""
#include <stdio.h>
#include <string.h>
static int down(int);
static int (*volatile again)(int) = down;
static int down(int depth) { return depth ? again(depth - 1) * 3 + depth : 0; }
int main(void) {
    int depth = 0, round;
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        sscanf(line, "UNIT_LIMIT %d", &depth);
        if (sscanf(line, "ROUND %d", &round) == 1)
            printf("LOG %d\\nENDTURN\\n", down(depth)), fflush(stdout);
    }
}"""


def played_on(tier, setup, cache):
    hosted, ended = tiers.exactly({"A": tier, "B": tier}, setup, cache)
    assert hosted == tiers.exactly(FULL, setup, cache)[0]
    return ended["A"]


@pytest.mark.parametrize("name", [*HARMLESS, "SPIN", "FLOOD", "CLOCK_SPIN", "EXIT"])
def test_ordinary_play_and_timeouts_stay_on_the_quick_tier(name, tier, cache):
    expected = Tier.FULL if name == "WAITS" else tier
    assert played_on(tier, c_probe(name, cache), cache) is expected


def test_arithmetic_stays_on_the_quick_tier(tier, cache):
    assert played_on(tier, lanes(arithmetic_bot(cache)), cache) is tier


def test_python_stays_lean(cache):
    assert played_on(Tier.LEAN, lanes(probe_bot("python", cache)), cache) is Tier.LEAN


@pytest.mark.parametrize("which", [1, 2, 4, 6, 12])
def test_a_bad_pointer_is_played_again_in_full(which, tier, cache):
    assert played_on(tier, c_probe("BAD_POINTER", cache, which), cache) is Tier.FULL


def test_an_exception_is_played_again_in_full(cache):
    assert played_on(Tier.LEAN, lanes(probe_bot("cpp", cache)), cache) is Tier.FULL


def test_no_recursion_outlasts_the_full_module(tier, cache):
    bot = built("c", {"main.c": RECURSER}, cache)
    ended = [played_on(tier, lanes(bot, amount=2**power), cache) for power in range(8, 17)]
    assert (ended[0], ended[-1]) == (tier, Tier.FULL)


@pytest.fixture
def history(monkeypatch):
    """The tier of side A in each game that is begun, by a process that has played none."""
    begun, play_on = [], tiers.play_on

    def noted(chosen, *rest):
        begun.append(chosen["A"].name)
        return play_on(chosen, *rest)

    monkeypatch.setattr(tiers, "_work", defaultdict(tiers._Work))
    monkeypatch.setattr(tiers, "play_on", noted)
    return begun


@pytest.fixture
def uncompiled(native, cache, tmp_path):
    """A cache with the tools and no native code."""
    for name in "tools", "modules":
        (tmp_path / name).symlink_to(cache / name)
    return tmp_path


def test_a_bot_that_keeps_trapping_is_seldom_played_twice(history, uncompiled, cache):
    setup = c_probe("BAD_POINTER", cache, 12)
    for _ in range(10):
        host.play(setup, uncompiled)
    assert history[:3] == ["LEAN", "FULL", "FULL"]
    assert history.count("LEAN") <= 2


def test_a_light_bot_is_not_compiled_in_a_short_run(history, uncompiled, cache, monkeypatch):
    setup = c_probe("CLOCKS", cache)
    each = tiers._executed(host.play(setup, uncompiled).turns, "A")
    monkeypatch.setattr(Compiled, "cost", each * (tiers.REPAID_WITHIN + 5))
    for _ in range(tiers.REPAID_WITHIN):
        host.play(setup, uncompiled)
    assert set(history) == {"LEAN"}


def test_a_heavy_bot_is_not_compiled_for_the_games_of_one_point(
    history, uncompiled, cache, monkeypatch
):
    monkeypatch.setattr(compiling, "POINTS_A_BYTE", 1)
    for _ in range(4):
        host.play(c_probe("CLOCKS", cache), uncompiled)
    assert history == ["LEAN"] * 4


def test_native_code_is_earned_compared_and_dropped_if_it_differs(
    history, uncompiled, cache, monkeypatch
):
    monkeypatch.setattr(compiling, "POINTS_A_BYTE", 1)
    setup = c_probe("CLOCKS", cache)
    first = host.play(setup, uncompiled)
    for _ in range(SELF_PLAYS + 1):
        host.play(replace(setup, until=2), uncompiled)
    assert [host.play(setup, uncompiled) for _ in range(2)] == [first] * 2
    assert history == ["LEAN"] * SELF_PLAYS + ["NATIVE", "FULL", "NATIVE"] * 2
    assert not compiling.disagreements(uncompiled)

    def miscounting(chosen, *rest, right=tiers.play_on):
        hosted = right(chosen, *rest)
        return replace(hosted, turns=hosted.turns[1:]) if chosen["A"] is Tier.NATIVE else hosted

    history.clear()
    monkeypatch.setattr(tiers, "play_on", miscounting)
    monkeypatch.setattr(tiers, "COMPARE_ONE_IN", 1)
    with pytest.raises(MachineFault, match=MISPLAYED):
        host.play(setup, uncompiled)
    assert host.play(setup, uncompiled) == first
    assert history == ["NATIVE", "FULL", "LEAN"]
    assert compiling.disagreements(uncompiled) == 1


@pytest.mark.parametrize("trouble", ["no tools", "a failing compiler"])
def test_without_a_compiler_games_go_on(trouble, history, uncompiled, cache, monkeypatch):
    monkeypatch.setattr(compiling, "POINTS_A_BYTE", 1)
    if trouble == "no tools":
        monkeypatch.setattr(tools, "present", lambda _: False)
    else:
        monkeypatch.setattr(compiling, "_WASM2C", ("--no-such-option",))
    for _ in range(SELF_PLAYS + 2):
        assert not host.play(c_probe("CLOCKS", cache), uncompiled).faults
    assert history == ["LEAN"] * (SELF_PLAYS + 2)


def test_a_module_with_a_memory_of_its_own_is_not_compiled(uncompiled):
    text = """(module (import "env" "memory" (memory 1 65536 shared)) (memory 1)
      (func (export "_start") (i32.store 1 (i32.const 0) (i32.const 1))))"""
    with pytest.raises(compiling.Unfit, match="a memory of its own"):
        Compiled(bytes(wat2wasm(text)), uncompiled).path()


def test_a_fast_clock_runs_so_many_times_as_fast(tier, cache):
    def first_reading(clock):
        hosted = host.play(replace(c_probe("CLOCKS", cache), clock=clock), cache)
        return int(replay.decode(hosted.replay).logs.text[2].split()[-1])

    assert first_reading(8) == 8 * first_reading(1) > 0
