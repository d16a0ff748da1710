#include "ops/linalg/norm.h"

#include "ops/array/ops.h"
#include "ops/array/reduce.h"
#include "ops/linalg/linalg.h"
#include "ops/scratch.h"

#include <math.h>

static bool is_of_matrices(const sk_norm *norm)
{
    return norm->axes.ndim == 2 && norm->order != SK_ORDER_DEFAULT &&
           norm->order != SK_ORDER_FROBENIUS;
}

static bool is_spectral(const sk_norm *norm)
{
    return is_of_matrices(norm) && (norm->order == SK_ORDER_NUCLEAR || fabs(norm->number) == 2);
}

/* The axis of a matrix along which a norm of order 1 or infinity sums; it then picks along the
 * other. */
static int summed_axis(const sk_norm *norm, bool other)
{
    return (int)norm->axes.extents[(fabs(norm->number) != 1) != other];
}

/* What is done last: to the elements, to the sums of a matrix's lines, or to its singular values.
 */
static sk_reduction last_reduction(const sk_norm *norm)
{
    const double number = norm->number;
    if (norm->order != SK_ORDER_NUMBER) {
        return norm->order == SK_ORDER_NUCLEAR ? sk_reduction_magnitude_sum
                                               : sk_reduction_euclidean;
    }
    if (is_of_matrices(norm) || isinf(number)) {
        return number > 0 ? sk_reduction_largest : sk_reduction_smallest;
    }
    static const sk_reduction whole[] = {sk_reduction_count_nonzero, sk_reduction_magnitude_sum,
                                         sk_reduction_euclidean};
    return number == 0 || number == 1 || number == 2 ? whole[(int)number] : sk_reduction_power_sum;
}

/* The number of values that the last reduction takes. */
static int64_t last_terms(const sk_norm *norm)
{
    const int64_t *extents = norm->input->shape.extents;
    if (is_spectral(norm)) {
        return sk_min(extents[norm->axes.extents[0]], extents[norm->axes.extents[1]]);
    }
    return extents[is_of_matrices(norm) ? summed_axis(norm, true) : norm->axes.extents[0]];
}

static sk_status check_order(const sk_norm *norm)
{
    const int count = norm->axes.ndim;
    const double size = fabs(norm->number);
    const sk_shape *shape = &norm->input->shape;
    if (count != 1 && count != 2 && (norm->has_axes || norm->order != SK_ORDER_DEFAULT)) {
        return SK_FAIL(SK_BAD_VALUE,
                       "norm: a norm is over one axis or two, not %d of x, of shape %s", count,
                       sk_shape_format(shape).text);
    }
    if (count == 1 && (norm->order == SK_ORDER_FROBENIUS || norm->order == SK_ORDER_NUCLEAR)) {
        return SK_FAIL(SK_BAD_VALUE, "norm: ord must be a number for vectors");
    }
    if (count == 2 && norm->order == SK_ORDER_NUMBER && size != 1 && size != 2 && !isinf(size)) {
        return SK_FAIL(SK_BAD_VALUE,
                       "norm: ord must be 'fro', 'nuc', or plus or minus 1, 2 or inf for matrices, "
                       "not %g",
                       norm->number);
    }
    if (last_reduction(norm) == sk_reduction_smallest && last_terms(norm) == 0) {
        return SK_FAIL(SK_BAD_VALUE, "norm: ord=%g takes a minimum, but x has shape %s",
                       norm->number, sk_shape_format(shape).text);
    }
    return SK_OK;
}

static sk_norm norm_of(const sk_task *task)
{
    sk_norm norm = *(const sk_norm *)task->options;
    norm.input = task->operands[0];
    norm.out = task->operands[1];
    return norm;
}

static sk_status check(sk_task *task, sk_view *result)
{
    const sk_norm given = norm_of(task);
    const sk_norm *norm = &given;
    SK_TRY(check_order(norm));
    sk_dtype dtype = sk_is_inexact(norm->input->dtype) ? norm->input->dtype : SK_FLOAT64;
    SK_TRY(is_spectral(norm) ? sk_linalg_promote("norm", "x", dtype, &dtype) : SK_OK);
    const sk_shape shape =
        sk_reduced_shape(&norm->input->shape, sk_axes_mask(&norm->axes), norm->keeps_axes);
    return sk_view_init(result, sk_real_dtype(dtype), &shape);
}

/* A reduction over the axes in the mask, whose result keeps them. */
typedef struct {
    sk_view values, out;
    sk_reduce work;
} reduction;

/* Applies the last reduction, or first sums a matrix's lines. The result has no address yet. */
static sk_status describe(const sk_norm *norm, const sk_view *values, uint64_t mask, bool is_last,
                          reduction *r)
{
    const sk_dtype dtype = is_last ? norm->out->dtype : sk_dtypes[norm->out->dtype].working;
    const sk_shape shape = sk_reduced_shape(&values->shape, mask, true);
    r->values = *values;
    r->work = sk_reduce_of(is_last ? last_reduction(norm) : sk_reduction_magnitude_sum, &r->values,
                           mask, &r->out);
    r->work.number = norm->number;
    return sk_view_init(&r->out, dtype, &shape);
}

/* From here on, `whole` is what the norm is a chunk of, or the norm itself. */
static sk_status finish(sk_stream *stream, const sk_norm *norm, const sk_view *values,
                        const sk_view *whole, uint64_t mask)
{
    reduction part;
    reduction all;
    SK_TRY(describe(norm, values, mask, true, &part));
    SK_TRY(whole == values ? SK_OK : describe(norm, whole, mask, true, &all));
    part.out.address = norm->out->address;
    return sk_reduce_run(stream, &part.work, whole == values ? NULL : &all.work);
}

