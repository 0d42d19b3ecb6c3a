"""The maintainers' acceptance rules."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from gatekeeper.games.kpis import KpiRequest, Marker
from gatekeeper.games.maps import Bounds
from gatekeeper.games.play import FaultKind
from gatekeeper.gates.census.rules import TARGET, RuleEntry, Scoped
from gatekeeper.policy.game import GameCommands
from gatekeeper.policy.patterns import Module, Pattern, PatternName
from gatekeeper.policy.safety import Cpu, Frozen, Generality, Switchable, Unseen
from gatekeeper.policy.trial import TrialRule
from gatekeeper.reading.fields import (
    Count,
    MapSet,
    Name,
    RepositoryPath,
    Section,
    Several,
    Share,
    SwitchName,
    SwitchValue,
    Word,
)
from gatekeeper.stats.sprt import PairTest, Triangular, Truncated

MIRROR = "mirror"
"""The opponent set that is the baseline itself."""
BUNDLED = "bundled"
MIN_TWINS = 80
MAX_TWINS = 20_000
MAX_LOOKS = 20

Twins = Annotated[Count, Field(ge=2, le=MAX_TWINS)]
ErrorRate = Annotated[Share, Field(ge=0.001, lt=0.5)]
Elo = Annotated[float, Field(ge=-400, le=400)]


class Opponent(Section):
    path: RepositoryPath
    ref: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    set: dict[SwitchName, SwitchValue] = Field(default_factory=dict)

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"path": typed}


class Equivalence(Section):
    replays: bool = True
    """Whether event-identical games will do where the artifacts differ."""
    twins: Annotated[Twins, Field(ge=8)] = 48


class Screen(Section):
    against: Several[Name] = ()
    twins: Twins = 88


class Confirm(Section):
    against: Several[Name] = ()
    twins: Twins = 480
    look_every: Twins | None = None
    early_pass: bool = True

    @model_validator(mode="after")
    def _can_pass(self) -> "Confirm":
        if self.twins < MIN_TWINS:
            raise ValueError(f"a verdict needs at least {MIN_TWINS} twins, not {self.twins}")
        if self.look_every and self.twins > MAX_LOOKS * self.look_every:
            raise ValueError(f"that is over {MAX_LOOKS} looks; raise `look_every`")
        return self


class Census(Section):
    screen: Switchable[Screen] = None
    confirm: Confirm = Confirm()
    alpha: ErrorRate = 0.05
    rules: Annotated[tuple[RuleEntry, ...], Field(min_length=1, max_length=50)]


CLAIM_CENSUS = Census.model_validate(
    {"confirm": {"twins": 240, "look_every": 80}, "rules": [{"improves": TARGET}]}
)
"""Tests a registered target where the policy has no census of its own."""


class Sprt(Section):
    test: Annotated[Literal["truncated", "triangular"], Word] = "truncated"
    elo: tuple[Elo, Elo] = (-30, 30)
    alpha: ErrorRate = 0.1
    beta: ErrorRate | None = None
    """Alpha, where it is left out."""
    batch: Annotated[Count, Field(ge=2, multiple_of=2)] = 44
    games: Annotated[Count, Field(ge=2, le=2000, multiple_of=2)] = 176

    @model_validator(mode="after")
    def _consistent(self) -> "Sprt":
        if self.elo[0] >= self.elo[1]:
            raise ValueError("`elo` is the lower bound, then the higher one, such as [-30, 30]")
        if self.test == "truncated" and self.games % self.batch:
            raise ValueError(f"{self.games} games are not whole batches of {self.batch}")
        if self.test == "triangular" and self.beta not in (None, self.alpha):
            raise ValueError("the triangular test has one error rate; leave `beta` out")
        return self

    def pair_test(self, maps: int) -> PairTest:
        if self.test == "triangular":
            return Triangular(self.elo, self.alpha, maps, self.games // 2)
        beta = self.beta or self.alpha
        return Truncated(self.elo, self.alpha, beta, self.batch // 2, self.games // 2)


class MarkerKpi(Section):
    marker: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
    take: Annotated[Literal["count", "sum", "first_round"], Word] = "count"

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"marker": typed}


class Policy(Section):
    version: Literal[1] = 1
    extends: Name | None = None
    game: GameCommands | None = None
    """The installed game, where it is left out."""
    bot: RepositoryPath | None = None
    other_bots: Several[RepositoryPath] = ()
    registration: Annotated[Literal["required", "optional"], Word] = "required"
    attempts: Annotated[int, Field(ge=1, le=100)] = 3
    tolerate: Several[Annotated[FaultKind, Word]] = ()
    opponents: dict[Name, Several[Opponent]] = Field(default_factory=dict)
    maps: Annotated[Several[MapSet], Field(min_length=1)] = (MapSet(name=BUNDLED),)
    classes: dict[Name, dict[Name, Bounds]] = Field(default_factory=dict)
    markers: dict[Name, MarkerKpi] = Field(default_factory=dict)
    show: Several[Name] = ()
    patterns: dict[PatternName, Pattern] = Field(default_factory=dict, max_length=50)
    modules: Annotated[Several[Module], Field(max_length=64)] = ()
    equivalence: Equivalence = Equivalence()
    census: Switchable[Census] = None
    sprt: Switchable[Sprt] = None
    frozen: Switchable[Frozen] = None
    generality: Switchable[Generality] = None
    cpu: Switchable[Cpu] = None
    unseen: Switchable[Unseen] = None
    trial: TrialRule = TrialRule()

    @model_validator(mode="after")
    def _judges_results(self) -> "Policy":
        if not self.census and not self.sprt:
            raise ValueError("there is no `census` and no `sprt`; start with `extends: standard`")
        return self

    def kpi_request(self, *targets: str) -> KpiRequest:
        rules = [entry.rule for entry in self.census.rules] if self.census else []
        names = {*self.show, *targets, *(rule.metric for rule in rules if isinstance(rule, Scoped))}
        return KpiRequest(
            names=tuple(sorted(names - {TARGET} - self.markers.keys())),
            markers={name: Marker(**dict(kpi)) for name, kpi in self.markers.items()},
        )
