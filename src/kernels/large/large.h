/* The kernels that prepare and complete the work of the vendor's factorizations. Shared as
 * interface.h is. Strides are in bytes, and arrays with none are dense over the stack. */
#pragma once

#include "kernels/careful/careful.h"

/* The options of those that do not name others. Each kernel reads those it needs. */
#define SK_LARGE_OPTIONS(TYPE, INT) TYPE(value_type) TYPE(pivot_type) INT(held)

/* ---- arrange.cu: a copy between any layouts, with changes on the way. SK_TYPED_OPTIONS. ---- */

typedef enum {
    SK_WHOLE,
    SK_LOWER,      /* zero above the diagonal */
    SK_UNIT_LOWER, /* the same, and one on it */
    SK_REAL_LOWER, /* the same, and real on it */
    SK_HERMITIAN   /* the mirror image above the diagonal, and real on it */
} sk_part;

typedef enum {
    SK_UNSCALED,
    /* By the power of two that brings the matrix's magnitude near 1. A matrix that is zero or not
     * finite becomes the identity, on which no vendor routine can stumble. */
    SK_NORMALIZED,
    SK_RESTORED,       /* by the inverse of that, or by 0 for a matrix that was zero */
    SK_LOWER_RESTORED, /* the same, on and below the diagonal alone */
    SK_DIVIDED,        /* each row by its singular value; rows from the rank on become zero */
    SK_EQUILIBRATED    /* each row of the source by 2 to its shift; only with a `row_order` */
} sk_rescaling;

/* Changes to a matrix that is SK_NORMALIZED, which keep cuSOLVER from input that it mishandles. */
enum {
    SK_FLUSHED = 1, /* negligible elements off the diagonal become zero */
    SK_SHIFTED = 2  /* the diagonal gains a tiny shift, which SK_RESTORED takes off again */
};

/* For each matrix, the size_word of the largest element in each row and each column, and of each
 * element of the diagonal. Any may be null. */
typedef struct {
    int *rows, *columns, *diagonal;
} sk_sizes;

typedef struct {
    sk_part part;
    sk_rescaling rescaling;
    const void *reals; /* each matrix's magnitude, or for SK_DIVIDED its singular values */
    int guards;
    const int *ranks, *shifts;
    const int *row_order; /* or null: the row of the source that each row takes */
    /* Or null. With them, the real columns of a conjugate pair become two complex columns. */
    const void *eigenvalues;
    sk_sizes sizes;       /* start as zeros, and get those of the matrix before any rescaling */
    sk_sizes known_sizes; /* or null: of a square matrix, for SK_SHIFTED */
} sk_changes;

enum { SK_TILE_ELEMENTS = 64 * 33 }; /* with rows padded to an odd length */

typedef struct {
    char *data[SK_OPERANDS]; /* a null SK_A stands for the identity */
    long long row_strides[SK_OPERANDS], column_strides[SK_OPERANDS];
    int runs_down[SK_OPERANDS]; /* neighbouring threads take neighbouring rows */
    int rows, columns, tile_rows, tile_columns, row_tiles, column_tiles;
    int flags;
    sk_changes changes;
    int rank;
    sk_axis axes[SK_KERNEL_MAX_AXES];
} sk_arrange_params;

/* ---- permutation.cu: from LAPACK's row interchanges to the order of the rows ---- */

typedef struct {
    const void *pivots;
    int *order;
    int *info; /* or null; set to 1 where a pivot is out of range. Such a pivot swaps nothing. */
    long long count;
    int n;
    int base;    /* the index of the first row */
    int undoing; /* the order that takes the interchanges back */
} sk_permutation_params;

/* ---- diagonal.cu: what the diagonal of a triangular factor tells ---- */

typedef enum {
    SK_FIRST_ZERO,
    SK_FIRST_NOT_POSITIVE,
    SK_DETERMINANT,
    SK_LOG_DETERMINANT
} sk_reading;

typedef struct {
    const char *data;
    long long stride, count;
    int n;
    int lanes; /* threads that share a matrix: a power of two */
    sk_reading reading;
    int *info;          /* for the first two; SK_FIRST_NOT_POSITIVE keeps an earlier failure */
    const void *pivots; /* for the determinants; from 1 */
    const int *shifts;  /* for the same: see equilibrate.cu */
    void *values, *logarithms;
    int rank;
    sk_axis axes[SK_KERNEL_MAX_AXES];
} sk_diagonal_params;

/* ---- equilibrate.cu and exact_pivots.cu: before and after LU, a block for each matrix. The
 * second has SK_TYPED_OPTIONS. ---- */

enum { SK_GUARD_THREADS = 1024 }; /* at most */

/* The shift of a row that an infinite element has replaced with its own direction. */
enum { SK_VANISHING_SHIFT = -(1 << 20) };

