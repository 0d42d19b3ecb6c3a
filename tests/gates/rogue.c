/* A clean little bot, with a switch for each misdeed. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SPLITS 1
#define WANDER 15
#define CRASHES_ON_ITS_THIRD_TURN 0
#define HAS_A_HOT_TURN 0
#define CHOKES_WHEN_NEWBORN 0
#define LEAKS 0
#define STUTTERS_NEAR_PORTALS 0
#define SPLITS_TOO_SMALL 0
#define FORGETS_TO_ACT 0
#define SAYS_FEED 0
#define INDICATES_FEED 0
#define STARTS_SLOWLY 0
#define BURN 0
#define BURN_ALLOWED 1
#define FALLS_BACK 1
#define SAYS_FALLBACK 1

static int id, round_number, length, units, inbox, blocked[4], near_portal;
static void *volatile kept;

static char *line(void) {
    static char text[512];
    if (!fgets(text, sizeof text, stdin)) exit(0);
    return text;
}

static int after(const char *label) {
    char *text;
    while (strncmp(text = line(), label, strlen(label))) {}
    return atoi(text + strlen(label));
}

static void look(void) {
    static const int ahead[4] = {17, 25, 31, 23}, edge_ahead[4] = {24, 84, 31, 83};
    int xs[49], ys[49], edge = 0;
    round_number = after("ROUND"), length = after("LENGTH"), units = after("UNIT_COUNT");
    inbox = after("NUM_MSGS");
    for (int i = 0; i < inbox; i++) line();
    for (int i = 0; i < 49; i++) {
        char *text = line();
        if (*text == 'E') text = line();
        xs[i] = strtol(text, &text, 10), ys[i] = atoi(text);
    }
    memset(blocked, near_portal = 0, sizeof blocked);
    for (int parts = after("DRAGON_BODIES"); parts > 0; parts--) {
        char *text = strchr(line() + 2, ' ');
        int x = strtol(text, &text, 10), y = atoi(text);
        for (int d = 0; d < 4; d++) blocked[d] |= xs[ahead[d]] == x && ys[ahead[d]] == y;
    }
    while (edge < 112)
        for (char *word = strtok(line(), " \n"); word; word = strtok(NULL, " \n"), edge++) {
            near_portal |= *word != '.' && *word != 'w';
            for (int d = 0; d < 4; d++) blocked[d] |= edge == edge_ahead[d] && *word != '.';
        }
}

static long long points(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void burn(long long millions) {
    for (long long until = points() + millions * 1000000; points() < until;)
        for (volatile int spin = 0; spin < 1000; spin++) {}
}

static void act(int turn) {
    int best = 0, best_value = -1;
    for (int d = 0; d < 4; d++) {
        int value = (rand() & WANDER) + 100 * !blocked[d];
        if (value > best_value) best = d, best_value = value;
    }
    if (CRASHES_ON_ITS_THIRD_TURN && turn == 3) fputs("third time unlucky\n", stderr), abort();
    if (HAS_A_HOT_TURN && id == 1 && round_number == 5) fputs("thinking\n", stderr), burn(91);
    if (CHOKES_WHEN_NEWBORN && turn == 1 && round_number > 0 && inbox >= 512) burn(200);
    if (LEAKS) kept = malloc(400 << 10);
    if (STUTTERS_NEAR_PORTALS && near_portal) puts("MOVE THROUGH");
    if (BURN && BURN_ALLOWED && round_number % 30 == 2) {
        burn(FALLS_BACK ? 93 : 200);
        if (SAYS_FALLBACK) puts("LOG fb95");
    }
    if (FORGETS_TO_ACT && round_number == 4) {
        fputs("nothing to do\n", stderr);
        if (SAYS_FEED) puts("LOG feed the queen");
    } else if (SPLITS_TOO_SMALL && round_number == 3) {
        if (INDICATES_FEED && id < INDICATES_FEED) puts("INDICATOR feed the queen");
        puts("SPLIT 1");
    } else if (SPLITS && length >= 6 && units < 3 && round_number > 0) puts("SPLIT 3");
    else printf("MOVE %c\n", "NESW"[best]);
}

int main(void) {
    setvbuf(stdout, NULL, _IOFBF, 1024);
    for (volatile int spin = 0; spin < STARTS_SLOWLY; spin++) {}
    srand(id = after("ID"));
    for (int turn = 1;; turn++) {
        look();
        act(turn);
        puts("PROTOCOL 3\nENDTURN");
        fflush(stdout);
    }
}
