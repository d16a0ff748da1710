/* The kernels small_*.cu, which factorize stacks of small matrices. Shared as interface.h is.
 *
 * A block brings consecutive matrices into shared memory, a team of lanes works on each, and the
 * results leave through shared memory. A team of more than a warp is the whole block. */
#pragma once

#include "kernels/careful/careful.h"
#include "kernels/team/padding.h"

/* The third input, `extra` of ops/linalg/problem.h, takes the place of an output. */
enum { SK_EXTRA = SK_OUT };

#define SK_INPUT_OPTIONS(INT, input) INT(input##_access) INT(input##_transposed) INT(input##_flags)

/* The host has applied to the view of a whatever transposition spares the kernel a case. `flipped`
 * says so where that changes the result: a transposed factor for cholesky, a transposed system for
 * lu_solve, and the adjoint of a wide matrix for the SVD. m and n are those of the problem. */
/* clang-format off */
#define SK_SMALL_OPTIONS(TYPE, INT)                                                    \
    SK_OPERAND_OPTIONS(TYPE, INT, a)                                                   \
    SK_OPERAND_OPTIONS(TYPE, INT, b)                                                   \
    SK_OPERAND_OPTIONS(TYPE, INT, extra)                                               \
    TYPE(result_type)                                                                  \
    SK_INPUT_OPTIONS(INT, a) SK_INPUT_OPTIONS(INT, b) SK_INPUT_OPTIONS(INT, extra)     \
    INT(routine) INT(m) INT(n) INT(k) INT(has_extra) INT(flipped)                      \
    INT(upper) INT(unit_diagonal) INT(vectors) INT(full) INT(raw) INT(hermitian) \
    INT(lanes)            /* in a team: a power of two */                              \
    INT(matrices)         /* in a block */                                             \
    INT(blocks)           /* on a multiprocessor, at least, which limits the registers */ \
    INT(large_bytes)      /* of the matrices of a team that is a block ... */          \
    INT(dynamic_bytes)    /* ... and of the shared memory that there is for them */
/* clang-format on */

/* Whether a lone lane tries a badly scaled matrix in double precision. Of random matrices, only the
 * smallest are often so, and larger ones would pay in registers. */
#define SK_TRIES_DOUBLE(elements, size, real_size)                                                 \
    ((real_size) == 4 && (elements) * (int)(size) <= 64)

/* The smallest take few sweeps of Jacobi. */
#define SK_FITS_BY_BIDIAGONAL(routine, m, n) ((routine) == SK_LSTSQ && (m) >= (n) && (n) >= 4)

#define SK_LARGE_BYTES(rows, columns, lanes, size)                                                 \
    ((columns) == 0 ? 0 : (SK_SMALL_SPACING(rows, columns, lanes) * (size) + 15) / 16 * 16)

/* Of block_spectrum.cu: room for a matrix that is not wide, or for its real vectors, whose pitch
 * can be one more. */
#define SK_CONDENSING_BYTES(rows, columns, size)                                                   \
    (((rows) + 1) * SK_CONDENSING_PITCH(columns) * (size))

enum { SK_SMALL_OUTPUTS = 4 };

typedef struct {
    char *outputs[SK_SMALL_OUTPUTS];
    char *workspace; /* large_bytes for each block, if dynamic_bytes are fewer */
    sk_screening screening;
    sk_report report;
    long long number; /* that of the routine's options */
    long long first;  /* matrix of this launch; a first block would cost a register */
    sk_stack_operands inputs;
} sk_small_params;
