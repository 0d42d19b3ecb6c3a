"""Single games, outside any gate."""

from collections.abc import Sequence

from gatekeeper.arena.arena import LOOK_AHEAD
from gatekeeper.games.jobs import GameRecord, Match, Measuring, Play
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.play import SIDES, Fault, Side
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.steps import Need, Position, Steps
from gatekeeper.values import Value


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
            seed=seed, winner=record.winner, rounds=record.rounds, replay=replay, teams=teams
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
