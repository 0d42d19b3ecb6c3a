"""What a team's own KPIs and notebooks import. `docs/own-kpis.md` describes it.

This module also runs in the toolkit's WebAssembly Python, where only `load` does not work.
"""

import os
from collections.abc import Callable
from typing import Literal, TypeVar

from gatekeeper.games.unswbc.view import (
    Death,
    Dragon,
    Game,
    Map,
    Meal,
    Move,
    Ping,
    Position,
    Spawn,
    Split,
    State,
    Table,
    Team,
    Tile,
)

__all__ = [
    "Death",
    "Dragon",
    "Game",
    "Map",
    "Meal",
    "Move",
    "Ping",
    "Position",
    "Spawn",
    "Split",
    "State",
    "Table",
    "Team",
    "Tile",
    "kpi",
    "load",
]

Function = TypeVar("Function", bound=Callable[[Game, Team], object])


def kpi(
    *,
    better: Literal["higher", "lower"] | None,
    unit: str = "",
    until: int | None = None,
    scale: float = 1,
    step: float = 1,
    can_be_missing: bool = False,
    whole_game: bool = False,
) -> Callable[[Function], Function]:
    """Marks a function in `.gatekeeper/kpis` as a KPI, and leaves it as it is.

    The function returns a number for a mean over games, or `(count, per)` for a rate. Gatekeeper
    reads these arguments from the source without running it, so they must be literals.
    """
    return lambda function: function


def load(replay: str | os.PathLike[str], until: int | None = None) -> Game:
    """The game in a replay file. With `until`, it is as a KPI with that argument would see it."""
    from pathlib import Path

    from gatekeeper.games.unswbc.replay import decode
    from gatekeeper.games.unswbc.replay.viewing import UNSEEN, game_view
    from gatekeeper.reading.replay_files import read_replay

    if until is not None and until < 1:
        raise ValueError("`until` is a number of rounds, from 1")
    return game_view(decode(read_replay(Path(replay)), UNSEEN), until)
