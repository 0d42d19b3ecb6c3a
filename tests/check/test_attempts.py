"""Which attempt a run belongs to, and what that attempt remembers."""

import pytest

from gatekeeper.arena import schedules
from gatekeeper.arena.results import GateResult
from gatekeeper.check import attempts
from gatekeeper.store import tables
from gatekeeper.store.store import Store
from tests.simulated import OPPONENTS, terms_of

FIRST = {
    "repository": "team/bot",
    "name": "avoid",
    "claim": "claim",
    "baseline": "base",
    "candidate": "wasm",
    "candidate_code": "code",
    "head_code": "head",
    "edit": "edit",
}


def bot(name, **more):
    return dict.fromkeys(["candidate", "candidate_code", "head_code"], name) | more


NEW_CODE = bot("wasm2", edit="edit2")
REBASED = bot("rebased", baseline="base2")


def key(changes):
    fields = FIRST | changes
    return attempts.AttemptKey(**fields | {"edit": {"lines": fields["edit"]}})


def enter(store, **changes):
    return attempts.enter(store, key(changes))


def count(store, attempt, verdict, evidence="games", **changes):
    result = GateResult(name="census", verdict=verdict, summary="why", evidence=evidence)
    return attempts.count(store, key(changes), attempt, result, [result])


def run(store, verdict, evidence="games", **changes):
    return count(store, enter(store, **changes), verdict, evidence, **changes)


@pytest.fixture
def store(tmp_path):
    store = Store.open(tmp_path)
    run(store, "inconclusive")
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
    attempt = enter(store, **change)
    assert (attempt.number, attempt.candidate, attempt.earlier) == (1, "wasm", ())


@pytest.mark.parametrize("moved", [REBASED, REBASED | {"head_code": "head"}])
def test_a_rebase_or_a_base_move_keeps_the_attempt_its_games_and_its_results(store, moved):
    attempt = enter(store, **moved)
    assert (attempt.number, attempt.candidate, attempt.first_baseline) == (1, "rebased", "base")
    assert attempt.evidence == {"census": "games"}
    assert [(it.number, it.baseline, it.reason) for it in attempt.earlier] == [(1, "base", "why")]


@pytest.mark.parametrize(
    "change",
    [NEW_CODE, bot("same lines elsewhere"), {"claim": "x"}, {"baseline": "older", "edit": "more"}],
    ids=["new code", "the same lines", "a new claim", "the same bot with a larger edit"],
)
def test_new_code_or_a_new_claim_is_the_next_attempt(store, change):
    attempt = enter(store, **change)
    assert (attempt.number, attempt.evidence) == (2, {})
    assert [(it.number, it.verdict) for it in attempt.earlier] == [(1, "inconclusive")]


def test_with_several_claims_code_that_is_compiled_out_is_new_code(store):
    """A claim that is committed off would otherwise keep the pass of its earlier code."""
    attempt = enter(store, **NEW_CODE | {"candidate": "wasm", "divided": True})
    assert (attempt.number, attempt.evidence) == (2, {})
    assert enter(store, candidate="a comment moved a line", divided=True).number == 1


def test_an_attempt_that_showed_nothing_does_not_count(store):
    enter(store, **NEW_CODE)
    assert enter(store, **bot("wasm3", edit="edit3")).number == 2


def test_overlapping_runs_of_different_code_never_share_a_number(store):
    third = bot("wasm3", edit="edit3")
    one, other = enter(store, **NEW_CODE), enter(store, **third)
    assert count(store, one, "fail", **NEW_CODE).number == other.number == 2
    assert count(store, other, "pass", **third) is None
    assert run(store, "pass", **third).number == 3


def test_overlapping_runs_on_two_bases_are_not_two_draws(store):
    moved = NEW_CODE | REBASED
    one, other = enter(store, **NEW_CODE), enter(store, **moved)
    assert count(store, one, "fail", **NEW_CODE)
    assert count(store, other, "pass", **moved) is None


def test_a_request_for_more_games_is_met_once_and_only_while_they_could_help(store):
    assert [run(store, "inconclusive", more=it).extensions for it in ("a", "a", None, "b")] == [
        1,
        1,
        1,
        2,
    ]
    assert [it.extensions for it in run(store, "fail").earlier] == [0, 1]
    assert enter(store, more="c").extensions == 2


def test_more_games_have_a_limit(store):
    found = [run(store, "inconclusive", more=str(n)) for n in range(6)]
    assert [it.extensions for it in found] == [1, 2, 3, 4, 4, 4]
    assert [it.extended for it in found] == [True] * 4 + [False] * 2


def test_a_pass_that_a_base_overturned_is_earned_anew_on_the_next(store):
    run(store, "pass")
    run(store, "fail", **REBASED)
    assert enter(store, **REBASED).number == 1
    again = enter(store, **bot("again", baseline="base3"))
    assert (again.number, again.evidence) == (2, {})


def test_rows_of_an_earlier_version_keep_their_meaning(tmp_path):
    store = Store.open(tmp_path)
    row = {name: value for name, value in FIRST.items() if name != "edit"}
    row |= {"lineage": "avoid", "created_at": 0, "number": 2, "verdict": "fail"}
    never_shown = row | bot("unshown", number=None, verdict=None)
    with store.db.begin() as connection:
        connection.execute(tables.attempts.insert(), [row, never_shown])
    assert enter(store).number == enter(store, **REBASED | {"head_code": "head"}).number == 2
    assert enter(store, **bot("unshown")).number == 3


def test_attempts_follow_an_artifact_to_a_new_name(store):
    run(store, "inconclusive", name="renamed")
    assert enter(store, name="renamed", **NEW_CODE).number == 2


@pytest.mark.parametrize("elsewhere", [{"name": "other"}, {"repository": "rival/bot"}])
def test_other_changes_have_their_own_count(store, elsewhere):
    assert enter(store, **NEW_CODE | elsewhere).number == 1


def test_a_change_that_has_landed_frees_its_name_and_its_artifact(store):
    second = run(store, "pass", **NEW_CODE)
    following = run(store, "pass", **bot("3", baseline="wasm2", edit="3"))
    revert = enter(store, **NEW_CODE, name="revert", claim="revert", baseline="3")
    assert (following.number, revert.number) == (1, 1)
    assert enter(store, **NEW_CODE).number == second.number == 2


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


@pytest.mark.parametrize(
    "damage", [{"number": 0}, {"verdict": "pass"}, {"claim": "clain"}, {"candidate": "base"}]
)
def test_a_damaged_column_of_the_ledger_changes_no_attempt(store, damage):
    whole = enter(store, more="asked")
    with store.db.begin() as connection:
        connection.execute(tables.attempts.update().values(damage))
    assert enter(store, more="asked") == whole
