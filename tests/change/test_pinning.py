"""Files that real repositories hold, and that no game covers."""

from contextlib import chdir
from subprocess import CalledProcessError

import pytest

from gatekeeper.change.workspace import Checkout
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Broken
from tests import hosts
from tests.games.command import dice
from tests.hosts import workspace_at
from tests.repositories import HARM, POLICY, Repo, params, small_map, walker


def point_submodule(repo, path, commit):
    (repo.path / path).mkdir(exist_ok=True)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit * 40},{path}")
    repo.git("commit", "--quiet", "--message", "Move the submodule")


def test_a_link_in_the_upload_is_refused_wherever_it_is_found(repo, pin):
    repo.branch("link", HARM)
    (repo.path / "bot/notes.txt").symlink_to("params.h")
    (repo.path / "bot/.#main.c").symlink_to("an editor's lock")
    assert not isinstance(pin().candidate, Broken)
    (repo.path / "bot/.#main.c").unlink()
    (repo.path / "bot/tuned.h").symlink_to("../sparring/params.h")
    plans = [pin(), pin(baseline="sparring", candidate="bot")]
    repo.commit({})
    for plan in *plans, pin(head="link"):
        assert "tuned.h is a symbolic link" in plan.candidate.problem


def test_a_pointer_is_not_taken_for_its_large_file(repo, pin):
    repo.branch("lfs", {"bot/weights.h": "version https://git-lfs.github.com/spec/v1\nsize 9\n"})
    assert pin().candidate.problem.startswith("bot/weights.h is in Git LFS")


def test_a_submodule_of_the_bot_is_named_and_may_not_move(repo, pin):
    point_submodule(repo, "bot/library", "1")
    repo.git("switch", "--quiet", "--create", "move")
    point_submodule(repo, "tools", "2")
    assert pin().warnings == ("Submodules are not fetched, so the bot lacks bot/library.",)
    point_submodule(repo, "bot/library", "3")
    with pytest.raises(BadInput, match="moves the submodule bot/library"):
        pin()


def test_ignored_files_are_refused_if_an_upload_would_hold_them(repo, pin):
    repo.branch("tuning", {".gitignore": "*.log\ngenerated/\n", "bot/a.log": "", **HARM})
    assert pin().warnings == ()
    repo.write({"bot/generated/tuned.h": "#define CAUTION 0\n"})
    with pytest.raises(BadInput, match=r"bot/generated/tuned\.h is ignored by Git"):
        pin()
    assert pin(head="HEAD").warnings == ()


def test_a_new_version_that_the_policy_does_not_name_is_refused(repo, pin):
    repo.branch("v2", walker("v2", CAUTION=8))
    with pytest.raises(BadInput, match=r"the bot in v2, which the policy does not name.*`bot: v2`"):
        pin()
    for old, new, judged in ("bot: bot", "bot: v2", "v2"), ("[sparring]", "[sparring, v2]", "bot"):
        repo.write({".gatekeeper/policy.yaml": POLICY.replace(old, new)})
        assert (pin().folder, pin().warnings) == (judged, ())


def test_an_edit_of_another_bot_is_refused_until_the_policy_lists_it_as_ungated(repo, pin):
    repo.commit(walker("old/v0"))
    repo.branch("v0", walker("old/v0", HUNGRY=1))
    with pytest.raises(BadInput, match=r"old/v0, which the policy does not name.*`ungated`"):
        pin()
    for pattern in "old/v0", "old", "*/v?":
        repo.write({".gatekeeper/policy.yaml": f"{POLICY}ungated: '{pattern}'"})
        plan = pin()
        assert plan.untouched
        assert plan.warnings == (
            "The edits to old/v0 are not judged, as the policy says `ungated`.",
        )


def test_a_claim_cannot_rest_on_an_ungated_bot(repo, pin):
    repo.commit({**walker("v0"), ".gatekeeper/policy.yaml": POLICY + "ungated: v0"})
    repo.branch("v0", {**walker("v0", HUNGRY=1), ".gatekeeper/changes/v0.yaml": "target: score"})
    with pytest.raises(BadInput, match="has a registration, and edits only v0"):
        pin()


