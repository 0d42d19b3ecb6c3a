/* What the sparring bots share: the turn loop, early splits, and not walking into things. */
#pragma once

#include "helper.h"

#include <stdlib.h>

enum { MAX_DRAGONS = 2, SPLIT_LENGTH = 6, CHILD_LENGTH = 3, LAST_SPLIT_ROUND = 60 };
enum { FATAL = -1000000, DEAD_END = -500, PORTAL = -200 };

/* How much a bot likes a step in this direction. */
typedef int Taste(UnswbcController const* dragon, UnswbcDirection direction);

static UnswbcTile const* here(UnswbcController const* dragon) {
    return unswbc_tile(dragon, unswbc_position(dragon));
}

/* The tile across an open edge, or null. */
static UnswbcTile const* beyond(UnswbcController const* dragon, UnswbcTile const* from,
                                UnswbcDirection direction) {
    UnswbcEdge const* edge = unswbc_edge(from, direction);
    if (!unswbc_passable(edge) || unswbc_is_portal(edge))
        return NULL;
    return unswbc_tile(dragon, unswbc_add(from->position, direction));
}

static bool is_free(UnswbcTile const* tile) {
    return tile && tile->entity.type != UNSWBC_ENTITY_DRAGON;
}

/* 0 for a step that looks safe, and less for one that does not. */
static int safety(UnswbcController const* dragon, UnswbcDirection direction) {
    if (direction == unswbc_opposite(unswbc_facing(dragon)))
        return FATAL;
    if (unswbc_is_portal(unswbc_edge(here(dragon), direction)))
        return PORTAL;
    UnswbcTile const* next = beyond(dragon, here(dragon), direction);
    if (!is_free(next))
        return FATAL;
    for (int i = 0; i < 4; i++)
        if (is_free(beyond(dragon, next, UNSWBC_DIRECTIONS[i])))
            return 0;
    return DEAD_END;
}

static UnswbcDirection best_step(UnswbcController const* dragon, Taste* taste) {
    UnswbcDirection best = unswbc_facing(dragon);
    int best_value = FATAL;
    for (int i = 0; i < 4; i++) {
        int const value = taste(dragon, UNSWBC_DIRECTIONS[i]) + rand() % 5;
        if (value > best_value) {
            best = UNSWBC_DIRECTIONS[i];
            best_value = value;
        }
    }
    return best;
}

static bool should_split(UnswbcController const* dragon, int round) {
    return round <= LAST_SPLIT_ROUND && unswbc_unit_count(dragon) < MAX_DRAGONS &&
           unswbc_length(dragon) >= SPLIT_LENGTH && unswbc_can_split(dragon, CHILD_LENGTH);
}

static void play(Taste* taste) {
    UnswbcController* dragon;
    UnswbcGame* game;
    unswbc_init(&dragon, &game);
    srand(unswbc_id(dragon));
    while (unswbc_update(dragon, game)) {
        if (should_split(dragon, unswbc_round(game)))
            unswbc_split(dragon, CHILD_LENGTH);
        else
            unswbc_move(best_step(dragon, taste));
        unswbc_end_turn();
    }
}
