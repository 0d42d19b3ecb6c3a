"""Our side of GitHub's API, held against what others have written: `make contracts`."""

import json
import re
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import httpx
import jsonschema
import pytest
from fastapi import FastAPI

from gatekeeper.demo.standin.api import stand_in
from gatekeeper.demo.standin.github import MAINTAINER, Trouble
from gatekeeper.github import events, setup
from gatekeeper.github.app import GitHubApp
from gatekeeper.service import outbox
from gatekeeper.service.conclusions import QUEUED
from gatekeeper.service.inbox import Inbox
from gatekeeper.store import tables
from gatekeeper.store.store import Store
from gatekeeper.web.app import webhook_routes
from gatekeeper.web.server import listen, serving
from tests.repositories import LEAK, baseline_files, params
from tests.service.deployment import concluded, count, free_port, kill, until
from tests.service.test_outbox import FAILED
from tests.service.test_pull_requests import running

pytestmark = pytest.mark.contracts

NPM = Path(__file__).parents[2] / ".tools" / "npm"


@pytest.fixture(scope="module")
def published():
    return json.loads((NPM / "package/generated/api.github.com.json").read_bytes())


def validate(published, method, path, body):
    """Returns the operation's name. Raises if there is none, or if the body does not fit it."""
    [operation] = [
        methods[method.lower()]
        for template, methods in published["paths"].items()
        if re.fullmatch(re.sub("{.*?}", "[^/]+", template), path) and method.lower() in methods
    ]
    if body:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        jsonschema.Draft4Validator(schema | {"components": published["components"]}).validate(body)
        assert body.keys() <= schema["properties"].keys()
    return operation["operationId"]


def test_every_request_fits_the_published_schema(published, tmp_path):
    with stand_in(tmp_path / "github") as github, running(github, tmp_path / "home") as world:
        world.hosted = hosted = github.create_repository("team/bot", baseline_files())
        github.troubles.append(Trouble(502, "POST", "check-runs", after_effect=True))
        for edits in LEAK, {"bot/params.h": params() + "int broken = ;\n"}:
            pull = github.open_pull(hosted, edits, fork=True)
            github.press(hosted, concluded(hosted, pull.head_sha), "run", MAINTAINER)
            github.press(hosted, concluded(hosted, pull.head_sha, 2), "override", MAINTAINER)
            concluded(hosted, pull.head_sha, 3)
        world.settle()
        app = GitHubApp(world.service.workspace.settings)
        app.description()
        setup.requirement(app, "team/bot", "main", "gatekeeper")
        github.manifest_codes.add("code")
        setup.convert(github.url, "code")

    calls = [call for call in github.calls if ".git/" not in call.path]
    used = Counter(validate(published, c.method, c.path, json.loads(c.body or "0")) for c in calls)
    print(dict(used))
    assert {"checks/create", "checks/update", "checks/list-for-ref"} <= used.keys()
    assert any(b"annotations" in call.body for call in calls)
    with pytest.raises(jsonschema.ValidationError):
        validate(published, "PATCH", "/repos/a/b/check-runs/1", {"conclusion": "passed"})


def test_every_published_example_payload_parses():
    index = NPM / "node_modules/@octokit/webhooks-examples/api.github.com/index.json"
    kinds = Counter(
        type(events.parse(hook["name"], "application/json", json.dumps(example).encode())).__name__
        for hook in json.loads(index.read_bytes())
        for example in hook["examples"]
    )
    print(dict(kinds))
    assert kinds.keys() == {
        *("PullChanged", "QueueChanged", "Pushed", "RerunAsked", "ButtonPressed", "NoneType")
    }


@pytest.fixture
def emulated(tmp_path):
    """A third party's GitHub, which sends its webhooks to our route. It serves no git."""
    with stand_in(tmp_path / "keys") as keys:
        port = free_port()
        settings = keys.service_settings(tmp_path, github_api_url=f"http://127.0.0.1:{port}")
    inbox, app = Inbox(Store.open(tmp_path), 1), FastAPI()
    app.include_router(webhook_routes(keys.webhook_secret, inbox))
    with serving(app, listen()) as url:
        ours = {
            "app_id": 1,
            "slug": "gate",
            "name": "Gate",
            "private_key": keys.key_file.read_text(),
            "permissions": setup.APP_PERMISSIONS,
            "events": list(events.SUBSCRIBED),
            "webhook_url": f"{url}/webhook",
            "webhook_secret": keys.webhook_secret,
            "installations": [
                {"installation_id": 7, "account": "dev", "repository_selection": "all"}
            ],
        }
        repositories = [{"owner": "dev", "name": "bot", "auto_init": True}]
        seed = {
            "tokens": {"dev": {"login": "dev", "scopes": ["repo"]}},
            "github": {"users": [{"login": "dev"}], "repos": repositories, "apps": [ours]},
        }
        (tmp_path / "seed.json").write_text(json.dumps(seed))
        node = NPM / "node_modules/.bin/node", NPM / "node_modules/emulate/dist/index.js"
        options = "--port", str(port), "--base-url", settings.github_api_url, "--seed", "seed.json"
        process = subprocess.Popen([*node, "start", "--service", "github", *options], cwd=tmp_path)
        try:
            yield settings, inbox
        finally:
            kill(process)


def test_a_check_on_the_emulator(emulated):
    settings, inbox = emulated
    url = f"{settings.github_api_url}/repos/dev/bot"
    with httpx.Client(base_url=url, headers={"Authorization": "Bearer dev"}) as developer:

        def main():
            with suppress(httpx.TransportError):
                return developer.get("/branches/main").json()["commit"]["sha"]

        developer.post("/git/refs", json={"ref": "refs/heads/change", "sha": until(main)})
        developer.put("/contents/a", json={"message": "a", "content": "YQ==", "branch": "change"})
        developer.post(
            "/pulls", json={"title": "A", "head": "change", "base": "main"}
        ).raise_for_status()
        heard = []
        until(lambda: inbox.handle_next(lambda e, _: heard.append(e)) and heard[-1].kind == "pull")

        github = GitHubApp(settings)
        pull = github.pull("dev/bot", heard[-1].number)
        assert (pull.open, pull.from_fork, pull.base_branch) == (True, False, "main")
        assert github.open_pulls("dev/bot") == [pull.number]
        with inbox.store.db.begin() as connection:
            for state in QUEUED, FAILED:
                outbox.post(
                    connection, outbox.CheckRun("key", "dev/bot", pull.head_sha, "gate"), state
                )
        sender = outbox.Sender(inbox.store, github, settings)
        assert sender.send_next() and sender.send_next()
        assert count(inbox.store, tables.outbox) == 0

        [posted] = developer.get(f"/commits/{pull.head_sha}/check-runs").json()["check_runs"]
        assert (posted["conclusion"], posted["output"]["title"]) == ("failure", FAILED.title)
        assert github.find_check("dev/bot", pull.head_sha, "gate", "key") == (
            posted["id"],
            "completed",
        )
