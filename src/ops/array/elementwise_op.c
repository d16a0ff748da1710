/* A ufunc as an operation. Its loop has been found by the time of its check. */
#include "ops/array/elementwise.h"

#include "device/transfer.h"
#include "ops/array/ops.h"
#include "ops/array/reduce.h"
#include "ops/checks.h"

enum { OUT = SK_UFUNC_INPUTS };

static sk_status broadcast_inputs(const sk_task *task, sk_shape *shape)
{
    shape->ndim = 0;
    for (int i = 0; i < OUT; ++i) {
        const sk_view *input = task->operands[i];
        if (input && shape->ndim == 0) {
            sk_shape_copy(shape, &input->shape);
        } else if (input && !sk_shape_broadcast(shape, &input->shape, shape)) {
            return SK_FAIL(SK_BAD_VALUE,
                           "operands of shapes %s and %s cannot be broadcast together",
                           sk_shape_format(shape).text, sk_shape_format(&input->shape).text);
        }
    }
    return SK_OK;
}

/* Whether its strides do not grow along that list of axes, and repeat no element. */
static bool lies_in_order(const sk_view *view, const int *order)
{
    int64_t longest = INT64_MAX;
    for (int i = 0; i < view->shape.ndim; ++i) {
        const int64_t stride = sk_abs(view->strides[order[i]]);
        if (view->shape.extents[order[i]] > 1) {
            if (stride > longest || stride == 0) {
                return false;
            }
            longest = stride;
        }
    }
    return true;
}

/* As in NumPy, a result keeps the order of axes on which its inputs agree. Those that are broadcast
 * have no say. */
static void follow_inputs(const sk_task *task, sk_view *result)
{
    int order[SK_MAX_DIMS];
    bool has_order = false;
    for (int i = 0; i < OUT; ++i) {
        const sk_view *input = task->operands[i];
        if (!input || !sk_shape_equal(&input->shape, &result->shape)) {
            continue;
        }
        if (sk_view_is_contiguous(input)) {
            return;
        }
        if (sk_view_repeats(input)) {
            continue;
        }
        if (!has_order) {
            sk_order_by_strides(input->strides, input->shape.ndim, order);
        }
        if (!lies_in_order(input, order)) {
            return;
        }
        has_order = true;
    }
    int64_t stride = sk_itemsize(result);
    for (int i = result->shape.ndim - 1; has_order && i >= 0; --i) {
        result->strides[order[i]] = stride;
        stride *= result->shape.extents[order[i]];
    }
}

bool sk_checks_exponents(const sk_task *task)
{
    const sk_elementwise *work = task->options;
    return work->ufunc == sk_ufunc_pow && !sk_is_inexact(work->loop.result) &&
           sk_dtypes[task->operands[1] ? task->operands[1]->dtype : work->loop.result].kind == 'i';
}

static sk_status check_exponent(int64_t least)
{
    return least < 0 ? SK_FAIL(SK_BAD_VALUE, "integers to negative integer powers are not allowed")
                     : SK_OK;
}

/* A copy is an assignment, which casts freely, and may drop leading axes of one entry. */
static sk_status check(sk_task *task, sk_view *result)
{
    const sk_elementwise *work = task->options;
    const sk_view *out = task->operands[OUT];
    const bool is_copy = work->ufunc == sk_ufunc_copy;
    sk_shape shape;
    SK_TRY(broadcast_inputs(task, &shape));
    SK_TRY(sk_view_init(result, work->loop.result, &shape));
    SK_TRY(sk_checks_exponents(task) ? check_exponent(work->numbers[1].integer) : SK_OK);
    if (!out) {
        if (!is_copy) {
            follow_inputs(task, result);
        }
        return SK_OK;
    }
    SK_TRY(sk_check_out(result->dtype, out, task->names[OUT]));
    if ((!is_copy && shape.ndim > out->shape.ndim) || !sk_view_broadcast(result, &out->shape)) {
        return SK_FAIL(SK_BAD_VALUE, "values of shape %s do not fit a destination of shape %s",
                       sk_shape_format(&shape).text, sk_shape_format(&out->shape).text);
    }
    return SK_OK;
}

static sk_status check_exponents(sk_stream *stream, const sk_view *exponents)
{
    SK_TRY(sk_refuse_foreign_capture(stream, "the check for negative exponents"));
    sk_scratch least = {.buffer = NULL};
    int64_t value = 0;
    SK_TRY(sk_scratch_allocate(stream, SK_INT64, &(sk_shape){0}, &least));
    const sk_reduce work = sk_reduce_of(sk_reduction_min, exponents, UINT64_MAX, &least.view);
    sk_status status = sk_reduce_run(stream, &work, NULL);
    status =
        status == SK_OK ? sk_download(stream, &value, least.view.address, sizeof value) : status;
    sk_scratch_free(stream, &least);
    return status == SK_OK ? check_exponent(value) : status;
}

static sk_status run(sk_stream *stream, const sk_task *task)
{
    const sk_view *exponents = sk_checks_exponents(task) ? task->operands[1] : NULL;
    const sk_view *out = task->operands[OUT];
    SK_TRY(exponents && sk_shape_size(&out->shape) > 0 ? check_exponents(stream, exponents)
                                                       : SK_OK);
    return sk_elementwise_run(stream, task->options, (const sk_view *const *)task->operands, out);
}

static sk_status explain(const sk_device *device, const sk_task *task, sk_explanation *explanation)
{
    (void)device;
    return sk_explain_kernel(task, "elementwise", "it reads any layout in one pass", explanation);
}

static uint32_t item_axes(const sk_task *task, const sk_view *view)
{
    (void)task, (void)view;
    return 0;
}

#define FIELD(name, member, kind)                                                                  \
    {                                                                                              \
        name, SK_FIELD_##kind, offsetof(sk_elementwise, member), NULL                              \
    }

const sk_op sk_elementwise_op = {
    .name = "elementwise",
    .inputs = SK_UFUNC_INPUTS,
    .outputs = 1,
    .module = "skcuda_c",
    .operands = {[OUT] = "out"},
    .option_bytes = sizeof(sk_elementwise),
    .options =
        (const sk_field[]){{"name", SK_FIELD_WORD, offsetof(sk_elementwise, ufunc), sk_ufunc_names},
                           FIELD("dtype", loop.result, DTYPE),
                           FIELD("a_dtype", loop.inputs[0], DTYPE),
                           FIELD("b_dtype", loop.inputs[1], DTYPE),
                           FIELD("c_dtype", loop.inputs[2], DTYPE),
                           FIELD("a_number", numbers[0], FACTOR),
                           FIELD("b_number", numbers[1], FACTOR),
                           FIELD("c_number", numbers[2], FACTOR),
                           {0}},
    .check = check,
    .run = run,
    .explain = explain,
    .item_axes = item_axes,
    .takes_any_result = true,
    .orders_result = true,
    .cpu_form = "elementwise.apply",
    .cpu_routine = "NumPy's ufunc",
};
