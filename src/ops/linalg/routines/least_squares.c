/* pinv and lstsq, from the reduced SVD: x = V S^+ U^H b, where b is the identity for pinv. Where it
 * can, lstsq takes the bidiagonal form. The screening finds the matrices that lack the full rank
 * which that needs. */
#include "ops/linalg/routine.h"

#include "ops/array/elementwise.h"
#include "ops/array/reduce.h"
#include "ops/linalg/large/bidiagonal.h"

#include <math.h>

/* ---- Plans ---- */

static void plan_fit(const sk_problem *problem, sk_linalg_plan *plan)
{
    sk_plan_svd(problem, true, problem->b != NULL, plan);
}

/* ---- Larger matrices ---- */

typedef struct {
    sk_view u, s, vh;
    int *ranks;
} spectrum;

/* The caller has provided s and the ranks. */
static sk_status decompose(sk_piece *piece, spectrum *svd)
{
    const sk_problem *problem = &piece->problem;
    const int64_t p = sk_rows(&svd->s);
    SK_TRY(sk_piece_matrices(piece, problem->dtype, problem->m, p, SK_BY_ROWS, &svd->u));
    SK_TRY(sk_piece_matrices(piece, problem->dtype, p, problem->n, SK_BY_ROWS, &svd->vh));
    return p > 0 ? sk_svd_into(piece, &svd->u, &svd->s, &svd->vh) : SK_OK;
}

/* `residuals` is NULL, or holds their norms if the matrices are tall. */
static sk_status find_ranks(sk_piece *piece, const spectrum *svd, void *residuals)
{
    const sk_problem *problem = &piece->problem;
    sk_truncation_params params = {.values = (void *)svd->s.address,
                                   .rcond = problem->options.rcond,
                                   .ranks = svd->ranks,
                                   .residuals = residuals,
                                   .count = problem->count,
                                   .length = (int)sk_rows(&svd->s),
                                   .sides = (int)problem->k,
                                   .is_tall = problem->m > problem->n};
    if (problem->extra) {
        sk_view rconds;
        SK_TRY(sk_piece_matrices(piece, SK_FLOAT64, 1, 1, SK_BY_ROWS, &rconds));
        SK_TRY(sk_copy(piece->stream, problem->extra, &rconds));
        params.rconds = (const double *)rconds.address;
    }
    return sk_launch_helper(piece, &sk_truncation_family, NULL,
                            problem->count * sk_max(problem->k, 1), &params);
}

/* x = V S^+ projected. The latter is U^H b, and is overwritten. */
static sk_status expand(sk_piece *piece, const spectrum *svd, const sk_view *projected)
{
    sk_view unflagged = *projected; /* dividing by real numbers commutes with conjugating */
    unflagged.conjugated = false;
    const sk_changes dividing = {
        .rescaling = SK_DIVIDED, .reals = (void *)svd->s.address, .ranks = svd->ranks};
    SK_TRY(sk_arrange(piece, &unflagged, &unflagged, &dividing));
    const sk_view v = sk_transformed(&svd->vh, SK_ADJOINT);
    const sk_view x = sk_piece_output(piece, 0, piece->problem.n, sk_columns(projected));
    return sk_multiply_into(piece, 1, &v, projected, 0, &x);
}

static sk_status run_pinv(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    spectrum svd;
    SK_TRY(sk_piece_allocate(piece, problem->count * sizeof(int), &svd.ranks));
    SK_TRY(sk_piece_matrices(piece, sk_real_dtype(problem->dtype), sk_min(problem->m, problem->n),
                             1, SK_BY_ROWS, &svd.s));
    SK_TRY(decompose(piece, &svd));
    SK_TRY(find_ranks(piece, &svd, NULL));
    const sk_view projected = sk_transformed(&svd.u, SK_ADJOINT);
    return expand(piece, &svd, &projected);
}

static sk_status measure_residuals(sk_piece *piece, const sk_view *errors, const sk_view *residuals)
{
    const uint64_t rows = UINT64_C(1) << piece->problem.batch.ndim;
    const sk_reduce norms = sk_reduce_of(sk_reduction_euclidean, errors, rows, residuals);
    return sk_reduce_run(piece->stream, &norms, NULL);
}

static sk_status load_sides(sk_piece *piece, const sk_view *target)
{
    return sk_arrange(piece, piece->problem.b, target,
                      &(sk_changes){.sizes.columns = piece->side_sizes});
}

static sk_status fit_by_svd(sk_piece *piece, spectrum *svd, const sk_view *residuals)
{
    const sk_problem *problem = &piece->problem;
    sk_view b;
    sk_view projected;
    SK_TRY(decompose(piece, svd));
    SK_TRY(sk_piece_matrices(piece, problem->dtype, problem->m, problem->k, SK_BY_ROWS, &b));
    SK_TRY(load_sides(piece, &b));
    SK_TRY(sk_piece_matrices(piece, problem->dtype, sk_rows(&svd->s), problem->k, SK_BY_ROWS,
                             &projected));
    const sk_view u_adjoint = sk_transformed(&svd->u, SK_ADJOINT);
    SK_TRY(sk_multiply_into(piece, 1, &u_adjoint, &b, 0, &projected));
    if (problem->m > problem->n) { /* a difference of squared norms would cancel */
        SK_TRY(sk_multiply_into(piece, -1, &svd->u, &projected, 1, &b));
        SK_TRY(measure_residuals(piece, &b, residuals));
    }
    SK_TRY(find_ranks(piece, svd, (void *)residuals->address));
    return expand(piece, svd, &projected);
}

