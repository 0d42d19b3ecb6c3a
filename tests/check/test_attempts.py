from dataclasses import replace

import pytest

from gatekeeper.arena import schedules
from gatekeeper.check import attempts
from gatekeeper.store.store import Store
from tests.simulated import OPPONENTS, terms_of

FIRST = attempts.AttemptKey("team/bot", "avoid", "claim", "base", "wasm", "code", "head")
NEW_CODE = replace(FIRST, candidate="wasm2", candidate_code="code2", head_code="head2")


@pytest.fixture
def store(tmp_path):
    store = Store.open(tmp_path)
    attempts.count(store, attempts.enter(store, FIRST), "inconclusive")
    return store


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"name": "duplicate"},
        {"candidate": "a line moved"},
        {"candidate_code": "x", "head_code": "y"},
    ],
)
def test_the_same_change_replays_the_same_attempt(store, change):
    attempt = attempts.enter(store, replace(FIRST, **change))
    assert (attempt.number, attempt.candidate, attempt.earlier) == (1, "wasm", ())


def test_a_base_move_costs_no_attempt(store):
    moved = replace(FIRST, baseline="base2", candidate="merged", candidate_code="merged")
    attempt = attempts.enter(store, moved)
    assert (attempt.number, attempt.candidate) == (1, "merged")


@pytest.mark.parametrize("entry", [NEW_CODE, replace(FIRST, claim="another target")])
def test_new_code_or_a_new_claim_is_the_next_attempt(store, entry):
    attempt = attempts.enter(store, entry)
    assert attempt.number == 2
    assert [(e.number, e.verdict) for e in attempt.earlier] == [(1, "inconclusive")]


def test_an_attempt_that_showed_nothing_does_not_count(store):
    attempts.enter(store, NEW_CODE)
    third = replace(FIRST, candidate="wasm3", candidate_code="code3", head_code="head3")
    assert attempts.enter(store, third).number == 2


def test_attempts_follow_an_artifact_to_a_new_name(store):
    attempts.enter(store, replace(FIRST, name="renamed"))
    assert attempts.enter(store, replace(NEW_CODE, name="renamed")).number == 2


@pytest.mark.parametrize("elsewhere", [{"name": "other"}, {"repository": "rival/bot"}])
def test_other_changes_have_their_own_count(store, elsewhere):
    assert attempts.enter(store, replace(NEW_CODE, **elsewhere)).number == 1


def test_a_change_that_has_landed_frees_its_name_and_its_artifact(store):
    second = attempts.enter(store, NEW_CODE)
    attempts.count(store, second, "pass")
    following = replace(FIRST, baseline="wasm2", candidate="3", candidate_code="3", head_code="3")
    attempts.count(store, next_one := attempts.enter(store, following), "pass")
    revert = replace(NEW_CODE, name="revert", claim="revert", baseline="3")
    assert (next_one.number, attempts.enter(store, revert).number) == (1, 1)
    assert attempts.enter(store, NEW_CODE).number == second.number == 2


def test_no_two_blocks_attempts_or_stages_share_a_seed():
    slots = terms_of().policy.census.slots(terms_of())
    sources = [
        schedules.fixed_seeds,
        schedules.attempt_seeds("secret", "base", 1),
        schedules.attempt_seeds("secret", "base", 2),
        schedules.attempt_seeds("secret", "moved", 1),
        schedules.attempt_seeds("another", "base", 1),
    ]
    seeds = [
        block.seed for source in sources for block in schedules.seeded(slots, OPPONENTS, source)
    ]
    assert len(set(seeds)) == 5 * 240


def test_looks_are_whole_laps_and_never_under_the_least_size():
    assert looks(terms_of(maps=36)) == (72, 144, 180, 252)
    policy = "{extends: standard, census: {confirm: {twins: 100, look_every: 20}}}"
    assert looks(terms_of(policy, maps=10)) == (40, 50)


def looks(terms):
    return terms.policy.census.looks(terms)
