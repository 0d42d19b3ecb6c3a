"""Which worker gets the jobs of a game that is described by commands."""

import platform

import pytest

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.fleet import permission
from gatekeeper.fleet.broker import MAIN_QUEUE, queue_of
from gatekeeper.fleet.wire import Delivery, Greeting, Lease, Parcel, Worker
from gatekeeper.games.jobs import Build, Play
from gatekeeper.games.registry import Games
from gatekeeper.jobs.guarded import Reply
from gatekeeper.settings import Settings
from gatekeeper.values import sha256
from tests.fleet.test_fleet import ENGINE, JOB, LEASE, fleet  # noqa: F401 (a fixture)
from tests.games.command import dice
from tests.service.fakes import game_record

# ruff: noqa: F811

GAME = f"commands:{sha256(b'dice')}"
PLAY = Play(rules=GAME, match=JOB.match, measuring=JOB.measuring)
BUILDS = [Build(toolchain=GAME, source=sha256(source)) for source in (b"old", b"new")]


def join(fleet, name, lack="", **changes):
    """Returns the worker's request for a lease. With no `lack`, it has yet to test the game."""
    about = {"processor": platform.machine(), "runs_commands": True} | changes
    worker = Worker(name=name, slots=1, engine=ENGINE, **about)
    fleet.roster.greet(Greeting(**dict(worker), lacks={} if lack is None else {GAME: lack}))
    return Lease(worker=worker, lease="lease")


@pytest.mark.parametrize(
    ("worker", "reason"),
    [
        ({"lack": "no engine"}, "ada: no engine"),
        ({"runs_commands": False}, "GATEKEEPER_RUN_COMMANDS=true"),
        ({"processor": "abacus"}, "its processor is abacus"),
    ],
)
def test_a_job_that_no_worker_can_play_says_why_and_holds_up_no_other(fleet, worker, reason):
    ada = join(fleet, "ada", **worker)
    refused, _ = map(fleet.executor.submit, [PLAY, JOB])
    assert [(key, queue) for key, _, queue in fleet.wait(0)] == [(JOB.key, MAIN_QUEUE)]
    assert [fleet.executor.claim(job.key, ada) for job in (PLAY, JOB)] == [None, JOB]
    for _ in range(2):
        assert not refused.done()
        fleet.wait(LEASE * 0.6)
        join(fleet, "ada", **worker)
    with pytest.raises(MachineFault, match=f"(?s)no worker can play this game.*{reason}"):
        refused.result(0)


def test_a_job_waits_for_a_worker_that_is_still_testing_its_game(fleet):
    future = fleet.executor.submit(PLAY)
    for _ in range(4):
        join(fleet, "ada", lack="no engine")
        bob = join(fleet, "bob", lack=None)
        assert fleet.wait(LEASE * 0.6) == []
    assert (fleet.executor.wanted_games(), future.done()) == ([GAME], False)
    join(fleet, "bob")
    assert [queue for *_, queue in fleet.wait(0)] == [queue_of(GAME)]
    assert fleet.executor.claim(PLAY.key, bob) == PLAY


def test_other_games_do_not_keep_a_job_waiting_for_good(fleet):
    stuck, _ = map(fleet.executor.submit, [PLAY, JOB])
    for _ in range(40):
        assert fleet.executor.claim(JOB.key, join(fleet, "ada", lack=None))
        fleet.wait(LEASE * 0.6)
    with pytest.raises(MachineFault, match="no worker takes jobs"):
        stuck.result(0)


def test_one_worker_builds_both_arms_for_as_long_as_it_is_there(fleet):
    ada, bob = join(fleet, "ada"), join(fleet, "bob")
    for build in BUILDS:
        fleet.executor.submit(build)
    assert fleet.executor.claim(BUILDS[0].key, bob)
    assert not fleet.executor.claim(BUILDS[1].key, ada)
    fleet.wait(LEASE + 1)
    assert fleet.executor.claim(BUILDS[1].key, ada)


def test_a_game_is_played_once_and_can_get_no_worker_banned(fleet):
    fleet.start(spot_check_share=1)
    ada, *_ = [join(fleet, name) for name in ("ada", "bob", "cy")]
    future, record = fleet.executor.submit(PLAY), game_record(fleet.theirs)
    outputs = Parcel.of(fleet.theirs, record.outputs)
    fleet.executor.deliver(
        PLAY.key, Delivery(claim=ada, reply=Reply(record=record), outputs=outputs)
    )
    assert future.result(0) == record


def test_a_lost_worker_costs_a_try_but_a_failed_command_is_not_run_again(fleet):
    future = fleet.executor.submit(PLAY)
    assert fleet.executor.claim(PLAY.key, join(fleet, "ada"))
    fleet.wait(LEASE + 1)
    assert not future.done()
    fault = Delivery(claim=join(fleet, "bob"), reply=Reply(fault="the engine crashed"))
    fleet.executor.deliver(PLAY.key, fault)
    with pytest.raises(MachineFault, match=r"the engine crashed$"):
        future.result(0)


@pytest.mark.parametrize(
    ("listed", "broker", "name", "refusal"),
    [
        ("team/a, Team/Dice", "redis://host", "team/DICE", ""),
        ("team/dice2", "redis://host", "team/dice", "add team/dice to"),
        ("", "redis://host", "", "GATEKEEPER_COMMAND_REPOSITORIES"),
        ("team/dice", None, "team/dice", "never runs a game's commands itself"),
    ],
)
def test_only_a_listed_repository_has_its_commands_run(listed, broker, name, refusal):
    settings = Settings(command_repositories=listed, broker_url=broker)
    said = permission.commands_refusal(settings, name)
    assert refusal in said if refusal else not said


def test_a_worker_that_cannot_confine_refuses(monkeypatch):
    monkeypatch.setattr(permission, "confinement_problem", lambda: "bubblewrap is missing")
    assert permission.worker_access(Settings()) is None
    with pytest.raises(BadInput, match="only confined, and this one cannot: bubblewrap is missing"):
        permission.worker_access(Settings(run_commands=True))


@pytest.mark.parametrize(
    ("section", "lack"),
    [
        ("", ""),
        ("cache: [no-such-compiler]", "no-such-compiler is not found"),
        ("ready: [./run.sh]", "too old"),
        ("reads: [/usr/share]", "so it needs a `game.ready` that tests the engine"),
    ],
)
def test_a_worker_finds_out_what_it_lacks(tmp_path, section, lack):
    access = permission.worker_access(Settings(run_commands=True))
    games = Games(tmp_path, lambda _: dice.definition("echo too old; exit 1", section), access)
    found = games.lack(GAME)
    assert found.endswith(lack) if lack else not found
