"""Which repository's releases a command means, and which bot a name stands for."""

from contextlib import suppress
from pathlib import Path

from gatekeeper.change.git import SHORT, Repository
from gatekeeper.change.governing import own_bot_folder
from gatekeeper.change.inputs import Pins
from gatekeeper.change.names import Surroundings
from gatekeeper.change.plan import Bot
from gatekeeper.change.workspace import Workspace
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot
from gatekeeper.releases.release import Release, known_as, repositories


def repository_here(workspace: Workspace) -> str:
    """On a service's machine the setting names it. Elsewhere it is the one that we are in."""
    if named := workspace.settings.ladder_repository:
        return known_as(named, repositories(workspace.store)) or named
    with Surroundings(workspace.installed) as here, suppress(BadInput):
        return here.repository.identity()
    return str(Path.cwd())


def pin_version(here: Surroundings, name: str) -> tuple[Bot, str | None]:
    """A bot as `play` names it, or the gated bot at a ref. For a ref, its commit too."""
    commit = None
    with suppress(BadInput):
        commit = (
            None if Path(name, here.pins.game.manifest).exists() else here.repository.find(name)
        )
    if not commit:
        if not Path(name).exists() and not {"@", "="} & set(name):
            raise BadInput(f"There is no release, folder, branch, tag or commit '{name}'.")
        return here.bot(name), None
    return bot_at(here.pins, here.repository, commit), commit


def is_released(repository: Repository, known: list[Release], commit: str) -> bool:
    """Whether the latest release that has a commit holds this one."""
    last = next((release.commit for release in known[::-1] if release.commit), None)
    return bool(last and repository.find(last) and repository.holds(last, commit))


def bot_at(pins: Pins, repository: Repository, commit: str) -> Bot:
    tree = repository.at(commit)
    try:
        return pins.bot(tree, own_bot_folder(pins, tree, repository.at))
    except BadBot as error:
        raise BadInput(f"The bot at {commit[:SHORT]} cannot be used: {error}") from error
