"""Fetching a change from GitHub, and pinning it as a local check would."""

from pathlib import Path

from gatekeeper.change.git import SHORT, GitError, Repository
from gatekeeper.change.inventory import read_rules, take_inventory
from gatekeeper.change.pinning import pin_commits
from gatekeeper.change.plan import Plan, Request
from gatekeeper.change.workspace import Workspace
from gatekeeper.errors import BadInput
from gatekeeper.github import mirror
from gatekeeper.github.app import GitHubApp, Pull
from gatekeeper.github.events import QueueChanged
from gatekeeper.reading.document import InvalidFile
from gatekeeper.service.changes import Change, Grant, Obstacle, crashed
from gatekeeper.service.conclusions import ATTEMPT, MORE
from gatekeeper.service.workspaces import workspace_of
from gatekeeper.values import digest

PATIENT_TRIES = 8
"""After this many failed fetches the check shows an error, until a sweep's fetch works."""


def pin_change(
    workspace: Workspace,
    github: GitHubApp,
    pull: Pull,
    change: Change,
    grants: tuple[Grant, ...],
    tries: int,
) -> Plan | Obstacle | None:
    """Returns None for a merge group that is gone. It raises only errors that are worth a retry."""
    folder = mirror_of(workspace, change.repository)
    token = github.token(change.repository)
    try:
        mirror.fetch(folder, pull.clone_url, token, change.number)
        with mirror.read(folder) as repository:
            return _pin(
                workspace_of(workspace, change.repository), repository, pull, change, grants
            )
    except (GitError, OSError) as error:
        if tries < PATIENT_TRIES:
            raise
        return Obstacle(kind="error", message=f"The commits cannot be fetched: {error}")
    except BadInput as error:
        diagnostics = error.diagnostics if isinstance(error, InvalidFile) else ()
        return Obstacle(kind="bad input", message=str(error), diagnostics=diagnostics)
    except Exception as error:
        return crashed(error)


def mirror_of(workspace: Workspace, repository: str) -> Path:
    return workspace.settings.home / "repositories" / digest(repository)[:16]


def basis_at(workspace: Workspace, repository: str, ref: str) -> str:
    """A digest of all that a base gives to a check: its policy, opponents, maps and bots."""
    workspace = workspace_of(workspace, repository)
    with mirror.read(mirror_of(workspace, repository)) as copy:
        if not (commit := copy.find(ref)):
            return "no base"
        base = copy.at(commit)
        try:
            rules = read_rules(workspace.reader(copy.at), base, base, None)
            inventory = take_inventory(workspace.pinner_of(rules.terms).game, rules, base, base)
        except GitError:
            raise
        except BadInput:
            # With no rules to say what matters, everything does.
            return commit
    bots = {folder: (it.fingerprints, it.submodules) for folder, it in inventory.before.items()}
    return digest(rules.terms.digest, bots)


def _pin(
    workspace: Workspace,
    repository: Repository,
    pull: Pull,
    change: Change,
    grants: tuple[Grant, ...],
) -> Plan | None:
    queued = change.event if isinstance(change.event, QueueChanged) else None
    if queued and repository.find(queued.head_ref) != change.head_sha:
        return None
    base = repository.find(queued.base_sha if queued else f"refs/heads/{pull.base_branch}")
    if not base or not repository.find(change.head_sha):
        raise GitError("GitHub did not send the commits that its API names.")
    head, name = change.head_sha, f"pull request {change.number}"
    request = Request(
        repository=change.repository,
        change=name,
        base=f"{pull.base_branch} at {base[:SHORT]}",
        head=f"{name}{' in the merge queue' if queued else ''} at {head[:SHORT]}",
        command=f"gatekeeper check --base {base[:SHORT]} --head {head[:SHORT]}",
        draft=change.draft,
        more=next((it.scope for it in grants[::-1] if it.button == MORE.identifier), None),
        base_commit=base,
        pull=change.number,
        extra_attempts=sum(grant.button == ATTEMPT.identifier for grant in grants),
    )
    return pin_commits(workspace, repository, base, head, request, author_ref=change.author_sha)
