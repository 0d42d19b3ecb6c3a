"""KPIs of the whole game: its score, its end, and each team's share of it."""

from collections.abc import Callable

from gatekeeper.games.kpis import SCORE, Kpi, Reading
from gatekeeper.games.play import SIDES
from gatekeeper.games.unswbc.kpis.definition import CARRIED, Definition, built_up, share
from gatekeeper.games.unswbc.kpis.tally import Tally
from gatekeeper.games.unswbc.maps.board import Ints
from gatekeeper.games.unswbc.replay.events import Result

_DECIDERS = {
    "elimination": "A team, or both, had no dragon left",
    "queen_death": "At the round limit only one queen was alive",
    "queen_length": "At the round limit one living queen was longer than the other",
    "longest_dragon": "The queens tied, and the longest dragon decided",
    "total_length": "Queens and longest dragons tied, and total length decided",
    "nothing": "A draw at the round limit, with every tie-break equal",
}
_SHARES: dict[str, tuple[str, Callable[[Tally], Ints]]] = {
    "length": (
        "total length over all round starts",
        lambda tally: tally.summed(tally.total_length),
    ),
    "pearl": ("pearls eaten", lambda tally: tally.pearls),
    "exploration": ("distinct tiles on which a head stood", lambda tally: tally.explored),
    "survival": ("dragon-turns", lambda tally: tally.dragon_turns),
    "combat": (
        "enemy segments that died against a team's heads and bodies",
        lambda tally: tally.segments_destroyed,
    ),
}


def score() -> Definition:
    def read(tally: Tally, team: int) -> Reading:
        winner = tally.replay.result.winner
        return Reading(value=0.5 if winner is None else winner == SIDES[team])

    kpi = Kpi(
        name=SCORE,
        unit="points a game",
        better="higher",
        description="1 for a win, 0.5 for a draw and 0 for a loss, as the engine rules",
        early_end="The result",
        headline=True,
    )
    return Definition(kpi, read)


def _final_length(name: str, description: str, table: Callable[[Tally], Ints]) -> Definition:
    kpi = Kpi(
        name=name, unit="segments", better="higher", description=description, early_end=CARRIED
    )
    return Definition(kpi, lambda tally, team: built_up(table(tally)[team]))


def _decider(result: Result) -> str:
    a, b = result.standings["A"], result.standings["B"]
    if result.by_elimination:
        return "elimination"
    if a.queen != b.queen:
        return "queen_length" if a.queen and b.queen else "queen_death"
    if a.longest != b.longest:
        return "longest_dragon"
    return "total_length" if a.total != b.total else "nothing"


def _decided_by(decider: str) -> Definition:
    kpi = Kpi(
        name=f"decided_by_{decider}",
        unit="share of games",
        better=None,
        description=_DECIDERS[decider],
        early_end="1" if decider == "elimination" else "0",
    )
    return Definition(kpi, lambda tally, _: Reading(value=_decider(tally.replay.result) == decider))


def _share(dimension: str) -> Definition:
    what, amounts = _SHARES[dimension]
    kpi = Kpi(
        name=f"{dimension}_share",
        unit="share",
        better="higher",
        description=f"Ours over both teams' {what}; 0.5 if neither has any",
        early_end="Over the rounds played, with twins compared at the earlier end",
        at_earlier_end=True,
        # One event moves a share by one over the game's total, so this is a nominal size.
        step=0.01 if dimension != "combat" else 0.5,
    )
    return Definition(kpi, lambda tally, team: share(amounts(tally), team), long_history=True)


def _win_share() -> Definition:
    win = score()
    # With no direction it cannot be a target, and so cannot dodge the rules that guard score.
    changes = {"name": "win_share", "unit": "share", "headline": False, "better": None}
    kpi = win.kpi.model_copy(update={**changes, "description": "The score, as one of six shares"})
    return Definition(kpi, win.read)


def definitions() -> list[Definition]:
    return [
        _final_length(
            "queen_length",
            "The queen's length at the end; 0 if she is dead",
            lambda tally: tally.queen_length,
        ),
        _final_length(
            "longest_dragon", "The longest dragon at the end", lambda tally: tally.longest
        ),
        *map(_decided_by, _DECIDERS),
        _win_share(),
        *map(_share, _SHARES),
    ]
