"""A map as shapes, and a board as text."""

from collections.abc import Iterable

import numpy as np

from gatekeeper.games.unswbc.maps.board import Board, Grid
from gatekeeper.games.unswbc.view import State
from gatekeeper.games.watching import Layer, Picture, Tile

WINDOW = 37
"""On a wider map, only this many tiles across are shown around a marked dragon."""
QUEEN_HEADS = {"A": "Q", "B": "R"}
LEGEND = "A B heads, a b bodies, Q A's queen, R B's queen, * pearl, | - kelp, : ~ portal"


def picture(board: Board) -> Picture:
    grid, fast = board.grid, board.fast_beds
    slow = np.isfinite(board.mean_gaps) & ~fast
    layers = (
        Layer(name="pearl bed", role="resource", path=_squares(grid, np.flatnonzero(slow))),
        Layer(name="fast bed", role="rich", path=_squares(grid, np.flatnonzero(fast))),
        Layer(name="kelp", role="wall", path=_edges(grid, np.flatnonzero(board.kelp))),
        Layer(name="portal", role="link", path=_edges(grid, board.portals)),
    )
    return Picture(width=grid.width, height=grid.height, layers=[it for it in layers if it.path])


def _squares(grid: Grid, cells: Iterable[int]) -> str:
    return "".join("M{}.1 {}.1h.8v.8h-.8z".format(*grid.point(cell)) for cell in cells)


def _edges(grid: Grid, edges: Iterable[int]) -> str:
    return "".join("M{} {}{}1".format(*grid.point(edge // 2), "hv"[edge % 2]) for edge in edges)


def as_text(board: Board, state: State, marked: int | None, grave: Tile | None) -> str:
    """The board as text. Each tile follows its west side, and closed north sides get a line."""
    signs: dict[Tile, str] = dict.fromkeys(state.pearls, "*")
    centre, legend = grave, [LEGEND]
    for dragon in state.dragons:
        head = QUEEN_HEADS[dragon.team] if dragon.is_queen else dragon.team
        body = dragon.team.lower()
        if dragon.id == marked:
            head, body, centre = "@", "+", dragon.head
            legend.append(f"@ is the head of dragon {marked}, and + its body")
        signs |= dict.fromkeys(dragon.body, body) | {dragon.head: head}
    if grave:
        legend.append(f"Dragon {marked} died at {grave}")
    grid = board.grid
    xs, ys = map(_span, (grid.width, grid.height), centre or (None, None))
    if len(xs) * len(ys) < grid.tiles:
        legend.append(f"This is the part around it, of {grid.width} × {grid.height} tiles")

    def side(x: int, y: int, west: bool) -> str:
        edge = 2 * grid.cell(x, y) + west
        return ("-|" if board.kelp[edge] else "~:" if edge in board.portals else "  ")[west]

    def north_sides(y: int) -> list[str]:
        line = "".join(f" {side(x, y, west=False)}" for x in xs)
        return [f"    {line}"] * bool(line.strip())

    lines = ["    " + "".join("  " if x % 2 else f"{x:>2}" for x in xs)]
    for y in ys:
        row = "".join(side(x, y, west=True) + signs.get((x, y), ".") for x in xs)
        lines += [*north_sides(y), f"{y:>3} {row}{side(xs[-1] + 1, y, west=True)}"]
    return "\n".join(map(str.rstrip, [*lines, *north_sides(ys[-1] + 1), "", *legend]))


def _span(size: int, centre: int | None) -> list[int]:
    """The coordinates to show along one axis. The board wraps, and so does a window on it."""
    if centre is None or size <= WINDOW:
        return list(range(size))
    return [(centre - WINDOW // 2 + step) % size for step in range(WINDOW)]
