"""No pass outlives its inputs, and nothing is lost with a webhook, a name or a copy."""

import threading
from functools import partial
from unittest.mock import patch

import pytest

from gatekeeper.check import history
from gatekeeper.demo.standin.github import Trouble
from gatekeeper.github.events import Swept
from gatekeeper.service import judging, pinning, triage
from gatekeeper.store import repositories
from tests.repositories import POLICY, params, small_map
from tests.service.deployment import concluded, until
from tests.service.test_pull_requests import (  # noqa: F401 (two are fixtures)
    COMMENTED_POLICY,
    NOTES,
    enqueue,
    shared,
    world,
)

# ruff: noqa: F811

NEW_MAP = {"maps/ten.map": small_map(11)}


def newest(world, pull):
    return world.hosted.checks_on(pull.head_sha, "gatekeeper")[-1]


def sweep(world):
    world.service.inbox.remind(Swept(repository=world.hosted.name))


@pytest.fixture
def slow_pinning():
    """While it is clear, no change is pinned."""
    allowed = threading.Event()
    allowed.set()
    with patch.object(triage, "pin_change", lambda *it: allowed.wait() and pinning.pin_change(*it)):
        yield allowed
        allowed.set()


def test_a_merge_takes_every_other_pass_away_before_any_change_is_pinned(world, slow_pinning):
    merged, *others = pulls = [world.open(it) for it in (COMMENTED_POLICY, NOTES, {"a.txt": ""})]
    world.github.push_to_pull(world.hosted, merged, NEW_MAP)
    world.press(world.check(merged), "approve")
    assert {world.check(it, 1 + (it is merged))["conclusion"] for it in pulls} == {"success"}
    world.settle()
    slow_pinning.clear()
    world.open({"in-the-way.txt": ""})
    world.github.merge(world.hosted, merged)
    until(lambda: {newest(world, it)["status"] for it in others} == {"queued"})
    assert newest(world, others[0])["output"]["title"] == "Queued again: the base has moved"
    slow_pinning.set()
    for pull in others:
        world.check(pull, 2)
        assert world.conclusions(pull.head_sha) == ["success", "success"]
    assert newest(world, merged)["conclusion"] == "success"


def test_a_gates_own_check_stops_counting_with_the_main_one(world, slow_pinning):
    pull = world.open(COMMENTED_POLICY)
    world.press(world.check(pull), "approve")
    world.check(pull, 2)
    world.settle()

    def shown():
        return [it["conclusion"] for it in world.hosted.checks_on(pull.head_sha, gate)]

    gate = "gatekeeper / policy"
    assert shown() == ["success"]
    slow_pinning.clear()
    world.github.push(world.hosted, NEW_MAP)
    until(lambda: shown() == ["success", "cancelled"])
    slow_pinning.set()
    world.check(pull, 3)
    world.settle()
    assert shown() == ["success", "cancelled", "success"]


def test_a_run_on_the_old_base_cannot_pass_while_it_waits_its_turn(world, slow_pinning):
    with world.stalled():
        pull = world.open({"bot/params.h": params() + "// Overtaken.\n"})
        until(world.service.executor.all_wanted)
        slow_pinning.clear()
        world.github.push(world.hosted, NEW_MAP)
        shown = partial(world.hosted.checks_on, pull.head_sha, "gatekeeper")
        until(lambda: [it["conclusion"] for it in shown()] == ["cancelled", None])
        slow_pinning.set()
    assert world.check(pull, 2)["conclusion"] == "success"


def test_a_pass_goes_when_the_branch_that_holds_an_opponent_moves(world):
    world.hosted.git("branch", "rival", "main")
    policy = POLICY.replace("[sparring]", "[{path: bot, ref: rival}]")
    world.github.push(world.hosted, {".gatekeeper/policy.yaml": policy})
    pull = world.open(NOTES)
    world.check(pull)
    world.settle()
    world.github.push(world.hosted, {"bot/params.h": params(CAUTION=9)}, "rival")
    assert world.conclusions(pull.head_sha)[1:]


def test_a_pass_goes_when_its_base_has_moved_and_cannot_be_read(world):
    pull = world.open(NOTES)
    world.check(pull)
    world.settle()
    world.github.troubles += [Trouble(500, path=".git/")] * 1000
    world.github.push(world.hosted, NEW_MAP)
    until(lambda: newest(world, pull)["status"] == "queued")
    world.github.troubles.clear()
    assert world.check(pull, 2)["conclusion"] == "success"


