/* The last step of nonzero, whose caller has counted the true elements in each row of its mask. */
#include "jit/launch.h"
#include "kernels/families.h"
#include "ops/op.h"

static bool is_dense(const sk_view *view, sk_dtype dtype, const sk_shape *shape)
{
    return view->dtype == dtype && sk_shape_equal(&view->shape, shape) &&
           sk_view_is_contiguous(view);
}

static sk_status check(sk_task *task, sk_view *result)
{
    const int64_t rows = sk_shape_size(&task->operands[1]->shape);
    if (!is_dense(task->operands[0], SK_BOOL, &(sk_shape){2, {rows, SK_MASK_ROW}}) ||
        !is_dense(task->operands[1], SK_INT64, &(sk_shape){1, {rows}})) {
        return SK_FAIL(SK_BAD_VALUE, "the mask must have a row of %d for each end", SK_MASK_ROW);
    }
    return sk_view_init(result, SK_INT64, &(sk_shape){1, {*(const int64_t *)task->options}});
}

static sk_status run(sk_stream *stream, const sk_task *task)
{
    sk_nonzero_params p = {(unsigned char *)task->operands[0]->address,
                           (long long *)task->operands[1]->address,
                           (long long *)task->operands[2]->address, sk_rows(task->operands[0])};
    return p.out
               ? sk_launch(stream, &sk_nonzero_family, "",
                           sk_ceil_div(p.rows, SK_KERNEL_THREADS / SK_WARP), SK_KERNEL_THREADS, &p)
               : SK_OK;
}

const sk_op sk_nonzero_op = {
    .name = "_list_nonzero",
    .inputs = 2,
    .outputs = 1,
    .operands = {"mask", "ends"},
    .parameters = "mask, ends, count",
    .option_bytes = sizeof(int64_t),
    .options = (const sk_field[]){{"count", SK_FIELD_INTEGER, 0, NULL}, {0}},
    .check = check,
    .run = run,
    .cpu_form = "arrays.list_nonzero",
};