static sk_status fit_as_if_full_rank(sk_piece *piece, const spectrum *svd, const sk_view *residuals)
{
    const sk_problem *problem = &piece->problem;
    const int64_t m = problem->m;
    const int64_t n = problem->n;
    sk_bidiagonal_form form;
    sk_view vectors;
    SK_TRY(sk_bidiagonalize(piece, &form, &svd->s));
    SK_TRY(
        sk_piece_matrices(piece, problem->dtype, form.rows, problem->k, SK_BY_COLUMNS, &vectors));
    const sk_view b = sk_row_range(&vectors, 0, m);
    const sk_view x = sk_piece_output(piece, 0, n, problem->k);
    SK_TRY(load_sides(piece, &b));
    SK_TRY(sk_bidiagonal_solve(piece, &form, &vectors));
    SK_TRY(sk_arrange(piece, &vectors, &x, NULL));
    if (m > n) {
        const sk_view errors = sk_row_range(&vectors, n, m - n);
        SK_TRY(measure_residuals(piece, &errors, residuals));
    }
    return find_ranks(piece, svd, (void *)residuals->address);
}

static sk_status run_lstsq(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    const int64_t p = sk_min(problem->m, problem->n);
    const sk_view residuals = sk_piece_output(piece, 1, 1, problem->k);
    spectrum svd = {.s = sk_piece_output(piece, 3, p, 1),
                    .ranks = (int *)problem->outputs[2]->address};
    return piece->plan->factor == &sk_by_bidiagonal_form
               ? fit_as_if_full_rank(piece, &svd, &residuals)
               : fit_by_svd(piece, &svd, &residuals);
}

/* ---- Descriptors ---- */

static void describe_pinv(const sk_problem *problem, sk_careful_params *p)
{
    p->solution = sk_careful_output(problem, 0, problem->m, !p->is_wide);
}

static void describe_lstsq(const sk_problem *problem, sk_careful_params *p)
{
    p->solution = sk_careful_output(problem, 0, problem->k, false);
    p->residuals = sk_careful_output(problem, 1, 1, false);
    p->ranks = sk_careful_output(problem, 2, 1, false);
    p->values = sk_careful_output(problem, 3, 1, false);
}

static const sk_careful_form careful_pinv = {0, .has_cutoff = true, .describe = describe_pinv};
static const sk_careful_form careful_lstsq = {3, .has_cutoff = true, .describe = describe_lstsq};

/* Settles the cutoff. Only lstsq has a b. */
static sk_status check_fit(sk_task *task, sk_view *layouts)
{
    sk_linalg_options *options = task->options;
    sk_problem problem;
    SK_TRY(sk_linalg_check(task, layouts));
    sk_problem_of(task, &problem);
    const double precision = sk_precision(&problem);
    const double p = (double)sk_min(problem.m, problem.n);
    if (options->cutoff == SK_CUTOFF_BY_SIZE) {
        options->rcond = precision * (double)sk_max(problem.m, problem.n);
    } else if (options->cutoff == SK_DEFAULT_CUTOFF) {
        /* NumPy's, in any dtype, but that its lstsq counts the longer side. */
        options->rcond = problem.b ? p * DBL_EPSILON : 1e-15;
        options->rounding = 2 * precision + sqrt(p) * DBL_EPSILON;
    } else if (problem.b && !(options->rcond > 0 && options->rcond < 1)) {
        options->rcond = precision / 2; /* as LAPACK's gelsd, and so NumPy, reads any such value */
    }
    return SK_OK;
}

static sk_status check_pinv(sk_task *task, sk_view *layouts)
{
    const sk_linalg_options *options = task->options;
    task->signature = options->hermitian ? "(n,n),()r->(n,n)" : task->signature;
    return check_fit(task, layouts);
}

static const sk_linalg_routine pinv_routine = {.variant = SK_PINV,
                                               .iterates = true,
                                               .kernel = &sk_svd_kernel,
                                               .specialise = sk_specialise_svd,
                                               .plan = plan_fit,
                                               .run = run_pinv,
                                               .careful = &careful_pinv,
                                               .has_extra = true};

const sk_op sk_pinv_op = {
    SK_LINALG_OP("pinv", pinv_routine, "numpy", "pinv"),
    .inputs = 2,
    .outputs = 1,
    .operands = {"a", "cutoffs"},
    .signature = "(m,n),()r->(n,m)",
    .options = sk_linalg_option_list,
    .check = check_pinv,
    .fault = SK_DIVERGENT,
};

static const sk_linalg_routine lstsq_routine = {.variant = SK_LSTSQ,
                                                .iterates = true,
                                                .kernel = &sk_lstsq_kernel,
                                                .specialise = sk_specialise_svd,
                                                .plan = plan_fit,
                                                .run = run_lstsq,
                                                .run_empty = run_lstsq,
                                                .careful = &careful_lstsq};

/* It gives x, the residuals, the rank and s. Residuals are NaN unless m > n and the rank is n.
 * They depend on b even if a is empty. */
const sk_op sk_lstsq_op = {
    SK_LINALG_OP("lstsq", lstsq_routine, "numpy", "lstsq"),
    .inputs = 2,
    .outputs = 4,
    .operands = {"a", "b"},
    .signature = "(m,n),(m,k?)->(n,k?),(k)r,()i,(p)r",
    .options = sk_linalg_option_list,
    .check = check_fit,
    .fault = SK_DIVERGENT,
};
