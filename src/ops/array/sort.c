/* sort and argsort. */
#include "jit/launch.h"
#include "ops/array/locator.h"
#include "ops/array/ops.h"
#include "ops/array/scan.h"
#include "ops/scratch.h"

enum { SPLITS, COUNTS, KEYS, PLACES = KEYS + 2, BUFFERS = PLACES + 2 };

typedef struct {
    sk_sort_options options;
    sk_sort_params params;
    sk_locator out;
    bool is_wide, is_radix;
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

/* An odd number keeps the threads of a warp in different banks. */
static int keys_held_to_merge(int size)
{
    return size > 8 ? 7 : 9;
}

/* As many as stay in registers on every GPU. */
static int keys_held_to_rank(int size, int place_size)
{
    return (int)sk_min(place_size > 0 ? 11 : 16, 108 / (size + place_size));
}

/* A pass for one byte costs about one and a half merges, and a merge doubles the sorted length. The
 * last pass scatters keys over the result, which is slow unless a line's are adjacent there. */
static bool suits_radix(const sk_view *x, const sk_view *out, const sorting *s)
{
    const int size = sk_itemsize(x);
    return !sk_is_complex(x->dtype) &&
           sk_abs((int64_t)s->out.step * s->out.unit) == sk_itemsize(out) &&
           s->params.length > keys_held_to_merge(size) * SK_KERNEL_THREADS << (3 * size / 2);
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
    s->is_wide = sk_is_wide(&p->carries, sk_shape_size(&x.shape));
    s->is_radix = suits_radix(&x, &out, s);

    const int size = sk_itemsize(&x);
    const int place_size = !options->gives_places ? 0 : s->is_wide ? 8 : 4;
    const int held = s->is_radix ? keys_held_to_rank(size, place_size) : keys_held_to_merge(size);
    s->options =
        (sk_sort_options){(int)x.dtype, sk_origin_of(&x).alignment, options->gives_places, held};
    p->run = (int64_t)held * SK_KERNEL_THREADS;
    p->tiles = sk_ceil_div(p->length, p->run);
    p->lanes = (int)sk_min(sk_ceil_div(p->length, held), SK_KERNEL_THREADS);
    p->is_reversed = options->descending;
}

static sk_status launch(sk_stream *stream, sorting *s, sk_sort_stage stage, int64_t blocks)
{
    s->params.stage = stage;
    const sk_family *families = s->is_radix ? sk_radix_sort_families : sk_sort_families;
    return sk_launch(stream, &families[s->is_wide], &s->options, blocks, SK_KERNEL_THREADS,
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

static sk_dtype index_dtype(const sorting *s)
{
    return s->is_wide ? SK_UINT64 : SK_UINT32;
}

/* Points the next pass at the result if it is the last, and else at a pair of buffers. */
static sk_status choose_target(sk_stream *stream, sorting *s, bool is_last, int turn)
{
    sk_sort_params *p = &s->params;
    const bool has_places = s->options.has_places;
    p->is_last = is_last;
    if (p->is_last) {
        p->sorted_keys = has_places ? (sk_locator){0} : s->out;
        p->sorted_places = s->out;
        return SK_OK;
    }
    const int64_t count = p->lines * p->length;
    SK_TRY(reserve(stream, s->options.a_type, count, &s->buffers[KEYS + turn], &p->sorted_keys));
    return has_places ? reserve(stream, index_dtype(s), count, &s->buffers[PLACES + turn],
                                &p->sorted_places)
                      : SK_OK;
}

/* The next pass reads what the last one wrote. */
static sk_status turn_over(sk_stream *stream, sorting *s)
{
    s->params.keys = s->params.sorted_keys;
    s->params.places = s->params.sorted_places.data;
    return sk_stream_pace(stream, 4.0 * (double)sk_view_bytes(&s->buffers[KEYS].view));
}

static sk_status merge_sort(sk_stream *stream, sorting *s)
{
    sk_sort_params *p = &s->params;
    const int64_t tiles = p->lines * p->tiles;
    SK_TRY(choose_target(stream, s, p->run >= p->length, 0));
    SK_TRY(launch(stream, s, SK_SORT_TILES, sk_ceil_div(tiles, SK_KERNEL_THREADS / p->lanes)));
    for (int turn = 1; !p->is_last; turn = 1 - turn, p->run *= 2) {
        sk_locator splits;
        SK_TRY(reserve(stream, SK_INT64, tiles, &s->buffers[SPLITS], &splits));
        p->splits = (long long *)splits.data;
        SK_TRY(turn_over(stream, s));
        SK_TRY(choose_target(stream, s, 2 * p->run >= p->length, turn));
        SK_TRY(launch(stream, s, SK_SPLIT_RUNS, sk_ceil_div(tiles, SK_KERNEL_THREADS)));
        SK_TRY(launch(stream, s, SK_MERGE_RUNS, tiles));
    }
    return SK_OK;
}

static sk_status radix_sort(sk_stream *stream, sorting *s)
{
    sk_sort_params *p = &s->params;
    const sk_view *counts = &s->buffers[COUNTS].view;
    SK_TRY(sk_scratch_allocate(stream, index_dtype(s),
                               &(sk_shape){2, {p->tiles, p->lines * SK_DIGITS}},
                               &s->buffers[COUNTS]));
    p->counts = (void *)counts->address;
    const sk_scan running_counts = {sk_reduction_sum, counts, 0, counts};
    const int size = sk_dtypes[s->options.a_type].size;
    for (int byte = 0; byte < size; ++byte) {
        p->shift = 8 * byte;
        SK_TRY(byte > 0 ? turn_over(stream, s) : SK_OK);
        SK_TRY(choose_target(stream, s, byte == size - 1, byte % 2));
        SK_TRY(launch(stream, s, SK_COUNT_DIGITS, p->lines * p->tiles));
        SK_TRY(sk_scan_run(stream, &running_counts, &running_counts));
        SK_TRY(launch(stream, s, SK_MOVE_KEYS, p->lines * p->tiles));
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
    const sk_status status = s.is_radix ? radix_sort(stream, &s) : merge_sort(stream, &s);
    for (int i = 0; i < BUFFERS; ++i) {
        sk_scratch_free(stream, &s.buffers[i]);
    }
    return status;
}

static sk_status explain(const sk_device *device, const sk_task *task, sk_explanation *explanation)
{
    (void)device;
    sorting s = {0};
    if (sk_shape_size(&task->operands[0]->shape) > 0) {
        plan(task, &s);
    }
    return s.is_radix
               ? sk_explain_kernel(task, "radix sort",
                                   "the lines are long, and adjacent in the result", explanation)
               : sk_explain_kernel(task, "merge sort", "it is stable, and takes any dtype",
                                   explanation);
}

const sk_op sk_sort_op = {SK_AXIS_OP("sort"), .check = check, .run = run, .explain = explain};