def test_a_pattern_under_ungated_spares_no_gated_bot(repo, pin):
    repo.commit({".gatekeeper/policy.yaml": POLICY + "ungated: '*'"})
    repo.branch("harm", HARM)
    assert pin().judged == "edited bot"


def test_a_commit_on_the_default_branch_is_not_passed_unseen(repo, pin):
    repo.commit(HARM)
    for options in {}, {"base": "main", "head": "main"}:
        with pytest.raises(BadInput, match=r"nothing to judge.*--base HEAD~1"):
            pin(**options)
    repo.write({"replays/last.replay": ""})
    [warning] = pin().warnings
    assert "`gatekeeper check --base HEAD~1`" in warning
    assert "`gatekeeper release`" in warning
    assert pin(base="HEAD~1").baseline != pin(base="HEAD").baseline


def test_commits_that_cancel_out_are_no_change(repo, pin):
    repo.branch("there-and-back", HARM)
    repo.git("revert", "--no-edit", "HEAD")
    with pytest.raises(BadInput, match="nothing to judge"):
        pin()


def test_a_checkout_with_other_line_endings_is_the_same_bot(repo, pin):
    repo.branch("notes", {".gitattributes": "* text eol=crlf"})
    (repo.path / "bot/params.h").unlink()
    repo.git("checkout", "bot/params.h")
    assert b"\r\n" in (repo.path / "bot/params.h").read_bytes()
    assert pin().untouched


def test_a_sparse_checkout_lacks_nothing(repo, pin):
    repo.branch("harm", HARM)
    repo.git("sparse-checkout", "set", "bot", ".gatekeeper")
    assert not (repo.path / "sparring").exists()
    assert (pin().judged, pin().needs_approval) == ("edited bot", ())


def test_a_linked_policy_is_not_replaced_by_the_default(repo, pin):
    repo.git("mv", ".gatekeeper/policy.yaml", "rules.yaml")
    (repo.path / ".gatekeeper/policy.yaml").symlink_to("../rules.yaml")
    repo.commit({})
    repo.branch("harm", HARM)
    with pytest.raises(BadInput, match=r"policy\.yaml is a symbolic link"):
        pin()


def test_a_linked_registration_is_not_dropped(repo, pin):
    repo.branch("harm", {**HARM, "claim.yaml": "target: score"})
    (repo.path / ".gatekeeper/changes/bold.yaml").unlink()
    (repo.path / ".gatekeeper/changes/bold.yaml").symlink_to("../../claim.yaml")
    with pytest.raises(BadInput, match=r"bold\.yaml is a symbolic link"):
        pin()


def test_an_idle_edit_of_the_gated_bot_does_not_excuse_a_new_version(repo, pin):
    idle = {"bot/params.h": params(UNUSED=1), ".gatekeeper/changes/v2.yaml": "target: score"}
    repo.branch("v2", walker("v2", CAUTION=8) | idle)
    with pytest.raises(BadInput, match="the bot in v2, which the policy does not name"):
        pin()


def test_a_chosen_policy_takes_from_the_change_only_what_the_base_lacks_and_says_so(repo, pin):
    strong = pin(switches=["HUNGRY"]).terms.opponents
    rules = POLICY.replace("maps/*.map", "maps/*.map, new.map")
    repo.branch(
        "sly", {"new.map": small_map(9), "rules.yaml": rules, **walker("sparring", CAUTION=0)}
    )
    plan = pin(policy="rules.yaml")
    assert (plan.terms.opponents, len(plan.terms.maps)) == (strong, 3)
    assert plan.warnings == ("The base lacks new.map, so the change's own is used.",)
    assert plan.needs_approval == ("It edits sparring, and is judged with the base's.",)


def test_a_registration_that_git_ignores_is_refused_unless_flags_replace_it(repo, pin):
    repo.branch("harm", {".gitignore": "changes/\n", **HARM})
    with pytest.raises(BadInput, match=r"changes/bold\.yaml is ignored by Git"):
        pin()
    assert pin(kpi="score", switches=["HUNGRY"]).registration.target == "score"


