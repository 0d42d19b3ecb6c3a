"""GitHub's API, as the App. Nothing is retried here: callers do that from what they have stored."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from github import Auth, Github, GithubException, GithubIntegration
from github.PaginatedList import PaginatedList
from github.Repository import Repository
from jwt.algorithms import RSAAlgorithm

from gatekeeper.errors import BadInput
from gatekeeper.github.check_runs import CheckState
from gatekeeper.settings import Settings

PERMISSIONS = {"checks": "write", "contents": "read", "metadata": "read", "pull_requests": "write"}
TOKEN_MARGIN_SECONDS = 600
"""A token must outlast the longest fetch."""
RATE_LIMIT_RETRIES = 12
"""Where a limit names no time, GitHub asks for a minute: so many of the default retry interval."""

_UNPACED: dict[str, Any] = {
    "retry": None,
    "per_page": 100,
    "seconds_between_requests": None,
    "seconds_between_writes": None,
}


class GitHubError(Exception):
    def __init__(self, message: str, status: int | None = None):
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Pull:
    number: int
    open: bool
    draft: bool
    author: str
    from_fork: bool
    head_sha: str
    base_branch: str
    default_branch: str
    clone_url: str
    merge_sha: str | None = None
    """Only once it is merged."""
    merged_at: str = ""


@dataclass(frozen=True)
class _Session:
    token: str
    expires: float
    client: Github


class GitHubApp:
    """Threads take turns, as GitHub asks of an App and PyGithub of a client."""

    def __init__(self, settings: Settings):
        advice = "Run `gatekeeper app create`, and set the variables that it writes."
        app_id = settings.require("github_app_id", advice)
        key_file = Path(settings.require("github_private_key_file", advice))
        try:
            # Read once: checking a key takes 50 ms, during which no other thread runs.
            key = RSAAlgorithm(RSAAlgorithm.SHA256).prepare_key(key_file.read_bytes())
            if not isinstance(key, RSAPrivateKey):
                raise ValueError("it is a public key")
            auth = Auth.AppAuth(app_id, sign_func=partial(jwt.encode, key=key, algorithm="RS256"))
        except (OSError, ValueError, TypeError, jwt.PyJWTError) as error:
            raise BadInput(
                f"{key_file} is not a readable private key ({error}). "
                "Point GATEKEEPER_GITHUB_PRIVATE_KEY_FILE at the App's .pem file."
            ) from error
        self._settings = settings
        self._integration = GithubIntegration(
            auth=auth, base_url=settings.github_api_url, **_UNPACED
        )
        self._lock = threading.Lock()
        self._installations: dict[str, int] = {}
        self._sessions: dict[int, _Session] = {}
        self._held_until = 0.0

    @property
    def rate_limited(self) -> bool:
        return time.time() < self._held_until

    def installed(self, repository: str, installation: int) -> None:
        """What a webhook says saves a request."""
        self._installations[repository] = installation

    def description(self) -> dict[str, Any]:
        """The App's own settings: `slug`, `permissions`, `events` and more."""
        with self._turn():
            return self._integration.get_app().raw_data

    def installations(self) -> list[int]:
        with self._turn():
            listed = self._integration.get_installations()
            return [installation.id for installation in listed if not installation.suspended_at]

    def repositories_of(self, installation: int) -> dict[str, str]:
        """With each default branch."""
        with self._turn():
            requester = self._session(installation).client.requester
            listed = PaginatedList(
                Repository, requester, "/installation/repositories", {}, list_item="repositories"
            )
            found = {repository.full_name: repository.default_branch for repository in listed}
        self._installations |= dict.fromkeys(found, installation)
        return found

    def repositories(self) -> dict[str, str]:
        """Wherever the App is installed."""
        each = map(self.repositories_of, self.installations())
        return {name: branch for found in each for name, branch in found.items()}

    def token(self, repository: str) -> str:
        """A new one, for git, which cannot tell us that an old one was revoked."""
        with self._turn():
            installation = self._installation(repository)
            self._sessions.pop(installation, None)
            return self._session(installation).token

    def open_pulls(self, repository: str) -> list[int]:
        with self._on(repository) as remote:
            return [pull.number for pull in remote.get_pulls(state="open")]

    def pull(self, repository: str, number: int) -> Pull:
        with self._on(repository) as remote:
            found = remote.get_pull(number).raw_data
        head, base = found["head"], found["base"]
        return Pull(
            number=number,
            open=found["state"] == "open",
            draft=bool(found.get("draft")),
            # A deleted account or fork is null.
            author=(found.get("user") or {}).get("login", "ghost"),
            from_fork=(head.get("repo") or {}).get("full_name") != base["repo"]["full_name"],
            head_sha=head["sha"],
            base_branch=base["ref"],
            default_branch=base["repo"]["default_branch"],
            clone_url=base["repo"]["clone_url"],
            merge_sha=found["merge_commit_sha"] if found.get("merged_at") else None,
            merged_at=found.get("merged_at") or "",
        )

    def can_write(self, repository: str, login: str) -> bool:
        try:
            with self._on(repository) as remote:
                return remote.get_collaborator_permission(login) in ("admin", "write")
        except GitHubError as error:
            if error.status != 404:
                raise
            return False

    def read(self, repository: str, path: str) -> Any:
        """The JSON at a path below the repository's."""
        with self._on(repository) as remote:
            return remote.requester.requestJsonAndCheck("GET", f"{remote.url}/{path}")[1]

    def create_check(
        self, repository: str, sha: str, name: str, key: str, state: CheckState
    ) -> int:
        with self._on(repository) as remote:
            return remote.create_check_run(name, sha, external_id=key, **state.fields()).id

    def update_check(self, repository: str, github_id: int, state: CheckState) -> None:
        with self._on(repository) as remote:
            remote.get_check_run(github_id).edit(**state.fields())

    def find_check(self, repository: str, sha: str, name: str, key: str) -> tuple[int, str] | None:
        """Its id and status."""
        with self._on(repository) as remote:
            listed = remote.get_commit(sha).get_check_runs(check_name=name, filter="all")
            return next(((run.id, run.status) for run in listed if run.external_id == key), None)

    def set_comment(self, repository: str, number: int, marker: str, text: str) -> None:
        """Edit the first comment that has the marker, or else write one."""
        body = f"{marker}\n{text}"
        with self._on(repository) as remote:
            issue = remote.get_issue(number)
            if ours := next(
                (found for found in issue.get_comments() if marker in found.body), None
            ):
                ours.edit(body)
            else:
                issue.create_comment(body)

    @contextmanager
    def _on(self, repository: str) -> Iterator[Repository]:
        with self._turn():
            yield self._session(self._installation(repository)).client.get_repo(repository)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            if self.rate_limited:
                raise GitHubError("GitHub's rate limit has not reset yet", 429)
            try:
                yield
            except GithubException as error:
                self._learn_from(error)
                said = error.data.get("message") if isinstance(error.data, dict) else error.message
                raise GitHubError(f"GitHub answered {error.status}: {said}", error.status) from None
            except OSError as error:
                raise GitHubError(f"GitHub cannot be reached: {error}") from None

    def _learn_from(self, error: GithubException) -> None:
        headers, now = error.headers or {}, time.time()
        if error.status in (401, 404):
            # The token has expired early, or the App was installed anew.
            self._sessions.clear()
            self._installations.clear()
        elif headers.get("retry-after", "").isdecimal():
            self._held_until = now + int(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
            self._held_until = int(headers["x-ratelimit-reset"])
        elif error.status == 429 or "rate limit" in str(error.data).lower():
            self._held_until = now + RATE_LIMIT_RETRIES * self._settings.retry_seconds

    def _installation(self, repository: str) -> int:
        if repository not in self._installations:
            found = self._integration.get_repo_installation(*repository.split("/"))
            self.installed(repository, found.id)
        return self._installations[repository]

    def _session(self, installation: int) -> _Session:
        session = self._sessions.get(installation)
        if not session or session.expires < time.time() + TOKEN_MARGIN_SECONDS:
            minted = self._integration.get_access_token(installation, PERMISSIONS)
            url = self._settings.github_api_url
            client = Github(auth=Auth.Token(minted.token), base_url=url, lazy=True, **_UNPACED)
            session = _Session(minted.token, minted.expires_at.timestamp(), client)
            self._sessions[installation] = session
        return session
