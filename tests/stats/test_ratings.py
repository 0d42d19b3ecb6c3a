import numpy as np
import pytest

from gatekeeper.stats import bradley_terry
from gatekeeper.stats.weights import Rated, fit_weights
from tests.ladder_simulations import rating_coverage


@pytest.mark.parametrize("wins", [True, False], ids=["wins", "shares"])
def test_intervals_cover_known_strengths(wins):
    assert rating_coverage(200, wins) == pytest.approx(0.95, abs=0.02)


def test_an_unbeaten_bot_has_a_finite_rating_and_a_wide_error():
    fit = bradley_terry.fit(np.tile([[0], [1]], 10), np.ones(10), np.arange(10), sided=False)
    lead = fit.difference(0, 1)
    assert (round(lead.elo), round(lead.se)) == (592, 273)
    many = bradley_terry.fit(np.tile([[0], [1]], 100), np.ones(100), np.arange(100), sided=False)
    assert many.difference(0, 1).se > 150


def test_bots_that_no_games_link_are_not_compared():
    fit = bradley_terry.fit(np.array([[0, 2], [1, 3]]), np.array([0.7, 0.6]), np.arange(2))
    assert fit.difference(0, 2) is None
    assert fit.difference(0, 1).elo > 0


def rated(bots, weights):
    random = np.random.default_rng(bots)
    elo = random.normal(0, 100, (bots, 6))
    ladder = 1800 + elo @ weights + random.normal(0, 15, bots)
    return Rated(elo, np.full((bots, 6), 5.0), ladder, np.full(bots, 15.0))


def test_weights_wait_for_enough_bots():
    weights = [0.6, 0, 0.5, 0, 0, 0]
    assert fit_weights(rated(4, weights)) is None
    assert not fit_weights(rated(9, weights)).weights[1:].any()
    found = fit_weights(rated(30, weights))
    assert found.weights == pytest.approx(weights, abs=0.08)
    assert found.offset == pytest.approx(1800, abs=10)
    assert 0.01 < found.se[0] < 0.06


def test_dimensions_that_say_nothing_get_no_weight():
    found = fit_weights(rated(30, [0.8, 0, 0, 0, 0, 0]))
    assert found.weights[0] == pytest.approx(0.8, abs=0.08)
    assert not found.weights[1:].any()