enum { SK_MOST_GUARD_BLOCKS = 128 };

typedef struct {
    unsigned arrivals;
    double values[SK_MOST_GUARD_BLOCKS];
} sk_guard_meeting;

typedef struct {
    void *matrices; /* dense */
    long long row_step, column_step;
    int rows, columns;
    sk_sizes sizes; /* of rows and columns. The latter are kept up to date. */
    unsigned first_block;
    int blocks;                /* that share a matrix */
    sk_guard_meeting *meeting; /* starts as zeros, if those are several */
} sk_guarded_matrices;

typedef struct {
    sk_guarded_matrices lu;
    int *shifts;       /* each row is multiplied by 2 to its own */
    int shows_factors; /* lu_factor's caller sees them */
    /* Or null. With them, from 1, the matrices are factors and are to lose their shifts. */
    const void *pivots;
    int *info; /* set then, where a multiplier is lost */
} sk_equilibrate_params;

typedef struct {
    sk_guarded_matrices lu;
    unsigned *residues; /* room for each matrix's leading square, or all of a tall one */
    int flags[SK_OPERANDS];
    sk_stack_operands inputs; /* the matrices as they were given */
} sk_exact_pivots_params;

/* ---- reflect.cu: Householder QR, a block for each matrix. `held` is 0, or the elements of shared
 * memory in which the matrix is worked on. ---- */

typedef struct {
    void *matrices; /* in C order, and normalized */
    void *taus;
    int rows, columns, reflectors;
    /* 0 for LAPACK's geqrf. 1 for its orgqr, on a matrix that is SK_UNIT_LOWER. */
    int forms_q;
    unsigned first_block;
} sk_reflect_params;

/* ---- lu_panel.cu and cholesky_panel.cu: one step of a blocked factorization. `held` is the number
 * of rows for each thread: 1, or for LU 2 or 4. ---- */

enum { SK_PANEL_THREADS = 512, SK_PANEL_ROWS = 4 * SK_PANEL_THREADS };

/* LU's products wait for this many columns. A shallower one is bound by memory, and a deeper one
 * leaves too much to the panels. */
enum { SK_PRODUCT_DEPTH = 32 };

/* The columns of a panel: as many as a thread's registers hold, up to a line of the cache. */
#define SK_PANEL_WIDTH(element_size, held) (((held) > 2 ? 64 : 128) / (element_size))

typedef struct {
    void *matrices; /* in C order */
    int *pivots;    /* from 1 */
    int rows, columns;
    int first, steps; /* the panel's columns */
    int pending;      /* for LU: the columns before it that no product has applied yet */
} sk_panel_params;

/* ---- triangle.cu: x = lower^-1 x. Negative strides make an upper triangle a lower one. A block
 * has `held` threads for each row of a band. ---- */

enum { SK_TRIANGLE_BAND = 32 };

typedef struct {
    const char *matrices;
    char *x; /* its `sides` columns are adjacent */
    long long row_stride, column_stride, x_stride;
    int n, sides, flags, unit_diagonal;
    int runs_down; /* neighbouring threads take neighbouring rows */
    int rank;
    sk_axis axes[SK_KERNEL_MAX_AXES];
} sk_triangle_params;

/* ---- ranking.cu: the order that sorts each run of `length` reals, least first ---- */

typedef struct {
    const void *values;
    int *order; /* starts as zeros, so that NaN leaves no index out of range */
    long long count;
    int length;
} sk_ranking_params;

/* ---- truncation.cu: ranks from singular values ---- */

typedef struct {
    const void *values;
    const double *rconds; /* or null */
    double rcond;
    int *ranks;
    void *residuals; /* `sides` norms for each matrix: squared, or NaN if the rank is not full */
    long long count;
    int length, sides;
    int is_tall; /* else no residual is given */
} sk_truncation_params;

/* ---- screen.cu: finds the matrices that need careful.cu, with a block for each ---- */

typedef struct {
    sk_screening screening;
    const void *values; /* eigenvalues or singular values */
    sk_sizes sizes;
    const int *side_sizes; /* of the columns of b */
    int rows, columns, sides;
    int assumes_full_rank;
    void *magnitudes; /* these two are mended for a matrix that gets a second chance */
    int *info;
    sk_marks marks;
    int *verdicts; /* 1 for each that is marked, and else 0 */
} sk_screen_params;

/* ---- conclude.cu: reports each matrix, and spoils the results of those that have failed ---- */

typedef struct {
    char *data;
    long long words; /* real numbers or integers, for each matrix */
    int is_integer;
} sk_spoilable;

typedef struct {
    const int *info;
    const void *magnitudes; /* or null; a matrix fails if its own is not finite */
    long long first, count;
    sk_report report;
    int can_fail; /* else the results are spoiled, but the status is 0 */
    int output_count;
    sk_spoilable outputs[4];
} sk_conclude_params;
