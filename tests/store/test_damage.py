"""Each kind of stored file is damaged in turn. The verdict is then the right one, or an error.

`make test` damages the database, and then all the rest at once. `make faults` takes each alone.
"""

import json
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from gatekeeper.games.jobs import RECORD, Built, GameRecord
from gatekeeper.store.blobs import Blobs
from tests.repositories import BOT_TOML, GAIN, Gatekeeper, Repo, baseline_files

SECTOR = 512
LARGE = 10 * 2**20


def zero_a_sector(contents, dice):
    used = [at for at in range(0, len(contents), SECTOR) if any(contents[at : at + SECTOR])]
    at = dice.choice(used)
    return (contents[:at] + bytes(SECTOR) + contents[at + SECTOR :])[: len(contents)]


def flip_a_bit(contents, dice):
    at = dice.randrange(len(contents))
    return contents[:at] + bytes([contents[at] ^ 1 << dice.randrange(8)]) + contents[at + 1 :]


def cut_short(contents, dice):
    return contents[: dice.choice([0, dice.randrange(len(contents))])]


class Judged:
    """A check that has passed, with a store and a cache that nothing else uses."""

    def __init__(self, folder, cache):
        self.repo, self.state = Repo(folder / "repo", baseline_files()), folder / "state"
        self.repo.branch("gain", GAIN)
        self.gatekeeper = Gatekeeper(self.state / "home")
        self.gatekeeper.env["GATEKEEPER_CACHE"] = str(self.state / "cache")
        # The compiler takes minutes to prepare. It is shared through links, and left whole.
        for module in (it for it in cache.glob("modules/*/*.cwasm") if it.stat().st_size > LARGE):
            link = self.state / "cache" / module.relative_to(cache)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(module)
            shutil.copy(f"{module}.sha256", link.parent)
        self.right = self.gatekeeper.json(self.repo.path, "check", "--jobs=1")
        assert self.right["verdict"] == "pass"
        self._whole = shutil.copytree(self.state, folder / "whole", symlinks=True)

    def reset(self):
        shutil.rmtree(self.state)
        shutil.copytree(self._whole, self.state, symlinks=True)

    def check(self):
        command = [sys.executable, "-P", "-m", "gatekeeper", "check", "--json", "--jobs=1"]
        done = subprocess.run(
            command, cwd=self.repo.path, env=self.gatekeeper.env, capture_output=True
        )
        assert b"Traceback" not in done.stderr
        return json.loads(done.stdout)

    def files(self, kind):
        home = self.state / "home"
        with closing(sqlite3.connect(home / "gatekeeper.sqlite")) as db:
            records = [
                RECORD.validate_json(it) for (it,) in db.execute("SELECT record FROM records")
            ]
            # So that some games are played again, with whatever was damaged.
            db.execute("DELETE FROM records WHERE job LIKE '%\"play\"%' AND key < '2'")
            db.commit()
        blobs, cache = Blobs(home / "blobs"), self.state / "cache"
        built = {it.artifact for it in records if isinstance(it, Built)}
        played = {name for it in records if isinstance(it, GameRecord) for name in it.outputs}
        paths = {
            "database": [home / "gatekeeper.sqlite"],
            "builds": map(blobs.path, built),
            "games": map(blobs.path, played),
            "sources, maps and evidence": map(blobs.path, {*blobs} - built - played),
            "modules": cache.glob("modules/*/*.cwasm"),
            "the rest of the cache": (it for it in cache.rglob("*") if "modules" not in it.parts),
        }[kind]
        return sorted(
            it for it in paths if it.is_file() and not it.is_symlink() and it.stat().st_size
        )


KINDS = (
    "database",
    "builds",
    "games",
    "sources, maps and evidence",
    "modules",
    "the rest of the cache",
)
DAMAGES = zero_a_sector, flip_a_bit, cut_short


@pytest.fixture(scope="module")
def judged(tmp_path_factory, cache, game):
    game.build({"bot.toml": BOT_TOML.encode(), "main.c": b"int main(void) {}"})
    return Judged(tmp_path_factory.mktemp("damage"), cache)


IN_TURN = [
    pytest.param(
        [kind], damage, seed, marks=pytest.mark.faults, id=f"{kind}-{damage.__name__}-{seed}"
    )
    for kind in KINDS
    for damage in DAMAGES
    for seed in range(10 if kind == "database" else 1)
]


@pytest.mark.proofs
@pytest.mark.parametrize(
    ("kinds", "damage", "seed"),
    [(KINDS[:1], zero_a_sector, 0), (KINDS[1:], zero_a_sector, 0), *IN_TURN],
)
def test_damage_gives_the_right_verdict_or_a_plain_error(judged, kinds, damage, seed):
    judged.reset()
    dice = random.Random(seed)
    for files in [judged.files(kind) for kind in kinds]:
        assert files
        for file in files:
            file.write_bytes(damage(file.read_bytes(), dice))
    report = judged.check()
    if said := report.get("error") or (report["verdict"] == "error" and report["reason"]):
        assert "crashed" not in said and "Traceback" not in said
        if "database" in kinds:
            return
        report = judged.check()
    assert (report["verdict"], report["reason"]) == ("pass", judged.right["reason"])
    assert report["attempt"]["number"] == 1
