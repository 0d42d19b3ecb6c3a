"""A team's functions, run in the toolkit's WebAssembly Python on real replays."""

from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

from gatekeeper import kpi as public
from gatekeeper.arena.measuring import own_jobs
from gatekeeper.change.kpis import KPIS_FOLDER, read_kpis
from gatekeeper.change.tree import GitTree, Node
from gatekeeper.games.jobs import Broken
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import Setup
from gatekeeper.games.unswbc.own_kpis import confined
from gatekeeper.games.unswbc.replay import decode
from gatekeeper.games.unswbc.replay.viewing import tables
from gatekeeper.jobs.perform import perform
from gatekeeper.store.blobs import Blobs
from gatekeeper.values import digest
from tests.games.unswbc import built_in_again
from tests.games.unswbc.scripted import brawl
from tests.repositories import small_map, walker

GAME = "trophy", 230
GAMES = [GAME, ("portals", 150), ("slithery_fight", 40), ("default", 40), ("Colosseum", 500)]
HEAD = 'from gatekeeper.kpi import kpi\n@kpi(better="lower"{})\ndef mine(game, team):\n'


@pytest.fixture(scope="module")
def measure(game, tmp_path_factory):
    blobs = Blobs(tmp_path_factory.mktemp("blobs"))

    def measure(source, replay=None, stop=None, **others):
        files = {f"{KPIS_FOLDER}/{it}.py": text for it, text in {"a": source, **others}.items()}
        tree = GitTree({path: Node(text.encode) for path, text in files.items()})
        stored, found = blobs.put(replay or brawl(*GAME)[1]), {"A": {}, "B": {}}
        for job in own_jobs(read_kpis(tree, game, blobs), game.own_kpis.version, stored, stop):
            if isinstance(record := perform(job, game, blobs), Broken):
                return record.diagnostics[0]
            found = {side: found[side] | record.readings[side] for side in found}
        return found

    return measure


def mine(body, arguments=""):
    """The body begins on line 4."""
    return HEAD.format(arguments) + "".join(f"    {it}\n" for it in dedent(body).splitlines())


def check_built_in_again(measure, game, replay, stop=None):
    ours = measure(Path(built_in_again.__file__).read_text(), replay, stop)
    for side, theirs in game.measure(replay, KpiRequest(names=built_in_again.NAMES)).items():
        for name in built_in_again.NAMES:
            built_in, rounds = theirs[name], 500 if name == "first_best_bed" else stop or 500
            found = ours[side][f"my_{name}"]
            assert (found.value, found.per) == (built_in.after(rounds), built_in.per_after(rounds))


@pytest.mark.parametrize("played", GAMES)
def test_built_in_kpis_written_through_the_view_have_the_same_values(measure, game, played):
    check_built_in_again(measure, game, brawl(*played)[1])


def test_and_so_they_have_at_the_end_of_a_twin(measure, game):
    check_built_in_again(measure, game, brawl(*GAME)[1], stop=37)


@pytest.mark.proofs
@pytest.mark.parametrize("seed", range(1, 21))
def test_and_on_every_family_of_maps(measure, game, seed):
    for family in game.map_families():
        replay = brawl(f"{family}-{seed}", 12 * seed, seed)[1]
        check_built_in_again(measure, game, replay, stop=None if seed % 4 else 5 * seed)


def test_a_notebook_gets_the_same_values(measure, game, tmp_path):
    source = game.own_kpis.starter("mine")
    (tmp_path / "game.replay").write_bytes(brawl(*GAME)[1])
    exec(source, names := {})
    here = {side: names["mine"](public.load(tmp_path / "game.replay"), side) for side in "AB"}
    assert {side: it["mine"].value for side, it in measure(source).items()} == here
    assert any(here.values())


