/* Sends four random rays a turn. In the end it gives no action, which ends the game. */
#include "circling.h"

#include <unistd.h>

#define ROUNDS 60

int main(void) {
    int rounds = 0;
    buffer_output();
    while (next_turn()) {
        /* Against a lone flooder, the bot is given time to grow and split. */
        if (!rounds) rounds = team_size > 1 ? ROUNDS : 3 * ROUNDS;
        unsigned long long values[4];
        getentropy(values, sizeof values);
        /* A dragon on the older protocol hears only values that fit in 32 bits. */
        for (int ray = 0; ray < 4; ray++)
            printf("SONAR %c %llu\n", "NESW"[ray], values[ray] >> (round_number % 2 ? 0 : 32));
        if (round_number < rounds) turn_right();
        end_turn();
    }
}
