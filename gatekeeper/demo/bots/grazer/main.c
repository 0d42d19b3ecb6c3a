/* The grazer eats what lies straight ahead or to its sides, and leaves other dragons alone. */
#include "sparring.h"

enum { PEARL = 30 };

static int appetite(UnswbcController const* dragon, UnswbcDirection direction) {
    int value = safety(dragon, direction);
    UnswbcTile const* tile = here(dragon);
    for (int steps = 1; is_free(tile = beyond(dragon, tile, direction)); steps++) {
        if (tile->has_pearl)
            return value + PEARL / steps;
        if (steps == UNSWBC_VISION_RADIUS)
            break;
    }
    return value;
}

int main(void) {
    play(appetite);
}
