"""Parsing a map's text into its board, by the engine's rules."""

from collections import defaultdict
from functools import lru_cache
from itertools import pairwise

import numpy as np

from gatekeeper.errors import BadInput
from gatekeeper.games.unswbc.maps.board import Board, Dragon, Flags, Grid, Ints
from gatekeeper.games.unswbc.maps.lines import FORMS, Lines

SIDE_LENGTHS = range(7, 257)
OPEN, KELP, PORTAL = range(3)


@lru_cache(maxsize=64)
def parse(text: str) -> Board:
    """The board, or BadInput. It is cached, since a process meets the same few maps often."""
    lines = Lines(text)
    grid = _grid(lines)
    for directive in lines.directives:
        if directive not in FORMS:
            problem = f"a line begins with one of {', '.join(FORMS)} or END; there are no comments"
            raise lines.complaint(directive, 0, problem)
    board = Board(grid, _gaps(lines, grid), *_edges(lines, grid), _dragons(lines, grid))
    _check_bodies(lines, board)
    _check_counts(lines)
    return board


def _grid(lines: Lines) -> Grid:
    if lines.directives[:1] != ["MAP"]:
        problem = "a map begins with the line MAP width height"
        if not lines.directives:
            raise BadInput(f"it is empty; {problem}")
        raise lines.complaint(lines.directives[0], 0, problem)
    if lines.count("MAP") > 1:
        raise lines.complaint("MAP", 1, "a map has only one MAP line")
    width, height = lines.table("MAP")[0].tolist()
    if width not in SIDE_LENGTHS or height not in SIDE_LENGTHS:
        problem = f"each side must be from {SIDE_LENGTHS[0]} to {SIDE_LENGTHS[-1]} tiles"
        raise lines.complaint("MAP", 0, problem)
    return Grid(width, height)


def _check_counts(lines: Lines) -> None:
    lines.refuse("UNIT_LIMIT", lines.table("UNIT_LIMIT")[:, 0] < 1, "the limit must be positive")
    for directive in ("TILE", "EDGE", "DRAGON"):
        counter, count = f"{directive}_COUNT", lines.count(directive)
        if not lines.count(counter):
            raise BadInput(f"a line is missing; add {counter} {count}")
        if lines.table(counter)[-1, 0] != count:
            raise lines.complaint(counter, -1, f"the map has {count} {directive} lines")


def _off_board(x: Ints, y: Ints, grid: Grid) -> Flags:
    return (x < 0) | (x >= grid.width) | (y < 0) | (y >= grid.height)


def _gaps(lines: Lines, grid: Grid) -> Ints:
    x, y, least, most = lines.table("TILE").T
    lines.refuse("TILE", _off_board(x, y, grid), "the tile is off the board")
    bed = most > 0
    wrong = (least < 0) | (most < 0) | (bed & ((least < 1) | (least > most)))
    lines.refuse("TILE", wrong, "gaps are 0 0, or 1 <= min_gap <= max_gap for a bed")
    cells = y * grid.width + x
    gaps = np.zeros((grid.tiles, 2), np.int64)
    gaps[cells, 0], gaps[cells, 1] = least * bed, most
    if symmetry := _symmetry(lines):
        unequal = (gaps != gaps[grid.mirror(symmetry)]).any(axis=1)
        problem = f"under SYMMETRY {symmetry}, this bed's mirror image needs the same gaps"
        lines.refuse("TILE", unequal[cells], problem)
    return gaps


def _symmetry(lines: Lines) -> str:
    symmetry = ""
    for row in range(lines.count("SYMMETRY")):
        symmetry = "".join(lines.words("SYMMETRY", row)[:1])
        if symmetry not in ("x", "y", "xy"):
            raise lines.complaint("SYMMETRY", row, "the symmetry is x, y or xy")
    return symmetry


def _edges(lines: Lines, grid: Grid) -> tuple[Flags, dict[int, int]]:
    index, kind, portal = lines.table("EDGE").T
    row, x = np.divmod(index, grid.width + 1)
    lines.refuse("EDGE", (row < 0) | (row > 2 * grid.height), "the edge is off the board")
    # The format numbers the board's south and east rims, and the engine ignores them.
    used = ~_off_board(x, row // 2, grid)
    unknown = used & ((kind < OPEN) | (kind > PORTAL))
    lines.refuse("EDGE", unknown, "the kind is 0 (open), 1 (kelp) or 2 (portal)")
    is_portal = used & (kind == PORTAL)
    lines.refuse("EDGE", is_portal & (portal < 0), "a portal needs an id of 0 or more")
    edge = 2 * (row // 2 * grid.width + x) + row % 2
    kinds = np.zeros(2 * grid.tiles, np.int64)
    kinds[edge[used]] = kind[used]

    ends = defaultdict(list)
    for line in np.flatnonzero(is_portal).tolist():
        ends[int(portal[line])].append((line, int(edge[line])))
    return kinds == KELP, _pair(lines, list(ends.values()), kinds)


def _pair(lines: Lines, portals: list[list[tuple[int, int]]], kinds: Ints) -> dict[int, int]:
    partners: dict[int, int] = {}
    for ends in portals:
        if len(ends) != 2:
            raise lines.complaint("EDGE", ends[-1][0], f"a portal has 2 ends, not {len(ends)}")
        for (line, edge), (_, partner) in (ends, ends[::-1]):
            if edge % 2 != partner % 2:
                problem = "a portal's ends must both be horizontal or both be vertical"
                raise lines.complaint("EDGE", line, problem)
            if edge in partners or kinds[edge] != PORTAL:
                raise lines.complaint("EDGE", line, "another line uses this portal's edge")
            partners[edge] = partner
    return partners


def _dragons(lines: Lines, grid: Grid) -> tuple[Dragon, ...]:
    if lines.count("DRAGON") > (most := grid.tiles // 2):
        raise lines.complaint("DRAGON", most, f"the board has room for at most {most:,} dragons")
    dragons: list[Dragon] = []
    for row in range(lines.count("DRAGON")):
        team, length = lines.numbers("DRAGON", row, 2).tolist()
        if team not in (0, 1) or (dragons and dragons[-1].team == team):
            raise lines.complaint("DRAGON", row, "dragons take turns between teams 0 and 1")
        if not 2 <= length <= len(lines.words("DRAGON", row)) // 2 - 1:
            problem = "a dragon has a length of 2 or more, and an x y for each segment"
            raise lines.complaint("DRAGON", row, problem)
        x, y = lines.numbers("DRAGON", row, 2 + 2 * length)[2:].reshape(-1, 2).T
        if _off_board(x, y, grid).any():
            raise lines.complaint("DRAGON", row, "a segment is off the board")
        dragons.append(Dragon(team, tuple((y * grid.width + x).tolist())))
    return tuple(dragons)


def _check_bodies(lines: Lines, board: Board) -> None:
    taken: set[int] = set()
    for row, dragon in enumerate(board.dragons):
        for cell in dragon.body:
            if cell in taken:
                problem = f"two segments lie on {board.grid.point(cell)}"
                raise lines.complaint("DRAGON", row, problem)
            taken.add(cell)
        for ahead, behind in pairwise(dragon.body):
            if ahead not in board.steps[:, behind].tolist():
                problem = f"{board.grid.point(behind)} is not one step from the segment before it"
                raise lines.complaint("DRAGON", row, problem)
