"""What counts as evidence: the bounds themselves, Elo on any panel, copies, and a moving base."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from gatekeeper.arena.results import plus_minus
from gatekeeper.games.kpis import Reading
from gatekeeper.games.play import other
from gatekeeper.gates.census import guards
from gatekeeper.gates.census.sample import Labels
from gatekeeper.gates.registration import Registration
from gatekeeper.stats.elo import reversals
from gatekeeper.store.store import Store
from tests.error_rates import QUICK, STANDARD, after_a_base_move
from tests.simulated import CANDIDATE, FEATURE, KPIS, World, row, side_of, terms_of, won_by

SPRT = terms_of("extends: sprt", maps=11)


def spent(design):
    """The chance of crossing a bound with no effect, from the looks' joint normal distribution."""
    sizes = np.array(design.sizes)
    correlation = np.sqrt(np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes))
    bounds = [min(it.pass_z, 10) for it in design.bounds]
    return 1 - stats.multivariate_normal(cov=correlation, seed=0).cdf(bounds)


@pytest.mark.parametrize("terms", [QUICK, STANDARD], ids=["quick", "standard"])
@pytest.mark.parametrize(("attempt", "alpha"), [(1, 0.05), (2, 0.025), (3, 0.025)])
def test_an_attempt_spends_four_fifths_of_its_alpha_and_never_more_than_all(terms, attempt, alpha):
    design = terms.policy.census.design(terms, FEATURE, attempt=attempt)
    assert spent(design) == pytest.approx(0.8 * alpha, rel=0.02)
    extended = replace(design, extensions=4)
    assert extended.bounds[: len(design.looks)] == design.bounds
    assert spent(extended) == pytest.approx((1 - 0.2 / 16) * alpha, rel=0.02)


def test_the_guards_are_one_family_at_half_of_alpha():
    design = STANDARD.policy.census.design(STANDARD, FEATURE)
    groups = guards.groups(design.rules, Labels.of(STANDARD.policy.census.slots(STANDARD)))
    sets = "mirror", "panel", "aggressive"
    names = [f"class c{n}" for n in range(5)] + [f"set {name}" for name in sets]
    assert [group.name for group in groups] == names
    sample = SimpleNamespace(seed_matters=True, proving=lambda _: np.ones(1))
    for factor, fails in (0.99, True), (1.01, False):
        p_values = dict.fromkeys(groups, 0.5) | {groups[-1]: factor * 0.025 / 8}
        [found] = guards.decide(p_values, sample, design.guard_alpha).values()
        assert (found.fails, found.passes) == (fails, not fails)


@pytest.mark.parametrize("chance", [0.03, 0.5, 0.9])
def test_reversals_turn_a_difference_in_score_into_the_odds_ratio(chance):
    random, ratio = np.random.default_rng(0), 0.5
    usual = np.tile([chance, 0.5], 20_000)[:, None]
    shifted = usual * ratio / (usual * ratio + 1 - usual)
    luck = random.random((len(usual), 2))  # Shared by a twin's two games.
    scores = np.stack([luck < usual, luck < shifted], axis=2).astype(float)
    cells = np.arange(len(usual)) // 4 * 2 + np.arange(len(usual)) % 2
    difference = (scores[:, :, 1] - scores[:, :, 0]).sum()
    assert 1 + difference / reversals(scores, 2 * cells[:, None] + [0, 1]).sum() == pytest.approx(
        ratio, abs=0.02
    )


@pytest.mark.parametrize(("rivals", "bias"), [(0, 0), (500, 0), (-500, 0), (0, 300)])
def test_the_reported_elo_is_the_true_one_on_any_panel(rivals, bias):
    terms = terms_of("census: {confirm: {twins: 3000}, rules: [no_harm: pearls]}", 4, rivals=3)
    sides = {pinned.text: bias * (-1) ** n for n, pinned in enumerate(terms.maps)}
    result = World(elo=-150, rivals=rivals, side_bias=sides).census(terms)
    [note] = [it for it in result.notes if "logistic model" in it]
    elo, low, high = map(int, re.findall(r"[-+]\d+", note))
    assert low < -150 < high < low + 130
    assert low < elo < high


