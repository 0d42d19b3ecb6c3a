"""The maintainers' acceptance rules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal, get_args

from pydantic import Field, model_validator

from gatekeeper.arena.arena import Arena, Excuse
from gatekeeper.games.kpis import KpiRequest, LossPattern, Marker
from gatekeeper.games.maps import Bounds
from gatekeeper.games.protocol import Game
from gatekeeper.gates.census.gate import Census
from gatekeeper.gates.census.rules import TARGET, Scoped
from gatekeeper.gates.cpu.gate import Cpu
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
"""With fewer battles of the previous release, false alarms exceed their stated rate."""
BUNDLED = "bundled"


class Condition(Section):
    """The range that a KPI must lie in. A bare number means exactly that value."""

    min: float | None = None
    """The lowest value that fits."""
    max: float | None = None
    """The highest value that fits."""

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
    """A way of losing that reviews look for."""

    when: Annotated[dict[Name, Condition], Field(min_length=1, max_length=20)]
    """The range of each KPI in a loss that fits the pattern."""
    round: Annotated[int, Field(ge=0)] | Name | None = None
    """Where to look in the replay: a round, or a KPI that gives one. The default is the end."""
    target: Name | None = None
    """The KPI that a fix should improve."""

    def declared(self) -> LossPattern:
        return LossPattern(
            description=", and ".join(f"{kpi} {holds}" for kpi, holds in self.when.items()),
            when={kpi: Bounds(**dict(holds)) for kpi, holds in self.when.items()},
            round=self.round,
            target=self.target,
        )


class Module(Section):
    """A part of the bot that can be switched off. A bare name is its switch."""

    switch: SwitchName
    """The switch that turns the module on."""
    marker: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)] | None = None
    """The start of the LOG line that the module writes when it acts."""
    covers: Several[PatternName] = ()
    """The loss patterns that the module should prevent."""
    within: Annotated[int, Field(ge=1)] | None = None
    """The module counts as having acted only in this many rounds up to the pattern's round."""

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"switch": typed}

    @property
    def kpi(self) -> str:
        """The name of its marker's timeline. The space keeps it apart from a policy's KPIs."""
        return f"LOG {self.marker}"


class TrialRule(Section):
    """How a release is compared with the one before it on the ladder."""

    alpha: Annotated[Share, Field(ge=0.001, le=0.2)] = 0.05
    """The chance of a false alarm in a whole trial."""
    battles: Annotated[int, Field(ge=20, le=1_000)] = 200
    """How many battles a trial lasts."""
    reference: Annotated[int, Field(ge=MIN_REFERENCE, le=1_000)] = 100
    """How many of the previous release's latest battles give its rating."""
    rollback: Annotated[Literal["manual", "auto"], Word] = "manual"
    """With `auto`, a release that is clearly worse is rolled back at once."""


class Opponent(Section):
    """A bot to play against. A bare path is its folder."""

    path: RepositoryPath
    """The bot's folder."""
    ref: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    """The commit or tag to take the bot from. The default is the policy's own commit."""
    set: dict[SwitchName, SwitchValue] = Field(default_factory=dict)
    """Values to give the bot's switches."""

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"path": typed}


class MarkerKpi(Section):
    """A KPI that is read from the bot's LOG lines. Bare text is its marker."""

    marker: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
    """The text that the lines begin with."""
    take: Annotated[Literal["count", "sum", "first_round"], Word] = "count"
    """Whether to count the lines, add up their numbers, or take the round of the first."""

    @classmethod
    def expand(cls, typed: object) -> object:
        return {"marker": typed}


