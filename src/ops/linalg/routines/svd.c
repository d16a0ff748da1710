/* The SVD. A wide matrix is taken as its transpose. Below, u and vh are both NULL or neither. */
#include "ops/linalg/routine.h"

#include "ops/array/elementwise.h"
#include "ops/linalg/large/bidiagonal.h"

/* ---- Small matrices ---- */

static sk_demand demand(const sk_small_options *o)
{
    if (o->lanes > SK_WARP) {
        return sk_condensing_demand(o);
    }
    const int p = (int)sk_min(o->m, o->n);
    const int longer = (int)sk_max(o->m, o->n);
    const int columns = o->full ? longer : p;
    sk_demand need = sk_jacobi_demand(o, o->routine != SK_SVD || o->vectors ? columns : 0);
    need.shared_bytes += sk_matrix_bytes(o, p, 1) + (o->has_extra ? sk_vector_bytes(o, 1, 8) : 0);
    if (o->k) {
        need.shared_bytes += sk_matrix_bytes(o, longer, o->k) + sk_matrix_bytes(o, p, o->k) +
                             sk_matrix_bytes(o, p, 1) + sk_vector_bytes(o, o->k, sk_real_size(o));
    }
    const sk_demand of_qr = sk_grid_demand(o, longer, columns, SK_LANE_WORDS);
    need.words = (int)sk_max(need.words, of_qr.words);
    need.wants_lanes |= o->full && of_qr.wants_lanes;
    if (o->lanes == 1) {
        need.has_long_code = true;
        need.words =
            sk_widened_words(o, longer * columns, sk_words(o, (int64_t)(2 * longer + p) * columns));
        need.wants_lanes = SK_FITS_BY_BIDIAGONAL(o->routine, o->m, o->n) ||
                           !sk_jacobi_fits_lane(longer, p, columns, o->result_type);
    }
    return need;
}

const sk_family sk_block_spectrum_family = SK_SMALL_FAMILY("block_spectrum");
const sk_small_kernel sk_svd_kernel = {SK_SMALL_FAMILY("small_svd"), demand,
                                       &sk_block_spectrum_family};
const sk_small_kernel sk_lstsq_kernel = {SK_SMALL_FAMILY("small_svd"), demand, NULL};

sk_transposition sk_specialise_svd(const sk_problem *problem, sk_small_options *options)
{
    options->flipped = problem->m < problem->n;
    return options->flipped ? SK_ADJOINT : SK_AS_IT_IS;
}

/* ---- Plans ---- */

extern const sk_op sk_qr_op;

enum {
    SVD_COPIES = 5,             /* of a matrix, in the workspace */
    LARGEST_FIT_BY_VECTORS = 48 /* past here, lstsq is as quick from the bidiagonal form */
};

/* The SVD of `squares`, one for each matrix of the problem, as a problem with no outputs yet. */
static sk_problem square_svd(const sk_problem *problem, const sk_view *squares, bool vectors)
{
    const int64_t p = sk_min(problem->m, problem->n);
    return (sk_problem){.routine = sk_svdvals_op.details,
                        .dtype = problem->dtype,
                        .batch = problem->batch,
                        .count = problem->count,
                        .m = p,
                        .n = p,
                        .options.vectors = vectors,
                        .a = squares};
}

/* Likewise the QR of `matrices`, which are those of the problem or their transposes. */
static sk_problem tall_qr(const sk_problem *problem, const sk_view *matrices, bool vectors)
{
    sk_problem qr = square_svd(problem, matrices, vectors);
    qr.routine = sk_qr_op.details;
    qr.m = sk_max(problem->m, problem->n);
    return qr;
}

static const sk_method *choose_reduction(const sk_problem *problem, bool vectors)
{
    const sk_problem qr = tall_qr(problem, NULL, vectors);
    return problem->m == problem->n ? NULL
           : !problem->options.full && sk_suits_small_kernel(&qr)
               ? &sk_by_small_kernel
               : sk_choose_qr(problem, problem->options.full);
}

/* cuSOLVER has no batched SVD for long matrices, but their triangular factors may be small. */
void sk_plan_svd(const sk_problem *problem, bool vectors, bool may_bidiagonalize,
                 sk_linalg_plan *plan)
{
    const sk_problem core = square_svd(problem, NULL, vectors);
    const bool is_small = sk_suits_small_kernel(&core);
    const bool are_vectors_dear =
        vectors && core.n > (problem->dtype == SK_COMPLEX128 ? SK_WARP : LARGEST_FIT_BY_VECTORS);
    if (may_bidiagonalize && (!is_small || are_vectors_dear) &&
        sk_plan_bidiagonal_form(problem, plan)) {
        return;
    }
    if (is_small) {
        plan->qr = choose_reduction(problem, vectors);
        plan->factor = &sk_by_small_kernel;
        plan->reason = plan->qr ? "QR first reduces each matrix to a square, whose SVD is small"
                                : "the SVD of each matrix is small, and products do the rest";
    } else {
        sk_plan_svd_driver(problem, vectors, plan);
    }
    plan->copies = SVD_COPIES;
}

