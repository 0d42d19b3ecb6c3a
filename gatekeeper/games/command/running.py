"""Running a game's commands: each in a fresh folder, under limits, and with nothing left behind."""

import errno
import json
import os
import posixpath
import shlex
import shutil
import tarfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gatekeeper.errors import MachineFault
from gatekeeper.games.access import Access
from gatekeeper.games.bots import Files
from gatekeeper.games.cache import made
from gatekeeper.games.command import shell
from gatekeeper.games.command.definition import JOB_FOLDER, PLACEHOLDER, Definition, Limits
from gatekeeper.games.command.engine import Engine
from gatekeeper.games.command.files import fetch, place
from gatekeeper.games.command.shell import READY, ConfinedShell, OpenShell, Shell

NOT_FOUND = 127
"""A shell's status for a program that it cannot find."""
MAX_LINKS = 40
CONFINED = (
    "It ran confined, with no network or home folder. If it needs either, name what it reads under "
    "`game.reads`, or set GATEKEEPER_CONFINE=false."
)


@dataclass(frozen=True)
class CommandFolder:
    """The game's files at their paths in the repository, and one command's inputs and outputs."""

    shell: Shell
    what: str
    limits: Limits
    remark: str = ""
    """Every error of the command ends with it."""
    engine: Engine | None = None
    """With an engine, the command is sent to it rather than started."""

    def path(self, name: str) -> Path:
        return self.shell.folder / JOB_FOLDER / name

    def put(self, inputs: Files) -> None:
        place(self.shell.folder, {f"{JOB_FOLDER}/{name}": it for name, it in inputs.items()})

    def run(self, template: Sequence[str], words: Mapping[str, str] = {}) -> int:
        """Returns the exit status. Any placeholder that is not in `words` stands for a path.

        The paths are relative, so that none of this folder's name ends up in an artifact.
        """
        arguments = [
            PLACEHOLDER.sub(lambda found: words.get(found[1], f"{JOB_FOLDER}/{found[1]}"), word)
            for word in template
        ]
        line = json.dumps(arguments) if self.engine else _shell_line(arguments)
        answer = self.ask(line)
        # Nothing may still be writing while the outputs are read.
        if not (self.engine and self.engine.is_idle):
            self.shell.stop()
        if self.engine and isinstance(answer, int):
            raise self.fault(f"lost its engine, which ended with status {answer}")
        try:
            return int(answer)
        except ValueError:
            raise self.fault(f"got {answer!r} from its engine, and not an exit status") from None

    def ask(self, line: str) -> str | int:
        with self._blamed():
            return self.shell.ask(line, self.limits)

    def read(self, name: str) -> bytes | None:
        """Returns a file that the command wrote, if it wrote one."""
        return self._read(name, [name]).get(name)

    def read_folder(self, name: str) -> Files:
        top = self.resolved(name)
        names = [
            Path(folder, file).relative_to(top).as_posix()
            for folder, _, files in os.walk(top)
            for file in files
        ]
        found = self._read(name, [f"{name}/{inner}" for inner in names])
        return {path.removeprefix(f"{name}/"): contents for path, contents in found.items()}

    def resolved(self, name: str) -> Path:
        """Follows links within the folder only, since we can read what the command cannot."""
        parts, done, links = [JOB_FOLDER, *name.split("/")], ".", 0
        while parts:
            step = posixpath.normpath(posixpath.join(done, parts.pop(0)))
            if step == "." or not (self.shell.folder / step).is_symlink():
                done = step
            else:
                target = (self.shell.folder / step).readlink()
                parts, links = [*target.parts, *parts], links + 1
            if done == ".." or done.startswith("/") or links > MAX_LINKS:
                raise self.fault(f"left {name} as a link that leads out of its folder. Copy it")
        return self.shell.folder / done

    @property
    def printed(self) -> str:
        return self.shell.printed

    @property
    def log(self) -> str:
        return "\n\n".join(filter(None, [self.printed, self.remark]))

    def fault(self, problem: str, written: bytes = b"") -> MachineFault:
        output = {"wrote": shell.text(written[: shell.SHOWN_BYTES]), "printed": self.printed}
        evidence = [f"It {how}:\n{text}" for how, text in output.items() if text]
        parts = f"the {self.what} command {problem}", *evidence, self.remark
        return MachineFault("\n\n".join(filter(None, parts)))

    def failure(self, status: int) -> MachineFault:
        advice = (
            ", so a program was not found. Install it, list it under `game.files`, "
            "or name its folder under `game.reads`"
        )
        return self.fault(f"ended with status {status}{advice * (status == NOT_FOUND)}")

    def _read(self, placeholder: str, names: Sequence[str]) -> dict[str, bytes]:
        paths = {name: path for name in names if (path := self.resolved(name)).is_file()}
        top, sizes = self.shell.folder, {name: it.stat().st_size for name, it in paths.items()}
        with self._blamed():
            shell.limit_output(sum(sizes.values()), f"{{{placeholder}}}", self.limits)
        return {it: fetch(top, str(paths[it].relative_to(top)), sizes[it]) for it in paths}

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except MachineFault as error:
            raise type(error)(str(self.fault(str(error)))) from None


