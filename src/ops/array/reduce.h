/* Running a reduction of kernels/array/reductions.h. */
#pragma once

#include "ops/axes.h"
#include "ops/op.h"

extern const sk_reduction_rule sk_reduction_rules[SK_REDUCTION_COUNT];
extern const char *const sk_reduction_names[SK_REDUCTION_COUNT + 1];

/* The dtype that the terms are converted to by default, and that of the result for such terms. */
sk_dtype sk_term_dtype(sk_reduction reduction, sk_dtype input);
sk_dtype sk_reduced_dtype(sk_reduction reduction, sk_dtype term);

/* Each axis in the mask becomes one entry, or is left out. */
sk_shape sk_reduced_shape(const sk_shape *shape, uint64_t mask, bool keeps_axes);

/* `out` has either such shape and no flags, and overlaps no input. */
typedef struct {
    sk_reduction reduction;
    const sk_view *input;
    uint64_t mask; /* bit i stands for axis i */
    const sk_view *out;
    sk_dtype term;
    double number; /* see sk_reduce_params */
} sk_reduce;

static inline sk_reduce sk_reduce_of(sk_reduction reduction, const sk_view *input, uint64_t mask,
                                     const sk_view *out)
{
    return (sk_reduce){reduction, input, mask, out, sk_term_dtype(reduction, input->dtype), 0};
}

typedef struct {
    sk_reduce_options options;
    int64_t blocks;
    bool is_wide;
    sk_reduce_params params;
} sk_reduce_plan;

/* Pure, for an `out` that is not empty. With several slices, the caller must supply the partial
 * results. Unless `whole` is NULL, the terms are grouped as in that plan. */
void sk_reduce_make_plan(const sk_reduce *work, const sk_reduce_plan *whole, sk_reduce_plan *plan);

/* The stream's context is current. `whole` is NULL, or that of which the work is a chunk. */
sk_status sk_reduce_run(sk_stream *stream, const sk_reduce *work, const sk_reduce *whole);

/* For a task of sk_reduce_op that has its output. */
sk_reduce sk_reduction_of_task(const sk_task *task);
