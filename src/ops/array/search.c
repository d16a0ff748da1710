/* searchsorted, without its sorter. */
#include "jit/launch.h"
#include "ops/array/locator.h"
#include "ops/array/ops.h"

static sk_status check(sk_task *task, sk_view *result)
{
    if (task->operands[0]->shape.ndim != 1) {
        return SK_FAIL(SK_BAD_VALUE, "searchsorted: x1 must be a vector, not of shape %s",
                       sk_shape_format(&task->operands[0]->shape).text);
    }
    return sk_view_init(result, SK_INT64, &task->operands[1]->shape);
}

static sk_status run(sk_stream *stream, const sk_task *task)
{
    const sk_view *sorted = task->operands[0];
    const sk_view *values = task->operands[1];
    sk_search_params p = {.out = (long long *)task->operands[2]->address,
                          .length = sorted->shape.extents[0],
                          .count = sk_shape_size(&values->shape),
                          .is_right = *(const int *)task->options};
    if (p.count == 0) {
        return SK_OK;
    }
    sk_shape order = {0};
    sk_order_as_c(values, UINT64_MAX, &order);
    p.values = sk_locator_of(values, &order, 1, &p.carries);
    p.sorted = sk_locator_of(sorted, &(sk_shape){1, {0}}, 1, &p.carries);
    const sk_origin origins[] = {sk_origin_of(sorted), sk_origin_of(values), {.alignment = 1}};
    const sk_typed_options options =
        sk_typed_options_of(origins, sk_promote(sorted->dtype, values->dtype));
    return sk_launch(stream, &sk_search_families[sk_is_wide(&p.carries, sk_max(p.count, p.length))],
                     &options, sk_ceil_div(p.count, SK_KERNEL_THREADS), SK_KERNEL_THREADS, &p);
}

const sk_op sk_search_op = {
    .name = "_searchsorted",
    .inputs = 2,
    .outputs = 1,
    .operands = {"x1", "x2"},
    .parameters = "x1, x2, side",
    .option_bytes = sizeof(int),
    .options =
        (const sk_field[]){{"side", SK_FIELD_WORD, 0, (const char *const[]){"left", "right", NULL}},
                           {0}},
    .has_traced_form = true,
    .check = check,
    .run = run,
    .cpu_form = "arrays.search",
};
