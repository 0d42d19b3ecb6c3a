"""The forager heads for the nearest pearl and splits early in the game."""

import random

import helper
import params
from helper import Controller, Direction, EdgeType, Position, Tile

DIRECTIONS = Direction.get_direction_list()
OUT_OF_SIGHT = 2 * helper.Constants.VISION_RADIUS + 2
FATAL = -1_000_000


def step(dragon: Controller, tile: Tile, direction: Direction) -> Tile | None:
    """The empty tile that a plain step leads to."""
    if tile.get_edge(direction).get_edge_type() != EdgeType.EMPTY:
        return None
    ahead = dragon.get_tile(tile.position.add_dir(direction))
    return ahead if ahead and not ahead.get_dragon() else None


def is_dead_end(dragon: Controller, tile: Tile) -> bool:
    return not any(step(dragon, tile, way) or tile.get_edge(way).is_portal() for way in DIRECTIONS)


def distance(a: Position, b: Position) -> int:
    """Steps on an empty board, which wraps at its edges."""
    across, down = abs(a.x - b.x), abs(a.y - b.y)
    return min(across, helper.game.width - across) + min(down, helper.game.height - down)


def worth(dragon: Controller, direction: Direction, pearls: list[Position]) -> int:
    here = dragon.get_tile(dragon.get_position())
    if here.get_edge(direction).is_portal() and direction != dragon.get_dir().get_opposite():
        return -params.PORTAL_COST
    ahead = step(dragon, here, direction)
    if ahead is None:
        return FATAL

    to_pearl = min((distance(ahead.position, pearl) for pearl in pearls), default=OUT_OF_SIGHT)
    value = random.randint(0, params.WANDER) - params.PEARL_PULL * to_pearl
    if is_dead_end(dragon, ahead):
        value -= params.DEAD_END_COST
    return value


def best_step(dragon: Controller) -> Direction:
    pearls = [tile.position for tile in dragon.get_tiles() if tile.has_pearl()]
    return max(DIRECTIONS, key=lambda direction: worth(dragon, direction, pearls))


def should_split(dragon: Controller, round_number: int) -> bool:
    return (
        params.SPLIT
        and round_number <= params.LAST_SPLIT_ROUND
        and dragon.get_unit_count() < params.MAX_DRAGONS
        and dragon.get_length() >= params.SPLIT_LENGTH
        and dragon.can_split(params.CHILD_LENGTH)
    )


def main() -> None:
    dragon, game = helper.init()
    random.seed(dragon.get_id())
    while helper.update(dragon, game):
        if should_split(dragon, game.get_round_num()):
            dragon.do_split(params.CHILD_LENGTH)
        else:
            dragon.make_move(best_step(dragon))
        helper.end_turn()


if __name__ == "__main__":
    main()
