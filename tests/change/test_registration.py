"""Which registration a change is judged by."""

import pytest

from gatekeeper.errors import BadInput
from tests.repositories import GAIN, HARM, params

CHANGES = ".gatekeeper/changes"


@pytest.mark.parametrize(
    "name", ["hungry.yaml", "change/hungry.yaml", "changes/hungry", "changes/hungry.yaml.txt"]
)
def test_a_misplaced_registration_is_not_passed_over(repo, pin, name):
    repo.write({f"{CHANGES}/README.md": "Note: one file a change", ".gatekeeper/x": ""})
    assert pin().registration is None
    repo.write({f".gatekeeper/{name}": "Switch: HUNGRY\ntarget: pearls_by_100\n"})
    with pytest.raises(BadInput, match=f"{name} is a registration. Save it as"):
        pin()


@pytest.mark.parametrize("place", ["changes/001-hungry.yaml", "hungry.yaml"])
def test_filing_a_merged_registration_away_claims_nothing(repo, pin, place):
    repo.commit(GAIN)
    repo.git("mv", f"{CHANGES}/hungry.yaml", f".gatekeeper/{place}")
    assert pin().registration is None
    repo.write(HARM)
    assert pin().registration_name == "bold"


def test_a_new_registration_may_read_like_the_one_that_it_replaces(repo, pin):
    repo.commit({f"{CHANGES}/earlier.yaml": "kind: fix\n"})
    repo.write({f"{CHANGES}/earlier.yaml": None, **HARM})
    assert pin().registration_name == "bold"


@pytest.mark.parametrize(
    ("flags", "switch", "target"),
    [
        ({"kpi": "score"}, "HUNGRY", "score"),
        ({"switches": ["AVOID_TRAPS"]}, "AVOID_TRAPS", "pearls_by_100"),
        ({"kpi": "score", "switches": ["AVOID_TRAPS"]}, "AVOID_TRAPS", "score"),
    ],
)
def test_a_flag_replaces_only_its_own_part_of_the_registration(repo, pin, flags, switch, target):
    repo.branch("gain", GAIN)
    claim = pin(**flags).registration
    assert ([*claim.switch], claim.target) == ([switch], target)


@pytest.mark.parametrize(
    ("switch", "off"),
    [("CAUTION", 200), ("{CAUTION: 250}", 200), ("{CAUTION: {off: 0, on: 250}}", 0)],
)
def test_a_retuned_number_is_off_at_the_baselines_value(repo, pin, switch, off):
    claim = f"kind: retune\ntarget: score\nswitch: {switch}"
    repo.write({"bot/params.h": params(CAUTION=250), f"{CHANGES}/careful.yaml": claim})
    plan = pin()
    assert plan.registration.switched("off") == {"CAUTION": off}
    assert plan.switched.on.source == plan.candidate.source
    assert (plan.switched.off.source == plan.baseline.source) == bool(off)


@pytest.mark.parametrize("switch", ["LAZY", "LAZY=off"])
@pytest.mark.parametrize(
    ("line", "old", "new"),
    [
        ("#define LAZY {}", 1, 0),
        ("#define LAZY {}", 7, 0),
        ("const bool LAZY = {};", "true", "false"),
    ],
)
def test_turning_a_feature_off_is_the_switchs_on(repo, pin, switch, line, old, new):
    repo.commit({"bot/params.h": params() + line.format(old)})
    repo.write({"bot/params.h": params() + line.format(new)})
    plan = pin(switches=[switch])
    assert plan.switched.off.source == plan.baseline.source
    assert plan.switched.on.source == plan.candidate.source


def test_rewording_an_old_registration_revives_it_only_for_a_changed_bot_with_no_other(repo, pin):
    [(path, text)] = [item for item in GAIN.items() if item[0].startswith(CHANGES)]
    repo.commit({path: text})
    repo.write({path: f"# Now on.\r\npattern: starving\r\n{text}"})
    assert pin().registration is None
    repo.write(GAIN | {path: f"# Now on.\n{text}"})
    assert pin().registration_name == "hungry"
    repo.write(HARM)
    assert pin().registration_name == "bold"


@pytest.mark.parametrize("switch", ["MODE", "MODE=BOLD"])
def test_a_switch_that_holds_text_is_off_at_the_baselines(repo, pin, switch):
    repo.commit({"bot/params.h": params(MODE="CALM")})
    repo.write({"bot/params.h": params(MODE="BOLD")})
    plan = pin(switches=[switch])
    assert plan.switched.off.source == plan.baseline.source
    assert plan.switched.on.source == plan.candidate.source


@pytest.mark.parametrize("path", [f"bot/{CHANGES}/hungry.yaml", f"{CHANGES}/hungry.txt"])
def test_a_nested_or_mistyped_registration_is_not_passed_over_either(repo, pin, path):
    repo.write({"bot/params.h": params(HUNGRY=1), path: "switch: HUNGRY\nkpi: score\n"})
    with pytest.raises(BadInput, match="is a registration"):
        pin()


def test_an_archived_registration_excuses_only_itself(repo, pin):
    fix = "kind: fix\n"
    repo.commit({f"{CHANGES}/z.yaml": fix})
    repo.write({f"{CHANGES}/z.yaml": None, f"{CHANGES}/old/z.yaml": fix, **HARM})
    assert pin().registration_name == "bold"


def test_an_uncommitted_registration_does_not_lose_to_the_bases_of_that_name(repo, pin):
    repo.git("branch", "work")
    repo.commit({f"{CHANGES}/hungry.yaml": "kind: fix\n"})
    repo.git("switch", "--quiet", "work")
    repo.write(GAIN)
    with pytest.raises(BadInput, match=r"base branch has another \S+hungry\.yaml"):
        pin()
