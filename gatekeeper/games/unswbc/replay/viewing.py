"""Turning a decoded replay into the columns of its view."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from gatekeeper.games.play import SIDES
from gatekeeper.games.unswbc import view
from gatekeeper.games.unswbc.maps.board import Ints
from gatekeeper.games.unswbc.maps.walks import Walks
from gatekeeper.games.unswbc.replay.bodies import Bodies
from gatekeeper.games.unswbc.replay.events import NOBODY, QUEENS, Kind, Replay

UNSEEN = Kind.COUNTDOWN, Kind.LOG, Kind.INDICATOR, Kind.COMPLAINT
"""The kinds of event that a view does not need decoded."""
_SEEN = (
    *("rounds", "turns", "pearls", "actions", "directions", "steps", "splits"),
    *("parent_bodies", "child_bodies", "deaths", "pings"),
)
_TEAMS, _DIRECTIONS = np.array(SIDES), np.array(view.DIRECTIONS)
_CAUSES, _SOURCES = np.array(get_args(view.Cause)), np.array(get_args(view.Source))

Columns = dict[str, NDArray[Any]]


def game_view(replay: Replay, until: int | None = None) -> view.Game:
    return view.Game(tables(replay, until), Walks(replay.board).row)


def tables(replay: Replay, until: int | None = None, cut: int | None = None) -> dict[str, Columns]:
    """What `view.Game` is made of. It holds the rounds before `until` and before `cut`.

    With `until` it holds no winner either, since a game that is played only so far has none.
    """
    stop = min(filter(None, [replay.rounds_played, until, cut]))
    found = _Tabulator(_before(replay, stop)).tables()
    if not (until or replay.stopped):
        found["game"]["winner"] = np.array([replay.result.winner or ""])
    for columns in found.values():
        for name, column in columns.items():
            # WebAssembly's NumPy has 32-bit indices, and `bincount` there refuses wider ones.
            columns[name] = column.astype(np.int32 if column.dtype == np.int64 else column.dtype)
            columns[name].flags.writeable = False
    return found


def _before(replay: Replay, round_: int) -> Replay:
    if round_ == replay.rounds_played:
        return replay
    end, kept = replay.rounds.at[round_], {}
    for name in _SEEN:
        table = getattr(replay, name)
        kept[name] = table._make(column[: table.at.searchsorted(end)] for column in table)
    born = len(replay.board.dragons) + len(kept["splits"].at)
    return replace(replay, kinds=replay.kinds[:end], teams=replay.teams[:born], **kept)


class _Tabulator:
    def __init__(self, replay: Replay):
        self.replay, self.board = replay, replay.board
        self.bodies = Bodies(replay)
        self.poses = self.bodies.poses

    def tables(self) -> dict[str, Columns]:
        replay, grid, roll = self.replay, self.board.grid, self.roll()
        living = roll["round"].searchsorted(replay.rounds_played)
        return {
            "game": {
                "rounds": np.array([replay.rounds_played]),
                "teams": _TEAMS[replay.teams],
                "trail": self.bodies.segments.cell,
            },
            "map": {
                "gaps": self.board.mean_gaps.reshape(grid.height, grid.width),
                "steps": self.board.steps,
            },
            "positions": {name: column[:living] for name, column in roll.items()},
            "survivors": {name: column[living:] for name, column in roll.items()},
            "moves": self.moves(),
            "splits": self.splits(),
            "deaths": self.deaths(),
            "sonar": self.sonar(),
            **self.pearls(),
        }

    def place(self, cells: Ints, prefix: str = "") -> Columns:
        y, x = np.divmod(cells, self.board.grid.width)
        return {f"{prefix}x": x, f"{prefix}y": y}

    def event(self, at: Ints, dragon: Ints, cells: Ints) -> Columns:
        # `at` itself stays out: it also counts the lines of a bot's log.
        return {
            "round": self.replay.round_at[at],
            "turn": self.replay.turns.at.searchsorted(at) - 1,
            "dragon": dragon,
            "team": _TEAMS[self.replay.teams[dragon]],
            **self.place(cells),
        }

    def roll(self) -> Columns:
        unordered = self.bodies.roll
        order = np.argsort(unordered.round, kind="stable")
        round_, team, dragon, head, length, pose = (column[order] for column in unordered)
        front = self.poses.front[pose]
        neck = self.bodies.segments.cell[front - 1]
        return {
            "round": round_,
            "dragon": dragon,
            "team": _TEAMS[team],
            **self.place(head),
            "length": length,
            "is_queen": dragon < QUEENS,
            "facing": _DIRECTIONS[(self.board.steps[:, neck] == head).argmax(axis=0)],
            "end": front + 1,
        }

    def moves(self) -> Columns:
        steps = self.replay.steps
        at, dragon, facing, head, _ = (it[steps.at > self.replay.rounds.at[0]] for it in steps)
        left = self.poses.head[self.bodies.pose(dragon, at - 1)]
        return {
            **self.event(at, dragon, head),
            **self.place(left, "from_"),
            "direction": _DIRECTIONS[facing],
            "through_portal": self.board.steps_without_portals[facing, left] == left,
        }

    def splits(self) -> Columns:
        splits = self.replay.splits
        head = self.poses.head[self.bodies.pose(splits.parent, splits.at)]
        return {
            **self.event(splits.at, splits.parent, head),
            "length": splits.parent_length,
            "child": splits.child,
            "child_length": splits.child_length,
        }

    def deaths(self) -> Columns:
        at, dragon, cause = self.replay.deaths
        pose = self.bodies.pose(dragon, at)
        return {
            **self.event(at, dragon, self.poses.head[pose]),
            "length": self.poses.length[pose],
            "is_queen": dragon < QUEENS,
            "cause": _CAUSES[cause],
            "other": self.bodies.collided_with,
            "end": self.poses.front[pose] + 1,
        }

    def sonar(self) -> Columns:
        pings = self.replay.pings
        return {
            **self.event(pings.at, pings.dragon, pings.origin),
            **self.place(pings.end, "end_"),
            "direction": _DIRECTIONS[pings.direction],
            "hit": pings.hit,
            "value": pings.value.view(np.uint64),
        }

    def pearls(self) -> dict[str, Columns]:
        at, cell, appeared = self.replay.pearls
        rounds, actor = self.replay.round_at[at], self.replay.actor_at(at)
        # A tile's changes alternate, so the one before a meal is the spawn of what was eaten.
        order = np.argsort(cell, kind="stable")
        previous = np.empty_like(order)
        previous[order] = np.roll(order, 1)
        new, eaten = appeared == 1, (appeared == 0) & (actor != NOBODY)
        source = _SOURCES[(actor != NOBODY).astype(int)]
        gone = np.full(len(at), self.replay.rounds_played + 1)
        followed = cell[previous] == cell
        followed[order[:1]] = False
        gone[previous[followed]] = rounds[followed] + 1
        return {
            "spawns": {"round": rounds[new], **self.place(cell[new]), "source": source[new]},
            "meals": {
                **self.event(at[eaten], actor[eaten], cell[eaten]),
                "source": source[previous[eaten]],
            },
            "pearls": {"cell": cell[new], "since": rounds[new] + 1, "until": gone[new]},
        }
