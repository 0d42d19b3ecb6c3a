import json
import re
import socket
from urllib.parse import urlencode

import httpx
import pytest
import zstandard
from prometheus_client.parser import text_string_to_metric_families

from gatekeeper.demo.standin.api import stand_in
from gatekeeper.errors import BadInput
from gatekeeper.github.events import signature
from gatekeeper.service.coordinator import coordinate
from gatekeeper.store import tables
from gatekeeper.web.app import create_app
from gatekeeper.web.server import listen, serving
from tests.service.deployment import count

TOKEN = {"Authorization": "Bearer token"}
PUSH = {"ref": "refs/heads/x", "repository": {"full_name": "a/b", "default_branch": "main"}}
BODY = json.dumps(PUSH).encode()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    with (
        stand_in(folder / "github") as github,
        coordinate(github.service_settings(folder / "home", worker_token="token"), 1) as service,
    ):
        yield service


@pytest.fixture(scope="module")
def http(service):
    with serving(create_app(service), listen()) as url, httpx.Client(base_url=url) as client:
        yield client


def webhook(http, body, secret, event="push", **headers):
    signed = {"X-Hub-Signature-256": signature(secret, body)} if secret else {}
    return http.post(
        "/webhook", content=body, headers={"X-GitHub-Event": event, **signed, **headers}
    )


def stored(service):
    return count(service.workspace.store, tables.inbox, tables.inbox.c.delivery.is_not(None))


@pytest.mark.parametrize("authorization", [b"", b"Bearer", b"Bearer wrong", b"Bearer \xff"])
def test_every_route_but_health_refuses_a_stranger(service, http, authorization):
    paths = create_app(service).openapi()["paths"]
    statuses = {
        path: http.request(
            method, re.sub("{.*}", "0" * 64, path), headers={"Authorization": authorization}
        ).status_code
        for path, methods in paths.items()
        for method in methods
    }
    assert statuses.pop("/health") == 200
    assert len(statuses) >= 8
    assert set(statuses.values()) == {401}
    assert [http.get(path).status_code for path in ("/docs", "/openapi.json")] == [404, 404]


@pytest.mark.parametrize("secret", [None, "another secret"])
def test_a_bad_signature_is_refused_with_advice(service, http, secret):
    before = stored(service)
    answer = webhook(http, BODY, secret)
    assert (answer.status_code, stored(service)) == (401, before)
    assert "GATEKEEPER_WEBHOOK_SECRET" in answer.text


def test_json_and_form_webhooks_are_stored_and_others_ignored(service, http):
    before, secret = stored(service), service.webhook_secret
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert webhook(http, BODY, secret).status_code == 202
    assert webhook(http, urlencode({"payload": BODY}).encode(), secret, **form).status_code == 202
    assert webhook(http, b'{"zen": "Hello"}', secret, "ping").status_code == 200
    assert stored(service) == before + 2


@pytest.mark.parametrize("body", [b"", b"[]", b"{}", b"\xff", b'{"repository": null}', b"[" * 9999])
def test_a_signed_body_that_is_no_event_is_a_bad_request(service, http, body):
    assert webhook(http, body, service.webhook_secret).status_code == 400


@pytest.mark.parametrize("path", ["/webhook", "/api/workers", f"/api/jobs/{'0' * 64}/reply"])
def test_a_body_past_the_limit_is_refused_before_it_is_sent(http, path):
    head = (
        f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {2**30}\r\n"
        "Authorization: Bearer token\r\nX-Hub-Signature-256: sha256=0\r\n\r\n"
    )
    with socket.create_connection((http.base_url.host, http.base_url.port), 60) as connection:
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_body_without_a_length_is_cut_off_at_the_limit(http):
    chunks = iter([b"x" * 2**19] * 3)
    assert (
        http.post(f"/api/jobs/{'0' * 64}/lease", content=chunks, headers=TOKEN).status_code == 413
    )


def test_a_damaged_blob_is_removed_and_never_sent_to_a_worker(service, http):
    blobs = service.workspace.store.blobs
    path = f"/api/blobs/{(name := blobs.put(b'a bot'))}"
    blobs.path(name).write_bytes(b"damaged")
    assert http.get(path, headers=TOKEN).status_code == 404
    blobs.put(b"a bot")
    assert zstandard.decompress(http.get(path, headers=TOKEN).content) == b"a bot"


def test_metrics_are_in_prometheus_format(http):
    families = text_string_to_metric_families(http.get("/metrics", headers=TOKEN).text)
    values = {family.name: family.samples[0].value for family in families}
    assert values["gatekeeper_workers"] == 0 < values["gatekeeper_disk_free_bytes"]


def test_a_worker_is_told_that_the_service_has_no_broker(service, http):
    worker = {"name": "ada", "slots": 1, "engine": dict(service.roster.engine)}
    answer = http.post("/api/workers", json=worker, headers=TOKEN)
    assert answer.status_code == 409
    assert "GATEKEEPER_BROKER_URL" in answer.text


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"webhook_secret": None}, "GATEKEEPER_WEBHOOK_SECRET is not set"),
        ({"github_app_id": None}, "gatekeeper app create"),
        ({"github_private_key_file": __file__}, "not a readable private key"),
        ({}, "Another service"),
    ],
)
def test_the_service_refuses_to_start(service, changed, message):
    settings = service.workspace.settings.model_copy(update=changed)
    with pytest.raises(BadInput, match=message), coordinate(settings):
        pass


def test_a_port_in_use_is_named(http):
    with pytest.raises(BadInput, match=f"port {http.base_url.port}"):
        listen(port=http.base_url.port)
