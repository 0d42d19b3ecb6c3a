"""Leases, retries and spot checks, with the workers' parts played by the test."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import zstandard

from gatekeeper.arena.results import GateResult
from gatekeeper.arena.schedules import FIRST_FRESH_SEED
from gatekeeper.check import attempts
from gatekeeper.check.attempts import AttemptKey
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.fleet import executor, remote, roster
from gatekeeper.fleet.wire import Delivery, Engine, Lease, Order, Parcel, TurnedAway, Worker
from gatekeeper.games.jobs import RECORD, Build, Measure, Measured
from gatekeeper.games.kpis import Reading
from gatekeeper.jobs.guarded import Reply
from gatekeeper.jobs.loop import Loop
from gatekeeper.jobs.steps import Need, Position
from gatekeeper.settings import Settings
from gatekeeper.store import tables
from gatekeeper.store.blobs import Blobs
from gatekeeper.store.store import Store
from gatekeeper.values import sha256
from tests.service.deployment import until
from tests.service.fakes import MEASURING, game_record, play

ENGINE = Engine(toolchain="1", rules="1", kpis="1")
LEASE = 30
JOB = play(1)


class Fleet:
    def __init__(self, folder, monkeypatch):
        self.now, self.sent, self.restarts = 1000.0, [], []
        for module in executor, roster, remote:
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.store, self.theirs = Store.open(folder / "home"), Blobs(folder / "worker")
        self.start(spot_check_share=0)

    def start(self, **settings):
        self.roster = roster.Roster(self.store, ENGINE, LEASE, self.restarts.append)
        self.executor = executor.FleetExecutor(
            self.store,
            self.roster,
            lambda *message: self.sent.append(message),
            Settings(lease_seconds=LEASE, **settings),
        )

    def join(self, *names):
        for name in names:
            self.roster.admit(claim(name).worker)

    def wait(self, seconds):
        """Returns the messages that are sent by then."""
        self.now += seconds
        self.sent.clear()
        self.executor.keep_tickets()
        return self.sent

    def take(self, name, job=JOB, lease="lease"):
        return self.executor.claim(job.key, claim(name, lease))

    def deliver(self, name, job=JOB, replay=b"replay", **changes):
        record = game_record(self.theirs, replay).model_copy(update=changes)
        outputs = Parcel.of(self.theirs, record.outputs)
        delivery = Delivery(claim=claim(name), reply=Reply(record=record), outputs=outputs)
        self.executor.deliver(job.key, Delivery.model_validate_json(delivery.model_dump_json()))

    def fail(self, name):
        self.executor.deliver(JOB.key, Delivery(claim=claim(name), reply=Reply(fault="it broke")))


def claim(name, lease="lease", engine=ENGINE):
    processor = "aarch64" if name == "pi" else "x86_64"
    return Lease(worker=Worker(name=name, slots=2, engine=engine, processor=processor), lease=lease)


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    return Fleet(tmp_path, monkeypatch)


def test_a_doubled_message_is_played_once_however_long_it_takes(fleet):
    future = fleet.executor.submit(JOB)
    assert fleet.take("ada") == JOB
    for _ in range(400):
        assert fleet.wait(LEASE - 1) == []
        assert (fleet.take("bob"), fleet.take("ada", lease="its other slot")) == (None, None)
        assert fleet.take("ada") == JOB
    fleet.deliver("ada")
    fleet.deliver("ada", replay=b"late")
    assert future.result(0) == fleet.store.find(JOB)
    assert fleet.store.blobs.get(future.result().replay) == b"replay"
    assert sha256(b"late") not in fleet.store.blobs


def test_a_dead_workers_job_moves_on_and_a_lost_message_is_sent_again(fleet):
    future = fleet.executor.submit(JOB)
    assert [len(fleet.wait(seconds)) for seconds in (0, 1, LEASE)] == [1, 0, 1]
    fleet.take("ada")
    assert len(fleet.wait(LEASE + 1)) == 1
    assert fleet.take("bob") == JOB
    fleet.deliver("ada", replay=b"from the grave")
    fleet.deliver("bob")
    assert future.result(0).replay == sha256(b"replay")


def test_a_poison_job_ends_and_stores_nothing(fleet):
    future = fleet.executor.submit(JOB)
    for _ in range(3):
        assert fleet.take("ada")
        fleet.wait(LEASE + 1)
    with pytest.raises(MachineFault, match="ada fell silent"):
        future.result(0)
    assert (fleet.wait(LEASE), fleet.store.find(JOB)) == ([], None)


def test_a_broken_worker_cannot_use_up_a_jobs_tries(fleet):
    fleet.join("ada", "bob")
    future = fleet.executor.submit(JOB)
    for _ in range(5):
        fleet.fail("broken")
    fleet.deliver("ada")
    assert future.result(0).winner == "A"


def test_jobs_fail_when_no_worker_ever_comes(fleet):
    future = fleet.executor.submit(JOB)
    for _ in range(70):
        fleet.wait(LEASE)
    with pytest.raises(MachineFault, match="gatekeeper doctor"):
        future.result(0)


def test_a_withdrawn_job_loses_its_lease(fleet):
    future = fleet.executor.submit(JOB)
    fleet.take("ada")
    fleet.executor.withdraw(JOB.key, future)
    assert fleet.take("ada") is None


def test_a_game_outlives_a_restart_of_the_service(fleet):
    fleet.executor.submit(JOB)
    fleet.take("ada")
    fleet.start(spot_check_share=0)
    future = fleet.executor.submit(JOB)
    assert fleet.take("ada") == JOB
    fleet.deliver("ada")
    assert future.done()


def test_builds_go_before_screens_and_screens_before_confirmations(fleet):
    in_order = [Build(toolchain="1", source=sha256(b"")), play(7), play(FIRST_FRESH_SEED + 7)]
    for job in reversed(in_order):
        fleet.executor.submit(job)
    by_priority = sorted(fleet.wait(0), key=lambda message: message[1])
    assert [key for key, *_ in by_priority] == [job.key for job in in_order]


def test_a_small_run_does_not_wait_for_a_large_one_that_came_first(fleet):
    def asking(jobs):
        yield Need(jobs, Position("census", 0, len(jobs)))

    large, small = [play(seed) for seed in range(40)], [play(seed) for seed in range(40, 44)]
    jobs, queue, played = {job.key: job for job in large + small}, [], []
    fleet.join("ada")
    with ThreadPoolExecutor() as pool:
        for runs, wanted in enumerate([large, small], 1):
            pool.submit(Loop(fleet.executor).run, asking(wanted))
            until(lambda runs=runs: len(fleet.executor.waits()) == runs * fleet.executor.capacity)
        while len(played) < len(jobs):
            queue += fleet.wait(0)
            if queue:
                played.append(jobs[queue.pop(0)[0]])
                fleet.deliver("ada", played[-1])
    assert played[4:8] == small


def test_capacity_follows_the_workers_that_are_alive(fleet):
    fleet.join("ada", "bob")
    assert fleet.executor.capacity == 8
    fleet.wait(LEASE + 1)
    fleet.join("ada")
    assert fleet.executor.capacity == 4


def test_another_engine_is_turned_away(fleet):
    fleet.executor.submit(JOB)
    with pytest.raises(TurnedAway, match="rules 2, and the service has 1"):
        fleet.executor.claim(JOB.key, claim("ada", engine=ENGINE.model_copy(update={"rules": "2"})))
    assert fleet.take("bob") == JOB


@pytest.mark.parametrize("packed", [zstandard.compress(b"other"), b"not compressed", b""])
def test_a_blob_must_match_its_hash(fleet, packed):
    with pytest.raises(BadInput, match="does not match"):
        Parcel(blobs={sha256(b"replay"): packed}).unpack(fleet.theirs)
    assert not fleet.theirs.folder.exists()


def test_a_record_without_its_replay_is_refused(fleet):
    fleet.executor.submit(JOB)
    bare = Delivery(claim=claim("ada"), reply=Reply(record=game_record(fleet.theirs)))
    with pytest.raises(BadInput, match="without its blobs"):
        fleet.executor.deliver(JOB.key, bare)


@pytest.mark.parametrize("order", [("liar", "ada", "bob"), ("ada", "liar", "bob")])
def test_a_mismatch_that_a_third_game_confirms_bans_the_worker(fleet, order):
    for name, job in ("liar", play(2)), ("ada", play(3)):
        fleet.executor.submit(job)
        fleet.deliver(name, job)
    fleet.start(spot_check_share=1)
    fleet.join(*order)
    future = fleet.executor.submit(JOB)
    for name in order:
        assert not future.done()
        fleet.deliver(name, replay=b"wrong" if name == "liar" else b"replay")
        assert name == "bob" or fleet.take(name) is None
    assert future.result(0).replay == sha256(b"replay")
    assert [fleet.store.find(play(seed)) is not None for seed in (2, 3)] == [False, True]
    # The service is killed here, and its next start finishes the ban, once.
    fleet.start()
    fleet.roster.withdraw_verdicts()
    fleet.roster.withdraw_verdicts()
    [told] = fleet.restarts
    assert told.startswith("the games of the worker liar cannot be trusted: two others disagree")
    with fleet.store.db.connect() as connection:
        [kept] = connection.execute(tables.distrusted_records.select())
    assert (kept.key, kept.worker) == (play(2).key, "liar")
    assert RECORD.validate_json(kept.record).winner == "A"
    with pytest.raises(TurnedAway, match="liar gets no more jobs"):
        fleet.take("liar")


def test_a_ban_takes_what_attempts_have_kept_of_its_bots_games(fleet):
    fleet.executor.submit(JOB)
    fleet.deliver("liar")
    names = dict.fromkeys(["repository", "claim", "candidate_code", "head_code", "baseline"], "")
    keys = [
        AttemptKey(**names | {"name": it, "candidate": it, "repository": it})
        for it in (JOB.match.a, "other")
    ]
    result = GateResult(name="census", verdict="pass", summary="", evidence=sha256(b""))
    for key in keys:
        attempts.count(fleet.store, key, attempts.enter(fleet.store, key), result, [result])
    fleet.roster.ban("liar", "it was caught")
    fleet.roster.withdraw_verdicts()
    entered = [attempts.enter(fleet.store, key) for key in keys]
    assert [(it.number, list(it.evidence)) for it in entered] == [(1, []), (1, ["census"])]


def test_readings_that_are_a_job_of_their_own_are_spot_checked(fleet):
    fleet.start(spot_check_share=1)
    fleet.join("ada", "bob", "liar")
    future = fleet.executor.submit(job := Measure(replay=sha256(b""), measuring=MEASURING))
    for name in "liar", "ada", "bob":
        record = Measured(readings={"A": {"score": Reading(value=name == "liar")}})
        fleet.executor.deliver(job.key, Delivery(claim=claim(name), reply=Reply(record=record)))
    assert (future.result(0).readings["A"]["score"].value, *fleet.roster.banned) == (0, "liar")


def test_a_worker_is_held_only_to_those_with_its_kind_of_processor(fleet):
    fleet.start(spot_check_share=1)
    fleet.join("ada", "bob", "pi")
    futures = [fleet.executor.submit(job) for job in (JOB, play(2))]
    fleet.deliver("ada")
    assert fleet.take("pi") is None
    fleet.deliver("bob")
    fleet.deliver("pi", play(2), replay=b"another NaN")
    assert ([it.done() for it in futures], fleet.roster.banned) == ([True, True], {})


@pytest.mark.parametrize("names", [["ada"], ["ada", "bob"]])
def test_a_spot_check_that_agrees_or_has_no_second_worker_stands(fleet, names):
    fleet.start(spot_check_share=1)
    fleet.join(*names)
    future = fleet.executor.submit(JOB)
    for name in names:
        assert not future.done()
        fleet.deliver(name, seconds=len(name) + names.index(name))
    assert (future.done(), fleet.roster.banned) == (True, {})


@pytest.mark.parametrize(
    "lie",
    [{"replay": b"other"}, {"course": "other"}, {"readings": {"A": {"score": Reading(value=0)}}}],
)
def test_two_workers_that_disagree_give_an_error_and_no_ban(fleet, lie):
    fleet.start(spot_check_share=1)
    fleet.join("ada", "bob")
    future = fleet.executor.submit(JOB)
    for _ in range(3):
        fleet.deliver("ada")
        fleet.deliver("bob", **lie)
    with pytest.raises(MachineFault, match="ada and bob disagree"):
        future.result(0)
    assert (fleet.store.find(JOB), fleet.roster.banned) == (None, {})


def test_a_local_check_is_asked_for_inputs_and_dropped_when_it_falls_silent(fleet):
    desk = remote.RemoteOrders(fleet.executor, ENGINE, Settings(lease_seconds=LEASE))
    missing = desk.serve("laptop", Order(engine=ENGINE, jobs=(JOB,))).missing
    assert (set(missing), fleet.executor.all_wanted()) == (set(JOB.inputs), [])
    inputs = Parcel.of(fleet.theirs, map(fleet.theirs.put, [b"map", b"a", b"b"]))
    desk.serve("laptop", Order(engine=ENGINE, jobs=(JOB,), inputs=inputs))
    assert fleet.executor.all_wanted() == [JOB]
    fleet.wait(LEASE + 1)
    desk.drop_silent()
    assert fleet.executor.all_wanted() == []
