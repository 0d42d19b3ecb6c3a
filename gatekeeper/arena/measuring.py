"""What a played game still needs measured: other KPIs than it was played for, and a team's own."""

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
        """It says nothing about the bot, so it is no failure and costs no attempt."""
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
    """`stop` is the end of the game's twin, if that came sooner.

    A built-in KPI keeps its history for this. A function has none, so it is shown less of the game.
    """

    def cut(kpi: Kpi) -> int | None:
        return stop if stop and not kpi.of_whole_game and (kpi.until or stop + 1) > stop else None

    return [MeasureOwn(version=version, replay=replay, kpi=it, cut=cut(it.kpi)) for it in kpis]


def jobs_for(arena: Arena, game: GameRecord, twin: GameRecord | None) -> list[Job]:
    """Only twins are compared on KPIs, so a lone game is spared the team's own."""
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
    """The readings of all the records of one game. Raises BadInput, or its kind KpiFailed."""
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
    """Each replay is a name for messages, and a blob. One that fails gives its error."""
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
    """For whoever watches a run's needs, and wants its games as the gates read them."""

    _found: dict[str, Measured] = field(default_factory=dict)

    def note(self, need: Need, records: Sequence[Record]) -> None:
        done = zip(need.jobs, records, strict=True)
        self._found |= {job.key: it for job, it in done if isinstance(it, Measured)}

    def read(self, arena: Arena, game: GameRecord, twin: GameRecord | None) -> GameRecord | None:
        """None until it has been measured."""
        keys = [job.key for job in jobs_for(arena, game, twin)]
        if not all(key in self._found for key in keys):
            return None
        readings = joined([game, *map(self._found.__getitem__, keys)], "")
        return game.model_copy(update={"readings": readings})
