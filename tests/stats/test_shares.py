import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.stats.shares import share


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=30))
def test_the_interval_holds_the_share(clusters):
    found = share(np.array([(hits, hits + misses) for hits, misses in clusters], dtype=float))
    if any(map(sum, clusters)):
        assert 0 <= found.low <= found.value <= found.high <= 1
        assert found.low < found.high
    else:
        assert found is None


@pytest.mark.parametrize("together", [0, 0.5, 1])
def test_it_covers_the_truth_when_the_games_of_a_battle_go_together(together):
    random, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        alike = random.random(30) < together
        hits = np.where(alike, 5 * (random.random(30) < 0.2), random.binomial(5, 0.2, 30))
        found = share(np.column_stack([hits, np.full(30, 5.0)]))
        covered += found.low <= 0.2 <= found.high
    assert 930 <= covered <= 980
