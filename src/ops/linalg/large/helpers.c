#include "ops/linalg/large/steps.h"

#include "jit/launch.h"
#include "ops/array/reduce.h"
#include "ops/linalg/careful.h"
#include "ops/matmul/matmul.h"

enum {
    TILE_COLUMNS = 32, /* a warp's worth */
    WHOLE_COLUMNS = 45 /* a square of up to so many is one tile */
};

static void choose_tiles(sk_arrange_params *p)
{
    const int widest = (SK_TILE_ELEMENTS / p->rows - 1) / TILE_COLUMNS * TILE_COLUMNS;
    p->tile_columns = p->columns <= WHOLE_COLUMNS
                          ? p->columns
                          : (int)sk_min(p->columns, sk_max(widest, TILE_COLUMNS));
    p->tile_rows = (int)sk_min(p->rows, SK_TILE_ELEMENTS / (p->tile_columns | 1));
    p->row_tiles = (int)sk_ceil_div(p->rows, p->tile_rows);
    p->column_tiles = (int)sk_ceil_div(p->columns, p->tile_columns);
}

sk_status sk_arrange(sk_piece *piece, const sk_view *source, const sk_view *target,
                     const sk_changes *changes)
{
    if (sk_shape_size(&target->shape) == 0) {
        return SK_OK;
    }
    sk_arrange_params params = {.rows = (int)sk_rows(target),
                                .columns = (int)sk_columns(target),
                                .changes = changes ? *changes : (sk_changes){0}};
    const sk_view *const views[SK_OPERANDS] = {source ? source : target, target, target};
    sk_origin origins[SK_OPERANDS];
    for (int i = 0; i < SK_OPERANDS; ++i) {
        origins[i] = sk_origin_of(views[i]);
        params.data[i] = origins[i].data;
        params.row_strides[i] = sk_row_stride(views[i]);
        params.column_strides[i] = sk_column_stride(views[i]);
        params.runs_down[i] = sk_abs(params.row_strides[i]) < sk_abs(params.column_strides[i]);
    }
    params.data[SK_A] = source ? params.data[SK_A] : NULL;
    params.flags = origins[SK_A].flags;
    params.rank = sk_stack_axes(views, params.axes);
    choose_tiles(&params);
    const sk_typed_options options = sk_typed_options_of(origins, target->dtype);
    return sk_launch(piece->stream, &sk_arrange_family, &options,
                     piece->problem.count * params.row_tiles * params.column_tiles,
                     SK_KERNEL_THREADS, &params);
}

static sk_status load(sk_piece *piece, const sk_view *source, const sk_changes *changes,
                      sk_ordering ordering, sk_view *copy)
{
    const sk_view original = *source; /* `copy` may be the same struct */
    SK_TRY(sk_piece_matrices(piece, piece->problem.dtype, sk_rows(&original), sk_columns(&original),
                             ordering, copy));
    return sk_arrange(piece, &original, copy, changes);
}

sk_status sk_load(sk_piece *piece, const sk_view *source, sk_part part, sk_ordering ordering,
                  sk_view *copy)
{
    return load(piece, source, &(sk_changes){.part = part}, ordering, copy);
}

/* In one block, which one call can clear. */
static sk_status allocate_sizes(sk_piece *piece, int64_t rows, int64_t columns)
{
    const int64_t count = piece->problem.count;
    sk_sizes *sizes = &piece->sizes;
    SK_TRY(sk_piece_integers(piece, rows + 2 * columns + piece->problem.k, &sizes->rows));
    sizes->columns = sizes->rows + count * rows;
    sizes->diagonal = sizes->columns + count * columns;
    piece->side_sizes = sizes->diagonal + count * columns;
    return SK_OK;
}

/* A screened routine has the careful route for matrices whose lines differ much in size. */
static bool has_limited_shift(const sk_piece *piece)
{
    return piece->plan->guards & SK_SHIFTED && !sk_is_screened(&piece->problem);
}