@pytest.mark.parametrize("way", ["retargeted", "reopened", "rewound"])
def test_an_old_pass_goes_before_its_commit_is_pinned_in_another_setting(world, slow_pinning, way):
    world.hosted.git("branch", "next", "main")
    pull = world.open(NOTES, base="next")
    passed = world.check(pull)["head_sha"]
    if way == "reopened":
        pull.state = "closed"
        world.github.announce(world.hosted, pull, "closed")
    elif way == "rewound":
        world.github.push_to_pull(world.hosted, pull, {"a.txt": ""})
        world.check(pull)
    world.settle()
    slow_pinning.clear()
    pull.state, pull.head_sha, pull.base = "open", passed, "main" if way == "retargeted" else "next"
    world.hosted.git("update-ref", f"refs/pull/{pull.number}/head", passed)
    world.github.announce(world.hosted, pull, "synchronize")
    until(lambda: newest(world, pull)["status"] == "queued")
    slow_pinning.set()
    world.check(pull, 2)
    assert world.conclusions(passed) == ["success", "success"]


def test_a_late_webhook_does_not_give_a_repository_its_old_name_back(world):
    old = world.hosted.name
    world.check(world.open({"a.txt": ""}))
    with world.unheard() as late:
        world.open(NOTES)
    world.github.rename(world.hosted, "club/late")
    newcomer = world.github.create_repository(old, {})
    concluded(newcomer, world.github.open_pull(newcomer, NOTES).head_sha)
    world.github.deliver(late[0], world.github.webhook_url)
    world.settle()
    names = repositories.present_names(world.store)
    assert (names[old], names[f"{old}-{newcomer.id}"]) == ("club/late", old)


def test_the_sweep_finds_the_groups_that_stand_on_the_branch_or_on_each_other(world):
    pulls = [world.open({f"{number}.txt": ""}) for number in range(3)]
    with world.unheard():
        first = enqueue(world, pulls[0], NOTES)
        second = enqueue(world, pulls[1], {"more.txt": ""}, first["head_sha"])
        stray = enqueue(world, pulls[2], NOTES, pulls[2].head_sha)
    sweep(world)
    for group in first, second:
        check = concluded(world.hosted, group["head_sha"])
        assert f"main at {group['base_sha'][:10]}" in check["output"]["summary"]
    assert world.conclusions(stray["head_sha"]) == []


def test_a_group_whose_branch_is_late_gets_its_check(world):
    pull = world.open(NOTES)
    world.check(pull)
    with world.unheard() as early:
        group = enqueue(world, pull, NOTES)
    world.hosted.git("update-ref", "-d", group["head_ref"])
    with patch.object(triage, "pin_change", wraps=pinning.pin_change) as pinned:
        world.github.deliver(early[0], world.github.webhook_url)
        until(lambda: pinned.call_count > 1)
    world.hosted.git("update-ref", group["head_ref"], group["head_sha"])
    assert concluded(world.hosted, group["head_sha"])["conclusion"] == "success"


def test_a_renamed_repository_keeps_its_approvals_and_a_newcomer_gets_none(world):
    old, pull = world.hosted.name, world.open(COMMENTED_POLICY)
    world.press(world.check(pull), "approve")
    approved = world.check(pull, 2)
    world.github.rename(world.hosted, "club/dragon")
    world.github.send(world.hosted, "check_run", action="rerequested", check_run=approved)
    assert world.check(pull, 3)["output"]["title"].startswith("Approved by")
    assert len(history.latest(world.store, 9, old)) == 2

    newcomer = world.github.create_repository(old, {})
    other = world.github.open_pull(newcomer, NOTES)
    concluded(newcomer, other.head_sha)
    assert world.conclusions(pull.head_sha) == ["action_required", "success", "success"]


def test_a_damaged_copy_of_the_repository_is_fetched_anew(world):
    world.check(world.open(NOTES))
    world.settle()
    for path in pinning.mirror_of(world.service.workspace, world.hosted.name).glob("objects/*/*"):
        path.unlink()
        path.write_bytes(bytes(100))
    assert world.check(world.open({"a.txt": ""}))["conclusion"] == "success"


def test_each_of_many_running_checks_posts_its_progress_less_often(world):
    progress = world.service.judging.progress
    with world.stalled(), patch.dict(progress, dict.fromkeys(map(str, range(10**5)))):
        with patch.object(judging, "PROGRESS_SECONDS", 0.1):
            pull = world.open({"bot/params.h": params() + "// Among many.\n"})
            for _ in range(3):
                key = until(lambda: [it for it in progress.copy() if len(it) == 32])[0]
                del progress[key]
        world.settle()
        assert newest(world, pull)["statuses"] == ["queued", "in_progress"]
    world.check(pull)
