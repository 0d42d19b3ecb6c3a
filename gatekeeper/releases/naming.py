"""Finding the bot that a typed name stands for, and the repository that a command is about."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.arena.pinned import Bot, Pinner
from gatekeeper.change.bots import main_bot, read_bot
from gatekeeper.change.git import SHORT, Repository
from gatekeeper.change.names import usable_bot
from gatekeeper.change.terms import declared_policy
from gatekeeper.change.workspace import Checkout, Workspace
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot
from gatekeeper.policy.model import Policy
from gatekeeper.releases.release import (
    Release,
    known_as,
    named,
    repositories,
)
from gatekeeper.store.repositories import key_of


@dataclass(frozen=True)
class Found:
    """What a name that someone has typed stands for."""

    bot: Bot
    commit: str | None = None
    release: Release | None = None


def repository_here(workspace: Workspace) -> str:
    """The repository that GATEKEEPER_LADDER_REPOSITORY names, or else the one that we are in."""
    if typed := workspace.settings.ladder_repository:
        store = workspace.store
        return key_of(store, typed) or known_as(typed, repositories(store)) or typed
    with Checkout(workspace) as here:
        return here.identity


def find_version(here: Checkout, name: str, known: list[Release]) -> Found:
    """The release of that name, or else the bot that `pin_version` finds."""
    if not Path(name).exists() and not name.isdecimal() and (release := named(known, name)):
        return Found(release.bot, release.commit, release)
    return Found(*pin_version(here, name))


def pin_version(here: Checkout, name: str) -> tuple[Bot, str | None]:
    """A bot as `play` names it, or the gated bot at a ref. For a ref, its commit too."""
    commit = None
    with suppress(BadInput):
        commit = (
            None
            if Path(name, here.workspace.game.manifest).exists()
            else here.repository.find(name)
        )
    if not commit:
        if not Path(name).exists() and not {"@", "=", ":"} & set(name):
            raise BadInput(f"There is no release, folder, branch, tag or commit '{name}'.")
        return usable_bot(here, name), None
    return bot_at(here.workspace.pinner, here.repository, commit), commit


def bot_at(
    pinner: Pinner, repository: Repository, commit: str, policy: Policy | None = None
) -> Bot:
    """The gated bot at a commit. `policy` names the bot if the commit's own policy does not."""
    tree = repository.at(commit)
    try:
        return read_bot(pinner, tree, main_bot(pinner.game, tree, declared_policy(tree), policy))
    except BadBot as error:
        raise BadInput(f"The bot at {commit[:SHORT]} cannot be used: {error}") from error