static void plan_svd(const sk_problem *problem, sk_linalg_plan *plan)
{
    sk_plan_svd(problem, problem->options.vectors, !problem->options.vectors, plan);
}

/* ---- Larger matrices ---- */

/* The small kernel writes only new dense arrays. */
static sk_status by_small_kernel(sk_piece *piece, const sk_view *squares, const sk_view *u,
                                 const sk_view *s, const sk_view *vh)
{
    const sk_view *const targets[] = {u, s, vh};
    sk_view results[SK_COUNT(targets)];
    sk_problem core = square_svd(&piece->problem, squares, u != NULL);
    core.report.status = piece->info;
    for (int i = 0; i < SK_COUNT(targets); ++i) {
        if (targets[i]) {
            SK_TRY(sk_piece_matrices(piece, targets[i]->dtype, sk_rows(targets[i]),
                                     sk_columns(targets[i]), SK_BY_ROWS, &results[i]));
            core.outputs[i] = &results[i];
        }
    }
    sk_view values = results[1];
    sk_view_remove_axis(&values, values.shape.ndim - 1);
    core.outputs[1] = &values;
    SK_TRY(sk_small_run(piece->stream, &core));
    for (int i = 0; i < SK_COUNT(targets); ++i) {
        SK_TRY(targets[i] ? sk_copy(piece->stream, &results[i], targets[i]) : SK_OK);
    }
    return SK_OK;
}

static sk_ordering core_ordering(const sk_piece *piece)
{
    return piece->plan->factor == &sk_by_small_kernel ? SK_BY_ROWS : SK_BY_COLUMNS;
}

static sk_status decompose(sk_piece *piece, const sk_view *matrices, const sk_view *u,
                           const sk_view *s, const sk_view *vh)
{
    return piece->plan->factor == &sk_by_small_kernel ? by_small_kernel(piece, matrices, u, s, vh)
                                                      : sk_svd_each(piece, matrices, u, s, vh);
}

/* Fills r, and q unless it is NULL. */
static sk_status reduce(sk_piece *piece, const sk_view *matrices, const sk_view *q,
                        const sk_view *r)
{
    if (piece->plan->qr == &sk_by_small_kernel) {
        sk_problem qr = tall_qr(&piece->problem, matrices, q != NULL);
        qr.outputs[0] = q;
        qr.outputs[1] = r;
        return sk_small_run(piece->stream, &qr);
    }
    sk_view taus;
    SK_TRY(sk_piece_matrices(piece, r->dtype, sk_rows(r), 1, SK_BY_ROWS, &taus));
    SK_TRY(sk_qr_factor(piece, matrices, &taus));
    const sk_view turned = sk_transformed(matrices, SK_TRANSPOSED);
    const sk_view r_turned = sk_transformed(r, SK_TRANSPOSED);
    SK_TRY(sk_arrange(piece, &turned, &r_turned, &(sk_changes){.part = SK_LOWER}));
    return q ? sk_qr_form(piece, matrices, &taus, q) : SK_OK;
}

/* With a = Q R and R = W S Vh, u is Q W, followed by the rest of Q if it is full. */
static sk_status decompose_triangle(sk_piece *piece, const sk_view *matrices, const sk_view *u,
                                    const sk_view *s, const sk_view *vh)
{
    const sk_dtype dtype = matrices->dtype;
    const int64_t n = sk_columns(matrices);
    sk_view r;
    SK_TRY(sk_piece_matrices(piece, dtype, n, n, core_ordering(piece), &r));
    if (!u) {
        SK_TRY(reduce(piece, matrices, NULL, &r));
        return decompose(piece, &r, NULL, s, NULL);
    }
    sk_view q;
    sk_view w;
    SK_TRY(sk_piece_matrices(piece, dtype, sk_rows(u), sk_columns(u), sk_qr_ordering(piece), &q));
    SK_TRY(sk_piece_matrices(piece, dtype, n, n, SK_BY_ROWS, &w));
    SK_TRY(reduce(piece, matrices, &q, &r));
    SK_TRY(decompose(piece, &r, &w, s, vh));
    SK_TRY(sk_columns(u) > n ? sk_arrange(piece, &q, u, NULL) : SK_OK);
    const sk_view q_front = sk_column_range(&q, 0, n);
    const sk_view u_front = sk_column_range(u, 0, n);
    return sk_multiply_into(piece, 1, &q_front, &w, 0, &u_front);
}

