from collections import defaultdict
from dataclasses import replace
from types import SimpleNamespace

import httpx
import jwt
import pytest

from gatekeeper import clock
from gatekeeper.errors import BadInput
from gatekeeper.service.links import Signer
from gatekeeper.settings import Settings
from gatekeeper.web.server import listen, serving
from gatekeeper.web.site import home, repository, runs, studies, watching
from gatekeeper.web.site.app import create_site
from gatekeeper.web.site.state import MOST_GUESSES, Guesses
from tests.web.site.names import TOKEN


def paths(*areas, run=1):
    found = [route.path for area in areas for route in area.views.routes.routes]
    values = defaultdict(lambda: 1, run=run, arm="candidate", name="webview.js")
    return [path.format_map(values) for path in found]


TEAM_PATHS = [*paths(home, repository, studies, watching), "/api/v1/openapi.json"]


def cookie_of(site):
    return Signer.of(site.service.workspace).cookie


def key_of(link):
    return httpx.URL(link).params["key"]


def with_token(site, token):
    workspace = site.service.workspace
    return replace(workspace, settings=Settings(home=workspace.settings.home, access_token=token))


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": "Bearer workers"},
        {"Authorization": b"Bearer \xff"},
        {"Cookie": f"COOKIE={TOKEN}"},
        {"Cookie": f"COOKIE={jwt.encode({'exp': 2**33}, None, 'none')}"},
    ],
)
def test_a_stranger_reads_nothing_and_cannot_tell_which_runs_exist(site, stranger, headers):
    if "Cookie" in headers:
        headers = {"Cookie": headers["Cookie"].replace("COOKIE", cookie_of(site))}
    for path in *TEAM_PATHS, *paths(runs), *paths(runs, run=999), *paths(runs, run="x"):
        answer = stranger.get(path, headers=headers, params={"key": "é" * 32})
        assert (path, answer.status_code) == (path, 401)
        assert "hungry" not in answer.text


def test_a_link_opens_its_own_run_and_nothing_else(site, stranger, team):
    stranger.params = {"key": key_of(site.passed), "run": 1}
    for path in paths(runs):
        # No replay is named 1, and only a game that is described by commands has a viewer's page.
        absent = "replays" in path or path.endswith("/page")
        assert stranger.get(path).status_code == (404 if absent else 200), path
    for path in *TEAM_PATHS, *paths(runs, run=2):
        assert stranger.get(path).status_code == 401, path
    [other, *_] = team.get("/api/v1/runs/2/games").json()["games"]
    replay = other["candidate"]["replay"]
    assert team.get(f"/runs/2/replays/{replay}").status_code == 200
    bot = site.service.workspace.store.blobs.put(b"a secret bot")
    for blob in replay, bot:
        assert stranger.get(f"/runs/1/replays/{blob}").status_code == 404


def test_every_check_run_of_a_commit_carries_its_link(site):
    sha = site.hosted.pulls[1].head_sha
    [gate] = site.hosted.checks_on(sha, "gatekeeper / census")
    assert gate["details_url"] == site.passed


@pytest.mark.parametrize("token", [None, "another token of the same team"])
def test_links_and_sessions_end_with_their_token(site, token):
    session = Signer.of(site.service.workspace).session()
    signer = Signer.of(with_token(site, token))
    cookies = {signer.cookie if signer else cookie_of(site): session}
    with (
        serving(create_site(with_token(site, token)), listen()) as url,
        httpx.Client(base_url=url, cookies=cookies) as client,
    ):
        for path in *TEAM_PATHS, *paths(runs):
            answer = client.get(path, params={"key": key_of(site.passed)})
            assert answer.status_code == 401
            assert ("GATEKEEPER_ACCESS_TOKEN" in answer.text) == (token is None)
        assert client.post("/sign-in", data={"token": ""}).status_code == 401


def test_a_session_expires(site, stranger, monkeypatch):
    monkeypatch.setattr("gatekeeper.service.links.SESSION_SECONDS", -1)
    stranger.cookies = {cookie_of(site): Signer.of(site.service.workspace).session()}
    assert stranger.get("/").status_code == 401


def test_signing_out_ends_the_session_for_every_copy_of_its_cookie(site, stranger):
    other = Signer.of(site.service.workspace).session()
    stranger.post("/sign-in", data={"token": TOKEN})
    copied = dict(stranger.cookies)
    stranger.post("/sign-out")
    for cookies, status in (copied, 401), ({cookie_of(site): other}, 200):
        stranger.cookies = cookies
        assert stranger.get("/").status_code == status


@pytest.mark.parametrize(("days", "status"), [(29, 200), (31, 401)])
def test_a_link_expires(site, stranger, monkeypatch, days, status):
    later = clock.now() + days * 24 * 3600
    monkeypatch.setattr("gatekeeper.service.links.clock", SimpleNamespace(now=lambda: later))
    assert stranger.get("/runs/1", params={"key": key_of(site.passed)}).status_code == status


def test_a_short_token_is_refused():
    with pytest.raises(BadInput, match=r"GATEKEEPER_ACCESS_TOKEN.*at least 20"):
        Settings(access_token="letmein")


@pytest.mark.parametrize(
    ("after", "lands"),
    [
        ("/runs/1?a=b", "/runs/1?a=b"),
        *((other, "/") for other in ("//a.invalid", "/\\a.invalid", "https://a.invalid", "/\t/a")),
    ],
)
def test_signing_in_leads_only_to_a_page_of_the_service(stranger, after, lands):
    answer = stranger.post("/sign-in", data={"token": f" {TOKEN}\n", "after": after})
    assert (answer.status_code, answer.headers["location"]) == (303, lands)
    assert stranger.get("/").status_code == 200


def test_the_cookie_is_secure_and_does_not_hold_the_token(stranger):
    answer = stranger.post("/sign-in", data={"token": TOKEN}, headers={"Host": "team.invalid"})
    cookie = answer.headers["set-cookie"]
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(cookie.split("; "))
    assert "team" not in cookie


def test_every_answer_forbids_outside_content_and_referrers(team, stranger):
    for answer in team.get("/"), team.get("/missing"), stranger.get("/"):
        policy = answer.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
        assert answer.headers["referrer-policy"] == "no-referrer"


@pytest.mark.parametrize("by_form", [True, False])
def test_guesses_at_the_token_run_out_until_the_next_minute(site, monkeypatch, by_form):
    session = Signer.of(site.service.workspace).session()
    with (
        serving(create_site(site.service.workspace), listen()) as url,
        httpx.Client(base_url=url, follow_redirects=True) as client,
    ):

        def tried(token):
            client.cookies.clear()
            if by_form:
                return client.post("/sign-in", data={"token": token}).status_code
            return client.get("/", headers={"Authorization": f"Bearer {token}"}).status_code

        assert {tried("an old token") for _ in range(2 * MOST_GUESSES)} == {401}
        assert {tried(f"guess {n}") for n in range(1, MOST_GUESSES)} == {401}
        assert (tried("one more"), tried(TOKEN)) == (429, 429)
        assert client.get("/runs/1", params={"key": key_of(site.passed)}).status_code == 200
        client.cookies = {cookie_of(site): session}
        assert client.get("/").status_code == 200
        monkeypatch.setattr("gatekeeper.web.site.state.WINDOW_SECONDS", 0)
        assert tried(TOKEN) == 200


def test_one_address_does_not_spend_the_guesses_of_another():
    guesses = Guesses()
    for n in range(MOST_GUESSES):
        guesses.add("one", f"guess {n}")
    assert (guesses.spent("one"), guesses.spent("another")) == (True, False)
