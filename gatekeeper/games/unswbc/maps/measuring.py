"""What can be observed of a map, and the classes that follow from it."""

from typing import SupportsFloat

import numpy as np

from gatekeeper.games.maps import Bounds, ClassRules, GameMap
from gatekeeper.games.unswbc.maps.board import distances
from gatekeeper.games.unswbc.maps.parsing import parse


def features(game_map: GameMap) -> dict[str, float]:
    board = parse(game_map.text)
    grid = board.grid
    first, second = board.heads(0), board.heads(1)
    from_first = distances(board.steps, first)
    reachable = np.isfinite(from_first) | np.isfinite(distances(board.steps, second))
    on_foot = np.isfinite(distances(board.steps_without_portals, first + second))
    room = int(reachable.sum())
    walls = (board.steps[:, reachable] == np.flatnonzero(reachable)).mean()
    portals = len(board.portals) // 2
    measured: dict[str, SupportsFloat] = {
        "width": grid.width,
        "height": grid.height,
        "tiles": grid.tiles,
        "reachable": room,
        "kelp_share": walls,
        "portals": portals,
        "portals_per_100_tiles": 100 * portals / room,
        "behind_portals": 1 - on_foot.sum() / room,
        "beds": np.isfinite(board.mean_gaps[reachable]).sum(),
        "fast_beds": board.fast_beds[reachable].sum(),
        "supply": 100 * (1 / board.mean_gaps[reachable]).sum() / room,
        "contact": min(from_first[second].min(), grid.tiles),
        "dragons": len(board.dragons),
        "start_length": sum(len(dragon.body) for dragon in board.dragons),
    }
    # Rounding keeps a map on one side of a class's bound, however the sums were added up.
    return {name: round(float(value), 3) for name, value in measured.items()}


def classes() -> ClassRules:
    return {
        "very_large": {"tiles": Bounds(min=3000)},
        "portal_maze": {"portals": Bounds(min=4), "kelp_share": Bounds(min=0.2)},
        "bed_rich": {"supply": Bounds(min=3)},
        "confined": {"reachable": Bounds(max=750)},
        "open": {},
    }
