"""The pages in headless Chromium."""

from contextlib import chdir
from dataclasses import replace
from unittest.mock import patch

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from gatekeeper.change.workspace import Workspace
from gatekeeper.cli.main import app
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.service.links import Signer
from gatekeeper.settings import Settings
from gatekeeper.web.server import listen, serving
from gatekeeper.web.site.app import create_site
from tests.games.command import dice
from tests.repositories import HARM, Repo, baseline_files, params, walker
from tests.service.deployment import until
from tests.web.site.browser import crawl, sign_in, tab, visit
from tests.web.site.names import MARKUP, MARKUP_MAP, TOKEN
from tests.web.site.proxy import tls_proxy


@pytest.fixture
def page(browser, site):
    with tab(browser, site.url) as page:
        yield page


def run_command(site, repo, *arguments):
    home = {"GATEKEEPER_HOME": str(site.service.workspace.settings.home)}
    with chdir(repo.path):
        done = CliRunner().invoke(app, list(map(str, arguments)), env=home, catch_exceptions=False)
    return done.exit_code


def test_the_link_of_a_check_leads_to_a_replay(page, site, game):
    page.goto(site.passed)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Pass: pearls_by_100 improves")
    expect(page.get_by_role("img", name="Pearls eaten, by round")).to_be_visible()
    page.get_by_role("link", name="All 80 games").click()
    page.get_by_label("Map").select_option(MARKUP_MAP)
    page.get_by_label("Outcome").select_option("won")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("tbody tr").first).to_contain_text("round ")
    page.get_by_role("link", name=MARKUP_MAP).first.click()
    expect(page.get_by_role("img", name="The map").first).to_be_visible()
    side = page.get_by_role("heading", level=1).inner_text().split("as side ")[1][0]
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the candidate's replay").click()
    assert download.value.suggested_filename.endswith("-candidate.replay")
    assert game.measure(download.value.path().read_bytes(), KpiRequest())[side]["score"].value == 1
    page.get_by_role("link", name="Sign in").click()
    expect(page.get_by_label("Access token")).to_be_visible()


@pytest.mark.proofs
def test_every_link_that_a_check_gives_out_leads_to_a_whole_page(page, site):
    passed, crashed = crawl(page, site.passed), crawl(page, site.crashed)
    assert passed["/runs/1/games/N"] == 80
    assert passed["/runs/1/games.csv"] == passed["/runs/1/games page"] - 1 == 1
    assert passed["/runs/1/games/N/candidate/viewer"] == 1
    assert crashed["/runs/2/games/N round unit"]


def test_signing_in_returns_to_the_page_until_signing_out(page):
    assert page.goto("/runs/2").status == 401
    sign_in(page, "a wrong guess")
    expect(page.locator("main")).to_contain_text("That is not the token")
    sign_in(page)
    expect(page.locator("main")).to_contain_text("giving up")
    assert page.evaluate("document.cookie") == ""
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Access token")).to_be_visible()
    assert page.goto("/runs/2").status == 401


def test_hostile_names_stay_text_on_the_page_and_in_its_tables(page, site):
    text = visit(page, site.passed)
    assert MARKUP in text
    assert MARKUP_MAP in text
    with page.expect_download() as download:
        page.locator("a[download='score by map.csv']").click()
    assert "\n'=1+1;'@SUM(1),0." in download.value.path().read_text()


def test_a_running_page_shows_progress_and_then_its_verdict(page, site):
    executor, held = site.service.executor, []
    with patch.object(executor, "dispatch", held.append):
        pull = site.github.open_pull(site.hosted, HARM | {"bot/params.h": params(CRASH_IN_ROUND=1)})
        until(lambda: held)
        [check] = until(lambda: site.hosted.checks_on(pull.head_sha, "gatekeeper"))
        assert "build: " in visit(page, check["details_url"])
        expect(page.get_by_role("progressbar")).to_be_visible()
    page.locator("pre.command").click()
    assert page.evaluate("getSelection().toString()").startswith("gatekeeper check")
    for job in held:
        executor.dispatch(job)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Fail: candidate fault")


def test_the_saved_page_of_a_game_with_no_viewer_stands_alone(page, site, tmp_path):
    repo, saved = Repo(tmp_path / "dice", dice.files()), tmp_path / "run.html"
    repo.write(dice.BOOST)
    assert run_command(site, repo, "check", "--html", saved, "--jobs", 1) in (0, 3)
    text = visit(page, saved.as_uri())
    assert "pips improves" in text
    assert page.locator("a:not([download])").count() == 0
    page.goto("/")
    sign_in(page)
    page.get_by_role("link", name="boost").click()
    assert "Candidate" in visit(page, f"{page.url}/games/1")


