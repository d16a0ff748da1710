/* Choosing a problem's route. The choice depends on the operands, the GPU and the libraries alone,
 * and holds for every piece of the stack. The thresholds between routes, here and in routines/,
 * come from timings on an H100 and an H200, and lie between the sizes that were timed. */
#pragma once

#include "device/device.h"
#include "ops/linalg/problem.h"

typedef struct sk_linalg_plan sk_linalg_plan;

/* A way to take one step. A plan knows it by its address. */
typedef struct {
    const char *route, *name; /* as sk.explain gives them */
    bool is_looped;           /* it takes a call for each matrix */

    /* For one that some releases of CUDA lack, or that suits only some GPUs: fails or changes the
     * plan's steps if need be. May be NULL. */
    sk_status (*confirm)(const sk_device *device, const sk_problem *problem, sk_linalg_plan *plan);
} sk_method;

/* Filling is for empty matrices. */
extern const sk_method sk_by_filling, sk_by_small_kernel;

struct sk_linalg_plan {
    /* The routine chooses these. First the steps, in their order, any of which may be NULL. */
    const sk_method *qr; /* for `qr`, and to make an oblong matrix square for its SVD */
    const sk_method *factor;
    const sk_method *solve;
    int copies;         /* of a matrix in the workspace: 2, unless it says otherwise */
    int guards;         /* for sk_load_normalized: SK_FLUSHED and SK_SHIFTED */
    int blocks;         /* that should share a matrix, with the bidiagonal form */
    const char *reason; /* unless it is a usual one */

    /* The routine may choose it too. 0 if the result is empty, or one small kernel does it all. */
    int64_t piece_matrices;
};

/* Pure: it takes every method to be there. */
void sk_linalg_make_plan(const sk_problem *problem, sk_linalg_plan *plan);

/* The same, for that GPU and the installed CUDA. A library is opened only for a plan that depends
 * on it. */
sk_status sk_linalg_confirm_plan(const sk_device *device, const sk_problem *problem,
                                 sk_linalg_plan *plan);

/* The step that a user would name: the last factorization, else the solve. */
const sk_method *sk_main_method(const sk_linalg_plan *plan);

/* ---- For the routines' planners. All pure. ---- */

/* A batched routine gives each matrix about one block, so it beats a call for each matrix only if
 * there are enough of them. Its time grows as n^3, and that of one call, which waits on each
 * column, as n. So it wins while n * n <= order * order * count, and n <= largest. */
typedef struct {
    int64_t order, largest;
    const sk_method *batched, *looped;
} sk_contest;

const sk_method *sk_judge(const sk_contest *between, const sk_problem *problem);

bool sk_suits_small_kernel(const sk_problem *problem);

/* The matrices in a piece, given the plan's steps. */
int64_t sk_choose_piece(const sk_problem *problem, const sk_linalg_plan *plan);
