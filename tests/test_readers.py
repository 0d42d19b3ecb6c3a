"""Whatever is done to a file, its reader either reads it or refuses it in words.

Each case damages a good file by chance, from a seed. `make proofs` tries many more seeds.
"""

import copy
import functools
import io
import json
import random
import shutil
import zipfile
from contextlib import suppress

import pytest
from unswbc import metering
from wasmtime import Module, WasmtimeError, wat2wasm

from gatekeeper.demo.examples import example
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.bots import BadBot
from gatekeeper.games.unswbc import comments, kpis, maps, replay, upload
from gatekeeper.games.unswbc.host import lean, modules, waits
from gatekeeper.games.unswbc.maps.parsing import parse
from gatekeeper.games.unswbc.safety import findings, knowledge
from gatekeeper.games.unswbc.viewer import BattlecodeViewer
from gatekeeper.games.unswbc.viewer.drawing import picture
from gatekeeper.reading.document import read_document
from gatekeeper.releases.ladder.connection import _unzipped
from gatekeeper.report import league
from gatekeeper.settings import Settings
from gatekeeper.store.store import DATABASE_FILE
from gatekeeper.studies.league.importing import score_file
from gatekeeper.upkeep.backup import BLOBS_FILE, SUMS_FILE, restore
from tests.games.unswbc.kpis.test_losing_sooner import EVERY_KPI
from tests.games.unswbc.scripted import as_bytes, as_dict, board, brawl, eastward
from tests.policy.test_loading import CLEAN as POLICY
from tests.policy.test_loading import load, register
from tests.upkeep.test_backup import Place

HUGE = "0x" + "f" * 4000
WORDS = [
    *("", " ", "\n", "\r", "\t", "\0", "\x0c", "\x85", "\ufeff", "é", "²", "٣", "\\", "\\\n"),
    *("0", "-1", "1e999", "1e-320", "nan", ".inf", "2147483648", "9" * 30, HUGE),
    *("null", "true", "2020-13-45", "2020-01-01", "&a ", "*a", "<<: ", "? ", "- ", ": ", "!"),
    *("[", "]", "{", "}", "[]", "{}", "(", ")", '"', "'", '"""', 'f"{', "#", ",", ";", "|", "%"),
    *(
        "/*",
        "//",
        "\\ud800",
        '"\\0"',
        '"\\ud800"',
        "%YAML 1.1\n---\n",
        "%YAML 1.3\n---\n",
        "---\n",
        "=",
    ),
]


def mistyped(dice, text):
    contents = text.encode() if isinstance(text, str) else text
    for _ in range(dice.randint(1, 3)):
        start, other = (dice.randint(0, len(contents)) for _ in range(2))
        if dice.random() < 0.5:
            start = max(contents.rfind(gap, 0, start) for gap in b" ,\n") + 1
        word = len(contents[start:].replace(b",", b" ").replace(b"\n", b" ").split(b" ")[0])
        choices = dice.choice(WORDS).encode(), contents[other:][:30], dice.randbytes(1)
        [new] = dice.choices(choices, (8, 2, 1))
        contents = contents[:start] + new + contents[start + dice.choice([0, 1, word, word]) :]
    return contents


def flipped(dice, contents):
    damaged = bytearray(contents)
    for _ in range(dice.randint(1, 3) if damaged else 0):
        place = dice.randrange(len(damaged))
        damaged[place] = dice.choice([dice.randrange(256), damaged[place] ^ 1 << dice.randrange(8)])
    return bytes(damaged[: dice.randint(0, len(damaged))] if dice.random() < 0.1 else damaged)