def test_a_policy_that_git_ignores_is_not_replaced_by_the_default(repo, pin):
    repo.commit({".gatekeeper/policy.yaml": None, ".gitignore": ".gatekeeper/\n"})
    repo.write({".gatekeeper/policy.yaml": POLICY, "bot/params.h": params(HUNGRY=1)})
    with pytest.raises(BadInput, match=r"policy\.yaml is ignored by Git"):
        pin()
    assert len(pin(policy=".gatekeeper/policy.yaml").terms.maps) == 2


def test_a_bot_that_the_change_puts_under_other_bots_is_the_one_judged(repo, pin):
    repo.commit(walker("v2"))
    repo.write({**walker("v2", CAUTION=8), ".gatekeeper/policy.yaml": POLICY + "other_bots: v2"})
    plan = pin()
    assert (plan.folder, plan.same_code) == ("v2", False)


def test_moving_or_copying_a_bot_is_no_new_version(repo, pin):
    repo.commit(walker("v1", CAUTION=8))
    repo.git("mv", "v1", "archived")
    repo.write(walker("backup"))
    assert pin(base="main", switches=["HUNGRY"]).warnings == ()


def test_a_new_version_that_copies_an_old_one_is_still_a_new_version(repo, pin):
    repo.commit(walker("v1", CAUTION=8))
    repo.branch("back", walker("v3", CAUTION=8))
    with pytest.raises(BadInput, match="the bot in v3, which the policy does not name"):
        pin()


def test_a_chosen_policy_still_compares_the_new_version_with_the_bases(repo, pin):
    repo.commit(walker("v2", CAUTION=8))
    repo.branch("v2", {".gatekeeper/policy.yaml": POLICY.replace("bot: bot", "bot: v2")})
    assert pin(policy=".gatekeeper/policy.yaml").baseline == pin().baseline != pin().candidate
    repo.write({"other.yaml": POLICY.replace("bot: bot", "bot: sparring")})
    # Naming another bot does not take the new version out of the check.
    assert pin(policy="other.yaml").baseline == pin().baseline
    repo.git("checkout", "-q", "main")
    repo.branch("sparring", walker("sparring", CAUTION=8))
    assert pin(policy="other.yaml").baseline.spec.startswith("sparring@")


def test_a_policy_below_the_top_is_not_replaced_by_the_default(repo, pin, tmp_path):
    gone = dict.fromkeys([*walker(), *walker("sparring"), ".gatekeeper/policy.yaml"])
    repo.commit({**gone, **walker("team/bot"), "team/.gatekeeper/policy.yaml": "extends: release"})
    with pytest.raises(BadInput, match=r"team/\.gatekeeper/policy\.yaml is not read"):
        pin()
    here = Checkout(workspace_at(tmp_path / "home"))
    with chdir(repo.path / "team/bot"), here, pytest.raises(BadInput, match="is not read"):
        here.terms(None)


def test_two_folders_are_judged_by_the_repositorys_policy_from_anywhere_in_it(repo, pin):
    plan = pin(inside="bot", baseline="../sparring", candidate=".")
    assert [pinned.name for pinned in plan.terms.maps] == ["ten", "twelve"]


def test_a_conflict_is_refused_until_it_is_resolved_and_staged(repo, pin):
    repo.branch("harm", {"README.md": "Ours", **HARM})
    repo.git("switch", "--quiet", "main")
    repo.commit({"README.md": "Theirs"})
    repo.git("switch", "--quiet", "harm")
    for operation in "rebase", "merge":
        with pytest.raises(CalledProcessError):
            repo.git(operation, "--quiet", "main")
        with pytest.raises(BadInput, match=r"stopped at a conflict in README\.md"):
            pin()
        if operation == "rebase":
            repo.git("rebase", "--abort")
    repo.write({"README.md": "Both"})
    repo.git("add", "README.md")
    assert pin().registration_name == "bold"


def test_a_misnamed_policy_is_not_replaced_by_the_default(repo, pin):
    repo.commit({".gatekeeper/policy.yaml": None, ".gatekeeper/policy.yml": POLICY})
    repo.branch("harm", HARM)
    with pytest.raises(BadInput, match=r"policy.yml:1: rename it"):
        pin()


