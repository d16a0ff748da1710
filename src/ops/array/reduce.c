#include "ops/array/reduce.h"

#include "device/pool.h"
#include "jit/launch.h"
#include "ops/array/locator.h"

enum {
    ITEMS_PER_TILE = 4,   /* at least, so that a tile is mostly full */
    FEW_TERMS = 16,       /* too few for a thread to keep enough loads in flight */
    LONG_LINE = 64,       /* so many adjacent terms serve a warp by themselves */
    TERMS_PER_LANE = 32,  /* fewer do not pay for the exchange between lanes */
    TERMS_TO_SLICE = 128, /* for each lane; fewer do not pay for the second launch */
    BUSY_BLOCKS = 2048,   /* a few times what the largest GPUs hold at once */
    SLICES_PER_LANE = 4,
    TERM_WORK = 8,          /* see device/pace.h */
    LONGEST_SLICE = 1 << 18 /* terms for each lane, so that Ctrl-C can stop a huge broadcast */
};

/* The input's axes, in the order of its memory. */
typedef struct {
    sk_shape kept, terms;
    int64_t adjacent_terms;   /* that come before any kept axis */
    int64_t adjacent_outputs; /* that come next, before any further term */
    int adjacent_rank;        /* of those */
} arrangement;

static int64_t count_of(const sk_view *view, const sk_shape *axes)
{
    int64_t count = 1;
    for (int i = 0; i < axes->ndim; ++i) {
        count *= view->shape.extents[axes->extents[i]];
    }
    return count;
}

static void arrange(const sk_reduce *work, arrangement *a)
{
    const sk_view *input = work->input;
    sk_shape all;
    all.ndim = a->kept.ndim = a->terms.ndim = a->adjacent_rank = 0;
    a->adjacent_terms = a->adjacent_outputs = 1;
    sk_order_as_stored(input, UINT64_MAX, &all);
    bool is_adjacent = true;
    for (int i = 0; i < all.ndim; ++i) {
        const int64_t extent = input->shape.extents[all.extents[i]];
        const bool is_term = work->mask >> all.extents[i] & 1;
        is_adjacent &= !is_term || a->kept.ndim == 0;
        if (is_adjacent) {
            *(is_term ? &a->adjacent_terms : &a->adjacent_outputs) *= extent;
            a->adjacent_rank += !is_term;
        }
        sk_order_add(is_term ? &a->terms : &a->kept, all.extents[i]);
    }
    if (sk_reduction_rules[work->reduction] == SK_PLACE_DTYPE) {
        a->terms.ndim = 0;
        sk_order_as_c(input, work->mask, &a->terms);
    }
}

/* The greatest that is at most `value`, or 1. */
static int power_of_two_in(int64_t value)
{
    return 1 << (63 - __builtin_clzll(sk_max(sk_min(value, SK_KERNEL_THREADS), 1)));
}

static int slot_bytes(const sk_view *input)
{
    return (int)sk_max(sk_itemsize(input), 4);
}

/* The outputs whose terms lie side by side in a tile. */
static int64_t inner_outputs(const arrangement *a)
{
    return a->adjacent_terms == 1 ? a->adjacent_outputs : 1;
}

static bool fills_tiles(const sk_view *input, int64_t inner, int64_t terms)
{
    return inner * terms <= SK_TILE_BYTES / slot_bytes(input) / ITEMS_PER_TILE;
}

static void plan_tiles(const sk_view *input, const arrangement *a, sk_reduce_plan *plan)
{
    sk_reduce_params *p = &plan->params;
    const int capacity = SK_TILE_BYTES / slot_bytes(input);
    const int width = plan->options.width = sk_vector_width(sk_itemsize(input));
    p->inner = fills_tiles(input, inner_outputs(a), p->count) ? (int)inner_outputs(a) : 1;
    p->inner_multiplier = (1U << 31) / p->inner + 1;
    p->lanes = power_of_two_in(p->count / TERMS_PER_LANE); /* at most a warp */
    const int items = capacity / (int)(p->inner * p->count);
    p->block_outputs = (items > width ? items / width * width : items) * p->inner;

    /* The padding spreads lines of most lengths over the banks, but would gather these in one. */
    const int row = 128 / slot_bytes(input);
    p->padding_shift = p->inner == 1 && p->count % (row - 1) == 0 ? 31 : __builtin_ctz(row);

    sk_shape order;
    sk_shape_copy(&order, &a->kept);
    order.ndim = p->inner > 1 ? a->adjacent_rank : 0;
    const int inner_rank = order.ndim;
    for (int i = 0; i < a->terms.ndim; ++i) {
        sk_order_add(&order, a->terms.extents[i]);
    }
    for (int i = inner_rank; i < a->kept.ndim; ++i) {
        sk_order_add(&order, a->kept.extents[i]);
    }
    p->kept = sk_locator_of(input, &order, width, &p->carries);
}

