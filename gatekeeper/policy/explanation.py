"""All that `policy explain` says."""

from collections.abc import Sequence

from gatekeeper.arena.schedules import most_games
from gatekeeper.change.plan import Terms
from gatekeeper.gates.census.simulation import DISCORDANT, SIMULATED_RUNS, Point, points
from gatekeeper.policy.sentences import sentences
from gatekeeper.values import Value

USUAL_ELOS = (-100, -50, 0, 20, 50)


class Explanation(Value):
    policy: str
    sentences: tuple[str, ...]
    most_games: int
    most_core_minutes: float | None
    """At the pace of this repository's last run, if it has one."""
    points: tuple[Point, ...]
    method: str


def explain(terms: Terms, elos: Sequence[float], seconds_a_game: float | None) -> Explanation:
    games = most_games(terms, equivalence=True)
    return Explanation(
        policy=terms.origin,
        sentences=tuple(sentences(terms)),
        most_games=games,
        most_core_minutes=seconds_a_game and round(games * seconds_a_game / 60, 1),
        points=tuple(points(terms, elos or USUAL_ELOS)),
        method=method(terms),
    )


def method(terms: Terms) -> str:
    scope = "The averages leave out the games of equivalence and of the safety gates."
    if not terms.policy.census:
        return f"Exact, for independent games without draws. {scope}"
    return (
        f"From {SIMULATED_RUNS} simulated first attempts through the census's own rules, in which "
        f"{DISCORDANT:.0%} of twins change winner. Rules on other KPIs than score count as met. "
        f"{scope}"
    )
