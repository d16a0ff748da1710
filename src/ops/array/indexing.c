/* Gathers and scatters. */
#include "device/transfer.h"
#include "jit/launch.h"
#include "ops/array/elementwise.h"
#include "ops/array/locator.h"
#include "ops/array/ops.h"
#include "ops/checks.h"

/* A gather's operands are x, the indices and its result. A scatter's first and last change places.
 */
enum { SOURCE, INDICES, TARGET };

/* The indexed axes of x, and the others. */
static void split(const sk_view *x, int axes, sk_view *indexed, sk_view *rest)
{
    *indexed = *rest = *x;
    indexed->shape.ndim = axes;
    for (int i = 0; i < axes; ++i) {
        sk_view_remove_axis(rest, 0);
    }
}

static sk_status refuse_index(const sk_indexing *options, const char *index, int64_t size)
{
    char axis[32] = "";
    if (options->axis >= 0) {
        sk_append(axis, sizeof axis, "axis %d with ", options->axis);
    }
    return SK_FAIL(SK_BAD_INDEX, "%s is out of bounds for %ssize %lld", index, axis,
                   (long long)size);
}

/* Gives the shape of the elements that the indices pick. */
static sk_status check_indices(const sk_task *task, const sk_view *x, sk_shape *shape)
{
    const sk_indexing *options = task->options;
    const sk_view *indices = task->operands[INDICES];
    if (indices->dtype == SK_BOOL || sk_is_inexact(indices->dtype)) {
        return SK_FAIL(SK_BAD_TYPE, "indices must be integers, not %s",
                       sk_dtypes[indices->dtype].name);
    }
    if (options->axes < 0 || options->axes > x->shape.ndim) {
        return SK_FAIL(SK_BAD_VALUE, "x does not have %d axes", options->axes);
    }
    sk_view indexed;
    sk_view rest;
    split(x, options->axes, &indexed, &rest);
    if (!sk_shape_broadcast(&rest.shape, &indices->shape, shape)) {
        return SK_FAIL(SK_BAD_INDEX, "indices of shape %s do not broadcast with shape %s",
                       sk_shape_format(&indices->shape).text, sk_shape_format(&rest.shape).text);
    }
    SK_TRY(sk_view_init(&rest, x->dtype, shape));
    return sk_shape_size(&indexed.shape) == 0 && sk_shape_size(shape) > 0
               ? refuse_index(options, "every index", 0)
               : SK_OK;
}

typedef struct {
    const sk_indexing *options;
    const sk_family *family;
    sk_indexing_options typed;
    sk_indexing_params params;
} plan;

/* `values` has the shape of the picked elements. */
static void make_plan(const sk_view *x, const sk_view *given, const sk_view *values, bool scatters,
                      plan *made)
{
    sk_view indexed;
    sk_view rest;
    sk_view indices = *given;
    split(x, made->options->axes, &indexed, &rest);
    sk_view_broadcast(&rest, &values->shape);
    sk_view_broadcast(&indices, &values->shape);
    const sk_origin origins[] = {sk_origin_of(scatters ? values : x), sk_origin_of(given),
                                 sk_origin_of(scatters ? x : values)};
    made->typed.typed = sk_typed_options_of(origins, x->dtype);
    made->typed.adds = made->options->adds;
    const int width = made->typed.width = sk_vector_width((int)sk_max(sk_itemsize(x), 4));

    sk_indexing_params *p = &made->params;
    sk_shape order = {0};
    sk_order_as_c(values, UINT64_MAX, &order);
    p->values = sk_locator_of(values, &order, width, &p->carries);
    p->indices = sk_locator_of(&indices, &order, width, &p->carries);
    p->rest = sk_locator_of(&rest, &order, 1, &p->carries);
    order.ndim = 0;
    sk_order_as_c(&indexed, UINT64_MAX, &order);
    p->indexed = sk_locator_of(&indexed, &order, 1, &p->carries);
    p->count = sk_shape_size(&values->shape);
    p->size = sk_shape_size(&indexed.shape);
    p->mode = made->options->mode;
    const bool is_wide = sk_is_wide(&p->carries, sk_max(p->count, p->size));
    made->family = &(scatters ? sk_scatter_families : sk_gather_families)[is_wide];
}

static sk_status launch(sk_stream *stream, plan *made)
{
    const int64_t count = made->params.count;
    const int64_t blocks = made->params.surveys ? sk_ceil_div(count, SK_KERNEL_THREADS)
                                                : sk_blocks_for(count, made->typed.width);
    return sk_launch(stream, made->family, &made->typed, blocks, SK_KERNEL_THREADS, &made->params);
}

/* Launches with a report, which the slots follow in `table`, and waits for it. */
static sk_status launch_checked(sk_stream *stream, plan *made, sk_scratch *table,
                                sk_index_report *report)
{
    sk_indexing_params *p = &made->params;
    SK_TRY(sk_refuse_foreign_capture(stream, "the check of the indices"));
    const sk_shape words = {1, {(int64_t)(sizeof *report / sizeof *p->slots) + p->slot_count}};
    SK_TRY(sk_scratch_allocate(stream, SK_UINT64, &words, table));
    p->report = (sk_index_report *)table->view.address;
    p->slots = (unsigned long long *)(p->report + 1);
    SK_TRY(sk_clear(stream, table->view.address, sk_view_bytes(&table->view)));
    SK_TRY(launch(stream, made));
    SK_TRY(sk_download(stream, report, table->view.address, sizeof *report));
    if (report->bad_index == 0) {
        return SK_OK;
    }
    const unsigned long long bad = report->bad_index;
    const bool is_negative = sk_dtypes[made->typed.b_type].kind == 'i' && bad > INT64_MAX;
    char index[32] = "";
    sk_append(index, sizeof index, "index %s%llu", is_negative ? "-" : "",
              is_negative ? -bad : bad);
    return refuse_index(made->options, index, p->size);
}

