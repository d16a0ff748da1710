#include "fuse/nest.h"

#include "fuse/routines.h"
#include "ops/array/elementwise.h"
#include "ops/array/ops.h"
#include "ops/array/reduce.h"
#include "ops/linalg/norm.h"
#include "ops/matmul/matmul.h"

int64_t sk_nest_count(const sk_nest *nest, uint32_t axes)
{
    int64_t count = 1;
    for (int i = 0; i < nest->shape.ndim; ++i) {
        count *= axes >> i & 1 ? nest->shape.extents[i] : 1;
    }
    return count;
}

/* The indexed axes go last, and the others are broadcast. */
static void arrange_indexed(int axes, const sk_shape *shape, sk_view *view)
{
    const sk_view x = *view;
    for (int i = 0; i < axes; ++i) {
        sk_view_remove_axis(view, 0);
    }
    sk_view_broadcast(view, shape);
    for (int i = 0; i < axes; ++i) {
        view->strides[view->shape.ndim] = x.strides[i];
        view->shape.extents[view->shape.ndim++] = x.shape.extents[i];
    }
}

static void describe_indexing(const sk_task *task, sk_nest *nest)
{
    const int axes = ((const sk_indexing *)task->options)->axes;
    const bool gathers = task->op == &sk_gather_op;
    nest->kind = gathers ? SK_GATHER : SK_SCATTER;
    sk_view *indexed = gathers ? &nest->views[0] : &nest->out;
    nest->shape = (gathers ? &nest->out : &nest->views[0])->shape;
    sk_view_broadcast(&nest->views[1], &nest->shape);
    arrange_indexed(axes, &nest->shape, indexed);
}

/* The axes are the stack's, and then i, k and j. */
static void describe_product(sk_nest *nest)
{
    const int k = nest->out.shape.ndim - 1;
    sk_view_insert_axis(&nest->views[SK_A], k + 1);
    sk_view_insert_axis(&nest->views[SK_B], k - 1);
    sk_view_insert_axis(&nest->out, k);
    nest->shape = nest->out.shape;
    nest->shape.extents[k] = nest->views[SK_A].shape.extents[k];
    sk_view_broadcast(&nest->views[SK_A], &nest->shape);
    sk_view_broadcast(&nest->views[SK_B], &nest->shape);
    nest->kind = SK_PRODUCT;
    nest->terms = UINT32_C(1) << k;
    nest->reduction = sk_reduction_sum;
    nest->term_dtype = nest->out.dtype;
    nest->number = -0.0;
}

static void describe_reduction(const sk_reduce *work, sk_nest *nest)
{
    nest->kind = SK_REDUCTION;
    nest->shape = work->input->shape;
    nest->terms = (uint32_t)work->mask;
    nest->reduction = work->reduction;
    nest->term_dtype = work->term;
    nest->number = work->number;
}

static bool has_empty_operand(const sk_task *task)
{
    bool has = false;
    for (int i = 0; i < task->count; ++i) {
        has |= task->operands[i] && sk_shape_size(&task->operands[i]->shape) == 0;
    }
    return has;
}

void sk_nest_of(const sk_task *task, sk_nest *nest)
{
    const sk_op *op = task->op;
    *nest = (sk_nest){.task = task, .inputs = (int)sk_min(task->inputs, SK_UFUNC_INPUTS)};
    for (int i = 0; i < nest->inputs; ++i) {
        nest->views[i] = task->operands[i] ? *task->operands[i] : nest->views[i];
    }
    if (op == &sk_loop_begin || op == &sk_loop_end) {
        nest->kind = SK_CONTROL;
        return;
    }
    sk_reduce work;
    if (has_empty_operand(task)) {
        return;
    }
    if (task->signature) {
        nest->kind = sk_fused_routine_of(task) ? SK_FACTORIZATION : SK_UNFUSED;
        nest->shape = task->stack;
        return;
    }
    nest->out = *task->operands[task->inputs];
    nest->shape = nest->out.shape;
    if (op == &sk_elementwise_op) {
        nest->kind = SK_MAP;
        nest->inputs = sk_ufuncs[((const sk_elementwise *)task->options)->ufunc].inputs;
    } else if (op == &sk_gather_op || op == &sk_scatter_op) {
        describe_indexing(task, nest);
    } else if (op == &sk_matmul_op) {
        describe_product(nest);
    } else if (op == &sk_reduce_op) {
        work = sk_reduction_of_task(task);
        describe_reduction(&work, nest);
    } else if (op == &sk_norm_op && sk_norm_is_reduction(task, &work)) {
        describe_reduction(&work, nest);
    }
}

/* ---- Index maps ---- */

sk_shape sk_squeezed(const sk_shape *shape)
{
    sk_shape squeezed = {0};
    for (int i = 0; i < shape->ndim; ++i) {
        if (shape->extents[i] != 1) {
            squeezed.extents[squeezed.ndim++] = shape->extents[i];
        }
    }
    return squeezed;
}

static void find_digits(const sk_shape *shape, int64_t flat, int64_t *digits)
{
    for (int d = shape->ndim - 1; d >= 0; flat /= shape->extents[d--]) {
        digits[d] = flat % shape->extents[d];
    }
}

/* The first step along each axis tells its direction. That holds throughout if no index leaves its
 * range. */
void sk_index_map_of(const sk_formula *formula, const sk_view *view, sk_index_map *map)
{
    const sk_variable *variable = &formula->variables[sk_variable_of(view)];
    const int64_t size = sk_dtypes[variable->dtype].size;
    const int64_t first = sk_offset_of(view) / size;
    memset(map, 0, sizeof *map);
    map->shape = sk_squeezed(&variable->shape);
    map->is_part = view->dtype != variable->dtype;
    map->is_imaginary = sk_offset_of(view) % size != 0;
    map->is_affine = true;
    find_digits(&map->shape, first, map->starts);
    int64_t lowest[SK_MAX_DIMS / 2] = {0};
    int64_t highest[SK_MAX_DIMS / 2] = {0};
    for (int axis = 0; axis < view->shape.ndim; ++axis) {
        const int64_t last = view->shape.extents[axis] - 1;
        int64_t next[SK_MAX_DIMS / 2];
        find_digits(&map->shape, first + (last > 0 ? view->strides[axis] / size : 0), next);
        for (int d = 0; d < map->shape.ndim; ++d) {
            const int64_t step = map->steps[d][axis] = next[d] - map->starts[d];
            *(step < 0 ? &lowest[d] : &highest[d]) += step * last;
            map->is_affine &= map->starts[d] + lowest[d] >= 0 &&
                              map->starts[d] + highest[d] < map->shape.extents[d];
        }
    }
    for (int axis = 0; axis < view->shape.ndim && !map->is_affine; ++axis) {
        map->starts[0] = first;
        map->steps[0][axis] = view->shape.extents[axis] > 1 ? view->strides[axis] / size : 0;
    }
}

uint32_t sk_mapped_axes(const sk_index_map *map, const sk_view *view, uint32_t mask)
{
    uint32_t mapped = 0;
    for (int d = 0; d < map->shape.ndim; ++d) {
        for (int axis = 0; axis < view->shape.ndim; ++axis) {
            mapped |= (uint32_t)(mask >> axis & 1 && map->steps[map->is_affine ? d : 0][axis] != 0)
                      << d;
        }
    }
    return mapped;
}
