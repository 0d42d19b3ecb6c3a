"""A real service that has judged two pull requests, in a repository full of hostile names."""

from dataclasses import dataclass

import httpx
import pytest

from gatekeeper.demo.standin.api import stand_in
from gatekeeper.service.coordinator import coordinate
from gatekeeper.web.app import create_app
from gatekeeper.web.server import address, listen, serving
from tests.repositories import GAIN, HARM, POLICY, baseline_files, params, small_map
from tests.service.deployment import concluded, share_seeds
from tests.web.site.browser import chromium
from tests.web.site.names import FORMULA_MAP, MARKUP, MARKUP_MAP, TOKEN

CLAIM = f"switch: HUNGRY\ntarget: pearls_by_100\npattern: '{MARKUP}'\n"


@dataclass
class Served:
    url: str
    service: object
    github: object
    hosted: object
    passed: str = ""
    crashed: str = ""

    def link_of(self, edits):
        pull = self.github.open_pull(self.hosted, edits)
        return concluded(self.hosted, pull.head_sha)["details_url"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, listener = tmp_path_factory.mktemp("site"), listen()
    files = {name: text for name, text in baseline_files().items() if not name.startswith("maps")}
    files |= {f"maps/{MARKUP_MAP}.map": small_map(10), f"maps/{FORMULA_MAP}.map": small_map(12)}
    files[".gatekeeper/policy.yaml"] = POLICY.replace("twins: 80", "twins: 160, look_every: 80")
    share_seeds(folder / "home").db.dispose()
    with stand_in(folder / "github") as github:
        opened = {"access_token": TOKEN, "public_url": address(listener), "worker_token": "workers"}
        with (
            coordinate(github.service_settings(folder / "home", **opened), 1) as service,
            serving(create_app(service), listener) as url,
        ):
            github.webhook_url = f"{url}/webhook"
            site = Served(url, service, github, github.create_repository("team/bot", files))
            site.passed = site.link_of(GAIN | {".gatekeeper/changes/hungry.yaml": CLAIM})
            site.crashed = site.link_of(HARM | {"bot/params.h": params(CRASH_IN_ROUND=3)})
            yield site


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def team(site):
    with httpx.Client(base_url=site.url, headers={"Authorization": f"Bearer {TOKEN}"}) as client:
        client.timeout = 60
        yield client


@pytest.fixture
def stranger(site):
    with httpx.Client(base_url=site.url, timeout=60) as client:
        yield client
