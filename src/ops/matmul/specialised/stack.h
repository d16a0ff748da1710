/* The route for many small products, or chains of them: kernels/matmul/matmul_stack.cu, compiled
 * for the shapes, dtypes and kinds of layout. */
#pragma once

#include "device/stream.h"
#include "ops/panel.h"

/* Only the terms of a single product may be more than the longest side. */
enum { SK_STACK_LONGEST_SIDE = 128, SK_STACK_MOST_TERMS = 1 << 14 };

typedef struct {
    sk_origin origin;
    sk_matrix matrix; /* of no rows, if there is no such operand */
} sk_stack_operand;

/* out = alpha * (the product of the factors) + beta * addend; without a beta the addend is added as
 * it is. No extent is 0, and `out` has no flags. An input that overlaps `out` must be its very
 * elements, matrix for matrix. */
typedef struct {
    sk_stack_operand operands[SK_STACK_OPERANDS];
    int rank;
    sk_stack_axis axes[SK_STACK_AXES];
    int halvings; /* so many last axes are halves of the products */
    int step_count;
    struct {
        int left, right; /* factors; their product takes the place of the left one */
    } steps[SK_STACK_STEPS];
    sk_dtype dtype;
    sk_scaling scaling;
    const sk_stack_plan *whole; /* for a chunk, the plan whose bits it must give; else NULL */
} sk_stack_work;

typedef struct {
    sk_stack_plan plan;
    sk_stack_params params;
} sk_stack_job;

/* Every GPU from Ampere on has them for half precision. Single precision is summed in double, so
 * it needs fast ones for that. */
static inline bool sk_stack_has_tensor_cores(const sk_device *device, sk_dtype dtype)
{
    return device->capability >= 80 && sk_is_inexact(dtype) &&
           (dtype == SK_FLOAT16 || !device->has_slow_doubles);
}

static inline int sk_stack_sum_bytes(sk_dtype dtype, bool on_tensor_cores)
{
    const bool in_double = on_tensor_cores && dtype != SK_FLOAT16;
    return sk_dtypes[in_double ? sk_promote(dtype, SK_FLOAT64) : sk_dtypes[dtype].working].size;
}

/* Whether `out` is interleaved, with elements whose runs start inside a sector. Two blocks then
 * write to one sector, which costs as much as several whole ones. */
bool sk_stack_cuts_sectors(const sk_stack_work *work);

/* False if a block cannot hold one product. Pure. */
bool sk_stack_make_job(const sk_device *device, const sk_stack_work *work, sk_stack_job *job);

sk_status sk_stack_run(sk_stream *stream, const sk_stack_job *job);