FAILURES = {
    "x = 1\nreturn game.rounds[999]": (5, "IndexError: tuple index out of range, for team A"),
    "x = 1\nwhile x:\n    x += 1": (range(5, 7), "still running after"),
    "import itertools\nreturn sum(itertools.count())": (5, "still running after"),
    "return float('nan')": (3, "returns nan"),
    "return 1, 0": (3, "1 per 0"),
    "return 1, 1e-300": (3, "which is not a rate"),
    "pass": (3, "returns None"),
    "return '3'": (3, "'3', which is not a number"),
    "import random\nreturn random.random()": (3, "must not depend on chance"),
    "import time\nreturn time.time()": (3, "must not depend on chance"),
    "mine.calls = getattr(mine, 'calls', 0) + 1\nreturn mine.calls": (3, "2.0 and then 3.0"),
    "return len(bytes(2**30))": (4, "MemoryError (the limit is 512 MiB)"),
    "return input()": (4, "NameError"),
    "import os\nos.read(0, 1)": (range(3, 6), "waits for input"),
    "import os\nos._exit(0)": (5, "exited with code 0"),
    "import pandas": (4, "No module named 'pandas'"),
    "game.moves.columns['x'][0] = 1": (4, "read-only"),
    "open('notes.txt', 'w')": (4, "PermissionError"),
    "break": (4, "SyntaxError"),
}


def test_what_gives_no_value_is_named_with_its_line(measure, monkeypatch):
    monkeypatch.setattr(confined, "POINTS", 10**9)
    for body, (lines, words) in FAILURES.items():
        found = measure(mine(body))
        assert found.file == f"{KPIS_FOLDER}/a.py" and words in found.message, found
        assert found.line in (lines if isinstance(lines, range) else [lines]), found


def test_a_kpi_may_import_its_neighbours_and_print(measure):
    source = "import shared\n" + mine("print(team)\nreturn shared.tenth(len(game.rounds)), 2")
    shared = "def tenth(n):\n    return n / {}\n"
    assert measure(source, shared=shared.format(10))["B"]["mine"].number == 11.55
    found = measure(source, shared=shared.format(0))
    assert (found.file, found.line) == (f"{KPIS_FOLDER}/shared.py", 2)


def test_it_sees_nothing_of_this_machine_or_of_another_game(measure, tmp_path, monkeypatch):
    monkeypatch.setenv("GATEKEEPER_WORKER_TOKEN", "only for this test")
    (tmp_path / "private").touch()
    seen = f"os.path.exists({str(tmp_path)!r}) + ('GATEKEEPER_WORKER_TOKEN' in os.environ)"
    marks = "os.games = getattr(os, 'games', set()) | {len(game.rounds)}"
    source = mine(f"import os\n{marks}\nreturn {seen}, len(os.games)")
    for played in GAMES[2:4]:
        found = measure(source, brawl(*played)[1])["A"]["mine"]
        assert (found.value, found.per) == (0, 1)


def test_a_kpi_cannot_alter_what_its_neighbour_reads(measure):
    neighbour = mine("return len(game.rounds) + len(SEEN)").replace("mine", "yours")
    meddler = mine("game.rounds = ()\nSEEN.add(1)\nreturn 0")
    assert measure(f"SEEN = set()\n{meddler}{neighbour}")["A"]["yours"].value == 231


def test_until_and_missing_values(measure):
    source = mine("return len(game.rounds) if team == 'A' else None", ", until=30, {}")
    found = measure(source.replace("{}", "can_be_missing=True"))
    assert (found["A"]["mine"].number, found["B"]["mine"].number) == (30, None)


def test_a_game_that_is_stopped_at_until_gives_the_full_games_value(measure, game):
    bot = game.build({path[4:]: text.encode() for path, text in walker(HUNGRY=1).items()})
    whole = Setup(small_map(12), (bot, bot), seed=1)
    played = [game.play(replace(whole, until=it), KpiRequest()) for it in (30, 35, None)]
    assert [it.rounds for it in played[:2]] == [30, 35] and played[2].rounds > 35
    np.testing.assert_equal(*(tables(decode(it.replay), 30) for it in played[::2]))
    seen = "return len(game.meals) + len(game.end.pearls) + game.at(499).dragons[0].length"
    values = [measure(mine(seen, ", until=30"), it.replay) for it in played]
    assert values == values[:1] * 3 and values[0]["A"]["mine"].value > 3
    for arguments in "", ", until=31":
        assert measure(mine(seen, arguments), played[0].replay)["A"]["mine"].number is None


def test_the_view_changes_only_with_the_version(game):
    """Stored readings are reused for as long as the version stays the same."""
    found = tables(decode(brawl("portals", 150)[1]))
    columns = [(it, name, repr(c.tolist())) for it in found for name, c in found[it].items()]
    assert (game.own_kpis.version, digest(columns)[:16]) == ("view 1", "53440fb4caf4f8bf")
