"""The maintainers' acceptance rules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal, get_args

from pydantic import Field, model_validator

from gatekeeper.arena.arena import Arena
from gatekeeper.games.kpis import KpiRequest, LossPattern, Marker
from gatekeeper.games.maps import Bounds
from gatekeeper.games.play import FaultKind
from gatekeeper.games.protocol import Game
from gatekeeper.gates.census.gate import Census
from gatekeeper.gates.census.rules import TARGET, Scoped
from gatekeeper.gates.cpu import Cpu
from gatekeeper.gates.equivalence import Equivalence
from gatekeeper.gates.frozen import Frozen
from gatekeeper.gates.gate import Gate
from gatekeeper.gates.generality import Generality
from gatekeeper.gates.sprt import Sprt
from gatekeeper.gates.unseen import Unseen
from gatekeeper.policy.game import GameCommands
from gatekeeper.reading.document import Where
from gatekeeper.reading.fields import (
    MapSet,
    Name,
    RepositoryPath,
    Section,
    Several,
    Share,
    Switchable,
    SwitchName,
    SwitchValue,
    Word,
)
from gatekeeper.values import added

PatternName = Annotated[str, Field(min_length=1, max_length=100, coerce_numbers_to_str=True), Word]
MIN_REFERENCE = 30
"""With fewer of the predecessor's battles, false alarms pass their stated rate."""
BUNDLED = "bundled"


class Condition(Section):
    """An inclusive range. A bare number stands for itself."""

    min: float | None = None
    max: float | None = None

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"min": typed, "max": typed} if isinstance(typed, int | float) else typed

    @model_validator(mode="after")
    def _can_hold(self) -> "Condition":
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is over `max`, so no game can fit")
        return self

    def __str__(self) -> str:
        if self.min == self.max:
            return "has a value" if self.min is None else f"is {self.min:g}"
        ends = ("at least", self.min), ("at most", self.max)
        return "is " + " and ".join(f"{words} {end:g}" for words, end in ends if end is not None)


class Pattern(Section):
    when: Annotated[dict[Name, Condition], Field(min_length=1, max_length=20)]
    round: Annotated[int, Field(ge=0)] | Name | None = None
    target: Name | None = None

    def declared(self) -> LossPattern:
        return LossPattern(
            description=", and ".join(f"{kpi} {holds}" for kpi, holds in self.when.items()),
            when={kpi: Bounds(**dict(holds)) for kpi, holds in self.when.items()},
            round=self.round,
            target=self.target,
        )


class Module(Section):
    switch: SwitchName
    marker: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)] | None = None
    """How the log line begins that it writes when it acts."""
    covers: Several[PatternName] = ()
    within: Annotated[int, Field(ge=1)] | None = None
    """It has fired in time only in so many rounds up to the pattern's own."""

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"switch": typed}

    @property
    def kpi(self) -> str:
        """The name of its marker's timeline. No policy's KPI has a space."""
        return f"LOG {self.marker}"


class TrialRule(Section):
    alpha: Annotated[Share, Field(ge=0.001, le=0.2)] = 0.05
    battles: Annotated[int, Field(ge=20, le=1_000)] = 200
    reference: Annotated[int, Field(ge=MIN_REFERENCE, le=1_000)] = 100
    """How many of the predecessor's latest battles give its rating."""
    rollback: Annotated[Literal["manual", "auto"], Word] = "manual"


class Opponent(Section):
    path: RepositoryPath
    ref: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    set: dict[SwitchName, SwitchValue] = Field(default_factory=dict)

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"path": typed}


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
    versions: Several[RepositoryPath] = added(())
    """Patterns of folders. A new version is judged against its parent, an edited one as usual."""
    ungated: Several[RepositoryPath] = added(())
    """Bots that may change without being judged: folders, or patterns such as `v*`."""
    registration: Annotated[Literal["required", "optional"], Word] = "required"
    attempts: Annotated[int, Field(ge=1, le=100)] = 3
    tolerate: Several[Annotated[FaultKind, Word]] = ()
    old_faults: Annotated[Literal["ratchet", "fail"], Word] = added("ratchet")
    """Whether a change may keep a fault that the baseline makes too, if it makes no more of it."""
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

    @property
    def gates(self) -> list[Gate]:
        """Those that are switched on."""
        return [section for _, section in self if isinstance(section, Gate)]

    @property
    def absolute_faults(self) -> tuple[FaultKind, ...]:
        return get_args(FaultKind) if self.old_faults == "fail" else ()

    def arena(self, game: Game, request: KpiRequest) -> Arena:
        """With its rules on faults."""
        marker = self.unseen.silent_deaths.marker if self.unseen else None
        return replace(
            Arena.of(game, request),
            tolerated=self.tolerate,
            absolute=self.absolute_faults,
            feeding=(game.safety.version, marker) if game.safety and marker else None,
        )

    @property
    def gated(self) -> list[str]:
        return [*filter(None, [self.bot]), *self.other_bots]

    @property
    def bots(self) -> dict[Where, str]:
        """The folders that it gates or freezes, by their places in the file."""
        found: dict[Where, str] = {("bot",): self.bot} if self.bot else {}
        found |= {("other_bots", index): it for index, it in enumerate(self.other_bots)}
        return found | {("frozen", it): it for it in self.released}

    @property
    def released(self) -> Mapping[str, str | None]:
        return self.frozen.root if self.frozen else {}

    @property
    def switches(self) -> dict[Where, str]:
        """The switches of the bot that it names, by their places in the file."""
        found: dict[Where, str] = {("modules", n): it.switch for n, it in enumerate(self.modules)}
        burn = self.cpu.fallback.switch if self.cpu and self.cpu.fallback else ()
        return found | {("cpu", "fallback", "switch", n): it for n, it in enumerate(burn)}

    @property
    def opponent_folders(self) -> list[str]:
        """Those that are read from the same commit as the policy."""
        return sorted({it.path for each in self.opponents.values() for it in each if not it.ref})

    @property
    def input_paths(self) -> list[str]:
        """The paths and patterns of its maps, and of its game's files."""
        of_gates = (it for gate in self.gates for each in gate.map_sets.values() for it in each)
        maps = [it.name for it in (*self.maps, *of_gates) if it.name]
        return maps + (self.game.paths if self.game else [])

    def kpi_request(self, *targets: str) -> KpiRequest:
        rules = [entry.rule for entry in self.census.rules] if self.census else []
        names = {*self.show, *targets, *(rule.metric for rule in rules if isinstance(rule, Scoped))}
        return KpiRequest(
            names=tuple(sorted(names - {TARGET} - self.markers.keys())),
            markers={name: Marker(**dict(kpi)) for name, kpi in self.markers.items()},
        )


GATES: dict[str, type[Gate]] = {
    key: kind
    for key, declared in Policy.model_fields.items()
    for kind in get_args(declared.annotation) or [declared.annotation]
    if isinstance(kind, type) and issubclass(kind, Gate)
}
"""Every gate that a policy can have, by its key."""