/* ---- Gathers ---- */

static sk_status check_gather(sk_task *task, sk_view *result)
{
    sk_shape shape;
    SK_TRY(check_indices(task, task->operands[SOURCE], &shape));
    return sk_view_init(result, task->operands[SOURCE]->dtype, &shape);
}

static sk_status gather(sk_stream *stream, const sk_task *task)
{
    if (sk_shape_size(&task->operands[TARGET]->shape) == 0) {
        return SK_OK;
    }
    plan made = {.options = task->options};
    make_plan(task->operands[SOURCE], task->operands[INDICES], task->operands[TARGET], false,
              &made);
    sk_scratch table = {.buffer = NULL};
    sk_index_report report;
    const sk_status status = made.options->mode == SK_RAISE
                                 ? launch_checked(stream, &made, &table, &report)
                                 : launch(stream, &made);
    sk_scratch_free(stream, &table);
    return status;
}

/* ---- Scatters ---- */

static sk_status check_scatter(sk_task *task, sk_view *result)
{
    const sk_indexing *options = task->options;
    sk_view *values = task->operands[SOURCE];
    const sk_view *x = task->operands[TARGET];
    sk_shape shape;
    SK_TRY(check_indices(task, x, &shape));
    SK_TRY(sk_check_writable(x, "the destination"));
    SK_TRY(options->adds ? sk_check_castable(values->dtype, x, "the destination") : SK_OK);
    *result = *x;
    return sk_view_broadcast(values, &shape)
               ? SK_OK
               : SK_FAIL(SK_BAD_VALUE, "values of shape %s do not fit a destination of shape %s",
                         sk_shape_format(&values->shape).text, sk_shape_format(&shape).text);
}

/* The operands or their copies, and the table. */
typedef struct {
    sk_scratch views[TARGET + 1], table;
} scattering;

/* Atomic sums need aligned elements of at least a word. */
static sk_status prepare(sk_stream *stream, const sk_task *task, scattering *s)
{
    const sk_indexing *options = task->options;
    const sk_view *x = task->operands[TARGET];
    sk_view indices = *task->operands[INDICES];
    sk_view_unbroadcast(&indices);
    const sk_view *const given[] = {task->operands[SOURCE], &indices, x};
    const bool is_copied[] = {sk_views_may_overlap(given[SOURCE], x),
                              sk_views_may_overlap(&indices, x) || !sk_view_is_contiguous(&indices),
                              options->adds &&
                                  sk_view_alignment(x, sk_itemsize(x)) < sk_max(sk_itemsize(x), 4)};
    const sk_dtype dtypes[] = {given[SOURCE]->dtype, indices.dtype,
                               x->dtype == SK_BOOL ? SK_UINT32 : sk_dtypes[x->dtype].working};
    for (int i = 0; i <= TARGET; ++i) {
        s->views[i].view = *given[i];
        SK_TRY(is_copied[i] ? sk_scratch_copy(stream, given[i], dtypes[i], 0, &s->views[i])
                            : SK_OK);
    }
    return SK_OK;
}

static sk_status scatter_with(sk_stream *stream, const sk_task *task, scattering *s)
{
    SK_TRY(prepare(stream, task, s));
    plan made = {.options = task->options};
    sk_indexing_params *p = &made.params;
    make_plan(&s->views[TARGET].view, &s->views[INDICES].view, &s->views[SOURCE].view, true, &made);
    if (made.options->mode == SK_RAISE) {
        const int64_t count = p->count;
        sk_index_report report;
        p->surveys = true;
        p->count = sk_shape_size(&s->views[INDICES].view.shape);
        /* The table is at most half full, or else has a slot for each element. */
        p->slot_count = made.options->adds ? 0 : p->count < p->size / 2 ? 2 * p->count : p->size;
        SK_TRY(launch_checked(stream, &made, &s->table, &report));
        p->surveys = false;
        p->count = count;
        p->slots = report.has_repeats ? p->slots : NULL;
    }
    SK_TRY(launch(stream, &made));
    return s->views[TARGET].buffer ? sk_copy(stream, &s->views[TARGET].view, task->operands[TARGET])
                                   : SK_OK;
}

static sk_status scatter(sk_stream *stream, const sk_task *task)
{
    if (sk_shape_size(&task->operands[SOURCE]->shape) == 0) {
        return SK_OK;
    }
    scattering s = {0};
    const sk_status status = scatter_with(stream, task, &s);
    for (int i = 0; i <= TARGET; ++i) {
        sk_scratch_free(stream, &s.views[i]);
    }
    sk_scratch_free(stream, &s.table);
    return status;
}

static const sk_field fields[] = {
    SK_FIELD(sk_indexing, axes, INT),
    SK_FIELD(sk_indexing, axis, INT),
    {"mode", SK_FIELD_WORD, offsetof(sk_indexing, mode),
     (const char *const[]){"raise", "wrap", "clip", NULL}},
    SK_FIELD(sk_indexing, adds, FLAG),
    {0},
};

const sk_op sk_gather_op = {
    .name = "take",
    .inputs = 2,
    .outputs = 1,
    .operands = {"x", "indices"},
    .option_bytes = sizeof(sk_indexing),
    .options = fields,
    .check = check_gather,
    .run = gather,
    .cpu_form = "arrays.gather",
};

const sk_op sk_scatter_op = {
    .name = "put",
    .inputs = 2,
    .outputs = 1,
    .operands = {"values", "indices", "x"},
    .option_bytes = sizeof(sk_indexing),
    .options = fields,
    .check = check_scatter,
    .run = scatter,
    .cpu_form = "arrays.scatter",
};
