/* Discrete Fourier transforms, by the rules of numpy.fft. Work is queued on `stream`, whose context
 * is current. */
#pragma once

#include "ops/op.h"

/* The real kinds hold half of the spectrum along the last of their axes. */
typedef enum { SK_COMPLEX_TO_COMPLEX, SK_REAL_TO_COMPLEX, SK_COMPLEX_TO_REAL } sk_fft_kind;

/* What the result is divided by: one, the root of the number of points, or that number. */
typedef enum { SK_BY_ONE, SK_BY_ROOT, SK_BY_POINTS } sk_fft_scaling;

/* So hfft is a forward transform to real numbers, and ihfft an inverse one from them. */
typedef struct {
    const char *name; /* for messages */
    sk_fft_kind kind;
    bool inverse;
    sk_fft_scaling scaling;
    sk_shape axes;    /* not negative, and possibly repeated */
    sk_shape lengths; /* of the signal on each of them */
    const sk_view *input, *out;
} sk_fft;

/* Its options are an sk_fft with no name and no views. */
extern const sk_op sk_fft_op;

/* Fills in the lengths that an input of this shape implies. */
void sk_fft_default_lengths(sk_fft *work, const sk_shape *input);

/* `out` may be NULL, and may overlap the input. Describes the new array that would be the quickest
 * to write: it is dense, but its axes may lie in any order. */
sk_status sk_fft_check(const sk_fft *work, sk_view *result);

/* The dtype in which the result is computed. */
sk_dtype sk_fft_dtype(const sk_fft *work);

/* These are for work that passed the check, and has an `out`. */
sk_status sk_fft_run(sk_stream *stream, const sk_fft *work);
sk_status sk_fft_explain(const sk_device *device, const sk_fft *work, sk_explanation *explanation);

/* ---- bins.c ---- */

/* Moves frequency zero to the centre of the axes, or back from there. */
typedef struct {
    sk_shape along;
    bool back;
} sk_fft_shift;

/* Of n samples that are d apart. */
typedef struct {
    int64_t n;
    double d;
    bool is_half;
    sk_dtype dtype;
} sk_fft_frequencies;

extern const sk_op sk_fft_shift_op, sk_fft_frequencies_op;
