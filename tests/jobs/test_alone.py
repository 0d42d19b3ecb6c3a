"""A timeout by the wall clock gets one more try, while nothing else is played."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatekeeper.errors import MachineFault, TimedOut
from gatekeeper.games.jobs import GameRecord
from gatekeeper.games.play import Fault, Place, SeatFault
from gatekeeper.jobs.alone import patiently


def game(*faults):
    """A bot makes its faults one round after another."""
    made = [
        Fault(side=side, kind=kind, round=number, unit=0, detail="")
        for number, (side, kind) in enumerate(faults)
    ]
    return GameRecord.model_construct(faults=tuple(made))


def outcome(cache, tries, by_wall_clock=True):
    """The faults that stand, and how many of the tries were not used."""
    left = list(tries)

    def perform():
        if isinstance(found := left.pop(0), Exception):
            raise found
        return found

    record = patiently(perform, cache, by_wall_clock)
    return [(fault.side, fault.kind) for fault in record.faults], len(left)


LATE, CRASH = ("A", "timeout"), ("B", "crash")


@pytest.mark.parametrize(
    ("tries", "faults", "unused"),
    [
        ([game(), game(LATE)], [], 1),
        ([game(CRASH), game()], [CRASH], 1),
        ([game(LATE), game()], [], 0),
        ([TimedOut("slow"), game()], [], 0),
        ([game(LATE), game(LATE), game()], [LATE], 1),
        ([game(LATE, ("A", "crash")), game()], [], 0),
        ([game(("A", "crash"), LATE), game()], [("A", "crash")], 0),
        ([game(LATE, CRASH), game()], [CRASH], 0),
        ([game(LATE, CRASH), game(CRASH)], [CRASH], 0),
    ],
)
def test_only_a_timeout_gets_a_second_try_that_hides_no_crash(tmp_path, tries, faults, unused):
    assert outcome(tmp_path, tries) == (faults, unused)


def test_every_seat_of_many_is_treated_alike(tmp_path):
    def seats(*kinds):
        faults = ([SeatFault(kind=kind, round=1, detail="")] if kind else [] for kind in kinds)
        places = [Place(side=None, rank=1, rounds=1, faults=it, kpis={}) for it in faults]
        return GameRecord.model_construct(faults=(), places=places)

    tries = [seats("", "", "timeout", "crash"), seats("", "", "", "")]
    record = patiently(lambda: tries.pop(0), tmp_path, True)
    assert [[it.kind for it in place.faults] for place in record.places] == [[], [], [], ["crash"]]


def test_a_timeout_by_a_games_own_clock_stands(tmp_path):
    assert outcome(tmp_path, [game(LATE), game()], by_wall_clock=False) == ([LATE], 1)


def test_another_error_stands_at_once_and_a_second_timeout_says_that_it_was_alone(tmp_path):
    with pytest.raises(MachineFault, match="broken"):
        outcome(tmp_path, [MachineFault("broken"), game()])
    with pytest.raises(TimedOut, match="slow, even with the machine to itself\n\noutput"):
        outcome(tmp_path, [TimedOut("first"), TimedOut("slow\n\noutput"), game()])


def test_the_second_try_is_alone_though_other_games_never_pause(tmp_path):
    running, company, done = [], [], threading.Event()
    all_started = threading.Barrier(4)

    def other_game():
        running.append(None)
        time.sleep(0.01)
        running.pop()
        return game()

    def keep_playing():
        patiently(lambda: all_started.wait(30), tmp_path, True)
        while not done.is_set():
            patiently(other_game, tmp_path, True)

    def late_once():
        if not company:
            company.append(all_started.wait(30) * 0)
            return game(LATE)
        for _ in range(20):
            company.append(len(running))
            time.sleep(0.002)
        return game()

    with ThreadPoolExecutor() as pool:
        others = [pool.submit(keep_playing) for _ in range(3)]
        try:
            assert pool.submit(patiently, late_once, tmp_path, True).result(30).faults == ()
        finally:
            done.set()
    assert [it.exception() for it in others] == [None] * 3
    assert company == [0] * 21
