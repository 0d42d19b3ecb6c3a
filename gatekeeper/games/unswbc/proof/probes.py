"""Comparisons of the host with the toolkit's runner, in replay, result, points and memory."""

import random
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from gatekeeper.errors import MachineFault
from gatekeeper.games.play import Setup
from gatekeeper.games.unswbc import host, maps, replay
from gatekeeper.games.unswbc.proof import toolkit
from gatekeeper.games.unswbc.proof.probing import (
    HARMLESS,
    arithmetic_bot,
    built,
    c_probe,
    lanes,
    probe_bot,
)
from gatekeeper.games.unswbc.starters import starter

LIMIT = 100_000_000
"""The most points that a turn may take."""
ROUNDS = 7
"""The rounds that a probe bot lasts if it comes to no harm."""
RANDOM_SCRIPTS = 25


class Disagreement(MachineFault):
    """The host and the toolkit differ, or a probe did not do what it is there to try."""


def _expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Disagreement(f"{what}: found {found}, and expected {wanted}")


def _on_both(setup: Setup, cache: Path) -> tuple[host.Hosted, toolkit.Reference]:
    ours, theirs = host.play(setup, cache), toolkit.play(setup, cache)
    if ours.replay != theirs.replay:
        raise Disagreement("the replays differ")
    _expect("the winner and the rounds", (ours.winner, ours.rounds), theirs.result)
    # KPIs are measured from the replay, so it must also be one that Gatekeeper can read.
    replay.decode(ours.replay)
    return ours, theirs


def _same_turns(ours: host.Hosted, theirs: toolkit.Reference) -> None:
    _expect("the toolkit's errors and restarts", (theirs.errors, theirs.restarts), ([], 0))
    _expect("the number of turns", len(ours.turns), len(theirs.turns))
    for our_turn, their_turn in zip(ours.turns, theirs.turns, strict=True):
        _expect("a turn's points and memory", our_turn, their_turn)


def _played_alike(setup: Setup, cache: Path) -> host.Hosted:
    ours, theirs = _on_both(setup, cache)
    _expect("the faults", ours.faults, [])
    _same_turns(ours, theirs)
    return ours


def _faults(game: host.Hosted) -> set[tuple[str, int]]:
    return {(fault.kind, fault.round) for fault in game.faults}


def _same_sandbox_in_c(name: str, cache: Path) -> None:
    _expect("the rounds", _played_alike(c_probe(name, cache), cache).rounds, ROUNDS)


def _same_sandbox_in(language: str, cache: Path) -> None:
    ours = _played_alike(lanes(probe_bot(language, cache)), cache)
    _expect("the rounds", ours.rounds, ROUNDS)
    _expect("the dragons", {turn.unit for turn in ours.turns}, {0, 1, 2, 3})


def _same_arithmetic(cache: Path) -> None:
    _expect("the rounds", _played_alike(lanes(arithmetic_bot(cache)), cache).rounds, ROUNDS)


def _short_game(cache: Path) -> None:
    """A game that is stopped early has the first rounds of the full one."""
    setup = c_probe("SPLITTING", cache)
    short, full = host.play(replace(setup, until=3), cache), _played_alike(setup, cache)
    _expect("the rounds", replay.decode(short.replay).rounds_played, 3)
    _expect("the turns", short.turns, [turn for turn in full.turns if turn.round < 3])


def _full_buffer(cache: Path) -> None:
    """Output past the buffer is cut alike, and a lost action is a fault."""
    ours, theirs = _on_both(c_probe("OVERFLOW", cache), cache)
    _same_turns(ours, theirs)
    _expect("the rounds and faults", (ours.rounds, _faults(ours)), (3, {("malformed", 2)}))
    named = "only the first 10,240 bytes" in ours.faults[0].detail
    _expect("a buffer of 10,240 bytes", named, True)


def _random_system_calls(cache: Path) -> None:
    draw = random.Random(0)
    seeds = [0, 2**64 - 1, *(draw.getrandbits(64) for _ in range(RANDOM_SCRIPTS - 2))]
    for seed in seeds:
        setup = replace(c_probe("AT_RANDOM", cache, draw.randint(1, 10**6)), seed=seed)
        _expect("the rounds", _played_alike(setup, cache).rounds, ROUNDS)


def _starters(cache: Path) -> None:
    """The starter bots of two languages play alike on a real map."""
    bots = built("c", starter("c"), cache), built("python", starter("python"), cache, "*.py")
    setup = Setup(maps.bundled()["default_small"].text, bots, seed=3, labels=("café", "snake"))
    _expect("a game of over 10 rounds", _played_alike(setup, cache).rounds > 10, True)


def _limit(cache: Path) -> None:
    """The limit falls between the same two turns."""

    def burn(steps: int) -> Setup:
        return c_probe("BURN", cache, steps)

    def near_limit(game: host.Hosted, low: int, high: int) -> None:
        most = max(turn.points for turn in game.turns)
        if not LIMIT + low <= most <= LIMIT + high:
            raise Disagreement(f"a turn at the limit takes {most:,} points, not about {LIMIT:,}")

    over = bisect_left(
        range(20_000_000), True, 1, key=lambda n: bool(host.play(burn(n), cache).faults)
    )
    near_limit(_played_alike(burn(over - 1), cache), -99, 0)

    ours, theirs = host.play(burn(over), cache), toolkit.play(burn(over), cache)
    _expect("the faults", _faults(ours), {("timeout", 1)})
    near_limit(ours, 1, 99)
    # The toolkit tries a failed turn again in a new process.
    _expect("the toolkit's restarts", theirs.restarts, len(ours.faults))


def _same_fault(name: str, cache: Path) -> None:
    """Both report a fault that the toolkit cannot hide by trying the turn again."""
    ours, theirs = _on_both(c_probe(name, cache), cache)
    _expect("our faults and the toolkit's", (len(ours.faults), len(theirs.errors)), (1, 1))


def _in_words(name: str) -> str:
    return name.lower().replace("_", " ")


PROBES: dict[str, Callable[[Path], None]] = {
    **{f"C: {_in_words(name)}": partial(_same_sandbox_in_c, name) for name in HARMLESS},
    **{
        f"fault: {_in_words(name)}": partial(_same_fault, name)
        for name in ("SPIN", "FLOOD", "EXIT", "RECURSION")
    },
    "a full output buffer": _full_buffer,
    "the limit of a turn": _limit,
    "random system calls": _random_system_calls,
    "C++": partial(_same_sandbox_in, "cpp"),
    "arithmetic": _same_arithmetic,
    "a short game": _short_game,
    "Python": partial(_same_sandbox_in, "python"),
    "the starter bots": _starters,
}
"""Each probe takes the cache, and raises Disagreement if it fails."""
