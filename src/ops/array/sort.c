/* sort and argsort. */
#include "jit/launch.h"
#include "ops/array/locator.h"
#include "ops/array/ops.h"
#include "ops/scratch.h"

enum { SPLITS, KEYS, PLACES = KEYS + 2, BUFFERS = PLACES + 2 };

typedef struct {
    sk_sort_options options;
    sk_sort_params params;
    sk_locator out;
    bool is_wide;
    sk_scratch buffers[BUFFERS];
} sorting;

static sk_status check(sk_task *task, sk_view *result)
{
    sk_axis_options *options = task->options;
    const sk_view *x = task->operands[0];
    const sk_shape flat = {1, {sk_shape_size(&x->shape)}};
    options->dtype = options->gives_places ? SK_INT64 : x->dtype;
    return sk_view_init(result, options->dtype, options->flattens ? &flat : &x->shape);
}

static void reverse(sk_view *view, uint64_t mask)
{
    for (int i = 0; i < view->shape.ndim; ++i) {
        if (mask >> i & 1) {
            view->address += (view->shape.extents[i] - 1) * view->strides[i];
            view->strides[i] = -view->strides[i];
        }
    }
}

/* A descending sort is an ascending one that reads and writes backwards, so it is stable too. */
static void plan(const sk_task *task, sorting *s)
{
    const sk_axis_options *options = task->options;
    const uint64_t along = sk_axes_mask(&options->along);
    sk_view x = *task->operands[0];
    sk_view out = *task->operands[1];
    sk_view_reshape(&out, &x.shape);
    reverse(&x, options->descending ? along : 0);
    reverse(&out, options->descending ? along : 0);

    /* An odd number of keys keeps the threads of a warp in different banks. */
    const sk_origin origin = sk_origin_of(&x);
    s->options = (sk_sort_options){(int)x.dtype, origin.alignment, options->gives_places,
                                   .held = sk_itemsize(&x) > 8 ? 7 : 9};
    sk_sort_params *p = &s->params;
    sk_shape order = {0};
    sk_order_as_c(&x, along, &order);
    p->length = 1;
    for (int i = 0; i < order.ndim; ++i) {
        p->length *= x.shape.extents[order.extents[i]];
    }
    sk_order_as_stored(&x, ~along, &order);
    p->keys = sk_locator_of(&x, &order, 1, &p->carries);
    s->out = sk_locator_of(&out, &order, 1, &p->carries);
    p->lines = sk_shape_size(&x.shape) / p->length;
    p->run = (int64_t)s->options.held * SK_KERNEL_THREADS;
    p->tiles = sk_ceil_div(p->length, p->run);
    p->lanes = (int)sk_min(sk_ceil_div(p->length, s->options.held), SK_KERNEL_THREADS);
    p->is_reversed = options->descending;
    s->is_wide = sk_is_wide(&p->carries, sk_shape_size(&x.shape));
}

static sk_status launch(sk_stream *stream, sorting *s, sk_sort_stage stage, int64_t blocks)
{
    s->params.stage = stage;
    return sk_launch(stream, &sk_sort_families[s->is_wide], &s->options, blocks, SK_KERNEL_THREADS,
                     &s->params);
}

static sk_status reserve(sk_stream *stream, sk_dtype dtype, int64_t count, sk_scratch *buffer,
                         sk_locator *locator)
{
    SK_TRY(buffer->buffer ? SK_OK
                          : sk_scratch_allocate(stream, dtype, &(sk_shape){1, {count}}, buffer));
    *locator = (sk_locator){
        .data = (char *)buffer->view.address, .step = 1, .unit = sk_dtypes[dtype].size};
    return SK_OK;
}

/* Points the next launch at the result if that sorts whole lines, and else at a pair of buffers. */
static sk_status choose_target(sk_stream *stream, sorting *s, int64_t sorted, int turn)
{
    sk_sort_params *p = &s->params;
    const bool has_places = s->options.has_places;
    p->is_last = sorted >= p->length;
    if (p->is_last) {
        p->sorted_keys = has_places ? (sk_locator){0} : s->out;
        p->sorted_places = s->out;
        return SK_OK;
    }
    const int64_t count = p->lines * p->length;
    SK_TRY(reserve(stream, s->options.a_type, count, &s->buffers[KEYS + turn], &p->sorted_keys));
    return has_places ? reserve(stream, s->is_wide ? SK_UINT64 : SK_UINT32, count,
                                &s->buffers[PLACES + turn], &p->sorted_places)
                      : SK_OK;
}

static sk_status sort(sk_stream *stream, sorting *s)
{
    sk_sort_params *p = &s->params;
    const int64_t tiles = p->lines * p->tiles;
    SK_TRY(choose_target(stream, s, p->run, 0));
    SK_TRY(launch(stream, s, SK_SORT_TILES, sk_ceil_div(tiles, SK_KERNEL_THREADS / p->lanes)));
    for (int turn = 1; !p->is_last; turn = 1 - turn, p->run *= 2) {
        sk_locator splits;
        SK_TRY(reserve(stream, SK_INT64, tiles, &s->buffers[SPLITS], &splits));
        p->splits = (long long *)splits.data;
        p->keys = p->sorted_keys;
        p->places = p->sorted_places.data;
        SK_TRY(choose_target(stream, s, 2 * p->run, turn));
        SK_TRY(sk_stream_pace(stream, 4.0 * (double)sk_view_bytes(&s->buffers[KEYS].view)));
        SK_TRY(launch(stream, s, SK_SPLIT_RUNS, sk_ceil_div(tiles, SK_KERNEL_THREADS)));
        SK_TRY(launch(stream, s, SK_MERGE_RUNS, tiles));
    }
    return SK_OK;
}

static sk_status run(sk_stream *stream, const sk_task *task)
{
    if (sk_shape_size(&task->operands[0]->shape) == 0) {
        return SK_OK;
    }
    sorting s = {0};
    plan(task, &s);
    const sk_status status = sort(stream, &s);
    for (int i = 0; i < BUFFERS; ++i) {
        sk_scratch_free(stream, &s.buffers[i]);
    }
    return status;
}

static sk_status explain(const sk_device *device, const sk_task *task, sk_explanation *explanation)
{
    (void)device;
    return sk_explain_kernel(task, "merge sort", "it is stable, and takes any dtype", explanation);
}

const sk_op sk_sort_op = {SK_AXIS_OP("sort"), .check = check, .run = run, .explain = explain};
