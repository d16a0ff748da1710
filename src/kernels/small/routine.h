/* Which of its routines a kernel of linalg is compiled for. Shared as interface.h is. */
#pragma once

typedef enum {
    SK_SOLVE,
    SK_INV,
    SK_DET,
    SK_SLOGDET,
    SK_CHOLESKY,
    SK_LU_FACTOR,
    SK_LU_SOLVE,
    SK_CHO_SOLVE,
    SK_SOLVE_TRIANGULAR,
    SK_QR,
    SK_EIGH,
    SK_SVD,
    SK_PINV,
    SK_LSTSQ,
    SK_EIG,
    SK_SCHUR,
    SK_REORDER_SCHUR,
    SK_TRIANGULAR_ROOT
} sk_routine;
