/* The reductions as an operation, with NumPy's rules for their dtypes. */
#include "ops/array/ops.h"
#include "ops/array/reduce.h"

#define RULE(name, rule, parameters) rule,
#define NAME(name, rule, parameters) #name,

const sk_reduction_rule sk_reduction_rules[] = {SK_REDUCTIONS(RULE)};
const char *const sk_reduction_names[] = {SK_REDUCTIONS(NAME) NULL};

sk_dtype sk_term_dtype(sk_reduction reduction, sk_dtype input)
{
    switch (sk_reduction_rules[reduction]) {
    case SK_TOTAL_DTYPE:
        return sk_is_inexact(input) ? input : sk_dtypes[input].kind == 'u' ? SK_UINT64 : SK_INT64;
    case SK_MEAN_DTYPE:
    case SK_REAL_DTYPE:
        return sk_is_inexact(input) ? input : SK_FLOAT64;
    case SK_TRUTH_DTYPE:
        return SK_BOOL;
    default:
        return input;
    }
}

sk_dtype sk_reduced_dtype(sk_reduction reduction, sk_dtype term)
{
    const sk_reduction_rule rule = sk_reduction_rules[reduction];
    return rule == SK_PLACE_DTYPE || rule == SK_COUNT_DTYPE ? SK_INT64
           : rule == SK_REAL_DTYPE                          ? sk_real_dtype(term)
                                                            : term;
}

sk_shape sk_reduced_shape(const sk_shape *shape, uint64_t mask, bool keeps_axes)
{
    sk_shape reduced = {0};
    for (int i = 0; i < shape->ndim; ++i) {
        const bool is_reduced = mask >> i & 1;
        if (!is_reduced || keeps_axes) {
            reduced.extents[reduced.ndim++] = is_reduced ? 1 : shape->extents[i];
        }
    }
    return reduced;
}

sk_status sk_choose_term_dtype(sk_task *task)
{
    sk_axis_options *options = task->options;
    const sk_dtype input = task->operands[0]->dtype;
    const sk_view *out = task->operands[1];
    const sk_reduction_rule rule = sk_reduction_rules[options->name];
    if (options->dtype == SK_DTYPE_COUNT) {
        options->dtype = sk_term_dtype(options->name, input);
        /* As in NumPy, a wider `out` widens the arithmetic. */
        if (out && sk_is_inexact(out->dtype) && rule <= SK_REAL_DTYPE) {
            options->dtype = sk_promote(options->dtype, out->dtype);
        }
    } else if (rule == SK_REAL_DTYPE) {
        if (!sk_is_inexact(options->dtype)) {
            return SK_FAIL(SK_BAD_TYPE, "%s: dtype must be a floating-point type, not %s",
                           task->name, sk_dtypes[options->dtype].name);
        }
        options->dtype = sk_is_complex(input) ? sk_complex_dtype(options->dtype) : options->dtype;
    }
    return SK_OK;
}

uint32_t sk_axes_along(const sk_task *task, const sk_view *view)
{
    const sk_axis_options *options = task->options;
    return options->flattens ? sk_last_axes(view, SK_MAX_DIMS)
           : view->shape.ndim == task->operands[0]->shape.ndim
               ? (uint32_t)sk_axes_mask(&options->along)
               : 0;
}

static sk_status check(sk_task *task, sk_view *result)
{
    const sk_axis_options *options = task->options;
    const sk_view *x = task->operands[0];
    const sk_reduction_rule rule = sk_reduction_rules[options->name];
    for (int i = 0; i < options->along.ndim && (rule == SK_EXTREME_DTYPE || rule == SK_PLACE_DTYPE);
         ++i) {
        if (x->shape.extents[options->along.extents[i]] == 0) {
            return SK_FAIL(SK_BAD_VALUE, "x, of shape %s, has no %s along its empty axis %d",
                           sk_shape_format(&x->shape).text, task->name,
                           (int)options->along.extents[i]);
        }
    }
    SK_TRY(sk_choose_term_dtype(task));
    const sk_shape shape =
        sk_reduced_shape(&x->shape, sk_axes_mask(&options->along), options->keepdims);
    return sk_view_init(result, sk_reduced_dtype(options->name, options->dtype), &shape);
}

sk_reduce sk_reduction_of_task(const sk_task *task)
{
    const sk_axis_options *options = task->options;
    return (sk_reduce){options->name,     task->operands[0], sk_axes_mask(&options->along),
                       task->operands[1], options->dtype,    options->correction};
}

static sk_status run(sk_stream *stream, const sk_task *task)
{
    const sk_reduce work = sk_reduction_of_task(task);
    const sk_reduce whole = sk_reduction_of_task(task->whole ? task->whole : task);
    return sk_reduce_run(stream, &work, task->whole ? &whole : NULL);
}

static sk_status explain(const sk_device *device, const sk_task *task, sk_explanation *explanation)
{
    (void)device;
    const sk_reduce work = sk_reduction_of_task(task);
    sk_reduce_plan plan = {0};
    if (sk_shape_size(&work.out->shape) > 0) {
        sk_reduce_make_plan(&work, NULL, &plan);
    }
    return sk_explain_kernel(task, "reduction",
                             plan.options.is_tiled    ? "few terms pass through shared memory"
                             : plan.params.slices > 1 ? "many terms are shared out between blocks"
                                                      : "each thread reads its own terms",
                             explanation);
}

const sk_field sk_axis_fields[] = {
    {"name", SK_FIELD_WORD, offsetof(sk_axis_options, name), sk_reduction_names},
    SK_FIELD(sk_axis_options, along, INTEGERS),
    SK_FIELD(sk_axis_options, dtype, DTYPE),
    SK_FIELD(sk_axis_options, keepdims, FLAG),
    SK_FIELD(sk_axis_options, correction, REAL),
    SK_FIELD(sk_axis_options, include_initial, FLAG),
    SK_FIELD(sk_axis_options, descending, FLAG),
    SK_FIELD(sk_axis_options, gives_places, FLAG),
    SK_FIELD(sk_axis_options, flattens, FLAG),
    {0},
};

const sk_op sk_reduce_op = {SK_AXIS_OP("reduce"), .check = check, .run = run, .explain = explain};
