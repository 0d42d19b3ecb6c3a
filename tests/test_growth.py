"""The rule by which the growth benchmark fails."""

import pytest

from benchmarks.growth.cases import FLAT, LINEAR, SQUARE, Case, Cost
from benchmarks.growth.verdicts import complaints


@pytest.mark.parametrize(
    ("case", "large", "missed"),
    [
        (Case("", FLAT), Cost(0.12, 12), []),
        (Case("", FLAT), Cost(0.5, 50), ["its time", "its memory"]),
        (Case("", LINEAR), Cost(1.3, 110), []),
        (Case("", LINEAR), Cost(5, 100), ["its time"]),
        (Case("", SQUARE), Cost(10, 1000), []),
        (Case("", LINEAR, most_seconds=0.3), Cost(1, 10), ["it takes"]),
    ],
)
def test_only_growth_beyond_the_job_or_a_missed_target_is_a_complaint(case, large, missed):
    found = complaints(case, Cost(0.1, 10), large)
    assert [" ".join(complaint.split()[:2]) for complaint in found] == missed
