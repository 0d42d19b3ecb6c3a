"""The steps between any two tiles, worked out as they are asked for.

A search from each tile would cost more than a light game does. So the 64 tiles of a patch get one
bit each on every cell, and a single flood serves them all.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gatekeeper.games.unswbc.maps.board import Board
from gatekeeper.games.unswbc.view import NO_WAY

_PATCH = 8
_KEPT_BYTES = 64 << 20


class Walks:
    def __init__(self, board: Board):
        self._board = board
        most = _KEPT_BYTES // (2 * _PATCH**2 * board.grid.tiles)
        self._patch = lru_cache(maxsize=most)(self._flood)

    def row(self, cell: int) -> bytes:
        """The steps to each cell, as 16-bit numbers."""
        x, y = self._board.grid.point(cell)
        patch = self._patch(x - x % _PATCH, y - y % _PATCH)
        return patch[:, y % _PATCH * _PATCH + x % _PATCH].tobytes()

    def _flood(self, left: int, top: int) -> NDArray[np.uint16]:
        """The steps from each tile of a patch, indexed by cell and then by tile."""
        grid, steps = self._board.grid, self._board.steps
        reached = np.zeros(grid.tiles, np.uint64)
        for bit in range(_PATCH**2):
            reached[grid.cell(left + bit % _PATCH, top + bit // _PATCH)] |= np.uint64(1 << bit)
        # A distance is the number of steps for which a cell stays unreached. Counting them in
        # Gray's code changes one binary digit a step.
        digits, count = np.zeros((16, grid.tiles), np.uint64), 0
        while True:
            spread = np.bitwise_or.reduce(reached.take(steps)) | reached
            if np.array_equal(spread, reached):
                break
            count += 1
            digits[(count & -count).bit_length() - 1] ^= ~reached
            reached = spread
        binary = np.bitwise_xor.accumulate(digits[: count.bit_length()][::-1])
        found = np.zeros((grid.tiles, _PATCH**2), np.uint16)
        for digit in binary:
            found += found
            found |= _bits(digit)
        found[_bits(~reached).view(bool)] = NO_WAY
        return found


def _bits(words: NDArray[np.uint64]) -> NDArray[np.uint8]:
    return np.unpackbits(words.view(np.uint8), bitorder="little").reshape(len(words), -1)
