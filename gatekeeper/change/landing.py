"""Judging a change after the fact, when it is already on the default branch."""

from dataclasses import replace
from functools import partial

from gatekeeper.change.account import SeveralBots
from gatekeeper.change.git import GitError, Repository
from gatekeeper.change.pinning import Overrides, pin_commits
from gatekeeper.change.plan import Plan, Request
from gatekeeper.change.workspace import Workspace
from gatekeeper.errors import BadInput
from gatekeeper.gates.registration import Registration

UNREGISTERED = (
    "It landed without the registration that the policy asks for, and is judged as a fix."
)
UNUSABLE = "What it registers cannot be used, so it is judged as a fix."
SEVERAL = "The push edits several gated bots, so each is judged as a fix, in a check of its own."
_AS_FIX = Overrides(claim={"kind": "fix", "switch": {}, "target": None})


def stood_before(repository: Repository, before: str | None, commit: str) -> str | None:
    """Find the commit that a push built on: the branch's last tip, or else the commit's parent.

    After a forced push it is where the two lines part. A first commit has none.
    """
    known = before and repository.find(before)
    fork = known and repository.fork_point(known, commit)
    return fork if fork and fork != commit else repository.find(f"{commit}^")


def pin_landed(
    workspace: Workspace, repository: Repository, base: str, head: str, request: Request
) -> Plan:
    """Pin a landed change. It is too late to ask for a registration, so it may count as a fix."""
    pin = partial(pin_commits, workspace, repository, base, head, request)
    try:
        plan = pin()
    except GitError:
        raise
    except BadInput as error:
        # Whatever else is wrong with the change is raised again here.
        return _as_fix(pin(_AS_FIX), f"{UNUSABLE} {error}")
    if plan.registration or plan.same_code or plan.terms.policy.registration != "required":
        return plan
    return _as_fix(plan, UNREGISTERED)


def pin_each_landed(
    workspace: Workspace, repository: Repository, base: str, head: str, request: Request
) -> list[Plan]:
    """One plan, or one for each bot if the push has edited several gated bots."""
    try:
        return [pin_landed(workspace, repository, base, head, request)]
    except SeveralBots as error:
        pin = partial(pin_commits, workspace, repository, base, head, request)
        return [_as_fix(pin(replace(_AS_FIX, bot=folder)), SEVERAL) for folder in error.folders]


def _as_fix(plan: Plan, warning: str) -> Plan:
    return plan.model_copy(
        update={
            "registration": Registration(kind="fix"),
            "warnings": (warning, *plan.warnings),
            # A check of these commits would be refused, so the command must name the run.
            "request": plan.request.model_copy(update={"command": ""}),
        }
    )
