"""GitHub's API, as the App. Nothing is retried here: callers do that from what they have stored."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from github import Auth, Github, GithubException, GithubIntegration
from github.PaginatedList import PaginatedList
from github.Repository import Repository
from jwt.algorithms import RSAAlgorithm

from gatekeeper import clock
from gatekeeper.errors import BadInput
from gatekeeper.github.check_runs import CheckState
from gatekeeper.jobs.background import backoff
from gatekeeper.settings import Settings
from gatekeeper.store import repositories
from gatekeeper.store.store import Store

PERMISSIONS = {"checks": "write", "contents": "read", "metadata": "read", "pull_requests": "write"}
API_VERSION = "2022-11-28"
"""The next version leaves out the commit that merged a pull request."""
TOKEN_SECONDS = 3000
"""A token is renewed this early because it expires after an hour, and must outlast a fetch."""
RATE_LIMIT_RETRIES = 12
"""A rate limit that names no end is waited out for this many retry intervals: a minute."""

CLIENT_OPTIONS: dict[str, Any] = {
    "api_version": API_VERSION,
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
    """This is set only once the pull request is merged."""
    merged_at: str = ""
    page: str | None = None


@dataclass(frozen=True)
class Remote:
    clone_url: str
    default_branch: str
    page: str


@dataclass(frozen=True)
class _Session:
    token: str
    expires: float
    client: Github


@dataclass(frozen=True)
class _Hold:
    """A rate limit that was reached."""

    until: float = 0
    in_a_row: int = 0


class GitHubApp:
    """Makes one request at a time, as both GitHub and PyGithub require.

    With a store, a repository is named by its key there, which stays the same after a rename.
    """

    def __init__(self, settings: Settings, store: Store | None = None):
        advice = "Run `gatekeeper app create`, and set the variables that it writes."
        app_id = settings.require("github_app_id", advice)
        key_file = Path(settings.require("github_private_key_file", advice))
        try:
            # The key is parsed once, because that takes 50 ms in which no other thread runs.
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
        self._store = store
        self._integration = GithubIntegration(
            auth=auth, base_url=settings.github_api_url, **CLIENT_OPTIONS
        )
        self._lock = threading.Lock()
        self._installations: dict[str, int] = {}
        self._sessions: dict[int, _Session] = {}
        self._holds: dict[int | None, _Hold] = {}
        """Each installation has limits of its own. Those of the App itself are under None."""

    def rate_limited(self, repository: str) -> bool:
        return self._held(self._installations.get(repository))

    def key_of(self, github_id: int | None, name: str, installation: int | None = None) -> str:
        """A repository's key. A webhook may predate a rename, so GitHub confirms a new name."""
        if not self._store or github_id is None:
            return name
        if installation and repositories.contradicts(self._store, github_id, name):
            self.repositories_of(installation)
            if key := repositories.key_by_id(self._store, github_id):
                return key
        return repositories.learn(self._store, github_id, name)

    def installed(self, repository: str, installation: int) -> None:
        """Remembers the installation that a webhook names, which saves a request."""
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
        """The default branch of each repository of an installation, by the repository's key."""
        with self._turn(installation):
            requester = self._session(installation).client.requester
            listed = PaginatedList(
                Repository, requester, "/installation/repositories", {}, list_item="repositories"
            )
            named = [(it.id, it.full_name, it.default_branch) for it in listed]
        found = {self.key_of(github_id, name): branch for github_id, name, branch in named}
        self._installations |= dict.fromkeys(found, installation)
        return found

    def repositories(self) -> dict[str, str]:
        """The default branch of each repository on which the App is installed."""
        each = map(self.repositories_of, self.installations())
        return {name: branch for found in each for name, branch in found.items()}

    def token(self, repository: str) -> str:
        """A new token for git, which could not tell us that an old one was revoked."""
        with self._turn(installation := self._installation(repository)):
            self._sessions.pop(installation, None)
            return self._session(installation).token

    def remote(self, repository: str) -> Remote:
        with self._on(repository) as remote:
            found = remote.raw_data
        return Remote(found["clone_url"], found["default_branch"], found["html_url"])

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
            page=found.get("html_url"),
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
        """The JSON at a path below the repository's address in the API."""
        with self._on(repository) as remote:
            return remote.requester.requestJsonAndCheck("GET", f"{remote.url}/{path}")[1]

    def create_check(
        self, repository: str, sha: str, name: str, key: str, state: CheckState
    ) -> int:
        with self._on(repository) as remote:
            run = {"name": name, "head_sha": sha, "external_id": key, **state.fields()}
            return _write(remote, "POST", "check-runs", run)

    def update_check(self, repository: str, github_id: int, state: CheckState) -> None:
        with self._on(repository) as remote:
            _write(remote, "PATCH", f"check-runs/{github_id}", state.fields())

    def find_check(self, repository: str, sha: str, name: str, key: str) -> tuple[int, str] | None:
        """The id and status of the check run with this key, if GitHub has it."""
        with self._on(repository) as remote:
            listed = remote.get_commit(sha).get_check_runs(check_name=name, filter="all")
            return next(((run.id, run.status) for run in listed if run.external_id == key), None)

    def set_comment(self, repository: str, number: int, marker: str, text: str) -> None:
        """Edits the first comment that has the marker, or else writes a new one."""
        comment = {"body": f"{marker}\n{text}"}
        with self._on(repository) as remote:
            comments = remote.get_issue(number).get_comments()
            if ours := next((found for found in comments if marker in found.body), None):
                _write(remote, "PATCH", f"issues/comments/{ours.id}", comment)
            else:
                _write(remote, "POST", f"issues/{number}/comments", comment)

    @contextmanager
    def _on(self, repository: str) -> Iterator[Repository]:
        name = self._name(repository)
        with self._turn(installation := self._installation(repository)):
            yield self._session(installation).client.get_repo(name)

    @contextmanager
    def _turn(self, installation: int | None = None) -> Iterator[None]:
        with self._lock:
            if self._held(installation):
                raise GitHubError("GitHub's rate limit has not reset yet", 429)
            try:
                yield
            except GithubException as error:
                self._learn_from(error, installation)
                said = error.data.get("message") if isinstance(error.data, dict) else error.message
                raise GitHubError(f"GitHub answered {error.status}: {said}", error.status) from None
            except OSError as error:
                raise GitHubError(f"GitHub cannot be reached: {error}") from None
            self._holds.pop(installation, None)

    def _held(self, installation: int | None) -> bool:
        return clock.now() < self._holds.get(installation, _Hold()).until

    def _learn_from(self, error: GithubException, installation: int | None) -> None:
        in_a_row = self._holds.get(installation, _Hold()).in_a_row
        wait = _wait_named_in(error.headers or {})
        if error.status in (401, 404):
            # The token has expired early, or the App was installed anew.
            self._sessions.clear()
            self._installations = {
                key: other for key, other in self._installations.items() if other != installation
            }
        elif wait or error.status == 429 or "rate limit" in str(error.data).lower():
            wait = wait or backoff(RATE_LIMIT_RETRIES * self._settings.retry_seconds, in_a_row)
            self._holds[installation] = _Hold(clock.now() + wait, in_a_row + 1)

    def _name(self, repository: str) -> str:
        names = repositories.present_names(self._store) if self._store else {}
        if not (name := names.get(repository, repository)):
            raise GitHubError(f"Another repository has taken the name of {repository}", 404)
        return name

    def _installation(self, repository: str) -> int:
        if (installation := self._installations.get(repository)) is None:
            owner, name = self._name(repository).split("/")
            with self._turn():
                installation = self._integration.get_repo_installation(owner, name).id
            self.installed(repository, installation)
        return installation

    def _session(self, installation: int) -> _Session:
        session = self._sessions.get(installation)
        if not session or session.expires < clock.now():
            token = self._integration.get_access_token(installation, PERMISSIONS).token
            url = self._settings.github_api_url
            client = Github(auth=Auth.Token(token), base_url=url, lazy=True, **CLIENT_OPTIONS)
            session = _Session(token, clock.now() + TOKEN_SECONDS, client)
            self._sessions[installation] = session
        return session


def _write(remote: Repository, verb: str, path: str, body: dict[str, Any]) -> int:
    """Returns the id of what was written.

    GitHub redirects a write to a repository's old name, which PyGithub would take for a success.
    """
    send = partial(remote.requester.requestJsonAndCheck, verb, input=body)
    headers, written = send(f"{remote.url}/{path}")
    if "id" not in written:
        _, written = send(headers["location"])
    return int(written["id"])


def _wait_named_in(headers: dict[str, str]) -> float | None:
    """The seconds until a rate limit ends, by GitHub's own clock."""
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and {"x-ratelimit-reset", "date"} <= {*headers}:
        now = parsedate_to_datetime(headers["date"]).timestamp()
        return max(1, int(headers["x-ratelimit-reset"]) - now)
    return None
