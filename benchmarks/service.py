"""The service's costs: python -m benchmarks.service [webhooks|records|celery|merge]"""

import base64
import json
import multiprocessing
import secrets
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import fmean

import httpx
import psutil
import zstandard

from gatekeeper.demo import examples
from gatekeeper.fleet.client import ServiceClient
from gatekeeper.fleet.wire import Delivery, Engine, Lease, Parcel, Worker
from gatekeeper.games.jobs import Play
from gatekeeper.games.registry import load_game
from gatekeeper.github.events import signature
from gatekeeper.jobs.guarded import GuardedProcess, Reply
from gatekeeper.store import tables
from gatekeeper.store.blobs import Blobs
from gatekeeper.values import sha256
from tests.service.deployment import TOKEN, Deployment, concluded, count, kill, until

JOBS = 2
WEBHOOKS = 500
PAIRS = 5
OPEN_PULLS = 30
FAKE_GAMES = 2_000
FAKE_SLOTS = 8
QUEUES = ["gatekeeper", *(f"gatekeeper\x06\x16{priority}" for priority in (3, 6))]


def in_folder(folder, files):
    return {f"{folder}/{name}": contents for name, contents in files.items()}


@contextmanager
def deployed(twins, maps=examples.MAPS, **settings):
    """A repository of the example bot, whose census has so many twins."""
    policy = (
        f"registration: optional\nmaps: [{', '.join(maps)}]\n"
        f"census: {{confirm: {{twins: {twins}}}, rules: [no_harm: score]}}\n"
    )
    files = {".gatekeeper/policy.yaml": policy, **in_folder("bot", examples.example("forager"))}
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(Path(folder), lease_seconds=30, **settings) as deployment,
    ):
        deployment.hosted = deployment.github.create_repository("team/bot", files)
        yield deployment


def start_games(deployment):
    """Returns once both bots are built."""
    pull = deployment.github.open_pull(deployment.hosted, in_folder("bot", examples.GAIN.files))
    until(
        lambda: (
            count(deployment.store, tables.records, tables.records.c.job.contains("toolchain")) >= 2
        )
    )
    return pull


def start_playing_processes(deployment):
    deployment.start_service()
    workers = [deployment.start_worker("one", JOBS)] if deployment.settings.broker_url else []
    return [psutil.Process(process.pid) for process in (deployment.service, *workers)]


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def time_webhooks(url, secret, body):
    headers = {"X-GitHub-Event": "pull_request", "X-Hub-Signature-256": signature(secret, body)}
    seconds = []
    with httpx.Client(headers=headers) as client:
        for _ in range(WEBHOOKS):
            started = time.perf_counter()
            client.post(url, content=body).raise_for_status()
            seconds.append(time.perf_counter() - started)
            time.sleep(0.02)
    return seconds


def webhook_latency(**settings):
    with deployed(4_000, **settings) as deployment:
        start_playing_processes(deployment)
        start_games(deployment)
        github = deployment.github
        # GitHub's own payloads are about this large.
        payload = github.webhooks[0].payload | {"padding": [{"url": "x" * 60}] * 400}
        # In this process, the sender would wait for the stand-in.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as sender:
            arguments = github.webhook_url, github.webhook_secret, json.dumps(payload).encode()
            seconds = sender.submit(time_webhooks, *arguments).result()
        assert not deployment.hosted.check_runs[0]["conclusion"], "the games ended too soon"
    percentiles = statistics.quantiles(seconds, n=100)
    print(f"  p50 {1000 * percentiles[49]:.1f} ms, p99 {1000 * percentiles[98]:.1f} ms")
    return percentiles[98]


class InstantWorker:
    """Plays one real game, and then answers each other with its record and a replay of its own."""

    def __init__(self, deployment):
        self.deployment = deployment
        self.blobs = Blobs(deployment.folder / "instant")
        engine = Engine.of(load_game(deployment.settings.cache))
        self.worker = Worker(name="instant", slots=FAKE_SLOTS, engine=engine)
        self.done, self.stopped, self.template, self.lock = 0, False, None, threading.Lock()

    def work(self):
        with closing(ServiceClient(self.deployment.url, TOKEN)) as client:
            while not self.stopped:
                if popped := self.deployment.redis.client.brpop(QUEUES, 0.5):
                    [key], *_ = json.loads(base64.b64decode(json.loads(popped[1])["body"]))
                    claim = Lease(worker=self.worker, lease=secrets.token_hex(8))
                    if job := client.claim(key, claim):
                        record, outputs = self.answer(job, client)
                        reply = Reply(record=record)
                        client.deliver(key, Delivery(claim=claim, reply=reply, outputs=outputs))
                        self.done += 1

    def answer(self, job, client):
        with self.lock:
            if not (isinstance(job, Play) and self.template):
                client.download(job.inputs, self.blobs)
                with closing(
                    GuardedProcess(self.blobs.folder, self.deployment.settings.cache)
                ) as child:
                    record = child.run(job, lambda: True)
                if isinstance(job, Play):
                    self.template = record, [*map(self.blobs.get, (record.replay, record.turns))]
                return record, Parcel.of(self.blobs, record.outputs)
        record, contents = self.template
        own = [job.key.encode() + blob for blob in contents]
        replay, turns = map(sha256, own)
        packed = {sha256(blob): zstandard.compress(blob, 1) for blob in own}
        return record.model_copy(update={"replay": replay, "turns": turns}), Parcel(blobs=packed)


