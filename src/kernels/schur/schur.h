/* Schur's form of a general matrix, and what is found from it. Shared as interface.h is.
 *
 * The steps in this folder depend on the data, so the group that takes a matrix is one that can
 * branch as a whole: a lone lane, a warp or a block. They keep the other rules of team/team.cuh. */
#pragma once

#include "kernels/small/routine.h"

/* A routine takes those of these that it needs, in this order. Each but the first and the last has
 * a turn for each row, so that the work on a large matrix can be spread over many launches. */
typedef enum {
    SK_PREPARE,    /* balancing and scaling */
    SK_HESSENBERG, /* the reduction to that form */
    SK_ITERATE,    /* shifted QR */
    SK_SUBSTITUTE, /* the eigenvectors of the triangle */
    SK_TRANSFORM,  /* and from those, the matrix's */
    SK_SWAP,       /* chosen eigenvalues move to the top */
    SK_TAKE_ROOT,  /* the square root of a triangle */
    SK_FINISH,     /* the scaling is undone */

    /* The rest are schur.cu's own, for eig. The first two have no turns. */
    SK_RECALL,       /* the isolated eigenvalues, after Xgeev */
    SK_JUDGE,        /* which vectors are spoiled: see mending.cuh */
    SK_REDUCE_GIVEN, /* to Hessenberg's form, with no balancing */
    SK_MEND
} sk_schur_phase;

/* What a matrix needs after SK_JUDGE, and after SK_MEND. */
typedef enum { SK_NEEDS_NOTHING, SK_NEEDS_MENDING, SK_NEEDS_RETRY } sk_schur_need;

/* A bit for each phase that a routine takes. */
#define SK_SCHUR_PHASES(routine, vectors)                                                          \
    ((routine) == SK_TRIANGULAR_ROOT                                                               \
         ? 1 << SK_TAKE_ROOT                                                                       \
         : 1 << SK_PREPARE | 1 << SK_FINISH |                                                      \
               ((routine) == SK_REORDER_SCHUR ? 1 << SK_SWAP                                       \
                                              : 1 << SK_HESSENBERG | 1 << SK_ITERATE) |            \
               ((routine) == SK_EIG && (vectors) ? 1 << SK_SUBSTITUTE | 1 << SK_TRANSFORM : 0))

/* So many integers belong to a matrix, and so many complex numbers: see Similarity. */
#define SK_SCHUR_WIDE(routine, n, vectors) ((routine) != SK_EIG ? 1 : (vectors) ? 3 * (n) : (n))
#define SK_SCHUR_INTEGERS(n, vectors) ((vectors) ? 2 * (n) + 1 : 1)

/* ---- schur.cu: some turns of one phase, with a block for each matrix ---- */

/* A matrix that `is_held` is worked on in shared memory, with rows of an odd length. */
#define SK_SCHUR_OPTIONS(TYPE, INT) TYPE(value_type) INT(routine) INT(vectors) INT(is_held)

typedef struct {
    void *matrices, *bases, *values, *spare, *chosen; /* dense, and in C order */
    int *integers;
    int *info;  /* a matrix that has failed is passed over */
    int *needs; /* null until SK_JUDGE sets them */
    int n;
    sk_schur_phase phase;
    int first, end; /* of the turns */
    unsigned first_block;
} sk_schur_params;
