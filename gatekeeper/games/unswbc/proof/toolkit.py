"""The toolkit's own runner, with its per-turn figures recorded."""

import contextlib
import functools
import io
import os
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import wasmtime
from unswbc import cli, engine, run, sandbox, turn

from gatekeeper.errors import MachineFault
from gatekeeper.games.bots import unpack
from gatekeeper.games.play import Setup, Side, Turn
from gatekeeper.games.unswbc.host import modules

PATIENCE_SECONDS = 60

_engine = functools.cache(engine.EngineModule)


@dataclass
class Reference:
    replay: bytes = b""
    result: tuple[str | None, int] | None = None
    """The winner, and how many rounds were played."""
    turns: list[Turn] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    restarts: int = 0


def play(setup: Setup, cache: Path) -> Reference:
    """Plays a game as `unswbc run --sandbox` does, with the setup's labels as the bots' names."""
    reference = Reference()
    referee = _engine()
    run_match = referee.run

    def noting_the_result(*arguments: Any, **options: Any) -> engine.MatchResult:
        result = run_match(*arguments, **options)
        reference.result = result.winner, result.rounds + 1
        return result

    modules.use_for_toolkit(cache)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        # One spare process a team, where the toolkit would boot several that no dragon needs.
        mock.patch.dict(os.environ, XDG_CACHE_HOME=folder, UNSWBC_WARM="1"),
        mock.patch.object(sandbox, "SandboxBot", _recording(reference)),
        mock.patch.object(run, "EngineModule", lambda: referee),
        mock.patch.object(referee, "run", noting_the_result),
        mock.patch.object(turn, "WALL_LIMIT_S", PATIENCE_SECONDS),
        _no_thread_left(),
    ):
        Path("board.map").write_text(setup.map_text)
        for label, artifact in zip(setup.labels, setup.artifacts, strict=True):
            _write(Path(label), artifact)
        arguments = ["board.map", *setup.labels, "--seed", str(setup.seed), "-o", "game.replay"]
        # Not cli.main, which also installs an editor extension and looks for updates.
        if code := cli._run(["run", "--sandbox", *arguments]):
            raise MachineFault(f"`unswbc run` ended with {code}")
        reference.replay = Path("game.replay").read_bytes()
    return reference


@contextlib.contextmanager
def _no_thread_left() -> Iterator[None]:
    """Waits for the threads of the toolkit's dragons, which exit after the game.

    wasmtime passes a callback's exception through one global, where our next game would find it.
    """
    before = set(threading.enumerate())
    yield
    while left := set(threading.enumerate()) - before:
        for thread in left:
            # One that is still starting cannot be joined, and is met again on the next round.
            with contextlib.suppress(RuntimeError):
                thread.join(PATIENCE_SECONDS)
                if thread.is_alive():
                    raise MachineFault("a dragon of the toolkit's did not exit after its game")
    wasmtime._func.LAST_EXCEPTION = None


def _write(folder: Path, artifact: bytes) -> None:
    files = {"main.wasm": artifact} if artifact.startswith(b"\0asm") else unpack(artifact)
    for path, contents in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(contents)


def _recording(reference: Reference) -> type[sandbox.SandboxBot]:
    class Recorded(sandbox.SandboxBot):
        starts = 0

        def start(self) -> None:
            # The toolkit races a new process to its first read. Let the process win, as it does
            # whenever a spare was ready in time.
            spare = self._pool.ready.get(timeout=PATIENCE_SECONDS)
            _, stdin, stdout, _ = spare
            with stdin.cv:
                stdin.cv.wait_for(lambda: stdin.parks or stdout.closed, PATIENCE_SECONDS)
            self._pool.ready.queue.appendleft(spare)
            super().start()
            reference.restarts += self.starts > 0
            self.starts += 1

        def ask(self, block: bytes) -> bytes:
            reply: bytes = super().ask(block)
            side: Side = "B" if self._pool.key.endswith("b") else "A"
            number = int(block.split()[1])
            reference.turns.append(Turn(side, number, int(self._name), *self.live))
            if self.error:
                reference.errors.append(self.error)
            return reply

    return Recorded
