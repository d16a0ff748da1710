/* The QR factorization, by Householder's reflections. */
#include "ops/linalg/routine.h"

#include "jit/launch.h"

/* ---- Small matrices ---- */

/* Each step ends in sums across the lanes, so within a warp a lane takes more than is usual. */
enum { TEAM_ELEMENTS = 81, TEAM_WORDS = 162 };

static sk_demand demand(const sk_small_options *o)
{
    const bool is_team = o->lanes > 1 && o->lanes <= SK_WARP;
    const int words = (int)(is_team ? sk_min(sk_words(o, TEAM_ELEMENTS), TEAM_WORDS)
                                    : sk_min(sk_words(o, SK_LANE_ELEMENTS), SK_LANE_WORDS));
    return sk_grid_demand(o, o->m, o->full ? (int)sk_max(o->m, o->n) : o->n, words);
}

static const sk_small_kernel kernel = {SK_SMALL_FAMILY("small_qr"), demand, &kernel.family};

/* ---- Plans ---- */

enum {
    /* Our QR moves m n p elements through one block. A call of geqrf costs as much as REFLECT_BYTES
     * for each of p + GEQRF_OVERHEAD columns. Past REFLECT_MATRICES at once, memory binds ours. */
    REFLECT_BYTES = 28000,
    GEQRF_OVERHEAD = 32,
    REFLECT_MATRICES = 64
};

static const sk_method by_reflect_kernel = {.route = "kernel", .name = "general"};
static const sk_method by_geqrf = {.route = "cusolver", .name = "Xgeqrf", .is_looped = true};

const sk_method *sk_choose_qr(const sk_problem *problem, bool q_is_square)
{
    const double p = (double)sk_min(problem->m, problem->n);
    const double longer = (double)sk_max(problem->m, problem->n);
    const double bytes = longer * (q_is_square ? longer : p) * p * sk_dtypes[problem->dtype].size;
    const double together = (double)sk_min(problem->count, REFLECT_MATRICES);
    return bytes <= together * (p + GEQRF_OVERHEAD) * REFLECT_BYTES ? &by_reflect_kernel
                                                                    : &by_geqrf;
}

static void plan_qr(const sk_problem *problem, sk_linalg_plan *plan)
{
    plan->qr = sk_choose_qr(problem, problem->options.full && problem->m >= problem->n);
}

/* ---- Larger matrices ---- */

sk_ordering sk_qr_ordering(const sk_piece *piece)
{
    return piece->plan->qr == &by_geqrf ? SK_BY_COLUMNS : SK_BY_ROWS;
}

/* A few sizes of shared memory serve all shapes, so that a new shape seldom compiles. The largest
 * leaves room for the partial sums within the 48 KiB that every GPU gives a block. */
static int choose_held(const sk_view *matrices)
{
    static const int kib[] = {18, 43};
    for (int i = 0; i < SK_COUNT(kib); ++i) {
        const int elements = kib[i] * 1024 / sk_itemsize(matrices);
        if (sk_rows(matrices) * sk_columns(matrices) <= elements) {
            return elements;
        }
    }
    return 0;
}

static sk_status reflect(sk_piece *piece, const sk_view *matrices, const sk_view *taus,
                         bool forms_q)
{
    const sk_large_options options = {(int)matrices->dtype, SK_INT32, choose_held(matrices)};
    sk_reflect_params params = {(void *)matrices->address, (void *)taus->address,
                                (int)sk_rows(matrices),    (int)sk_columns(matrices),
                                (int)sk_rows(taus),        .forms_q = forms_q};
    const double bytes =
        (double)params.rows * params.columns * params.reflectors * sk_itemsize(matrices);
    return sk_launch_in_ranges(piece->stream, &sk_reflect_family, &options,
                               (sk_grid){piece->problem.count, SK_KERNEL_THREADS, 0}, &params,
                               &params.first_block, bytes);
}

sk_status sk_qr_factor(sk_piece *piece, const sk_view *matrices, const sk_view *taus)
{
    if (piece->plan->qr == &by_reflect_kernel) {
        return reflect(piece, matrices, taus, false);
    }
    const int64_t m = sk_rows(matrices);
    const int64_t n = sk_columns(matrices);
    const cudaDataType type = sk_cuda_type(matrices->dtype);
    SK_TRY(sk_piece_need_solver(piece));
    const sk_solver *solver = piece->solver;
    sk_workspace work = {0};
    SK_TRY(SK_CUSOLVER(cusolverDnXgeqrf_bufferSize(
        solver->handle, solver->params, m, n, type, sk_matrix_at(matrices, 0), m, type,
        sk_matrix_at(taus, 0), type, &work.device_bytes, &work.host_bytes)));
    SK_TRY(sk_piece_reserve(piece, &work));
    for (int64_t i = 0; i < piece->problem.count; ++i) {
        SK_TRY(sk_piece_pace(piece, 1));
        SK_TRY(SK_CUSOLVER(
            cusolverDnXgeqrf(solver->handle, solver->params, m, n, type, sk_matrix_at(matrices, i),
                             m, type, sk_matrix_at(taus, i), type, work.device, work.device_bytes,
                             work.host, work.host_bytes, piece->info + i)));
    }
    return SK_OK;
}

