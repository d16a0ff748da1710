/* Runs a kernel's grid on the calling thread, a block at a time.
 *
 * A fiber runs one CUDA thread after another until one of them stops at a barrier; only then does
 * the next fiber start. A kernel without barriers is therefore a plain loop on one fiber. */
#define _GNU_SOURCE
#include "../kernel/image.h"
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_SIZE = 256 << 10, COPY_SIZE = 16, MAX_COPIES = 128 };

/* AddressSanitizer cannot follow a change of stacks, so the code that makes one is hidden. */
#define SWITCHES_STACKS __attribute__((noinline, no_sanitize("address", "undefined")))

typedef void *resume_point[5]; /* as __builtin_setjmp requires */

static struct fiber {
    resume_point resume;
    bool has_stack, at_barrier;
    int copy_count;
    struct {
        void *to;
        const void *from;
    } copies[MAX_COPIES];
} fibers[MAX_BLOCK_SIZE];

static resume_point scheduler;
static struct fiber *running;
static struct standin_entry *kernel;
static const void *kernel_params;
static unsigned threads_started;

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

static void barrier(void)
{
    struct standin_index thread = kernel->machine.thread;
    running->at_barrier = true;
    switch_stacks(running->resume, scheduler);
    kernel->machine.thread = thread;
}

static void finish_copies(void)
{
    for (int i = 0; i < running->copy_count; i++) {
        memcpy(running->copies[i].to, running->copies[i].from, COPY_SIZE);
    }
    running->copy_count = 0;
}

/* The bytes may land at any time up to the wait, so until then the destination is poison. */
static void start_copy(void *shared, const void *global)
{
    if (running->copy_count == MAX_COPIES) {
        finish_copies();
    }
    running->copies[running->copy_count].to = memset(shared, POISON, COPY_SIZE);
    running->copies[running->copy_count++].from = global;
}

SWITCHES_STACKS static void fiber_main(void)
{
    for (;;) {
        struct standin_machine *machine = &kernel->machine;
        while (threads_started < machine->block_size.x) {
            /* Odd blocks run backwards: a missing barrier may be harmless in one order. */
            unsigned nth = threads_started++;
            machine->thread.x = machine->block.x % 2 ? machine->block_size.x - 1 - nth : nth;
            kernel->run_thread(kernel_params);
            finish_copies();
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
        size_t stagger = (running - fibers) % 128 * 320;
        context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE - stagger};
        context.uc_link = NULL;
        makecontext(&context, fiber_main, 0);
        running->has_stack = true;
        setcontext(&context);
    }
    perror("stand-in CUDA: cannot start a fiber");
    abort();
}

/* Runs the fiber until it stops at a barrier or runs out of threads. */
SWITCHES_STACKS static void resume(struct fiber *fiber)
{
    running = fiber;
    fiber->at_barrier = false;
    if (fiber->has_stack) {
        switch_stacks(scheduler, fiber->resume);
    } else if (__builtin_setjmp(scheduler) == 0) {
        enter_new_stack();
    }
}

static void run_block(void)
{
    memset(kernel->shared_start, POISON, kernel->shared_end - kernel->shared_start);
    int fiber_count = 0;
    for (threads_started = 0; threads_started < kernel->machine.block_size.x;) {
        resume(&fibers[fiber_count++]);
    }
    /* Each round opens one barrier. As on a GPU, threads that have exited do not hold it up. */
    for (bool any_resumed = true; any_resumed;) {
        any_resumed = false;
        for (int i = 0; i < fiber_count; i++) {
            if (fibers[i].at_barrier) {
                resume(&fibers[i]);
                any_resumed = true;
            }
        }
    }
}

void run_grid(struct standin_entry *entry, unsigned blocks, unsigned threads, const void *params)
{
    kernel = entry;
    kernel_params = params;
    kernel->machine = (struct standin_machine){.block_size = {threads},
                                               .grid_size = {blocks},
                                               .barrier = barrier,
                                               .start_copy = start_copy,
                                               .finish_copies = finish_copies};
    standin_open_memory();
    /* Last block first, so that a block that overruns into the next one's output is not undone. */
    for (unsigned block = blocks; block-- > 0;) {
        kernel->machine.block.x = block;
        run_block();
    }
}
