"""Where a run's games are played: the engine, the arms, their opponents and the rules on faults."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from gatekeeper.arena.pinned import Bot, PinnedMap
from gatekeeper.arena.ratchet import Ratchet
from gatekeeper.arena.results import Detail
from gatekeeper.errors import MachineFault
from gatekeeper.games.jobs import Broken, GameRecord, Incident, Match, Measuring, Play
from gatekeeper.games.kpis import Kpi, KpiRequest, OwnKpi
from gatekeeper.games.play import Fault, FaultKind
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.steps import JobFailed, Need, Steps


class Excuse(NamedTuple):
    """How a bot says that a fault is deliberate: it logs the marker in the same turn."""

    kind: FaultKind
    marker: str
    version: str
    """The version of the audit that reads the markers."""


class GameFailed(MachineFault):
    """A game could not be played. The message says which game, and how to play it."""

    def __init__(self, failure: JobFailed, game: str, command: str):
        self.detail = Detail(title="The game", text=failure.output or game, command=command)
        parts = f"{failure.summary} ({game})", f"To play that game: {command}", failure.output
        super().__init__("\n\n".join(filter(None, parts)))


@dataclass(frozen=True)
class Arena:
    rules: str
    measuring: Measuring
    kpis: Mapping[str, Kpi]
    unit: str
    names: Mapping[str, str]
    """How `gatekeeper play` names each map and artifact."""
    baseline: str | None = None
    """The baseline's artifact, or None if there is no baseline that builds."""
    candidates: frozenset[str] = frozenset()
    """The artifacts whose faults count against the change."""
    opponents: Mapping[str, str] = field(default_factory=dict)
    """Each opponent's artifact, by the name that schedules use."""
    tolerated: tuple[FaultKind, ...] = ()
    absolute: tuple[FaultKind, ...] = ()
    """The kinds of fault that fail a candidate even if the baseline makes them too."""
    excuse: Excuse | None = None
    ratchet: Ratchet = field(default_factory=Ratchet, compare=False)
    """The count of faults. All copies of the arena share it, so a run's gates pool theirs."""
    repeats: bool = True
    """Whether a setup is known to play out the same way every time."""
    complete_course: bool = False
    """Whether two games with one course looked the same to every bot."""
    own_kpis: tuple[OwnKpi, ...] = ()
    own_version: str = ""
    """The version of the code that runs the team's own KPIs."""
    until: int | None = None
    """The number of rounds after which its games are stopped."""
    clock: int = 1

    @classmethod
    def of(cls, game: Game, request: KpiRequest) -> Self:
        return cls(
            rules=game.rules_version(),
            measuring=Measuring(version=game.kpi_version(), request=request),
            kpis=game.kpis(request),
            unit=game.unit,
            names={},
            repeats=bool(game.repeats),
            complete_course=game.complete_course,
            own_kpis=request.own,
            own_version=game.own_kpis.version if game.own_kpis else "",
        )

    def naming(
        self, maps: Iterable[PinnedMap] = (), built: Iterable[tuple[Bot | Broken, object]] = ()
    ) -> Self:
        """Add names for more maps and built bots. One that has a name already keeps it."""
        names = dict(self.names)
        for pinned in maps:
            names.setdefault(pinned.text, pinned.spec)
        for bot, artifact in built:
            if isinstance(bot, Bot) and isinstance(artifact, str):
                names.setdefault(artifact, bot.spec)
        return replace(self, names=names)

    def settling(self, kpis: Iterable[str]) -> Self:
        """Stop games as early as those KPIs allow. Most KPIs need the whole game.

        Short games say nothing of score or safety. Only the KPIs that they settle and the bot's
        markers are read from them, and their faults count against nobody.
        """
        ends = [self.kpis[name].until or 0 for name in kpis]
        if not (ends and all(ends)):
            return self
        until, markers = max(ends), self.measuring.request.markers
        kept = {
            name: it
            for name, it in self.kpis.items()
            if name in markers or (it.until and it.until <= until)
        }
        own = tuple(it for it in self.own_kpis if it.name in kept)
        return replace(self, until=until, kpis=kept, own_kpis=own, candidates=frozenset())

    def paced(self, match: Match) -> Match:
        """Give a match this arena's length and clock."""
        usual = (self.until, self.clock) == (None, 1)
        return (
            match if usual else match.model_copy(update={"until": self.until, "clock": self.clock})
        )

    def job(self, match: Match) -> Play:
        return Play(rules=self.rules, match=match, measuring=self.measuring)

    def playing(self, need: Need) -> Steps[list[Any]]:
        """Ask for games. Raises GameFailed."""
        try:
            return (yield need)
        except JobFailed as failure:
            raise self.failed(failure) from failure

    def failed(self, failure: JobFailed) -> GameFailed:
        assert isinstance(failure.job, Play)
        match = failure.job.match
        bots = " against ".join(self.names[it] for it in match.players)
        return GameFailed(failure, f"{self.place(match)}, {bots}", self.command(match))

    def command(self, match: Match) -> str:
        names = [self.names[it] for it in (match.map, *match.players)]
        options = {"stress": match.stressed, "until": match.until}
        options["fast-clock"] = match.clock if match.clock > 1 else None
        given = "".join(f" --{name} {value}" for name, value in options.items() if value)
        return f"gatekeeper play {shlex.join(names)} --seed {match.seed}{given} --replays replays"

    def place(self, match: Match) -> str:
        return f"map {self.names[match.map]}, seed {match.seed}"

    def turn_detail(
        self, title: str, what: str, match: Match, game: GameRecord, turn: Fault | Incident
    ) -> Detail:
        where = f"{match.position(turn.side)}, round {turn.round}"
        where += f", {self.unit} {turn.unit}" if self.unit else ""
        lines = [f"{self.place(match)}, {where}", what]
        if turn.stderr:
            lines += ["its last stderr:", turn.stderr.rstrip()]
        return Detail(
            title=title,
            text="\n".join(lines),
            command=self.command(match),
            replay=game.replay,
            round=turn.round,
            unit=turn.unit if self.unit else None,
        )
