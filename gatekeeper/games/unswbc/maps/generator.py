"""Fair maps from a seed. All arithmetic is on integers, so a seed gives one text everywhere."""

from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np

from gatekeeper.errors import BadInput
from gatekeeper.games.maps import GameMap, classify
from gatekeeper.games.unswbc.maps.board import Board, Grid, distances
from gatekeeper.games.unswbc.maps.draft import Dice, Draft
from gatekeeper.games.unswbc.maps.measuring import classes, features
from gatekeeper.games.unswbc.maps.parsing import parse
from gatekeeper.wording import unknown

Span = tuple[int, int]
"""The least and the most, from which the dice choose."""

MIN_CONTACT = 4
MIN_EXITS = 2


@dataclass(frozen=True)
class Family:
    map_class: str
    long_side: Span
    short_side: Span
    kelp_percent: Span = (0, 0)
    """The percentage of all edges that are kelp, in straight walls."""
    room_side: Span | None = None
    """Divides the board into walled rooms, with a door in each wall."""
    portal_pairs: Span = (0, 0)
    supply: Span = (30, 150)
    """Pearls in 100 rounds on 100 tiles."""
    dragons: Span = (2, 4)
    """The number of dragons of each team."""
    rim_percent: int = 50
    """The chance of kelp all round, so that the board does not wrap."""


FAMILIES = {
    "confined": Family("confined", (16, 26), (14, 24), (5, 18), supply=(60, 220), dragons=(2, 3)),
    "open": Family("open", (32, 48), (26, 40), (0, 8), portal_pairs=(0, 1)),
    "portal_maze": Family("portal_maze", (24, 44), (18, 30), (24, 32), portal_pairs=(2, 6)),
    "bed_rich": Family("bed_rich", (20, 40), (16, 30), (0, 12), supply=(330, 550), dragons=(3, 6)),
    "very_large": Family(
        "very_large", (56, 64), (56, 64), (0, 12), None, (0, 4), (20, 80), dragons=(4, 9)
    ),
    "tiny": Family("confined", (10, 13), (10, 12), (0, 8), supply=(120, 260), dragons=(1, 2)),
    "long_thin": Family("confined", (48, 64), (10, 11), (0, 10), rim_percent=100),
    "closed_rooms": Family("confined", (18, 30), (16, 24), room_side=(4, 7), rim_percent=100),
    "portal_heavy": Family("portal_maze", (20, 36), (16, 28), (24, 30), portal_pairs=(10, 20)),
}


def families() -> tuple[str, ...]:
    return tuple(FAMILIES)


def generate(family: str, seed: int) -> GameMap:
    if family not in FAMILIES:
        raise BadInput(unknown("map family", family, FAMILIES))
    name, recipe = f"{family}-{seed}", FAMILIES[family]
    attempts = (_attempt(name, recipe, Dice(f"{name}/{attempt}")) for attempt in count())
    return next(game_map for game_map in attempts if game_map is not None)


def _attempt(name: str, family: Family, dice: Dice) -> GameMap | None:
    sides = dice.shuffled([dice.roll(*family.long_side), dice.roll(*family.short_side)])
    draft = Draft(Grid(*sides), dice.choose(["x", "y", "xy"]))
    rim = _rim(draft.grid) if dice.roll(1, 100) <= family.rim_percent else set()
    draft.kelp |= rim
    if family.room_side:
        _add_rooms(draft, dice, dice.roll(*family.room_side))
    _add_walls(draft, dice, dice.roll(*family.kelp_percent))
    _open_up(draft, dice, rim)
    _add_portals(draft, dice, dice.roll(*family.portal_pairs))
    _add_beds(draft, dice, dice.roll(*family.supply))
    if not _add_dragons(draft, dice, dice.roll(*family.dragons)):
        return None
    game_map = GameMap(name=name, text=draft.text(name))
    measured = features(game_map)
    fits = classify(measured, classes()) == family.map_class and measured["contact"] >= MIN_CONTACT
    return game_map if fits and _is_connected(parse(game_map.text)) else None


def _is_connected(board: Board) -> bool:
    return bool(np.isfinite(distances(board.steps, [0])).all())


