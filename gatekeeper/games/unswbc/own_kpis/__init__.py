"""A team's own KPIs. Their code runs in the toolkit's WebAssembly Python, and nowhere else."""

from dataclasses import dataclass
from pathlib import Path

from gatekeeper.games.bots import Files
from gatekeeper.games.kpis import OwnKpi, Readings
from gatekeeper.games.play import Side
from gatekeeper.games.unswbc.replay.events import MAX_ROUNDS

_STARTER = '''\
from gatekeeper.kpi import Game, Team, kpi


# With until=100, it sees only rounds 0 to 99, and games can stop there.
@kpi(better="lower", unit="rounds")
def {name}(game: Game, team: Team):
    """Rounds that our queen starts within two steps of an enemy head."""
    # game.rounds[n] has .dragons, .pearls and .queen(team). A dragon has .id, .team, .is_queen,
    # .head, .body, .length and .facing. The events are game.moves, .meals, .spawns, .splits,
    # .deaths, .portals and .sonar: loop over them, or use .where(team=team) and .columns.
    rounds = 0
    for state in game.rounds:
        if queen := state.queen(team):
            enemies = (dragon for dragon in state.dragons if dragon.team != team)
            rounds += any(game.map.steps(queen.head, enemy.head) <= 2 for enemy in enemies)
    # For a rate, return a pair such as (rounds, len(game.rounds)).
    return rounds
'''


@dataclass(frozen=True)
class BattlecodeOwnKpis:
    cache: Path
    version: str = "view 1"
    """Raise this whenever a replay could look different. A test holds it to the view."""
    most_rounds: int = MAX_ROUNDS

    def starter(self, name: str) -> str:
        return _STARTER.format(name=name)

    def measure(
        self, replay: bytes, files: Files, kpi: OwnKpi, cut: int | None
    ) -> dict[Side, Readings]:
        from gatekeeper.games.unswbc.own_kpis import confined

        return confined.measure(replay, files, kpi, cut, self.cache)
