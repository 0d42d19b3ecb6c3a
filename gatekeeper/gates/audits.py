"""What `cpu` and `unseen` share: reading games turn by turn, and pointing at one turn."""

from collections.abc import Sequence
from dataclasses import dataclass

from gatekeeper.arena.queue import GameQueue
from gatekeeper.arena.results import Detail
from gatekeeper.games.jobs import Audit, Audited, GameRecord, Incident, Match, Seat
from gatekeeper.games.play import Side
from gatekeeper.jobs.steps import Steps

Seated = tuple[Match, GameRecord, Side]
"""One side of a finished game."""


@dataclass(frozen=True)
class Auditor:
    version: str
    queue: GameQueue
    marker: str | None = None
    over: int | None = None
    artifact: str | None = None

    def audit(self, *groups: Sequence[Seated]) -> Steps[list[Audited]]:
        """Audit each group of games, with the turns of a group pooled."""
        jobs = [
            Audit(
                version=self.version,
                seats=tuple(Seat.of(game, side) for _, game, side in group),
                marker=self.marker,
                over=self.over,
                artifact=self.artifact,
            )
            for group in groups
        ]
        return (yield self.queue.need(jobs))

    def detail(self, title: str, what: str, group: Sequence[Seated], found: Incident) -> Detail:
        match, game, _ = group[found.seat]
        return self.queue.arena.turn_detail(title, what, match, game, found)


def points(count: float) -> str:
    return f"{count / 1e6:.1f}M"


def mebibytes(size: float) -> str:
    return f"{size / 2**20:.1f} MiB"