def test_a_clean_sweep_proves_no_more_elo_than_its_games_can():
    """To win 100 of 100 has a chance of 2.5% at a score of 96.4%, which is 570 Elo."""
    terms = terms_of("census: {confirm: {twins: 100}, rules: [no_harm: pearls]}", 10, rivals=0)
    [note] = [it for it in World(elo=5000).census(terms).notes if "logistic model" in it]
    assert 450 < int(re.findall(r"[-+]\d+", note)[0]) <= 570


def test_strong_opponents_do_not_hide_a_loss_beyond_the_margin():
    terms = terms_of("extends: quick", maps=10, rivals=3)
    rules = [World(seed, elo=-150, rivals=550).census(terms).rules[0] for seed in range(30)]
    assert sum(it.verdict == "pass" for it in rules) <= 1


def test_a_group_in_doubt_gets_games_of_its_own_and_a_ruined_one_is_found():
    ruined = {pinned.text: -150 for pinned in STANDARD.maps if pinned.map_class == "c0"}
    results = [World(seed, elo=60, elo_by_map=ruined).census(STANDARD) for seed in range(40)]
    assert sum(it.summary.startswith("score is harmed in class c0") for it in results) >= 34
    assert any("Guards that were in doubt got" in note for it in results for note in it.notes)


def test_a_small_group_is_given_the_games_that_it_lacks():
    terms = terms_of(
        "census: {confirm: {twins: 80}, rules: [no_harm: {metric: score, per: map}]}", 10
    )
    world = World(elo=300)
    assert world.census(terms).verdict == "pass"
    assert len({(it.map, it.seed) for it in world.played}) == 10 * guards.MIN_GUARD_BLOCKS


def test_copies_of_a_block_prove_nothing():
    def one_game_a_map(match, record):
        first = World(elo=400).record(match.model_copy(update={"seed": 0}))
        return first if match.seed % 8 else record

    terms = terms_of("census: {confirm: {twins: 80}, rules: [improves: target]}", 4, rivals=0)
    result = World(elo=400, edit=one_game_a_map).census(terms, Registration(target="score"))
    assert (result.verdict, "distinct blocks can show" in result.summary) == ("inconclusive", True)


def test_results_that_ignore_the_seed_prove_nothing():
    def only_the_digest_varies(match, record):
        first = World(elo=400).record(match.model_copy(update={"seed": 0}))
        return first.model_copy(update={"course": record.course})

    result = World(edit=only_the_digest_varies).census(QUICK)
    assert (result.verdict, "varies with the seed" in result.summary) == ("inconclusive", True)


@pytest.mark.parametrize("better", [Reading(value=1), Reading(value=1000, per=1000)])
def test_a_kpi_with_no_history_does_not_improve_by_losing_sooner(monkeypatch, better):
    def gives_up(match, record):
        if not (side := side_of(CANDIDATE, match)):
            return record
        readings = {it: {**record.readings[it], "deaths": better} for it in "AB"}
        return won_by(other(side), record.model_copy(update={"readings": readings}), rounds=3)

    monkeypatch.setitem(KPIS, "deaths", KPIS["deaths"].model_copy(update={"of_whole_game": True}))
    claim = Registration(target="deaths")
    result = World(edit=gives_up).census(QUICK, claim, ships=False)
    assert (result.verdict, result.summary[-20:]) == ("inconclusive", "but by losing sooner")
    assert World(pearls=10).census(QUICK, claim, ships=False).verdict == "pass"


def test_score_has_one_figure_where_an_opponent_is_idle():
    result = World(elo=100, rivals=-3000).census(terms_of("extends: quick", maps=10))
    score = row(result, "score")
    assert plus_minus(score.candidate - score.baseline, score.se)[1:] in result.rules[0].summary


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path)


