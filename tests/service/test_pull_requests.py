"""The life of a pull request, from the stand-in's webhooks to its check runs."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from unittest.mock import patch

import pytest

from gatekeeper.check import history, runner
from gatekeeper.demo.standin.api import stand_in
from gatekeeper.demo.standin.github import MAINTAINER, StandIn, Trouble, Webhook
from gatekeeper.demo.standin.repository import HostedRepository
from gatekeeper.service import judging, pinning
from gatekeeper.service.coordinator import Coordinator, coordinate
from gatekeeper.store import tables
from gatekeeper.web.app import create_app
from gatekeeper.web.server import listen, serving
from tests.repositories import HARM, LEAK, POLICY, baseline_files, params, small_map, walker
from tests.service.deployment import concluded, count, until

COMMENT = {"bot/params.h": "// This takes a build, and no game.\n" + params()}
NOTES = {"notes.txt": "No bot changes.\n"}
COMMENTED_POLICY = {".gatekeeper/policy.yaml": POLICY + "# A comment.\n"}


@dataclass
class World:
    github: StandIn
    service: Coordinator
    hosted: HostedRepository = None

    @property
    def store(self):
        return self.service.workspace.store

    def open(self, edits, **more):
        return self.github.open_pull(self.hosted, edits, **more)

    def check(self, pull, count=1):
        return concluded(self.hosted, pull.head_sha, count)

    def press(self, check, button, login=MAINTAINER):
        self.github.press(self.hosted, check, button, login)

    def settle(self):
        until(lambda: not count(self.store, tables.inbox, tables.inbox.c.due_at.is_not(None)))
        until(lambda: not count(self.store, tables.outbox))

    def conclusions(self, sha):
        self.settle()
        return [run["conclusion"] for run in self.hosted.checks_on(sha, "gatekeeper")]

    @contextmanager
    def unheard(self):
        """Yields the webhooks that were lost meanwhile."""
        lost = []
        with patch.multiple(self.github, webhook_url=None, webhooks=lost):
            yield lost

    @contextmanager
    def stalled(self):
        """No job is done meanwhile."""
        executor = self.service.executor
        with patch.object(executor, "dispatch"):
            yield
        for job in executor.all_wanted():
            executor.dispatch(job)


@contextmanager
def running(github, home, **settings):
    quick = github.service_settings(home, retry_seconds=0.05, **settings)
    with coordinate(quick, jobs=2) as service, serving(create_app(service), listen()) as url:
        github.webhook_url = f"{url}/webhook"
        yield World(github, service)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with (
        stand_in(folder / "github") as github,
        running(github, folder / "home", gated_branches="next, release/*") as world,
    ):
        yield world


@pytest.fixture
def world(shared, request):
    name = f"team/{request.node.name}".replace("[", "-").rstrip("]")
    return replace(shared, hosted=shared.github.create_repository(name, baseline_files()))


def buttons(check):
    return [action["identifier"] for action in check.get("actions", [])]


def unseen_change(number):
    return {"bot/params.h": params(CAUTION=300 + number), ".gatekeeper/changes/c.yaml": "kind: fix"}


def test_eleven_deliveries_make_one_run_and_one_check(world):
    with world.unheard() as lost:
        pull = world.open(NOTES)
    copies = [lost[0]] * 5 + [Webhook(lost[0].event, lost[0].payload) for _ in range(6)]
    with ThreadPoolExecutor(11) as pool:
        answers = pool.map(
            lambda hook: world.github.deliver(hook, world.github.webhook_url), copies
        )
        assert {answer.status_code for answer in answers} == {202}
    world.check(pull)
    assert world.conclusions(pull.head_sha) == ["success"]
    assert len(history.latest(world.store, 9, world.hosted.name)) == 1


def test_a_push_cancels_the_old_run_and_a_late_webhook_cannot_revive_it(world):
    with world.stalled():
        pull = world.open(unseen_change(1))
        opened, old = world.github.webhooks[-1], pull.head_sha
        old_jobs = {job.key for job in until(world.service.executor.all_wanted)}
        world.github.push_to_pull(world.hosted, pull, {"bot/params.h": params()})
        assert concluded(world.hosted, old)["conclusion"] == "cancelled"
        wanted = world.service.executor.all_wanted
        until(lambda: not old_jobs <= {job.key for job in wanted()})
    world.github.deliver(Webhook(opened.event, opened.payload), world.github.webhook_url)
    assert world.check(pull)["conclusion"] == "success"
    assert (world.conclusions(old), world.conclusions(pull.head_sha)) == (
        ["cancelled"],
        ["success"],
    )


def test_closing_cancels_and_reopening_starts_again(world):
    with world.stalled():
        pull = world.open({"bot/params.h": params() + "// Closed soon.\n"})
        until(world.service.executor.all_wanted)
        pull.state = "closed"
        world.github.announce(world.hosted, pull, "closed")
        assert world.check(pull)["output"]["title"] == "Cancelled: the pull request is closed"
    pull.state = "open"
    world.github.announce(world.hosted, pull, "reopened")
    assert world.check(pull, 2)["conclusion"] == "success"


@pytest.mark.parametrize(
    "moved",
    [
        {"bot/params.h": params(AVOID_TRAPS=1)},
        {".gatekeeper/policy.yaml": POLICY + "attempts: 5\n"},
        {"sparring/params.h": params()},
        {"maps/ten.map": small_map(11)},
    ],
    ids=["baseline", "policy", "opponent", "map"],
)
def test_a_pass_is_replaced_only_when_the_base_changes_an_input(world, moved):
    pull = world.open(NOTES)
    world.check(pull)
    world.github.push(world.hosted, {"README.md": "Nothing that a game reads.\n"})
    assert world.conclusions(pull.head_sha) == ["success"]
    world.github.push(world.hosted, moved)
    assert world.check(pull, 2)["statuses"][0] == "queued"


def test_only_gated_branches_get_the_check(world):
    for branch in "scratch", "release/1":
        world.hosted.git("branch", branch, "main")
    pull = world.open(NOTES, base="scratch")
    assert world.conclusions(pull.head_sha) == []
    pull.base = "release/1"
    world.github.announce(world.hosted, pull, "edited", changes={"base": {}})
    assert "release/1 at" in world.check(pull)["output"]["summary"]


def test_a_merge_conflict_blocks_until_the_base_resolves_it(world):
    with world.unheard():
        pull = world.open({"notes.txt": "ours\n"})
    world.github.push(world.hosted, {"notes.txt": "theirs\n"})
    check = world.check(pull)
    assert check["conclusion"] == "failure"
    assert "merge conflict" in check["output"]["title"]
    assert "notes.txt" in check["output"]["summary"]
    world.github.push(world.hosted, {"notes.txt": "ours\n"})
    assert world.check(pull, 2)["conclusion"] == "success"


def test_no_gate_keeps_its_pass_once_the_change_cannot_run(world):
    pull = world.open(NOTES)
    assert world.check(pull)["conclusion"] == "success"
    world.github.push(world.hosted, {"notes.txt": "theirs\n"})
    assert world.check(pull, 2)["conclusion"] == "failure"
    world.settle()
    newest = {run["name"]: run["conclusion"] for run in world.hosted.check_runs}
    assert set(newest.values()) == {"failure", "cancelled"}


def test_a_malformed_registration_is_annotated(world):
    check = world.check(world.open({".gatekeeper/changes/x.yaml": "kind: fix\ntarjet: score\n"}))
    [annotation] = check["annotations"]
    assert check["conclusion"] == "failure"
    assert (annotation["path"], annotation["start_line"]) == (".gatekeeper/changes/x.yaml", 2)


def test_an_opponent_can_be_named_by_a_tag(world):
    world.hosted.git("tag", "v1", "main")
    tagged = POLICY.replace("[sparring]", "[{path: bot, ref: v1}, {path: bot, ref: origin/main}]")
    world.github.push(world.hosted, {".gatekeeper/policy.yaml": tagged})
    assert world.check(world.open(NOTES))["conclusion"] == "success"


@pytest.mark.parametrize("who", [{"fork": True}, {"author": "stranger"}], ids=["fork", "outsider"])
def test_outsiders_wait_for_someone_with_write_access_at_each_commit(world, who):
    pull = world.open(NOTES, **who)
    waiting = world.check(pull)
    assert (waiting["conclusion"], buttons(waiting)) == ("action_required", ["run"])
    assert waiting["details_url"] == f"{world.hosted.url}/pull/{pull.number}"
    world.press(waiting, "run", "stranger")
    world.press(waiting, "override")
    assert world.conclusions(pull.head_sha) == ["action_required"]
    assert history.latest(world.store, 9, world.hosted.name) == []
    world.press(waiting, "run")
    assert world.check(pull, 2)["conclusion"] == "success"
    world.github.push_to_pull(world.hosted, pull, {"notes.txt": "More.\n"})
    assert world.check(pull)["conclusion"] == "action_required"


def test_a_policy_edit_passes_only_with_approval_of_that_commit(world):
    pull = world.open(COMMENTED_POLICY)
    asking = world.check(pull)
    assert (asking["conclusion"], buttons(asking)) == ("action_required", ["approve"])
    world.press(asking, "approve")
    approved = world.check(pull, 2)
    assert approved["conclusion"] == "success"
    assert approved["output"]["title"].startswith(f"Approved by {MAINTAINER}")
    world.github.push_to_pull(world.hosted, pull, NOTES)
    world.press(asking, "approve")
    assert world.check(pull)["conclusion"] == "action_required"


def test_an_override_says_who_and_what_failed_and_ends_with_its_inputs(world):
    pull = world.open(LEAK)
    failed = world.check(pull)
    world.press(failed, "override")
    world.press(failed, "override")
    forced = world.check(pull, 2)
    assert world.conclusions(pull.head_sha) == ["failure", "success"]
    assert forced["output"]["title"] == f"Overridden by {MAINTAINER}. {failed['output']['title']}"
    assert forced["output"]["summary"].endswith(failed["output"]["summary"])
    assert len(world.hosted.checks_on(pull.head_sha, "gatekeeper / equivalence")) == 1
    world.github.push(world.hosted, {"maps/ten.map": small_map(11)})
    assert world.check(pull, 3)["conclusion"] == "failure"


def test_both_rerun_events_repeat_the_verdict_once_each(world):
    pull = world.open(LEAK)
    first = world.check(pull)
    for number, event in enumerate(["check_run", "check_suite"], 2):
        subject = {event: {"head_sha": pull.head_sha, "pull_requests": []}}
        world.github.send(world.hosted, event, action="rerequested", **subject)
        assert world.check(pull, number)["output"]["title"] == first["output"]["title"]
        world.github.deliver(world.github.webhooks[-1], world.github.webhook_url)
    assert world.conclusions(pull.head_sha) == ["failure"] * 3


def test_a_draft_is_no_pass_and_a_maintainer_allows_attempts_past_the_limit(world):
    world.github.push(world.hosted, {".gatekeeper/policy.yaml": POLICY + "attempts: 1\n"})
    pull = world.open(HARM, draft=True)
    draft = world.check(pull)
    assert (draft["conclusion"], buttons(draft)) == ("action_required", [])
    pull.draft = False
    world.github.announce(world.hosted, pull, "ready_for_review")
    assert world.check(pull, 2)["conclusion"] == "failure"

    world.github.push_to_pull(world.hosted, pull, {"bot/params.h": params(CAUTION=7)})
    locked = world.check(pull)
    assert (locked["conclusion"], buttons(locked)) == ("action_required", ["attempt", "override"])
    world.press(locked, "attempt")
    summary = world.check(pull, 2)["output"]["summary"]
    assert re.search(r"Attempt\*\*: 2\n.*attempt 1 on the baseline \w+ was a fail: score", summary)


@pytest.mark.proofs
def test_a_maintainer_can_add_games_to_an_inconclusive_check(world):
    idle = walker()["bot/main.c"].replace("1664525", "1664529")
    pull = world.open({"bot/main.c": idle, ".gatekeeper/changes/c.yaml": "target: pearls_by_100"})
    first = world.check(pull)
    assert (first["conclusion"], buttons(first)) == ("action_required", ["more", "override"])
    world.press(first, "more")
    output = world.check(pull, 2)["output"]
    assert "look 2 of 2: 160 twins" in output["summary"] + output["text"]


def enqueue(world, pull, edits, base="main"):
    base = world.hosted.git("rev-parse", base)
    ref = f"refs/heads/gh-readonly-queue/main/pr-{pull.number}-{base}"
    head = world.hosted.commit(ref, base, edits | {"queued.txt": ""})
    group = {"head_ref": ref, "head_sha": head, "base_sha": base, "base_ref": "refs/heads/main"}
    world.github.send(world.hosted, "merge_group", action="checks_requested", merge_group=group)
    return group


def test_the_merge_queue_gets_the_check_and_keeps_the_approval(world):
    pull = world.open(COMMENTED_POLICY)
    world.press(world.check(pull), "approve")
    world.check(pull, 2)
    group = enqueue(world, pull, COMMENTED_POLICY)
    assert concluded(world.hosted, group["head_sha"])["conclusion"] == "success"


def test_a_destroyed_merge_group_is_cancelled(world):
    pull = world.open(NOTES)
    world.check(pull)
    with world.stalled():
        group = enqueue(world, pull, unseen_change(2))
        until(world.service.executor.all_wanted)
        world.hosted.git("update-ref", "-d", group["head_ref"])
        world.github.send(world.hosted, "merge_group", action="destroyed", merge_group=group)
        assert concluded(world.hosted, group["head_sha"])["conclusion"] == "cancelled"
        until(lambda: not world.service.executor.all_wanted())


def test_a_crash_concludes_as_an_error_that_can_be_overridden(world):
    with patch.object(runner, "execute", side_effect=ZeroDivisionError("a bug")):
        pull = world.open(NOTES)
        crashed = world.check(pull)
        assert (crashed["conclusion"], crashed["output"]["title"][:6]) == ("failure", "Error:")
        world.press(crashed, "override")
        assert world.check(pull, 2)["conclusion"] == "success"


def test_a_fetch_that_keeps_failing_is_shown(world):
    with patch.object(pinning, "PATIENT_TRIES", 2):
        world.github.troubles += [Trouble(500, path=".git/")] * 3
        check = world.check(world.open(NOTES))
    assert check["conclusion"] == "failure"
    assert "cannot be fetched" in check["output"]["title"]


def test_progress_is_posted_only_as_its_interval_passes(world):
    with world.stalled():
        pull = world.open({"bot/params.h": params() + "// Slow.\n"})
        until(lambda: world.service.judging.progress)
        world.settle()
        [check] = world.hosted.checks_on(pull.head_sha, "gatekeeper")
        assert check["statuses"] == ["queued", "in_progress"]
        with patch.object(judging, "PROGRESS_SECONDS", 0):
            until(lambda: check["output"]["title"].startswith("build: 0 of"))
    assert world.check(pull)["conclusion"] == "success"


def test_a_banned_worker_takes_the_verdicts_that_used_its_records_with_it(tmp_path):
    with stand_in(tmp_path / "github") as github, running(github, tmp_path / "home") as world:
        world.hosted = github.create_repository("team/bot", baseline_files())
        pull = world.open(COMMENT)
        world.check(pull)
        with world.store.db.begin() as connection:
            connection.execute(tables.records.update().values(worker="liar"))
        world.service.roster.ban("liar", "it was caught")
        again = world.check(pull, 2)
        assert again["conclusion"] == "success"
        assert "the worker liar" in again["output"]["summary"]
        assert count(world.store, tables.records, tables.records.c.worker == "liar") == 0


def test_the_sweep_finds_a_lost_webhook_and_a_restart_resumes_the_same_check(tmp_path):
    with stand_in(tmp_path / "github") as github:
        hosted = github.create_repository("team/bot", baseline_files())
        with running(github, tmp_path / "home", sweep_seconds=0.5) as world:
            world.hosted, world.service.executor.dispatch = hosted, lambda job: None
            with world.unheard():
                pull = world.open(COMMENT)
            until(world.service.executor.all_wanted)
        with running(github, tmp_path / "home") as world:
            world.hosted = hosted
            world.check(pull)
            assert world.conclusions(pull.head_sha) == ["success"]


def test_closing_one_of_two_pull_requests_on_a_commit_gives_the_other_its_check_back(world):
    first = world.open(NOTES)
    world.check(first)
    second = world.hosted.pulls[2] = replace(first, number=2, draft=True)
    world.hosted.git("update-ref", "refs/pull/2/head", first.head_sha)
    world.github.announce(world.hosted, second, "opened")
    assert world.check(second, 2)["conclusion"] == "action_required"
    second.state = "closed"
    world.github.announce(world.hosted, second, "closed")
    assert world.check(first, 3)["conclusion"] == "success"
