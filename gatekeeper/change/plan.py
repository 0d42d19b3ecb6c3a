"""A run's frozen inputs. They are stored before its first game."""

from dataclasses import dataclass
from typing import Literal

from gatekeeper.arena.pinned import Bot, PinnedOpponent, PinnedRelease
from gatekeeper.arena.results import Detail
from gatekeeper.games.jobs import Broken
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.gates.parts import OF_PART, Part
from gatekeeper.gates.registration import Registration
from gatekeeper.policy.terms import Terms
from gatekeeper.values import Value, added


class Switched(Value):
    off: Bot
    on: Bot


@dataclass(frozen=True)
class Host:
    """Where a change is judged."""

    gates_merges: bool = False
    """Whether a pass here lets a pull request merge."""
    can_approve: bool = False
    """Whether it can hold a pass back until a maintainer approves."""
    runs_native: bool = False
    """Whether this process may itself run the commands that describe a game."""
    commands_refusal: str = "A game that is described by commands cannot be played here."
    """Why a policy may not describe a game by commands. It is empty if a policy may."""


LOCAL = Host(runs_native=True, commands_refusal="")
ACTION = Host(gates_merges=True, runs_native=True, commands_refusal="")
SERVICE = Host(gates_merges=True, can_approve=True)
READER = Host()
"""The host of a command that only reads the store, and so needs no policy."""

Judged = Literal["edited bot", "new bot", "no bot"]


class Request(Value):
    """What was asked for, apart from the files."""

    repository: str
    change: str
    """The branch or pull request."""
    base: str
    head: str
    command: str
    """The command that repeats the run. It names the stored run if commits are not enough."""
    draft: bool = False
    only: tuple[str, ...] = ()
    extra_attempts: int | None = None
    """The attempts allowed beyond the policy's limit. None means that the limit does not apply."""
    more: str | None = None
    """A token for the author's latest request for more games, if there is one."""
    base_commit: str | None = None
    pull: int | None = None

    def asks_for(self, gate: str) -> bool:
        """Whether the gate is to run. `--only census` includes the census of each claim."""
        return not self.only or gate.partition(OF_PART)[0] in self.only


class Plan(Value):
    request: Request
    terms: Terms
    terms_from_base: bool
    registration: Registration | None
    registration_name: str | None
    baseline: Bot | Broken
    candidate: Bot | Broken
    folder: str
    """The candidate's folder, to which the paths in its diagnostics are relative."""
    switched: Switched | Broken | None
    head_code: str
    """The hash of the bot's code as its author left it, which a moving base does not change."""
    proposed: Terms | Broken | None = None
    """The policy as the change would leave it, if the change edits it."""
    needs_approval: tuple[str, ...] = ()
    """The reasons why a maintainer must approve, even if the change passes."""
    warnings: tuple[str, ...] = ()
    releases: tuple[PinnedRelease, ...] = ()
    judged: Judged = added("edited bot")
    """What the account of the change has left to judge."""
    edited_opponents: tuple[PinnedOpponent, ...] = added(())
    """The opponents as the change would leave them. They must build, but they do not play."""
    parts: tuple[Part, ...] = added(())
    """The claims of a change that has several. `registration` is then about the whole."""
    releasing: bool = added(False)
    """Whether this is a release. The baseline is then the last release, if there is one."""
    new_kpi: Detail | None = added(None)
    """The code of the targets that come with the change. It is part of the claim."""

    @property
    def claim(self) -> Registration:
        return self.registration or Registration(kind="fix")

    @property
    def claims(self) -> list[Registration]:
        return [self.claim, *(it.claim for it in self.parts)]

    @property
    def has_switch(self) -> bool:
        return any(it.switch for it in self.claims)

    @property
    def untouched(self) -> bool:
        """Whether there is no bot to build. A registered switch always needs a build."""
        return self.judged == "no bot" and not self.has_switch

    @property
    def same_code(self) -> bool:
        """Whether the two arms differ at most in their comments."""
        before, after = self.baseline, self.candidate
        return isinstance(before, Bot) and isinstance(after, Bot) and before.code == after.code

    @property
    def kpi_request(self) -> KpiRequest:
        return self.terms.kpi_request(*(it.target for it in self.claims if it.target))
