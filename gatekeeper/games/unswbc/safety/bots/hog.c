/* Does all that the cpu gate must catch: a turn over the line, too much memory, a timeout. */
#include "circling.h"

#include <time.h>

/* With the charge for its reply, the hot turn comes to about 97M. */
enum { HOT_POINTS = 94000000, HOARD_BYTES = 42 << 20 };
enum { HOT_ROUND = 1, HOARDING_ROUND, ENDLESS_ROUND };

static void *volatile hoard;

/* The sandbox's clock counts a nanosecond for each point. */
static long long points(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(void) {
    buffer_output();
    while (next_turn()) {
        long long const until = points() + (round_number == HOT_ROUND ? HOT_POINTS : 0);
        while (points() < until || round_number == ENDLESS_ROUND)
            for (volatile int spin = 0; spin < 1000; spin++) {}
        if (round_number == HOARDING_ROUND) hoard = malloc(HOARD_BYTES);
        turn_right();
        end_turn();
    }
}
