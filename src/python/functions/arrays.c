/* The functions that work along axes, and the private ones under indexing. */
#include "python/functions/functions.h"

#include "ops/array/ops.h"
#include "ops/array/reduce.h"
#include "python/call/capture.h"
#include "python/convert.h"
#include "python/fuse/trace.h"

enum { AXIS = 1, DDOF = 4, CORRECTION = 6 }; /* places among the parameters */

static sk_axis_options *options_of(const sk_request *request)
{
    return request->task.options;
}

static sk_status read_one_axis(sk_request *request, PyObject *axis)
{
    sk_shape *along = &options_of(request)->along;
    along->ndim = 1;
    along->extents[0] = -1;
    SK_TRY(axis ? sk_to_integer(axis, "axis", along->extents) : SK_OK);
    return sk_resolve_axes(along, request->task.operands[0]->shape.ndim);
}

static sk_status read_reduction(sk_request *request, PyObject *const *given)
{
    sk_axis_options *options = options_of(request);
    const sk_reduction_rule rule = sk_reduction_rules[options->name];
    if (rule == SK_REAL_DTYPE && given[DDOF] && given[CORRECTION] && PyObject_IsTrue(given[DDOF])) {
        SK_TRY(options->correction != 0
                   ? SK_FAIL(SK_BAD_VALUE, "ddof and correction cannot both be given")
                   : SK_OK);
    }
    if (rule == SK_REAL_DTYPE && given[DDOF] && options->correction == 0) {
        SK_TRY(PyArg_Parse(given[DDOF], "d", &options->correction) ? SK_OK : SK_RAISED);
    }
    SK_TRY(sk_request_import(request));
    return rule == SK_PLACE_DTYPE && sk_is_given(given[AXIS])
               ? read_one_axis(request, given[AXIS])
               : sk_to_axes(given[AXIS], request->task.operands[0]->shape.ndim, &options->along);
}

static sk_status read_scan(sk_request *request, PyObject *const *given)
{
    SK_TRY(sk_request_import(request));
    sk_view *x = request->task.operands[0];
    if (x->shape.ndim == 0) {
        sk_view_insert_axis(x, 0);
    }
    if (!sk_is_given(given[AXIS]) && x->shape.ndim > 1) {
        return SK_FAIL(SK_BAD_VALUE, "%s: an array of shape %s needs an axis", request->task.name,
                       sk_shape_format(&x->shape).text);
    }
    return read_one_axis(request, sk_is_given(given[AXIS]) ? given[AXIS] : NULL);
}

static sk_status read_sort(sk_request *request, PyObject *const *given)
{
    SK_TRY(sk_request_import(request));
    sk_axis_options *options = options_of(request);
    options->flattens = given[AXIS] == Py_None;
    return options->flattens
               ? sk_to_axes(NULL, request->task.operands[0]->shape.ndim, &options->along)
               : read_one_axis(request, given[AXIS]);
}

/* In a formula, a bad index fails its item. */
static sk_status prepare_check(const sk_request *request, PyObject *const *given,
                               const char *remedy)
{
    const sk_indexing *options = request->task.options;
    if (options->mode != SK_RAISE) {
        return SK_OK;
    }
    return sk_tracer() ? sk_discard(PyObject_CallMethod(sk_tracer(), "check_indices", "OOi",
                                                        given[0], given[1], options->axes))
                       : sk_refuse_in_capture("the check of indices", remedy);
}

static sk_status read_gather(sk_request *request, PyObject *const *given)
{
    return prepare_check(request, given, "use take, with mode='wrap' or 'clip'");
}

static sk_status read_scatter(sk_request *request, PyObject *const *given)
{
    request->objects[2] = given[0]; /* None is no array here */
    request->reads_out = true;
    return prepare_check(request, given, "assign outside the block");
}

/* clang-format off */
#define KEYWORDS "stream, progress"
#define DEFAULTS(...) .defaults = &(const sk_axis_options){.dtype = SK_DTYPE_COUNT, __VA_ARGS__}
#define REDUCTION(function, rule, parameters)                                                      \
    {sizeof(parameters) > 1 ? #function : "", &sk_reduce_op, parameters KEYWORDS, read_reduction,  \
     DEFAULTS(.name = sk_reduction_##function)},
#define SCAN "x, *, axis, dtype, out, include_initial, " KEYWORDS
#define SORT "x, axis?, *, descending, stable, " KEYWORDS

const sk_function sk_array_functions[] = {
    SK_REDUCTIONS(REDUCTION)
    {"cumulative_sum", &sk_scan_op, SCAN, read_scan, DEFAULTS(.name = sk_reduction_sum)},
    {"cumulative_prod", &sk_scan_op, SCAN, read_scan, DEFAULTS(.name = sk_reduction_prod)},
    {"sort", &sk_sort_op, SORT, read_sort, DEFAULTS(.gives_places = false)},
    {"argsort", &sk_sort_op, SORT, read_sort, DEFAULTS(.gives_places = true)},
    {"_gather", &sk_gather_op, "x, indices, axes, axis, mode", .read = read_gather},
    {"_scatter", &sk_scatter_op, "x, indices, values, axes, axis, mode, adds?", .read = read_scatter},
    {0},
};
/* clang-format on */
