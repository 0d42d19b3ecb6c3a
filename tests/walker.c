/* A bot for tests: it builds in a second and its games take milliseconds. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "params.h"

static char word[32];
static int pearl[49], taken[49], xs[49], ys[49];
static char north_wall[56], west_wall[56];

static const char *next(void) {
    int size = 0, c;
    while ((c = getchar_unlocked()) == ' ' || c == '\n') {}
    if (c == EOF) exit(0);
    do word[size++] = c; while ((c = getchar_unlocked()) != ' ' && c != '\n');
    word[size] = 0;
    return word;
}

static int number(void) { return atoi(next()); }

static int labelled(const char *label) {
    while (strcmp(next(), label)) {}
    return number();
}

static void look(void) {
    for (int messages = labelled("NUM_MSGS"); messages > 0; messages--) next();
    for (int i = 0; i < 49; i++) {
        xs[i] = number(), ys[i] = number(), pearl[i] = number(), number();
        taken[i] = 0;
    }
    for (int parts = labelled("DRAGON_BODIES"); parts > 0; parts--) {
        next(), next();
        int x = number(), y = number();
        next(), next();
        for (int i = 0; i < 49; i++) taken[i] |= xs[i] == x && ys[i] == y;
    }
    for (int i = 0; i < 56; i++) north_wall[i] = *next() == 'w';
    for (int i = 0; i < 56; i++) west_wall[i] = *next() == 'w';
}

int main(void) {
    static const int ahead[4] = {17, 25, 31, 23};
    unsigned luck;
    getentropy(&luck, sizeof luck);
    setvbuf(stdout, NULL, _IOFBF, 1024);
    for (;;) {
        int round = labelled("ROUND"), best = 0, best_value = -1;
        look();
        const int walls[4] = {north_wall[24], west_wall[28], north_wall[31], west_wall[27]};
        for (int d = 0; d < 4; d++) {
            luck = luck * 1664525 + 1013904223;
            int value = luck >> 28;
            if (!walls[d] && !taken[ahead[d]]) value += CAUTION;
#if AVOID_TRAPS || HUNGRY
            for (int e = 0; e < 4; e++) value += 16 * !taken[ahead[d] + ahead[e] - 24];
#endif
#if HUNGRY
            value += 20 * pearl[ahead[d]];
#endif
            if (value > best_value) best = d, best_value = value;
        }
#if CRASH_IN_ROUND
        if (round == CRASH_IN_ROUND) fputs("giving up\n", stderr), abort();
#endif
        if (round == 3) puts("LOG third 7");
        printf("MOVE %c\nENDTURN\n", "NESW"[best]);
        fflush(stdout);
    }
}
