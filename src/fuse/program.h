/* A formula made ready for one kind of call: simplified, and cut into segments, each of which is
 * one kernel, one ordinary operation over the whole stack, or a loop that the host runs. */
#pragma once

#include "fuse/schedule.h"
#include "jit/family.h"

typedef enum { SK_PLAIN_STEP, SK_FUSED_KERNEL, SK_HOST_LOOP } sk_segment_kind;

typedef struct {
    sk_segment_kind kind;
    int first, end; /* of its steps */
    int body;       /* a loop has so many of the segments that follow */

    const sk_family *family; /* its preamble is the source */
    int lanes, threads, shared_bytes, careful_bytes, slices;
    bool finishes; /* as in sk_schedule */
    int operand_count;
    struct {
        int variable;
        sk_home home;
    } operands[SK_MOST_FUSED_OPERANDS];
} sk_segment;

/* What is asked of an operand's layout. One that falls short is copied. */
typedef enum { SK_ANY_STRIDES, SK_DENSE_ITEMS, SK_LIKE_NEW } sk_need;

typedef struct {
    uint32_t shared, numbers; /* a bit for each argument */
    const sk_device *device;  /* NULL for the CPU device */
    bool fuses;               /* else each step is an operation, which tests compare with */
} sk_specialization;

typedef struct {
    sk_formula formula;
    sk_segment *segments; /* for the steps that are not shared */
    int segment_count;

    /* For each variable, its place among those that need memory, or SK_NONE. The call's operands
     * come first, in their order. */
    int *cells;
    int cell_count;
    int64_t item_bytes; /* of the others, for each item */
    sk_need needs[SK_MAX_OPERANDS];
    bool reads_constants; /* from memory */
    int deepest;          /* the most axes that a step has */

    /* The bytes of an item that pass through memory, and those that would if no steps were fused.
     */
    int64_t traffic, plain_traffic;
} sk_fused_program;

/* ---- program.c ---- */

/* The program starts all zero, and must be cleared even on failure. One thread at a time. */
sk_status sk_fused_program_make(const sk_formula *traced, sk_specialization kind,
                                sk_host_runner *run, sk_fused_program *program);
void sk_fused_program_clear(sk_fused_program *program);

/* ---- op.c ---- */

/* The operands are the arguments, the bytes of the constants if the program reads them on a GPU,
 * and the results. An argument that is a number is NULL. */
extern const sk_op sk_fused_op;

typedef struct {
    const sk_fused_program *program;
    sk_scalar numbers[SK_MAX_OPERANDS];
} sk_fused_options;

/* ---- interpreter.c ---- */

/* Runs a task of sk_fused_op: on the stream, or else on the host. */
sk_status sk_interpret(sk_stream *stream, sk_host_runner *run, const sk_task *task);

/* ---- launch.c ---- */

/* `views` has the stack's axes, unless it is shared, and then the item's, for each operand of the
 * kernel that is no number. `first` is the place of the stack in the task's. */
sk_status sk_launch_segment(sk_stream *stream, const sk_task *task, const sk_segment *segment,
                            const sk_view *const *views, const sk_shape *stack, int64_t first);

/* How many of a kernel's SK_FUSED_CARRIES such a view would take at most. */
int sk_count_carries(const sk_view *view);
