"""A change with several registrations, on real games."""

import pytest

from gatekeeper.check.history import Report
from gatekeeper.errors import BadInput
from gatekeeper.report import screen
from tests.hosts import pin, workspace_at
from tests.repositories import POLICY, params

PEARLS = "switch: HUNGRY\ntarget: pearls_by_100\n"
TRAPS = "switch: AVOID_TRAPS\ntarget: score\n"


@pytest.fixture
def repo(repo):
    repo.commit({".gatekeeper/policy.yaml": POLICY.replace("100 elo", "200 elo")})
    return repo


def claims(**texts):
    return {f".gatekeeper/changes/{name}.yaml": text for name, text in texts.items()}


def verdicts(report):
    return {gate["name"]: gate["verdict"] for gate in report["gates"]}


@pytest.mark.proofs
def test_a_feature_that_another_makes_redundant_fails(gatekeeper, repo):
    """Each passes alone, but HUNGRY avoids traps too."""
    both = {"bot/params.h": params(HUNGRY=1, AVOID_TRAPS=1)}
    repo.branch("both", both | claims(pearls=PEARLS, traps=TRAPS))
    report = gatekeeper.json(repo.path, "check", "--jobs", 1)
    assert verdicts(report) == {
        "equivalence": "pass",
        "census of pearls": "pass",
        "census of traps": "fail",
    }
    assert report["reason"].startswith("for traps, the change never fired")


@pytest.mark.proofs
def test_each_claim_and_the_whole_pass_and_share_an_arm(gatekeeper, repo):
    files = {"bot/params.h": params(HUNGRY=1, AVOID_TRAPS=1)}
    repo.branch("both", files | claims(pearls=PEARLS, traps="target: score\n"))
    report = gatekeeper.json(repo.path, "check", "--jobs", 1)
    assert verdicts(report) == dict.fromkeys(
        ["census of pearls", "census of traps", "census"], "pass"
    )
    proved = {rule["summary"].split(":")[0] for rule in report["gates"][-1]["rules"]}
    assert {"pearls_by_100 improves", "score improves"} < proved
    assert (report["registration_name"], [*report["parts"]]) == (
        "pearls + traps",
        ["pearls", "traps"],
    )
    # Three bots play 20 short blocks and 40 whole. Two are opponents, and meet themselves in half.
    assert report["games"]["played"] + report["games"]["reused"] == 3 * (40 + 80) - 2 * (10 + 20)


def test_a_feature_does_not_cover_for_a_harmful_fix(gatekeeper, repo):
    files = {"bot/params.h": params(HUNGRY=1, CAUTION=8)}
    repo.branch("both", files | claims(bold="kind: fix\n", pearls=PEARLS))
    report = gatekeeper.json(repo.path, "check", "--only", "census", "--jobs", 1)
    assert report["reason"].startswith("for bold, score is worse")

    [part] = report["gates"]
    whole = part | {"name": "census", "verdict": "pass", "summary": "the whole passes"}
    whole["tables"] = [part["tables"][0] | {"title": "The whole", "folded": False}]
    shown = screen.render(Report.model_validate(report | {"gates": [part, whole]}))
    assert ("bold: Confirmation" in shown, "The whole" in shown) == (True, False)


def test_a_part_that_is_committed_off_is_no_part_of_the_whole(repo, tmp_path):
    repo.branch("both", {"bot/params.h": params(AVOID_TRAPS=1)} | claims(a=PEARLS, b=TRAPS))
    plan = pin(workspace_at(tmp_path / "home"), repo)
    off, on = plan.parts
    assert ([*plan.claim.switch], off.dormant, on.dormant) == (["AVOID_TRAPS"], True, False)
    assert (off.without.code, on.having.code) == (plan.candidate.code,) * 2
    assert plan.warnings[0].startswith("a is committed off")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"a": "kind: refactor", "b": "kind: fix"}, "b has no switch to turn it off"),
        ({"a": PEARLS, "b": "switch: {HUNGRY: 2}\nkind: fix"}, "give HUNGRY different values"),
        ({"a": PEARLS, "b": "switch: HUNGYR\nkind: fix"}, "HUNGYR"),
        ({f"fix{n}": "kind: fix" for n in range(9)}, "over the limit of 8.*gatekeeper release"),
    ],
)
def test_registrations_that_cannot_be_judged_together(repo, tmp_path, texts, message):
    repo.branch("both", {"bot/params.h": params(HUNGRY=1)} | claims(**texts))
    with pytest.raises(BadInput, match=message):
        pin(workspace_at(tmp_path / "home"), repo)
