"""The stand-in's state, and what people do on it. Each action sends a signed webhook."""

import hmac
import itertools
import json
import secrets
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from gatekeeper.demo.standin.repository import Edits, HostedPull, HostedRepository, Json
from gatekeeper.settings import Settings

APP_ID = 1
INSTALLATION = 100
MAINTAINER = "maintainer"
WEBHOOK_SECONDS = 10


@dataclass(frozen=True)
class Webhook:
    event: str
    payload: Json
    delivery: str = field(default_factory=lambda: str(uuid.uuid4()))


@dataclass(frozen=True)
class Trouble:
    """An error in place of the answer to one request."""

    status: int
    method: str = ""
    """An empty method matches any request."""
    path: str = ""
    """It matches a request whose path contains this."""
    headers: dict[str, str] = field(default_factory=dict)
    message: str = "Trouble"
    after_effect: bool = False
    """The request is carried out, and only its answer is lost."""


@dataclass(frozen=True)
class Call:
    at: float
    method: str
    path: str
    body: bytes
    status: int
    api_version: str | None


class StandIn:
    def __init__(self, folder: Path, url: str):
        self.url = url
        self.key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        self.key_file = folder / "app.pem"
        self.webhook_secret = secrets.token_hex(16)
        self.webhook_url: str | None = None
        """While it is None, webhooks are recorded and not sent."""
        self.app: Json = {
            "id": APP_ID,
            "slug": "gatekeeper-stand-in",
            "permissions": {"checks": "write", "pull_requests": "write"}
            | dict.fromkeys(("contents", "merge_queues", "metadata"), "read"),
            "events": ["check_run", "check_suite", "merge_group", "pull_request", "push"],
        }
        self.permissions = {MAINTAINER: "write"}
        self.repositories: dict[str, HostedRepository] = {}
        self.renamed: dict[str, HostedRepository] = {}
        self.tokens: dict[str, Json] = {}
        """The permissions of each token. Clearing this makes them all expire."""
        self.manifest_codes: set[str] = set()
        self.troubles: list[Trouble] = []
        self.calls: list[Call] = []
        self.webhooks: list[Webhook] = []
        self.http = httpx.Client(timeout=WEBHOOK_SECONDS, trust_env=False)
        self._folder = folder
        self._ids = itertools.count(1)
        pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
        folder.mkdir(parents=True, exist_ok=True)
        self.key_file.write_bytes(self.key.private_bytes(pem, form, serialization.NoEncryption()))

    def service_settings(self, home: Path, **more: Any) -> Settings:
        """Settings for a service that uses the stand-in. Only the cache is the user's own."""
        here: Json = {
            "home": home,
            "cache": Settings().cache,
            "github_api_url": self.url,
            "github_app_id": str(APP_ID),
            "github_private_key_file": self.key_file,
            "github_write_seconds": 0,
            "webhook_secret": self.webhook_secret,
        }
        return Settings(**(Settings.model_construct().model_dump() | here | more))

    def create_repository(self, name: str, files: Edits) -> HostedRepository:
        number = next(self._ids)
        repository = HostedRepository(
            name, self._folder / str(number), f"{self.url}/{name}", number
        )
        repository.commit("refs/heads/main", None, files)
        self.repositories[name] = repository
        return repository

    def rename(self, repository: HostedRepository, name: str) -> None:
        """Renames a repository without a webhook. The old name redirects until it is taken."""
        self.renamed[repository.name] = self.repositories[name] = self.repositories.pop(
            repository.name
        )
        repository.name, repository.url = name, f"{self.url}/{name}"

    def open_pull(
        self, repository: HostedRepository, edits: Edits, author: str = MAINTAINER, **more: Any
    ) -> HostedPull:
        pull = HostedPull(len(repository.pulls) + 1, "", author, **more)
        pull.head_sha = repository.commit(f"refs/pull/{pull.number}/head", pull.base, edits)
        repository.pulls[pull.number] = pull
        self.announce(repository, pull, "opened")
        return pull

    def push_to_pull(self, repository: HostedRepository, pull: HostedPull, edits: Edits) -> None:
        pull.head_sha = repository.commit(f"refs/pull/{pull.number}/head", pull.head_sha, edits)
        self.announce(repository, pull, "synchronize")

    def push(self, repository: HostedRepository, edits: Edits, branch: str = "main") -> None:
        repository.commit(f"refs/heads/{branch}", branch, edits)
        self.send(repository, "push", ref=f"refs/heads/{branch}")

    def merge(self, repository: HostedRepository, pull: HostedPull) -> str:
        repository.git("checkout", "--quiet", "--detach", pull.base)
        repository.git("merge", "--quiet", "--no-ff", "--no-edit", pull.head_sha)
        repository.git("update-ref", f"refs/heads/{pull.base}", "HEAD")
        pull.merge_sha = repository.git("rev-parse", "HEAD")
        pull.state, pull.merged_at = "closed", datetime.now(UTC).isoformat()
        self.send(repository, "push", ref=f"refs/heads/{pull.base}")
        self.announce(repository, pull, "closed")
        return pull.merge_sha

    def announce(
        self, repository: HostedRepository, pull: HostedPull, action: str, **more: object
    ) -> None:
        described = repository.pull_json(pull)
        self.send(repository, "pull_request", action=action, pull_request=described, **more)

    def press(self, repository: HostedRepository, run: Json, button: str, login: str) -> None:
        self.send(
            repository,
            "check_run",
            action="requested_action",
            check_run=run,
            requested_action={"identifier": button},
            sender={"login": login},
        )

    def send(self, repository: HostedRepository, event: str, **payload: object) -> None:
        common = {"repository": repository.json(), "installation": {"id": INSTALLATION}}
        webhook = Webhook(event, common | payload)
        self.webhooks.append(webhook)
        if self.webhook_url:
            self.deliver(webhook, self.webhook_url).raise_for_status()

    def deliver(self, webhook: Webhook, url: str) -> httpx.Response:
        body = json.dumps(webhook.payload).encode()
        signed = hmac.new(self.webhook_secret.encode(), body, "sha256").hexdigest()
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": webhook.event,
            "X-GitHub-Delivery": webhook.delivery,
            "X-Hub-Signature-256": f"sha256={signed}",
        }
        return self.http.post(url, content=body, headers=headers)
