"""What the service does about the default branch unasked, on real games."""

from contextlib import ExitStack

import httpx
import pytest

from gatekeeper.check import history
from gatekeeper.demo.standin.api import stand_in
from gatekeeper.releases.release import releases_of
from gatekeeper.service import landings
from gatekeeper.service.landings import LANDED_CHECK
from gatekeeper.service.tracking import PROGRESS_CHECK
from gatekeeper.store import tables
from gatekeeper.studies.progress import points_of
from tests.hosts import pin, workspace_at
from tests.repositories import GAIN, HARM, POLICY, baseline_files, params, walker
from tests.service.deployment import TOKEN, concluded, count, until
from tests.service.test_conclusions import report
from tests.service.test_pull_requests import running

NOTES = {"notes.txt": "No bot changes.\n"}
REFACTOR = "kind: refactor\n"


@pytest.fixture
def serve(tmp_path):
    stack = ExitStack()

    def start(**settings):
        github = stack.enter_context(stand_in(tmp_path / "github"))
        world = stack.enter_context(running(github, tmp_path / "home", **settings))
        world.hosted = github.create_repository("team/bot", baseline_files())
        return world

    with stack:
        yield start


def push(world, edits, branch="main"):
    world.github.push(world.hosted, edits, branch)
    world.settle()
    return world.hosted.git("rev-parse", branch)


def landed(world, commit, count=1):
    return concluded(world.hosted, commit, count, LANDED_CHECK)


def test_only_what_lands_without_a_pass_gets_a_check(serve):
    world = serve(progress_twins=0)
    pull = world.open(GAIN)
    assert world.check(pull)["conclusion"] == "success"
    passed = world.github.merge(world.hosted, pull)
    world.settle()
    notes = push(world, NOTES)
    harm = push(world, {"bot/params.h": HARM["bot/params.h"]})
    check = landed(world, harm)

    assert (check["conclusion"], check["output"]["title"][:20]) == (
        "failure",
        "Fail: score is worse",
    )
    assert f"main at {notes[:10]}" in check["output"]["summary"]
    assert not any(world.hosted.checks_on(it, LANDED_CHECK) for it in (passed, notes))
    world.github.send(world.hosted, "check_run", action="rerequested", check_run=check)
    assert landed(world, harm, 2)["output"]["title"] == check["output"]["title"]

    broken = world.github.merge(world.hosted, world.open({"bot/params.h": "not C"}))
    assert "does not build" in landed(world, broken)["output"]["title"]


def test_all_of_a_first_push_is_judged_whatever_is_wrong_with_its_registrations(serve):
    world = serve(progress_twins=0)
    hosted = world.hosted
    before = hosted.git("rev-parse", "main")
    hosted.commit("refs/heads/main", "main", HARM | {"bot/params.h": "not C"})
    tip = hosted.commit("refs/heads/main", "main", {".gatekeeper/changes/tidy.yaml": REFACTOR})
    world.github.send(hosted, "push", ref="refs/heads/main", before=before)

    output = landed(world, tip)["output"]
    assert "the candidate does not build" in output["title"]
    assert "has no switch to turn it off" in output["summary"]


def test_a_push_that_edits_two_gated_bots_gets_a_check_for_each(serve):
    world = serve(progress_twins=0)
    two = walker("second") | {".gatekeeper/policy.yaml": POLICY + "other_bots: [second]\n"}
    world.hosted.commit("refs/heads/main", "main", two)
    tip = push(world, {"bot/params.h": "not C", "second/params.h": "nor this"})
    for bot in "bot", "second":
        output = concluded(world.hosted, tip, name=f"{LANDED_CHECK} / {bot}")["output"]
        assert "does not build" in output["title"]
        assert output["annotations"][0]["path"] == f"{bot}/params.h"


def test_a_pass_that_a_later_run_has_overturned_vouches_for_nothing(repo, tmp_path):
    repo.branch("hungry", GAIN)
    workspace = workspace_at(tmp_path / "home")
    store, plan, found = workspace.store, pin(workspace, repo), []
    for verdict in "pass", "error", "fail":
        run = history.start(store, plan)
        history.finish(store, report(verdict).model_copy(update={"run": run.id}))
        found.append(landings._has_passed(store, plan))
    assert found == [True, True, False]


def test_an_edit_to_an_opponent_needs_a_pass_too(repo, tmp_path):
    repo.branch("sparring", {"sparring/params.h": "not C"})
    workspace = workspace_at(tmp_path / "home")
    store, plan = workspace.store, pin(workspace, repo, base="main")
    assert not landings._has_passed(store, plan)
    history.finish(store, report("pass").model_copy(update={"run": history.start(store, plan).id}))
    assert landings._has_passed(store, plan)


@pytest.mark.proofs
def test_a_pass_against_another_branch_vouches_for_nothing(serve):
    world = serve(progress_twins=0, gated_branches="next")
    world.hosted.commit("refs/heads/next", "main", {"bot/params.h": HARM["bot/params.h"]})
    pull = world.open(HARM | {"bot/params.h": params(HUNGRY=1)}, base="next")
    assert world.check(pull)["conclusion"] == "success"
    pull.base = "main"
    commit = world.github.merge(world.hosted, pull)

    assert "main at" in landed(world, commit)["output"]["summary"]
    [release] = until(lambda: [it for it in releases_of(world.store, world.hosted.name) if it.pull])
    assert release.doubt == "No finished check has tested these files."


@pytest.mark.proofs
def test_idle_workers_find_a_fall_and_give_way_to_a_pull_request(serve):
    settings = {"access_token": TOKEN, "public_url": "https://gate.invalid"}
    world = serve(progress_twins=80, idle_seconds=0.1, **settings)
    name, executor = world.hosted.name, world.service.executor
    pull = world.open(GAIN)
    world.check(pull)
    with world.stalled():
        gain = world.github.merge(world.hosted, pull)
        until(lambda: any(job.kind == "play" for job in executor.all_wanted()))
        waiting = world.open({"bot/params.h": "// A build, and no game.\n" + params(HUNGRY=1)})
        until(lambda: [job.kind for job in executor.all_wanted()] == ["build"])
    assert world.check(waiting)["conclusion"] == "success"
    assert concluded(world.hosted, gain, name=PROGRESS_CHECK)["conclusion"] == "success"

    back = push(world, {"bot/params.h": params(CAUTION=201)})
    tip = push(world, NOTES)
    check = concluded(world.hosted, tip, name=PROGRESS_CHECK)

    assert check["conclusion"] == "failure"
    assert f"fallen below the anchor, {gain[:10]}" in check["output"]["title"]
    assert f"The step is at {back[:10]}" in check["output"]["summary"]
    until(lambda: all(it.standing for it in points_of(world.store, name)))
    address = check["details_url"].replace("https://gate.invalid", world.github.webhook_url[:-8])
    page = httpx.get(address, headers={"Authorization": f"Bearer {TOKEN}"}).text
    assert f'<a href="{world.hosted.url}/pull/{pull.number}"><text class="mark' in page
    assert "pearls_by_100" in page
    assert not landings.latest(world.store, pending=True)
    assert count(world.store, tables.progress, tables.progress.c.repository == name) == 3
