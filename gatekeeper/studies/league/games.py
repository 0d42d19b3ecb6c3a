"""Playing a round robin. A battle is one map and seed, from both sides."""

from collections.abc import Sequence
from dataclasses import dataclass

from gatekeeper.arena.arena import Arena, GameQueue
from gatekeeper.games.jobs import Match
from gatekeeper.games.kpis import ROUNDS_SHARE
from gatekeeper.games.play import SIDES
from gatekeeper.jobs.steps import Steps
from gatekeeper.values import Value

STAGE = "league"


@dataclass(frozen=True)
class Fixture:
    first: int
    second: int
    match: Match
    """With the first bot as side A."""

    @property
    def matches(self) -> tuple[Match, Match]:
        return self.match, self.match.model_copy(update={"a": self.match.b, "b": self.match.a})


class Results(Value):
    """Games 2n and 2n + 1 make battle n."""

    a: tuple[int, ...]
    b: tuple[int, ...]
    shares: dict[str, tuple[float, ...]]
    """Side A's, by dimension. The first dimension is the engine's result."""
    notes: tuple[str, ...]
    rounds_won: tuple[tuple[float, float], ...] = ()
    """Each side's share, where the game's rounds have winners of their own."""


def round_robin(
    arena: Arena, fixtures: Sequence[Fixture], dimensions: Sequence[str]
) -> Steps[Results]:
    queue = GameQueue(arena, STAGE, [match for fixture in fixtures for match in fixture.matches])
    shares: dict[str, list[float]] = {name: [] for name in dimensions}
    rounds_won = []
    for _ in fixtures:
        for game in (yield from queue.take(2)):
            for name, values in shares.items():
                values.append(game.readings["A"][name].value)
            if ROUNDS_SHARE in game.readings["A"]:
                a, b = (game.readings[side][ROUNDS_SHARE].value for side in SIDES)
                rounds_won.append((a, b))
    return Results(
        a=tuple(bot for fixture in fixtures for bot in (fixture.first, fixture.second)),
        b=tuple(bot for fixture in fixtures for bot in (fixture.second, fixture.first)),
        shares={name: tuple(values) for name, values in shares.items()},
        notes=tuple(queue.fault_notes()),
        rounds_won=tuple(rounds_won),
    )
