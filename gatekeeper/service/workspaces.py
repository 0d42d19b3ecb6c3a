"""The service's workspace as one repository sees it, since each may have a game of its own."""

from dataclasses import replace

from gatekeeper.change.git import Repository
from gatekeeper.change.terms import declared_policy
from gatekeeper.change.workspace import Workspace
from gatekeeper.fleet.permission import commands_refusal
from gatekeeper.store.repositories import present_names


def workspace_of(workspace: Workspace, repository: str) -> Workspace:
    """It accepts a game that is described by commands only if the operator lists the repository."""
    name = present_names(workspace.store).get(repository, repository)
    refusal = commands_refusal(workspace.settings, name or "")
    return replace(workspace, host=replace(workspace.host, commands_refusal=refusal))


def workspace_at(workspace: Workspace, repository: str, copy: Repository, commit: str) -> Workspace:
    """Its game is that of the commit's policy. Raises BadInput if that game is refused."""
    workspace, tree = workspace_of(workspace, repository), copy.at(commit)
    if (policy := declared_policy(tree)) and policy.game:
        return replace(workspace, game_version=workspace.reader(copy.at).working(tree).game)
    return workspace
