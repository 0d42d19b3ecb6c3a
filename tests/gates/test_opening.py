"""Which games a census plays: short ones where they settle a target, and a screen only in doubt."""

from dataclasses import replace

import pytest

from gatekeeper.arena.faults import CandidateFaulted
from gatekeeper.arena.queue import StageGames
from gatekeeper.arena.schedules import FIRST_FRESH_SEED
from gatekeeper.gates.census import opening
from gatekeeper.gates.gate import Kind
from gatekeeper.gates.registration import Registration
from gatekeeper.jobs.loop import drive
from gatekeeper.store.store import Store
from tests.error_rates import QUICK, STANDARD
from tests.gates.test_census import faulting, with_rules
from tests.simulated import CANDIDATE, FEATURE, FIX, World, side_of, won_by


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path)


@pytest.fixture
def never_plain(monkeypatch):
    monkeypatch.setattr(opening, "PLAIN_Z", 99)


def lengths(world):
    return {match.until for match in world.played}


def screened(world):
    return any(match.seed < FIRST_FRESH_SEED for match in world.played)


def rehearsed(world, store, claim=FIX, **options):
    case = world.case(store, STANDARD, claim, **options)
    return drive(STANDARD.policy.census.rehearse(case), world.gather)


def test_a_switched_off_feature_plays_only_the_opening_and_shows_no_score(store):
    world = World(pearls=6, until=100)
    result, _ = world.check(store, QUICK, FEATURE, kind=Kind.DORMANT)
    assert (result.verdict, lengths(world)) == ("pass", {100})
    assert {row.label for row in result.kpis} == {"pearls"}
    assert result.tables[0].title.endswith("stopped after 100 rounds")
    assert not any("Elo" in note or "score by" in note for note in result.notes)


def test_a_target_that_does_not_move_costs_no_whole_game_and_spends_the_attempt(store):
    world = World(elo=150, until=100)
    result = rehearsed(world, store, FEATURE)
    assert (result.verdict, lengths(world)) == ("inconclusive", {100})
    assert "pearls is not shown to improve" in result.summary
    assert result.evidence


def test_a_plain_gain_goes_to_whole_games_after_forty_twins(store):
    world = World(elo=50, pearls=6, until=100)
    result, _ = world.check(store, QUICK, FEATURE)
    assert result == World(elo=50, pearls=6).check(store, QUICK, FEATURE)[0]
    assert sum(bool(match.until) for match in world.played) == 3 * 20


@pytest.mark.usefixtures("never_plain")
def test_a_gain_in_the_opening_must_still_hold_its_score_in_whole_games(store):
    good, bad = World(1, elo=50, pearls=6, until=100), World(2, elo=-250, pearls=6, until=100)
    passed, failed = (it.check(store, QUICK, FEATURE)[0] for it in (good, bad))
    assert [it.verdict for it in passed.rules] == ["pass"] * 3
    assert passed.summary.startswith("pearls improves")
    assert (failed.verdict, failed.rules[0].verdict) == ("fail", "pass")
    assert failed.summary.startswith("score is")
    assert lengths(good) == lengths(bad) == {100, None}


@pytest.mark.usefixtures("never_plain")
def test_who_leads_in_a_short_game_counts_for_nothing(store):
    def leading(match, record):
        side = side_of(CANDIDATE, match)
        return won_by(side, record) if side and match.until else record

    result, _ = World(elo=-250, pearls=6, until=100, edit=leading).check(store, QUICK, FEATURE)
    assert result.verdict == "fail"


def test_a_fault_in_a_short_game_is_noted_and_left_to_the_whole_ones(store):
    world = World(pearls=6, until=100, edit=faulting(CANDIDATE))
    result, _ = world.check(store, QUICK, FEATURE, kind=Kind.DORMANT)
    assert result.verdict == "pass"
    assert "Faults of candidate: crash in 100 games." in result.notes
    with pytest.raises(CandidateFaulted):
        replace(world, seed=1).check(store, QUICK, FEATURE)


