/* Choosing a problem's route. The choice depends on the operands and the libraries alone, and holds
 * for every piece of the stack. */
#ifndef SK_OPS_LINALG_PLAN_H
#define SK_OPS_LINALG_PLAN_H

#include "ops/linalg/problem.h"

typedef enum {
    SK_NO_METHOD,
    SK_BY_FILLING, /* the matrices are empty */
    SK_BY_SMALL_KERNEL,
    SK_BY_REFLECT_KERNEL,
    SK_BY_TRIANGLE_KERNEL,
    SK_BY_PANELS,
    SK_BY_BIDIAGONAL_FORM,
    SK_BY_TRSM_BATCHED,
    SK_BY_POTRF_BATCHED,
    SK_BY_SYEV_BATCHED,
    SK_BY_SYEVJ_BATCHED,
    /* These take a call for each matrix. */
    SK_BY_GETRF,
    SK_BY_TRSM,
    SK_BY_POTRF,
    SK_BY_GEQRF,
    SK_BY_SYEVD,
    SK_BY_GESVDJ,
    SK_BY_GESVDP,
    SK_BY_GESVD,
    SK_BY_GEEV,
    SK_METHOD_COUNT
} sk_method;

typedef struct {
    /* The steps, in their order. Any may be SK_NO_METHOD. */
    sk_method qr; /* for `qr`, and to make an oblong matrix square for its SVD */
    sk_method factor;
    sk_method solve;
    int blocks;             /* that should share a matrix, with the bidiagonal form */
    int64_t piece_matrices; /* 0 if the result is empty, or if one small kernel does it all */
    const char *reason;
} sk_linalg_plan;

/* Pure. */
void sk_linalg_make_plan(const sk_problem *problem, bool has_syev_batched, sk_linalg_plan *plan);

/* The step that a user would name: the last factorization, else the solve. */
sk_method sk_main_method(const sk_linalg_plan *plan);

/* Which side cuBLAS's triangular solves should put the triangle on. */
bool sk_solves_from_left(const sk_problem *problem);

/* The rows for each thread in the kernels of the bidiagonal form. */
int sk_form_held(int64_t rows);

/* The SVD of `squares`, one for each matrix of the problem, as a problem with no outputs yet. */
sk_problem sk_square_svd(const sk_problem *problem, const sk_view *squares);

#endif