static sk_changes guarded_rescaling(const sk_piece *piece, sk_rescaling rescaling)
{
    return (sk_changes){.rescaling = rescaling,
                        .reals = piece->magnitudes,
                        .guards = piece->plan->guards,
                        .known_sizes = has_limited_shift(piece) ? piece->sizes : (sk_sizes){0}};
}

sk_status sk_load_normalized(sk_piece *piece, const sk_view *source, sk_part part,
                             sk_ordering ordering, sk_view *copy)
{
    sk_view magnitudes;
    SK_TRY(sk_is_screened(&piece->problem) || has_limited_shift(piece)
               ? allocate_sizes(piece, sk_rows(source), sk_columns(source))
               : SK_OK);
    SK_TRY(load(piece, source, &(sk_changes){.part = part, .sizes = piece->sizes}, ordering, copy));
    SK_TRY(sk_piece_matrices(piece, sk_real_dtype(copy->dtype), 1, 1, SK_BY_ROWS, &magnitudes));
    const uint64_t matrix_axes = UINT64_C(3) << piece->problem.batch.ndim;
    const sk_reduce largest = sk_reduce_of(sk_reduction_largest, copy, matrix_axes, &magnitudes);
    SK_TRY(sk_reduce_run(piece->stream, &largest, NULL));
    piece->magnitudes = (void *)magnitudes.address;
    const sk_changes changes = guarded_rescaling(piece, SK_NORMALIZED);
    return sk_arrange(piece, copy, copy, &changes);
}

sk_status sk_restore(sk_piece *piece, const sk_view *values, const sk_view *target,
                     const int *order)
{
    piece->values = (void *)target->address;
    sk_changes changes = guarded_rescaling(piece, SK_RESTORED);
    changes.row_order = order;
    return sk_arrange(piece, values, target, &changes);
}

sk_status sk_read_diagonal(sk_piece *piece, const sk_view *triangles, sk_reading reading,
                           const sk_view *pivots, const int *shifts)
{
    const sk_problem *problem = &piece->problem;
    sk_diagonal_params params = {.data = (const char *)triangles->address,
                                 .stride = sk_row_stride(triangles) + sk_column_stride(triangles),
                                 .count = problem->count,
                                 .n = (int)sk_min(problem->m, problem->n),
                                 .reading = reading,
                                 .info = piece->info,
                                 .shifts = shifts};
    params.lanes = params.n > SK_KERNEL_THREADS ? SK_KERNEL_THREADS : SK_WARP;
    if (pivots) {
        params.pivots = (void *)pivots->address;
        params.values = (void *)problem->outputs[0]->address;
        params.logarithms = problem->outputs[1] ? (void *)problem->outputs[1]->address : NULL;
    }
    params.rank = sk_stack_axes((sk_operands){triangles}, params.axes);
    return sk_launch_helper(piece, &sk_diagonal_family, pivots, problem->count * params.lanes,
                            &params);
}

sk_status sk_multiply_into(sk_piece *piece, double alpha, const sk_view *a, const sk_view *b,
                           double beta, const sk_view *out)
{
    const sk_matmul product = {a, b, out, .alpha.value = {alpha, 0, (long long)alpha},
                               .beta.value = {beta, 0, (long long)beta}};
    return sk_matmul_run(piece->stream, &product, NULL);
}

sk_status sk_launch_helper(sk_piece *piece, const sk_family *family, const sk_view *pivots,
                           int64_t threads, void *params)
{
    /* A routine of integers needs only `conclude`, and gives it nothing to spoil. */
    const sk_dtype dtype = piece->problem.dtype;
    const sk_large_options options = {(int)(sk_is_inexact(dtype) ? dtype : SK_FLOAT64),
                                      (int)(pivots ? pivots->dtype : SK_INT32), 0};
    return sk_launch(piece->stream, family, &options, sk_ceil_div(threads, SK_KERNEL_THREADS),
                     SK_KERNEL_THREADS, params);
}
