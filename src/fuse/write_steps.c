#include "fuse/writer.h"

#include "fuse/routines.h"
#include "ops/array/elementwise.h"
#include "ops/array/ops.h"
#include "ops/array/reduce.h"
#include "ops/linalg/linalg.h"

#include <inttypes.h>

enum { REREAD_ELEMENTS = 64 };

/* ---- Maps, gathers and scatters ---- */

/* Defines the indices along the indexed axes, which follow the nest's own. */
static void put_picking(sk_writer *w, const sk_nest *nest, const sk_view *x)
{
    int64_t size = 1;
    for (int i = nest->shape.ndim; i < x->shape.ndim; ++i) {
        size *= x->shape.extents[i];
    }
    sk_put(w, "const unsigned picked = place_of<%d, %" PRId64 ">(",
           ((const sk_indexing *)nest->task->options)->mode, size);
    sk_put_value(w, &nest->views[1], nest->views[1].dtype);
    sk_put(w, ");\n");
    for (int i = nest->shape.ndim; i < x->shape.ndim; ++i) {
        sk_put(w, "const int a%d = picked / %" PRId64, i, size /= x->shape.extents[i]);
        if (i > nest->shape.ndim) {
            sk_put(w, " %% %" PRId64, x->shape.extents[i]);
        }
        sk_put(w, ";\n");
    }
}

static void put_ufunc(sk_writer *w, const sk_nest *nest)
{
    const sk_elementwise *work = nest->task->options;
    sk_put(w, "apply_ufunc<sk_ufunc_%s, %s>(", sk_ufunc_names[work->ufunc],
           sk_type_of(work->loop.result));
    for (int i = 0; i < nest->inputs; ++i) {
        sk_put(w, "%s", i ? ", " : "");
        if (nest->views[i].address) {
            sk_put_value(w, &nest->views[i], work->loop.inputs[i]);
        } else {
            sk_put_number(w, work->numbers[i], work->loop.inputs[i]);
        }
    }
    sk_put(w, ")");
}

/* Defines `value`. */
static void put_evaluation(sk_writer *w, const sk_nest *nest)
{
    const sk_dtype dtype = nest->out.dtype;
    if (nest->kind != SK_MAP) {
        put_picking(w, nest, nest->kind == SK_GATHER ? &nest->views[0] : &nest->out);
    }
    sk_put(w, "const auto value = ");
    if (nest->kind == SK_MAP) {
        put_ufunc(w, nest);
    } else if (nest->kind == SK_SCATTER && ((const sk_indexing *)nest->task->options)->adds) {
        sk_put(w, "apply_ufunc<sk_ufunc_add, %s>(", sk_type_of(dtype));
        sk_put_value(w, &nest->out, dtype);
        sk_put(w, ", ");
        sk_put_value(w, &nest->views[0], dtype);
        sk_put(w, ")");
    } else {
        sk_put_value(w, &nest->views[0], dtype);
    }
    sk_put(w, ";\n");
}

/* Whether two elements of a scatter could land on one. They are then taken in turn. */
static bool may_collide(const sk_nest *nest)
{
    bool may = false;
    for (int i = 0; nest->kind == SK_SCATTER && i < nest->shape.ndim; ++i) {
        may |= nest->shape.extents[i] > 1 && nest->out.strides[i] == 0;
    }
    return may;
}

static void put_map(sk_writer *w, const sk_work *work)
{
    const bool is_dealt = sk_rolled_axes(work) && !may_collide(&work->nest);
    sk_open_writers(w, &work->nest.out, is_dealt);
    sk_open_tiles(w, work, UINT32_MAX, is_dealt, 1);
    const int blocks = sk_open_elements(w, work, UINT32_MAX);
    put_evaluation(w, &work->nest);
    sk_put_store(w, &work->nest.out, "value");
    sk_close(w, blocks + 2);
}

/* ---- Reductions and products ---- */

static int64_t tile_size(const sk_work *work, uint32_t axes)
{
    int64_t size = 1;
    for (int i = 0; i < work->nest.shape.ndim; ++i) {
        size *= axes >> i & 1 ? work->tiles[i] : 1;
    }
    return size;
}

/* The number of an element in C order: within its tile, or else among all of those axes. */
static void put_rank(sk_writer *w, const sk_work *work, uint32_t axes, bool is_in_tile)
{
    int64_t step = is_in_tile ? tile_size(work, axes) : sk_nest_count(&work->nest, axes);
    for (int i = 0; i < work->nest.shape.ndim; ++i) {
        const int64_t count = is_in_tile ? work->tiles[i] : work->nest.shape.extents[i];
        if (axes >> i & 1 && count > 1) {
            sk_put(w, "%c%d * %" PRId64 " + ",
                   is_in_tile && sk_rolled_axes(work) >> i & 1 ? 'u' : 'a', i, step /= count);
        }
    }
    sk_put(w, "0");
}

