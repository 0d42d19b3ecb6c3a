"""Where no twin differs, the maps that the policy leaves out are tried before anything is said."""

import pytest

from tests.repositories import POLICY, walker

POLICY_FILE, CLAIM = ".gatekeeper/policy.yaml", ".gatekeeper/changes/claim.yaml"
SPRT = "bot: bot\nmaps: [maps/*.map]\nsprt: {batch: 8, games: 40}\n"
MAIN = walker()["bot/main.c"]
FASTER = {"bot/main.c": MAIN.replace("_IOFBF, 1024", "_IOFBF, 512")}


def on_wide_maps(statement):
    """An edit that acts only where the dragon is beyond the policy's small maps."""
    line = "if (value > best_value)"
    return {"bot/main.c": MAIN.replace(line, f"if (xs[24] > 40) {statement}; {line}")}


def check(gatekeeper, repo, policy, edit, claim):
    repo.commit({POLICY_FILE: policy})
    repo.branch("change", {**edit, CLAIM: claim})
    return gatekeeper.json(repo.path, "check")


@pytest.mark.proofs
@pytest.mark.parametrize("policy", [POLICY, SPRT], ids=["census", "sprt"])
def test_identical_play_passes_as_a_fix_and_says_where(gatekeeper, repo, policy):
    report = check(gatekeeper, repo, policy, FASTER, "kind: speed-up")
    assert (report["verdict"], report["reason"]) == ("pass", "it plays the same games on 38 maps")
    assert "Elo" not in str(report["gates"])


@pytest.mark.proofs
def test_a_feature_that_fires_nowhere_fails_only_after_every_map(gatekeeper, repo):
    report = check(gatekeeper, repo, POLICY, FASTER, "target: pearls_by_100")
    assert report["reason"] == (
        "the change never fired in the first 100 rounds, which settle pearls_by_100: "
        "it plays the same games on 38 maps"
    )


def test_harm_on_the_other_maps_alone_is_found(gatekeeper, repo):
    report = check(gatekeeper, repo, POLICY, on_wide_maps("value = 300 - value"), "kind: fix")
    assert (report["verdict"], report["reason"][:14]) == ("fail", "score is worse")
    assert "judged where one does" in report["gates"][-1]["notes"][0]


@pytest.mark.proofs
def test_a_feature_that_fires_only_there_gets_past_the_screen(gatekeeper, repo):
    policy = POLICY.replace("census:\n", "census:\n  screen: {twins: 8}\n")
    edit = on_wide_maps("value += 20 * pearl[ahead[d]]")
    report = check(gatekeeper, repo, policy, edit, "target: pearls_by_100")
    assert "never fired" not in report["reason"]
    assert "judged where one does" in report["gates"][-1]["notes"][0]


@pytest.mark.parametrize(
    ("target", "verdict"), [("pearls_by_100", "pass"), ("deaths_hit_wall", "fail")]
)
def test_a_fix_may_name_a_target_and_must_then_move_it(gatekeeper, repo, target, verdict):
    report = check(gatekeeper, repo, POLICY, walker(HUNGRY=1), f"kind: revert\ntarget: {target}")
    assert report["verdict"] == verdict
