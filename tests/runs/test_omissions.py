"""Files that real repositories hold, and that no game covers."""

from contextlib import chdir
from pathlib import Path
from subprocess import CalledProcessError

import pytest

from gatekeeper.change.names import Surroundings
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Broken
from tests.repositories import HARM, POLICY, small_map, walker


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
    plans = [pin(), pin(baseline=repo.path / "sparring", candidate=repo.path / "bot")]
    repo.commit({})
    for plan in *plans, pin(head="link"):
        assert plan.candidate.problem.startswith("tuned.h is a symbolic link")


def test_a_pointer_is_not_taken_for_its_large_file(repo, pin):
    repo.branch("lfs", {"bot/weights.h": "version https://git-lfs.github.com/spec/v1\nsize 9\n"})
    assert pin().candidate.problem.startswith("weights.h is in Git LFS")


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
    with pytest.raises(BadInput, match=r"bot would hold generated/tuned\.h, which Git ignores"):
        pin()
    assert pin(head="HEAD").warnings == ()


def test_a_new_version_that_the_policy_does_not_name_is_refused(repo, pin):
    repo.branch("v2", walker("v2", CAUTION=8))
    with pytest.raises(BadInput, match=r"edits v2, but only the bot in bot is judged.*`bot: v2`"):
        pin()
    for old, new, judged in ("bot: bot", "bot: v2", "v2"), ("[sparring]", "[sparring, v2]", "bot"):
        repo.write({".gatekeeper/policy.yaml": POLICY.replace(old, new)})
        assert (pin().folder, pin().warnings) == (judged, ())


def test_an_edit_of_an_ungated_bot_is_pointed_out_and_refused_if_it_is_what_is_claimed(repo, pin):
    repo.commit(walker("v0"))
    repo.branch("v0", walker("v0", HUNGRY=1))
    [warning] = pin().warnings
    assert warning.startswith("The change adds or edits v0, but only the bot in bot is judged")
    repo.write({".gatekeeper/changes/v0.yaml": "target: score"})
    with pytest.raises(BadInput, match="only the bot in bot is judged"):
        pin()
    repo.write({"bot/params.h": HARM["bot/params.h"]})
    assert pin().warnings == (warning,)


def test_a_commit_on_the_default_branch_is_said_to_be_unjudged(repo, pin):
    repo.commit(HARM)
    repo.write({"replays/last.replay": "", "maps/ten.map": small_map(11)})
    for plan in pin(), pin(base="main", head="main"):
        [warning] = plan.warnings
        assert "no change to judge" in warning
        assert warning.endswith("--base HEAD~1")
    assert pin(base="HEAD~1").baseline != pin(base="HEAD").baseline


def test_a_registration_that_git_ignores_is_refused_unless_flags_replace_it(repo, pin):
    repo.branch("harm", {".gitignore": "changes/\n", **HARM})
    with pytest.raises(BadInput, match=r"Git ignores \.gatekeeper/changes/bold\.yaml"):
        pin()
    assert pin(kpi="score", switches=["HUNGRY"]).registration.target == "score"


def test_a_policy_that_git_ignores_is_not_replaced_by_the_default(repo, pin):
    repo.commit({".gatekeeper/policy.yaml": None, ".gitignore": ".gatekeeper/\n"})
    repo.write({".gatekeeper/policy.yaml": POLICY})
    with pytest.raises(BadInput, match=r"Git ignores \.gatekeeper/policy\.yaml"):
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
    with pytest.raises(BadInput, match="edits v3, but only the bot in bot is judged"):
        pin()


def test_a_chosen_policy_still_compares_the_new_version_with_the_bases(repo, pin):
    repo.commit(walker("v2", CAUTION=8))
    repo.branch("v2", {".gatekeeper/policy.yaml": POLICY.replace("bot: bot", "bot: v2")})
    assert pin(policy=".gatekeeper/policy.yaml").baseline == pin().baseline != pin().candidate
    repo.write({"other.yaml": POLICY.replace("bot: bot", "bot: sparring")})
    assert pin(policy="other.yaml").baseline.spec.startswith("sparring@")


def test_a_policy_below_the_top_is_not_replaced_by_the_default(repo, pin):
    gone = dict.fromkeys([*walker(), *walker("sparring"), ".gatekeeper/policy.yaml"])
    repo.commit({**gone, **walker("team/bot"), "team/.gatekeeper/policy.yaml": "extends: release"})
    with pytest.raises(BadInput, match=r"team/\.gatekeeper/policy\.yaml is not read"):
        pin()
    here = Surroundings(None)
    with chdir(repo.path / "team/bot"), here, pytest.raises(BadInput, match="is not read"):
        here.terms(None)


def test_two_folders_are_judged_by_the_repositorys_policy_from_anywhere_in_it(repo, pin):
    plan = pin(inside="bot", baseline=Path("../sparring"), candidate=Path())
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
    plan = pin(baseline=repo.path / "sparring", candidate=repo.path / "bot")
    assert (plan.terms.policy.registration, plan.registration.kind) == ("required", "fix")
