from math import inf

import numpy as np
import pytest

from gatekeeper.stats.sequential import bounds

FOUR_LOOKS = (60, 120, 180, 240)


@pytest.mark.parametrize(
    ("alpha", "early_pass", "passes", "futilities"),
    [
        (0.05, True, [2.734, 2.302, 2.010, 1.769], [-0.924, 0.163, 0.986, 1.769]),
        (0.025, True, [2.955, 2.559, 2.301, 2.092], [-0.761, 0.394, 1.269, 2.092]),
        (0.05, False, [inf, inf, inf, 1.645], [-0.951, 0.125, 0.937, 1.645]),
        (0.025, False, [inf, inf, inf, 1.960], [-0.794, 0.348, 1.210, 1.960]),
    ],
)
def test_four_equal_looks_have_the_reference_bounds(alpha, early_pass, passes, futilities):
    found = bounds(FOUR_LOOKS, alpha, early_pass)
    assert [look.pass_z for look in found] == pytest.approx(passes, abs=1e-3)
    assert [look.futility_z for look in found] == pytest.approx(futilities, abs=1e-3)


def test_one_look_is_the_ordinary_test():
    [only] = bounds((60,), 0.05)
    assert (only.pass_z, only.futility_z) == pytest.approx((1.645, 1.645), abs=1e-3)


@pytest.mark.parametrize("sizes", [(72, 144, 180, 252), tuple(range(50, 1001, 50)), (990, 1000)])
def test_uneven_and_many_looks_spend_exactly_alpha(sizes):
    steps = np.random.default_rng(1).normal(size=(200_000, len(sizes)))
    z = np.cumsum(steps * np.sqrt(np.diff([0, *sizes])), axis=1) / np.sqrt(sizes)
    crossed = (z >= [look.pass_z for look in bounds(sizes, 0.05)]).any(axis=1)
    assert crossed.mean() == pytest.approx(0.05, abs=0.002)
