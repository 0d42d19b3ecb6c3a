"""What the KPIs are read from: one game's counts, each worked out once for both teams.

A table here has a row for each team. One that runs over time has a column for the start of each
round and one for the end, and carries the final standing forward when the game ends early.
"""

from functools import cached_property

import numpy as np

from gatekeeper.games.unswbc.kpis.races import nearer_team
from gatekeeper.games.unswbc.maps.board import Flags, Ints
from gatekeeper.games.unswbc.replay.bodies import Bodies
from gatekeeper.games.unswbc.replay.events import MAX_ROUNDS, NOBODY, QUEENS, Cause, Replay

CORPSE_ROUNDS = 60
_ROUNDS = np.arange(MAX_ROUNDS + 1)


def _count(team: Ints, column: Ints, columns: int, weights: Ints | None = None) -> Ints:
    counts = np.bincount(team * columns + column, weights, minlength=2 * columns)
    return counts.astype(np.int64).reshape(2, columns)


def _running(team: Ints, rounds: Ints, weights: Ints | None = None) -> Ints:
    """How many of some events came before each round."""
    return _count(team, rounds + 1, MAX_ROUNDS + 1, weights).cumsum(axis=1)


class Tally:
    def __init__(self, replay: Replay):
        self.replay = replay
        self.played = replay.rounds_played
        self._bodies = Bodies(replay)
        self._roll = self._bodies.roll
        self._pearl_actors = replay.actor_at(replay.pearls.at)

    def _standing(self, weights: Ints | None) -> Ints:
        return self._carry(_count(self._roll.team, self._roll.round, self.played + 1, weights))

    def _carry(self, table: Ints) -> Ints:
        return table.take(_ROUNDS, axis=1, mode="clip")

    @cached_property
    def units(self) -> Ints:
        return self._standing(None)

    @cached_property
    def total_length(self) -> Ints:
        return self._standing(self._roll.length)

    @cached_property
    def queen_length(self) -> Ints:
        return self._standing(self._roll.length * (self._roll.dragon < QUEENS))

    @cached_property
    def longest(self) -> Ints:
        table = np.zeros(2 * (self.played + 1), np.int64)
        roll = self._roll
        np.maximum.at(table, roll.team * (self.played + 1) + roll.round, roll.length)
        return self._carry(table.reshape(2, -1))

    def summed(self, table: Ints, start: int = 0, stop: int = MAX_ROUNDS) -> Ints:
        """The running sum of a table over the played rounds from `start` to `stop`."""
        counted = (start <= _ROUNDS) & (min(stop, self.played) > _ROUNDS)
        return np.asarray((table * counted).cumsum(axis=1) - table * counted)

    @cached_property
    def dragon_turns(self) -> Ints:
        return self.summed(self.units)

    @cached_property
    def pearls(self) -> Ints:
        pearls, actors = self.replay.pearls, self._pearl_actors
        eaten = (pearls.appeared == 0) & (actors != NOBODY)
        return _running(self.replay.teams[actors[eaten]], self.replay.round_at[pearls.at[eaten]])

    @cached_property
    def deaths(self) -> Ints:
        """The running count of deaths, by team, cause and round."""
        deaths, times = self.replay.deaths, MAX_ROUNDS + 1
        column = deaths.cause * np.int64(times) + self.replay.round_at[deaths.at] + 1
        counts = _count(self.replay.teams[deaths.dragon], column, len(Cause) * times)
        return counts.reshape(2, len(Cause), times).cumsum(axis=2)

    @cached_property
    def explored(self) -> Ints:
        poses, tiles = self._bodies.poses, self.replay.board.grid.tiles
        first = np.full(2 * tiles, MAX_ROUNDS + 1)
        places = self.replay.teams[poses.dragon] * np.int64(tiles) + poses.head
        next_round = np.where(poses.since < 0, 0, self.replay.round_at[poses.since] + 1)
        np.minimum.at(first, places, next_round)
        (visited,) = (first <= MAX_ROUNDS).nonzero()
        return _running(visited // tiles, first[visited] - 1)

    @cached_property
    def around_queens(self) -> tuple[Ints, Ints]:
        """For each turn of a queen: which queen, and in a column who is on each of her sides."""
        turns, bodies = self.replay.turns, self._bodies
        hers = turns.dragon < QUEENS
        at, queen = turns.at[hers], turns.dragon[hers]
        # A step into kelp stays on her own head, so it is not free either.
        around = self.replay.board.steps[:, bodies.poses.head[bodies.pose(queen, at)]]
        return queen, bodies.occupant(around, at)

    def queen_turns(self, most_exits: int) -> Ints:
        """The turns that a queen began with at most so many sides to which she could step."""
        turns, (queen, around) = self.replay.turns, self.around_queens
        rounds = self.replay.round_at[turns.at[turns.dragon < QUEENS]]
        few = (around == NOBODY).sum(axis=0) <= most_exits
        return _running(self.replay.teams[queen[few]], rounds[few])

    @cached_property
    def segments_destroyed(self) -> Ints:
        """The length of the enemies that died against a team's heads and bodies."""
        deaths, teams, bodies = self.replay.deaths, self.replay.teams, self._bodies
        collided = bodies.collided_with != NOBODY
        if not collided.any():
            return np.zeros((2, MAX_ROUNDS + 1), np.int64)
        at, victim = deaths.at[collided], deaths.dragon[collided]
        killer = bodies.collided_with[collided]
        length = bodies.poses.length[bodies.pose(victim, at)]
        hostile = teams[killer] != teams[victim]
        return _running(teams[killer], self.replay.round_at[at], length * hostile)

    def first_beside(self, beds: Flags, never: int) -> Ints:
        """The first round to start with a team's head on one of the beds or a step from it."""
        roll = self._roll
        beside = beds | beds[self.replay.board.steps].any(axis=0)
        there = beside[roll.head] & (roll.round < self.played)
        first = np.full(2, never)
        np.minimum.at(first, roll.team[there], roll.round[there])
        return first

    @cached_property
    def fresh_spawns(self) -> tuple[Ints, Ints]:
        """The round of each fresh pearl, and the team that was nearer to it, or NOBODY."""
        pearls = self.replay.pearls
        rounds = self.replay.round_at[pearls.at]
        spawned = (pearls.appeared == 1) & (self._pearl_actors == NOBODY) & (rounds > 0)
        cells, rounds = pearls.cell[spawned], rounds[spawned]
        fresh = ~self._under_corpse(cells, rounds)
        cells, rounds = cells[fresh], rounds[fresh]
        return rounds, nearer_team(self.replay.board, self._roll, cells, rounds)

    def _under_corpse(self, cells: Ints, rounds: Ints) -> Flags:
        segments, stride = self._bodies.segments, 2 * MAX_ROUNDS
        died = self._bodies.died[segments.dragon]
        corpse = (segments.lifted == died) & (died < len(self.replay.kinds))
        graves = np.sort(segments.cell[corpse] * stride + self.replay.round_at[died[corpse]])
        spawns = cells * stride + rounds
        return np.searchsorted(graves, spawns) > np.searchsorted(graves, spawns - CORPSE_ROUNDS)
