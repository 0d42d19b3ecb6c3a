"""A swarm as teams write them in Python: it floods what it can see, for room and for pearls."""

import random
from collections import deque

import helper
from helper import Direction, EdgeType

UNITS = 48
SPLIT_LENGTH = 6
LAST_ROUND = 500
MOST_TILES = 12


def open_steps(dragon, tile):
    for direction in Direction.get_direction_list():
        if tile.get_edge(direction).get_edge_type() == EdgeType.EMPTY:
            ahead = dragon.get_tile(tile.get_position().add_dir(direction))
            if ahead and not ahead.get_dragon():
                yield direction, ahead


def worth(dragon, first):
    steps, waiting, pull = {first.get_position(): 1}, deque([first]), 0
    while waiting and len(steps) < MOST_TILES:
        tile = waiting.popleft()
        far = steps[tile.get_position()]
        pull += 200 * tile.has_pearl() / far**2
        for _, ahead in open_steps(dragon, tile):
            if ahead.get_position() not in steps:
                steps[ahead.get_position()] = far + 1
                waiting.append(ahead)
    return 40 * min(len(steps), MOST_TILES) + pull + random.random()


dragon, game = helper.init()
while helper.update(dragon, game):
    steps = list(open_steps(dragon, dragon.get_tile(dragon.get_position())))
    if game.get_round_num() >= LAST_ROUND:
        dragon.output_log("done")
    elif dragon.get_unit_count() < UNITS and dragon.get_length() >= SPLIT_LENGTH:
        dragon.do_split(2)
    elif steps:
        dragon.make_move(max(steps, key=lambda step: worth(dragon, step[1]))[0])
    else:
        dragon.make_move(Direction.NORTH)
    helper.end_turn()
