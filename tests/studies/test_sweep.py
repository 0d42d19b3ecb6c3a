"""Sweeps on made-up games."""

import pytest
from scipy.stats import binom

from gatekeeper.arena import schedules
from gatekeeper.studies.experiments import FIRST_STUDY_SEED
from gatekeeper.values import digest
from tests.simulated import BASELINE, terms_of
from tests.studies.made_up import Bench, equal_sweep

SETTINGS = [{"X": value} for value in range(5)]


def gains(*by_x):
    return lambda values: by_x[values["X"]]


def named(sweep):
    return {contender.name: contender for contender in sweep.contenders}


def moved(row):
    return row.candidate - row.baseline


@pytest.mark.proofs
def test_equal_variants_seldom_have_a_winner_though_the_screen_flatters_its_best():
    sweeps = [equal_sweep(seed) for seed in range(150)]
    assert sum(bool(sweep.winner) for sweep in sweeps) <= binom.ppf(0.95, 150, 0.05)
    best = [sweep.contenders[0] for sweep in sweeps if sweep.contenders[0].confirmed]
    assert sum(moved(each.screen) for each in best) / len(best) > 0.08
    assert abs(sum(moved(each.confirmed) for each in best) / len(best)) < 0.02


@pytest.mark.parametrize("target", ["pearls", "deaths"])
def test_the_best_variant_wins_whichever_way_its_kpi_points(target):
    sweep = Bench(pearls=gains(-5, 4, 20, 9, 14)).sweep(SETTINGS, target)
    assert (sweep.winner, sweep.verdict) == ({"X": 2}, "pass")
    assert [each.name for each in sweep.contenders if each.confirmed] == ["X=2", "X=4", "X=3"]
    assert "is worse" in named(sweep)["X=0"].outcome
    assert "not among the screen's best 3" in named(sweep)["X=1"].outcome


def test_finalists_share_alpha():
    def lowest_gain(places):
        sweep = Bench(pearls=gains(9, 5, 4, 3, 2)).sweep(SETTINGS, "pearls", places)
        best = sweep.contenders[0]
        return sweep.alpha, (
            moved(best.confirmed) - float(best.outcome.split()[-1])
        ) / best.confirmed.se

    # The quantiles of Student's t with 35 degrees of freedom.
    assert lowest_gain(1) == pytest.approx((0.05, 1.69), rel=0.01)
    assert lowest_gain(5) == pytest.approx((0.01, 2.44), rel=0.01)


def test_a_variant_that_faults_or_does_not_build_is_reported_and_never_wins():
    def crashes(values, match):
        return values["X"] == 0 or (values["X"] == 1 and match.seed >= FIRST_STUDY_SEED)

    bench = Bench(pearls=gains(30, 30, 30, 5, -5), crashes=crashes, builds=lambda v: v["X"] != 2)
    sweep = bench.sweep(SETTINGS, "pearls")
    assert sweep.winner == {"X": 3}
    in_screen, in_finals, unbuilt = (named(sweep)[f"X={x}"] for x in range(3))
    assert "it faults: crash" in in_screen.outcome
    assert "gatekeeper play" in in_screen.details[0].command
    assert (in_finals.verdict, in_finals.confirmed) == ("fail", None)
    assert unbuilt.outcome == "it does not build: main.c:1: no"


def test_the_policys_other_rules_hold_too():
    terms = terms_of("census: {confirm: {twins: 80}, rules: [no_harm: score]}", maps=5)
    bench = Bench(pearls=gains(20, 5, 0), edge=gains(-0.3, 0, 0))
    sweep = bench.sweep(SETTINGS[:3], "pearls", terms=terms)
    assert sweep.winner == {"X": 1}
    assert "score is harmed" in named(sweep)["X=0"].outcome
    assert named(sweep)["X=2"].verdict != "pass", "this policy asks for no gain, but a sweep does"


def test_confirmation_seeds_are_fresh_and_never_an_attempts():
    def seeds(settings, stage):
        bench = Bench(pearls=lambda _: 9)
        bench.sweep(settings, "pearls")
        return {match.seed for match in bench.matches(stage)}

    confirming = seeds(SETTINGS[:2], "confirm")
    assert confirming == seeds(SETTINGS[:2], "confirm")
    assert confirming.isdisjoint(seeds(SETTINGS[:3], "confirm"))
    attempt = schedules.attempt_seeds("secret", BASELINE, 1)
    others = [*seeds(SETTINGS[:2], "screen"), *map(attempt, range(2000))]
    assert max(others) < min(confirming) <= max(confirming) < 2**53


def test_a_repeated_build_takes_no_second_place():
    bench = Bench(pearls=lambda _: 9)
    sweep = bench.sweep([{"X": 1}, {"X": 1}], "pearls")
    assert sweep.alpha == 0.05
    assert sweep.contenders[1].outcome == "it is the same build as X=1"
    assert set(bench.variants) == {digest({"X": 1})}


@pytest.mark.parametrize(("gain", "lengths"), [(0, {100}), (3, {100, None}), (20, {100, None})])
def test_a_finalist_plays_whole_games_only_once_the_opening_shows_its_gain(gain, lengths):
    terms = terms_of("census: {rules: [improves: target, no_harm: score]}", maps=5)
    bench = Bench(seed=2, pearls=lambda values: gain, until=100)
    sweep = bench.sweep(SETTINGS[:1], "pearls", terms=terms)
    assert {match.until for match in bench.matches("confirm")} == lengths
    assert (sweep.verdict == "pass") == bool(gain)
    assert sweep.contenders[0].confirmed.label == "pearls"
