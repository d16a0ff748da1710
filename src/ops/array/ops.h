/* The operations under the array functions, other than the ufuncs, and their options. */
#pragma once

#include "kernels/array/array.h"
#include "ops/op.h"

/* The explanation of one whose only route is a kernel. */
static inline sk_status sk_explain_kernel(const sk_task *task, const char *kernel,
                                          const char *reason, sk_explanation *explanation)
{
    *explanation = sk_shape_size(&task->operands[task->inputs]->shape) == 0
                       ? (sk_explanation){"none", "none", .reason = "the result is empty"}
                       : (sk_explanation){"kernel", kernel, .reason = reason};
    return SK_OK;
}

/* Whether a task of sk_elementwise_op is a power of integers whose exponent could be negative. If
 * that is an array, the run waits to look at it. */
bool sk_checks_exponents(const sk_task *task);

/* ---- reduce_op.c, scan.c and sort.c: work along some axes of x ---- */

typedef struct {
    sk_reduction name;
    sk_shape along;
    sk_dtype dtype; /* of the terms: SK_DTYPE_COUNT, unless the caller or the check has set it */
    bool keepdims;
    double correction;
    bool include_initial;
    bool descending, gives_places;
    bool flattens; /* the line is all of x, and the result is a vector */
} sk_axis_options;

extern const sk_op sk_reduce_op, sk_scan_op, sk_sort_op;

/* What those three share. */
extern const sk_field sk_axis_fields[];
uint32_t sk_axes_along(const sk_task *task, const sk_view *view);
sk_status sk_choose_term_dtype(sk_task *task);

#define SK_AXIS_OP(form)                                                                           \
    .name = (form), .module = "skcuda_c", .inputs = 1, .outputs = 1, .operands = {"x", "out"},     \
    .option_bytes = sizeof(sk_axis_options), .options = sk_axis_fields,                            \
    .item_axes = sk_axes_along, .takes_out_as_new = true, .cpu_form = "arrays." form,              \
    .cpu_routine = "NumPy's function"

/* ---- indexing.c ---- */

/* An index counts the elements of the first `axes` axes of x, in C order. The other axes broadcast
 * with the indices. In the mode SK_RAISE the run waits, and a scatter writes nothing if an index is
 * bad. In any other, a scatter that does not add takes the indices to be distinct. */
typedef struct {
    int axes;
    int axis; /* that a message names, unless it is negative */
    sk_index_mode mode;
    bool adds;
} sk_indexing;

extern const sk_op sk_gather_op, sk_scatter_op;

/* ---- ramp.c ---- */

/* out[i] = start + (first + i) * step, for a dense and aligned `out` */
sk_status sk_ramp_run(sk_stream *stream, sk_scalar start, sk_scalar step, int64_t first,
                      const sk_view *out);
