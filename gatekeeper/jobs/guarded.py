"""A long-lived child process under limits of time and memory, with no secrets in reach."""

import math
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from gatekeeper import disk
from gatekeeper.errors import MachineFault
from gatekeeper.games.access import Access
from gatekeeper.games.bots import BadBot
from gatekeeper.games.compiler_limits import passed_limit
from gatekeeper.games.jobs import Broken, Build, Job, Record
from gatekeeper.interpreter import this_python
from gatekeeper.values import Value

GIB = 2**30
WATCH_SECONDS = 0.25


@dataclass(frozen=True)
class JobLimits:
    cpu_seconds: float
    """Processor time is limited, so that a job which fits an idle machine also fits a busy one."""
    wall_seconds: float
    memory: int


BUILD_LIMITS = JobLimits(cpu_seconds=900, wall_seconds=1800, memory=5 * GIB)
"""These allow for the first build on a machine, which also compiles the compiler."""
GAME_LIMITS = JobLimits(cpu_seconds=2 * 3600, wall_seconds=4 * 3600, memory=7 * GIB)
"""128 dragons that use all of their memory hold 6 GiB."""
MEMORY_PER_JOB = 2 * GIB
CGROUP = Path("/sys/fs/cgroup")


class Withdrawn(Exception):
    """Nobody wants the job any more."""


class Reply(Value):
    """A job's record, or the machine fault that kept it from having one."""

    record: Record | None = None
    fault: str | None = None


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    memory = min(psutil.virtual_memory().total, _quota("memory.max"))
    return max(1, int(min(cores, _quota("cpu.max") + 0.5, memory // MEMORY_PER_JOB)))


def _quota(name: str) -> float:
    """Read a container's limit. Its file holds "max" or an amount, and for CPUs then a period."""
    with suppress(OSError, ValueError):
        amount, *period = map(int, (CGROUP / name).read_text().split())
        return amount / math.prod(period)
    return math.inf


class GuardedProcess:
    """Runs one job at a time. The process starts on demand, and is replaced after any trouble."""

    def __init__(self, blobs: Path, cache: Path, access: Access | None = None):
        """Without `access`, it refuses to run a policy's commands."""
        self._arguments = [str(blobs), str(cache), access.model_dump_json() if access else ""]
        self._env = {"PYTHONUTF8": "1", "OPENBLAS_NUM_THREADS": "1", **this_python()}
        if access:
            self._env["PATH"] = os.pathsep.join(map(os.path.abspath, os.get_exec_path()))
        self._child: _Child | None = None

    def run(self, job: Job, wanted: Callable[[], bool], limits: JobLimits | None = None) -> Record:
        """Do one job. Raises MachineFault, or Withdrawn once `wanted` returns False."""
        limits = limits or (BUILD_LIMITS if isinstance(job, Build) else GAME_LIMITS)
        try:
            self._child = self._child or _Child(self._arguments, self._env)
            reply = self._child.ask(job, wanted, limits)
            if reply.record is None:
                raise MachineFault(reply.fault)
        except BadBot as error:
            self.close()
            return Broken.by(error)
        except (OSError, psutil.Error) as error:
            self.close()
            raise MachineFault(f"the {job.kind} process was lost: {error}") from error
        except BaseException:
            self.close()
            raise
        return reply.record

    def close(self) -> None:
        if self._child:
            self._child.close()
            self._child = None


class _Child:
    def __init__(self, arguments: list[str], env: dict[str, str]):
        self._resources = ExitStack()
        folder = self._resources.enter_context(disk.scratch())
        self._log = self._resources.enter_context((folder / "log").open("ab+"))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gatekeeper.jobs.child", folder, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=folder,
            env={"HOME": str(folder), "TMPDIR": str(folder), **env},
            # Ctrl-C is for the parent, which then ends its children in good order.
            start_new_session=True,
        )
        self._usage = psutil.Process(self._process.pid)
        assert self._process.stdin
        assert self._process.stdout
        self._jobs: IO[bytes] = self._process.stdin
        self._replies: IO[bytes] = self._process.stdout
        self._poll = select.poll()
        self._poll.register(self._replies)

    def ask(self, job: Job, wanted: Callable[[], bool], limits: JobLimits) -> Reply:
        started, cpu_before = time.monotonic(), self._cpu_seconds()
        self._log.truncate(0)
        self._jobs.write(job.model_dump_json().encode() + b"\n")
        self._jobs.flush()
        while not self._poll.poll(1000 * WATCH_SECONDS):
            if not wanted():
                raise Withdrawn
            if self._cpu_seconds() - cpu_before > limits.cpu_seconds:
                raise MachineFault(f"the {job.kind} took over {limits.cpu_seconds:g} s of CPU")
            if time.monotonic() - started > limits.wall_seconds:
                raise MachineFault(f"the {job.kind} took over {limits.wall_seconds:g} s")
            if self._usage.memory_info().rss > limits.memory:
                raise MachineFault(f"the {job.kind} used over {limits.memory / GIB:g} GiB")
        line = self._replies.readline()
        if not line.endswith(b"\n"):
            if refused := passed_limit(status := self._process.wait()):
                raise refused
            self._log.seek(0)
            said = self._log.read()[-500:].decode(errors="replace").strip()
            raise MachineFault(f"the {job.kind} process ended with {status}\n\n{said}".strip())
        return Reply.model_validate_json(line)

    def _cpu_seconds(self) -> float:
        return sum(self._usage.cpu_times()[:2])

    def close(self) -> None:
        # An unconfined command may have left the process group that ends with its parent.
        with suppress(psutil.Error):
            for descendant in self._usage.children(recursive=True):
                with suppress(psutil.Error):
                    descendant.kill()
        self._process.kill()
        with suppress(BrokenPipeError), self._process:
            self._resources.close()