def test_what_ships_plays_whole_games_even_if_only_its_target_is_judged(store):
    world = World(pearls=6, until=100, edit=faulting(CANDIDATE))
    with pytest.raises(CandidateFaulted):
        world.check(store, with_rules("improves: target"), FEATURE)


@pytest.mark.parametrize(
    ("claim", "least", "verdict"), [(Registration(target="score"), -5, "pass"), (FIX, 5, "fail")]
)
def test_a_change_that_fires_late_is_not_judged_on_an_opening(store, claim, least, verdict):
    def late(match, record):
        return record.model_copy(update={"course": str(match.seed)}) if match.until else record

    terms = with_rules(f"threshold: {{metric: pearls, at_least: {least}}}", "no_harm: score")
    world = World(elo=300, until=100, edit=late)
    assert (world.check(store, terms, claim)[0].verdict, lengths(world)) == (verdict, {None})


def test_a_long_opening_is_played_only_where_no_whole_game_follows(store):
    on, off = World(1, pearls=6, until=400), World(2, pearls=6, until=400)
    on.check(store, QUICK, FEATURE)
    off.check(store, QUICK, FEATURE, kind=Kind.DORMANT)
    assert (lengths(on), lengths(off)) == ({None}, {400})


def test_a_moving_base_gives_an_opening_no_fresh_draw(store):
    world = World(1, until=100)
    first, _ = world.check(store, QUICK, FEATURE)
    lucky = world.on_base(1, pearls=6)
    again, _ = lucky.check(store, QUICK, FEATURE)
    assert first.verdict == "inconclusive"
    assert (again.summary, lucky.played) == (first.summary, set())
    more, _ = lucky.check(store, QUICK, FEATURE, more="once")
    assert more.rules[0].verdict == "pass"
    assert lucky.check(store, QUICK, FEATURE)[0] == more


@pytest.mark.usefixtures("never_plain")
def test_a_pass_keeps_both_kinds_of_game_over_a_base_move(store):
    world = World(elo=50, pearls=6, until=100)
    first, _ = world.check(store, QUICK, FEATURE)
    moved = world.on_base(1)
    again, _ = moved.check(store, QUICK, FEATURE)
    assert (again.verdict, again.rules[:-1], lengths(moved)) == ("pass", first.rules, {None})
    assert world.on_base(2, elo=-400).check(store, QUICK, FEATURE)[0].verdict == "fail"


def test_a_change_that_starts_well_is_spared_the_screen_and_replays_nothing(store):
    world = World(elo=100)
    assert rehearsed(world, store).verdict == "inconclusive"
    assert not screened(world)
    first, confirmed = world.played, replace(world, played=set())
    drive(STANDARD.policy.census.run(confirmed.case(store, STANDARD, FIX)), confirmed.gather)
    assert first < confirmed.played


def test_a_bad_change_still_fails_on_fixed_seeds_and_shows_no_fresh_one(store):
    world, shown = World(elo=-400), []

    def gather(need):
        shown.extend(job.match.seed for job in need.jobs if isinstance(need, StageGames))
        return world.gather(need)

    result = drive(STANDARD.policy.census.rehearse(world.case(store, STANDARD, FIX)), gather)
    assert (result.verdict, result.evidence) == ("fail", None)
    assert result.summary.startswith("in the screen, score is worse")
    assert max(shown) < FIRST_FRESH_SEED


def test_a_draft_is_screened_and_plays_no_fresh_seed(store):
    world = World(pearls=6, until=100)
    assert rehearsed(world, store, FEATURE, held=True).evidence is None
    assert max(match.seed for match in world.played) < FIRST_FRESH_SEED
    assert lengths(world) == {100, None}


def test_a_clearly_harmful_change_fails_after_forty_twins(store):
    world = World(elo=-600)
    result, _ = world.check(store, QUICK, FIX)
    assert (result.verdict, len(world.played)) == ("fail", 3 * 20)
    assert result.summary.startswith("score is worse")
    assert result.evidence


def test_no_gain_is_clear_enough_to_pass_after_forty_twins(store):
    world = World(elo=600)
    result, _ = world.check(store, QUICK, FIX)
    assert result.verdict == "pass"
    assert len(world.played) >= 3 * 50