class Policy(Section):
    version: Literal[1] = 1
    """The version of this file format."""
    extends: Name | None = None
    """The preset to start from. Mappings merge key by key, and lists replace the preset's."""
    game: GameCommands | None = None
    """Another game, described by commands. The default is UNSW Battlecode."""
    bot: RepositoryPath | None = None
    """The folder of the bot to gate. The default is the only bot, or the newest version."""
    other_bots: Several[RepositoryPath] = ()
    """More bots that the same rules gate. Releases follow `bot` alone."""
    versions: Several[RepositoryPath] = added(())
    """Patterns such as `bots/v*`, for a team that keeps a folder for each version."""
    ungated: Several[RepositoryPath] = added(())
    """Bots that may change without being judged: folders, or patterns such as `v*`."""
    registration: Annotated[Literal["required", "optional"], Word] = "required"
    """With `optional`, a change that has no registration is judged as a fix."""
    attempts: Annotated[int, Field(ge=1, le=100)] = 3
    """How many attempts a change gets on the service before a maintainer must allow more."""
    tolerate: Several[Name] = ()
    """The kinds of fault that the candidate may make without failing the run."""
    old_faults: Annotated[Literal["ratchet", "fail"], Word] = added("ratchet")
    """With `ratchet`, a fault that the baseline also makes fails a run only if the candidate makes
    it more often. With `fail`, it always does.
    """
    opponents: dict[Name, Several[Opponent]] = Field(default_factory=dict)
    """Named sets of bots to play against. The set `mirror` is always the baseline."""
    maps: Annotated[Several[MapSet], Field(min_length=1)] = (MapSet(name=BUNDLED),)
    """The maps to play: `bundled`, a bundled map's name, files such as `maps/*.map`, or generated
    maps.
    """
    classes: dict[Name, dict[Name, Bounds]] = Field(default_factory=dict)
    """Your own classes of maps, such as `{small: {tiles: {max: 400}}}`. A map takes the first class
    that fits, or else `other`.
    """
    markers: dict[Name, MarkerKpi] = Field(default_factory=dict)
    """KPIs that are read from the bot's LOG lines. They never decide a verdict."""
    show: Several[Name] = ()
    """More KPIs to show in a report's first table."""
    patterns: dict[PatternName, Pattern] = Field(default_factory=dict, max_length=50)
    """Your own ways of losing, for reviews. They never decide a verdict."""
    modules: Annotated[Several[Module], Field(max_length=64)] = ()
    """The bot's modules, for reviews and ablations. They never decide a verdict."""
    equivalence: Equivalence = Equivalence()
    """The gate that proves the bot unchanged while the change is switched off."""
    census: Switchable[Census] = None
    """The gate that compares the candidate with the baseline on twin games. A policy needs this
    gate or `sprt`.
    """
    sprt: Switchable[Sprt] = None
    """The gate that plays the candidate against the baseline until one is ahead."""
    frozen: Switchable[Frozen] = None
    """The gate that keeps released bots unchanged. It maps each one's folder to its hash."""
    generality: Switchable[Generality] = None
    """The gate that stops a change from teaching the bot about particular maps."""
    cpu: Switchable[Cpu] = None
    """The gate that holds the bot to its limits of points and memory in the hardest games."""
    unseen: Switchable[Unseen] = None
    """The gate that looks for faults on maps that the bot has never played."""
    trial: TrialRule = TrialRule()
    """How a release is watched on the ladder."""

    @model_validator(mode="after")
    def _judges_results(self) -> "Policy":
        if not self.census and not self.sprt:
            raise ValueError("there is no `census` and no `sprt`; start with `extends: standard`")
        return self

    @property
    def gates(self) -> list[Gate]:
        """The gates that are switched on."""
        return [section for _, section in self if isinstance(section, Gate)]

    def arena(self, game: Game, request: KpiRequest) -> Arena:
        """Make an arena that applies this policy's rules on faults."""
        marker = self.unseen.silent_deaths.marker if self.unseen else None
        safety = game.safety
        return replace(
            Arena.of(game, request),
            tolerated=self.tolerate,
            absolute=game.fault_kinds if self.old_faults == "fail" else (),
            excuse=Excuse(safety.excusable, marker, safety.version) if safety and marker else None,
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
        """The folders of the opponents that are read from the same commit as the policy."""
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
