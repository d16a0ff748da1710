/* The kernels of the bidiagonal form A = Q B P^H of larger matrices, which gives singular values
 * and least squares without singular vectors. Shared as interface.h is; the options are large.h's.
 *
 * A is normalized, and has at least as many rows as columns. Each thread has `held` of its rows. */
#pragma once

#include "kernels/base/interface.h"

enum {
    SK_FORM_THREADS = 256, /* in a block ... */
    SK_FEWEST_HELD = 2,    /* ... or with so many rows each, the warps that are needed */
    SK_FORM_ROWS = 16 * SK_FORM_THREADS,
    SK_FORM_COLUMN_BYTES = 8 * SK_FORM_ROWS, /* a longer column leaves the registers */
    SK_FORM_BLOCKS = 128                     /* for one matrix, at most */
};

/* The columns that a block works on at once: as many as its registers hold. */
#define SK_FORM_WIDTH(element_size, held)                                                          \
    ((held) <= 4 ? 8 : (element_size) > 4 ? 256 / (held) / (element_size) : 4)

/* Reflectors, of which number j starts in row j of Q, or in row j + 1 of P. */
typedef struct {
    void *tails;   /* a column each */
    void *factors; /* tau and the tail's scale, for each */
} sk_reflectors;

#ifdef __cplusplus
template <class Real>
struct alignas(2 * sizeof(Real)) BandRow {
    Real diagonal, above;
};
#endif

typedef struct {
    sk_reflectors q; /* its tails replace A, which lies by columns */
    sk_reflectors p;
    void *band; /* B, with a BandRow for each column */
    int rows, columns;
} sk_bidiagonal_form;

/* ---- bidiagonalize.cu: consecutive blocks share a matrix, and must then all run at once ---- */

/* The lines of a matrix's grid reduction. One more follows for each block. */
enum { SK_MAIL_COLUMNS, SK_MAIL_TOTALS = 2, SK_MAIL_TERMS };

enum { SK_CARRIED_LINES = 2 };

typedef struct {
    sk_bidiagonal_form form;
    void *mail;               /* zeros: in each line, `held` times SK_FORM_THREADS elements */
    int blocks;               /* for each matrix */
    int first_step, end_step; /* of this launch, from -1 to `columns` */
    void *carried;            /* from launch to launch: SK_CARRIED_LINES for each block */
} sk_bidiagonalize_params;

/* ---- multisection.cu: the singular values of B, largest first ---- */

typedef struct {
    const void *band;
    void *values;
    long long count;
    int length;
    int lanes; /* for each value: a power of two, up to a warp */
    unsigned first_block;
} sk_multisection_params;

/* ---- bidiagonal_solve.cu: a block for each right-hand side, of matrices of full rank ---- */

typedef struct {
    sk_bidiagonal_form form;
    const void *magnitudes; /* by which A was normalized */
    /* By columns, of `rows` elements. The first become x, and any others the residual, turned. */
    void *vectors;
    int sides;
    int is_wide; /* the system is that of A^H, and gets its shortest solution */
    unsigned first_block;
} sk_bidiagonal_solve_params;