/* Defines `totals`, with a state for each element of a tile of the axes in `outputs`. */
static void put_totals(sk_writer *w, const sk_work *work, uint32_t outputs)
{
    const sk_nest *nest = &work->nest;
    const char *type = sk_type_of(nest->term_dtype);
    if (nest->kind == SK_PRODUCT) {
        sk_put(w, "Totals<Dot<%s>, %" PRId64 "> totals;\n", type, tile_size(work, outputs));
    } else {
        sk_put(w, "Totals<Reducer<sk_reduction_%s, %s>, %" PRId64 "> totals;\n",
               sk_reduction_names[nest->reduction], type, tile_size(work, outputs));
    }
    const int64_t body = tile_size(work, UINT32_MAX);
    sk_open_tiles(w, work, nest->terms, work->splits_terms,
                  body <= 16 && w->schedule->lanes == 1   ? 8
                  : body <= 8                             ? 4
                  : body <= 24 || w->schedule->lanes == 1 ? 2
                                                          : 1);
    const int blocks = sk_open_elements(w, work, nest->terms) + sk_open_elements(w, work, outputs);
    sk_put(w, "totals.of[");
    put_rank(w, work, outputs, true);
    sk_put(w, "].take(");
    sk_put_value(w, &nest->views[0], nest->term_dtype);
    sk_put(w, ", ");
    if (nest->kind == SK_PRODUCT) {
        sk_put_value(w, &nest->views[1], nest->term_dtype);
    } else {
        put_rank(w, work, nest->terms, false);
        sk_put(w, ", ");
        sk_put_number(w, (sk_scalar){nest->number, 0, 0}, SK_FLOAT64);
    }
    sk_put(w, ");\n");
    sk_close(w, blocks + 1);
    sk_put(w, "%s", work->splits_terms ? "totals.merge();\n" : "");
}

/* Defines `value`. */
static void put_total(sk_writer *w, const sk_work *work, uint32_t outputs)
{
    sk_put(w, "const auto value = totals.of[");
    put_rank(w, work, outputs, true);
    sk_put(w, "].result(%" PRId64 ", ", sk_nest_count(&work->nest, work->nest.terms));
    sk_put_number(w, (sk_scalar){work->nest.number, 0, 0}, SK_FLOAT64);
    sk_put(w, ");\n");
}

static void put_reduction(sk_writer *w, const sk_work *work)
{
    const sk_nest *nest = &work->nest;
    const uint32_t outputs = ~nest->terms;
    const bool is_dealt = sk_rolled_axes(work) & outputs;
    sk_open_tiles(w, work, outputs, is_dealt, 1);
    put_totals(w, work, outputs);
    sk_open_writers(w, &nest->out, is_dealt);
    const int blocks = sk_open_elements(w, work, outputs);
    put_total(w, work, outputs);
    for (int i = 0; i < nest->shape.ndim; ++i) {
        if (nest->shape.extents[i] % work->tiles[i] != 0) {
            sk_put(w, "if (a%d >= o%d) ", i, i);
        }
    }
    sk_put_store(w, &nest->out, "value");
    sk_close(w, blocks + 2);
}

static void put_product_across_items(sk_writer *w, const sk_work *work)
{
    const sk_nest *nest = &work->nest;
    const int i = work->shared_rows;
    const int k = nest->shape.ndim - 2;
    sk_open_tiles(w, work, ~(UINT32_C(1) << i | nest->terms), false, 1);
    const int blocks = sk_open_elements(w, work, ~(UINT32_C(1) << i | nest->terms));
    sk_put(w, "multiply_across_items<%" PRId64 ", %" PRId64 ">([&](int a%d, int a%d) { return ",
           nest->shape.extents[i], nest->shape.extents[k], i, k);
    sk_put_value(w, &nest->views[i > k], SK_FLOAT64);
    sk_put(w, "; }, [&](int a%d) -> auto & { return ", k);
    sk_put_element(w, &nest->views[i < k]);
    sk_put(w, "; }, [&](int a%d) -> auto & { return ", i);
    sk_put_element(w, &nest->out);
    sk_put(w, "; });\n");
    sk_close(w, blocks + 1);
}

static void put_product_on_tensor_cores(sk_writer *w, const sk_work *work)
{
    const sk_nest *nest = &work->nest;
    const int i = nest->shape.ndim - 3;
    const uint32_t stack = (UINT32_C(1) << i) - 1;
    const int64_t *extents = nest->shape.extents + i;
    sk_open_tiles(w, work, stack, false, 1);
    const int blocks = sk_open_elements(w, work, stack);
    sk_put(w, "multiply_on_tensor_cores<%" PRId64 ", %" PRId64 ", %" PRId64 ">(item", extents[0],
           extents[2], extents[1]);
    for (int side = 0; side < 2; ++side) {
        sk_put(w, ", [&](int a%d, int a%d) SK_ALWAYS_INLINE { return ", i + side, i + side + 1);
        sk_put_value(w, &nest->views[side], nest->term_dtype);
        sk_put(w, "; }");
    }
    sk_put(w, ", [&](int a%d, int a%d, double value) {\n", i, i + 2);
    sk_put_store(w, &nest->out, "value");
    sk_put(w, "});\n");
    sk_close(w, blocks + 1);
}

