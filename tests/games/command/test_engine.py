"""An engine that stays alive between games, and what one game can leave for the next."""

import json
import sys

import pytest

from gatekeeper.errors import MachineFault, TimedOut
from gatekeeper.games.bots import pack, unpack
from gatekeeper.games.command.game import CommandGame
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import Setup
from gatekeeper.policy.loading import load_policy
from gatekeeper.reading.document import read_document
from tests.games.command import dice

ENGINE = """\
import json, os, subprocess

life = os.urandom(8).hex()
print("Loading.", flush=True)
os.write(3, b"ready\\n")
for line in open(3):
    _, bot, result, replay = json.loads(line)
    with open(replay, "w") as log:
        status = subprocess.call(["sh", f"{bot}/bot.sh"], stdout=log)
    with open(result, "w") as file:
        json.dump({"winner": "A", "digest": life}, file)
    os.write(3, b"%d\\n" % status)
"""
POLICY = """\
game:
  manifest: bot.sh
  files: game
  build: [true]
  engine: [{python}, -S, game/engine.py]
  play: [play, {{a}}, {{result}}, {{replay}}]
  limits: {{{limits}}}
sprt: {{}}
"""
ACL = (
    "'system.posix_acl_default', "
    "bytes.fromhex('02000000 01000700ffffffff 04000000ffffffff 20000000ffffffff')"
)
either_way = pytest.mark.parametrize("unconfined", ["", "a test"])


def game_of(engine=ENGINE, limits="", unconfined=""):
    document = read_document("p.yaml", POLICY.format(python=sys.executable, limits=limits).encode())
    files = {"game/engine.py": engine.encode(), "game/rules.txt": b"fair"}
    definition = load_policy(document).game.define(document, lambda _: files)
    return CommandGame(definition, dice.access(unconfined))


def play(game, script="true"):
    """Which life of the engine played the game, and what the bot printed."""
    bot = pack({"bot.sh": script.encode()})
    files = unpack(game.play(Setup("", (bot, bot), seed=1), KpiRequest()).replay)
    return json.loads(files["result.json"])["digest"], files["replay"].decode()


@either_way
def test_one_engine_plays_every_game_and_their_files_are_gone(unconfined):
    game = game_of(unconfined=unconfined)
    folders = ". $HOME .job" + ("" if unconfined else " /tmp /dev/shm")
    look = f"find {folders} -name 'note*' | wc -l"
    life, seen = play(game, f"for it in {folders}; do mkdir -p $it/notes/x; done; {look}")
    assert int(seen) >= 3
    assert play(game, look) == (life, "0\n")


@either_way
def test_a_game_cannot_alter_the_games_files_for_the_next(unconfined):
    game = game_of(unconfined=unconfined)
    play(game, "echo unfair > game/rules.txt; touch game/more.py; true")
    assert play(game, "cat game/rules.txt; ls game")[1] == "fairengine.py\nrules.txt\n"


@pytest.mark.parametrize(
    ("script", "unconfined"),
    [
        ("setsid sleep 60 &", ""),
        ("setsid sleep 60 &", "a test"),
        ("renice -n 19 -p $PPID", ""),
        ("prlimit --pid $PPID --nofile=20", ""),
        ("chmod 500 $HOME", ""),
        (f"{sys.executable} -Sc \"import os; os.setxattr('.', {ACL})\"", ""),
        ("rmdir $HOME; ln -s /tmp $HOME", ""),
    ],
)
def test_a_game_that_leaves_more_than_files_ends_the_engine(script, unconfined):
    game = game_of(unconfined=unconfined)
    first, second, third = (play(game, it)[0] for it in (script, "true", "true"))
    assert first != second == third


def test_a_bot_cannot_open_the_engines_memory_or_its_line():
    script = "for it in mem fd/3; do (: >> /proc/$PPID/$it) || echo refused; done"
    assert play(game_of(), script)[1].split() == ["refused"] * 2


def test_each_game_has_its_own_limits_and_its_own_output():
    game = game_of(limits="output: 1kb")
    lives = {play(game, "printf %600s >&2")[0] for _ in range(3)}
    assert len(lives) == 1
    with pytest.raises(MachineFault, match=r"status 3\n\nIt printed:\nmine$"):
        play(game, "echo mine >&2; exit 3")
    assert play(game)[0] not in lives


@pytest.mark.parametrize(
    ("engine", "message"),
    [
        ("import absent", "(?s)the engine command ended with status 1.*No module named 'absent'"),
        ("import os; os.write(3, b'hello\\n'); os.read(3, 1)", "wrote 'hello' to descriptor 3"),
        (ENGINE.replace("    _, bot", "    os._exit(0); _, bot"), "lost its engine"),
        (ENGINE.replace('b"%d\\n" % status', 'b"done\\n"'), "got 'done' from its engine"),
    ],
)
def test_an_engine_that_breaks_the_protocol_is_an_error(engine, message):
    with pytest.raises(MachineFault, match=message):
        play(game_of(engine))


def test_an_engine_that_never_answers_runs_out_of_time():
    with pytest.raises(TimedOut, match=r"the engine command took over 0\.2 s"):
        play(game_of("import os; os.read(3, 1)", "seconds: 0.2"))
