"""Real processes under real trouble end with one check, and the numbers of an undisturbed run.

`make test` has all the trouble in one run. `make faults` also has each kind on its own.
"""

import os
import re
import resource
import shutil
import subprocess
import tarfile
import threading
import time
from contextlib import suppress
from functools import partial
from tempfile import TemporaryDirectory

import psutil
import pytest

from gatekeeper.check import history
from gatekeeper.check.history import Report
from gatekeeper.demo.standin.github import Trouble, Webhook
from gatekeeper.fleet.broker import Broker
from gatekeeper.report import markdown
from gatekeeper.settings import Settings
from gatekeeper.store import tables
from gatekeeper.store.store import Store
from gatekeeper.upkeep.backup import back_up, restore
from gatekeeper.upkeep.retention import collect
from tests.repositories import GAIN, POLICY, Gatekeeper, Repo, baseline_files, params
from tests.service.deployment import (
    Deployment,
    concluded,
    count,
    free_port,
    kill,
    program,
    share_seeds,
    tables_of,
    until,
)
from tests.store.keep import KEPT

LEASE_SECONDS = 3
# Enough games to outlast all the trouble.
FILES = baseline_files() | {".gatekeeper/policy.yaml": POLICY.replace("twins: 80", "twins: 400")}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    repo = Repo(folder / "repo", FILES)
    repo.branch("hungry", GAIN)
    share_seeds(folder / "home")
    report = Report.model_validate(Gatekeeper(folder / "home").json(repo.path, "check"))
    return {"output": vars(markdown.render(report))}


class Disturbed(Deployment):
    """A pull request that is being judged."""

    def __init__(self, folder, **settings):
        super().__init__(folder, lease_seconds=LEASE_SECONDS, **settings)
        self.hosted = self.github.create_repository("team/bot", FILES)

    def begin(self):
        self.start_service()
        self.worker = self.start_worker("first", jobs=2)
        self.pull = self.github.open_pull(self.hosted, GAIN)
        self.await_more_games()

    def await_more_games(self):
        before = count(self.store, tables.records)

        def played():
            assert not any(run["conclusion"] for run in self.hosted.check_runs), "it has ended"
            return count(self.store, tables.records) >= before + 8

        until(played, "more games")

    def freeze_games(self):
        """The games under way last for as long as the test likes."""
        family = psutil.Process(self.worker.pid).children(recursive=True)
        playing = [child for child in family if "gatekeeper.jobs.child" in child.cmdline()]
        for child in playing:
            child.suspend()
        assert playing
        return playing

    def assert_ends_like(self, undisturbed):
        check = concluded(self.hosted, self.pull.head_sha)
        until(lambda: not count(self.store, tables.outbox))
        assert check["output"]["title"] == undisturbed["output"]["title"]
        assert tables_of(check) == tables_of(undisturbed) != []
        names = sorted(run["name"] for run in self.hosted.check_runs)
        assert names == ["gatekeeper", "gatekeeper / census", "gatekeeper / equivalence"]
        assert self.github.troubles == []


def kill_a_worker_mid_game(run):
    run.freeze_games()
    time.sleep(1)
    kill(run.worker)
    run.worker = run.start_worker("second")
    until(lambda: "first fell silent" in run.log("service"))


def kill_the_service(run):
    kill(run.service)
    run.start_service()


def restart_redis(run):
    run.redis.stop()
    time.sleep(1)
    run.redis.start()


def flush_redis(run):
    frozen = run.freeze_games()
    for _ in range(3):
        run.redis.client.flushall()
        time.sleep(0.3)
    for child in frozen:
        child.resume()


def repeat_webhooks_out_of_order(run):
    run.github.announce(run.hosted, run.pull, "closed")
    run.github.announce(run.hosted, run.pull, "synchronize")
    for sent in reversed(run.github.webhooks):
        for again in sent, Webhook(sent.event, sent.payload):
            run.github.deliver(again, run.github.webhook_url).raise_for_status()


def repeat_jobs_out_of_order(run):
    """Every message that passes through Redis is sent once more, the newest first."""
    seen = set()

    def echo():
        with Broker(run.redis.url) as broker, run.redis.client.monitor() as monitor:
            held = []
            for command in monitor.listen():
                held += set(re.findall("[0-9a-f]{64}", command["command"])) - seen
                seen.update(held)
                while len(held) > 1:
                    broker.send(held.pop(), 0)

    def echo_until_redis_stops():
        with suppress(Exception):
            echo()

    threading.Thread(target=echo_until_redis_stops, daemon=True).start()
    until(lambda: len(seen) > 4)


def upset_github(run):
    run.github.tokens.clear()
    run.github.troubles += [
        Trouble(502, "PATCH", after_effect=True),
        Trouble(403, "GET", headers={"Retry-After": "1"}),
        Trouble(502, "POST", "check-runs", after_effect=True),
        Trouble(429, "POST", "check-runs"),
    ]


