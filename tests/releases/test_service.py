"""From a merge on the GitHub stand-in to a rollback on the ladder's, with real games between."""

import re

import pytest
from playwright.sync_api import expect

from gatekeeper.demo.standin.api import stand_in
from gatekeeper.demo.standin.github import Trouble
from gatekeeper.games.bots import unpack
from gatekeeper.releases.ladder import control, polling
from gatekeeper.releases.release import releases_of
from gatekeeper.service.coordinator import coordinate
from gatekeeper.service.trials import CHECK_NAME
from gatekeeper.store import tables
from gatekeeper.web.app import create_app
from gatekeeper.web.server import listen, serving
from tests.releases.standin import KEY, Ladder
from tests.releases.team import REPOSITORY, Team, files_of
from tests.repositories import GAIN, POLICY, Repo, baseline_files, params
from tests.service.deployment import TOKEN, concluded, count, share_seeds, until
from tests.web.site.browser import chromium, crawl, sign_in, tab, visit
from tests.web.site.proxy import tls_proxy


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    listener = listen()
    with (
        stand_in(folder / "github") as github,
        Ladder() as ladder,
        tls_proxy(folder, listener) as proxy,
    ):
        quick = {"retry_seconds": 0.05, "ladder_seconds": 0.5, "worker_token": TOKEN}
        quick |= {"ladder_repository": REPOSITORY.upper(), "progress_twins": 0}
        quick |= {"access_token": TOKEN, "public_url": proxy}
        settings = github.service_settings(folder / "home", **ladder.settings, **quick)
        share_seeds(settings.home).db.dispose()
        with (
            pytest.MonkeyPatch.context() as patch,
            coordinate(settings, jobs=1) as service,
            serving(create_app(service), listener) as url,
        ):
            patch.setattr(polling, "POLLING", 10**6)
            patch.setattr(control, "COMMANDING", 10**6)
            github.webhook_url = f"{url}/webhook"
            yield github, ladder, service.workspace


def merged(github, hosted, pull, store):
    commit = github.merge(hosted, pull)
    until(lambda: not count(store, tables.inbox, tables.inbox.c.due_at.is_not(None)))
    until(lambda: not count(store, tables.merges))
    return commit


@pytest.mark.proofs
def test_from_merge_to_rollback(world, caplog):
    github, ladder, workspace = world
    policy = {".gatekeeper/policy.yaml": POLICY + "trial: {rollback: auto}\n"}
    hosted = github.create_repository(REPOSITORY, baseline_files() | policy)
    old = ladder.submit(files_of(200))
    ladder.submit(files_of(9))
    until(lambda: ladder.calls.count("GET /me") > 2)
    pull = github.open_pull(hosted, GAIN)
    check = concluded(hosted, pull.head_sha)
    assert check["conclusion"] == "success", check["output"]
    assert "not the ladder's active submission: v2 is active" in check["output"]["summary"]

    github.troubles.append(Trouble(502, "POST", "/comments", after_effect=True))
    commit = merged(github, hosted, pull, workspace.store)
    first, second = releases_of(workspace.store, REPOSITORY)
    assert (first.pull, second.pull, second.commit) == (None, pull.number, commit)
    assert (second.verdict, second.doubt, second.switches) == ("pass", None, {"HUNGRY": True})
    assert not ladder.uploads

    for _ in range(15):
        ladder.battle("WWWWL", by=old)
        ladder.battle("W", by=old, side="a")
    control.upload(workspace, second)
    assert unpack(ladder.uploads[0]["zip"])["params.h"].decode() == params(HUNGRY=1)
    ladder.battle("LLLLL")
    until(lambda: pull.comments and "Running: r2 has played 1 of" in pull.comments[0]["body"])
    assert ladder.active != old

    for _ in range(4):
        ladder.battle("LLLLL")
    until(lambda: "r2 was rolled back to r1" in pull.comments[0]["body"])
    assert ladder.active == old
    trial = concluded(hosted, commit, name=CHECK_NAME)
    assert (trial["conclusion"], trial["statuses"][0]) == ("failure", "in_progress")
    assert trial["output"]["title"].startswith("Clearly below: r2 fell below r1")
    [comment] = pull.comments
    [link] = re.findall(r"\]\((\S+)\)", comment["body"])
    assert link == trial["details_url"]
    with chromium() as browser, tab(browser, workspace.settings.public_url) as page:
        assert page.goto(link).status == 401
        sign_in(page, TOKEN)
        expect(page.get_by_role("heading", level=1)).to_have_text("The trial of r2")
        shown = visit(page, link)
        assert "r2 fell below r1" in shown
        evidence = re.search(r"evidence of a drop is ([\d.]+)", comment["body"])[1]
        drawn = page.locator(".chart .mark title").text_content().split()[0]
        assert float(drawn) == pytest.approx(float(evidence), rel=0.01)
        assert crawl(page, link, unread="/viewer|/runs|/policy")["/replays/N side"]
    assert "| KPI | r1 | r2 | Difference ± SE | Census |" in comment["body"]
    assert "| pearls_by_100 |" in comment["body"]
    assert KEY not in f"{github.calls} {caplog.text}"


def test_only_a_new_bot_is_a_release_and_an_untested_one_says_so(world):
    github, _, workspace = world
    hosted = github.create_repository("team/other", baseline_files())
    notes = github.open_pull(hosted, {"notes.txt": "No bot changes.\n"})
    concluded(hosted, notes.head_sha)
    merged(github, hosted, notes, workspace.store)
    assert [release.pull for release in releases_of(workspace.store, hosted.name)] == [None]

    pull = github.open_pull(hosted, {"bot/params.h": params(HUNGRY=1)})
    concluded(hosted, pull.head_sha)
    url, github.webhook_url = github.webhook_url, None
    github.push_to_pull(hosted, pull, {"bot/params.h": params(AVOID_TRAPS=1)})
    github.webhook_url = url
    commit = merged(github, hosted, pull, workspace.store)
    github.announce(hosted, pull, "closed")

    until(lambda: pull.comments)
    assert "What merged is not what was tested" in pull.comments[0]["body"]
    assert [release.pull for release in releases_of(workspace.store, hosted.name)] == [None, 2]
    assert not notes.comments
    assert concluded(hosted, commit, name="gatekeeper trial")["conclusion"] == "action_required"


def test_a_merge_whose_webhook_is_lost_is_released_before_a_later_one(world):
    github, _, workspace = world
    hosted = github.create_repository("team/order", baseline_files())
    gain, notes = github.open_pull(hosted, GAIN), github.open_pull(hosted, {"notes.txt": ""})
    for pull in gain, notes:
        concluded(hosted, pull.head_sha)
    url, github.webhook_url = github.webhook_url, None
    github.merge(hosted, gain)
    github.webhook_url = url
    merged(github, hosted, notes, workspace.store)
    _, release = releases_of(workspace.store, hosted.name)
    assert (release.pull, release.doubt) == (gain.number, None)


def test_a_league_can_be_played_by_the_service(world, tmp_path, monkeypatch, capsys):
    github, _, workspace = world
    team = Team(tmp_path / "home", monkeypatch, capsys, worker_token=TOKEN)
    monkeypatch.chdir(Repo(tmp_path / "repo").path)
    games = tables.records.c.job.contains('"play"')
    until(lambda: not count(workspace.store, tables.landings, tables.landings.c.pending))
    before, url = count(workspace.store, tables.records, games), github.webhook_url
    league = team.json("league", "run", "bot", "sparring", "--server", url.removesuffix("/webhook"))
    assert league["games"]["played"] == count(workspace.store, tables.records, games) - before == 8
