"""A change on GitHub, and one check of it."""

import secrets
from typing import Literal

from pydantic import Field

from gatekeeper.change.plan import Plan
from gatekeeper.games.bots import Diagnostic
from gatekeeper.github.events import PullChanged, QueueChanged
from gatekeeper.values import Value, digest

CHECK_NAME = "gatekeeper"

_ONLY_NAMES_A_COMMIT = ("request", "spec", "origin", "head_code")


class Change(Value):
    """A pull request, on its own or at its place in the merge queue."""

    event: PullChanged | QueueChanged
    """Makes the service look at it again."""
    number: int
    head_sha: str
    """The commit that gets the check."""
    author_sha: str
    """The pull request's own head, which is what a maintainer has seen."""
    draft: bool
    base_branch: str = ""
    page: str | None = None
    """The pull request's, on GitHub."""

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
    """Changes whenever the verdict could."""
    subject: int | Obstacle
    """Its run, if it has one."""
    grants: tuple[Grant, ...]
    basis: str = ""
    """What its base gives to any check. It tells at little cost that a base move may matter."""
    warnings: tuple[str, ...] = ()
    """For its report, where a reader could not guess why there is a new one."""

    @property
    def is_placeholder(self) -> bool:
        """It keeps an outdated check from counting, until the change has been pinned again."""
        return isinstance(self.subject, Obstacle) and self.subject.kind == "outdated"


def pull_ref(number: int) -> str:
    return f"refs/pull/{number}/head"


def inputs_digest(pinned: Plan | Obstacle) -> str:
    """Equal for two bases that give the same bots, policy, opponents and maps."""
    if isinstance(pinned, Obstacle):
        return digest(pinned)
    request = pinned.request
    asked = request.draft, request.extra_attempts, *filter(None, [request.more])
    return digest(asked, pinned.terms.digest, _contents(pinned.model_dump(mode="json")))


def _contents(value: object) -> object:
    """Whatever is not known to be harmless counts, so a new input cannot be overlooked."""
    if isinstance(value, dict):
        return {k: _contents(v) for k, v in value.items() if k not in _ONLY_NAMES_A_COMMIT}
    return [*map(_contents, value)] if isinstance(value, list) else value
