/* What the flooder and the hog share: a dragon that circles a 2x2 square by turning right. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int round_number, team_size;
static char facing;

/* Reads as far as it needs. The rest of a turn's text is skipped on the way to the next. */
static int next_turn(void) {
    char line[256];
    while (fgets(line, sizeof line, stdin)) {
        if (!strncmp(line, "ROUND ", 6)) round_number = atoi(line + 6);
        if (!strncmp(line, "DIR ", 4)) facing = line[4];
        if (!strncmp(line, "UNIT_COUNT ", 11)) return team_size = atoi(line + 11);
    }
    return 0;
}

/* Each write is charged, so a turn has only one. */
static void buffer_output(void) {
    static char buffer[1024];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
}

static void turn_right(void) { printf("MOVE %c\n", strchr("NESWN", facing)[1]); }

static void end_turn(void) {
    puts("PROTOCOL 3\nENDTURN");
    fflush(stdout);
}
