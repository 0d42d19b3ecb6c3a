import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.stats.paired import estimate, holm


def plain(baseline, candidate):
    """Blocks of two twins, given as their means."""
    return np.array(
        [[(2 * b, 2), (2 * c, 2)] for b, c in zip(baseline, candidate, strict=True)], float
    )


def test_the_error_is_the_spread_within_maps_plus_one_flipped_game():
    found = estimate(plain([0] * 6, [1, 2, 3, 10, 10, 13]), np.array(list("aaabbb")), step=1)
    assert found.difference == pytest.approx(6.5)
    assert found.se == pytest.approx(math.sqrt((2 + 6 + 0.5**2) / (4 * 6)))
    assert found.df == pytest.approx(4)


def test_maps_weigh_the_same_however_many_blocks_they_have():
    found = estimate(plain([0] * 6, [1, 1, 1, 1, 5, 7]), np.array(list("aaaabb")), step=0)
    assert found.difference == pytest.approx(3.5)
    assert found.se == pytest.approx(0.5)


def test_with_one_block_a_map_the_maps_are_the_unit():
    found = estimate(plain([0] * 3, [1, 2, 6]), np.array(list("abc")), step=0)
    assert (found.se, found.df) == pytest.approx((np.std([1, 2, 6], ddof=1) / math.sqrt(3), 2))


def test_a_ratio_is_a_ratio_of_sums():
    sums = np.array([[(1, 1), (2, 1)], [(1, 9), (2, 9)]], float)
    found = estimate(sums, np.array(["a", "a"]), step=1)
    assert (found.baseline, found.candidate) == pytest.approx((0.2, 0.4))


def test_a_zero_denominator_has_no_estimate():
    assert estimate(np.array([[(0, 0), (2, 1)]] * 3, float), np.array(list("aaa")), 1) is None


def test_ties_never_read_as_certainty_and_one_block_proves_nothing():
    tied = estimate(plain([1] * 40, [1] * 40), np.array(["a"] * 40), step=1)
    assert (tied.varied, tied.se > 0, tied.p_below()) == (False, True, 0.5)
    assert estimate(plain([0], [1]), np.array(["a"]), step=1).reach(1.645) == math.inf


@pytest.mark.parametrize("ratio", [False, True])
def test_intervals_cover_with_correlated_twins_and_map_effects(ratio):
    random = np.random.default_rng(2)
    maps = np.repeat(np.arange(11), 6)
    effects = random.normal(0, 3, 11)
    covered = []
    for _ in range(3000):
        per = random.uniform(1, 5, (66, 2)) if ratio else np.full((66, 2), 2.0)
        rates = random.normal(50, 10, (66, 1)) + random.normal(0, 4, (66, 2))
        rates[:, 1] += effects[maps]
        found = estimate(np.stack([rates * per, per], axis=-1), maps, step=1)
        covered.append(abs(found.difference - effects.mean()) <= found.reach(1.96))
    assert 0.93 <= np.mean(covered) <= 0.97


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.sampled_from("ab")), min_size=2))
def test_swapping_the_arms_only_turns_the_sign(blocks):
    baseline, candidate, maps = zip(*blocks, strict=True)
    one = estimate(plain(baseline, candidate), np.array(maps), 1)
    two = estimate(plain(candidate, baseline)[::-1], np.array(maps)[::-1], 1)
    assert (one.difference, one.se) == pytest.approx((-two.difference, two.se))


def test_holm_steps_down_and_stops_at_the_first_that_holds():
    assert holm([0.04, 0.01, 0.02], 0.05) == [True, True, True]
    assert holm([0.04, 0.01, 0.03], 0.05) == [False, True, False]
    assert holm([], 0.05) == []
