/* careful.cu, which does a matrix again where the fast routes of eigh, svd, pinv and lstsq may have
 * lost its small values, and how those routes find such matrices. Shared as interface.h is. */
#pragma once

#include "kernels/base/interface.h"
#include "kernels/base/report.h"
#include "kernels/small/routine.h"

/* See screening.cuh. All are relative to the largest value. Zeros pass every matrix. */
typedef struct {
    double least_ratio; /* under it, a value has too few digits that are sure */
    double noise;       /* pinv and lstsq: a zero may be computed as so much */
    double rcond;       /* the same two: the cutoff */
} sk_screening;

/* The roundings that a small value may be off by before it is worth the careful route. Double
 * precision has more to spare, and no quicker way to mend a large matrix: it may also lose as many
 * as the square of the order. */
enum { SK_SINGLE_ROUNDINGS = 1 << 8, SK_DOUBLE_ROUNDINGS = 1 << 12 };

/* A fit's default cutoff is at most this times its `rounding`: see careful_fit.cuh. */
enum { SK_MOST_EXPOSURE = 2 };

/* A fast route marks a matrix by writing minus infinity over the first real number of one of its
 * results, which needs no memory and no wait. */
typedef struct {
    char *first; /* if null, every matrix counts as marked */
    long long stride;
} sk_marks;

/* ---- careful.cu. Its three inputs are a, b and the problem's `extra`. ---- */

#define SK_CAREFUL_OPTIONS(TYPE, INT) SK_TYPED_OPTIONS(TYPE, INT) INT(routine)

enum {
    SK_CAREFUL_THREADS = 256, /* in a block, at most */
    SK_CAREFUL_SPAN = 256     /* the most marks that a block reads at once */
};

/* A result's matrices. Null if it is not wanted. */
typedef struct {
    char *data;
    long long stride, row_stride, column_stride;
    int flags;
} sk_careful_target;

/* A matrix's workspace starts with one of these ... */
typedef struct {
    int last_changes[2]; /* the last odd and even sweep to have left more to do */
    int shift;           /* the matrix is worked on times 2 to this */
    int has_failed;
} sk_careful_state;

/* ... and then one of these for each column. */
typedef struct {
    double tau[2];
    double size;  /* of its largest element; at the end, the weight of its singular vectors */
    double scale; /* a power of two, or 0: see careful_jacobi.cuh */
    double value;
    int pivot_row, pivot_column;
} sk_careful_column;

typedef struct {
    int phase, step;
} sk_careful_place;

enum { SK_CAREFUL_END = -1 }; /* the phase after the last */

/* For blocks that share a matrix. `arrivals` is zero at each launch, and `place` at the first. */
typedef struct {
    sk_careful_place place;
    unsigned arrivals;
} sk_careful_progress;

/* The kernel's a is rows x columns, rows >= columns: the adjoint of a wide problem's. It is
 * U S V^H, or V S V^H for eigh. */
typedef struct {
    int rows, columns, sides;
    int u_columns; /* that are wanted: 0, `columns` or `rows` */
    int is_wide, is_hermitian;
    int flags[SK_OPERANDS];
    double rcond, rounding; /* as in the problem's options */

    /* `solution` is lstsq's x, or the adjoint of the pseudo-inverse of the kernel's a. */
    sk_careful_target values, u, v, solution, residuals, ranks;
    sk_marks marks;
    sk_report report;

    /* Lanes share a column, and teams of them a matrix. Either a warp has several matrices, or a
     * matrix has one or more blocks, which then run all at once. */
    int lanes, teams, matrices, blocks;
    long long first, end; /* the matrices of this launch */
    int span;             /* the consecutive matrices that those threads look at together */
    sk_careful_progress *progress; /* null with one block */
    int most_steps;                /* in a launch; 0 for no limit */

    /* Null for shared memory. The others are in bytes, for one matrix. */
    char *workspace;
    long long workspace_bytes, a_offset, v_offset, u_offset, projections_offset;

    sk_stack_operands inputs;
} sk_careful_params;

/* The distance between two columns in the workspace, which keeps teams on different banks. */
#define SK_CAREFUL_PITCH(rows) ((rows) | 1)

#ifdef __cplusplus
#define SK_FOR_BOTH __device__ inline
#else
#define SK_FOR_BOTH static inline
#endif

/* Sets the offsets in the workspace and its size, for elements of `size` bytes. */
SK_FOR_BOTH void sk_lay_out_careful(sk_careful_params *p, long long size)
{
    const long long long_bytes = SK_CAREFUL_PITCH(p->rows) * size;
    const long long short_bytes = SK_CAREFUL_PITCH(p->columns) * size;
    /* Each team completes U in a column of its own. */
    const long long spare_columns = p->columns > p->teams ? p->columns : p->teams;
    const long long u_columns = p->u_columns > p->columns ? spare_columns : p->u_columns;
    const long long head = (long long)sizeof(sk_careful_state) +
                           p->columns * (long long)sizeof(sk_careful_column) +
                           p->sides * (long long)sizeof(int);
    p->a_offset = (head + size - 1) / size * size;
    p->v_offset = p->a_offset + p->columns * long_bytes;
    p->u_offset = p->v_offset + p->columns * short_bytes;
    p->projections_offset = p->u_offset + u_columns * long_bytes;
    /* An odd number of elements keeps a warp's matrices on different banks. */
    p->workspace_bytes = (p->projections_offset + p->sides * short_bytes) | size;
}
