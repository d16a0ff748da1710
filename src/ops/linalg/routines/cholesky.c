/* The Cholesky factorization, and solving with its factor. */
#include "ops/linalg/routine.h"

/* ---- Small matrices ---- */

/* Teams that share a warp take fewer, or its shared memory would leave room for too few warps. */
enum { LANE_WORDS = 80, SHARING_WORDS = 48 };

/* A lane holds its share of the lower triangle, and of one column. */
static sk_demand demand(const sk_small_options *o)
{
    const int rows = sk_rows_in_lane(o->lanes, o->n, o->n);
    const int columns = sk_columns_in_lane(o->lanes, o->n, o->n);
    const int words = sk_words(o, ((int64_t)rows * columns + sk_max(rows, columns)) / 2);
    return (sk_demand){
        .large_bytes = sk_grid_bytes(o, o->n, o->n),
        .is_large_optional = true,
        .words = words + sk_words(o, rows),
        .wants_lanes = words > (o->lanes > 1 && o->lanes < SK_WARP ? SHARING_WORDS : LANE_WORDS) ||
                       (o->lanes == 1 && rows > SK_LANE_ROWS)};
}

static const sk_small_kernel kernel = {SK_SMALL_FAMILY("small_cholesky"), demand, &kernel.family};

static sk_transposition specialise(const sk_problem *problem, sk_small_options *options)
{
    options->flipped = problem->options.upper;
    return problem->options.upper ? SK_TRANSPOSED : SK_AS_IT_IS;
}

/* ---- Plans ---- */

static const sk_method by_potrf_batched = {.route = "cusolver", .name = "potrfBatched"};
static const sk_method by_potrf = {.route = "cusolver", .name = "Xpotrf", .is_looped = true};

/* potrfBatched takes as long as calls + (n / order)^2 calls of Xpotrf. */
static const struct {
    double calls, order;
} potrf_costs[SK_DTYPE_COUNT] = {[SK_FLOAT32] = {2.8, 950},
                                 [SK_FLOAT64] = {2.3, 980},
                                 [SK_COMPLEX64] = {1.45, 1350},
                                 [SK_COMPLEX128] = {2.4, 730}};

static void plan_cholesky(const sk_problem *problem, sk_linalg_plan *plan)
{
    static const sk_contest contest = {128, 256, &sk_by_panels, &by_potrf_batched};
    plan->factor = sk_judge(&contest, problem);
    const double ratio = (double)problem->n / potrf_costs[problem->dtype].order;
    if (plan->factor == &by_potrf_batched &&
        (double)sk_choose_piece(problem, plan) <=
            potrf_costs[problem->dtype].calls + ratio * ratio) {
        plan->factor = &by_potrf;
    }
}

static const char *why_factor_is_copied(const sk_problem *problem)
{
    const char *reason = sk_why_trsm_copies(problem, SK_AS_IT_IS);
    return reason ? reason : sk_why_trsm_copies(problem, SK_ADJOINT);
}

/* ---- Larger matrices ---- */

static sk_status factor_together(sk_piece *piece, const sk_view *matrices)
{
    const int n = (int)piece->problem.n;
    void **list = NULL;
    SK_TRY(sk_piece_list(piece, matrices, &list));
    return SK_CUSOLVER(cusolverDnX_potrfBatched(matrices->dtype, piece->solver->handle,
                                                CUBLAS_FILL_MODE_LOWER, n, list, n, piece->info,
                                                (int)piece->problem.count));
}

static sk_status factor_each(sk_piece *piece, const sk_view *matrices)
{
    const int64_t n = piece->problem.n;
    const cudaDataType type = sk_cuda_type(matrices->dtype);
    const sk_solver *solver = piece->solver;
    sk_workspace work = {0};
    SK_TRY(SK_CUSOLVER(cusolverDnXpotrf_bufferSize(
        solver->handle, solver->params, CUBLAS_FILL_MODE_LOWER, n, type, sk_matrix_at(matrices, 0),
        n, type, &work.device_bytes, &work.host_bytes)));
    SK_TRY(sk_piece_reserve(piece, &work));
    for (int64_t i = 0; i < piece->problem.count; ++i) {
        SK_TRY(sk_piece_pace(piece, 1));
        SK_TRY(SK_CUSOLVER(cusolverDnXpotrf(solver->handle, solver->params, CUBLAS_FILL_MODE_LOWER,
                                            n, type, sk_matrix_at(matrices, i), n, type,
                                            work.device, work.device_bytes, work.host,
                                            work.host_bytes, piece->info + i)));
    }
    return SK_OK;
}

