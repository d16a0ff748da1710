/* matmul_stack.cu: many products, or chains of products, of one small shape. Shared as interface.h
 * is. The kernel is compiled for a plan, which it sees as the constant `plan`. */
#pragma once

#include "kernels/base/interface.h"

/* The operands are the factors, and then these two. Each has the panel of its own number, and
 * partial products have the panels after those. */
enum {
    SK_STACK_FACTORS = 4,
    SK_STACK_ADDEND = SK_STACK_FACTORS,
    SK_STACK_OUT,
    SK_STACK_OPERANDS,
    SK_STACK_STEPS = SK_STACK_FACTORS - 1,
    SK_STACK_PANELS = SK_STACK_OPERANDS + SK_STACK_STEPS - 1,
    SK_STACK_AXES = 8
};

enum { SK_SECTOR_BYTES = 32 }; /* memory is written in no smaller part */

/* Tensor cores take the factors in fragments of so many rows or columns. So many lanes share the
 * terms of each, and hold one apiece, or two in half precision. */
enum { SK_FRAGMENT_SIDE = 8, SK_FRAGMENT_LANES = 4 };

/* A loop over terms holds about this many; longer code is slow to compile. */
enum { SK_STACK_UNROLLED_OPERATIONS = 512 };

/* A block's matrices of one operand, in shared memory. A matrix is a set of lines, which are its
 * rows or its columns, whichever lie closer together in global memory. */
typedef struct {
    int type;          /* an sk_dtype */
    int lines, length; /* of one slice; 0 if there is no such panel */
    int access;        /* an sk_access */
    int move_bytes;    /* the power of two that divides the address of each move */
    int pitch;         /* elements from line to line */
    int spacing;       /* elements from matrix to matrix */
    int offset, bytes; /* of the first stage; the others follow it */
    int is_seamless;   /* the lines of a slice lie end to end in both memories, and move as one */
    int is_long_run;   /* each whole matrix is one, in global memory */
    int is_skewed;     /* see skewed_run.cuh */
} sk_panel_plan;

/* A panel as a stack of matrices. */
typedef struct {
    int panel;
    int turned; /* the lines are its columns */
    int flags;  /* SK_CONJUGATED and SK_NEGATED */
} sk_panel_use;

/* How the rows, or the columns, of a product are dealt to the tiles. */
typedef struct {
    int extent;
    int tile; /* how many a thread has; or on tensor cores, how many fragments a warp has */
    int run;  /* so many neighbours go to one thread, which reads them at once */
} sk_side_plan;

/* target = left @ right */
typedef struct {
    sk_panel_use left, right, target;
    sk_side_plan rows, columns;
    int terms;
    int on_tensor_cores;
    int splits; /* so many neighbouring threads share a tile, and take its terms in turn */
} sk_step_plan;

typedef struct {
    int result_type;
    int has_alpha, has_beta, has_addend;
    sk_panel_use addend;
    int within_runs; /* a block stays within one run of the first axis, so more is broadcast */
    int parts;       /* of each product, which the last axes count; a block stays within runs */
    int step_count;
    sk_step_plan steps[SK_STACK_STEPS];
    sk_panel_plan panels[SK_STACK_PANELS];

    int matrices, threads, shared_bytes; /* of a block */
    int blocks;                          /* on a multiprocessor, which limits the registers */
    int keeps_shared; /* a block takes several shares of the stack, and loads shared factors once */
    /* The factors of a single product can pass through shared memory in slices of `depth` terms, of
     * which it holds `stages`. Otherwise `depth` is all the terms of the first step. */
    int depth, stages;
} sk_stack_plan;

typedef struct {
    long long extent;
    long long strides[SK_STACK_OPERANDS];
} sk_stack_axis;

/* The fields of sk_stack_operands, for more operands and fewer axes. A line counts as a row. */
typedef struct {
    sk_scalar alpha, beta;
    char *data[SK_STACK_OPERANDS];
    long long row_strides[SK_STACK_OPERANDS], column_strides[SK_STACK_OPERANDS];
    long long count;
    int shares; /* of the stack; a block takes one, unless the plan keeps shared factors */
    int blocks; /* among which they are then dealt */
    unsigned first_share, end_share; /* of this launch */
    int rank;
    sk_stack_axis axes[SK_STACK_AXES];
} sk_stack_params;
