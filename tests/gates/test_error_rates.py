"""Few runs, so each limit is the target plus the sampling error of that many."""

import pytest
from scipy import stats

from gatekeeper.store.store import Store
from tests import error_rates

RUNS = 120


def most(rate):
    return stats.binom.ppf(0.99, RUNS, rate) / RUNS


@pytest.mark.proofs
def test_intervals_cover():
    assert 1 - error_rates.coverage(RUNS) <= most(0.05)


def test_a_change_that_does_not_move_its_target_seldom_passes():
    assert error_rates.false_passes(RUNS) <= most(0.05)


@pytest.mark.proofs
def test_guards_seldom_stop_a_harmless_change():
    assert error_rates.false_harms(RUNS) <= most(0.05)


@pytest.mark.proofs
def test_a_useless_claim_seldom_passes_beside_a_real_one(tmp_path):
    assert error_rates.a_free_rider(RUNS, Store.open(tmp_path)) <= most(0.05)


@pytest.mark.proofs
def test_many_harmless_fixes_in_one_change_seldom_fail(tmp_path):
    assert error_rates.harmless_together(RUNS, Store.open(tmp_path), fixes=8)[1] <= most(0.1)


@pytest.mark.proofs
def test_five_changes_on_one_baseline_take_about_half_the_games():
    assert error_rates.games_for_five_changes(60) <= 0.55
