"""What operators allow of games that are described by commands, on the service and on a worker."""

import os
from pathlib import Path

from gatekeeper.errors import BadInput
from gatekeeper.games.access import Access
from gatekeeper.games.registry import confinement_problem
from gatekeeper.settings import Settings


def commands_refusal(settings: Settings, repository: str) -> str:
    """Why the service takes no such game from the repository OWNER/NAME. Empty if it does."""
    listed = settings.command_repositories.lower().replace(",", " ").split()
    if repository.lower() not in listed:
        return (
            "This game's commands run native code, which the service allows only for repositories "
            f"that its operator lists. Ask them to add {repository or 'yours'} to "
            "GATEKEEPER_COMMAND_REPOSITORIES, or use the Action or a local check."
        )
    if not settings.broker_url:
        return (
            "The service never runs a game's commands itself, and it has no workers. Ask its "
            "operator to set GATEKEEPER_BROKER_URL, and to start a worker with "
            "GATEKEEPER_RUN_COMMANDS=true."
        )
    return ""


def worker_access(settings: Settings) -> Access | None:
    """What commands may reach on this worker, or None if it runs none. Raises BadInput."""
    if not settings.run_commands:
        return None
    if problem := confinement_problem():
        raise BadInput(
            f"A worker runs a game's commands only confined, and this one cannot: {problem}. "
            "Mend that, or unset GATEKEEPER_RUN_COMMANDS."
        )
    folders = filter(None, settings.engine_folders.split(os.pathsep))
    return Access.of_worker(settings, [*map(Path, folders)])
