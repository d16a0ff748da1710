#include "fuse/program.h"

#include "device/pool.h"
#include "jit/launch.h"
#include "ops/array/locator.h"

enum { WORKSPACE_BYTES = 32 << 20 }; /* for the careful method, which few matrices need */

/* Over its first so many axes. */
static sk_locator locate(const sk_view *view, int axes, sk_carries *carries)
{
    sk_shape order;
    order.ndim = 0;
    sk_order_as_c(view, (UINT64_C(1) << axes) - 1, &order);
    return sk_locator_of(view, &order, 1, carries);
}

int sk_count_carries(const sk_view *view)
{
    sk_carries carries;
    sk_carries_start(&carries);
    locate(view, view->shape.ndim, &carries);
    return carries.count;
}

static sk_status launch_careful(sk_stream *stream, const sk_segment *segment, sk_grid grid,
                                sk_fused_params *p)
{
    const int64_t warp_bytes =
        (int64_t)segment->careful_bytes * sk_max(SK_WARP / segment->lanes, 1);
    const int64_t warps = sk_min(grid.blocks * (grid.threads / SK_WARP), SK_POOL_COUNTERS);
    p->workspaces = (int)sk_max(sk_min(warps, WORKSPACE_BYTES / warp_bytes), 1);
    sk_buffer *locks = NULL;
    sk_buffer *workspace = NULL;
    SK_TRY(sk_pool_allocate_counters(stream, &locks));
    sk_status status = sk_pool_allocate(stream, p->workspaces * warp_bytes, &workspace);
    if (status == SK_OK) {
        p->locks = (int *)locks->address;
        p->workspace = (char *)workspace->address;
        status = sk_launch_grid(stream, segment->family, p, grid, p);
    }
    sk_pool_free(workspace, stream);
    sk_pool_free(locks, stream);
    return status;
}

sk_status sk_launch_segment(sk_stream *stream, const sk_task *task, const sk_segment *segment,
                            const sk_view *const *views, const sk_shape *stack, int64_t first)
{
    const sk_fused_options *options = task->options;
    sk_fused_params p;
    p.count = sk_shape_size(stack);
    p.first = first;
    p.report = task->report;
    p.slices = segment->slices;
    sk_carries_start(&p.carries);
    for (int i = 0; i < segment->operand_count; ++i) {
        const sk_variable *v = &options->program->formula.variables[segment->operands[i].variable];
        const int stack_axes = v->is_shared ? 0 : stack->ndim;
        if (v->is_number) {
            p.operands[i].number = options->numbers[v->place];
        } else {
            p.operands[i].locator = locate(
                views[i],
                segment->operands[i].home == SK_IN_GLOBAL ? stack_axes : views[i]->shape.ndim,
                &p.carries);
        }
    }
    memmove(&p.operands[sk_max(segment->operand_count, 1)], &p.carries,
            offsetof(sk_carries, of) + p.carries.count * sizeof(sk_carry));
    const sk_grid grid = {sk_ceil_div(p.count, segment->threads / segment->lanes) * segment->slices,
                          segment->threads, segment->shared_bytes};
    return segment->careful_bytes ? launch_careful(stream, segment, grid, &p)
                                  : sk_launch_grid(stream, segment->family, &p, grid, &p);
}