def renumber(dice, value):
    key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value[key], bool):
        value[key] = not value[key]
    elif isinstance(value[key], int):
        value[key] = dice.choice([0, 1, 2, 5, value[key] // 2])
    elif value[key] and isinstance(value[key], dict | list):
        renumber(dice, value[key])


@functools.cache
def whole_game():
    return as_dict(brawl("tiny-1", 30)[1])


def a_replay(dice, folder):
    """Its events are damaged and its encoding is sound, so that it gets past the first checks."""
    events = list(whole_game()["events"])
    kind = dice.choice(sorted({name for event in events for name in event}))
    for _ in range(dice.randint(1, 3)):
        places = [place for place, event in enumerate(events) if kind in event] or [0]
        event = copy.deepcopy(events.pop(place := dice.choice(places)))
        if dice.random() < 0.5:
            renumber(dice, event)
        elsewhere = dice.choice([0, len(events), dice.randrange(len(events))])
        for to in dice.choice([[], [place], [place], [elsewhere], [elsewhere, place]]):
            events.insert(to, event)
    contents = as_bytes(whole_game() | {"events": events})
    viewer, decoded = BattlecodeViewer(), replay.decode(contents)
    with suppress(BadInput):
        kpis.measure(decoded, EVERY_KPI)
        findings.examine(contents, "A", "split")
    replay.first_difference(decoded, replay.decode(brawl("tiny-1", 30)[1]))
    recording = viewer.recording(contents)
    recording.film()
    for unit in range(len(recording.teams)):
        round_ = dice.randint(0, recording.rounds)
        recording.unit(unit, round_), recording.drawing(round_, unit)


def a_map(dice, folder):
    portal = (5, 5, "N"), (7, 7, "N")
    text = board(eastward(3, 2), eastward(3, 8), beds=[(1, 1, 5)], portals=[portal])
    game_map = maps.read("pool", mistyped(dice, f"{text}MAP_NAME pool\nUNIT_LIMIT 9\nEND\n"))
    maps.features(game_map), picture(parse(game_map.text))


def a_bot(dice, folder):
    files = example(dice.choice(["forager", "forager_py"]))
    files = {path: files[path] for path in files if not path.startswith("helper")}
    path = dice.choice([*files, "bot.toml"])
    files = upload.upload(files | {path: mistyped(dice, files[path])})
    comments.without_comments(files), knowledge.scan(files, [])


def a_sheet(dice, folder):
    heading = "a", "b", "a_points", "b_points", "a_rounds_won", "rounds"
    rows = [("x", "y", 3, 1.5, 2, 3), ("y", "z", 0, 2, 0, 3), ("z", "x", 1000, 7, 1, 3)]
    texts = [
        json.dumps([dict(zip(heading, row, strict=True)) for row in rows]),
        *("\n".join(gap.join(map(str, row)) for row in (heading, *rows)) for gap in ",;\t"),
    ]
    (folder / "sheet").write_bytes(mistyped(dice, dice.choice(texts)))
    scored = score_file(folder / "sheet")
    league.render(scored), scored.model_dump_json()


def a_policy(dice, folder):
    load(mistyped(dice, POLICY)).model_dump_json()


def a_registration(dice, folder):
    text = "kind: feature\nswitch: {A: 1, B: on}\ntarget: score\nclasses: [open]\npattern: walls\n"
    register(mistyped(dice, text).decode(errors="replace")).model_dump_json()


def a_submission(dice, folder):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("é/bot.toml"), "[project]")
        archive.writestr(zipfile.ZipInfo("main.c"), "int a;" * 9, zipfile.ZIP_DEFLATED)
    with suppress(MachineFault):
        _unzipped(flipped(dice, buffer.getvalue()))


def a_backup(dice, folder):
    """Its sums are removed, as they are from one that is the last hope."""
    if not (folder / "backup").exists():
        Place(folder).store.db.dispose()
        (folder / "backup" / SUMS_FILE).unlink()
    for name in "copy", "restored":
        shutil.rmtree(folder / name, ignore_errors=True)
    backup = shutil.copytree(folder / "backup", folder / "copy")
    file = dice.choice(sorted(it for it in backup.rglob("*") if it.is_file()))
    file = dice.choice([file, backup / DATABASE_FILE])
    contents = file.read_bytes()
    # Most of a database is empty, so the damage goes to a stretch that is in use.
    start = dice.choice([at for at in range(0, len(contents), 64) if any(contents[at : at + 64])])
    stretch = flipped(dice, contents[start : start + 64]).ljust(64)
    file.write_bytes(contents[:start] + stretch + contents[start + 64 :])
    restore(Settings(home=folder / "restored"), backup)


MODULE = """(module (import "env" "memory" (memory 1 1 shared)) (tag $tag)
  (func $f (export "_start") (param i32) (result i32) (local i64)
    (block (loop (br_if 1 (local.get 0)) (block (block (br_table 0 1 2 (local.get 0))))))
    (if (local.get 0) (then (drop (call $f (i32.const 1)))) (else (atomic.fence)))
    (block (try_table (catch_all 0) (if (local.get 0) (then (throw $tag)))))
    (drop (i64.atomic.rmw8.cmpxchg_u (i32.const 0) (local.get 1) (i64.const 2)))
    (drop (memory.atomic.wait32 (i32.const 0) (i32.const 0) (i64.const 5)))
    (i32.atomic.store16 (i32.const 0) (memory.atomic.notify (i32.const 0) (i32.const 1)))
    (if (result i32) (local.get 0) (then (return (i32.const 3)))
      (else (i32.atomic.rmw.add (i32.const 4) (i32.const 1))))))"""


def a_module(dice, folder):
    """What wasmtime accepts with the toolkit's meter in it, it also accepts once rewritten."""
    engine, whole = modules.engine(False), bytes(wat2wasm(MODULE))
    for _ in range(100):
        try:
            Module.validate(engine, wasm := flipped(dice, whole))
            Module.validate(engine, metered := bytes(metering.instrument(wasm, 1000)))
        except (WasmtimeError, LookupError, ValueError):
            continue
        Module.validate(engine, lean.leaner(metered))
        Module.validate(engine, waits.without_waits(metered))


SEEDS = {
    a_replay: 10,
    a_map: 500,
    a_bot: 60,
    a_sheet: 100,
    a_policy: 50,
    a_registration: 100,
    a_submission: 500,
    a_backup: 2,
    a_module: 20,
}


@pytest.mark.parametrize("read", SEEDS, ids=lambda read: read.__name__)
@pytest.mark.parametrize("scale", [1, pytest.param(30, marks=pytest.mark.proofs)])
def test_damage_is_read_or_refused(read, scale, tmp_path):
    for seed in range(SEEDS[read] * scale):
        try:
            read(random.Random(seed), tmp_path)
        except (BadInput, BadBot):
            pass
        except Exception as error:
            error.add_note(f"The seed is {seed}.")
            raise


@pytest.mark.parametrize("text", ["%YAML 1.3\n---\na: 1", f"a: {HUGE}"], ids=["version", "number"])
def test_yaml_that_its_library_stumbles_on_is_refused(text):
    with pytest.raises(BadInput, match=r"a\.yaml:1: "):
        read_document("a.yaml", text.encode())


def test_a_number_that_cannot_be_printed_is_no_language():
    with pytest.raises(BadBot, match="not valid TOML"):
        upload.upload({"bot.toml": f"[project]\nlanguage = {HUGE}".encode()})


def test_half_a_character_in_a_name_is_replaced(tmp_path):
    (tmp_path / "sheet").write_text('[{"a": "x\\ud800", "b": "y", "a_points": 1, "b_points": 2}]')
    assert [it.bot for it in score_file(tmp_path / "sheet").ranking] == ["y", "x?"]


def test_a_backup_that_lost_a_column_is_called_damaged_and_a_garbled_list_is_not(tmp_path):
    place = Place(tmp_path)
    (place.backup / SUMS_FILE).unlink()
    (place.backup / BLOBS_FILE).write_bytes(b"\0")
    assert {*place.restored().blobs} == {*place.record.outputs}
    database = place.backup / DATABASE_FILE
    database.write_bytes(database.read_bytes().replace(b"lineage TEXT", b"lineagf TEXT"))
    with pytest.raises(BadInput, match="is damaged, and nothing was restored"):
        place.restored()
