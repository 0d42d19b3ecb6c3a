"""A change on GitHub, and one check of it."""

import logging
import secrets
from typing import Literal

from pydantic import Field

from gatekeeper.change.plan import Plan
from gatekeeper.games.bots import Diagnostic
from gatekeeper.github.events import PullChanged, QueueChanged
from gatekeeper.values import Value, digest

CHECK_NAME = "gatekeeper"

_ONLY_NAMES_A_COMMIT = ("request", "spec", "origin", "head_code")

log = logging.getLogger(__name__)


class Change(Value):
    """A pull request, on its own or at its place in the merge queue."""

    event: PullChanged | QueueChanged
    """The event that makes the service read this change again."""
    number: int
    head_sha: str
    """The commit that gets the check."""
    author_sha: str
    """The pull request's own head, which is what a maintainer has seen."""
    draft: bool
    base_branch: str = ""
    page: str | None = None
    """The address of the pull request on GitHub."""

    @property
    def repository(self) -> str:
        return self.event.repository

    @property
    def ref(self) -> str:
        if isinstance(self.event, QueueChanged):
            return self.event.head_ref
        return pull_ref(self.number)

    @property
    def base_ref(self) -> str:
        if isinstance(self.event, QueueChanged):
            return self.event.base_sha
        return f"refs/heads/{self.base_branch}"


class Grant(Value):
    """A button that someone with write access has pressed."""

    button: str
    scope: str
    """What it was pressed for. It covers nothing else."""
    login: str


class Obstacle(Value):
    """Why there is no run, or no report."""

    kind: Literal["outsider", "bad input", "error", "outdated"]
    message: str
    diagnostics: tuple[Diagnostic, ...] = ()


class Check(Value):
    key: str = Field(default_factory=lambda: secrets.token_hex(16))
    change: Change
    inputs: str
    """A digest that changes whenever the verdict could."""
    subject: int | Obstacle
    """The number of its run, or the reason why it has none."""
    grants: tuple[Grant, ...]
    basis: str = ""
    """A digest of the base's rules and bots. It shows cheaply whether a base move may matter."""
    warnings: tuple[str, ...] = ()
    """They tell the report's reader why there is a new check, where that is not obvious."""

    @property
    def is_placeholder(self) -> bool:
        """A placeholder keeps an outdated check from counting until the change is pinned again."""
        return isinstance(self.subject, Obstacle) and self.subject.kind == "outdated"


def crashed(error: Exception) -> Obstacle:
    """Logs a bug of ours, and returns what the check says about it."""
    log.error("a check crashed", exc_info=error)
    return Obstacle(kind="error", message=f"Gatekeeper crashed: {error!r}")


def pull_ref(number: int) -> str:
    return f"refs/pull/{number}/head"


def inputs_digest(pinned: Plan | Obstacle) -> str:
    """The digest is equal for two bases that give the same bots, policy, opponents and maps."""
    if isinstance(pinned, Obstacle):
        return digest(pinned)
    request = pinned.request
    asked = request.draft, request.extra_attempts, *filter(None, [request.more])
    return digest(asked, pinned.terms.digest, _contents(pinned.model_dump(mode="json")))


def _contents(value: object) -> object:
    """Drops only the fields that are known not to matter, so that a new one is never missed."""
    if isinstance(value, dict):
        return {k: _contents(v) for k, v in value.items() if k not in _ONLY_NAMES_A_COMMIT}
    return [*map(_contents, value)] if isinstance(value, list) else value
