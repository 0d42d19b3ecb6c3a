"""Measuring stored games: KPIs that they were not played with, and a team's own KPIs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.results import Detail, GateResult
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import (
    Broken,
    GameRecord,
    Job,
    Measure,
    Measured,
    MeasureOwn,
    Measuring,
    Record,
)
from gatekeeper.games.kpis import Kpi, KpiRequest, OwnKpi, Readings
from gatekeeper.games.play import Side
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.steps import LOOK_AHEAD, Need, Position, Steps


class KpiFailed(BadInput):
    """A team's KPI gave no usable value for a game."""

    def __init__(self, broken: Broken, game: str, command: str | None = None):
        [self.place] = broken.diagnostics
        self.summary = f"{broken.problem} at {self.place.file}:{self.place.line}, in {game}"
        self.command = command
        again = f"\nTo get that game: {command}" if command else ""
        super().__init__(f"{self.summary}: {self.place.message}.{again}")

    def result(self, gate: str) -> GateResult:
        """Report an error, not a failure, since a broken KPI says nothing about the bot."""
        text = "Play the game again, and measure it with `gatekeeper kpis replays`."
        return GateResult(
            name=gate,
            verdict="error",
            summary=f"{self.summary}: {self.place.message}",
            details=(Detail(title="The game", text=text, command=self.command),),
            annotations=(self.place,),
        )


def own_jobs(
    kpis: Iterable[OwnKpi], version: str, replay: str, stop: int | None = None
) -> list[MeasureOwn]:
    """Make the jobs that measure a team's own KPIs. `stop` is the twin's end, if that was sooner.

    A built-in KPI is cut at that round by its history. A function has no history, so it is shown
    only the rounds up to there.
    """

    def cut(kpi: Kpi) -> int | None:
        return stop if stop and not kpi.of_whole_game and (kpi.until or stop + 1) > stop else None

    return [MeasureOwn(version=version, replay=replay, kpi=it, cut=cut(it.kpi)) for it in kpis]


def jobs_for(arena: Arena, game: GameRecord, twin: GameRecord | None) -> list[Job]:
    """List the jobs that a game still needs. A team's own KPIs are measured only in twins."""
    jobs: list[Job] = []
    if game.measuring != arena.measuring:
        jobs.append(Measure(replay=game.replay, measuring=arena.measuring))
    if twin:
        stop = twin.rounds if twin.rounds < game.rounds else None
        jobs += own_jobs(arena.own_kpis, arena.own_version, game.replay, stop)
    return jobs


def joined(
    records: Iterable[GameRecord | Measured | Broken], game: str, command: str | None = None
) -> dict[Side, Readings]:
    """Join the readings in the records of one game. Raises KpiFailed or another BadInput."""
    readings = defaultdict[Side, Readings](dict)
    for record in records:
        if isinstance(record, Broken):
            failed = record.diagnostics and KpiFailed(record, game, command)
            raise failed or BadInput(f"{game}: {record.problem}")
        for side, found in record.readings.items():
            readings[side] |= found
    return dict(readings)


def measure_replays(
    game: Game, replays: Sequence[tuple[str, str]], request: KpiRequest, stage: str
) -> Steps[list[dict[Side, Readings] | BadInput]]:
    """Measure replays, each given as a name and a blob. One that fails gives its error."""
    measuring = Measuring(version=game.kpi_version(), request=request)
    version = game.own_kpis.version if game.own_kpis else ""
    wanted: list[list[Job]] = [
        [Measure(replay=blob, measuring=measuring), *own_jobs(request.own, version, blob)]
        for _, blob in replays
    ]
    found: list[dict[Side, Readings] | BadInput] = []
    for done, ((name, _), jobs) in enumerate(zip(replays, wanted, strict=True)):
        later = [*chain(*wanted[done + 1 : done + LOOK_AHEAD])]
        records = yield Need(jobs, Position(stage, done, len(wanted)), later)
        try:
            found.append(joined(records, name))
        except BadInput as error:
            found.append(error)
    return found


@dataclass
class Measurements:
    """Collects a run's measurements, so that an observer can read its games as the gates do."""

    _found: dict[str, Measured] = field(default_factory=dict)

    def note(self, need: Need, records: Sequence[Record]) -> None:
        done = zip(need.jobs, records, strict=True)
        self._found |= {job.key: it for job, it in done if isinstance(it, Measured)}

    def read(self, arena: Arena, game: GameRecord, twin: GameRecord | None) -> GameRecord | None:
        """Return the game with all its KPIs, or None if it is not yet measured."""
        keys = [job.key for job in jobs_for(arena, game, twin)]
        if not all(key in self._found for key in keys):
            return None
        readings = joined([game, *map(self._found.__getitem__, keys)], "")
        return game.model_copy(update={"readings": readings})
