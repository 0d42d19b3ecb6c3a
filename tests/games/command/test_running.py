"""What the two commands are given, what is taken from them, and how they are contained."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.bots import BadBot, pack, unpack
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import Setup
from tests.games.command.dice import access, scripted

BOT = {"bot.txt": b"hello"}
GOOD = '{"winner": "A", "digest": "1"}'
HOG = "sh -c '(head -c 40M /dev/zero; sleep 60) | tail -c 40M'"
either_way = pytest.mark.parametrize("unconfined", ["", "a test"])


def play(script, section="", unconfined=""):
    setup = Setup("a map", (pack(BOT), pack(BOT)), seed=7)
    return scripted(script, section, access(unconfined)).play(setup, KpiRequest())


def writing(result):
    return f"echo '{result}' > $1"


def sleepers(seconds):
    """A confined process has another id inside, so it is known by how long it sleeps."""
    return [
        it for it in psutil.process_iter(["cmdline"]) if it.info["cmdline"] == ["sleep", seconds]
    ]


def soon(holds):
    return any(holds() or time.sleep(0.05) for _ in range(600))


def test_a_build_gets_the_switches_as_values_and_its_artifact_holds_no_times_or_paths():
    game = scripted('cp $2 $3/values; cp $1/bot.txt $3; echo "$@" > $3/paths')
    committed = {**BOT, "switches.json": b'\xef\xbb\xbf{"AIM": false, "RANGE": 3}\r\n'}
    files = game.set_switches(committed, {"AIM": True, "NAME": "x"})
    artifact = game.build(files)
    assert json.loads(unpack(artifact)["values"]) == {"AIM": True, "RANGE": 3, "NAME": "x"}
    assert game.build(files) == artifact
    assert game.read_switch(files, "RANGE") == 3
    with pytest.raises(BadBot, match="no value for SPEED"):
        game.read_switch(files, "SPEED")


@pytest.mark.parametrize(
    ("script", "blamed", "message"),
    [
        ("exit 2", BadBot, "status 2"),
        ("no-such-compiler", MachineFault, "(?s)status 127.*no-such-compiler"),
        ("kill -9 $$", MachineFault, "status 137"),
        ("true", MachineFault, "left no file"),
    ],
)
def test_only_an_ordinary_failure_of_a_build_is_the_bots(script, blamed, message):
    with pytest.raises(blamed, match=message):
        scripted(script).build(BOT)


def test_a_failed_build_says_that_it_had_no_network():
    with pytest.raises(BadBot) as caught:
        scripted("echo cannot download; exit 1").build(BOT)
    assert caught.value.log.startswith("cannot download\n\nIt ran confined, with no network")


def test_no_machine_plays_with_an_engine_that_is_not_ready():
    with pytest.raises(MachineFault, match=r"(?s)the ready command ended with status 1.*too old"):
        play(writing(GOOD), "ready: [sh, -c, 'echo too old; exit 1']")


def test_arguments_reach_the_command_as_written_and_secrets_do_not(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "hunter2")
    played = play(f'{{ echo "$3|$4"; env; }} > $2; {writing(GOOD)}')
    arguments, *env = unpack(played.replay)["replay"].decode().splitlines()
    assert arguments == "--seed=7|two words; $HOME"
    from_the_shell = {"PWD", "SHLVL", "_"}
    names = {line.partition("=")[0] for line in env} - from_the_shell
    assert names == {"PATH", "HOME", "TMPDIR", "LANG"}


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo engine on fire; exit 3", "status 3\n\nIt printed:\nengine on fire"),
        ("echo done", "wrote nothing to the file {result}\n\nIt printed:\ndone"),
        (writing("A wins"), "(?s)not JSON.*It wrote:\nA wins"),
        (writing('{"digest": "1"}'), "no `winner` or `ranks`"),
        (writing('{"winner": "C", "digest": "1"}'), "`winner` must be A, B or null"),
        (writing('{"winner": "A"}'), "no `digest`"),
        (writing('{"winner": "A", "points": {"A": 1}}'), "`points` has no value for seat B"),
        (writing('{"winner": "A", "points": {"A": NaN, "B": 1}}'), "points.A: "),
        (writing('{"winner": "A", "rounds": 1, "rounds_won": {"A": 2, "B": 0}}'), "more rounds"),
        (writing(GOOD), "kpis.A lacks 'pips'"),
    ],
)
def test_bad_output_is_an_error_that_shows_it(script, message):
    with pytest.raises(MachineFault, match=message):
        play(script, "kpis: {pips: higher}" * ("pips" in message))


def test_a_result_may_have_a_bom_any_letter_case_and_kpis_that_nobody_declared():
    kpis = '{"a": {"Pips": 2, "more": 1}, "b": {"PIPS": 3}}'
    result = f'{{"winner": "b", "digest": 12, "kpis": {kpis}}}'
    played = play(f"printf '\\357\\273\\277%s\\r\\n' '{result}' > $1", "kpis: {pips: higher}")
    assert played.winner == "B"
    assert [played.readings[side]["pips"].value for side in "AB"] == [2, 3]


def test_equal_digests_do_not_make_a_win_equal_to_a_loss():
    game = scripted("")
    win, loss = play(writing(GOOD)), play(writing(GOOD.replace("A", "B")))
    other = play(writing(GOOD.replace("1", "2")))
    assert len({win.course, loss.course, other.course}) == 3
    assert game.first_difference(win.replay, win.replay) is None
    assert game.first_difference(win.replay, loss.replay).second.startswith("winner B")
    assert game.first_difference(win.replay, other.replay).second == "digest 2"
    assert game.measure(win.replay, KpiRequest()) == win.readings
    with pytest.raises(BadInput, match="not a replay"):
        game.measure(b"junk", KpiRequest())


@either_way
@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("sleep 60", "seconds: 0.2"),
        (f"timeout 60 {HOG}", "memory: 30MiB"),
        (f"(setsid {HOG} &); sleep 60", "memory: 30MiB"),
        ("while echo spam; do :; done", "output: 1kb"),
        ("head -c 2000 /dev/zero > $1", "output: 1kb"),
    ],
)
def test_a_command_past_a_limit_is_stopped_and_the_limit_named(script, limit, unconfined):
    with pytest.raises(MachineFault, match=f"game.limits.{limit.partition(':')[0]}"):
        play(script, f"limits: {{{limit}}}", unconfined)


@either_way
def test_what_a_command_leaves_running_ends_with_it(unconfined):
    seconds = f"60.1{os.getpid()}"
    start = f"sleep {seconds} & setsid sleep {seconds} & timeout 60 sleep {seconds} &"
    until = f"until [ $(grep -alx {seconds} -z /proc/*/cmdline | wc -l) -ge 5 ]; do :; done"
    play(f"{start} {until}; {writing(GOOD)}", unconfined=unconfined)
    assert soon(lambda: not sleepers(seconds))


@pytest.mark.parametrize(("unconfined", "start"), [("", "setsid sleep"), ("a test", "sleep")])
def test_a_command_ends_even_if_the_process_that_started_it_is_killed(unconfined, start, tmp_path):
    seconds = f"60.2{os.getpid()}"
    program = "import sys, tests.games.command.test_running as test; test.play(*sys.argv[1:])"
    command = [sys.executable, "-c", program, f"{start} {seconds} & wait", "", unconfined]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(tmp_path)}) as parent:
        started = soon(lambda: sleepers(seconds))
        parent.kill()
    assert started
    assert soon(lambda: not sleepers(seconds))


@pytest.mark.parametrize(
    ("seed", "given"), [(7, 7), (2**31 - 1, 2**31 - 1), (2**40 + 2**31 + 5, 5)]
)
def test_a_seed_fits_in_31_bits(seed, given):
    script = """echo "{\\"winner\\": null, \\"digest\\": \\"${3#--seed=}\\"}" > $1"""
    played = scripted(script).play(Setup("", (pack(BOT), pack(BOT)), seed), KpiRequest())
    assert json.loads(unpack(played.replay)["result.json"])["digest"] == str(given)


def test_an_error_gives_the_seed_as_the_command_had_it():
    with pytest.raises(MachineFault, match="given the seed as 5,"):
        scripted("exit 1").play(Setup("", (pack(BOT), pack(BOT)), 2**40 + 5), KpiRequest())
