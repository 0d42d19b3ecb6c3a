// Links a bot to the kernel as in_wasmtime.py does, and runs the two on a stack of their own.
// Whatever needs the host goes back to library.py as a request. Nothing here knows a system call.
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "bot.h"
#include "kernel.h"
#include "plugs.h"

// From 0 up, a request is the number of one of the bot's imports.
enum { PAUSED = -1, RETURNED = -2, TRAPPED = -3, READ_FILE = -4 };

// An eighth of wasmtime's stack, so that no recursion goes on here that would have ended there.
#define STACK (64 << 10)
#define PAGE 65536
// Two 32-bit numbers add up to an address, so an access that is out of bounds lands in here too.
#define REACH ((8ull << 30) + PAGE)
#define RESERVED (PAGE + STACK + 2 * SPAN + REACH)

typedef struct {
    s64 arguments[MOST_ARGUMENTS], result, meter;
    u64 *size;
    u32 *exhausted;
    u8 *base, *mail;
} Shared;

// It lies between its stack and the bot's memory. So the bot's code finds its globals and its memory
// from one pointer.
typedef struct w2c_host {
    union { w2c_bot bot; u8 room[SPAN]; };
    wasm_rt_memory_t memory;
    Shared shared;
    w2c_kernel kernel;
    w2c_plugs plugs;
    ucontext_t inside, outside;
    int request;
} Process;
_Static_assert(offsetof(Process, memory) == SPAN && sizeof(Process) <= 2 * SPAN, "the layout");

static _Thread_local Process *running;

static s64 ask(Process *process, int request) {
    process->request = request;
    process->shared.meter = meter;
    swapcontext(&process->inside, &process->outside);
    meter = process->shared.meter;
    return process->shared.result;
}

void trap(wasm_rt_trap_t cause) { ask(running, TRAPPED); }

static void on_fault(int signal) {
    running->request = TRAPPED;
    setcontext(&running->outside);
}

wasm_rt_memory_t *w2c_host_memory(Process *process) { return &process->memory; }

void w2c_host_pause(Process *process) { ask(process, PAUSED); }

u32 w2c_host_read_file(Process *process, u32 fd, u32 vector, u32 count, u32 out) {
    memcpy(process->shared.arguments, (s64[]){(s32)fd, (s32)vector, (s32)count, (s32)out}, 4 * sizeof(s64));
    return ask(process, READ_FILE);
}

#include "imports.h"

static void run(void) {
    Process *process = running;
    wasm2c_plugs_instantiate(&process->plugs);
    wasm2c_bot_instantiate(&process->bot, process);
    wasm2c_kernel_instantiate(&process->kernel, &process->bot, process, &process->plugs);
    process->shared.exhausted = w2c_bot_exhausted(&process->bot);
    process->shared.mail = w2c_kernel_mailbox(&process->kernel)->data;
    ask(process, PAUSED);
    w2c_bot_start(&process->bot);
    ask(process, RETURNED);
}

#define EXPORTED __attribute__((visibility("default")))
#define PROCESS(at) ((Process *)((u8 *)(at) - offsetof(Process, shared)))

EXPORTED Shared *begin(u64 pages, u64 most_pages) {
    u8 *start = mmap(0, RESERVED, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED || mprotect(start + PAGE, STACK + 2 * SPAN + pages * PAGE, PROT_READ | PROT_WRITE))
        return 0;
    Process *process = (Process *)(start + PAGE + STACK);
    u8 *base = (u8 *)process + 2 * SPAN;
    process->memory = (wasm_rt_memory_t){base, base + REACH, PAGE, pages, most_pages, pages * PAGE};
    process->shared = (Shared){.size = &process->memory.size, .base = base};
    getcontext(&process->inside);
    process->inside.uc_stack = (stack_t){.ss_sp = start + PAGE, .ss_size = STACK};
    makecontext(&process->inside, run, 0);
    return &process->shared;
}

// The handler is ours only while the bot runs. wasmtime has given the thread a stack for it.
EXPORTED int resume(Shared *shared) {
    struct sigaction ours = {.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, theirs;
    Process *process = running = PROCESS(shared);
    sigaction(SIGSEGV, &ours, &theirs);
    swapcontext(&process->outside, &process->inside);
    sigaction(SIGSEGV, &theirs, 0);
    return process->request;
}

EXPORTED void end(Shared *shared) {
    Process *process = PROCESS(shared);
    if (shared->mail)
        wasm2c_kernel_free(&process->kernel);
    wasm2c_bot_free(&process->bot);
    wasm2c_plugs_free(&process->plugs);
    munmap((u8 *)process - STACK - PAGE, RESERVED);
}
