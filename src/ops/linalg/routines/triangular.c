/* Triangular solves. To cuBLAS an x by rows is its transpose, so they are done from the right, in
 * the output itself. But some are far quicker from the left, in a copy by columns. */
#include "ops/linalg/routine.h"

#include "jit/launch.h"

#include <limits.h>

/* ---- Small matrices ---- */

/* The factors stay in shared memory. */
static sk_demand substitution_demand(const sk_small_options *o)
{
    sk_demand need = sk_elimination_demand(o, SK_LANE_ELEMENTS);
    need.words =
        (int)sk_min(2LL * sk_words(o, sk_ceil_div((int64_t)o->n * o->k, o->lanes)), SK_LANE_WORDS);
    need.saved_words = 0;
    return need;
}

const sk_small_kernel sk_substitution_kernel = {SK_SMALL_FAMILY("small_substitute"),
                                                substitution_demand, NULL};

static sk_transposition specialise(const sk_problem *problem, sk_small_options *options)
{
    options->upper = problem->options.upper == (problem->options.transposition == SK_AS_IT_IS);
    return problem->options.transposition;
}

/* ---- Plans ---- */

enum {
    FEW_SIDES = 4, /* our substitution reads the matrix again for each */
    /* trsm is quicker from the left: on a few sides from one order on, and from twice that order on
     * more of them, or in real dtypes on any. */
    LEFT_ORDER = 128,
    FEW_LEFT_SIDES = 8,
    COMPLEX_LEFT_SIDES = 32
};

static const sk_method by_triangle_kernel = {.route = "kernel", .name = "general"};
static const sk_method by_trsm_batched = {.route = "cublas", .name = "trsmBatched"};
static const sk_method by_trsm = {.route = "cublas", .name = "trsm", .is_looped = true};

static const sk_method *choose_solve(const sk_problem *problem)
{
    static const sk_contest triangle = {512, 4096, &by_triangle_kernel, &by_trsm};
    static const sk_contest trsm = {512, 4096, &by_trsm_batched, &by_trsm};
    return sk_judge(problem->k > 0 && problem->k <= FEW_SIDES ? &triangle : &trsm, problem);
}

void sk_plan_substitution(const sk_problem *problem, sk_linalg_plan *plan)
{
    plan->solve = choose_solve(problem);
}

/* Which side cuBLAS should put the triangle on. */
static bool solves_from_left(const sk_problem *problem)
{
    const int64_t most = problem->n < LEFT_ORDER || choose_solve(problem) != &by_trsm ? 1
                         : problem->n < 2LL * LEFT_ORDER ? FEW_LEFT_SIDES
                         : sk_is_complex(problem->dtype) ? COMPLEX_LEFT_SIDES
                                                         : problem->n;
    return problem->b && problem->k <= most;
}

/* ---- Larger matrices ---- */

enum { SHORT_ORDER = 128 };

/* Before CUDA 12.1, trsmBatched goes wrong past half a million right-hand sides. */
enum { CALL_SIDES = 1 << 18 };

/* cuBLAS's leading dimension if the matrices lie by columns, else 0. */
static int leading(const sk_view *matrices)
{
    const int size = sk_itemsize(matrices);
    const int64_t pitch = sk_column_stride(matrices) / size;
    if (sk_rows(matrices) == 1) {
        return 1;
    }
    return sk_row_stride(matrices) == size && pitch >= sk_rows(matrices) && pitch <= INT_MAX
               ? (int)pitch
               : 0;
}

static bool suits_trsm(const sk_problem *problem, const sk_view *matrices)
{
    const sk_view transposed = sk_transformed(matrices, SK_TRANSPOSED);
    const int size = sk_itemsize(matrices);
    /* cuBLAS conjugates only what it transposes. */
    const bool by_rows =
        leading(&transposed) && (!transposed.conjugated || solves_from_left(problem));
    return matrices->dtype == problem->dtype && !matrices->negated &&
           sk_view_alignment(matrices, size) == size && (leading(matrices) || by_rows);
}