@pytest.mark.proofs
def test_releases_the_league_the_policy_and_each_study(page, site, tmp_path):
    page.goto("/")
    sign_in(page)
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    for path in "/releases", "/league", "/studies":
        assert "There are no" in visit(page, path).replace("is no", "are no")

    name = "<img src=x>"
    repo = Repo(tmp_path / name, baseline_files() | walker(name, AVOID_TRAPS=1))
    battles = [f"{n},r{1 + n // 40},1500,{(2 - n // 40) * (n % 2)},2" for n in range(1, 80)]
    repo.write({"b.csv": "\n".join(["battle,release,opponent_rating,wins,losses", *battles])})
    for command in (
        ["trial", "record", "bot"],
        ["trial", "record", name],
        ["trial", "import", "b.csv"],
        ["league", "run", "bot", name, "--jobs", 1],
        ["review", "--run", 1, "--bot", "baseline"],
        ["ablate", "CAUTION=8", "--twins", 8, "--jobs", 1],
        ["sweep", "HUNGRY=0,1", "--twins", 8, "--jobs", 1],
        ["tune", "HUNGRY=0..1", "--games", 220, "--games-per-point", 4, "--jobs", 1],
        ["compare", "bot", name, "--twins", 8, "--jobs", 1],
        ["compare", "bot", name, "--twins", 8, "--jobs", 1],
    ):
        assert run_command(site, repo, *command) in (0, 1, 3)
    assert "Evidence of a drop" in visit(page, "/releases")
    league = visit(page, "/league")
    assert all(word in league for word in (name, "exploration", "PWIN"))
    assert "Chance of a pass" in visit(page, "/policy?run=1")
    assert name in visit(page, "/studies")
    for number, says in enumerate(
        ["Pattern", "CAUTION off", "The screen against", "The search", "Elo is by"], 1
    ):
        assert says in visit(page, f"/studies/{number}")
    page.get_by_role("link", name="Releases").click()
    followed = crawl(page, page.url, unread="/viewer|/games|/policy")
    assert {"/releases/2 repository", "/league bot repository", "/studies/5"} <= {*followed}
    assert any(shape.startswith("/replays/N round side twin") for shape in followed)

    visit(page, "/runs/1")
    page.get_by_role("link", name="Review 1").click()
    example = page.locator("li:has(a[href*=games])").first
    when = example.inner_text().split("round ")[1].split()[0]
    example.get_by_role("link").first.click()
    expect(page.get_by_role("slider")).to_have_value(when)
    assert "/runs/1/games/" in page.url

    visit(page, "/league?repository=team/bot")
    page.get_by_role("link", name=name).click()
    matrix = page.locator(".matrix thead th").all_inner_texts()
    assert sorted(matrix[1:]) == sorted(["bot", name])
    assert "APS: the mean of its scores" in page.locator("main").inner_text()
    visit(page, "/studies/1")
    with page.expect_download() as download:
        page.get_by_role("link", name="download").first.click()
    assert download.value.suggested_filename.endswith(".replay")


def test_behind_a_tls_proxy_no_address_leads_past_it(browser, site, tmp_path):
    workspace, listener = site.service.workspace, listen()
    with tls_proxy(tmp_path, listener) as proxy, tab(browser, proxy) as page:
        settings = workspace.settings.model_copy(update={"public_url": proxy})
        workspace = replace(workspace, settings=settings)
        with serving(create_site(workspace), listener):
            link = Signer.of(workspace).link(2)
            assert link.startswith(proxy)
            assert crawl(page, link)["/runs/2/games/N/candidate/viewer"]
            page.goto("/runs/2/games/")
            sign_in(page)
            expect(page.get_by_role("heading", level=1)).to_contain_text("games")
            assert page.url == f"{proxy}/runs/2/games"
            assert [it["secure"] for it in page.context.cookies()] == [True]
            page.get_by_role("button", name="Sign out").click()
            expect(page.get_by_label("Access token")).to_be_visible()


def test_a_second_gatekeeper_on_another_port_keeps_its_own_session(page, site, tmp_path):
    other = Workspace.open(Settings(home=tmp_path, access_token=TOKEN))
    page.goto("/")
    sign_in(page)
    with serving(create_site(other), listen()) as url:
        assert page.request.post(f"{url}/sign-in", form={"token": TOKEN}).ok
        assert page.request.get(url).ok
        assert page.goto("/").ok
        page.request.post(f"{url}/sign-out")
        assert page.goto("/").ok
