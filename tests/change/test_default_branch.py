"""A wrong baseline can make a regression look like a gain."""

import pytest

from gatekeeper.errors import BadInput
from tests.repositories import GAIN, HARM, POLICY, walker


def publish(repo, name, commit):
    repo.git("update-ref", f"refs/remotes/{name}", commit)


@pytest.fixture
def clone(repo):
    publish(repo, "origin/main", "main")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    return repo


def base_of(plan):
    return plan.request.base.split()[0]


@pytest.mark.parametrize("live", ["master", "develop", "origin/master", "origin/develop"])
def test_work_that_starts_from_another_main_line_is_refused(clone, pin, live):
    gain = clone.branch("side" if "/" in live else live, GAIN)
    if "/" in live:
        publish(clone, live, gain)
    clone.branch("undo", walker(), start=gain)
    with pytest.raises(BadInput, match=f"but this work starts from {live}"):
        pin()
    assert not pin(base=live).same_code
    clone.branch("from-main", HARM)
    assert base_of(pin()) == "origin/main"


def test_develop_can_itself_be_the_change(clone, pin):
    publish(clone, "origin/develop", clone.branch("develop", GAIN))
    assert base_of(pin()) == base_of(pin(head="develop")) == "origin/main"


def test_a_fork_is_judged_against_its_upstream(clone, pin):
    publish(clone, "upstream/main", clone.branch("side", GAIN))
    clone.branch("undo", walker(), start="upstream/main")
    assert base_of(pin()) == "upstream/main"


def test_an_unpushed_main_is_the_baseline_until_it_diverges(clone, pin):
    clone.commit(GAIN)
    assert base_of(pin()) == "origin/main"
    publish(clone, "origin/later", clone.branch("notes", {"README.md": ""}, start="origin/main"))
    clone.branch("undo", walker())
    assert base_of(pin()) == "main"
    clone.git("switch", "--quiet", "main")
    assert base_of(pin(head="undo")) == "main"
    clone.git("switch", "--quiet", "undo")
    publish(clone, "origin/main", "origin/later")
    with pytest.raises(BadInput, match="seems to be origin/main, but this work starts from main"):
        pin()


def test_an_opponent_may_name_a_branch_that_only_the_remote_has(clone, pin):
    publish(clone, "origin/stable", "main")
    clone.write({"rules.yaml": POLICY.replace("[sparring]", "[{path: bot, ref: stable}]")})
    assert pin(policy="rules.yaml").terms.opponents[0].name == "bot@stable"


def test_work_that_the_base_already_holds_is_not_passed_unseen(repo, pin):
    repo.branch("bold", HARM)
    repo.branch("develop", {"README.md": "Merged"}, start="bold")
    repo.git("switch", "--quiet", "bold")
    with pytest.raises(BadInput, match="develop already holds this work"):
        pin(base="develop")


@pytest.mark.parametrize("stale", ["main", "origin/main"])
def test_work_on_master_is_not_judged_against_an_abandoned_main(repo, pin, stale):
    publish(repo, "origin/main", "main")
    repo.branch("master", GAIN)
    repo.git(
        "update-ref", "-d", "refs/remotes/origin/main" if stale == "main" else "refs/heads/main"
    )
    repo.write(HARM)
    with pytest.raises(BadInput, match="but this work starts from master"):
        pin()
