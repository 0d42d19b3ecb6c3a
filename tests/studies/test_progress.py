"""Following a branch, in made-up games. `python -m benchmarks.histories` measures the rates."""

from types import SimpleNamespace

import pytest

from gatekeeper.studies.progress import heights
from tests.studies.histories import Line, alarms


def released(line, place):
    return SimpleNamespace(name=f"r{place}", bot=line.builds[place].bot)


def test_five_small_losses_are_caught():
    falls = alarms(Line(0, [0, -30, -60, -90, -120, -150]))
    assert not any(falls[:2])
    assert falls[-1].elo.high < -50


def test_a_level_history_raises_no_alarm():
    assert not any(alarms(Line(1, [0] * 8)))


def test_a_fall_from_the_best_is_caught_above_the_anchor_and_its_step_is_named():
    line = Line(2, [0, 180, 180, 20, 20])
    *_, points = line.follow(idle_after=10)
    found = points[-1].assessment
    assert found.fall.reference.name.startswith("the best so far")
    assert (found.step.commit, found.proven) == (line.builds[3].commit, True)


def test_a_release_accepts_the_falls_before_it():
    line = Line(2, [0, 180, 20, 20])
    *_, points = line.follow(releases=[released(line, 2)])
    assert [it.fell for it in points[-1].assessment.duels] == [False, False]


@pytest.mark.parametrize("elos", [[0, -150], [0, -150, -150], [0, 180, 0]])
def test_an_alarm_ends_once_the_weaker_bot_is_released(elos):
    line = Line(4, elos)
    *_, points = line.follow()
    assert points[-1].assessment.fall
    line.idle(points, [released(line, elos.index(elos[-1], 1))])
    assert not points[-1].assessment.fall


def test_releases_that_each_lose_a_little_are_still_held_to_the_anchor():
    line = Line(5, [0, -150, -165, -220, -280])
    releases = [released(line, place) for place in (1, 2)]
    *_, points = line.follow(releases=releases)
    fallen = [it.reference.name for it in points[-1].assessment.duels if it.fell]
    assert f"the anchor, {line.builds[1].commit[:10]}" in fallen


def test_an_anchor_that_is_outgrown_is_replaced_and_the_curve_goes_on():
    *_, points = Line(3, [0, 300, 450]).follow()
    assert [it.standing.anchor for it in points] == [0, 0, 1]
    first, second, third = heights(points).values()
    assert (first.value, third.value) == (0, pytest.approx(450, abs=third.above))
    assert third.below > second.below
