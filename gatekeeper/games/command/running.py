"""One run of a command: in a folder of its own, under limits, and with nothing left behind."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from gatekeeper.errors import MachineFault
from gatekeeper.games.bots import Files
from gatekeeper.games.command.definition import JOB_FOLDER, PLACEHOLDER, Definition, Limits

WATCH_SECONDS = 0.1
SHOWN_BYTES = 3000


@dataclass(frozen=True)
class CommandFolder:
    """The game's files at their paths in the repository, and one command's inputs and outputs."""

    folder: Path
    what: str
    limits: Limits

    def path(self, name: str) -> Path:
        return self.folder / JOB_FOLDER / name

    def run(self, template: Sequence[str], words: Mapping[str, str] = {}) -> int:
        """The exit status. Any placeholder that is not in `words` stands for a path.

        The paths are relative, so that none of this folder's name ends up in an artifact.
        """
        arguments = [
            PLACEHOLDER.sub(lambda found: words.get(found[1], f"{JOB_FOLDER}/{found[1]}"), word)
            for word in template
        ]
        home = str(self.path("home"))
        env = {"PATH": os.pathsep.join(os.get_exec_path()), "HOME": home, "TMPDIR": home}
        with _process_group() as group, self.path("log").open("wb") as log:
            try:
                process = subprocess.Popen(
                    arguments,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self.folder,
                    env={**env, "LANG": "C.UTF-8"},
                    process_group=group,
                )
            except OSError as error:
                raise self.fault(
                    f"cannot start '{arguments[0]}': {error.strerror}. "
                    "Install it, or list it under `game.files`"
                ) from error
            try:
                return self._watch(process, group)
            finally:
                process.kill()
                process.wait()

    def read(self, name: str) -> bytes | None:
        """A file that the command wrote."""
        if not self.path(name).is_file():
            return None
        self._limit_output(f"{{{name}}}", [self.path(name)])
        return self.path(name).read_bytes()

    def read_folder(self, name: str) -> Files:
        top = self.path(name)
        paths = [path for path in top.rglob("*") if path.is_file()]
        self._limit_output(f"{{{name}}}", paths)
        return {path.relative_to(top).as_posix(): path.read_bytes() for path in paths}

    @property
    def printed(self) -> str:
        """The end of it."""
        with self.path("log").open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - SHOWN_BYTES))
            return _text(log.read(SHOWN_BYTES))

    def fault(self, problem: str, written: bytes = b"") -> MachineFault:
        output = {"wrote": _text(written[:SHOWN_BYTES]), "printed": self.printed}
        evidence = [f"It {how}:\n{text}" for how, text in output.items() if text]
        return MachineFault("\n\n".join([f"the {self.what} command {problem}", *evidence]))

    def _watch(self, process: subprocess.Popen[bytes], group: int) -> int:
        deadline = time.monotonic() + self.limits.seconds
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(WATCH_SECONDS)
            self._limit_output("its standard output and error", [self.path("log")])
            if process.returncode is not None:
                return process.returncode
            if time.monotonic() > deadline:
                raise self._over(f"took over {self.limits.seconds:g} s", "seconds")
            if _memory(group) > self.limits.memory:
                raise self._over(f"used over {self.limits.memory / 2**20:g} MiB", "memory")

    def _limit_output(self, where: str, paths: Sequence[Path]) -> None:
        if sum(path.stat().st_size for path in paths) > self.limits.output:
            raise self._over(f"wrote over {self.limits.output:,} bytes to {where}", "output")

    def _over(self, problem: str, key: str) -> MachineFault:
        return self.fault(f"{problem}, which is `game.limits.{key}`")


@contextmanager
def command_folder(definition: Definition, what: str, inputs: Files) -> Iterator[CommandFolder]:
    """Fresh each time, so that nothing that one bot leaves in it meets the next."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        placed = {f"{JOB_FOLDER}/{name}": contents for name, contents in inputs.items()}
        for name, contents in {**definition.files, **placed}.items():
            path = Path(scratch, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)
            # Files travel without their modes, and any of them may be a program.
            path.chmod(0o700)
        Path(scratch, JOB_FOLDER, "home").mkdir()
        yield CommandFolder(Path(scratch), what, definition.rules.limits)


@contextmanager
def _process_group() -> Iterator[int]:
    """Its leader kills it when our pipe closes, which happens even if we are killed first."""
    leader = ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"]
    with subprocess.Popen(leader, stdin=subprocess.PIPE, env={}, process_group=0) as process:
        yield process.pid


def _text(output: bytes) -> str:
    return output.decode(errors="replace").strip()


def _memory(group: int) -> int:
    total = 0
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group:
                total += psutil.Process(pid).memory_info().rss
    return total