static sk_status decompose_tall(sk_piece *piece, const sk_view *a, const sk_view *u,
                                const sk_view *s, const sk_view *vh)
{
    const bool reduces = piece->plan->qr != NULL;
    sk_view matrices;
    SK_TRY(sk_load_normalized(piece, a, piece->problem.options.hermitian ? SK_HERMITIAN : SK_WHOLE,
                              reduces ? sk_qr_ordering(piece) : core_ordering(piece), &matrices));
    SK_TRY(reduces ? decompose_triangle(piece, &matrices, u, s, vh)
                   : decompose(piece, &matrices, u, s, vh));
    return sk_restore(piece, s, s, NULL);
}

sk_status sk_svd_into(sk_piece *piece, const sk_view *u, const sk_view *s, const sk_view *vh)
{
    const sk_problem *problem = &piece->problem;
    const bool is_wide = problem->m < problem->n;
    const sk_view a = sk_transformed(problem->a, is_wide ? SK_TRANSPOSED : SK_AS_IT_IS);
    if (!is_wide || !u) {
        return decompose_tall(piece, &a, u, s, vh);
    }
    const sk_view left = sk_transformed(vh, SK_TRANSPOSED);
    const sk_view right = sk_transformed(u, SK_TRANSPOSED);
    return decompose_tall(piece, &a, &left, s, &right);
}

static sk_status run_svd(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    const int64_t p = sk_min(problem->m, problem->n);
    const bool full = problem->options.full;
    const sk_view s = sk_piece_output(piece, 1, p, 1);
    if (piece->plan->factor == &sk_by_bidiagonal_form) {
        sk_bidiagonal_form form;
        return sk_bidiagonalize(piece, &form, &s);
    }
    if (!problem->options.vectors) {
        return sk_svd_into(piece, NULL, &s, NULL);
    }
    const sk_view u = sk_piece_output(piece, 0, problem->m, full ? problem->m : p);
    const sk_view vh = sk_piece_output(piece, 2, full ? problem->n : p, problem->n);
    return sk_svd_into(piece, &u, &s, &vh);
}

/* ---- Descriptors ---- */

static void describe_careful(const sk_problem *problem, sk_careful_params *p)
{
    p->values = sk_careful_output(problem, 1, 1, false);
    *(p->is_wide ? &p->v : &p->u) =
        sk_careful_output(problem, 0, p->is_wide ? p->columns : p->u_columns, false);
    *(p->is_wide ? &p->u : &p->v) = sk_careful_output(problem, 2, problem->n, true);
}

static const sk_careful_form careful = {
    .marked_output = 1, .u_is_optional = true, .describe = describe_careful};

static const sk_field svd_options[] = {SK_FIELD_AS("full_matrices", full, FLAG, NULL),
                                       SK_FIELD_AS("compute_uv", vectors, FLAG, NULL),
                                       SK_COMMON_OPTIONS};

static sk_status check(sk_task *task, sk_view *layouts)
{
    sk_linalg_options *options = task->options;
    options->full &= options->vectors;
    if (options->hermitian) {
        task->signature = options->vectors ? "(n,n)->(n,n),(n)r,(n,n)" : "(n,n)->_,(n)r,_";
    } else if (!options->full) {
        task->signature = options->vectors ? "(m,n)->(m,p),(p)r,(p,n)" : sk_svdvals_op.signature;
    }
    return sk_linalg_check(task, layouts);
}

static const sk_linalg_routine svd_routine = {.variant = SK_SVD,
                                              .iterates = true,
                                              .kernel = &sk_svd_kernel,
                                              .specialise = sk_specialise_svd,
                                              .plan = plan_svd,
                                              .run = run_svd,
                                              .careful = &careful};

/* The values descend. */
const sk_op sk_svd_op = {
    SK_LINALG_OP("svd", svd_routine, "numpy", "svd"),
    .inputs = 1,
    .outputs = 3,
    .operands = {"a"},
    .parameters = "a, full_matrices?, compute_uv?, hermitian?, *, " SK_KEYWORDS,
    .signature = "(m,n)->(m,m),(p)r,(n,n)",
    .options = svd_options,
    .check = check,
    .fault = SK_DIVERGENT,
    .defaults = &(const sk_linalg_options){.vectors = true, .full = true},
    .result_type = "SVDResult",
};

const sk_op sk_svdvals_op = {
    SK_PLAIN_LINALG_OP("svdvals", svd_routine, "numpy", "svd"),
    .inputs = 1,
    .outputs = 3,
    .operands = {"x"},
    .parameters = "x, *, " SK_KEYWORDS,
    .signature = "(m,n)->_,(p)r,_",
    .fault = SK_DIVERGENT,
};

sk_status sk_pose_svdvals(sk_view *matrices, sk_problem *problem,
                          sk_view layouts[SK_LINALG_OUTPUTS])
{
    sk_linalg_options options = {0};
    sk_task task;
    sk_task_start(&task, &sk_svdvals_op, &options);
    task.operands[SK_A] = matrices;
    SK_TRY(sk_linalg_check(&task, layouts));
    task.operands[task.inputs + 1] = &layouts[1];
    sk_problem_of(&task, problem);
    return SK_OK;
}
