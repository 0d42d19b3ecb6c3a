import pytest

from tests.games.unswbc.bot_files import bot
from tests.repositories import Repo

MAIN = """import json, sys
from knobs import P
DATA = json.load(open("params.json"))
for line in sys.stdin:
    word, *rest = line.split() or [""]
    if word == "ROUND": now = int(rest[0])
    if word == "DIR": facing = "NESW".index(rest[0][0])
    if word == "DRAGON_BODIES":
        for _ in range(int(rest[0]) + 15): sys.stdin.readline()
        turns = now % (P["side"] + DATA["turn"]["late-by"]) == 0 and P["turns"]
        print("MOVE", "NESWN"[facing + turns] + "\\nENDTURN", flush=True)
"""
FILES = {
    "main.py": MAIN,
    "knobs.py": 'P = {\n    "side": 3,\n    "turns": True,\n}\n',
    "params.json": '{"turn": {"late-by": 0}}',
}


@pytest.fixture
def folder(tmp_path):
    files = {f"bot/{path}": contents for path, contents in bot(FILES, "python").items()}
    return Repo(tmp_path, files).path


def test_the_bots_switches_are_listed_with_their_places(gatekeeper, folder):
    assert gatekeeper.run(folder, "switches").stdout.splitlines() == [
        "P.side                    3   knobs.py:2",
        "P.turns                   on  knobs.py:3",
        "params.json:turn.late-by  0   params.json:1",
    ]


def test_a_named_bot_is_listed_as_it_would_be_built(gatekeeper, folder):
    listed = gatekeeper.json(folder, "switches", "bot,params.json:turn.late-by=2,P.side=5")
    assert listed[0] == {"name": "P.side", "value": 5, "file": "knobs.py", "line": 2}
    assert listed[-1]["value"] == 2


def test_a_name_that_sets_nothing_is_bad_input(gatekeeper, folder):
    done = gatekeeper.run(folder, "switches", "bot,side=5")
    assert (done.returncode, "Did you mean P.side?" in done.stderr) == (2, True)
