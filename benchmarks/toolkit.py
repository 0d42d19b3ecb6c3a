"""The slow side of every comparison: one `unswbc run --sandbox` process a game."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from gatekeeper.games.bots import unpack
from gatekeeper.games.play import Setup
from gatekeeper.settings import Settings


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def play(setup: Setup) -> tuple[float, bytes]:
    """CPU seconds, and the replay. The bots come built, and the toolkit keeps its caches."""
    quiet = {"UNSWBC_NO_UPDATE": "1", "UNSWBC_NO_VSCODE": "1"}
    environment = {**os.environ, **quiet, "XDG_CACHE_HOME": str(Settings().cache / "benchmark")}
    with TemporaryDirectory() as folder:
        for label, artifact in zip(setup.labels, setup.artifacts, strict=True):
            files = {"main.wasm": artifact} if artifact.startswith(b"\0asm") else unpack(artifact)
            Path(folder, label).mkdir(exist_ok=True)
            for name, contents in files.items():
                Path(folder, label, name).write_bytes(contents)
        Path(folder, "board.map").write_text(setup.map_text)
        command = [sys.executable, "-m", "unswbc.cli", "run", "--sandbox", "board.map"]
        command += [*setup.labels, "--seed", str(setup.seed), "-o", "game.replay"]
        started = children_seconds()
        subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
        return children_seconds() - started, Path(folder, "game.replay").read_bytes()