/* Neighbouring threads read neighbouring elements, be they terms or outputs. */
static void choose_lanes(const arrangement *a, sk_reduce_params *p)
{
    const int64_t adjacent = a->adjacent_terms;
    if (p->count == 0) {
        p->lanes = p->adjacent_lanes = 1;
    } else if (adjacent >= LONG_LINE || adjacent == p->count) {
        p->lanes = p->adjacent_lanes = power_of_two_in(sk_max(p->count / TERMS_PER_LANE, SK_WARP));
    } else {
        const int64_t rows = SK_KERNEL_THREADS / adjacent / a->adjacent_outputs;
        p->adjacent_lanes = (int)adjacent;
        p->lanes = (int)(adjacent * sk_max(sk_min(rows, p->count / adjacent / TERMS_PER_LANE), 1));
    }
    const int64_t groups = sk_ceil_div(p->outputs, SK_KERNEL_THREADS / p->lanes);
    const int64_t each = p->count / p->lanes;
    const int64_t wanted = sk_max(sk_ceil_div(BUSY_BLOCKS, groups), each / LONGEST_SLICE);
    const int64_t slices =
        each < TERMS_TO_SLICE ? 1 : sk_min(sk_min(wanted, 1 << 24), each / TERMS_PER_LANE);
    p->slice_terms =
        slices == 1 ? p->count
                    : sk_round_up(sk_ceil_div(p->count, slices), (int64_t)p->lanes * FEW_TERMS);
    p->slices = slices == 1 ? 1 : (int)sk_ceil_div(p->count, p->slice_terms);
}

void sk_reduce_make_plan(const sk_reduce *work, const sk_reduce_plan *whole, sk_reduce_plan *plan)
{
    const sk_view *input = work->input;
    const sk_origin origin = sk_origin_of(input);
    arrangement a;
    arrange(work, &a);
    sk_reduce_params *p = &plan->params;
    memset(p, 0, offsetof(sk_reduce_params, carries.of));
    p->outputs = count_of(input, &a.kept);
    p->count = count_of(input, &a.terms);
    p->number = work->number;
    p->slices = 1;

    sk_view out;
    sk_view_copy(&out, work->out);
    for (int i = 0; out.shape.ndim < input->shape.ndim; ++i) {
        if (work->mask >> i & 1) {
            sk_view_insert_axis(&out, i);
        }
    }
    p->out = sk_locator_of(&out, &a.kept, 1, &p->carries);

    const bool is_tiled = whole ? whole->options.is_tiled
                                : p->count > 0 && (p->count < FEW_TERMS ||
                                                   fills_tiles(input, inner_outputs(&a), p->count));
    plan->options.typed =
        sk_typed_options_of((sk_origin[]){origin, origin, sk_origin_of(&out)}, work->term);
    plan->options.a_flags = origin.flags;
    plan->options.reduction = (int)work->reduction;
    plan->options.is_tiled = is_tiled;
    plan->options.width = 1;
    if (is_tiled) {
        plan_tiles(input, &a, plan);
    } else {
        if (whole) {
            p->lanes = whole->params.lanes;
            p->adjacent_lanes = whole->params.adjacent_lanes;
            p->slices = whole->params.slices;
            p->slice_terms = whole->params.slice_terms;
        } else {
            choose_lanes(&a, p);
        }
        p->block_outputs = SK_KERNEL_THREADS / p->lanes;
        p->kept = sk_locator_of(input, &a.kept, 1, &p->carries);
        p->terms = sk_locator_of(input, &a.terms, 1, &p->carries);
    }
    p->groups = (unsigned)sk_ceil_div(p->outputs, p->block_outputs);
    plan->blocks = sk_ceil_div(p->outputs, p->block_outputs) * p->slices;
    plan->is_wide =
        sk_is_wide(&p->carries, is_tiled ? p->outputs * p->count : sk_max(p->outputs, p->count));
}

static sk_status launch(sk_stream *stream, sk_reduce_plan *plan)
{
    sk_reduce_params *p = &plan->params;
    const bool is_direct = !plan->options.is_tiled && !p->merges;
    const double block_work = is_direct ? (double)p->slice_terms * p->block_outputs * TERM_WORK : 0;
    return sk_launch_in_ranges(stream, &sk_reduce_families[plan->is_wide], &plan->options,
                               (sk_grid){plan->blocks, SK_KERNEL_THREADS, 0}, p, &p->first_block,
                               block_work);
}

static sk_status launch_sliced(sk_stream *stream, sk_reduce_plan *plan)
{
    sk_reduce_params *p = &plan->params;
    sk_buffer *partials = NULL;
    SK_TRY(sk_pool_allocate(stream, SK_PARTIAL_BYTES * p->outputs * p->slices, &partials));
    p->partials = (void *)partials->address;
    sk_status status = launch(stream, plan);
    p->merges = true;
    p->lanes = power_of_two_in(p->slices / SLICES_PER_LANE);
    p->block_outputs = SK_KERNEL_THREADS / p->lanes;
    plan->blocks = sk_ceil_div(p->outputs, p->block_outputs);
    status = status == SK_OK ? launch(stream, plan) : status;
    sk_pool_free(partials, stream);
    return status;
}

sk_status sk_reduce_run(sk_stream *stream, const sk_reduce *work, const sk_reduce *whole)
{
    if (sk_shape_size(&work->out->shape) == 0) {
        return SK_OK;
    }
    sk_reduce_plan plan;
    sk_reduce_plan whole_plan;
    if (whole) {
        sk_reduce_make_plan(whole, NULL, &whole_plan);
    }
    sk_reduce_make_plan(work, whole ? &whole_plan : NULL, &plan);
    return plan.params.slices == 1 ? launch(stream, &plan) : launch_sliced(stream, &plan);
}
