/* Runs a kernel's grid on the calling thread, a block at a time. Those of a cooperative launch take
 * turns, whenever all their threads wait and some of them for another block.
 *
 * A fiber runs one CUDA thread after another until one of them must wait, for its block or for its
 * warp; only then does the next fiber start. A kernel that never waits is therefore a plain loop on
 * one fiber. Nothing runs in step: each lane runs alone up to its next wait, and each warp up to
 * the next barrier, so that a missing __syncwarp or __syncthreads gives a wrong result. */
#define _GNU_SOURCE
#include "../kernel/image.h"
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_SIZE = 256 << 10, MAX_COPIES = 128 };

/* AddressSanitizer cannot follow a change of stacks, so the code that makes one is hidden. */
#define SWITCHES_STACKS __attribute__((noinline, no_sanitize("address", "undefined")))

typedef void *resume_point[5]; /* as __builtin_setjmp requires */

struct fiber {
    resume_point resume;
    bool has_stack;
    int copy_count;
    long open_group;
    struct copy {
        void *to;
        const void *from;
        unsigned bytes;
        long group;
    } copies[MAX_COPIES];
};

struct warp {
    int arrived;
    enum standin_warp_operation operation;
    struct fiber *waiting[STANDIN_WARP_SIZE];
    /* Two sets, because early lanes offer their next value before late ones have read the last. */
    unsigned long long offered[STANDIN_WARP_SIZE], exchanged[STANDIN_WARP_SIZE];
};

static struct block {
    struct fiber fibers[MAX_BLOCK_SIZE];
    struct warp warps[MAX_BLOCK_SIZE / STANDIN_WARP_SIZE];
    struct fiber *at_barrier[MAX_BLOCK_SIZE], *paused[MAX_BLOCK_SIZE];
    int at_barrier_count, paused_count, fibers_used;
    unsigned threads_started;
    char shared[MAX_SHARED_SPAN]; /* while another block has its turn */
} residents[MULTIPROCESSORS], *block;

static struct fiber *ready[MAX_BLOCK_SIZE];
static int ready_count;

static resume_point scheduler;
static struct fiber *running;
static struct standin_entry *kernel;
static const void *kernel_params;
static const char *warp_misuse; /* reported once a launch, not once a lane */

/* GCC forbids these two built-ins in one function. */
SWITCHES_STACKS static void jump_to(resume_point point)
{
    __builtin_longjmp(point, 1);
}

/* Unlike swapcontext, this makes no system call. */
SWITCHES_STACKS static void switch_stacks(resume_point from, resume_point to)
{
    if (__builtin_setjmp(from) == 0) {
        jump_to(to);
    }
}

static void wait_until_ready(void)
{
    struct standin_index thread = kernel->machine.thread;
    switch_stacks(running->resume, scheduler);
    kernel->machine.thread = thread;
}

/* Empties a list of waiting fibers. They run next, in the order in which they came. */
static void make_ready(struct fiber *const *waiting, int *count)
{
    while (*count > 0) {
        ready[ready_count++] = waiting[--*count];
    }
}

static void barrier(void)
{
    block->at_barrier[block->at_barrier_count++] = running;
    wait_until_ready();
}

static void pause_thread(void)
{
    block->paused[block->paused_count++] = running;
    wait_until_ready();
}

static void release_warp(struct warp *warp)
{
    memcpy(warp->exchanged, warp->offered, sizeof warp->offered);
    make_ready(warp->waiting, &warp->arrived);
}

static const unsigned long long *exchange(enum standin_warp_operation operation, unsigned mask,
                                          unsigned long long value)
{
    unsigned thread = kernel->machine.thread.x;
    struct warp *warp = &block->warps[thread / STANDIN_WARP_SIZE];
    if (mask != ~0U) {
        warp_misuse = "a warp operation names only some lanes";
    } else if (warp->arrived > 0 && operation != warp->operation) {
        warp_misuse = "the lanes of a warp meet at different operations";
    }
    warp->operation = operation;
    warp->offered[thread % STANDIN_WARP_SIZE] = value;
    warp->waiting[warp->arrived++] = running;
    if (warp->arrived == STANDIN_WARP_SIZE) {
        release_warp(warp);
    }
    wait_until_ready();
    return warp->exchanged;
}

/* All but those of the open group and of the last closed ones; or all, for a negative number. */
static void finish_copies(int groups_left)
{
    int left = 0;
    for (int i = 0; i < running->copy_count; i++) {
        const struct copy copy = running->copies[i];
        if (copy.group < running->open_group - groups_left) {
            memcpy(copy.to, copy.from, copy.bytes);
        } else {
            running->copies[left++] = copy;
        }
    }
    running->copy_count = left;
}

static void close_group(void)
{
    running->open_group++;
}

/* The bytes may land at any time up to the wait, so until then the destination is poison. */
static void start_copy(void *shared, const void *global, unsigned bytes)
{
    if (running->copy_count == MAX_COPIES) {
        finish_copies(-1);
    }
    running->copies[running->copy_count++] =
        (struct copy){memset(shared, POISON, bytes), global, bytes, running->open_group};
}

