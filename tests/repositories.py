"""Real Git repositories around a tiny bot, and the real command to run in them."""

import copy
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from gatekeeper.arena.schedules import SEED_SECRET
from gatekeeper.store import tables
from gatekeeper.store.store import Store

BOT_TOML = '[project]\nlanguage = "c"\ninclude = ["*.c", "*.h"]\n'
POLICY = """\
version: 1
bot: bot
maps: [maps/*.map]
opponents:
  panel: [sparring]
equivalence: {twins: 8}
census:
  confirm: {twins: 80}
  rules:
    - improves: target
    - no_worse: {metric: score, by: 100 elo}
"""
GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_SYSTEM": os.devnull,
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}


def params(**values):
    """HUNGRY=1 is a real gain in pearls_by_100, and CAUTION=8 a clear loss of score."""
    defaults = {"CAUTION": 200, "HUNGRY": 0, "AVOID_TRAPS": 0, "CRASH_IN_ROUND": 0}
    return "".join(f"#define {name} {value}\n" for name, value in (defaults | values).items())


def walker(folder="bot", **values):
    return {
        f"{folder}/bot.toml": BOT_TOML,
        f"{folder}/main.c": Path(__file__).with_name("walker.c").read_text(),
        f"{folder}/params.h": params(**values),
    }


def small_map(side):
    """An open square with a few pearls, on which a game takes milliseconds."""
    beds = [f"TILE {x} {y} 10 200" for y in range(side) for x in range(side)]
    last = side - 1
    lines = [f"MAP {side} {side}", "SYMMETRY xy", f"TILE_COUNT {len(beds)}", *beds, "EDGE_COUNT 0"]
    lines += ["DRAGON_COUNT 2", "DRAGON 0 3 2 2 1 2 0 2"]
    lines += [f"DRAGON 1 3 {last - 2} {last - 2} {last - 1} {last - 2} {last} {last - 2}"]
    return "\n".join(lines) + "\n"


def baseline_files():
    return {
        **walker(),
        **walker("sparring", AVOID_TRAPS=1),
        "maps/ten.map": small_map(10),
        "maps/twelve.map": small_map(12),
        ".gatekeeper/policy.yaml": POLICY,
    }


GAIN = {
    "bot/params.h": params(HUNGRY=1),
    ".gatekeeper/changes/hungry.yaml": "switch: HUNGRY\ntarget: pearls_by_100\n",
}
HARM = {"bot/params.h": params(CAUTION=8), ".gatekeeper/changes/bold.yaml": "kind: fix\n"}
LEAK = {**GAIN, "bot/params.h": params(HUNGRY=1, AVOID_TRAPS=1)}


class Repo:
    def __init__(self, path, files=None):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit(baseline_files() if files is None else files)

    def copy(self, path):
        other = copy.copy(self)
        other.path = shutil.copytree(self.path, path)
        return other

    def git(self, *arguments):
        env = {**os.environ, **GIT_ENV}
        return subprocess.check_output(["git", *arguments], cwd=self.path, env=env).decode().strip()

    def write(self, files):
        """None deletes a file."""
        for name, contents in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if contents is None:
                path.unlink()
            else:
                path.write_bytes(contents.encode() if isinstance(contents, str) else contents)

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Change the bot")
        return self.git("rev-parse", "HEAD")

    def branch(self, name, files, start="main"):
        self.git("switch", "--quiet", "--create", name, start)
        return self.commit(files)


def fix_seeds(store):
    """Unless it has its secret already. With a random one, a test could fail by chance."""
    store.insert_once(tables.secrets, name=SEED_SECRET, value="the usual seeds")


class Gatekeeper:
    """The command line, with a home of its own."""

    def __init__(self, home):
        self.home = Path(home)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GATEKEEPER_")}
        cache = {k: v for k, v in os.environ.items() if k == "GATEKEEPER_CACHE"}
        self.env = {**inherited, **cache, **GIT_ENV, "GATEKEEPER_HOME": str(home)}

    def start(self, folder, *arguments):
        if arguments[0] in ("check", "sweep", "tune"):
            store = Store.open(self.home)
            fix_seeds(store)
            store.db.dispose()
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "gatekeeper", *map(str, arguments)],
            cwd=folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, folder, *arguments):
        process = self.start(folder, *arguments)
        out, err = process.communicate(timeout=900)
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def json(self, folder, *arguments):
        done = self.run(folder, *arguments, "--json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)
