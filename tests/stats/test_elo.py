import math

import pytest

from gatekeeper.stats.elo import elo_of, expected_score, rate

# Pairs by their points, and what Fishtest's statistics package reports for them: Elo, the ends of
# its 95% interval and the likelihood of superiority.
FISHTEST = [
    ([2, 4, 8, 4, 2], -0.0, -85.060043, 85.060043, 0.5),
    ([1, 3, 8, 6, 4], 72.08313, -6.807333, 159.222846, 0.963164694),
    ([9, 11, 15, 6, 3], -67.97238, -132.31587, -7.968318, 0.013076042),
    ([10, 14, 29, 15, 12], 10.860898, -35.237203, 57.346774, 0.678270767),
    ([9, 22, 45, 28, 16], 29.020267, -5.409347, 64.030031, 0.950676195),
    ([21, 39, 78, 41, 21], 1.737192, -25.114865, 28.61006, 0.550531878),
    ([2, 0, 11, 0, 9], 114.511515, 18.882471, 231.21792, 0.990942766),
    ([9, 0, 11, 0, 2], -114.511515, -231.21792, -18.882471, 0.009057234),
    ([7, 0, 23, 0, 14], 55.744803, -13.749282, 130.034456, 0.941756564),
    ([13, 0, 33, 0, 20], 36.98721, -21.778621, 97.962408, 0.891114437),
    ([18, 0, 45, 0, 25], 27.694802, -22.808708, 79.402709, 0.858692382),
    ([2, 0, 77, 0, 9], 27.694802, 2.629612, 53.051525, 0.98484679),
    ([50, 0, 100, 0, 50], -0.0, -34.157431, 34.157431, 0.5),
    ([440, 0, 1020, 0, 540], 17.38626, 6.741112, 28.064135, 0.999318946),
    ([0, 5, 20, 10, 5], 65.913409, 19.015522, 115.328257, 0.997170906),
    ([0, 12, 60, 18, 0], 11.585221, -9.005801, 32.258016, 0.864915352),
    ([0, 0, 18, 0, 4], 63.8551, 7.141866, 124.18175, 0.986442833),
    ([310, 1150, 1990, 1210, 340], 4.169427, -0.625205, 8.965648, 0.955844978),
    ([39, 2226, 31451, 2412, 40], 0.902981, 0.240453, 1.565516, 0.996222097),
    ([379, 10170, 21828, 10640, 343], 1.594561, 0.385831, 2.80333, 0.995139463),
    ([365, 16618, 36229, 16974, 390], 0.999343, 0.076273, 1.922427, 0.983077598),
    ([10789, 19328, 33806, 19402, 10543], -0.773577, -2.051168, 0.503992, 0.117658858),
]


@pytest.mark.parametrize(("counts", "elo", "low", "high", "superiority"), FISHTEST)
def test_ratings_match_fishtest(counts, elo, low, high, superiority):
    rating = rate([cell / 4 for cell, count in enumerate(counts) for _ in range(count)])
    assert (rating.elo, *rating.interval) == pytest.approx((elo, low, high), abs=1e-3)
    assert rating.superiority == pytest.approx(superiority, abs=1e-6)


@pytest.mark.parametrize("scores", [[1] * 30, [0] * 30, [0.5] * 30, [0.75]])
def test_pairs_that_all_score_alike_have_a_finite_elo_and_no_interval(scores):
    rating = rate(scores)
    assert math.isfinite(rating.elo)
    assert rating.interval is None
    assert rating.superiority is None


def test_fifty_elo_is_seven_points_of_score():
    assert expected_score(50) == pytest.approx(0.5715, abs=5e-5)
    assert elo_of(expected_score(-123)) == pytest.approx(-123)