static bool is_sum(const sk_nest *nest)
{
    return nest->kind == SK_REDUCTION || nest->kind == SK_PRODUCT;
}

static void put_inlined(sk_writer *w, const sk_work *work)
{
    const sk_nest *nest = &work->nest;
    const char *comma = "";
    sk_put(w, "const auto v%d = [&](", sk_variable_of(&nest->out));
    for (int i = 0; i < nest->shape.ndim; ++i) {
        if (nest->out.shape.extents[i] != 1) {
            sk_put(w, "%sint a%d", comma, i);
            comma = ", ";
        }
    }
    sk_put(w, ") SK_ALWAYS_INLINE {\n");
    if (is_sum(nest)) {
        put_totals(w, work, 0);
        put_total(w, work, 0);
    } else {
        put_evaluation(w, nest);
    }
    sk_put(w, "return convert<%s>(value);\n};\n", sk_type_of(nest->out.dtype));
}

/* ---- Factorizations ---- */

typedef struct {
    const sk_view *view; /* NULL if it is absent */
    int rows, columns;
    bool is_local; /* each lane has its own, which is then stored */
} matrix;

static matrix output_of(const sk_work *work, int i)
{
    const sk_task *task = work->nest.task;
    const sk_view *view = task->inputs + i < task->count ? task->operands[task->inputs + i] : NULL;
    const int ndim = view ? view->shape.ndim - task->stack.ndim : 0;
    const int64_t *extents = view ? view->shape.extents + task->stack.ndim : NULL;
    return (matrix){view, ndim > 0 ? (int)extents[0] : 1, ndim > 1 ? (int)extents[1] : view != NULL,
                    view && (work->is_alone || ndim == 0)};
}

/* Defines <name><i> as the Matrix that a view in the slab is. */
static void put_matrix(sk_writer *w, const sk_work *work, const char *name, int i, matrix a)
{
    sk_view first = *a.view;
    first.shape.ndim = work->nest.shape.ndim;
    sk_put(w, "const Matrix<%s, %d, %d, %d> %s%d = {&", sk_type_of(first.dtype), a.rows, a.columns,
           a.columns > 1 ? sk_place_of(w, a.view)->pitch : 1, name, i);
    sk_put_element(w, &first);
    sk_put(w, "};\n");
}

/* Defines in<i>. */
static void put_input(sk_writer *w, const sk_work *work, int i, sk_dtype dtype)
{
    const sk_view *view = work->nest.task->operands[i];
    const int rows = (int)sk_rows(view);
    const int columns = (int)sk_columns(view);
    if (i == SK_A && !work->is_alone && work->lies_in_slab) {
        put_matrix(w, work, "in", i, (matrix){view, rows, columns, false});
        return;
    }
    sk_put(w,
           "const auto in%d = matrix_of<%d, %d>([&](int a%d, int a%d) SK_ALWAYS_INLINE { return ",
           i, rows, columns, view->shape.ndim - 2, view->shape.ndim - 1);
    sk_put_value(w, view, i == SK_EXTRA ? SK_INT64 : dtype);
    sk_put(w, "; });\n");
}

/* Defines out<i>. */
static void put_output(sk_writer *w, const sk_work *work, int i, sk_dtype dtype)
{
    const matrix out = output_of(work, i);
    const char *type = sk_type_of(out.view ? out.view->dtype : dtype);
    if (out.is_local) {
        sk_put(w, "%s own%d[%d];\nconst Matrix<%s, %d, %d> out%d = {own%d};\n", type, i,
               out.rows * out.columns, type, out.rows, out.columns, i, i);
    } else if (out.view) {
        put_matrix(w, work, "out", i, out);
    } else {
        sk_put(w, "const Matrix<%s, 1, 0> out%d = {};\n", type, i);
    }
}

static void put_local_stores(sk_writer *w, const sk_work *work, int i)
{
    const matrix out = output_of(work, i);
    const int axis = work->nest.shape.ndim;
    char value[48] = "";
    if (out.is_local) {
        sk_open_writers(w, out.view, false);
        sk_open_unrolled(w, axis, out.rows, false);
        sk_open_unrolled(w, axis + 1, out.columns, false);
        sk_append(value, sizeof value, "out%d(a%d, a%d)", i, axis, axis + 1);
        sk_put_store(w, out.view, value);
        sk_close(w, 3);
    }
}

