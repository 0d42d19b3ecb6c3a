"""What the App and a repository must be set up with, and what they lack."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from github import Github, GithubException

from gatekeeper.errors import BadInput
from gatekeeper.github.app import CLIENT_OPTIONS, PERMISSIONS, GitHubApp, GitHubError

KEY_FILE, SETTINGS_FILE = "github-app.pem", "gatekeeper.env"
APP_PERMISSIONS = PERMISSIONS | {"merge_queues": "read"}
EVENTS = ("merge_group", "pull_request", "push")
"""An App that writes checks gets `check_run` and `check_suite` unasked."""


@dataclass(frozen=True)
class NewApp:
    id: int
    page: str
    private_key: str = field(repr=False)
    webhook_secret: str = field(repr=False)


def manifest(public_url: str, redirect_url: str) -> dict[str, object]:
    return {
        "url": public_url,
        "description": "Judges pull requests of game bots from paired games.",
        "hook_attributes": {"url": f"{public_url}/webhook"},
        "redirect_url": redirect_url,
        # Anyone could install a public App, and play games on our workers.
        "public": False,
        "default_permissions": APP_PERMISSIONS,
        "default_events": [*EVENTS, "check_run", "check_suite"],
    }


def form_address(api_url: str, organization: str | None, state: str) -> str:
    site = api_url.removesuffix("/api/v3").replace("://api.", "://", 1)
    owner = f"/organizations/{quote(organization, safe='')}" if organization else ""
    return f"{site}{owner}/settings/apps/new?state={state}"


def convert(api_url: str, code: str) -> NewApp:
    """The code works once, within an hour."""
    path = f"/app-manifests/{quote(code, safe='')}/conversions"
    try:
        _, made = Github(base_url=api_url, **CLIENT_OPTIONS).requester.requestJsonAndCheck(
            "POST", path
        )
    except (GithubException, OSError) as error:
        raise BadInput(
            f"GitHub did not hand over the App ({error}). Delete it there, and try again."
        ) from error
    return NewApp(made["id"], made["html_url"], made["pem"], made["webhook_secret"])


def shortfalls(app: dict[str, Any]) -> list[str]:
    """The permissions and events that the App lacks, as one that was made by hand may."""
    lacking = [
        f"the permission {name}: {level}"
        for name, level in APP_PERMISSIONS.items()
        if app["permissions"].get(name) not in (level, "write")
    ]
    return lacking + [f"the event {event}" for event in EVENTS if event not in app["events"]]


@dataclass(frozen=True)
class Requirement:
    required: bool
    up_to_date: bool | None = None
    """This is None under classic branch protection, which shows it only to administrators."""
    sources: frozenset[int | None] = frozenset()
    """The Apps whose check it asks for. None stands for any source."""


class NotOnThisPlan(GitHubError):
    """GitHub's free plan has no rules for the branches of a private repository."""


def requirement(github: GitHubApp, repository: str, branch: str, check: str) -> Requirement:
    try:
        rules = github.read(repository, f"rules/branches/{quote(branch)}?per_page=100")
    except GitHubError as error:
        if error.status == 403 and "Upgrade to GitHub" in str(error):
            raise NotOnThisPlan(str(error), error.status) from None
        # Older servers have no rulesets.
        if error.status != 404:
            raise
        rules = []
    checks = [rule["parameters"] for rule in rules if rule["type"] == "required_status_checks"]
    ours = [c for c in checks if any(s["context"] == check for s in c["required_status_checks"])]
    if ours:
        queued = any(rule["type"] == "merge_queue" for rule in rules)
        strict = any(c["strict_required_status_checks_policy"] for c in ours)
        named = (s for c in ours for s in c["required_status_checks"] if s["context"] == check)
        return Requirement(
            True, queued or strict, frozenset(s.get("integration_id") for s in named)
        )
    classic = github.read(repository, f"branches/{quote(branch)}").get("protection") or {}
    asked = classic.get("required_status_checks") or {}
    sources = (it.get("app_id") for it in asked.get("checks", []) if it["context"] == check)
    return Requirement(check in asked.get("contexts", []), sources=frozenset(sources))
