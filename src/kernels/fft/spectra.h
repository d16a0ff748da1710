/* What the host and the kernels around cuFFT agree on. See interface.h. */
#pragma once

#include "kernels/base/interface.h"

/* ---- remap.cu: a scaled copy that pads, rolls or reflects ---- */

/* The spectrum of a real signal is Hermitian: an element is the conjugate of its partner, whose
 * frequencies are the negatives of its own. A half spectrum ends in the middle of its rows. */
typedef enum {
    SK_NO_SYMMETRY,
    SK_IMPOSE_SYMMETRY,   /* on the columns of a half spectrum that hold their own partners */
    SK_EXTEND_BY_SYMMETRY /* from a half spectrum to the whole */
} sk_symmetry;

#define SK_REMAP_OPTIONS(TYPE, INT) SK_TYPED_OPTIONS(TYPE, INT) INT(symmetry)

enum { SK_REMAP_BLOCKS = 4 }; /* on a multiprocessor, at least */

typedef enum {
    SK_PLAIN_AXIS,
    SK_REFLECTED_AXIS, /* partners lie at opposite positions */
    SK_PIECES_AXIS     /* numbers the pieces into which a row is cut */
} sk_axis_role;

/* Position i of `out` is position (i + shift) % extent of the input, or 0 from `available` on.
 * With a symmetry there is no shift. */
typedef struct {
    long long extent, available, shift;
    long long in_stride, out_stride;
    int role;
} sk_remap_axis;

typedef struct {
    const char *in;
    char *out;
    double scale;
    long long threads;
    long long run_blocks; /* if both sides are one dense run: the blocks that it fills */
    long long length;     /* of the rows of a whole spectrum */
    int lanes; /* threads that share a piece of a row, with SK_ELEMENTS_PER_THREAD each */
    int flags;
    int keeps_half; /* the half spectrum is already in `out` as it should be */
    int rank;
    sk_remap_axis row;
    sk_remap_axis axes[SK_LISTED_AXES];
} sk_remap_params;