def fill_the_disk(run):
    """With a file size limit of 0, every write fails as on a full disk. It needs no root."""
    _, hard = before = resource.prlimit(run.service.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(run.service.pid, resource.RLIMIT_FSIZE, (0, hard))
    refused = run.github.deliver(
        Webhook("pull_request", run.github.webhooks[0].payload), run.github.webhook_url
    )
    assert refused.status_code == 503
    time.sleep(2 * LEASE_SECONDS)
    resource.prlimit(run.service.pid, resource.RLIMIT_FSIZE, before)


FAULTS = [
    kill_a_worker_mid_game,
    restart_redis,
    flush_redis,
    repeat_jobs_out_of_order,
    kill_the_service,
    repeat_webhooks_out_of_order,
    fill_the_disk,
    upset_github,
]


@pytest.mark.proofs
def test_every_fault_in_one_run(tmp_path, undisturbed):
    with Disturbed(tmp_path) as run:
        run.begin()
        for fault in FAULTS:
            fault(run)
            run.await_more_games()
        run.assert_ends_like(undisturbed)


@pytest.mark.faults
@pytest.mark.parametrize("fault", FAULTS)
def test_one_fault(tmp_path, undisturbed, fault):
    with Disturbed(tmp_path) as run:
        run.begin()
        fault(run)
        run.assert_ends_like(undisturbed)


@pytest.mark.faults
def test_two_workers_agree_on_every_game(tmp_path, undisturbed):
    with Disturbed(tmp_path, spot_check_share=1) as run:
        run.begin()
        run.start_worker("second", jobs=2)
        run.assert_ends_like(undisturbed)
        assert run.http.get("/api/status").json()["banned"] == {}


@pytest.mark.faults
def test_a_long_game_is_left_alone_until_a_push_ends_it(tmp_path):
    with Disturbed(tmp_path) as run:
        run.begin()
        frozen = run.freeze_games()
        time.sleep(3 * LEASE_SECONDS)
        assert all(child.is_running() for child in frozen)
        assert "a job failed" not in run.log("service")
        old, finished = run.pull.head_sha, count(run.store, tables.records)
        undone = {"bot/params.h": params(), ".gatekeeper/changes/hungry.yaml": "kind: fix\n"}
        run.github.push_to_pull(run.hosted, run.pull, undone)
        until(lambda: not any(child.is_running() for child in frozen))
        assert concluded(run.hosted, old)["conclusion"] == "cancelled"
        assert count(run.store, tables.records) >= finished


@pytest.mark.faults
def test_a_worker_that_is_turned_away_says_why_and_stops(tmp_path):
    with Disturbed(tmp_path) as run:
        run.begin()
        kill(run.service)
        run.store.insert_once(tables.banned_workers, name="first", reason="it was caught")
        run.start_service()
        assert run.worker.wait(timeout=120) == 2
        assert "gets no more jobs: it was caught" in run.log("first")


@pytest.mark.contracts
def test_postgresql_through_a_restart(tmp_path, undisturbed, postgresql):
    with Disturbed(tmp_path, database_url=postgresql) as run:
        run.begin()
        for fault in kill_the_service, repeat_webhooks_out_of_order, upset_github:
            fault(run)
        run.assert_ends_like(undisturbed)
        assert run.store.db.dialect.name == "postgresql"
        assert not list(run.settings.home.glob("*.sqlite"))
        collected = run.command_line(run.settings.home).run(tmp_path, "gc", "--days", 0)
        assert collected.returncode == 0
        assert count(run.store, tables.records) < 10


@pytest.mark.contracts
def test_a_backup_goes_into_postgresql_and_out_again(tmp_path, postgresql):
    with tarfile.open(min(KEPT.iterdir())) as archive:
        archive.extractall(tmp_path / "first", filter="data")
    settings = Settings(home=tmp_path / "home", database_url=postgresql)
    restored = restore(settings, tmp_path / "first")
    store = Store.open(settings.home, postgresql)
    assert history.start(store, history.get(store, 1).plan).id == restored.runs + 1
    collect(store, tmp_path, 10**4, limit=2**40)
    store.db.dispose()
    assert back_up(settings, tmp_path / "second").runs == restored.runs + 1
    assert restore(Settings(home=tmp_path / "back"), tmp_path / "second").runs == restored.runs + 1


@pytest.fixture
def postgresql():
    """A real server, which refuses to run as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        port, run = free_port(), partial(subprocess.run, user=user, cwd=folder, check=True)
        control = [program("pg_ctl"), "--pgdata", "data", "--wait", "--silent"]
        run([*control, "init", "--options", "--username=gatekeeper --auth=trust"])
        run([*control, "start", "--log", "log", "--options", f"-h 127.0.0.1 -p {port} -k ''"])
        yield f"postgresql://gatekeeper@127.0.0.1:{port}/postgres"
        run([*control, "stop", "--mode", "immediate"])
