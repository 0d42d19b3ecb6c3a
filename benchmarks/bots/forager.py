"""Eats, splits and avoids what it sees."""

import random

import helper
from helper import Direction, EdgeType

UNITS = 16


def open_steps(dragon, position):
    for direction in Direction.get_direction_list():
        ahead = dragon.get_tile(position.add_dir(direction))
        edge = dragon.get_tile(position).get_edge(direction)
        if edge.get_edge_type() == EdgeType.EMPTY and not ahead.get_dragon():
            yield direction, ahead


def worth(dragon, tile):
    beyond = [ahead for _, ahead in open_steps(dragon, tile.get_position())]
    pearls = 3 * tile.has_pearl() + sum(ahead.has_pearl() for ahead in beyond)
    return 2 * min(len(beyond), 2) + pearls + random.random()


dragon, game = helper.init()
while helper.update(dragon, game):
    steps = list(open_steps(dragon, dragon.get_position()))
    if dragon.get_unit_count() < UNITS and dragon.get_length() >= 5:
        dragon.do_split(2)
    elif steps:
        dragon.make_move(max(steps, key=lambda step: worth(dragon, step[1]))[0])
    else:
        dragon.make_move(Direction.NORTH)
    helper.end_turn()
