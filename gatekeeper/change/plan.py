"""A run's frozen inputs. They are stored before its first game."""

from gatekeeper.arena.twins import PinnedMap
from gatekeeper.games.jobs import Broken, Hash
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.safety import Scenario
from gatekeeper.gates.registration import Registration
from gatekeeper.policy.model import CLAIM_CENSUS, Policy
from gatekeeper.values import Value, digest


class Bot(Value):
    spec: str
    """How `gatekeeper play` names it."""
    source: Hash
    code: Hash
    """Of its files without their comments."""


class PinnedOpponent(Value):
    name: str
    set: str
    bot: Bot


class PinnedScenario(Value):
    scenario: Scenario
    maps: tuple[PinnedMap, ...]
    opponent: Bot | None


class CpuScenarios(Value):
    self_test: PinnedScenario
    fallback: PinnedScenario
    scenarios: tuple[PinnedScenario, ...]


class PinnedRelease(Value):
    """A frozen folder, without and with the change. Comparing two folders gives no `before`."""

    folder: str
    listed: str | None
    established: bool
    before: Bot | Broken | None
    after: Bot | Broken


class Terms(Value):
    """A policy, with the maps and opponents that it names pinned by content."""

    policy: Policy
    origin: str
    maps: tuple[PinnedMap, ...]
    opponents: tuple[PinnedOpponent, ...]
    held_out: tuple[PinnedMap, ...] = ()
    cpu: CpuScenarios | None = None
    game: str | None = None
    """The version of the policy's own game, if it has one."""
    repeats: bool | None = True
    """As the game declares it."""

    @property
    def digest(self) -> str:
        maps = [(pinned.text, pinned.map_class) for pinned in (*self.maps, *self.held_out)]
        staged = [m.text for s in self.cpu.scenarios for m in s.maps] if self.cpu else []
        rivals = [rival.bot.source for rival in self.opponents]
        return digest(self.policy, self.game, maps, staged, rivals)

    def testing(self, claim: Registration) -> "Terms":
        """With a census, if the claim needs one. An SPRT measures nothing but score."""
        if self.policy.census or not claim.target:
            return self
        policy = self.policy.model_copy(update={"census": CLAIM_CENSUS})
        return self.model_copy(update={"policy": policy})


class Switched(Value):
    off: Bot
    on: Bot


class Request(Value):
    """What was asked for, apart from the files."""

    repository: str
    change: str
    """The branch or pull request."""
    base: str
    head: str
    command: str
    """Repeats the run on a developer's machine."""
    draft: bool = False
    only: tuple[str, ...] = ()
    extra_attempts: int | None = None
    """Those allowed on top of the policy's. None where attempts are counted and never locked."""


class Plan(Value):
    request: Request
    terms: Terms
    terms_from_base: bool
    registration: Registration | None
    registration_name: str | None
    baseline: Bot | Broken
    candidate: Bot | Broken
    folder: str
    """The candidate's, which its diagnostics are relative to."""
    switched: Switched | Broken | None
    head_code: str
    """The bot as its author left it, which a moving base does not change."""
    proposed: Terms | Broken | None = None
    """The policy as the change would leave it, where it edits it."""
    needs_approval: tuple[str, ...] = ()
    """Why a maintainer must look, even at a pass."""
    warnings: tuple[str, ...] = ()
    releases: tuple[PinnedRelease, ...] = ()

    @property
    def claim(self) -> Registration:
        return self.registration or Registration(kind="fix")

    @property
    def same_code(self) -> bool:
        """Whether the two arms differ at most in their comments."""
        before, after = self.baseline, self.candidate
        return isinstance(before, Bot) and isinstance(after, Bot) and before.code == after.code

    @property
    def kpi_request(self) -> KpiRequest:
        return self.terms.policy.kpi_request(*filter(None, [self.claim.target]))
