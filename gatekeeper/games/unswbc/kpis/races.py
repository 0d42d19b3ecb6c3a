"""Which team is nearer to each new pearl.

A graph search for each round would cost more than a light game does. So every round gets one bit
on each cell, and a single flood from the teams' heads serves all the rounds at once.
"""

import numpy as np

from gatekeeper.games.unswbc.maps.board import Board, Ints
from gatekeeper.games.unswbc.replay.bodies import Roll
from gatekeeper.games.unswbc.replay.events import NOBODY

MAX_STEPS = 30


def nearer_team(board: Board, roll: Roll, cells: Ints, rounds: Ints) -> Ints:
    """The team nearer to each cell in its round. Bodies do not block the way.

    It is NOBODY if both teams are equally near, or neither is within MAX_STEPS.
    """
    words = int(roll.round.max()) // 64 + 1
    reached = np.zeros((board.grid.tiles, 2, words), np.int64)
    places = (roll.head * 2 + roll.team) * words + roll.round // 64
    np.bitwise_or.at(reached.reshape(-1), places, _bit(roll.round))

    nearer = np.full(len(cells), NOBODY)
    waiting = np.arange(len(cells))
    places, bits = cells * 2 * words + rounds // 64, _bit(rounds)
    for _ in range(MAX_STEPS + 1):
        first, second = reached.take(places) & bits, reached.take(places + words) & bits
        won = first != second
        nearer[waiting[won]] = first[won] == 0
        (unreached,) = (first | second == 0).nonzero()
        if not len(unreached):
            break
        waiting, places, bits = waiting[unreached], places[unreached], bits[unreached]
        reached = _spread(reached, board)
    return nearer


def _bit(rounds: Ints) -> Ints:
    return 1 << rounds % 64


def _spread(reached: Ints, board: Board) -> Ints:
    """The cells one step on. A cell may drop out again, since only its first arrival is read."""
    spread: Ints = reached.take(board.steps[0], axis=0)
    for neighbours in board.steps[1:]:
        spread |= reached.take(neighbours, axis=0)
    return spread
