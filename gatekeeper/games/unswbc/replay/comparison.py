"""Whether two games took the same course, and where they part.

Both answers come from the same tables, so they cannot disagree.
"""

import hashlib

import numpy as np

from gatekeeper.games.play import Difference
from gatekeeper.games.unswbc.maps.board import Ints
from gatekeeper.games.unswbc.replay.events import NOBODY, Kind, Replay
from gatekeeper.games.unswbc.replay.narration import narrate

_DEBUG = [Kind.COMPLAINT, Kind.LOG, Kind.INDICATOR, Kind.DRAWING]
_COUNTS = np.isin(np.arange(len(Kind)), _DEBUG, invert=True)


def course(replay: Replay) -> str:
    """A hash of the events and the result, without names and debug output."""
    hashed = hashlib.sha256(replay.result.model_dump_json().encode())
    for table in _tables(replay):
        hashed.update(len(table[0]).to_bytes(8, "little"))
        for column in table:
            hashed.update(np.ascontiguousarray(column, "<i8").data)
    return hashed.hexdigest()


def first_difference(first: Replay, second: Replay) -> Difference | None:
    pairs = zip(_tables(first), _tables(second), strict=True)
    partings = [place for pair in pairs for place in _partings(*pair)]
    if not partings and first.result == second.result:
        return None
    games = first, second
    timelines = [np.flatnonzero(_COUNTS[game.kinds]) for game in games]
    place = min(partings, default=len(timelines[0]))
    # One place past a game's last event stands for its result.
    one, other = (int(timeline[place]) if place < len(timeline) else None for timeline in timelines)
    game, at = (first, one) if one is not None else (second, other)
    actor = NOBODY if at is None else int(game.actor_at(np.array([at]))[0])
    return Difference(
        round=max(0, int(game.round_at[-1 if at is None else at])),
        unit=None if actor == NOBODY else actor,
        first=narrate(first, one),
        second=narrate(second, other),
    )


def _tables(replay: Replay) -> list[tuple[Ints, ...]]:
    """The game's tables, on a clock that debug output does not move."""
    clock = np.cumsum(_COUNTS[replay.kinds]) - 1
    tables = (
        *(replay.rounds, replay.turns, replay.countdowns, replay.pearls),
        *(replay.actions, replay.directions, replay.steps, replay.deaths, replay.pings),
        *(replay.splits, replay.parent_bodies, replay.child_bodies),
    )
    return [(clock[table.at], *table[1:]) for table in tables]


def _partings(one: tuple[Ints, ...], other: tuple[Ints, ...]) -> list[int]:
    """When each game has the first row that the two tables do not share."""
    shared = min(len(one[0]), len(other[0]))
    for ours, theirs in zip(one, other, strict=True):
        unequal = np.flatnonzero(ours[:shared] != theirs[:shared])
        shared = int(unequal[0]) if len(unequal) else shared
    return [int(table[0][shared]) for table in (one, other) if shared < len(table[0])]