def _rim(grid: Grid) -> set[int]:
    north = {2 * grid.cell(x, 0) for x in range(grid.width)}
    return north | {2 * grid.cell(0, y) + 1 for y in range(grid.height)}


def _add_walls(draft: Draft, dice: Dice, percent: int) -> None:
    grid = draft.grid
    while 100 * len(draft.kelp) < percent * 2 * grid.tiles:
        x, y = grid.point(dice.roll(0, grid.tiles - 1))
        upright = dice.roll(0, 1)
        for along in range(dice.roll(2, 8)):
            cell = grid.cell(x, y + along) if upright else grid.cell(x + along, y)
            draft.add_kelp(2 * cell + upright)


def _add_rooms(draft: Draft, dice: Dice, side: int) -> None:
    grid = draft.grid
    columns, rows = _cuts(grid.width, side), _cuts(grid.height, side)
    walls = [
        [2 * grid.cell(x, y) + 1 for y in range(top, bottom)]
        for x in columns[1:-1]
        for top, bottom in pairwise(rows)
    ] + [
        [2 * grid.cell(x, y) for x in range(left, right)]
        for y in rows[1:-1]
        for left, right in pairwise(columns)
    ]
    for wall in walls:
        draft.kelp.update(wall)
    for wall in walls:
        # Its image's door may have opened it already.
        if draft.kelp.issuperset(wall):
            draft.remove_kelp(dice.choose(wall))


def _cuts(length: int, side: int) -> list[int]:
    """Where the walls stand along one axis, alike from both ends."""
    half = range(0, (length - side) // 2 + 1, side)
    return sorted({*half, *(length - cut for cut in half)})


def _open_up(draft: Draft, dice: Dice, rim: set[int]) -> None:
    """Breaks walls until no tile is cut off or is a dead end, since a dragon cannot turn round."""
    walls: list[list[int]] = [[] for _ in range(draft.grid.tiles)]
    for edge in sorted(draft.kelp):
        for cell in draft.sides[edge]:
            walls[cell].append(edge)
    for edges in walls:
        while len(standing := [edge for edge in edges if edge in draft.kelp]) > 4 - MIN_EXITS:
            draft.remove_kelp(dice.choose([edge for edge in standing if edge not in rim]))
    while not (joined := np.isfinite(distances(draft.board().steps, [0]))).all():
        border = np.flatnonzero(joined[draft.grid.sides].sum(axis=1) == 1).tolist()
        draft.remove_kelp(dice.choose([edge for edge in border if edge not in rim]))


def _add_portals(draft: Draft, dice: Dice, pairs: int) -> None:
    while pairs:
        upright = dice.roll(0, 1)
        one, other = (2 * dice.roll(0, draft.grid.tiles - 1) + upright for _ in range(2))
        pairs -= draft.add_portal(one, other)


def _add_beds(draft: Draft, dice: Dice, supply: int) -> None:
    """A few fast beds to race for, then slower ones until the board has its supply."""
    wanted = 100 * supply * draft.grid.tiles  # In pearls a million rounds.
    fast = dice.roll(1, 3)
    slowest = dice.choose([30, 80, 200]) * 100 // max(100, supply)
    for cell in dice.shuffled([cell for cell, image in enumerate(draft.image) if cell < image]):
        if wanted <= 0:
            return
        most = dice.roll(10, 25) if len(draft.beds) < 2 * fast else dice.roll(slowest // 2, slowest)
        least = dice.roll(1, max(1, most // 2))
        draft.add_bed(cell, least, most)
        wanted -= 2 * 2_000_000 // (least + most)


def _add_dragons(draft: Draft, dice: Dice, wanted: int) -> bool:
    """Straight dragons, each with two free tiles ahead of it that no other dragon needs."""
    steps = draft.board().steps_without_portals.tolist()
    taken: set[int] = set()
    for _ in range(50 * wanted):
        lane, backward = [dice.roll(0, draft.grid.tiles - 1)], steps[dice.roll(0, 3)]
        for _ in range(dice.roll(3, 4) + 1):
            lane.append(backward[lane[-1]])
        needed = {*lane, *(draft.image[cell] for cell in lane)}
        if len(needed) == 2 * len(lane) and not needed & taken:
            taken |= needed
            draft.add_dragons(lane[2:])
            if len(draft.dragons) == 2 * wanted:
                return True
    return False
