/* The factorizations and solvers that kernels/fuse/ has, and what each needs. */
#pragma once

#include "ops/linalg/problem.h"
#include "ops/op.h"

/* a is m x n, and b has k columns. */
typedef struct {
    int m, n, k;
    int size; /* of an element */
    bool is_complex;
    sk_routine routine;
    const sk_linalg_options *options;
    bool lies_in_slab; /* a does, as a matrix of its own */
} sk_matrices;

typedef struct {
    const char *name; /* of the operation */

    /* u, d, t and r for the template arguments upper, unit, transposition and routine; or c for a
     * Cutoff. */
    const char *flags;

    /* For each, m if it is a matrix, v for a vector and s for a number; x is like b. */
    const char *outputs;
    const char *header; /* in kernels/fuse/ */

    /* Whether each lane can do it for itself, in its registers. NULL if it never can. */
    bool (*fits_lane)(const sk_matrices *);

    /* Otherwise: the fewest lanes, or 0 if no team will do; and the scratch memory for a team. */
    int (*lanes)(const sk_matrices *);
    int (*scratch_bytes)(const sk_matrices *, int lanes);
    bool takes_block; /* even if a warp would do */
    bool reads_once;  /* it copies a, so each element may be computed as it is asked for */

    const char *careful;  /* the sk_routine of careful.cu, or NULL */
    const char *function; /* if it is not fused_<name> */
} sk_fused_routine;

static inline const char *sk_function_of(const sk_fused_routine *routine)
{
    return routine->function ? routine->function : routine->name;
}

/* NULL if there is none for a task of linalg with those options. */
const sk_fused_routine *sk_fused_routine_of(const sk_task *task);

sk_matrices sk_matrices_of(const sk_task *task);

/* For careful_item.cuh. */
int sk_careful_bytes(const sk_matrices *matrices, int lanes);

/* Most routines copy their sides at once. */
static inline bool sk_reads_once(const sk_fused_routine *routine, int input)
{
    return input == 0 ? routine->reads_once : input == 1 && !routine->careful;
}
