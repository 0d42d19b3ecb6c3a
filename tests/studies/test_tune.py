"""Tuning on made-up games."""

from statistics import median

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.studies.results import Knob
from gatekeeper.studies.tune import space
from gatekeeper.studies.tune.optimisers import OPTIMISERS
from tests.studies.made_up import Bench, Bowl

both = pytest.mark.parametrize("optimiser", OPTIMISERS)
X = Knob(name="X", low=0, high=100, start=20)


def rising(values):
    return values["X"] / 5


@both
@pytest.mark.parametrize(
    ("knobs", "games", "left"), [(1, 1000, 0.1), (4, 2000, 0.1), (30, 8000, 0.3)]
)
def test_a_search_nears_the_optimum_of_a_noisy_bowl(optimiser, knobs, games, left):
    bowl = Bowl(knobs)
    results = [bowl.tuned(optimiser, games, seed) for seed in range(1 if knobs > 4 else 3)]
    assert median(bowl.regret(result.tuned.values) for result in results) < left
    assert {result.verdict for result in results} == {"pass"}


@both
def test_wins_alone_can_steer_it_and_so_can_a_kpi_that_should_fall(optimiser):
    by_score = Bench(edge=lambda values: (values["X"] - 20) / 300).tune(
        [X], optimiser, 1500, "score"
    )
    by_deaths = Bench(pearls=rising).tune([X], optimiser, 400, "deaths")
    assert min(by_score.winner["X"], by_deaths.winner["X"]) > 60


@both
def test_knobs_that_do_nothing_are_not_called_better(optimiser):
    result = Bench().tune([X], optimiser, 200)
    assert result.winner is None
    assert result.summary.startswith("Not shown to be better")


@both
def test_the_points_of_a_step_share_their_seeds_within_the_budget(optimiser):
    bench = Bench(pearls=rising)
    result = bench.tune([X], optimiser, 333)
    steps = {}
    for need in bench.needs:
        if need.position.stage == "tune" and need.jobs[0].kind == "play":
            steps.setdefault(need.position.done, []).append([job.match.seed for job in need.jobs])
    assert 300 < result.points * result.games_per_point <= 333
    assert sum(len(seeds) for step in steps.values() for seeds in step) <= 333
    assert all(seeds == step[0] for step in steps.values() for seeds in step)
    used = [seed for step in steps.values() for seed in set(step[0])]
    assert len(used) == len(set(used))
    assert set(used).isdisjoint(match.seed for match in bench.matches("confirm"))


@both
def test_it_depends_on_its_seed_and_on_nothing_else(optimiser):
    first, again, other = (Bench(s, rising).tune([X], optimiser, 240) for s in (1, 1, 2))
    assert first == again
    assert first.path != other.path


@both
@pytest.mark.parametrize("trouble", ["crashes", "builds"])
def test_points_that_fail_turn_the_search_away(optimiser, trouble):
    limits = {
        "crashes": lambda values, _: values["X"] > 60,
        "builds": lambda values: values["X"] <= 60,
    }
    result = Bench(pearls=rising, **{trouble: limits[trouble]}).tune([X], optimiser, 800)
    assert 35 < result.winner["X"] <= 60
    assert "failed, and counted as the worst" in result.notes[0]


@both
def test_a_search_in_which_everything_faults_ends_without_a_winner(optimiser):
    result = Bench(pearls=rising, crashes=lambda *_: True).tune([X], optimiser, 240)
    assert (result.verdict, result.winner) == ("fail", None)


@both
def test_builds_and_games_are_offered_side_by_side(optimiser):
    bench = Bench(pearls=rising)
    result = bench.tune([X], optimiser, 400)
    mixed = {
        need.position.done
        for need in bench.needs
        if {job.kind for job in (*need.jobs, *need.later)} == {"build", "play"}
    }
    assert len(mixed) == len(result.path)


def test_a_point_plays_as_long_as_its_build_takes_unless_that_leaves_too_few_steps():
    def each(build_seconds, **more):
        result = Bench(build_seconds=build_seconds).tune([X], "spsa", 800, **more)
        return result.games_per_point, len(result.path)

    assert each(0.1) == (4, 100)
    assert each(1.99) == (20, 20)
    assert each(600) == (44, 10)
    assert each(600, games_per_point=8) == (8, 50)


@given(st.integers(-(10**6), 10**6), st.integers(1, 10**6), st.floats(0, 1), st.booleans())
def test_a_value_lies_in_its_range_and_near_its_point(low, span, at, whole):
    low, high = (low, low + span) if whole else (low / 977, (low + span) / 977)
    [value] = space.values([Knob(name="X", low=low, high=high, start=low)], np.array([at])).values()
    assert low <= value <= high
    assert isinstance(value, int) == whole
    assert abs(value - (low + at * (high - low))) <= (0.501 if whole else (high - low) / 100)


@pytest.mark.parametrize("start", [0, 1, 2])
def test_spsa_can_tell_apart_the_values_of_a_narrow_integer(start):
    knobs = [Knob(name="X", low=0, high=2, start=start)]
    points = OPTIMISERS["spsa"](space.start(knobs), space.grain(knobs), 0).ask()
    assert space.values(knobs, points[0]) != space.values(knobs, points[1])
