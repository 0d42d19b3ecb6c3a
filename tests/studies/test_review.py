"""Ranking and advice, on made-up readings."""

import random

import pytest

from gatekeeper.games.kpis import Losses, LossPattern, Reading
from gatekeeper.games.maps import Bounds
from gatekeeper.policy.model import Module
from gatekeeper.studies.review.outings import Outing, Seat
from gatekeeper.studies.review.ranking import Reviewer
from gatekeeper.values import digest
from tests.simulated import KPIS

LOSSES = Losses(
    patterns={
        "fault": LossPattern(description="", when={"complaints": Bounds(min=1)}, fault=True),
        "starved": LossPattern(description="", when={"starved": Bounds(min=1)}, round=40),
        "rammed": LossPattern(description="", when={"rammed_in": Bounds()}, round="rammed_in"),
    },
    last_round="end",
    outcomes=frozenset({"score"}),
)
DODGE = Module(switch="DODGE", marker="dodge", covers=["rammed"], within=5)


def games(count, score=0, rammed=False, starved=False, fired=None, pearls=50, **seat):
    """Rammed in round 30. The module fires once, in the round `fired`."""
    dice = random.Random(repr((count, score, rammed, starved, fired)))
    timeline = Reading(value=0) if fired is None else Reading(value=1, by_round=(0,) * (fired + 1))
    return [
        Outing(
            Seat("game", digest(dice.random()), "A", **{"cluster": str(dice.random()), **seat}),
            {
                "score": Reading(value=score),
                "complaints": Reading(value=0),
                "starved": Reading(value=starved),
                "rammed_in": Reading(value=30 * rammed, per=rammed),
                "end": Reading(value=99),
                "pearls": Reading(value=dice.gauss(pearls, 5)),
                "deaths": Reading(value=dice.gauss(5, 2)),
                DODGE.kpi: timeline,
            },
        )
        for _ in range(count)
    ]


def review(outings, modules=(), fixes=()):
    return Reviewer(LOSSES, KPIS, modules, {"rammed": fixes}).review(outings)


def test_patterns_are_ranked_by_their_share_of_the_losses_alone():
    found = review(
        games(30, rammed=True, pearls=20)
        + games(10, rammed=True, starved=True, pearls=20)
        + games(10)
        + games(60, score=1, starved=True)
        + games(5, score=0.5, rammed=True)
    )
    assert (found.games, found.losses, found.notes, found.absent) == (115, 50, (), ("fault",))
    rammed, starved = found.findings
    assert (rammed.pattern, rammed.losses.value, starved.losses.value) == ("rammed", 0.8, 0.2)
    assert (rammed.losses.low, rammed.losses.high) == pytest.approx((0.67, 0.89), abs=0.01)
    assert [row.label for row in rammed.apart] == ["pearls"]
    rounds = [{e.round for e in each.examples} for each in (rammed, starved, found.unexplained)]
    assert rounds == [{30}, {40}, {99}]


def test_a_lead_that_only_restates_its_pattern_is_left_out():
    outings = games(40, starved=True, pearls=20) + games(60, score=1)

    def leads(**pattern):
        patterns = {"starved": LossPattern(description="", **pattern)}
        reviewer = Reviewer(LOSSES.model_copy(update={"patterns": patterns}), KPIS, (), {})
        return [row.label for row in reviewer.review(outings).findings[0].apart]

    assert leads(when={"end": Bounds()}) == ["pearls"]
    assert leads(when={"end": Bounds()}, restated_by=("pearls",)) == []
    assert leads(when={"starved": Bounds(min=1)}) == []


@pytest.mark.parametrize(("count", "noted"), [(99, True), (100, False)])
def test_few_games_get_a_note(count, noted):
    found = review(games(count, score=1))
    assert bool(found.notes) == noted
    assert "nothing to review" in found.summary


def test_a_fault_in_the_record_counts_though_the_replay_hides_it():
    [finding] = review(games(3, faulted=True, fault_round=7) + games(2, 1, faulted=True)).findings
    assert (finding.pattern, finding.losses.count, finding.examples[0].round) == ("fault", 3, 7)
    assert finding.advice.remedy == "fix the implementation"


def test_of_equal_shares_a_fault_goes_first():
    losses = LOSSES.model_copy(update={"patterns": dict(reversed(LOSSES.patterns.items()))})
    found = Reviewer(losses, KPIS, (), {}).review(games(3, starved=True, faulted=True))
    assert [finding.pattern for finding in found.findings] == ["fault", "starved"]


COMMON, RARE = games(40, rammed=True) + games(40), games(7, rammed=True) + games(73)
IN_TIME = games(40, rammed=True, fired=28)


@pytest.mark.parametrize(
    ("outings", "modules", "fixes", "remedy"),
    [
        (COMMON, [], [], "new component"),
        (RARE, [], [], "none yet"),
        (COMMON, [Module(switch="DODGE", covers=["rammed"])], [], "none yet"),
        (COMMON, [DODGE], [], "fix the implementation"),
        (COMMON + games(10, rammed=True, fired=30), [DODGE], [], "fix the implementation"),
        (IN_TIME + games(60, score=1, fired=9), [DODGE], [], "knob or trigger"),
        (IN_TIME + games(5, score=1, fired=9), [DODGE], [], "direction change"),
        (games(10, rammed=True, fired=28) + games(4, 1, fired=9), [DODGE], [], "knob or trigger"),
        (games(9, rammed=True, fired=28), [DODGE], [], "none yet"),
        (games(1, rammed=True) + games(79, score=1), [], ["first", "second"], "none yet"),
        (games(12, rammed=True) + games(88), [], [], "none yet"),
        (games(7, rammed=True) + games(5, rammed=True, fired=28), [DODGE], [], "none yet"),
        (COMMON, [DODGE], ["first"], "fix the implementation"),
        (COMMON, [DODGE], ["first", "second"], "direction change"),
        (RARE, [], ["first", "second"], "none yet"),
    ],
)
def test_the_answers_choose_the_kind_of_change(outings, modules, fixes, remedy):
    assert review(outings, modules, fixes).findings[0].advice.remedy == remedy


@pytest.mark.parametrize(("fired", "in_time"), [(25, 0), (26, 4), (30, 4), (31, 0)])
def test_a_module_executes_only_in_the_rounds_up_to_the_patterns(fired, in_time):
    [answers] = review(games(4, rammed=True, fired=fired), [DODGE]).findings[0].advice.modules
    assert answers.executed.count == in_time


def test_an_example_is_never_past_the_end_of_its_game():
    [outing] = games(1, starved=True)
    [finding] = review([Outing(outing.seat, outing.readings | {"end": Reading(value=23)})]).findings
    assert finding.examples[0].round == 23
