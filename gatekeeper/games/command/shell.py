"""A shell that waits in a fresh folder for one command, and the processes that come of it.

The shell starts first and says that it is ready. That tells a failure of bubblewrap from a failure
of the command, and lets the command's inputs be put in a folder that exists only in the sandbox.
"""

import json
import os
import resource
import select
import shutil
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from gatekeeper.errors import MachineFault, TimedOut
from gatekeeper.games.bots import Files
from gatekeeper.games.command import bubblewrap
from gatekeeper.games.command.definition import JOB_FOLDER, Limits
from gatekeeper.games.command.files import place

HOME = f"{JOB_FOLDER}/home"
READY = "ready"
WATCH_SECONDS = 0.1
START_SECONDS = 60
SHOWN_BYTES = 3000
MAX_THREADS = 4096
BYTES_PER_FILE = 1024
"""About what the kernel keeps in memory for a file, even an empty one."""


class Shell(ExitStack, ABC):
    """Closing it ends every process that it started, and removes its folders."""

    folder: Path
    """The command's folder, by a path that works in our own process."""
    writable: Sequence[Path]

    def __init__(self) -> None:
        super().__init__()
        self.forget_output()

    @abstractmethod
    def processes(self) -> object:
        """A description of the living processes, which differs once one is added or altered."""

    @abstractmethod
    def stop(self) -> None:
        """End every process, and keep the folders."""

    @abstractmethod
    def _process_memory(self) -> int: ...

    def _file_memory(self) -> int:
        return 0

    def ask(self, line: str, limits: Limits) -> str | int:
        """Send a line. Returns the line that answers it, or the status with which the shell ended.

        Raises MachineFault, whose message continues "the command ...".
        """
        with suppress(ConnectionError):
            self._socket.sendall(f"{line}\n".encode())
        started = checked = time.monotonic()
        answer = b""
        while not answer.endswith(b"\n") and self._process.poll() is None:
            ready = dict(self._poll.poll(1000 * WATCH_SECONDS))
            self._read_output(limits)
            if self._socket.fileno() in ready:
                answer = (answer + self._receive())[-SHOWN_BYTES:]
            if (now := time.monotonic()) - started > limits.seconds:
                raise TimedOut(over(f"took over {limits.seconds:g} s", "seconds"))
            if now - checked >= WATCH_SECONDS:
                checked = now
                _limit_memory(self._process_memory() + self._file_memory(), limits)
        self._read_output(limits)
        # A command that filled its folder has failed for that reason, whatever its status.
        _limit_memory(self._file_memory(), limits)
        return text(answer) if answer.endswith(b"\n") else self._process.returncode

    @property
    def printed(self) -> str:
        """The end of what was written to standard output and error."""
        return text(self._printed)

    @property
    def is_silent(self) -> bool:
        """Whether the shell is alive, with no line waiting that nobody asked for."""
        return self._process.poll() is None and self._socket.fileno() not in dict(
            self._poll.poll(0)
        )

    def forget_output(self) -> None:
        self._printed, self._printed_bytes = b"", 0

    def _start(
        self, before: Sequence[str], folder: str, group: int = 0, descriptors: Sequence[int] = ()
    ) -> None:
        # A socket, unlike a pipe, cannot be opened again through /proc by another process.
        self._socket, theirs = socket.socketpair()
        self.enter_context(self._socket)
        home = f"{folder}/{HOME}"
        path = os.pathsep.join(os.get_exec_path())
        with theirs:
            self._process = subprocess.Popen(
                [*before, "/bin/sh", "-s"],
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                cwd="/" if before else folder,
                env={"PATH": path, "HOME": home, "TMPDIR": home, "LANG": "C.UTF-8"},
                process_group=group,
                pass_fds=descriptors,
            )
        self.enter_context(self._process)
        self.callback(self.stop)
        assert self._process.stdout
        self._output = self._process.stdout
        os.set_blocking(self._output.fileno(), False)
        self._poll = select.poll()
        for source in self._socket, self._output:
            self._poll.register(source, select.POLLIN)

    def _await_ready(self) -> None:
        limits = Limits(seconds=START_SECONDS, memory=2**40, output=2**20)
        if self.ask(f"echo {READY} >&0", limits) != READY:
            raise OSError(self.printed or "its shell ended at once")

    def _receive(self) -> bytes:
        with suppress(ConnectionError):
            if received := self._socket.recv(SHOWN_BYTES):
                return received
        # The shell has closed its end, so it is about to exit.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(WATCH_SECONDS)
        return b""

    def _read_output(self, limits: Limits) -> None:
        while chunk := self._output.read(2**16):
            self._printed = (self._printed + chunk)[-SHOWN_BYTES:]
            self._printed_bytes += len(chunk)
            limit_output(self._printed_bytes, "its standard output and error", limits)