const char *sk_why_trsm_copies(const sk_problem *problem, sk_transposition transposition)
{
    const sk_view matrices = sk_transformed(problem->a, transposition);
    return suits_trsm(problem, &matrices) ? NULL
                                          : "the solver cannot read its dtype, layout or flags";
}

const char *sk_why_triangle_is_copied(const sk_problem *problem)
{
    return sk_why_trsm_copies(problem, problem->options.transposition);
}

sk_status sk_suit_trsm(sk_piece *piece, sk_view *matrices)
{
    return suits_trsm(&piece->problem, matrices)
               ? SK_OK
               : sk_load(piece, matrices, SK_WHOLE, SK_BY_ROWS, matrices);
}

typedef struct {
    cublasSideMode_t side;
    cublasFillMode_t fill;
    cublasOperation_t operation;
    cublasDiagType_t diagonal;
    int leading;
} form;

static form form_of(const sk_view *matrices, bool upper, bool unit_diagonal, bool from_left)
{
    const sk_view transposed = sk_transformed(matrices, SK_TRANSPOSED);
    const bool by_columns = leading(matrices);
    const cublasOperation_t turned = transposed.conjugated ? CUBLAS_OP_C : CUBLAS_OP_T;
    return (form){from_left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
                  upper == by_columns ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
                  from_left == by_columns ? CUBLAS_OP_N : turned,
                  unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT,
                  leading(by_columns ? matrices : &transposed)};
}

/* `x` is a range of columns of matrices with `pitch` of them. */
static sk_status solve_range(sk_piece *piece, const sk_view *matrices, const form *f,
                             const sk_view *x, int pitch)
{
    const sk_dtype dtype = x->dtype;
    const void *one = sk_unit(dtype, 1);
    const bool from_left = f->side == CUBLAS_SIDE_LEFT;
    const int m = (int)(from_left ? sk_rows(x) : sk_columns(x));
    const int n = (int)(from_left ? sk_columns(x) : sk_rows(x));
    const int x_leading = from_left ? m : pitch;
    const int count = (int)piece->problem.count;
    cublasHandle_t handle = piece->blas->handle;

    if (piece->plan->solve == &by_trsm_batched) {
        void **triangles = NULL;
        void **sides = NULL;
        SK_TRY(sk_piece_list(piece, matrices, &triangles));
        SK_TRY(sk_piece_list(piece, x, &sides));
        return SK_CUBLAS(cublasX_trsmBatched(dtype, handle, f->side, f->fill, f->operation,
                                             f->diagonal, m, n, one, (const void *const *)triangles,
                                             f->leading, sides, x_leading, count));
    }
    for (int i = 0; i < count; ++i) {
        SK_TRY(sk_piece_pace(piece, 1));
        SK_TRY(SK_CUBLAS(cublasX_trsm(dtype, handle, f->side, f->fill, f->operation, f->diagonal, m,
                                      n, one, sk_matrix_at(matrices, i), f->leading,
                                      sk_matrix_at(x, i), x_leading)));
    }
    return SK_OK;
}

static sk_status solve_by_kernel(sk_piece *piece, const sk_view *matrices, bool upper,
                                 bool unit_diagonal, const sk_view *x)
{
    const int64_t step = upper ? -1 : 1;
    const int64_t start = upper ? sk_rows(x) - 1 : 0;
    const sk_origin origin = sk_origin_of(matrices);
    sk_triangle_params p = {
        .matrices = origin.data + start * (sk_row_stride(matrices) + sk_column_stride(matrices)),
        .x = (char *)x->address + start * sk_row_stride(x),
        .row_stride = step * sk_row_stride(matrices),
        .column_stride = step * sk_column_stride(matrices),
        .x_stride = step * sk_row_stride(x),
        .n = (int)sk_rows(x),
        .sides = (int)sk_columns(x),
        .flags = origin.flags,
        .unit_diagonal = unit_diagonal,
        .runs_down = leading(matrices) != 0};
    p.rank = sk_stack_axes((sk_operands){matrices, NULL, x}, p.axes);
    /* A short triangle is mostly one warp's work, so more blocks should fit at once. */
    const sk_large_options options = {(int)x->dtype, SK_INT32, p.n <= SHORT_ORDER ? 4 : 8};
    return sk_launch(piece->stream, &sk_triangle_family, &options, piece->problem.count * p.sides,
                     options.held * SK_TRIANGLE_BAND, &p);
}

