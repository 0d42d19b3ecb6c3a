"""Finding a step, in made-up games. `python -m benchmarks.histories` measures the rates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.stats.changepoint import locate, most_telling
from tests.studies.histories import WITH_PANEL, Line, planted


@pytest.mark.parametrize("seed", [0, 7, 15, 22, 30])
def test_a_planted_step_is_named_within_the_budget(seed):
    line, commit = planted(seed)
    found = line.history()
    assert found.largest_step.commit == commit
    assert found.largest_step.elo.high < 0
    assert len(line.played) <= 1500
    assert all(it.twins >= 4 for it in found.versions)


def test_the_games_go_to_the_builds_around_the_step():
    line, commit = planted(15)
    versions = line.history().versions[1:-1]
    assert commit in {it.commit for it in sorted(versions, key=lambda it: -it.twins)[:3]}


def test_builds_that_share_their_luck_make_no_step():
    named = [Line(seed, [0] * 32, alike=0.9).history().largest_step for seed in range(10)]
    assert named == [None] * 10


def test_a_history_of_identical_games_has_no_step():
    assert Line(0, [0] * 5, alike=1).history(games=400).largest_step is None


def test_a_lopsided_opponent_is_left_out():
    line, commit = planted(3, rivals=-700)
    found = line.history(WITH_PANEL)
    assert found.largest_step.commit == commit
    assert [note.split()[0] for note in found.notes] == ["grazer", "rammer"]


def test_another_kpi_has_a_step_of_its_own():
    line = Line(1, [0] * 4 + [-200] * 8, pearls=[0] * 9 + [6] * 3)
    step = line.history(kpi="pearls").largest_step
    assert step.commit == line.builds[9].commit
    assert step.row.candidate - step.row.baseline == pytest.approx(6, abs=2)


def test_a_slow_decline_shows_over_the_whole_range():
    assert Line(2, [-15 * n for n in range(20)]).history().overall.elo.high < -100


@given(st.integers(1, 12), st.integers(0, 99), st.sampled_from([0, 1e-6, 1, 1e6]))
def test_chances_are_a_distribution_at_any_scale(steps, seed, scale):
    dice = np.random.default_rng(seed)
    leads = scale * dice.normal(size=(steps, 8))
    for row in leads[1:]:
        row[dice.integers(2, 9) :] = np.nan
    chances, sizes = locate(leads, np.ones(steps))
    assert chances.sum() == pytest.approx(1)
    assert np.isfinite(sizes).all()
    assert all(0 <= version <= steps for version in most_telling(chances))
