"""A game's course in three numbers a round, and its map as shapes."""

from collections.abc import Iterable

import numpy as np

from gatekeeper.games.play import SIDES, Side
from gatekeeper.games.protocol import Layer, Picture, Series
from gatekeeper.games.unswbc.kpis.tally import Tally
from gatekeeper.games.unswbc.maps.board import Grid
from gatekeeper.games.unswbc.maps.parsing import parse
from gatekeeper.games.unswbc.replay import decode
from gatekeeper.games.unswbc.replay.events import Kind

_UNPLOTTED = Kind.COUNTDOWN, Kind.ACTION, Kind.PING, Kind.LOG, Kind.INDICATOR, Kind.COMPLAINT


class BattlecodeViewer:
    advice = "Open a replay in VS Code, once `unswbc vscode` has installed the contest's viewer."

    def series(self, replay: bytes) -> dict[Side, Series]:
        tally = Tally(decode(replay, skipping=_UNPLOTTED))
        tables = {"Units": tally.units, "Pearls eaten": tally.pearls, "Length": tally.total_length}
        return {
            side: {name: table[team, : tally.played + 1].tolist() for name, table in tables.items()}
            for team, side in enumerate(SIDES)
        }

    def picture(self, map_text: str) -> Picture:
        board = parse(map_text)
        grid, slow = board.grid, np.isfinite(board.mean_gaps) & ~board.fast_beds
        layers = [
            Layer(
                name="pearl bed", role="resource", path=_squares(grid, np.flatnonzero(slow), 0.3)
            ),
            Layer(
                name="fast bed",
                role="rich",
                path=_squares(grid, np.flatnonzero(board.fast_beds), 0.6),
            ),
            Layer(name="kelp", role="wall", path=_edges(grid, np.flatnonzero(board.kelp))),
            Layer(name="portal", role="link", path=_edges(grid, board.portals)),
        ]
        for team, side in enumerate(SIDES):
            cells = [cell for each in board.dragons if each.team == team for cell in each.body]
            layers.append(Layer(name=f"side {side}", role=side, path=_squares(grid, cells, 0.9)))
        shown = tuple(layer for layer in layers if layer.path)
        return Picture(width=grid.width, height=grid.height, layers=shown)


def _squares(grid: Grid, cells: Iterable[int], size: float) -> str:
    margin = (1 - size) / 2
    corners = map(grid.point, cells)
    return "".join(f"M{x + margin:g} {y + margin:g}h{size}v{size}h-{size}z" for x, y in corners)


def _edges(grid: Grid, edges: Iterable[int]) -> str:
    return "".join("M{} {}{}1".format(*grid.point(edge // 2), "hv"[edge % 2]) for edge in edges)