/* Overwrites the lower triangles. NaN may pass potrf, so the diagonal has the last word. */
static sk_status factor(sk_piece *piece, const sk_view *matrices)
{
    const sk_method *method = piece->plan->factor;
    SK_TRY(method == &sk_by_panels ? SK_OK : sk_piece_need_solver(piece));
    SK_TRY(method == &sk_by_panels       ? sk_cholesky_by_panels(piece, matrices)
           : method == &by_potrf_batched ? factor_together(piece, matrices)
                                         : factor_each(piece, matrices));
    return sk_read_diagonal(piece, matrices, SK_FIRST_NOT_POSITIVE, NULL, NULL);
}

/* U is the transpose of the L of the transpose. */
static sk_status run_cholesky(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    const sk_changes lower = {.part = SK_REAL_LOWER};
    const bool by_panels = piece->plan->factor == &sk_by_panels;
    const sk_transposition turn = problem->options.upper ? SK_TRANSPOSED : SK_AS_IT_IS;
    const sk_view output = sk_piece_output(piece, 0, problem->n, problem->n);
    if (by_panels && !problem->options.upper) {
        SK_TRY(sk_arrange(piece, problem->a, &output, &lower));
        return factor(piece, &output);
    }
    const sk_view target = sk_transformed(&output, turn);
    sk_view matrices = sk_transformed(problem->a, turn);
    SK_TRY(
        sk_load(piece, &matrices, lower.part, by_panels ? SK_BY_ROWS : SK_BY_COLUMNS, &matrices));
    SK_TRY(factor(piece, &matrices));
    return sk_arrange(piece, &matrices, &target, &lower);
}

static sk_status run_cho_solve(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    const sk_view x = sk_piece_output(piece, 0, problem->n, problem->k);
    sk_view factor = sk_transformed(problem->a, problem->options.upper ? SK_ADJOINT : SK_AS_IT_IS);
    SK_TRY(sk_arrange(piece, problem->b, &x, NULL));
    SK_TRY(sk_suit_trsm(piece, &factor));
    SK_TRY(sk_substitute(piece, &factor, false, false, &x));
    factor = sk_transformed(&factor, SK_ADJOINT);
    SK_TRY(sk_suit_trsm(piece, &factor));
    return sk_substitute(piece, &factor, true, false, &x);
}

/* ---- Descriptors ---- */

static const sk_linalg_routine cholesky_routine = {.variant = SK_CHOLESKY,
                                                   .kernel = &kernel,
                                                   .specialise = specialise,
                                                   .plan = plan_cholesky,
                                                   .run = run_cholesky};

/* The factor is zero in the other half. The status is the order of the first leading minor that is
 * not positive. */
const sk_op sk_cholesky_op = {
    SK_PLAIN_LINALG_OP("cholesky", cholesky_routine, "numpy", "cholesky"),
    .inputs = 1,
    .outputs = 1,
    .operands = {"a"},
    .parameters = "a, *, upper, " SK_KEYWORDS,
    .signature = "(n,n)->(n,n)",
    .fault = "is not positive definite",
};

static const sk_linalg_routine cho_solve_routine = {.variant = SK_CHO_SOLVE,
                                                    .kernel = &sk_substitution_kernel,
                                                    .specialise = sk_specialise_hermitian,
                                                    .plan = sk_plan_substitution,
                                                    .run = run_cho_solve,
                                                    .why_copied = why_factor_is_copied};

const sk_op sk_cho_solve_op = {
    SK_PLAIN_LINALG_OP("cho_solve", cho_solve_routine, "scipy", "cho_solve"),
    .inputs = 2,
    .outputs = 1,
    .operands = {"c", "b", "out"},
    .signature = "(n,n),(n,k?)->(n,k?)",
};
