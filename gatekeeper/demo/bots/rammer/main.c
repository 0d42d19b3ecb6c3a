/* The rammer's queen eats. Its other dragons run into enemy heads, which kills both. */
#include "sparring.h"

enum { PEARL = 20, CHASE = 40, RAM = 1000 };

static bool is_enemy_head(UnswbcController const* dragon, UnswbcTile const* tile) {
    return tile && !is_free(tile) && tile->entity.is_head &&
           tile->entity.team != unswbc_team(dragon);
}

static int aggression(UnswbcController const* dragon, UnswbcDirection direction) {
    bool const is_queen = unswbc_id(dragon) < 2;
    UnswbcTile const* next = beyond(dragon, here(dragon), direction);
    if (!is_queen && is_enemy_head(dragon, next))
        return RAM;

    int value = safety(dragon, direction) + PEARL * unswbc_has_pearl(next);
    if (!is_queen && is_free(next))
        for (int i = 0; i < 4; i++)
            value += CHASE * is_enemy_head(dragon, beyond(dragon, next, UNSWBC_DIRECTIONS[i]));
    return value;
}

int main(void) {
    play(aggression);
}
