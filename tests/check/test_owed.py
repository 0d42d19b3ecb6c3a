"""Which gates each kind of change owes, and that only their results make a pass."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.arena.pinned import Bot
from gatekeeper.arena.results import WORST_FIRST, GateResult
from gatekeeper.change.plan import LOCAL, Plan, Request, Switched
from gatekeeper.check.owed import owed, situation_of, verdict
from gatekeeper.gates.gate import Builds
from gatekeeper.gates.registration import Registration
from gatekeeper.values import digest
from tests.simulated import terms_of

REQUEST = Request(repository="r", change="c", base="b", head="h", command="")
OLD, NEW, OFF = (Bot(spec=it, source=digest(it), code=digest(it)) for it in ("old", "new", "off"))
SAFETY = "generality cpu unseen"


def plan_of(policy="extends: release\nsprt: {}", claim=None, **changes):
    registration = claim and Registration.model_validate(claim)
    switched = Switched(off=OFF, on=NEW) if registration and registration.switch else None
    fields = {"baseline": OLD, "candidate": NEW, "registration": registration, "switched": switched}
    fixed = {"request": REQUEST, "terms_from_base": True, "registration_name": None}
    return Plan(terms=terms_of(policy), folder="bot", head_code="", **fixed, **fields | changes)


def gates_of(plan, builds):
    return [gate.name for gate in owed(situation_of(plan, builds), plan, LOCAL)]


FEATURE = {"switch": "X", "target": "pearls"}
STAYS_OFF, SWITCHED_ON = Builds("old", "old", "old", "new"), Builds("old", "new", "old", "new")
SHIPS = Builds("old", "new", "new", "new")


@pytest.mark.parametrize(
    ("plan", "builds", "expected"),
    [
        (plan_of(judged="no bot", candidate=OLD), Builds(), "equivalence"),
        (plan_of(), Builds("old", "old", "old", "old"), "generality equivalence"),
        (plan_of(claim={"kind": "refactor"}), SHIPS, f"equivalence {SAFETY}"),
        (plan_of(candidate=OLD), SHIPS, f"equivalence {SAFETY}"),
        (plan_of(claim=FEATURE), STAYS_OFF, "generality equivalence census"),
        (plan_of(claim=FEATURE), SWITCHED_ON, f"equivalence census sprt {SAFETY}"),
        (plan_of(claim={"kind": "fix"}), SHIPS, f"census sprt {SAFETY}"),
        (plan_of(), SHIPS, f"registration census sprt {SAFETY}"),
        (plan_of(judged="new bot"), Builds("", "new", "new", "new"), f"debut {SAFETY}"),
        (plan_of(), Builds("", "new", "new", "new"), f"build {SAFETY}"),
    ],
    ids=[
        "untouched", "same artifact", "refactor", "comments", "dormant feature", "feature", "fix",
        "unregistered", "new bot", "no baseline",
    ],
)  # fmt: skip
def test_what_each_kind_of_change_owes(plan, builds, expected):
    assert sorted(gates_of(plan, builds)) == sorted(["frozen", *expected.split()])


def test_the_cheap_gates_come_first():
    found = gates_of(plan_of(claim=FEATURE), SWITCHED_ON)
    assert found == ["frozen", "generality", "equivalence", "cpu", "unseen", "census", "sprt"]


def test_an_sprt_alone_cannot_judge_a_claim_about_some_classes():
    anywhere = plan_of("extends: sprt", {"target": "score"})
    confined = plan_of("extends: sprt", {"target": "score", "classes": "c1"})
    assert (gates_of(anywhere, SHIPS), gates_of(confined, SHIPS)) == (["sprt"], ["census", "sprt"])


def test_a_fix_that_no_rule_looks_at_cannot_pass():
    plan = plan_of("census: {rules: [improves: target]}", {"kind": "fix"})
    [gate] = owed(situation_of(plan, SHIPS), plan, LOCAL)
    assert gate.run(None).verdict == "inconclusive"


NAMES = st.sampled_from(["equivalence", "cpu", "census"])


@given(st.sets(NAMES), st.dictionaries(NAMES, st.sampled_from(WORST_FIRST)), st.booleans())
def test_a_pass_needs_a_pass_of_every_gate_that_is_owed(due, found, draft):
    results = [GateResult(name=name, verdict=it, summary="") for name, it in found.items()]
    decided = verdict(due, results, REQUEST.model_copy(update={"draft": draft})).verdict
    unopposed = set(found.values()) <= {"pass"}
    assert (decided == "pass") == (unopposed and bool(due) and due <= found.keys() and not draft)
    if unopposed and not (due and due <= found.keys()):
        assert decided == "error"