@pytest.mark.parametrize(("terms", "claim"), [(QUICK, FEATURE), (SPRT, Registration(kind="fix"))])
def test_waiting_for_another_base_is_no_fresh_draw(store, terms, claim):
    first, _ = World(elo=-60).check(store, terms, claim)
    lucky = World().on_base(1, elo=300, pearls=20)
    second, attempt = lucky.check(store, terms, claim)
    assert (second.summary, second.verdict != "pass", lucky.played) == (first.summary, True, set())
    assert [it.reason for it in attempt.earlier] == [first.summary]


def test_more_games_add_to_those_of_an_earlier_base(store):
    assert World(seed=1, elo=100).check(store, QUICK, FEATURE)[0].verdict == "inconclusive"
    result, attempt = (
        World(seed=1).on_base(1, elo=100, pearls=8).check(store, QUICK, FEATURE, more="x")
    )
    assert (result.verdict, attempt.number, attempt.extensions) == ("pass", 1, 1)
    assert "look 2 of 3: 160 twins" in result.tables[0].title
    assert row(result, "pearls").candidate - row(result, "pearls").baseline < 6


@pytest.mark.parametrize("terms", [QUICK, SPRT], ids=["census", "sprt"])
@pytest.mark.parametrize(("elo", "verdict"), [(100, "pass"), (-300, "fail")])
def test_after_a_base_move_a_pass_is_asked_only_about_harm(store, terms, elo, verdict):
    assert World(elo=150).check(store, terms)[0].verdict == "pass"
    moved = World().on_base(1, elo=elo)
    result, attempt = moved.check(store, terms)
    assert (result.verdict, attempt.number) == (verdict, 1)
    assert "on this base" in (result.rules[-1].summary if verdict == "pass" else result.summary)
    assert verdict == "fail" or len(moved.played) <= 66


def test_a_pass_does_not_outlive_a_stricter_policy(store):
    assert World(elo=-20, seed=1).check(store, QUICK)[0].verdict == "pass"
    strict = terms_of(
        "{extends: quick, census: {rules: [no_worse: {metric: score, by: 5 elo}]}}", 10, 0
    )
    assert World(seed=1).on_base(1, elo=-20).check(store, strict)[0].verdict != "pass"


def test_a_class_that_the_base_adds_is_guarded(store):
    fewer = QUICK.model_copy(update={"maps": [it for it in QUICK.maps if it.map_class != "c4"]})
    assert World(elo=100).check(store, fewer)[0].verdict == "pass"
    ruined = {pinned.text: -800 for pinned in QUICK.maps if pinned.map_class == "c4"}
    result, _ = World().on_base(1, elo=100, elo_by_map=ruined).check(store, QUICK)
    assert result.summary.startswith("score is harmed in class c4")


def test_a_guard_on_an_opponent_that_the_base_adds_can_pass(store):
    assert (
        World(elo=100).check(store, terms_of("extends: quick", 10, rivals=1))[0].verdict == "pass"
    )
    guard = "no_harm: {metric: score, against: aggressive}"
    terms = terms_of(f"{{extends: quick, census: {{rules: [{guard}]}}}}", 10, rivals=2)
    assert World().on_base(1, elo=100).check(store, terms)[0].verdict == "pass"


def test_a_recheck_that_fails_gives_one_figure_for_score(store):
    World(elo=150).check(store, QUICK)
    result, _ = World().on_base(1, elo=-200).check(store, QUICK)
    score = row(result, "score")
    assert plus_minus(score.candidate - score.baseline, score.se)[1:] in result.summary
    assert result.notes[0].startswith("On an earlier base it passed")


@pytest.mark.proofs
def test_a_recheck_finds_a_loss_of_200_elo_against_a_panel(store):
    assert after_a_base_move(40, store, STANDARD, elo=-200)[0] >= 0.95
