"""One command or request, and what it costs.

Each runs in a process of its own, forked from one that has done the imports. So nothing is cached
from an earlier case, and no start-up hides how the work grows.
"""

import os
import resource
import shlex
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import httpx

from gatekeeper.cli.main import main
from tests.service.deployment import free_port

TOKEN = "the token of the benchmark"
FLAT, LINEAR, SQUARE = 0, 1, 2
"""The power of the input's size by which a job grows."""
VERDICT_CODES = 0, 1, 3


@dataclass
class Cost:
    seconds: float = 0
    """Of the processor, child processes included."""
    mebibytes: float = 0
    """What it added to its own process's peak."""


@contextmanager
def metered():
    def used():
        own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(own[:2]) + sum(children[:2]), own.ru_maxrss / 1024

    cost, before = Cost(), used()
    yield cost
    cost.seconds, cost.mebibytes = (b - a for a, b in zip(before, used(), strict=True))


@dataclass(frozen=True)
class Case:
    line: str
    power: int = LINEAR
    remark: str = ""
    most_seconds: float | None = None


class Command(Case):
    def measure(self):
        with metered() as cost:
            _run(self.line)
        return cost


class Serve(Case):
    """It starts, answers once and stops."""

    def measure(self):
        with metered() as cost:
            _while_serving(lambda client: None)
        return cost


@dataclass(frozen=True)
class Request(Case):
    """The first of its kind since the service started. Its line is a method and an address."""

    body: bytes = b""
    headers: dict = field(default_factory=dict)
    after: tuple["Request", ...] = ()
    """What has been asked before, untimed."""

    def measure(self):
        return _while_serving(self._measure)

    def _measure(self, client):
        for earlier in self.after:
            earlier._send(client)
        _await_quiet()
        with metered() as cost:
            self._send(client)
        return cost

    def _send(self, client):
        answer = client.request(*self.line.split(), content=self.body, headers=self.headers)
        assert not answer.is_error, f"{answer.status_code}: {answer.text[-500:]}"


def _run(line):
    sys.argv = ["gatekeeper", *shlex.split(line)]
    try:
        main()
    except SystemExit as leaving:
        assert leaving.code in VERDICT_CODES, f"exit code {leaving.code}"


def _while_serving(visit):
    """`gatekeeper serve` needs the main thread, so its visitor gets another."""
    port, stopped = free_port(), threading.Event()
    headers = {"Authorization": f"Bearer {TOKEN}"}

    def visit_when_ready(client):
        while not stopped.wait(0.02):
            with suppress(httpx.ConnectError):
                client.get("/health").raise_for_status()
                try:
                    return visit(client)
                finally:
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)
        return None

    with (
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=600) as client,
        ThreadPoolExecutor(1) as visitor,
    ):
        visited = visitor.submit(visit_when_ready, client)
        try:
            _run(f"serve --port {port} --jobs 1")
        finally:
            stopped.set()
        return visited.result()


def _await_quiet():
    """The service's own start must not be charged to a request."""
    busy = True
    while busy:
        before = time.process_time()
        time.sleep(0.02)
        busy = time.process_time() - before > 0.004


def measure_here(case, folder, variables, log):
    """It takes over the process."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    with log.open("w") as output:
        for stream in sys.stdout, sys.stderr:
            os.dup2(output.fileno(), stream.fileno())
        return case.measure()
