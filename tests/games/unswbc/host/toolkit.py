"""The toolkit's own runner, with its per-turn figures recorded."""

import contextlib
import functools
import io
import os
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import wasmtime
from unswbc import cli, engine, run, sandbox, turn

from gatekeeper.games.bots import unpack
from gatekeeper.games.play import Setup, Turn
from gatekeeper.games.unswbc.host import modules

_engine = functools.cache(engine.EngineModule)


@dataclass
class Reference:
    replay: bytes
    turns: list[Turn]
    errors: list[str]
    restarts: int


def play(setup: Setup, cache: Path) -> Reference:
    """`unswbc run --sandbox` on bots named by the setup's labels."""
    reference = Reference(b"", [], [], 0)
    modules.use_for_toolkit(cache)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        # One spare process a team, where the toolkit would boot several that no dragon needs.
        mock.patch.dict(os.environ, XDG_CACHE_HOME=folder, UNSWBC_WARM="1"),
        mock.patch.object(sandbox, "SandboxBot", _recording(reference)),
        mock.patch.object(run, "EngineModule", _engine),
        mock.patch.object(turn, "WALL_LIMIT_S", 60),
        _no_thread_left(),
    ):
        Path("board.map").write_text(setup.map_text)
        for label, artifact in zip(setup.labels, setup.artifacts, strict=True):
            _write(Path(label), artifact)
        arguments = ["board.map", *setup.labels, "--seed", str(setup.seed), "-o", "game.replay"]
        # Not cli.main, which also installs an editor extension and looks for updates.
        assert cli._run(["run", "--sandbox", *arguments]) == 0
        reference.replay = Path("game.replay").read_bytes()
    return reference


@contextlib.contextmanager
def _no_thread_left():
    """The toolkit's dragons exit after the game, each in its thread.

    wasmtime passes a callback's exception through one global, where our next game would find it.
    """
    before = set(threading.enumerate())
    yield
    while left := set(threading.enumerate()) - before:
        for thread in left:
            # One that is still starting cannot be joined, and is met again on the next round.
            with contextlib.suppress(RuntimeError):
                thread.join(60)
                assert not thread.is_alive()
    wasmtime._func.LAST_EXCEPTION = None


def _write(folder: Path, artifact: bytes) -> None:
    files = {"main.wasm": artifact} if artifact.startswith(b"\0asm") else unpack(artifact)
    for path, contents in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(contents)


def _recording(reference: Reference):
    class Recorded(sandbox.SandboxBot):
        starts = 0

        def start(self):
            # The toolkit races a new process to its first read. Let the process win, as it does
            # whenever a spare was ready in time.
            spare = self._pool.ready.get()
            _, stdin, stdout, _ = spare
            with stdin.cv:
                stdin.cv.wait_for(lambda: stdin.parks or stdout.closed)
            self._pool.ready.queue.appendleft(spare)
            super().start()
            reference.restarts += self.starts > 0
            self.starts += 1

        def ask(self, block):
            reply = super().ask(block)
            side, number = self._pool.key[-1].upper(), int(block.split()[1])
            reference.turns.append(Turn(side, number, int(self._name), *self.live))
            if self.error:
                reference.errors.append(self.error)
            return reply

    return Recorded