static void put_cutoff(sk_writer *w, const sk_task *task)
{
    sk_problem problem;
    sk_problem_of(task, &problem);
    const double numbers[] = {problem.screening.least_ratio, problem.screening.noise,
                              problem.screening.rcond, problem.options.rounding};
    for (int i = 0; i < SK_COUNT(numbers); ++i) {
        sk_put(w, "%s", i == 0 ? ", Cutoff{" : ", ");
        sk_put_number(w, (sk_scalar){numbers[i], 0, 0}, SK_FLOAT64);
    }
    sk_put(w, "}");
}

static void put_call(sk_writer *w, const sk_work *work, const sk_fused_routine *routine)
{
    const sk_task *task = work->nest.task;
    const sk_linalg_options *options = task->options;
    const char *comma = routine->careful ? ", " : "";
    sk_put(w, "const int info = fused_%s<", sk_function_of(routine));
    if (routine->careful) {
        sk_put(w, "%s_%s::Careful", sk_function_of(routine), sk_dtypes[options->dtype].name);
    }
    for (const char *flag = routine->flags; *flag && *flag != 'c'; ++flag, comma = ", ") {
        sk_put(w, "%s%d", comma,
               *flag == 'u'   ? options->upper
               : *flag == 'd' ? options->unit_diagonal
               : *flag == 'r' ? (int)sk_matrices_of(task).routine
                              : (int)options->transposition);
    }
    if (work->is_alone) {
        sk_put(w, ">(Alone{item}");
    } else {
        sk_put(w, ">(Together<%d>{item, %d}", work->scratch_bytes, work->scratch_offset);
    }
    if (*routine->flags == 'c') {
        put_cutoff(w, task);
    }
    for (int i = 0; i < task->inputs && task->operands[i]; ++i) {
        sk_put(w, ", in%d", i);
    }
    for (int i = 0; routine->outputs[i]; ++i) {
        sk_put(w, ", out%d", i);
    }
    sk_put(w, ");\n");
}

static void put_factorization(sk_writer *w, const sk_work *work)
{
    const sk_task *task = work->nest.task;
    const sk_fused_routine *routine = sk_fused_routine_of(task);
    const sk_dtype dtype = ((const sk_linalg_options *)task->options)->dtype;
    sk_open_tiles(w, work, UINT32_MAX, false, 1);
    const int blocks = sk_open_elements(w, work, UINT32_MAX);
    for (int i = 0; i < task->inputs && task->operands[i]; ++i) {
        put_input(w, work, i, dtype);
    }
    for (int i = 0; routine->outputs[i]; ++i) {
        put_output(w, work, i, dtype);
    }
    put_call(w, work, routine);
    sk_put(w, "Team::sync();\n");
    for (int i = 0; routine->outputs[i]; ++i) {
        put_local_stores(w, work, i);
    }
    if (task->status) {
        sk_open_writers(w, task->status, false);
        sk_put_store(w, task->status, "info");
        sk_close(w, 1);
    }
    sk_close(w, blocks + 1);
}

/* ---- Any step ---- */

static void put_loop(sk_writer *w, const sk_task *task)
{
    sk_put(w, "#pragma unroll 1\nfor (long long turn = 0; turn < %" PRId64,
           *(const int64_t *)task->options);
    if (task->operands[0]) {
        sk_put(w, " && item.goes_on(");
        sk_put_value(w, task->operands[0], SK_BOOL);
        sk_put(w, ")");
    }
    sk_put(w, "; ++turn) {\n");
}

void sk_put_step(sk_writer *w, int step)
{
    const sk_work *work = sk_work_at(w->schedule, step);
    const sk_nest *nest = &work->nest;
    if (work->is_inlined) {
        put_inlined(w, work);
        return;
    }
    if (nest->task->op == &sk_loop_begin) {
        put_loop(w, nest->task);
    } else if (nest->task->op == &sk_loop_end) {
        sk_close(w, 1);
    } else if (nest->kind == SK_FACTORIZATION) {
        put_factorization(w, work);
    } else if (work->shared_rows != SK_NONE) {
        put_product_across_items(w, work);
    } else if (work->is_on_tensor_cores) {
        put_product_on_tensor_cores(w, work);
    } else if (is_sum(nest)) {
        put_reduction(w, work);
    } else {
        put_map(w, work);
    }
    /* The next step may read what this one wrote, or take the place of what it read. A lone lane
     * has no such need, but would keep all that it has read in its registers. */
    const bool is_large =
        nest->kind == SK_FACTORIZATION || sk_shape_size(&nest->shape) >= REREAD_ELEMENTS;
    sk_put(w, "%s",
           (w->schedule->lanes > 1 || is_large) && !w->schedule->is_spread ? "sync_movers();\n"
                                                                           : "");
}
