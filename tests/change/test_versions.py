"""A folder for each version: what is judged against what, and the policy that `init` writes."""

import pytest

from gatekeeper.change.versions import in_order, lines_of_versions
from gatekeeper.errors import BadInput
from tests.repositories import POLICY, Repo, params, small_map, walker

POLICY_FILE = ".gatekeeper/policy.yaml"
VERSIONS = POLICY.replace("bot: bot", "versions: bots/*").replace("sparring", "bots/v2")


def version(name, own_lines=(), **values):
    files = walker(f"bots/{name}", **values)
    files[f"bots/{name}/main.c"] += "".join(f"int {it};\n" for it in own_lines)
    return files


BOTS = version("v2", "a") | version("v9", "abc") | version("v10", "xyz", AVOID_TRAPS=1)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", {**BOTS, "maps/ten.map": small_map(10), POLICY_FILE: VERSIONS})


def judged(plan):
    return plan.baseline.spec.partition("@")[0], plan.folder


def test_a_new_version_is_judged_against_the_one_it_was_made_from(repo, pin):
    repo.branch("new", version("v11", "abc", HUNGRY=1))
    plan = pin()
    assert (judged(plan), plan.needs_approval) == (("bots/v9", "bots/v11"), ())
    assert plan.warnings == ("The new version bots/v11 is judged against its parent, bots/v9.",)


@pytest.mark.parametrize("name", ["v2", "v9", "v10"])
def test_an_edited_version_is_judged_against_itself_even_if_it_spars(repo, pin, name):
    repo.branch("edit", {f"bots/{name}/params.h": params(CAUTION=8)})
    assert (judged(plan := pin()), plan.needs_approval) == ((f"bots/{name}",) * 2, ())


def test_a_version_like_no_other_faces_the_newest(repo, pin):
    repo.branch("new", version("fresh") | {"bots/fresh/main.c": "int main(void) {}\n"})
    assert judged(pin()) == ("bots/v10", "bots/fresh")


def test_a_version_that_replaces_its_parent_is_judged_against_it(repo, pin):
    gone = dict.fromkeys(version("v10"))
    repo.branch("new", gone | version("v11", "xyz", AVOID_TRAPS=1, HUNGRY=1))
    assert judged(pin()) == ("bots/v10", "bots/v11")


def test_a_plain_copy_needs_no_game_and_two_new_versions_are_refused(repo, pin):
    repo.branch("copy", version("v11", "xyz", AVOID_TRAPS=1) | version("v3", "a"))
    assert pin().judged == "no bot"
    repo.commit(version("v12", HUNGRY=1) | version("v13", CAUTION=8))
    with pytest.raises(BadInput, match="several gated bots: bots/v12, bots/v13"):
        pin()


@pytest.mark.parametrize(
    ("edits", "newest"),
    [
        (version("v11", "abc"), "bots/v11"),
        (version("v11", "abc") | {"bots/v11/params.h": params() + "// As v9.\n"}, "bots/v11"),
        (version("v11", "abc") | dict.fromkeys(version("v10")), "bots/v11"),
        (dict.fromkeys(version("v10")), "bots/v9"),
    ],
)
def test_an_older_bot_that_becomes_the_newest_faces_the_one_it_replaces(repo, pin, edits, newest):
    repo.branch("back", edits)
    assert (judged(plan := pin()), plan.judged) == (("bots/v10", newest), "edited bot")


def test_a_pattern_that_fits_nothing_is_refused(repo, pin):
    repo.branch("typo", {POLICY_FILE: VERSIONS.replace("bots/*", "bot/*") + "bot: bots/v10\n"})
    assert "no bot's folder fits 'bot/*'" in pin().proposed.problem


@pytest.mark.parametrize(
    ("folders", "patterns"),
    [
        (["v1", "v2"], ["v[0-9]*"]),
        (["bot", "sparring1", "sparring2"], []),
        (["2026/bot", "2026/sparring"], []),
        (
            ["s2026/a_v1", "s2026/a_v2_fast", "s2026/b7/src", "s2026/b8/src"],
            ["s2026/a_v", "s2026/b"],
        ),
    ],
)
def test_lines_of_versions_are_recognised(folders, patterns):
    found = [it.removesuffix("[0-9]*") for it in lines_of_versions(folders)]
    assert found == [it.removesuffix("[0-9]*") for it in patterns]


def test_versions_are_in_the_order_of_their_numbers():
    assert in_order(["v10", "v9", "v9_1", "v100"]) == ["v9", "v9_1", "v10", "v100"]


@pytest.mark.proofs
def test_init_writes_a_policy_under_which_a_harmful_version_fails(gatekeeper, tmp_path):
    repo = Repo(tmp_path / "team", BOTS)
    said = " ".join(gatekeeper.run(repo.path, "init").stdout.split())
    assert "the 3 versions in bots/v[0-9]*, each judged against its parent" in said
    written = (repo.path / POLICY_FILE).read_text()
    assert "opponents: {earlier: [bots/v9, bots/v2]}" in written
    repo.commit({POLICY_FILE: written + "maps: [default_small]\ncpu: off\n"})
    repo.branch("new", version("v11", "abc", CAUTION=8))
    report = gatekeeper.json(repo.path, "check")
    assert (report["reason"][:14], report["needs_approval"]) == ("score is worse", [])


def test_init_says_so_where_a_bot_includes_a_file_from_outside(gatekeeper, tmp_path):
    source = '#include "../../common/board.h"\n' + BOTS["bots/v10/main.c"]
    repo = Repo(tmp_path / "team", BOTS | {"bots/v10/main.c": source, "common/board.h": ""})
    done = gatekeeper.run(repo.path, "init")
    assert done.returncode == 2
    assert "includes ../../common/board.h from outside" in " ".join(done.stderr.split())