static sk_status solve_by_cublas(sk_piece *piece, const sk_view *matrices, bool upper,
                                 bool unit_diagonal, const sk_view *x)
{
    const int64_t sides = sk_columns(x);
    const form f = form_of(matrices, upper, unit_diagonal, solves_from_left(&piece->problem));
    const int64_t step = piece->plan->solve == &by_trsm_batched ? CALL_SIDES : sides;
    SK_TRY(sk_piece_need_blas(piece));
    for (int64_t first = 0; first < sides; first += step) {
        const sk_view range = sk_column_range(x, first, sk_min(step, sides - first));
        SK_TRY(solve_range(piece, matrices, &f, &range, (int)sides));
    }
    return SK_OK;
}

sk_status sk_substitute(sk_piece *piece, const sk_view *matrices, bool upper, bool unit_diagonal,
                        const sk_view *x)
{
    if (piece->plan->solve == &by_triangle_kernel) {
        return solve_by_kernel(piece, matrices, upper, unit_diagonal, x);
    }
    /* From the left, cuBLAS cannot conjugate these matrices. So x is conjugated instead. */
    const bool conjugates = matrices->conjugated && leading(matrices);
    if (!solves_from_left(&piece->problem) || (sk_columns(x) == 1 && !conjugates)) {
        return solve_by_cublas(piece, matrices, upper, unit_diagonal, x);
    }
    sk_view triangles = *matrices;
    sk_view columns = *x;
    triangles.conjugated ^= conjugates;
    columns.conjugated = conjugates;
    SK_TRY(sk_load(piece, &columns, SK_WHOLE, SK_BY_COLUMNS, &columns));
    SK_TRY(solve_by_cublas(piece, &triangles, upper, unit_diagonal, &columns));
    columns.conjugated = conjugates;
    return sk_arrange(piece, &columns, x, NULL);
}

static sk_status run_solve_triangular(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    const sk_linalg_options *options = &problem->options;
    const sk_view x = sk_piece_output(piece, 0, problem->n, problem->k);
    sk_view matrices = sk_transformed(problem->a, options->transposition);
    SK_TRY(sk_suit_trsm(piece, &matrices));
    SK_TRY(options->unit_diagonal ? SK_OK
                                  : sk_read_diagonal(piece, &matrices, SK_FIRST_ZERO, NULL, NULL));
    SK_TRY(sk_arrange(piece, problem->b, &x, NULL));
    return sk_substitute(piece, &matrices,
                         options->upper == (options->transposition == SK_AS_IT_IS),
                         options->unit_diagonal, &x);
}

/* ---- Descriptors ---- */

static sk_status check(sk_task *task, sk_view *layouts)
{
    task->fault = ((const sk_linalg_options *)task->options)->unit_diagonal ? NULL : task->fault;
    return sk_linalg_check(task, layouts);
}

static const sk_linalg_routine solve_triangular_routine = {.variant = SK_SOLVE_TRIANGULAR,
                                                           .kernel = &sk_substitution_kernel,
                                                           .specialise = specialise,
                                                           .plan = sk_plan_substitution,
                                                           .run = run_solve_triangular,
                                                           .why_copied = sk_why_triangle_is_copied};

/* The status is the first zero on the diagonal, from 1. */
const sk_op sk_solve_triangular_op = {
    SK_LINALG_OP("solve_triangular", solve_triangular_routine, "scipy", "solve_triangular"),
    .inputs = 2,
    .outputs = 1,
    .operands = {"a", "b", "out"},
    .signature = "(n,n),(n,k?)->(n,k?)",
    .options = sk_linalg_option_list,
    .check = check,
    .fault = SK_SINGULAR,
};
