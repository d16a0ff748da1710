/* Copies, casts, fills and ufuncs. Work is queued on `stream`, whose context is current. */
#pragma once

#include "ops/array/ufunc.h"
#include "ops/axes.h"
#include "ops/op.h"
#include "ops/scratch.h"

/* The options of sk_elementwise_op, whose operands are three inputs and `out`. A number, of the
 * loop's dtype, stands for each input of the ufunc that is NULL. */
typedef struct {
    sk_ufunc ufunc;
    sk_loop loop;
    sk_scalar numbers[SK_UFUNC_INPUTS];
} sk_elementwise;

extern const sk_op sk_elementwise_op;

/* A ufunc whose loop has just one dtype, and whose second input may be the number. */
static inline sk_elementwise sk_in_dtype(sk_ufunc ufunc, sk_dtype dtype, double number)
{
    return (sk_elementwise){
        ufunc, {{dtype, dtype, dtype}, dtype}, .numbers[1] = {number, 0, (long long)number}};
}

static inline sk_elementwise sk_copying(sk_dtype from, sk_dtype to)
{
    return (sk_elementwise){sk_ufunc_copy, .loop = {{from}, to}};
}

/* The kernel for such operands. Pure. */
sk_elementwise_options sk_elementwise_options_for(const sk_elementwise *work,
                                                  const sk_view *const *inputs, const sk_view *out);

/* The inputs broadcast to `out`, which may overlap them. */
sk_status sk_elementwise_run(sk_stream *stream, const sk_elementwise *work,
                             const sk_view *const inputs[SK_UFUNC_INPUTS], const sk_view *out);

/* out = a (ufunc) b, in the dtype of a. If b is NULL, the number takes its place. */
sk_status sk_combine(sk_stream *stream, sk_ufunc ufunc, const sk_view *a, const sk_view *b,
                     double number, const sk_view *out);

sk_status sk_fill(sk_stream *stream, double number, const sk_view *target);
sk_status sk_copy(sk_stream *stream, const sk_view *source, const sk_view *target);

/* Copies a view that is not empty into scratch memory, laid out by sk_scratch_layout. The scratch
 * view has the source's shape. */
sk_status sk_scratch_copy(sk_stream *stream, const sk_view *source, sk_dtype dtype, int whole_axes,
                          sk_scratch *scratch);
