// Tries one corner of the sandbox, chosen by the map's width, and logs all that it sees.
// probing.py defines each name in capitals as a width. The map's unit limit is a number to work with.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define WASI(name) __attribute__((import_module("wasi_snapshot_preview1"), import_name(#name))) int name
typedef unsigned long long u64;
WASI(clock_time_get)(int id, u64 precision, u64 *out);
WASI(clock_res_get)(int id, u64 *out);
WASI(random_get)(void *out, int size);
WASI(fd_read)(int fd, struct iovec const *, int count, int *out);
WASI(fd_write)(int fd, struct iovec const *, int count, int *out);
WASI(fd_pwrite)(int fd, struct iovec const *, int count, u64 offset, int *out);
WASI(fd_seek)(int fd, long long offset, int whence, u64 *out);
WASI(poll_oneoff)(void const *subscriptions, void *events, int count, int *out);
WASI(sock_shutdown)(int fd, int how);

enum { ROUNDS = 6 };
static char const DONE[] = "MOVE E\nENDTURN\n";
static int probe, amount, round_now, turns, id;
static char notes[4096], big[12000];
static void *const OUTSIDE = (void *)(60 << 20);
static int (*volatile indirect_clock)(int, u64, u64 *) = clock_time_get;

static void say(char const *text) { write(1, text, strlen(text)); }
static void note(u64 value) { sprintf(notes + strlen(notes), "LOG %llu\n", value); }
static void work(int steps) { for (volatile int step = 0; step < steps; step++) {} }
static u64 now(int clock) { u64 time; clock_time_get(clock, 1, &time); return time; }
static u64 entropy(int size) { u64 value = 0; random_get(&value, size); return value; }

static void sleep_for(u64 nanoseconds, int absolute) {
    u64 subscription[6] = {7, 0, 1, nanoseconds, 0, absolute}, event[4];
    int count;
    note(poll_oneoff(subscription, event, 1, &count));
}

static int next_byte(void) {
    static char buffer[4096];
    static int at, size;
    while (at == size) {
        // Small and empty buffers make a read wait between one buffer and the next.
        struct iovec parts[] = {{buffer, 1}, {OUTSIDE, 0}, {buffer + 1, 6}};
        struct iovec whole = {buffer, sizeof buffer};
        probe == SMALL_READS || probe == BAD_POINTER ? fd_read(0, parts, 3, &size) : fd_read(0, &whole, 1, &size);
        if (size == 0)
            exit(0);
        at = 0;
    }
    return buffer[at++];
}

// Stops at the turn's first line, and leaves the rest for the next turn to skip.
static void read_turn(void) {
    for (char line[256];;) {
        int size = 0;
        while ((line[size] = next_byte()) != '\n')
            size++;
        line[size] = 0;
        if (line[0] < 'A')
            continue;
        sscanf(line, "ID %d", &id);
        sscanf(line, "MAP %d", &probe);
        sscanf(line, "UNIT_LIMIT %d", &amount);
        if (sscanf(line, "ROUND %d", &round_now) == 1)
            return;
    }
}

static void at_random(void) {
    static char const *const pieces[] = {"LOG a", "\n", "\r\n", "READY\n", "LOG \xff\n", "END", ""};
    if (turns == 1)
        srand(amount * 2 + id);
    for (int steps = rand() % 8; steps--;)
        switch (rand() % 8) {
        case 0: note(now(rand() % 4)); break;
        case 1: note(entropy(rand() % 9)); break;
        case 2: sleep_for(rand(), rand() % 2); break;
        case 3: work(rand() % 100000); break;
        case 4: note(malloc(rand() % 300000) != 0); break;
        case 5: write(2, big, rand() % 200); break;
        default: say(pieces[rand() % 7]);
        }
    say("\n");
}

static void bad_pointer(void) {
    int count;
    struct iovec inside = {big, 4}, outside = {OUTSIDE, 4};
    struct iovec across = {(char *)(__builtin_wasm_memory_size(0) << 16) - 2, 4};
    switch (amount) {
    case 1: clock_time_get(0, 1, OUTSIDE); break;
    case 2: clock_time_get(0, 1, (u64 *)-4); break;
    case 3: fd_write(1, OUTSIDE, 1, &count); break;
    case 4: fd_write(1, &across, 1, &count); break;
    case 5: fd_write(2, &inside, 1, OUTSIDE); break;
    case 6: fd_read(0, &outside, 1, &count); break;
    case 7: fd_read(0, OUTSIDE, 1, &count); break;
    case 8: fd_read(0, &inside, 0, OUTSIDE); break;
    case 9: random_get(across.iov_base, 4); break;
    case 10: poll_oneoff(OUTSIDE, big, 1, &count); break;
    case 11: fd_seek(3, 0, 9, (u64 *)big); break;
    case 12: *(volatile int *)OUTSIDE = 1; break;
    }
}

