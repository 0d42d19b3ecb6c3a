"""What is sent to the service: webhooks, forms, and the messages of a fleet."""

import json
import random

from benchmarks.growth.cases import FLAT, TOKEN, Request
from gatekeeper.fleet import wire
from gatekeeper.games.jobs import Build, Built
from gatekeeper.games.registry import load_game
from gatekeeper.github.events import signature
from gatekeeper.jobs.guarded import Reply
from gatekeeper.settings import Settings
from gatekeeper.store.blobs import Blobs
from gatekeeper.values import digest
from tests.service.deployment import Redis


def _message(line, value, **how):
    return Request(line, body=value.model_dump_json().encode(), **how)


class _Fleet:
    """A broker with no worker process, so that jobs wait for the cases."""

    def __init__(self, place):
        redis = Redis(place.folder)
        place.callback(redis.stop)
        place.set(broker_url=redis.url)
        self.engine = wire.Engine.of(load_game(Settings().cache))
        self.claim = wire.Lease(worker=self.worker("first"), lease="lease")

    def worker(self, name):
        return wire.Worker(name=name, slots=1, engine=self.engine)

    def builds(self, blobs, sources):
        return [Build(toolchain=self.engine.toolchain, source=blobs.put(it)) for it in sources]

    def order(self, jobs, **more):
        return _message(
            f"PUT /api/orders/{digest()}", wire.Order(engine=self.engine, jobs=jobs, **more)
        )

    def reply(self, job, artifact, blobs, **how):
        built = Built(artifact=blobs.put(artifact))
        outputs = wire.Parcel.of(blobs, built.outputs)
        delivery = wire.Delivery(claim=self.claim, reply=Reply(record=built), outputs=outputs)
        return _message(f"POST /api/jobs/{job.key}/reply", delivery, **how)


def kilobytes_of_a_payload(place, size):
    commits = [{"id": digest(n), "message": "word " * 180} for n in range(size)]
    repository = {"full_name": "team/bot", "default_branch": "main"}
    body = json.dumps(
        {"ref": "refs/heads/x", "repository": repository, "commits": commits}
    ).encode()
    signed = {"X-GitHub-Event": "push", "X-Hub-Signature-256": signature(TOKEN, body)}
    yield Request("POST /webhook", body=body, headers=signed)

    form = f"token={TOKEN}&padding={'a' * 100 * size}".encode()
    yield Request("POST /sign-in", remark="of a tenth the size", body=form)
    yield Request("POST /sign-out", FLAT, body=form)

    fleet, theirs, dice = _Fleet(place), Blobs(place.folder / "theirs"), random.Random(1)
    [job] = fleet.builds(theirs, [dice.randbytes(1000 * size)])
    order = fleet.order([job], inputs=wire.Parcel.of(theirs, job.inputs))
    yield order
    yield Request(f"GET /api/blobs/{job.source}")
    yield fleet.reply(job, dice.randbytes(1000 * size), theirs, after=(order,))


def waiting_jobs(place, size):
    fleet, blobs = _Fleet(place), place.store.blobs
    jobs = fleet.builds(blobs, (b"%d" % n for n in range(size)))
    yield (order := fleet.order(jobs))
    yield _message(f"POST /api/jobs/{jobs[0].key}/lease", fleet.claim, power=FLAT, after=(order,))
    yield fleet.reply(jobs[0], b"a bot", blobs, power=FLAT, after=(order,))
    yield Request("GET /api/shipped?repository=team/bot", FLAT, after=(order,))
    yield Request("GET /metrics", after=(order,))


def workers(place, size):
    fleet = _Fleet(place)
    greetings = tuple(_message("POST /api/workers", fleet.worker(f"w{n}")) for n in range(size))
    yield _message("POST /api/workers", fleet.claim.worker, power=FLAT, after=greetings)
    for path in "/api/status", "/":
        yield Request(f"GET {path}", after=greetings)


INPUTS = {kilobytes_of_a_payload: 1_000, waiting_jobs: 100, workers: 20}
