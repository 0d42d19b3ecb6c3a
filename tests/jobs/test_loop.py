import random
import threading

import pytest

from gatekeeper.errors import MISPLAYED, MachineFault
from gatekeeper.games.play import SIDES
from gatekeeper.jobs.executor import Executor
from gatekeeper.jobs.loop import Loop
from gatekeeper.jobs.steps import CutShort, Need, Position
from gatekeeper.store.store import Store
from tests.simulated import CANDIDATE, REPLAY, World, terms_of

DICE = random.Random(1)
TERMS = terms_of("{extends: standard, census: {confirm: {twins: 240}}}")


class Scripted(Executor):
    """Finishes one job whenever the loop waits, choosing which by `pick`."""

    capacity = 64

    def __init__(self, store, world, pick=lambda waiting: 0, deliveries=1, failures=0):
        super().__init__(store)
        store.blobs.put(REPLAY)
        self.world, self.pick, self.deliveries, self.failures = world, pick, deliveries, failures
        self.waiting, self.dispatched = [], []

    def dispatch(self, job):
        self.dispatched.append(job.key)
        if self.dispatched.count(job.key) <= self.failures:
            self.fail(job, "the worker was lost")
        else:
            self.waiting.append((job, self.world.record(job.match)))

    def tick(self, _progress):
        if self.waiting:
            job, record = self.waiting.pop(self.pick(self.waiting))
            for _ in range(self.deliveries):
                self.finish(job, record)

    def census(self, watch=None):
        loop = Loop(self, watch or self.tick)
        return loop.run(self.world.census_steps(TERMS)), loop.games


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("gatekeeper.jobs.loop.POLL_SECONDS", 0)


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path)


def wins_first(waiting):
    won = (
        index
        for index, (job, game) in enumerate(waiting)
        if any(game.winner == side and job.match.artifact(side) == CANDIDATE for side in SIDES)
    )
    return next(won, 0)


@pytest.mark.parametrize(
    "behaviour",
    [
        {"pick": lambda waiting: DICE.randrange(len(waiting))},
        {"pick": wins_first},
        {"deliveries": 2},
        {"failures": 2},
    ],
    ids=["shuffled", "wins first", "duplicated", "retried"],
)
def test_how_games_finish_cannot_change_the_result(store, behaviour):
    result, _ = Scripted(store, World(elo=-30), **behaviour).census()
    assert result == World(elo=-30).census(TERMS)


def test_a_repeat_plays_nothing_and_another_candidate_shares_the_baseline(store):
    first, games = Scripted(store, World(elo=200)).census()
    assert (games.played, games.reused) == (220, 0)

    executor = Scripted(store, World(elo=200))
    again, games = executor.census()
    assert (again, games.played, games.reused, executor.dispatched) == (first, 0, 220, [])

    _, games = Scripted(store, World(elo=200, candidate="c" * 64)).census()
    assert (games.played, games.reused) == (120, 100)


def test_few_games_are_started_past_an_early_stop(store):
    executor = Scripted(store, World(elo=200))
    executor.capacity = 4
    _, games = executor.census()
    assert len(executor.dispatched) <= games.played + 4
    assert not any(map(executor.wanted, executor.dispatched))


def test_a_job_that_keeps_failing_is_an_error_and_is_never_stored(store):
    executor = Scripted(store, World(), failures=3)
    with pytest.raises(MachineFault, match=r"the worker was lost \(tried 3 times\)"):
        executor.census()
    _, games = Scripted(store, World()).census()
    assert games.reused == 0


def test_games_that_are_found_unsound_end_the_run_and_are_played_again(store):
    executor = Scripted(store, World(elo=200))

    def misplay(progress):
        if progress.position.done > 50 and not executor.doubted:
            jobs = (job for job, _ in executor.waiting)
            executor.fail(next(it for it in jobs if CANDIDATE in it.inputs), MISPLAYED)
        executor.tick(progress)

    with pytest.raises(MachineFault, match="They have been removed"):
        executor.census(misplay)
    again = Scripted(store, World(elo=200))
    assert again.census()[0] == World(elo=200).census(TERMS)
    first_game = next(
        it for it in next(again.world.census_steps(TERMS)).jobs if CANDIDATE in it.inputs
    )
    assert first_game.key in again.dispatched


def test_a_run_that_was_cut_short_resumes(store):
    executor = Scripted(store, World(elo=200))

    def stop_after_fifty(progress):
        if progress.position.done > 50:
            raise CutShort("enough")
        executor.tick(progress)

    with pytest.raises(CutShort):
        executor.census(stop_after_fifty)
    result, games = Scripted(store, World(elo=200)).census()
    assert result == World(elo=200).census(TERMS)
    assert 40 < games.reused < 60


def test_two_runs_at_once_play_a_shared_game_once(store):
    executor = Scripted(store, World(elo=200))
    lock, results = threading.Lock(), []

    def tick(progress):
        with lock:
            executor.tick(progress)

    threads = [
        threading.Thread(target=lambda: results.append(executor.census(tick)[0])) for _ in "ab"
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results[0] == results[1]
    assert len(executor.dispatched) < 1.5 * len(set(executor.dispatched))


def test_a_game_that_finishes_after_it_was_withdrawn_was_not_reused(store):
    world = World()
    executor = Scripted(store, world)
    first, second, third = next(world.census_steps(TERMS)).later[:12:4]

    def steps():
        at = Position("games", 0, 3)
        yield Need([first], at, [second])
        yield Need([third], at)
        yield Need([second], at)

    loop = Loop(executor, executor.tick)
    loop.run(steps())
    assert (loop.games.played, loop.games.reused) == (3, 0)