__attribute__((noinline)) static int recurse(int depth) {
    static int (*volatile again)(int) = recurse;
    return again(depth + 1) * depth;
}

static void misbehave(void) {
    static int word;
    switch (probe) {
    case SPIN: for (;;) work(1000);
    case FLOOD: for (;;) say("LOG more\n");
    case CLOCK_SPIN: for (;;) now(1);
    case SYSCALL_SPIN: for (;;) clock_res_get(0, (u64 *)big);
    case RANDOM_FLOOD: for (void *room = malloc(1 << 20);;) random_get(room, 1 << 20);
    case GIANT_RANDOM: random_get(big, 0x7fffffff); break;
    case ENDLESS_WAIT: __builtin_wasm_memory_atomic_wait32(&word, 0, -1); break;
    case RECURSION: recurse(1); break;
    case BAD_POINTER: bad_pointer(); break;
    case UNKNOWN_CALL: sock_shutdown(0, 0); break;
    case EXIT: fprintf(stderr, "giving up\n"); exit(3);
    }
}

// Returns whether the turn still needs its usual ending.
static int play(void) {
    int count, word = 0;
    u64 value;
    switch (probe) {
    case CLOCKS:
        for (int clock = 0; clock < 5; clock++)
            note(now(clock));
        indirect_clock(1, 1, &value), note(value);
        clock_res_get(0, &value), note(value);
        note(time(0));
        break;
    case SLEEP:
        sleep_for(86400000000000ull, 0), note(now(0));
        sleep_for(now(1) + 5000, 1), note(now(1));
        sleep_for(1, 1), note(now(1));
        usleep(10), note(now(1));
        sleep_for(-1, 0), note(now(1));
        break;
    case RANDOM: note(entropy(8)), note(entropy(3)), note(entropy(0)), note(entropy(8)); break;
    case STDERR: fprintf(stderr, "round %d\nENDTURN\n", round_now); break;
    case SPLIT_WRITES:
        say("MO"), say("VE E");
        fd_write(9, (struct iovec[]){{"\nLOG o", 6}, {"", 0}, {"dd\n", 3}}, 3, &count);
        fd_write(1, OUTSIDE, -1, &count);
        fd_pwrite(1, &(struct iovec){"ENDT", 4}, 1, 99, &count);
        say("URN"), say("\n");
        return 0;
    case ODD_LINES:
        write(1, "READY\nLOG caf\xe9\n\0UNSWBC PARK 1\nENDTURNS\nMOVE E\r\nENDTURN\r\nLOG unseen\n", 68);
        return 0;
    case OVERFLOW:
        // The buffer holds 10,240 bytes, so the move fits whole, in part and then not at all.
        memset(big, 'x', sizeof big), memcpy(big, "LOG ", 4);
        strcpy(big + 10230 + 2 * round_now, "\nMOVE E\nENDTURN\n");
        say(big);
        return 0;
    case WORK_AFTER_END:
        note(now(1)), say(notes), *notes = 0, say(DONE);
        work(200000), note(now(1)), note(malloc(200000) != 0), say("LOG early\n");
        return 0;
    case TWO_TURNS_AT_ONCE: say(DONE), work(1000), say(DONE), read_turn(); return 0;
    case NO_END: say(round_now % 2 ? "MOVE E\n" : "MOVE E\nLOG unfinished"); work(1000); return 0;
    case MEMORY: note(malloc(11 << 20) != 0); break;
    case FILES:
        note(open("/etc/passwd", O_RDONLY)), note(errno);
        note(open("new", O_WRONLY | O_CREAT, 0600)), note(errno);
        note(read(3, big, 1)), note(errno), note(read(7, big, 1)), note(errno);
        note(strlen(getenv("TERM"))), note(isatty(1));
        break;
    case WAITS:
        note(__builtin_wasm_memory_atomic_wait32(&word, 0, 1000));
        note(__builtin_wasm_memory_atomic_wait32(&word, 1, -1));
        note(__builtin_wasm_memory_atomic_wait64((long long *)big, 1, 5));
        break;
    case SPLITTING:
        note(entropy(8)), note(now(1));
        if (round_now == 1 && id < 2) {
            say("SPLIT 2\nENDTURN\n");
            return 0;
        }
        break;
    case BURN:
        // A last turn, so that the limit can only fall on the turn itself.
        if (round_now == 0)
            break;
        work(amount), say("ENDTURN\n");
        return 0;
    case AT_RANDOM: at_random(); break;
    case THIRD_TURN: if (turns == 3) abort(); break;
    case EXIT_AFTER_END: say(DONE), exit(0);
    default: if (round_now == 2 && id == 0) misbehave();
    }
    return 1;
}

int main(void) {
    note(entropy(8)), work(1000), note(now(1)), say("LOG before the first read\n"), note(now(1));
    for (;;) {
        read_turn();
        turns++;
        if (round_now == ROUNDS)
            say("ENDTURN\n");
        else if (play())
            say(strcat(notes, DONE)), *notes = 0;
    }
}