SWITCHES_STACKS static void fiber_main(void)
{
    for (;;) {
        struct standin_machine *machine = &kernel->machine;
        while (block->threads_started < machine->block_size.x) {
            /* Odd blocks run backwards: a missing barrier may be harmless in one order. */
            unsigned nth = block->threads_started++;
            machine->thread.x = machine->block.x % 2 ? machine->block_size.x - 1 - nth : nth;
            kernel->run_thread(kernel_params);
            finish_copies(-1);
        }
        switch_stacks(running->resume, scheduler);
    }
}

SWITCHES_STACKS static void enter_new_stack(void)
{
    char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    ucontext_t context;
    if (stack != MAP_FAILED && mprotect(stack, getpagesize(), PROT_NONE) == 0 &&
        getcontext(&context) == 0) {
        /* Staggered, or the tops of all stacks would compete for the same cache lines. */
        size_t stagger = (running - block->fibers) % 128 * 320;
        context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE - stagger};
        context.uc_link = NULL;
        makecontext(&context, fiber_main, 0);
        running->has_stack = true;
        setcontext(&context);
    }
    perror("stand-in CUDA: cannot start a fiber");
    abort();
}

/* Runs the fiber until it must wait or runs out of threads. */
SWITCHES_STACKS static void resume(struct fiber *fiber)
{
    running = fiber;
    if (fiber->has_stack) {
        switch_stacks(scheduler, fiber->resume);
    } else if (__builtin_setjmp(scheduler) == 0) {
        enter_new_stack();
    }
}

/* For when no fiber can run. Returns false if that is because the block has ended. */
static bool release_waiting_fibers(void)
{
    for (unsigned i = 0; i * STANDIN_WARP_SIZE < kernel->machine.block_size.x; i++) {
        if (block->warps[i].arrived > 0) {
            warp_misuse = "some lanes never reach a warp operation";
            release_warp(&block->warps[i]);
            return true;
        }
    }
    /* As on a GPU, threads that have exited do not hold a barrier up. */
    make_ready(block->at_barrier, &block->at_barrier_count);
    return ready_count > 0;
}

/* Returns false if the block has paused, and true if it has ended. */
static bool run_block(void)
{
    make_ready(block->paused, &block->paused_count);
    do {
        while (ready_count > 0 || block->threads_started < kernel->machine.block_size.x) {
            resume(ready_count > 0 ? ready[--ready_count] : &block->fibers[block->fibers_used++]);
        }
    } while (block->paused_count == 0 && release_waiting_fibers());
    return block->paused_count == 0;
}

/* Last block first, so that a block that overruns into the next one's output is not undone. */
static void run_together(unsigned first, unsigned count, unsigned dynamic_bytes)
{
    const size_t shared_bytes = kernel->shared_end - kernel->shared_start;
    unsigned ended = 0;
    for (bool is_new = true; ended != (1U << count) - 1; is_new = false) {
        for (unsigned i = count; i-- > 0;) {
            block = &residents[i];
            kernel->machine.block.x = first + i;
            if (is_new) {
                block->threads_started = block->fibers_used = 0;
                memset(kernel->shared_start, POISON, shared_bytes);
                memset(kernel->machine.dynamic_shared, POISON, dynamic_bytes);
            } else {
                memcpy(kernel->shared_start, block->shared, shared_bytes);
            }
            if (ended >> i & 1 || run_block()) {
                ended |= 1U << i;
            } else {
                memcpy(block->shared, kernel->shared_start, shared_bytes);
            }
        }
    }
}

/* So that a kernel faults if it runs past its dynamic shared memory. */
static char *before_guard_page(unsigned bytes)
{
    static char *end;
    if (!end) {
        const size_t page = getpagesize();
        const size_t span = (MAX_SHARED_BYTES / page + 1) * page;
        char *start = mmap(NULL, span + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED || mprotect(start, span, PROT_READ | PROT_WRITE) != 0) {
            perror("stand-in CUDA: cannot map shared memory");
            abort();
        }
        end = start + span;
    }
    return end - ((bytes + 15) & ~15U);
}

void run_grid(struct standin_entry *entry, unsigned blocks, unsigned threads,
              unsigned dynamic_bytes, bool is_cooperative, const void *params)
{
    kernel = entry;
    kernel_params = params;
    kernel->machine = (struct standin_machine){.block_size = {threads},
                                               .grid_size = {blocks},
                                               .barrier = barrier,
                                               .pause = pause_thread,
                                               .exchange = exchange,
                                               .start_copy = start_copy,
                                               .finish_copies = finish_copies,
                                               .close_group = close_group};
    kernel->machine.dynamic_shared = before_guard_page(dynamic_bytes);
    standin_open_memory();
    const unsigned together = is_cooperative ? blocks : 1;
    for (unsigned end = blocks; end > 0; end -= together) {
        run_together(end - together, together, dynamic_bytes);
    }
    if (warp_misuse) {
        standin_report_misuse(warp_misuse);
        warp_misuse = NULL;
    }
}
