"""What every command starts from: the settings, the store, the games and the host."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from gatekeeper.arena.pinned import Pinner
from gatekeeper.change.git import Repository, find_root, open_repository
from gatekeeper.change.plan import LOCAL, Host
from gatekeeper.change.terms import TermsReader, named_policy, policy_document, refuse_nested_policy
from gatekeeper.change.tree import Disk, Tree
from gatekeeper.errors import BadInput
from gatekeeper.games.access import Access
from gatekeeper.games.protocol import Game
from gatekeeper.games.registry import Games, confinement_problem
from gatekeeper.jobs.executor import LocalExecutor
from gatekeeper.policy.loading import load_policy
from gatekeeper.policy.terms import Terms
from gatekeeper.settings import Settings, variable
from gatekeeper.store.store import Store


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    store: Store
    games: Games
    host: Host
    policy: str | None = None
    """The file or preset that chooses the game, in place of the working tree's policy."""
    game_version: str | None = None
    """The service has no working tree, so this names its game. None is the installed one."""

    @classmethod
    def open(
        cls, settings: Settings | None = None, *, policy: str | None = None, host: Host = LOCAL
    ) -> Self:
        settings = settings or Settings()
        store = Store.open(settings.home, settings.database_url)
        access = Access.of_user(settings) if host.runs_native else None
        return cls(settings, store, Games(settings.cache, store.blobs.get, access), host, policy)

    def reader(self, at: Callable[[str], Tree]) -> TermsReader:
        return TermsReader(self.games, self.store.blobs, self.host, at)

    def pinner_of(self, terms: Terms) -> Pinner:
        """The pinner for the game of these terms, whatever the working tree's policy says."""
        return Pinner(self.games.named(terms.game), self.store.blobs)

    @cached_property
    def pinner(self) -> Pinner:
        """The pinner for the game of the chosen policy, or else of the working tree's."""
        version = self._game_here() if self.host.runs_native else self.game_version
        return Pinner(self.games.named(version), self.store.blobs)

    @property
    def game(self) -> Game:
        return self.pinner.game

    def local_executor(self, jobs: int | None) -> LocalExecutor:
        if access := self.games.access:
            why = (
                confinement_problem() if self.settings.confine else f"{variable('confine')} is off"
            )
            access = access.model_copy(update={"unconfined": why})
        return LocalExecutor(self.store, self.settings.cache, jobs, access)

    def _game_here(self) -> str | None:
        with Checkout(self) as here:
            document = named_policy(self.policy) if self.policy else policy_document(here.top)
            if not document or "game" not in document.data:
                return None
            # Leave out the files that Git ignores, so that a check would play the same game.
            tree = here.tree.landing
            return here.reader.game_version(load_policy(document), document, lambda _: tree)


class Checkout(ExitStack):
    """The current folder and, only if something asks for it, the repository around it."""

    def __init__(self, workspace: Workspace):
        super().__init__()
        self.workspace = workspace
        self.reader = workspace.reader(self.at)

    @cached_property
    def repository(self) -> Repository:
        return self.enter_context(open_repository(find_root(Path())))

    @cached_property
    def top(self) -> Disk:
        """Where a policy's paths start: the repository's top, or else the current folder."""
        with suppress(BadInput):
            return Disk(find_root(Path()))
        return Disk()

    @property
    def tree(self) -> Tree:
        return self.top if self.top == Disk() else self.repository.working_tree()

    @property
    def identity(self) -> str:
        """The name that runs from here are stored under."""
        return str(Path.cwd()) if self.top == Disk() else self.repository.identity()

    @property
    def github_name(self) -> str:
        """The OWNER/NAME of the repository, or nothing where that is not known."""
        return "" if self.top == Disk() else self.repository.origin_name()

    def at(self, ref: str) -> Tree:
        """Find a ref's tree. `BASE..HEAD` is their merge, and an empty HEAD is the working tree."""
        base, merged, head = ref.partition("..")
        return self.repository.merge(base, head or None) if merged else self.repository.at(ref)

    def terms(self, policy: str | None) -> Terms:
        """Pin the named policy file or preset, or else the working tree's policy."""
        if not policy and not policy_document(self.top):
            refuse_nested_policy(self.top, os.path.relpath(Path(), self.top.root))
        return self.reader.working(self.top, named_policy(policy) if policy else None)
