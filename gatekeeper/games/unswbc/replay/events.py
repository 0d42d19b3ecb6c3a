"""A decoded replay: one table of columns for each kind of event.

In every table `at` is the event's place among all events, which serves as the game's clock.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gatekeeper.games.play import Side
from gatekeeper.games.unswbc.maps.board import Board, Ints
from gatekeeper.games.unswbc.replay.columns import Texts
from gatekeeper.values import Value

MAX_ROUNDS = 500
NOBODY = -1
QUEENS = 2
"""The dragons with ids below this are the queens, whichever team has id 0."""


class Kind(IntEnum):
    ROUND = 0
    TURN = 1
    COUNTDOWN = 2
    PEARL = 3
    ACTION = 4
    COMPLAINT = 5
    LOG = 6
    INDICATOR = 7
    DRAWING = 8
    STEP = 9
    SPLIT = 10
    DEATH = 11
    PING = 12


class Cause(IntEnum):
    HIT_WALL = 0
    HIT_SELF = 1
    HIT_OTHER_BODY = 2
    HEAD_TO_HEAD = 3
    NO_VALID_ACTION = 4


class Verb(IntEnum):
    UNRECORDED = -1
    MOVE = 0
    SPLIT = 1
    NOTHING = 2


class Rounds(NamedTuple):
    at: Ints


class Turns(NamedTuple):
    at: Ints
    dragon: Ints


class Countdowns(NamedTuple):
    at: Ints
    cell: Ints
    rounds: Ints


class Pearls(NamedTuple):
    at: Ints
    cell: Ints
    appeared: Ints


class Actions(NamedTuple):
    """What was asked for, whether or not it happened."""

    at: Ints
    dragon: Ints
    verb: Ints
    size: Ints
    """The steps of a move, or the segments of a split."""


class Items(NamedTuple):
    """The elements of the lists that events hold, each with its event's `at`."""

    at: Ints
    value: Ints

    def of(self, at: int) -> list[int]:
        return list(map(int, self.value[self.at == at]))


class Steps(NamedTuple):
    """The completed steps. Those before the first round only place the starting dragons."""

    at: Ints
    dragon: Ints
    facing: Ints
    head: Ints
    tail: Ints


class Splits(NamedTuple):
    at: Ints
    parent: Ints
    child: Ints
    team: Ints
    child_facing: Ints
    parent_length: Ints
    child_length: Ints


class Deaths(NamedTuple):
    at: Ints
    dragon: Ints
    cause: Ints


class Pings(NamedTuple):
    at: Ints
    dragon: Ints
    direction: Ints
    value: Ints
    origin: Ints
    end: Ints
    hit: Ints
    echo: Ints


class Remarks(NamedTuple):
    at: Ints
    dragon: Ints
    text: Texts


class Standing(Value):
    dragons: int
    queen: int
    longest: int
    total: int


class Result(Value):
    """The result as the engine gave it."""

    winner: Side | None
    by_elimination: bool
    standings: dict[Side, Standing]


@dataclass(frozen=True, eq=False)
class Replay:
    board: Board
    result: Result
    kinds: Ints
    """The kind of every event, in order."""
    teams: Ints
    """The team of every dragon, by id."""
    rounds: Rounds
    turns: Turns
    countdowns: Countdowns
    pearls: Pearls
    actions: Actions
    directions: Items
    steps: Steps
    splits: Splits
    parent_bodies: Items
    child_bodies: Items
    deaths: Deaths
    pings: Pings
    logs: Remarks
    indicators: Remarks
    complaints: Remarks

    @property
    def rounds_played(self) -> int:
        return len(self.rounds.at)

    @property
    def stopped(self) -> bool:
        """Whether the game was stopped early.

        The engine still names a winner, which means nothing.
        """
        return self.rounds_played < MAX_ROUNDS and not self.result.by_elimination

    def settles(self, until: int | None) -> bool:
        """Whether it holds the first `until` rounds of the whole game.

        None stands for all rounds.
        """
        return not self.stopped or (until or MAX_ROUNDS) <= self.rounds_played

    @cached_property
    def round_at(self) -> Ints:
        """For every event, its round: -1 while the board is being set."""
        return np.cumsum(self.kinds == Kind.ROUND, dtype=np.int64) - 1

    def actor_at(self, at: Ints) -> Ints:
        """Whose turn it is at those events: NOBODY's before a round's first turn."""
        turn = np.searchsorted(self.turns.at, at, side="right") - 1
        began = self.turns.at[turn]
        in_turn = (turn >= 0) & (self.round_at[began] == self.round_at[at])
        return np.where(in_turn, self.turns.dragon[turn], NOBODY)
