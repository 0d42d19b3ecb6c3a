"""Builds and single games as steps, and what is said when a build fails."""

import posixpath
from collections.abc import Sequence

from gatekeeper.arena.pinned import Bot
from gatekeeper.arena.results import Detail, GateResult, Verdict
from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.jobs import Broken, Build, Built, GameRecord, Match, Measuring, Play
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import SIDES, Fault, Place, Side
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.steps import LOOK_AHEAD, JobFailed, Need, Position, Steps
from gatekeeper.values import Value, added

BUILD = "build"


def build(
    game: Game, bots: Sequence[Bot | Broken], later: Sequence[Bot] = ()
) -> Steps[list[str | Broken]]:
    """Build the bots, and return each one's artifact or the reason why it has none."""

    def job(bot: Bot) -> Build:
        return Build(toolchain=game.toolchain_version(), source=bot.source)

    jobs = {bot.source: job(bot) for bot in bots if isinstance(bot, Bot)}
    try:
        records = yield Need([*jobs.values()], Position(BUILD, 0, len(jobs)), [*map(job, later)])
    except JobFailed as failure:
        bot = next(it for it in bots if isinstance(it, Bot) and job(it) == failure.job)
        named = f"{failure.summary} (building {bot.spec})\n\n{failure.output}"
        raise MachineFault(named.strip()) from failure
    built = {
        source: record.artifact if isinstance(record, Built) else record
        for source, record in zip(jobs, records, strict=True)
    }
    return [built[bot.source] if isinstance(bot, Bot) else bot for bot in bots]


def broken_result(
    gate: str, verdict: Verdict, lead: str, broken: Broken, folder: str | None
) -> GateResult:
    """Report a failed build. Given the bot's folder, its errors also become annotations."""
    annotations = tuple(
        found.model_copy(update={"file": posixpath.normpath(posixpath.join(folder, found.file))})
        for found in broken.diagnostics
        if folder
    )
    return GateResult(
        name=gate,
        verdict=verdict,
        summary=f"{lead}: {broken.problem}",
        details=(Detail(title="The errors", text=broken.log),) if broken.log else (),
        annotations=annotations,
    )


def build_all(game: Game, bots: Sequence[Bot]) -> Steps[list[str]]:
    artifacts = yield from build(game, bots)
    for bot, artifact in zip(bots, artifacts, strict=True):
        if isinstance(artifact, Broken):
            raise BadInput(f"{bot.spec} does not build: {artifact.problem}\n{artifact.log}".strip())
    return list(map(str, artifacts))


class Team(Value):
    max_points: int
    max_memory: int
    faults: tuple[Fault, ...]
    kpis: dict[str, float | None]


class GameSummary(Value):
    seed: int
    winner: Side | None
    rounds: int
    replay: str | None
    teams: dict[Side, Team]
    seats: tuple[Place, ...] = added(())
    """With more than two players, these are all of them. The teams are the first two."""

    @classmethod
    def of(cls, seed: int, record: GameRecord, replay: str | None) -> "GameSummary":
        teams = {
            side: Team(
                **dict(record.usage[side]),
                faults=tuple(fault for fault in record.faults if fault.side == side),
                kpis={name: reading.number for name, reading in record.readings[side].items()},
            )
            for side in SIDES
        }
        return cls(
            seed=seed,
            winner=record.winner,
            rounds=record.rounds,
            replay=replay,
            teams=teams,
            seats=record.places,
        )


def play_all(
    game: Game, matches: Sequence[Match], labels: tuple[str, str]
) -> Steps[list[GameRecord]]:
    measuring = Measuring(version=game.kpi_version(), request=KpiRequest())
    jobs = [
        Play(rules=game.rules_version(), match=match, labels=labels, measuring=measuring)
        for match in matches
    ]
    records = []
    for done, job in enumerate(jobs):
        later = jobs[done + 1 : done + LOOK_AHEAD]
        records += yield Need([job], Position("play", done, len(jobs)), later)
    return records
