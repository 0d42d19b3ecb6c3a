import numpy as np
import pytest

from gatekeeper.stats import trial
from tests.ladder_simulations import battles, battles_to_alarm


def test_the_rating_and_its_error_on_paper():
    found = trial.performance(trial.Record(np.full(4, 1500.0), np.array([1, 0.5, 1, 0.5])))
    assert found.rating == pytest.approx(1500 + 400 * np.log10(3))
    assert found.se == pytest.approx(173.72 * np.sqrt(4 / 16 * 4 / 3) / (4 * 3 / 16), rel=1e-4)
    assert trial.performance(trial.Record(np.zeros(4), np.ones(4))) is None


def test_losing_to_the_strong_is_little_evidence():
    lost = trial.Record(np.array([400.0, -400]), np.zeros(2))
    assert trial.evidence(lost, 0, 0.05) == pytest.approx([1 + 0.95 / 10, (1 + 0.95 / 10) * 2])


def test_false_alarms_stay_under_five_percent():
    assert np.isfinite(battles_to_alarm(2000, 0)).mean() <= 0.05


def test_a_drop_of_100_elo_is_caught_in_a_median_of_40_battles():
    assert np.median(battles_to_alarm(4000, 100)) <= 40


@pytest.mark.parametrize("count", [20, 60, 200])
def test_the_stated_drop_is_caught_about_four_times_in_five(count):
    random = np.random.default_rng(3)
    references = [battles(random, 0, 100) for _ in range(9)]
    drop = np.median([trial.visible_drop(r, trial.performance(r), count, 0.05) for r in references])
    assert np.mean(battles_to_alarm(500, drop) <= count) == pytest.approx(0.8, abs=0.07)


def test_a_few_battles_can_see_nothing():
    reference = battles(np.random.default_rng(3), 0, 100)
    assert trial.visible_drop(reference, trial.performance(reference), 4, 0.05) is None
