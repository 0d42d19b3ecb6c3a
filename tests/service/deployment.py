"""The service, Redis and workers as real processes, around the GitHub stand-in."""

import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil
import redis
import sqlalchemy as sa
from pydantic import SecretStr

from gatekeeper.arena.schedules import SEED_SECRET
from gatekeeper.demo.standin.api import stand_in
from gatekeeper.settings import variable
from gatekeeper.store import tables
from gatekeeper.store.store import Store
from tests.repositories import Gatekeeper

TOKEN = "the-token-of-the-workers"
PATIENCE_SECONDS = 600
"""A first build also prepares the compiler."""


def until(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def concluded(repository, sha, count=1, name="gatekeeper"):
    """The newest check run on a commit, once there are so many and it is complete."""

    def newest():
        runs = repository.checks_on(sha, name)
        return len(runs) >= count and runs[-1]["conclusion"] and runs[-1]

    return until(newest, f"check {count} named {name}")


def tables_of(check):
    """Every number of every table that a check shows."""
    shown = f"{check['output']['summary']}\n{check['output'].get('text', '')}"
    return [line for line in shown.splitlines() if line.startswith("|")]


def share_seeds(home, database_url=None):
    """Stores with one secret play the same games."""
    store = Store.open(home, database_url)
    store.insert_once(tables.secrets, name=SEED_SECRET, value="the seeds of the tests")
    return store


def count(store, table, *conditions):
    with store.db.connect() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions))


def free_port():
    """Below those that the system hands out, since a restarted service needs its own again."""
    while True:
        port = 10_000 + secrets.randbelow(22_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def program(name):
    tools = Path(__file__).parents[2] / ".tools" / "bin"
    found = shutil.which(name, path=tools) or shutil.which(name)
    assert found, f"{name} is not on PATH. The make targets install it."
    return found


def kill(process):
    """With everything that it has started, as a power cut would."""
    if process.poll() is None:
        parent = psutil.Process(process.pid)
        for member in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Redis:
    def __init__(self, folder, host="127.0.0.1"):
        self._folder, self._host, self.port = folder, host, free_port()
        self.url = f"redis://:redis-password@{host}:{self.port}"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        options = ["--bind", self._host, "--port", str(self.port), "--save", ""]
        command = [program("redis-server"), *options, "--requirepass", "redis-password"]
        self._process = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.DEVNULL)
        self.pid = self._process.pid
        until(self._answers, "Redis")

    def stop(self):
        kill(self._process)

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()


class Deployment(ExitStack):
    def __init__(self, folder, host="127.0.0.1", **settings):
        super().__init__()
        self.folder, self.host, self.port = folder, host, free_port()
        self.url = f"http://{host}:{self.port}"
        self.github = self.enter_context(stand_in(folder / "github"))
        self.redis = Redis(folder, host)
        self.callback(self.redis.stop)
        fleet = {"broker_url": self.redis.url, "public_url": self.url, "worker_token": TOKEN}
        quick = {"retry_seconds": 0.1, "lease_seconds": 6}
        self.settings = self.github.service_settings(folder / "home", **(fleet | quick | settings))
        self.store = share_seeds(self.settings.home, self.settings.database_url)
        self.callback(self.store.db.dispose)
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.http = self.enter_context(httpx.Client(base_url=self.url, headers=headers, timeout=60))
        self.github.webhook_url = f"{self.url}/webhook"

    def command_line(self, home, *names):
        """With those of the service's settings that are named, or else with all."""
        gatekeeper = Gatekeeper(home)
        gatekeeper.env[variable("github_api_url")] = self.github.url
        for name, value in self.settings:
            if value is not None and name != "home" and (name in names or not names):
                plain = value.get_secret_value() if isinstance(value, SecretStr) else str(value)
                gatekeeper.env[variable(name)] = plain
        return gatekeeper

    def start_service(self):
        env = self.command_line(self.settings.home).env
        self.service = self._start(
            "service", env, "serve", "--host", self.host, "--port", str(self.port)
        )
        until(self._healthy, "the service")

    def start_worker(self, name, jobs=1, within=(), env=(), **settings):
        """`settings` are the worker's own, as text, and `env` adds to its environment."""
        shared = self.command_line(self.folder / name, "public_url", "broker_url", "worker_token")
        env = shared.env | {variable(key): str(it) for key, it in settings.items()} | dict(env)
        process = self._start(
            name, env, "worker", "--name", name, "--jobs", str(jobs), within=within
        )

        def ready():
            assert process.poll() is None, self.log(name)
            return "the worker is ready" in self.log(name)

        until(ready, f"the worker {name}")
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def _start(self, name, env, *arguments, within=()):
        (scratch := self.folder / "tmp").mkdir(exist_ok=True)
        with (self.folder / f"{name}.log").open("w") as log:
            command = [*within, sys.executable, "-P", "-m", "gatekeeper", *arguments]
            env = env | {"TMPDIR": str(scratch)}
            process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=log)
        self.callback(kill, process)
        return process

    def _healthy(self):
        assert self.service.poll() is None, self.log("service")
        with suppress(httpx.TransportError):
            return self.http.get("/health").is_success