def throughput(stored):
    with deployed(2 * FAKE_GAMES, ["default_small"]) as deployment:
        rows = (
            {"key": secrets.token_hex(32), "job": "j" * 400, "record": "r" * 4_000, "created_at": 0}
            for _ in range(stored)
        )
        with deployment.store.db.begin() as connection:
            connection.execute(tables.records.insert(), list(rows))
        deployment.start_service()
        service, fake = [psutil.Process(deployment.service.pid)], InstantWorker(deployment)
        threads = [threading.Thread(target=fake.work) for _ in range(FAKE_SLOTS)]
        for thread in threads:
            thread.start()
        try:
            deployment.github.open_pull(deployment.hosted, in_folder("bot", examples.GAIN.files))
            marks = []
            for games in 100, 100 + FAKE_GAMES:
                until(lambda games=games: fake.done >= games)
                marks.append((fake.done, time.perf_counter(), cpu_seconds(service)))
        finally:
            fake.stopped = True
            for thread in threads:
                thread.join()
    done, wall, cpu = (last - first for first, last in zip(*marks, strict=True))
    size = sum(map(len, fake.template[1])) // 1000
    print(f"  {done / wall:.0f} a second, {1000 * cpu / done:.2f} ms of CPU, {size} kB each")
    return done / wall, cpu / done


def census(**settings):
    """Wall time, and the CPU time that is not the games'."""
    with deployed(120, ["bundled"], **settings) as deployment:
        roots = start_playing_processes(deployment)
        pull = start_games(deployment)
        family = [*roots, *(child for root in roots for child in root.children(recursive=True))]
        players = [member for member in family if "gatekeeper.jobs.child" in member.cmdline()]
        others = [*set(family) - set(players), psutil.Process(deployment.redis.pid)]
        before = time.perf_counter(), cpu_seconds(players), cpu_seconds(others)
        concluded(deployment.hosted, pull.head_sha)
        after = time.perf_counter(), cpu_seconds(players), cpu_seconds(others)
        wall, games, rest = (last - first for first, last in zip(before, after, strict=True))
        played = count(deployment.store, tables.records) - 2
    print(f"  {played} games in {wall:.1f} s; CPU: games {games:.1f} s, all else {rest:.1f} s")
    return wall, (games + rest) / games


def webhooks():
    print("Webhooks while a worker plays, and while the service does:")
    p99 = max(webhook_latency(), webhook_latency(broker_url=None))
    return {"webhooks within 50 ms at p99": p99 <= 0.05}


def records():
    print("Records, with 10,000 and with 100,000 stored:")
    rates, costs = zip(throughput(10_000), throughput(100_000), strict=True)
    return {
        "300 records a second": min(rates) >= 300,
        "a record's cost flat to within 20%": costs[1] <= 1.2 * costs[0],
    }


def celery():
    """The games' own speed drifts by as much as is being measured, so it takes several pairs."""
    print(f"A census in the service's own processes and then through Celery, {PAIRS} times:")
    pairs = [(census(broker_url=None), census()) for _ in range(PAIRS)]
    wall, cpu = (fmean(b[part] / a[part] for a, b in pairs) - 1 for part in (0, 1))
    print(f"Celery adds {wall:+.1%} of wall time, and {cpu:+.1%} of CPU for each second of play")
    return {"Celery adds at most 5% of wall time and of CPU": max(wall, cpu) <= 0.05}


def merge():
    """Until no open pull request shows its pass on the old base, with posts a second apart."""
    with deployed(80, broker_url=None, github_write_seconds=0) as deployment:
        github, hosted = deployment.github, deployment.hosted
        deployment.start_service()
        pulls = [github.open_pull(hosted, {f"{number}.txt": ""}) for number in range(OPEN_PULLS)]
        assert {concluded(hosted, pull.head_sha)["conclusion"] for pull in pulls} == {"success"}
        until(lambda: not count(deployment.store, tables.outbox))
        kill(deployment.service)
        deployment.settings = deployment.settings.model_copy(update={"github_write_seconds": 1})
        # The sweep that it starts with keeps it busy pinning changes.
        deployment.start_service()
        merged = github.open_pull(hosted, in_folder("bot", examples.GAIN.files))
        service = psutil.Process(deployment.service.pid)
        github.merge(hosted, merged)
        started, cpu = time.monotonic(), sum(service.cpu_times())
        until(lambda: all(len(hosted.checks_on(it.head_sha, "gatekeeper")) > 1 for it in pulls))
        seconds, cpu = time.monotonic() - started, sum(service.cpu_times()) - cpu
    print(f"{OPEN_PULLS} passes were gone {seconds:.2f} s after a merge, for {cpu:.2f} s of CPU")
    return {f"{OPEN_PULLS} passes gone within 5 s of a merge": seconds <= 5}


def main():
    parts = {part.__name__: part for part in (webhooks, records, celery, merge)}
    chosen = [parts[name] for name in sys.argv[1:] or parts]
    if missed := [target for part in chosen for target, met in part().items() if not met]:
        raise SystemExit(f"Missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
