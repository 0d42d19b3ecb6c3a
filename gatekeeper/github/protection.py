"""Whether a branch insists on a check."""

from dataclasses import dataclass
from urllib.parse import quote

from gatekeeper.github.app import GitHubApp, GitHubError


@dataclass(frozen=True)
class Requirement:
    required: bool
    up_to_date: bool | None = None
    """None under classic branch protection, which shows this to administrators only."""


def requirement(github: GitHubApp, repository: str, branch: str, check: str) -> Requirement:
    try:
        rules = github.read(repository, f"rules/branches/{quote(branch)}?per_page=100")
    except GitHubError as error:
        # Older servers have no rulesets.
        if error.status != 404:
            raise
        rules = []
    checks = [rule["parameters"] for rule in rules if rule["type"] == "required_status_checks"]
    ours = [c for c in checks if any(s["context"] == check for s in c["required_status_checks"])]
    if ours:
        queued = any(rule["type"] == "merge_queue" for rule in rules)
        return Requirement(
            True, queued or any(c["strict_required_status_checks_policy"] for c in ours)
        )
    classic = github.read(repository, f"branches/{quote(branch)}").get("protection") or {}
    return Requirement(check in (classic.get("required_status_checks") or {}).get("contexts", []))
