/* Running sums and products. */
#include "ops/array/scan.h"

#include "jit/launch.h"
#include "ops/array/elementwise.h"
#include "ops/array/ops.h"
#include "ops/array/reduce.h"

enum {
    ENOUGH_BLOCKS = 256, /* with fewer, slices are worth reading the input twice */
    BUSY_BLOCKS = 1024,  /* about as many as the largest GPUs hold at once */
    TILES_PER_SLICE = 4  /* at least; fewer do not pay for the second launch */
};

/* Where the lines lie side by side, a warp takes one position of as many as it can. */
static int choose_lanes(const sk_scan_params *p)
{
    const int64_t fewest_lines = p->lanes_adjacent ? 1 : sk_min(p->lines, SK_WARP);
    int lanes = 1;
    while ((int64_t)lanes * SK_SCAN_ITEMS < p->along.extent &&
           SK_KERNEL_THREADS / (2 * lanes) >= fewest_lines) {
        lanes *= 2;
    }
    return lanes;
}

void sk_scan_make_plan(const sk_scan *work, sk_scan_plan *plan)
{
    const sk_origin x = sk_origin_of(work->x);
    const sk_origin out = sk_origin_of(work->out);
    plan->options.typed = sk_typed_options_of((sk_origin[]){x, x, out}, work->out->dtype);
    plan->options.reduction = (int)work->reduction;

    sk_operands views = {work->x, NULL, work->out};
    sk_axes lines = {0};
    for (int i = work->x->shape.ndim - 1; i >= 0; --i) {
        if (i != work->axis) {
            sk_axes_add(&lines, sk_axis_of(views, i));
        }
    }
    sk_axes_simplify(&lines, SK_A);

    sk_scan_params *p = &plan->params;
    *p = (sk_scan_params){.data = {x.data, NULL, out.data},
                          .lines = sk_axes_count(&lines),
                          .flags = x.flags,
                          .along = sk_axis_of(views, work->axis)};
    p->rank = sk_axes_export(&lines, p->axes);
    p->lanes_adjacent =
        p->rank == 0 || sk_abs(p->along.strides[SK_A]) <= sk_abs(p->axes[0].strides[SK_A]);
    p->lanes = choose_lanes(p);

    const int64_t width = (int64_t)p->lanes * SK_SCAN_ITEMS;
    const int64_t tiles = sk_ceil_div(p->along.extent, width);
    const int64_t groups = sk_ceil_div(p->lines, SK_KERNEL_THREADS / p->lanes);
    const int64_t slices =
        groups < ENOUGH_BLOCKS ? sk_min(BUSY_BLOCKS / groups, tiles / TILES_PER_SLICE) : 1;
    p->slice_length = sk_ceil_div(tiles, sk_max(slices, 1)) * width;
    p->slices = (int)sk_ceil_div(p->along.extent, p->slice_length);
}

/* All the slices but the last, by slice, line and position. There are too few lines for more axes
 * than a view has. */
static sk_reduce describe_totals(const sk_scan *work, const sk_scan_params *p, sk_view *slices,
                                 sk_view *totals)
{
    *slices = *work->x;
    slices->shape.ndim = p->rank + 2;
    for (int i = 0; i < p->rank; ++i) {
        slices->shape.extents[p->rank - i] = p->axes[i].extent;
        slices->strides[p->rank - i] = p->axes[i].strides[SK_A];
    }
    slices->shape.extents[0] = p->slices - 1;
    slices->strides[0] = p->slice_length * p->along.strides[SK_A];
    slices->shape.extents[p->rank + 1] = p->slice_length;
    slices->strides[p->rank + 1] = p->along.strides[SK_A];
    const uint64_t mask = UINT64_C(1) << (p->rank + 1);
    const sk_shape shape = sk_reduced_shape(&slices->shape, mask, false);
    sk_view_init(totals, sk_dtypes[work->out->dtype].working, &shape);
    return (sk_reduce){work->reduction, slices, mask, totals, work->out->dtype, -0.0};
}

static sk_status find_totals(sk_stream *stream, const sk_scan *work, sk_scan_params *p,
                             const sk_scan *whole, const sk_scan_params *whole_params,
                             sk_scratch *totals)
{
    sk_view views[3];
    const sk_reduce part = describe_totals(work, p, &views[0], &totals->view);
    const sk_reduce all = describe_totals(whole, whole_params, &views[1], &views[2]);
    const sk_shape shape = totals->view.shape;
    SK_TRY(sk_scratch_allocate(stream, totals->view.dtype, &shape, totals));
    p->totals = (void *)totals->view.address;
    return sk_reduce_run(stream, &part, &all);
}

/* A chunk groups its terms as the whole does. */
sk_status sk_scan_run(sk_stream *stream, const sk_scan *work, const sk_scan *whole)
{
    sk_scan_plan plan;
    sk_scan_plan whole_plan;
    sk_scan_make_plan(work, &plan);
    sk_scan_params *p = &plan.params;
    const sk_scan_params *model = p;
    if (whole != work) {
        sk_scan_make_plan(whole, &whole_plan);
        model = &whole_plan.params;
        p->lanes = model->lanes;
        p->slices = model->slices;
        p->slice_length = model->slice_length;
    }
    sk_scratch totals = {.buffer = NULL};
    sk_status status = p->slices > 1 ? find_totals(stream, work, p, whole, model, &totals) : SK_OK;
    const int64_t blocks = sk_ceil_div(p->lines, SK_KERNEL_THREADS / p->lanes) * p->slices;
    status = status == SK_OK
                 ? sk_launch(stream, &sk_scan_family, &plan.options, blocks, SK_KERNEL_THREADS, p)
                 : status;
    sk_scratch_free(stream, &totals);
    return status;
}

static sk_status check(sk_task *task, sk_view *result)
{
    const sk_axis_options *options = task->options;
    sk_shape shape = task->operands[0]->shape;
    shape.extents[options->along.extents[0]] += options->include_initial;
    SK_TRY(sk_choose_term_dtype(task));
    return sk_view_init(result, options->dtype, &shape);
}

/* `totals` becomes the result without its initial entries. */
static sk_scan work_of(const sk_task *task, sk_view *totals)
{
    const sk_axis_options *options = task->options;
    const int axis = (int)options->along.extents[0];
    *totals = *task->operands[1];
    totals->shape.extents[axis] -= options->include_initial;
    totals->address += options->include_initial * totals->strides[axis];
    return (sk_scan){options->name, task->operands[0], axis, totals};
}

static sk_status run(sk_stream *stream, const sk_task *task)
{
    const sk_axis_options *options = task->options;
    sk_view totals[2];
    const sk_scan work = work_of(task, &totals[0]);
    const sk_scan whole = work_of(task->whole ? task->whole : task, &totals[1]);
    if (options->include_initial) {
        sk_view initial = *task->operands[1];
        initial.shape.extents[work.axis] = 1;
        SK_TRY(sk_fill(stream, options->name == sk_reduction_prod, &initial));
    }
    return sk_shape_size(&work.x->shape) == 0
               ? SK_OK
               : sk_scan_run(stream, &work, task->whole ? &whole : &work);
}

static sk_status explain(const sk_device *device, const sk_task *task, sk_explanation *explanation)
{
    (void)device;
    return sk_explain_kernel(task, "scan", "lines are taken a tile at a time", explanation);
}

const sk_op sk_scan_op = {SK_AXIS_OP("scan"), .check = check, .run = run, .explain = explain};