def test_a_head_that_the_base_holds_is_not_passed_unseen(repo, pin):
    repo.branch("harm", HARM)
    with pytest.raises(BadInput, match="harm already holds main"):
        pin(base="harm", head="main")


def test_two_folders_need_no_registration_file(repo, pin):
    plan = pin(baseline="sparring", candidate="bot")
    assert (plan.terms.policy.registration, plan.registration.kind) == ("required", "fix")


def gating(*names):
    return {".gatekeeper/policy.yaml": f"{POLICY}other_bots: [{', '.join(names)}]"}


def judged(plan):
    return plan.judged, plan.folder, getattr(plan.baseline, "spec", "").partition("@")[0]


def test_moving_two_gated_bots_does_not_make_an_edited_one_new(repo, pin):
    repo.commit(walker("old/b", HUNGRY=1) | walker("old/c", HUNGRY=2) | gating("old/b", "old/c"))
    repo.git("mv", "old", "new")
    repo.write(gating("new/b", "new/c") | walker("new/b", CAUTION=8))
    assert judged(pin()) == ("edited bot", "new/b", "old/b")
    repo.write(dict.fromkeys(walker("new/c")) | gating("new/b"))
    with pytest.raises(BadInput, match="not clear which bot that replaces"):
        pin()


@pytest.mark.parametrize("existed", [False, True])
def test_a_bot_that_takes_anothers_place_is_judged_against_it(repo, pin, existed):
    repo.commit(walker("b", HUNGRY=1) | gating("b") | (walker("b2", CAUTION=8) if existed else {}))
    repo.branch("next", walker("b2", CAUTION=8) | gating("b2"))
    assert judged(pin()) == ("edited bot", "b2", "b")


def test_bots_that_are_there_already_can_be_gated_together(repo, pin):
    repo.commit(walker("b", HUNGRY=1) | walker("c", HUNGRY=2))
    repo.branch("gate", gating("b", "c"))
    assert pin().untouched


def test_a_preset_of_another_game_does_not_find_the_bot_unchanged(tmp_path):
    repo = Repo(tmp_path / "dice", dice.files() | {".gatekeeper/policy.yaml": dice.POLICY})
    repo.branch("worse", {"bot/skill.txt": "1\n"})
    with pytest.raises(BadInput, match="no bot"):
        hosts.pin(workspace_at(tmp_path / "home"), repo, policy="quick")


def test_a_file_that_the_base_has_deleted_since_is_no_edit(repo, pin):
    repo.commit(walker("v0") | {"v0/old.h": ""})
    repo.git("branch", "notes")
    repo.commit({"v0/old.h": None})
    repo.git("switch", "--quiet", "notes")
    repo.commit({"README.md": "Notes"})
    assert pin().untouched


@pytest.mark.parametrize("name", ["sparring", "top[5]"])
def test_a_chosen_policys_edited_opponent_does_not_play_and_must_build(repo, pin, tmp_path, name):
    (rules := tmp_path / "rules.yaml").write_text(POLICY.replace("[sparring]", f"['{name}']"))
    repo.commit({".gatekeeper/policy.yaml": None, **walker(name)})
    repo.branch("weaken", walker(name, CAUTION=0))
    plan = pin(policy=str(rules))
    [edited], [playing] = plan.edited_opponents, plan.terms.opponents
    assert edited.bot.source != playing.bot.source == plan.baseline.source


def test_naming_a_folder_at_a_ref_does_not_excuse_an_edit_to_it(repo, pin):
    repo.commit(
        {".gatekeeper/policy.yaml": POLICY.replace("[sparring]", "[{path: sparring, ref: v1}]")}
    )
    repo.git("tag", "v1")
    repo.branch("edit", walker("sparring", CAUTION=0))
    with pytest.raises(BadInput, match="sparring, which the policy does not name"):
        pin()


def test_a_policy_may_not_stop_saying_which_bot_it_gates(repo, pin):
    repo.branch("vague", {".gatekeeper/policy.yaml": POLICY.replace("bot: bot\n", "")})
    with pytest.raises(BadInput, match="several bots"):
        pin()
