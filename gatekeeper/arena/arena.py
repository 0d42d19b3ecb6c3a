"""Where a run's games are played: in schedule order, watched for the candidate's faults."""

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from gatekeeper.arena.pinned import Bot, PinnedMap
from gatekeeper.arena.results import Detail, GateResult
from gatekeeper.games.jobs import Broken, GameRecord, Incident, Job, Match, Measure, Measuring, Play
from gatekeeper.games.kpis import Kpi, KpiRequest
from gatekeeper.games.play import Fault, FaultKind
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.steps import Need, Position, Steps
from gatekeeper.wording import counted

LOOK_AHEAD = 512
"""Games offered to idle cores. Only as many as there are cores are ever under way."""


class CandidateFaulted(Exception):
    """Whichever gate was playing fails."""

    def __init__(self, fault: Fault, what: str, detail: Detail):
        self.fault = fault
        self.what = what
        self.summary = f"candidate fault: {what}"
        self.detail = detail

    def result(self, gate: str) -> GateResult:
        return GateResult(name=gate, verdict="fail", summary=self.summary, details=(self.detail,))


@dataclass(frozen=True)
class Arena:
    rules: str
    measuring: Measuring
    kpis: Mapping[str, Kpi]
    unit: str
    names: Mapping[str, str]
    """How `gatekeeper play` names each map and artifact."""
    baseline: str | None = None
    """None where there is no baseline that builds."""
    candidates: frozenset[str] = frozenset()
    """The artifacts that the change answers for."""
    opponents: Mapping[str, str] = field(default_factory=dict)
    """Each one's artifact, by its name in schedules."""
    tolerated: tuple[FaultKind, ...] = ()
    repeats: bool = True
    """Whether a setup is known to play out the same way every time."""

    @classmethod
    def of(cls, game: Game, request: KpiRequest) -> Self:
        return cls(
            rules=game.rules_version(),
            measuring=Measuring(version=game.kpi_version(), request=request),
            kpis=game.kpis(request),
            unit=game.unit,
            names={},
            repeats=bool(game.repeats),
        )

    def naming(
        self, maps: Iterable[PinnedMap] = (), built: Iterable[tuple[Bot | Broken, object]] = ()
    ) -> Self:
        """With more maps, and bots with their artifacts. Of two names for one, the first stands."""
        names = dict(self.names)
        for pinned in maps:
            names.setdefault(pinned.text, pinned.spec)
        for bot, artifact in built:
            if isinstance(bot, Bot) and isinstance(artifact, str):
                names.setdefault(artifact, bot.spec)
        return replace(self, names=names)

    def job(self, match: Match) -> Play:
        return Play(rules=self.rules, match=match, measuring=self.measuring)

    def command(self, match: Match) -> str:
        names = [self.names[match.map], self.names[match.a], self.names[match.b]]
        stress = f" --stress {match.stressed}" if match.stressed else ""
        return f"gatekeeper play {shlex.join(names)} --seed {match.seed}{stress} --replays replays"

    def place(self, match: Match) -> str:
        return f"map {self.names[match.map]}, seed {match.seed}"

    def turn_detail(
        self, title: str, what: str, match: Match, game: GameRecord, turn: Fault | Incident
    ) -> Detail:
        where = f"side {turn.side}, round {turn.round}"
        where += f", {self.unit} {turn.unit}" if self.unit else ""
        lines = [f"{self.place(match)}, {where}", what]
        if turn.stderr:
            lines += ["its last stderr:", turn.stderr.rstrip()]
        text = "\n".join(lines)
        return Detail(title=title, text=text, command=self.command(match), replay=game.replay)


@dataclass(frozen=True, kw_only=True)
class StageGames(Need):
    """A stage's own games, with what it takes to list them."""

    arena: Arena
    twinned: bool
    """Whether they are a block: the baseline's game and the candidate's, for each side."""


class GameQueue:
    """A stage's games. A gate takes them from the front, so it only ever sees a prefix."""

    def __init__(self, arena: Arena, stage: str, matches: Sequence[Match]):
        self.arena = arena
        self.stage = stage
        self.jobs = [arena.job(match) for match in matches]
        self.taken = 0
        self.unplayed = set(matches)
        self.total = len(self.unplayed)
        self.faulty_games: Counter[tuple[str, FaultKind]] = Counter()

    def take(self, count: int, twinned: bool = False) -> Steps[list[GameRecord]]:
        """Raises CandidateFaulted."""
        start, self.taken = self.taken, self.taken + count
        jobs = self.jobs[start : self.taken]
        need = StageGames(**vars(self.meanwhile(jobs)), arena=self.arena, twinned=twinned)
        position, games = need.position, (yield need)
        matches = (job.match for job in jobs)
        for match, game in dict(zip(matches, games, strict=True)).items():
            self.unplayed.discard(match)
            yield from self._watch(match, game, position)
        measuring = self.arena.measuring
        for index, game in enumerate(games):
            if game.measuring != measuring:
                [measured] = yield Need(
                    [Measure(replay=game.replay, measuring=measuring)], position
                )
                games[index] = game.model_copy(update={"readings": measured.readings})
        return games

    def meanwhile(self, jobs: Sequence[Job]) -> Need:
        """Other jobs, asked for so that the games to come go on."""
        position = Position(self.stage, self.total - len(self.unplayed), self.total)
        return Need(jobs, position, self.jobs[self.taken : self.taken + LOOK_AHEAD])

    def fault_notes(self) -> list[str]:
        return [
            f"{whose}: {kind} in {counted(games, 'game')}."
            for (whose, kind), games in self.faulty_games.items()
        ]

    def _watch(self, match: Match, game: GameRecord, position: Position) -> Steps[None]:
        arena = self.arena
        faults = {(match.artifact(fault.side), fault.kind): fault for fault in game.faults[::-1]}
        for (artifact, kind), fault in sorted(faults.items(), key=lambda item: item[1].round):
            if artifact not in arena.candidates:
                whose = "the baseline" if artifact == arena.baseline else arena.names[artifact]
                self.faulty_games[f"Faults of {whose}", kind] += 1
            elif kind in arena.tolerated:
                self.faulty_games["Faults of the candidate, which the policy tolerates", kind] += 1
            else:
                shared = yield from self._baseline_has_it_too(match, fault, position)
                where = f"on {arena.names[match.map]} in round {fault.round}"
                summary = f"{kind.replace('_', ' ')} {where}"
                if shared:
                    summary += ", which the baseline has too"
                what = f"{fault.kind}: {fault.detail}"
                detail = arena.turn_detail("The fault", what, match, game, fault)
                raise CandidateFaulted(fault, summary, detail)

    def _baseline_has_it_too(self, match: Match, fault: Fault, position: Position) -> Steps[bool]:
        if self.arena.baseline is None:
            return False
        twin = match.model_copy(update={fault.side.lower(): self.arena.baseline})
        [game] = yield Need([self.arena.job(twin)], position)
        return any((other.kind, other.side) == (fault.kind, fault.side) for other in game.faults)