class Runner:
    """Runs one game's commands, as far as this machine's access allows."""

    def __init__(self, definition: Definition, name: str, access: Access):
        self._files, self._rules = definition.files, definition.rules
        self._name = name
        self._access = access
        self._build_remark = "" if access.unconfined else CONFINED
        self._engine: Engine | None = None
        self._engine_life = ExitStack()
        weakref.finalize(self, self._engine_life.close)

    @contextmanager
    def folder(self, what: str, inputs: Files, remark: str = "") -> Iterator[CommandFolder]:
        """The folder is fresh each time, so nothing that one bot leaves in it meets the next."""
        with self._shell(what, fixed={}) as fresh:
            job = CommandFolder(fresh, what, self._rules.limits, remark)
            with _filling(job):
                place(fresh.folder, self._files)
                job.put(inputs)
            yield job

    @contextmanager
    def build_folder(self, inputs: Files) -> Iterator[CommandFolder]:
        """A build gets a copy of the cache, so no bot's code can alter what another build reads."""
        kept = self._rules.cache and made(self._access.cache, f"builds/{self._name}", self._fill)
        with self.folder("build", inputs, self._build_remark) as job, ExitStack() as opened:
            with _filling(job):
                for name in "artifact", "cache":
                    job.path(name).mkdir()
                if kept:
                    archive = opened.enter_context(tarfile.open(kept))
                    # We made the archive ourselves, and a cache's links and modes must survive.
                    archive.extraction_filter = lambda member, _: member
                    archive.extractall(job.path("cache"))
            yield job

    @contextmanager
    def play_folder(self, inputs: Files, remark: str) -> Iterator[CommandFolder]:
        """An engine that a game has left anything in is replaced before the next game."""
        if not self._rules.engine:
            with self.folder("play", inputs, remark) as job:
                yield job
            return
        engine, self._engine = self._engine, None
        try:
            if not (engine and engine.tidy()):
                engine = self._start_engine()
            job = CommandFolder(engine.shell, "play", self._rules.limits, remark, engine)
            with _filling(job):
                job.put(inputs)
            yield job
        except BaseException:
            self._engine_life.close()
            raise
        self._engine = engine

    def _start_engine(self) -> Engine:
        self._engine_life.close()
        engine = Engine(self._engine_life.enter_context(self._shell("engine", self._files)))
        job = CommandFolder(engine.shell, "engine", self._rules.limits)
        answer = job.ask(_shell_line(self._rules.engine, "3<&0"))
        if isinstance(answer, int):
            raise job.failure(answer)
        if answer != READY:
            raise job.fault(f"wrote {answer!r} to descriptor 3, and not '{READY}'")
        engine.note_processes()
        if not engine.tidy():
            raise job.fault(f"altered its folder, or did not wait for a game after '{READY}'")
        return engine

    def _fill(self, entry: Path) -> None:
        with self.folder("cache", {}, self._build_remark) as job:
            job.path("cache").mkdir()
            if status := job.run(self._rules.cache):
                raise job.failure(status)
            with tarfile.open(entry, "w") as archive:

                def fitting(member: tarfile.TarInfo) -> tarfile.TarInfo:
                    """A file with holes takes no memory, but its copy would fill the disk."""
                    if archive.offset + member.size > job.limits.memory:
                        raise job.fault(str(shell.over_memory(job.limits)))
                    return member

                archive.add(job.resolved("cache"), ".", filter=fitting)

    def _shell(self, what: str, fixed: Files) -> Shell:
        access, readable = self._access, self._readable
        hidden = [*access.state, access.temporary, access.home.resolve()]
        with ExitStack() as unless_started:
            fresh: OpenShell | ConfinedShell
            try:
                if access.unconfined:
                    fresh = unless_started.enter_context(OpenShell())
                    fresh.start(fixed)
                else:
                    fresh = unless_started.enter_context(ConfinedShell())
                    fresh.start(fixed, readable, hidden, self._rules.limits.memory)
                (fresh.folder / shell.HOME).mkdir(parents=True)
            except OSError as error:
                raise MachineFault(f"the {what} command could not be started: {error}") from error
            unless_started.pop_all()
        return fresh

    @cached_property
    def _readable(self) -> list[Path]:
        rules = self._rules
        names = [it[0] for it in (rules.build, rules.play, rules.engine, rules.cache) if it]
        found = [Path(path) for path in map(shutil.which, names) if path and path.startswith("/")]
        readable = self._access.readable(rules.reads, found)
        if (held := self._access.fingerprint(rules.reads)) and held != rules.reads_hash:
            raise MachineFault("what `game.reads` names has changed since this run began")
        return readable


def _shell_line(arguments: Sequence[str], redirection: str = "") -> str:
    """The shell only starts the program and waits for it. Every argument is quoted."""
    return f"(exec {shlex.join(arguments)} {redirection} </dev/null); exit"


@contextmanager
def _filling(job: CommandFolder) -> Iterator[None]:
    """A confined folder is no larger than the limit on memory."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOSPC and isinstance(job.shell, ConfinedShell):
            raise job.fault(str(shell.over_memory(job.limits))) from error
        raise
