"""What a bot does wrong is recorded as its fault, and what the host does wrong never is."""

import errno
from dataclasses import replace

import pytest

from gatekeeper.errors import MachineFault
from gatekeeper.games.unswbc import host
from gatekeeper.games.unswbc.host import referee, syscalls
from gatekeeper.games.unswbc.proof import toolkit
from gatekeeper.games.unswbc.proof.probing import built, c_probe, lanes, probe_bot

pytestmark = pytest.mark.usefixtures("tier")


def only_fault(setup, cache, number=2):
    """Dragon 0's, which costs its team the game."""
    hosted = host.play(setup, cache)
    (fault,) = hosted.faults
    assert (fault.side, fault.round, fault.unit) == ("A", number, 0)
    assert max(turn.round for turn in hosted.turns if turn.unit == 0) == number
    return fault


@pytest.mark.parametrize(
    ("name", "kind", "detail"),
    [
        ("SPIN", "timeout", "exceeded CPU limit"),
        ("FLOOD", "timeout", "exceeded CPU limit"),
        ("CLOCK_SPIN", "timeout", "exceeded CPU limit"),
        ("ENDLESS_WAIT", "timeout", "exceeded CPU limit"),
        ("GIANT_RANDOM", "crash", "misused random_get"),
        ("RECURSION", "crash", "call stack exhausted"),
        ("UNKNOWN_CALL", "crash", "called sock_shutdown"),
        ("EXIT", "crash", "exited with code 3"),
    ],
)
def test_a_fault_is_named(name, kind, detail, cache):
    fault = only_fault(c_probe(name, cache), cache)
    assert fault.kind == kind
    assert detail in fault.detail


@pytest.mark.parametrize("name", ["SYSCALL_SPIN", "RANDOM_FLOOD"])
def test_a_loop_of_free_system_calls_times_out(name, cache, monkeypatch):
    monkeypatch.setattr(syscalls, "CALLS_A_TURN", 20_000)
    fault = only_fault(c_probe(name, cache), cache)
    assert fault.kind == "timeout"
    assert "in system calls" in fault.detail


@pytest.mark.parametrize("which", range(1, 13))
def test_a_bad_pointer_kills_only_its_dragon(which, cache):
    assert only_fault(c_probe("BAD_POINTER", cache, which), cache).kind == "crash"


def test_a_timed_out_turn_is_recorded_with_its_points(cache):
    hosted = host.play(c_probe("SPIN", cache), cache)
    (turn,) = (turn for turn in hosted.turns if (turn.round, turn.unit) == (2, 0))
    assert 100_000_000 < turn.points < 100_001_000
    assert (hosted.winner, hosted.rounds) == ("B", 3)


def test_a_crash_keeps_the_last_of_standard_error(cache):
    assert only_fault(c_probe("EXIT", cache), cache).stderr == "giving up\n"


@pytest.mark.parametrize(("name", "number"), [("THIRD_TURN", 2), ("EXIT_AFTER_END", 1)])
def test_a_crash_that_the_toolkit_hides_is_a_fault(name, number, cache):
    setup = c_probe(name, cache)
    hosted, hidden = host.play(setup, cache), toolkit.play(setup, cache)
    assert [(fault.kind, fault.round) for fault in hosted.faults] == [("crash", number)] * 2
    assert hosted.rounds == number + 1
    assert hidden.restarts
    assert not hidden.errors


def test_an_uncaught_cpp_exception_is_a_crash(cache):
    fault = only_fault(lanes(probe_bot("cpp", cache), width=9), cache, number=0)
    assert (fault.kind, fault.stderr[:7]) == ("crash", "caught\n")


def test_a_python_exception_is_a_crash_with_its_traceback(cache):
    fault = only_fault(lanes(probe_bot("python", cache), width=9), cache)
    assert fault.kind == "crash"
    assert fault.stderr.endswith("ValueError: no way out\n")


def test_an_endless_python_loop_times_out(cache):
    assert only_fault(lanes(probe_bot("python", cache), width=10), cache).kind == "timeout"


@pytest.mark.parametrize(
    ("main", "kind"), [("return 0;", "crash"), ('for (;;) write(1, "ENDTURN\\n", 8);', "timeout")]
)
def test_a_bot_that_never_reads_fails_its_first_turn(main, kind, cache):
    bot = built("c", {"main.c": f"#include <unistd.h>\nint main() {{ {main} }}".encode()}, cache)
    hosted = host.play(lanes(bot), cache)
    assert [(fault.kind, fault.round) for fault in hosted.faults] == [(kind, 0)] * 2


@pytest.mark.parametrize("error", [OSError(errno.EMFILE, "Too many open files"), TypeError("bug")])
def test_a_failure_of_the_host_is_not_blamed_on_the_bot(error, cache, monkeypatch):
    def fail(*_):
        raise error

    setup = c_probe("CLOCKS", cache)
    with monkeypatch.context() as patched:
        patched.setattr(syscalls.SystemCalls, "wr", fail)
        with pytest.raises(MachineFault, match=type(error).__name__):
            host.play(setup, cache)
    assert not host.play(setup, cache).faults


def test_a_map_that_the_engine_refuses_is_no_game(cache):
    with pytest.raises(MachineFault, match="The engine could not play"):
        host.play(replace(c_probe("CLOCKS", cache), map_text="MAP 1 1\n"), cache)


def test_a_replay_past_the_cap_is_no_game(cache, monkeypatch):
    monkeypatch.setattr(referee, "MAX_REPLAY_BYTES", 30_000)
    with pytest.raises(MachineFault, match="log and draw less"):
        host.play(c_probe("OVERFLOW", cache), cache)