static sk_status form_each(sk_piece *piece, const sk_view *taus, const sk_view *q)
{
    const int m = (int)sk_rows(q);
    const int n = (int)sk_columns(q);
    const int p = (int)sk_rows(taus);
    cusolverDnHandle_t handle = piece->solver->handle;
    int length = 0;
    void *work = NULL;
    SK_TRY(SK_CUSOLVER(cusolverDnX_orgqr_bufferSize(q->dtype, handle, m, n, p, sk_matrix_at(q, 0),
                                                    m, sk_matrix_at(taus, 0), &length)));
    SK_TRY(sk_piece_allocate(piece, (size_t)length * sk_itemsize(q), &work));
    for (int64_t i = 0; i < piece->problem.count; ++i) {
        SK_TRY(sk_piece_pace(piece, 1));
        SK_TRY(
            SK_CUSOLVER(cusolverDnX_orgqr(q->dtype, handle, m, n, p, sk_matrix_at(q, i), m,
                                          sk_matrix_at(taus, i), work, length, piece->info + i)));
    }
    return SK_OK;
}

sk_status sk_qr_form(sk_piece *piece, const sk_view *factored, const sk_view *taus,
                     const sk_view *q)
{
    /* Past the reflectors, the columns start as those of the identity. */
    SK_TRY(sk_columns(q) > sk_rows(taus) ? sk_arrange(piece, NULL, q, NULL) : SK_OK);
    const sk_view reflectors = sk_column_range(q, 0, sk_rows(taus));
    SK_TRY(sk_arrange(piece, factored, &reflectors, &(sk_changes){.part = SK_UNIT_LOWER}));
    return piece->plan->qr == &by_reflect_kernel ? reflect(piece, q, taus, true)
                                                 : form_each(piece, taus, q);
}

static sk_status store_q(sk_piece *piece, const sk_view *factored, const sk_view *taus,
                         int64_t columns)
{
    const sk_view output = sk_piece_output(piece, 0, piece->problem.m, columns);
    if (sk_qr_ordering(piece) == SK_BY_ROWS) {
        return sk_qr_form(piece, factored, taus, &output);
    }
    sk_view q;
    SK_TRY(sk_piece_matrices(piece, output.dtype, piece->problem.m, columns, SK_BY_COLUMNS, &q));
    SK_TRY(sk_qr_form(piece, factored, taus, &q));
    return sk_arrange(piece, &q, &output, NULL);
}

static sk_status run_qr(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    const sk_linalg_options *options = &problem->options;
    const int64_t p = sk_min(problem->m, problem->n);
    sk_view factored;
    sk_view taus;
    SK_TRY(sk_load_normalized(piece, problem->a, SK_WHOLE, sk_qr_ordering(piece), &factored));
    if (options->raw) {
        taus = sk_piece_output(piece, 1, p, 1);
    } else {
        SK_TRY(sk_piece_matrices(piece, problem->dtype, p, 1, SK_BY_ROWS, &taus));
    }
    SK_TRY(sk_qr_factor(piece, &factored, &taus));

    /* R is the lower triangle of the transpose. */
    const sk_view turned = sk_transformed(&factored, SK_TRANSPOSED);
    sk_changes changes = {.rescaling = SK_LOWER_RESTORED, .reals = piece->magnitudes};
    if (options->raw) {
        const sk_view h = sk_piece_output(piece, 0, problem->n, problem->m);
        return sk_arrange(piece, &turned, &h, &changes);
    }
    const int64_t inner = options->full ? problem->m : p;
    const sk_view r = sk_piece_output(piece, 1, inner, problem->n);
    const sk_view r_turned = sk_transformed(&r, SK_TRANSPOSED);
    changes.part = SK_LOWER;
    SK_TRY(sk_arrange(piece, &turned, &r_turned, &changes));
    return options->vectors ? store_q(piece, &factored, &taus, inner) : SK_OK;
}

/* ---- Descriptors ---- */

static sk_status check(sk_task *task, sk_view *layouts)
{
    const sk_linalg_options *options = task->options;
    task->signature = options->raw       ? "(m,n)->(n,m),(p)"
                      : options->full    ? "(m,n)->(m,m),(m,n)"
                      : options->vectors ? task->signature
                                         : "(m,n)->_,(p,n)";
    return sk_linalg_check(task, layouts);
}

static const sk_linalg_routine qr_routine = {
    .variant = SK_QR, .kernel = &kernel, .plan = plan_qr, .run = run_qr};

/* The raw results are those of LAPACK's geqrf: h and tau. */
const sk_op sk_qr_op = {
    SK_LINALG_OP("qr", qr_routine, "numpy", "qr"),
    .inputs = 1,
    .outputs = 2,
    .operands = {"a"},
    .signature = "(m,n)->(m,p),(p,n)",
    .options = sk_linalg_option_list,
    .check = check,
    .result_type = "QRResult",
};