class ConfinedShell(Shell):
    """It runs under bubblewrap. All that it can write is in memory, and counts as memory."""

    def __init__(self) -> None:
        super().__init__()
        self.writable = []
        self._first: psutil.Process | None = None
        self._proc: Path | None = None

    def start(
        self, fixed: Files, readable: Sequence[Path], hidden: Sequence[Path], size: int
    ) -> None:
        """The `fixed` files are in its folder, read-only. Raises OSError."""
        if not (program := shutil.which("bwrap")):
            raise OSError("bubblewrap is not installed")
        outside = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (outside / "fixed").mkdir()
        place(outside / "fixed", fixed)
        mounts = {top: outside / "fixed" / top for top in {Path(it).parts[0] for it in fixed}}
        (outside / "filter").write_bytes(bubblewrap.call_filter())
        with (outside / "filter").open("rb") as calls, (outside / "info").open("wb") as info:
            options = bubblewrap.options(readable, hidden, mounts, size)
            options += ["--seccomp", str(calls.fileno()), "--info-fd", str(info.fileno())]
            self._start([program, *options], bubblewrap.FOLDER, 0, [calls.fileno(), info.fileno()])
        self._await_ready()
        self._first = psutil.Process(json.loads((outside / "info").read_bytes())["child-pid"])
        most = min(MAX_THREADS, resource.getrlimit(resource.RLIMIT_NPROC)[0] % 2**64)
        self._first.rlimit(resource.RLIMIT_NPROC, (most, most))
        self._first.rlimit(resource.RLIMIT_CORE, (0, 0))
        self._proc, *self.writable = map(self._reach, ["/proc", *bubblewrap.WRITABLE])
        self.folder = self.writable[0]

    def processes(self) -> object:
        return {process.name: _settings(process) for process in self._listed()}

    def stop(self) -> None:
        # Bubblewrap exits only after the first process, which is the last in the namespace to end.
        with suppress(psutil.NoSuchProcess):
            (self._first or self._process).kill()
        self._process.wait()

    def _reach(self, inside: str) -> Path:
        """The open descriptor keeps the folder after the sandbox has gone."""
        assert self._first
        descriptor = os.open(f"/proc/{self._first.pid}/root{inside}", os.O_DIRECTORY)
        self.callback(os.close, descriptor)
        return Path(f"/proc/self/fd/{descriptor}")

    def _listed(self) -> Iterator[Path]:
        return (it for it in self._proc.iterdir() if it.name.isdigit()) if self._proc else iter(())

    def _process_memory(self) -> int:
        return sum(map(_resident_pages, self._listed())) * resource.getpagesize()

    def _file_memory(self) -> int:
        return sum(
            (it.f_blocks - it.f_bfree) * it.f_frsize + (it.f_files - it.f_ffree) * BYTES_PER_FILE
            for it in map(os.statvfs, self.writable)
        )


class OpenShell(Shell):
    """It is not confined. Its processes are known by their group, their parent or their HOME."""

    def start(self, fixed: Files) -> None:
        """Raises OSError."""
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.folder = Path(self.enter_context(scratch))
        self.writable = [self.folder]
        place(self.folder, fixed)
        # The group's leader kills it when our pipe closes, which happens even if we are killed.
        leader = ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"]
        self._group = self.enter_context(
            subprocess.Popen(leader, stdin=subprocess.PIPE, env={}, process_group=0)
        ).pid
        self._seen = set(psutil.pids())
        self._members: dict[int, psutil.Process] = {}
        self._start([], str(self.folder), self._group)
        self._await_ready()

    def processes(self) -> list[psutil.Process]:
        pids = set(psutil.pids())
        for pid in sorted(pids - self._seen):
            with suppress(OSError, psutil.Error):
                if self._is_member(process := psutil.Process(pid)):
                    self._members[pid] = process
        self._seen = pids
        self._members = {pid: it for pid, it in self._members.items() if pid in pids}
        return list(self._members.values())

    def stop(self) -> None:
        killed: set[psutil.Process] = set()
        while living := set(self.processes()) - killed:
            for process in living:
                with suppress(psutil.Error):
                    process.kill()
            killed |= living
        self._process.kill()
        self._process.wait()

    def _is_member(self, process: psutil.Process) -> bool:
        return (
            os.getpgid(process.pid) == self._group
            or process.ppid() in self._members
            or process.environ().get("HOME") == f"{self.folder}/{HOME}"
        )

    def _process_memory(self) -> int:
        total = 0
        for process in self.processes():
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total


def confinement_problem() -> str:
    """Why commands cannot be confined on this machine. It is empty if they can."""
    try:
        with ConfinedShell() as shell:
            shell.start({}, [], [], 2**20)
            place(shell.folder, {"probe": b""})
    except (OSError, psutil.Error, MachineFault) as error:
        if not shutil.which("bwrap"):
            return "bubblewrap is not installed"
        said = str(error).partition("\n")[0]
        return f"bubblewrap cannot run here ({said}). It needs version 0.8 and user namespaces"
    return ""


def text(output: bytes) -> str:
    return output.decode(errors="replace").strip()


def over(problem: str, key: str) -> str:
    return f"{problem}, which is `game.limits.{key}`"


def over_memory(limits: Limits) -> MachineFault:
    return MachineFault(over(f"used over {limits.memory / 2**20:g} MiB", "memory"))


def limit_output(size: int, where: str, limits: Limits) -> None:
    if size > limits.output:
        raise MachineFault(over(f"wrote over {limits.output:,} bytes to {where}", "output"))


def _limit_memory(size: int, limits: Limits) -> None:
    if size >= limits.memory:
        raise over_memory(limits)


def _resident_pages(process: Path) -> int:
    """A process whose first thread has ended shows its memory only under the other threads."""
    with suppress(OSError):
        for thread in (process / "task").iterdir():
            with suppress(OSError):
                if pages := int((thread / "statm").read_bytes().split()[1]):
                    return pages
    return 0


def _settings(process: Path) -> object:
    """What another process of the same user can alter, and a fork would inherit."""
    with suppress(OSError):
        stat = (process / "stat").read_bytes().rpartition(b")")[2].split()
        status = (process / "status").read_bytes()
        nice, scheduler = stat[16], stat[38]
        cores = status.partition(b"Cpus_allowed:")[2].split()[:1]
        return nice, scheduler, cores, (process / "limits").read_bytes()
    return None