static sk_status run_by_lines(sk_stream *stream, const sk_norm *norm, const sk_norm *whole,
                              sk_scratch *sums)
{
    const uint64_t summed = UINT64_C(1) << summed_axis(norm, false);
    reduction part;
    reduction all;
    SK_TRY(describe(norm, norm->input, summed, false, &part));
    SK_TRY(describe(norm, whole->input, summed, false, &all));
    SK_TRY(sk_scratch_allocate(stream, part.out.dtype, &part.out.shape, sums));
    part.out.address = sums->view.address;
    SK_TRY(sk_reduce_run(stream, &part.work, &all.work));
    return finish(stream, norm, &part.out, &all.out, sk_axes_mask(&norm->axes));
}

/* The singular values of a norm's matrices, as a problem. */
typedef struct {
    sk_view matrices, layouts[SK_LINALG_OUTPUTS];
    sk_problem problem;
} spectrum;

static sk_status pose(const sk_norm *norm, spectrum *posed)
{
    sk_view *view = &posed->matrices;
    *view = *norm->input;
    const int64_t *axes = norm->axes.extents;
    const int64_t places[] = {sk_max(axes[0], axes[1]), sk_min(axes[0], axes[1])};
    for (int i = 0; i < 2; ++i) { /* transposing changes no singular value */
        for (int axis = (int)places[i]; axis < view->shape.ndim - 1 - i; ++axis) {
            sk_view_swap_axes(view, axis, axis + 1);
        }
    }
    return sk_pose_svdvals(view, &posed->problem, posed->layouts);
}

static sk_status run_spectral(sk_stream *stream, const sk_norm *norm, const sk_norm *whole,
                              sk_scratch *values)
{
    spectrum part;
    spectrum all;
    SK_TRY(pose(norm, &part));
    SK_TRY(pose(whole, &all));
    const sk_view *layout = part.problem.outputs[1];
    SK_TRY(sk_scratch_allocate(stream, layout->dtype, &layout->shape, values));
    part.problem.outputs[1] = &values->view;
    SK_TRY(sk_problem_run(stream, &part.problem, &all.problem));
    return finish(stream, norm, &values->view, all.problem.outputs[1],
                  UINT64_C(1) << (layout->shape.ndim - 1));
}

static sk_status run(sk_stream *stream, const sk_task *task)
{
    const sk_norm norm = norm_of(task);
    const sk_norm whole = norm_of(task->whole ? task->whole : task);
    if (!is_of_matrices(&norm)) {
        return finish(stream, &norm, norm.input, whole.input, sk_axes_mask(&norm.axes));
    }
    sk_scratch between = {0};
    const sk_status status = is_spectral(&norm) ? run_spectral(stream, &norm, &whole, &between)
                                                : run_by_lines(stream, &norm, &whole, &between);
    sk_scratch_free(stream, &between);
    return status;
}

bool sk_norm_is_reduction(const sk_task *task, sk_reduce *work)
{
    const sk_norm norm = norm_of(task);
    *work = sk_reduce_of(last_reduction(&norm), norm.input, sk_axes_mask(&norm.axes), norm.out);
    work->number = norm.number;
    return !is_of_matrices(&norm);
}

static uint32_t item_axes(const sk_task *task, const sk_view *view)
{
    const sk_norm *norm = task->options;
    return view == task->operands[0] || norm->keeps_axes ? (uint32_t)sk_axes_mask(&norm->axes) : 0;
}

static sk_status explain(const sk_device *device, const sk_task *task, sk_explanation *explanation)
{
    const sk_norm norm = norm_of(task);
    if (is_spectral(&norm)) {
        spectrum posed;
        SK_TRY(pose(&norm, &posed));
        return sk_problem_explain(device, &posed.problem, explanation);
    }
    return sk_explain_kernel(task, "reduction", "this norm is a reduction", explanation);
}

/* Only a spectral norm takes more than a pass over the elements. */
static double item_work(const sk_task *task)
{
    const sk_norm norm = norm_of(task);
    spectrum posed;
    return is_spectral(&norm) && pose(&norm, &posed) == SK_OK ? sk_matrix_work(&posed.problem) : 0;
}

static const sk_field fields[] = {
    {"order", SK_FIELD_WORD, offsetof(sk_norm, order),
     (const char *const[]){[SK_ORDER_DEFAULT] = "default",
                           [SK_ORDER_NUMBER] = "number",
                           [SK_ORDER_FROBENIUS] = "fro",
                           [SK_ORDER_NUCLEAR] = "nuc",
                           NULL}},
    {"along", SK_FIELD_INTEGERS, offsetof(sk_norm, axes), NULL},
    {"keepdims", SK_FIELD_FLAG, offsetof(sk_norm, keeps_axes), NULL},
    SK_FIELD(sk_norm, number, REAL),
    SK_FIELD(sk_norm, has_axes, FLAG),
    {0},
};

const sk_op sk_norm_op = {
    .name = "norm",
    .inputs = 1,
    .outputs = 1,
    .operands = {"x"},
    .module = "linalg",
    .option_bytes = sizeof(sk_norm),
    .options = fields,
    .check = check,
    .run = run,
    .explain = explain,
    .item_axes = item_axes,
    .cpu_form = "arrays.norm",
    .cpu_routine = "numpy.linalg.norm",
    .item_work = item_work,
};
