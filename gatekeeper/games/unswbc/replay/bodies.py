"""Where every dragon lay at every moment, rebuilt from the events without replaying them.

A stint is a dragon's life between its birth, its splits and its death. It leaves a trail: the body
that it began with, tail first, then each new head. At any moment the body is a stretch of that
trail, so the whole game is a table of segments, each laid on a cell once and lifted once.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gatekeeper.games.play import SIDES, Side
from gatekeeper.games.unswbc.maps.board import Ints
from gatekeeper.games.unswbc.replay.columns import spans
from gatekeeper.games.unswbc.replay.container import require
from gatekeeper.games.unswbc.replay.events import NOBODY, QUEENS, Cause, Replay, Standing


class Poses(NamedTuple):
    """How a dragon lay from one event until another, by dragon and then by time."""

    dragon: Ints
    since: Ints
    until: Ints
    head: Ints
    length: Ints
    front: Ints
    """The row of its head among the segments."""


class Segments(NamedTuple):
    dragon: Ints
    cell: Ints
    laid: Ints
    lifted: Ints


class Roll(NamedTuple):
    """The living dragons at the start of each round, and once more after the last."""

    round: Ints
    team: Ints
    dragon: Ints
    head: Ints
    length: Ints
    pose: Ints


class Bodies:
    def __init__(self, replay: Replay):
        self._replay = replay
        self._end = len(replay.kinds)
        self.died = np.full(len(replay.teams), self._end + 1)
        """For each dragon, the event of its death, or a moment after the game."""
        self.died[replay.deaths.dragon] = replay.deaths.at

        dragon, since, laid, tail_cell, cells = _changes(replay)
        lasts = np.append(dragon[1:] != dragon[:-1], True)
        until = np.where(lasts, self.died[dragon], np.roll(since, -1))
        require(since < until, "a dragon acts after its death")
        owner, times = np.repeat(dragon, laid), np.repeat(since, laid)
        keys = self._key(cells, times)
        self._by_place = np.argsort(keys)
        self._keys = keys[self._by_place]

        head = laid.cumsum() - 1
        tail = self._latest(tail_cell, since)
        whole = (cells[tail] == tail_cell) & (owner[tail] == dragon) & (tail <= head)
        require(whole & (np.diff(tail, prepend=0) >= 0), "a dragon's tail is off its body")
        self.poses = Poses(dragon, since, until, cells[head], head - tail + 1, head)
        # A segment goes with the last pose that holds it, and tails only ever advance.
        last_pose = np.bincount(tail, minlength=len(cells)).cumsum() - 1
        self.segments = Segments(owner, cells, times, until[last_pose])

    def _key(self, first: Ints, at: Ints) -> Ints:
        """A number that sorts by `first` and then by time, which begins at -1."""
        return first * (self._end + 3) + at + 1

    def _latest(self, cells: Ints, at: Ints) -> Ints:
        """The segment last laid on each cell by then, or some other where there is none."""
        return self._by_place[np.searchsorted(self._keys, self._key(cells, at), side="right") - 1]

    def occupant(self, cells: Ints, at: Ints) -> Ints:
        """The dragon on each cell after each event, or NOBODY."""
        found = self._latest(cells, at)
        dragon, cell, laid, lifted = (column[found] for column in self.segments)
        return np.where((cell == cells) & (laid <= at) & (at < lifted), dragon, NOBODY)

    def pose(self, dragons: Ints, at: Ints) -> Ints:
        """The row of each dragon's latest pose by each event."""
        return np.searchsorted(self._pose_keys, self._key(dragons, at), side="right") - 1

    @cached_property
    def _pose_keys(self) -> Ints:
        return self._key(self.poses.dragon, self.poses.since)

    @cached_property
    def roll(self) -> Roll:
        poses, played = self.poses, self._replay.rounds_played
        next_call = np.concatenate([[0], self._replay.round_at + 1, [played, played + 1]])
        first, stop = next_call[poses.since + 1], next_call[poses.until + 1]
        rows = np.repeat(np.arange(len(first)), stop - first)
        dragon = poses.dragon[rows]
        team = self._replay.teams[dragon]
        rounds = spans(first, stop - first)
        return Roll(rounds, team, dragon, poses.head[rows], poses.length[rows], rows)

    @cached_property
    def collided_with(self) -> Ints:
        """For each death, the other dragon in the collision, or NOBODY."""
        deaths = self._replay.deaths
        collided = (deaths.cause == Cause.HIT_OTHER_BODY) | (deaths.cause == Cause.HEAD_TO_HEAD)
        others = np.full(len(collided), NOBODY)
        if collided.any():
            at, victim = deaths.at[collided], deaths.dragon[collided]
            mover = self._replay.actor_at(at)
            others[collided] = np.where(victim == mover, self._obstacle(mover, at), mover)
        return others

    def _obstacle(self, mover: Ints, at: Ints) -> Ints:
        """The dragon that each mover ran into. The fatal step follows those made in its request."""
        replay = self._replay
        request = np.searchsorted(replay.actions.at, at) - 1
        require(request >= 0, "a dragon collides without moving")
        asked = replay.actions.at[request]
        pose = self.pose(mover, at)
        fatal = np.searchsorted(replay.directions.at, asked) + pose - self.pose(mover, asked)
        require(fatal < len(replay.directions.at), "a dragon collides without moving")
        ahead = replay.board.steps[replay.directions.value[fatal], self.poses.head[pose]]
        # Only the mover has moved since, and a dragon that it hit head-on is dead by now.
        return self.occupant(ahead, asked)


def _changes(replay: Replay) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """Every birth, split and step, by dragon and then by time.

    Gives the dragon, the time, the number of segments laid and the tail's cell for each, and then
    the cells of all those segments, tail first.
    """
    starters, splits = replay.board.dragons, replay.splits
    moves = replay.steps.at > replay.rounds.at[0]
    steps_at, mover, _, heads, tails = (column[moves] for column in replay.steps)
    dragon = np.concatenate([np.arange(len(starters)), splits.parent, splits.child, mover])
    since = np.concatenate([np.full(len(starters), -1), splits.at, splits.at, steps_at])
    lengths = [len(starter.body) for starter in starters]
    laid = np.concatenate([lengths, splits.parent_length, splits.child_length, np.ones_like(heads)])
    bodies = [starter.body for starter in starters]
    head_first = np.concatenate(
        [*bodies, replay.parent_bodies.value, replay.child_bodies.value, heads]
    )
    last = laid.cumsum() - 1
    tail = head_first[last]
    tail[len(tail) - len(tails) :] = tails
    order = np.argsort(dragon * (len(replay.kinds) + 1) + since)
    cells = head_first[spans(last[order], laid[order], -1)]
    return dragon[order], since[order], laid[order], tail[order], cells


def standings(replay: Replay) -> dict[Side, Standing]:
    """The final standings, rebuilt from the events alone to check the engine's."""
    roll = Bodies(replay).roll
    rebuilt = {}
    for team, side in enumerate(SIDES):
        living = (roll.round == replay.rounds_played) & (roll.team == team)
        lengths = roll.length[living]
        rebuilt[side] = Standing(
            dragons=len(lengths),
            queen=int(lengths[roll.dragon[living] < QUEENS].sum()),
            longest=int(lengths.max(initial=0)),
            total=int(lengths.sum()),
        )
    return rebuilt
