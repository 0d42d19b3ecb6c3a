/* Sends four random rays a turn. In the end it gives no action, which ends the game. */
#include "circling.h"

#include <unistd.h>

enum { ROUNDS_IN_COMPANY = 60, ROUNDS_ALONE = 200 };

int main(void) {
    int rounds = 0;
    buffer_output();
    while (next_turn()) {
        if (!rounds) rounds = team_size > 1 ? ROUNDS_IN_COMPANY : ROUNDS_ALONE;
        unsigned long long values[4];
        getentropy(values, sizeof values);
        /* A dragon on the older protocol hears only values that fit in 32 bits. */
        for (int ray = 0; ray < 4; ray++)
            printf("SONAR %c %llu\n", "NESW"[ray], values[ray] >> (round_number % 2 ? 0 : 32));
        if (round_number < rounds) turn_right();
        end_turn();
    }
}
