/* The routines of the LU factorization. It is that of a itself, not of its transpose, so that the
 * pivots and the status are LAPACK's. */
#include "ops/linalg/routine.h"

#include "jit/launch.h"
#include "ops/array/elementwise.h"

/* ---- Small matrices ---- */

enum {
    LU_ELEMENTS = 128,        /* fewer lanes find a pivot sooner, so a lane of LU takes more ... */
    INVERSE_ELEMENTS = 112,   /* ... and so does the inverse's, whose rows never get shorter */
    BLOCK_LANE_BYTES = 560,   /* of the matrices, for each thread of a block */
    ALONE_INVERSE_WORDS = 100 /* more would spill from one lane's unrolled steps */
};

/* It inverts by solving for the identity. */
static sk_demand block_demand(const sk_small_options *o)
{
    const int sides = o->routine == SK_INV ? o->n : (int)sk_max(o->k, 1);
    const int bytes = sk_matrix_bytes(o, o->m, o->n) + sk_matrix_bytes(o, o->m, sides);
    const int slots = sk_slots(o->m, SK_WARP);
    return (sk_demand){.large_bytes = bytes,
                       .shared_bytes = sk_vector_bytes(o, (int)sk_max(o->m, o->n), 10),
                       .words = sk_words(o, sk_max(slots, 3) * (SK_LU_WIDTH + 2)) + 2 * slots,
                       .saved_words = sk_real_size(o) > 4 ? 56 : 0,
                       /* A panel that would spill. */
                       .is_better_split = sk_words(o, (int64_t)slots * SK_LU_WIDTH) > SK_LANE_WORDS,
                       .wants_lanes = bytes > o->lanes * BLOCK_LANE_BYTES};
}

/* One or two lanes have many rows, which need registers of their own. */
static sk_demand lu_demand(const sk_small_options *o)
{
    if (o->lanes > SK_WARP) {
        return block_demand(o);
    }
    sk_demand need = sk_elimination_demand(o, o->lanes <= 2 ? SK_LANE_ELEMENTS : LU_ELEMENTS);
    need.wants_lanes &= o->lanes < SK_WARP;
    /* The order of the rows is scratch for the columns first. */
    need.shared_bytes += o->n > o->m ? sk_vector_bytes(o, o->n, 2) : 0;
    return need;
}

static sk_demand inverse_demand(const sk_small_options *o)
{
    if (o->lanes > SK_WARP) {
        return block_demand(o);
    }
    sk_demand need = sk_elimination_demand(o, INVERSE_ELEMENTS);
    need.wants_lanes &= o->lanes < SK_WARP;
    need.wants_lanes |= o->lanes == 1 && sk_words(o, (int64_t)o->n * o->n) > ALONE_INVERSE_WORDS;
    return need;
}

static const sk_small_kernel lu_kernel = {SK_SMALL_FAMILY("small_lu"), lu_demand,
                                          &lu_kernel.family};
static const sk_small_kernel inverse_kernel = {SK_SMALL_FAMILY("small_inverse"), inverse_demand,
                                               &lu_kernel.family};

static sk_transposition specialise_lu_solve(const sk_problem *problem, sk_small_options *options)
{
    options->flipped = problem->options.transposition != SK_AS_IT_IS;
    return problem->options.transposition;
}

/* ---- Plans ---- */

static const sk_method by_getrf = {.route = "cusolver", .name = "Xgetrf", .is_looped = true};

static void plan_factors(const sk_problem *problem, sk_linalg_plan *plan)
{
    static const sk_contest contest = {1024, SK_PANEL_ROWS, &sk_by_panels, &by_getrf};
    plan->factor = sk_judge(&contest, problem);
}

static void plan_solve(const sk_problem *problem, sk_linalg_plan *plan)
{
    plan_factors(problem, plan);
    sk_plan_substitution(problem, plan);
}

/* ---- Larger matrices ---- */

enum {
    /* The exact test for singularity takes one block, and past here far longer than LU. */
    LARGEST_EXACT = 512,
    SCALING_PASSES = 32,
    FEW_GUARD_ORDER = 128 /* up to here, more matrices at once gain more than more threads */
};

typedef struct {
    sk_view matrices;
    sk_view pivots; /* dense */
    int base;       /* the index of the first row */
    /* Unless they are the caller's, they are of a with each row times 2 to its shift. */
    sk_equilibrate_params scaling;
} factors;

static sk_status factor_each(sk_piece *piece, factors *lu)
{
    const int64_t m = piece->problem.m;
    const int64_t n = piece->problem.n;
    const cudaDataType type = sk_cuda_type(piece->problem.dtype);
    SK_TRY(sk_piece_need_solver(piece));
    const sk_solver *solver = piece->solver;
    sk_workspace work = {0};
    SK_TRY(SK_CUSOLVER(cusolverDnXgetrf_bufferSize(solver->handle, solver->params, m, n, type,
                                                   sk_matrix_at(&lu->matrices, 0), m, type,
                                                   &work.device_bytes, &work.host_bytes)));
    SK_TRY(sk_piece_reserve(piece, &work));
    for (int64_t i = 0; i < piece->problem.count; ++i) {
        SK_TRY(sk_piece_pace(piece, 1));
        SK_TRY(SK_CUSOLVER(cusolverDnXgetrf(
            solver->handle, solver->params, m, n, type, sk_matrix_at(&lu->matrices, i), m,
            sk_matrix_at(&lu->pivots, i), type, work.device, work.device_bytes, work.host,
            work.host_bytes, piece->info + i)));
    }
    return SK_OK;
}

static double bytes_of(const sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    return (double)(problem->m * problem->n * sk_dtypes[problem->dtype].size);
}

/* With a block for each matrix, which takes `work`. */
static sk_status launch_guard(sk_piece *piece, const sk_family *family, const void *options,
                              void *params, sk_guarded_matrices *lu, double work)
{
    const int64_t order = sk_max(piece->problem.m, piece->problem.n);
    const sk_grid grid = {piece->problem.count,
                          order <= FEW_GUARD_ORDER ? FEW_GUARD_ORDER : SK_GUARD_THREADS, 0};
    return sk_launch_in_ranges(piece->stream, family, options, grid, params, &lu->first_block,
                               work);
}

/* A context may have only some of the device's multiprocessors. */
static sk_status equilibrate_together(sk_piece *piece, const sk_large_options *options,
                                      sk_equilibrate_params params)
{
    sk_stream *stream = piece->stream;
    sk_guarded_matrices *lu = &params.lu;
    SK_TRY(sk_piece_allocate(piece, sizeof *lu->meeting, &lu->meeting));
    SK_TRY(sk_clear(stream, (uintptr_t)lu->meeting, sizeof *lu->meeting));
    lu->blocks = (int)sk_min(stream->context->device->multiprocessors, SK_MOST_GUARD_BLOCKS);
    while (lu->first_block < piece->problem.count) {
        const sk_grid grid = {lu->blocks, FEW_GUARD_ORDER, 0};
        bool fits = true;
        SK_TRY(sk_piece_pace(piece, 1));
        SK_TRY(
            lu->blocks > 1
                ? sk_launch_together(stream, &sk_equilibrate_family, options, grid, &params, &fits)
                : sk_launch_grid(stream, &sk_equilibrate_family, options, grid, &params));
        lu->first_block += fits;
        lu->blocks /= fits ? 1 : 2;
    }
    return SK_OK;
}

static sk_status equilibrate(sk_piece *piece, factors *lu)
{
    const sk_large_options options = {(int)piece->problem.dtype, (int)lu->pivots.dtype, 0};
    sk_equilibrate_params params = lu->scaling;
    const double work = SCALING_PASSES * bytes_of(piece);
    return sk_is_brief(work)
               ? launch_guard(piece, &sk_equilibrate_family, &options, &params, &params.lu, work)
               : equilibrate_together(piece, &options, params);
}

static sk_status load_equilibrated(sk_piece *piece, factors *lu)
{
    const sk_problem *problem = &piece->problem;
    const int size = sk_itemsize(&lu->matrices);
    int *shifts = NULL;
    SK_TRY(sk_piece_integers(piece, 2 * problem->m + problem->n, &shifts));
    const sk_sizes sizes = {.rows = shifts + problem->count * problem->m,
                            .columns = shifts + 2 * problem->count * problem->m};
    lu->scaling =
        (sk_equilibrate_params){{(void *)lu->matrices.address, sk_row_stride(&lu->matrices) / size,
                                 sk_column_stride(&lu->matrices) / size, (int)problem->m,
                                 (int)problem->n, sizes, .blocks = 1},
                                shifts,
                                .shows_factors = problem->routine->variant == SK_LU_FACTOR};
    SK_TRY(sk_arrange(piece, problem->a, &lu->matrices, &(sk_changes){.sizes = sizes}));
    return equilibrate(piece, lu);
}

static sk_status make_pivots_exact(sk_piece *piece, const factors *lu)
{
    const sk_problem *problem = &piece->problem;
    const int64_t elements = problem->m * sk_min(problem->m, problem->n);
    if (elements > (int64_t)LARGEST_EXACT * LARGEST_EXACT) {
        return SK_OK;
    }
    sk_exact_pivots_params params = {.lu = lu->scaling.lu};
    SK_TRY(
        sk_piece_allocate(piece, problem->count * elements * sizeof(unsigned), &params.residues));
    const sk_typed_options options =
        sk_describe_inputs((sk_operands){problem->a}, problem->dtype, &params.inputs, params.flags);
    return launch_guard(piece, &sk_exact_pivots_family, &options, &params, &params.lu,
                        bytes_of(piece) * (double)sk_min(problem->m, problem->n) / 2);
}

/* `room` is NULL, or matrices dense by rows that may take the factors. */
static sk_status factor(sk_piece *piece, const sk_view *room, factors *lu)
{
    const sk_problem *problem = &piece->problem;
    const bool by_panels = piece->plan->factor == &sk_by_panels;
    lu->base = 1;
    if (by_panels && room) {
        lu->matrices = *room;
    } else {
        SK_TRY(sk_piece_matrices(piece, problem->dtype, problem->m, problem->n,
                                 by_panels ? SK_BY_ROWS : SK_BY_COLUMNS, &lu->matrices));
    }
    SK_TRY(sk_piece_matrices(piece, by_panels ? SK_INT32 : SK_INT64, sk_min(problem->m, problem->n),
                             1, SK_BY_ROWS, &lu->pivots));
    SK_TRY(load_equilibrated(piece, lu));
    SK_TRY(by_panels ? sk_lu_by_panels(piece, &lu->matrices, &lu->pivots) : factor_each(piece, lu));
    return make_pivots_exact(piece, lu);
}

/* The vendor's info is replaced, since it does not say what a NaN makes of it. */
static sk_status find_zero_pivots(sk_piece *piece, const factors *lu)
{
    return sk_read_diagonal(piece, &lu->matrices, SK_FIRST_ZERO, NULL, NULL);
}

/* target = P source, equilibrated as a was, or its inverse. Only pivots that come from the caller
 * can fail. */
static sk_status permute(sk_piece *piece, const factors *lu, bool undoing, const sk_view *source,
                         const sk_view *target)
{
    const sk_problem *problem = &piece->problem;
    void *order = NULL;
    SK_TRY(sk_piece_allocate(piece, problem->count * problem->n * sizeof(int), &order));
    sk_permutation_params params = {.pivots = (void *)lu->pivots.address,
                                    .order = order,
                                    .info = problem->extra ? piece->info : NULL,
                                    .count = problem->count,
                                    .n = (int)problem->n,
                                    .base = lu->base,
                                    .undoing = undoing};
    SK_TRY(sk_launch_helper(piece, &sk_permutation_family, &lu->pivots, problem->count * problem->n,
                            &params));
    const int *shifts = lu->scaling.shifts;
    return sk_arrange(piece, source, target,
                      &(sk_changes){.rescaling = shifts ? SK_EQUILIBRATED : SK_UNSCALED,
                                    .shifts = shifts,
                                    .row_order = order});
}

/* x = U^-1 L^-1 P b, where a NULL b is the identity. */
static sk_status solve(sk_piece *piece, const factors *lu, const sk_view *b, const sk_view *x)
{
    SK_TRY(permute(piece, lu, false, b, x));
    SK_TRY(sk_substitute(piece, &lu->matrices, false, true, x));
    return sk_substitute(piece, &lu->matrices, true, false, x);
}

/* The matrices are transposed already, so that U lies below the diagonal and L above it. */
static sk_status solve_transposed(sk_piece *piece, const factors *lu, const sk_view *x)
{
    sk_view unordered;
    SK_TRY(sk_load(piece, piece->problem.b, SK_WHOLE, SK_BY_ROWS, &unordered));
    SK_TRY(sk_substitute(piece, &lu->matrices, false, false, &unordered));
    SK_TRY(sk_substitute(piece, &lu->matrices, true, true, &unordered));
    return permute(piece, lu, true, &unordered, x);
}

static sk_status run_solve(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    const sk_view x = sk_piece_output(piece, 0, problem->n, problem->b ? problem->k : problem->n);
    factors lu;
    SK_TRY(factor(piece, NULL, &lu));
    SK_TRY(solve(piece, &lu, problem->b, &x));
    return find_zero_pivots(piece, &lu);
}

static sk_status run_det(sk_piece *piece)
{
    const sk_reading reading = piece->problem.outputs[1] ? SK_LOG_DETERMINANT : SK_DETERMINANT;
    factors lu;
    SK_TRY(factor(piece, NULL, &lu));
    SK_TRY(sk_read_diagonal(piece, &lu.matrices, reading, &lu.pivots, lu.scaling.shifts));
    /* A singular matrix is no failure here. */
    return sk_clear(piece->stream, (uintptr_t)piece->info, piece->problem.count * sizeof(int));
}

static sk_status run_empty_slogdet(sk_piece *piece)
{
    const sk_view signs = sk_piece_output(piece, 0, 1, 1);
    const sk_view *logarithms = piece->problem.outputs[1];
    SK_TRY(sk_arrange(piece, NULL, &signs, NULL));
    return sk_clear(piece->stream, logarithms->address, sk_view_bytes(logarithms));
}

static sk_status run_lu_factor(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    const sk_view matrices = sk_piece_output(piece, 0, problem->m, problem->n);
    const sk_view pivots = sk_piece_output(piece, 1, sk_min(problem->m, problem->n), 1);
    factors lu;
    SK_TRY(factor(piece, &matrices, &lu));
    SK_TRY(find_zero_pivots(piece, &lu));
    lu.scaling.pivots = (void *)lu.pivots.address;
    lu.scaling.info = piece->info;
    SK_TRY(equilibrate(piece, &lu));
    SK_TRY(lu.matrices.address == matrices.address
               ? SK_OK
               : sk_arrange(piece, &lu.matrices, &matrices, NULL));
    return sk_combine(piece->stream, sk_ufunc_subtract, &lu.pivots, NULL, lu.base, &pivots);
}

static sk_status run_lu_solve(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    const sk_transposition transposition = problem->options.transposition;
    const sk_view x = sk_piece_output(piece, 0, problem->n, problem->k);
    factors lu = {.matrices = sk_transformed(problem->a, transposition)};
    SK_TRY(sk_suit_trsm(piece, &lu.matrices));
    /* In 64 bits, no index out of range can wrap into it. */
    SK_TRY(sk_piece_matrices(piece, SK_INT64, problem->n, 1, SK_BY_ROWS, &lu.pivots));
    SK_TRY(sk_copy(piece->stream, problem->extra, &lu.pivots));
    return transposition == SK_AS_IT_IS ? solve(piece, &lu, problem->b, &x)
                                        : solve_transposed(piece, &lu, &x);
}

/* ---- Descriptors ---- */

static const sk_linalg_routine solve_routine = {
    .variant = SK_SOLVE, .kernel = &lu_kernel, .plan = plan_solve, .run = run_solve};

/* The status, as for inv, is the first pivot that is zero, from 1. */
const sk_op sk_solve_op = {
    SK_PLAIN_LINALG_OP("solve", solve_routine, "numpy", "solve"),
    .inputs = 2,
    .outputs = 1,
    .operands = {"a", "b", "out"},
    .parameters = "a, b, *, out, " SK_KEYWORDS,
    .signature = "(n,n),(n,k?)->(n,k?)",
    .fault = SK_SINGULAR,
};

static const sk_linalg_routine inv_routine = {
    .variant = SK_INV, .kernel = &inverse_kernel, .plan = plan_solve, .run = run_solve};

const sk_op sk_inv_op = {
    SK_PLAIN_LINALG_OP("inv", inv_routine, "numpy", "inv"),
    .inputs = 1,
    .outputs = 1,
    .operands = {"a", "out"},
    .parameters = "a, *, out, " SK_KEYWORDS,
    .signature = "(n,n)->(n,n)",
    .fault = SK_SINGULAR,
};

static const sk_linalg_routine det_routine = {
    .variant = SK_DET, .kernel = &lu_kernel, .plan = plan_factors, .run = run_det};

const sk_op sk_det_op = {
    SK_PLAIN_LINALG_OP("det", det_routine, "numpy", "det"),
    .inputs = 1,
    .outputs = 1,
    .operands = {"a"},
    .parameters = "a, *, " SK_KEYWORDS,
    .signature = "(n,n)->()",
};

static const sk_linalg_routine slogdet_routine = {.variant = SK_SLOGDET,
                                                  .kernel = &lu_kernel,
                                                  .plan = plan_factors,
                                                  .run = run_det,
                                                  .run_empty = run_empty_slogdet};

const sk_op sk_slogdet_op = {
    SK_PLAIN_LINALG_OP("slogdet", slogdet_routine, "numpy", "slogdet"),
    .inputs = 1,
    .outputs = 2,
    .operands = {"a"},
    .parameters = "a, *, " SK_KEYWORDS,
    .signature = "(n,n)->(),()r",
    .result_type = "SlogdetResult",
};

#define LOST_MULTIPLIER "has a multiplier out of the dtype's range, which solve does not need"

static sk_status blame_multipliers(const sk_failures *failures, const char **fault)
{
    if (failures->lost > 0) {
        *fault = failures->lost == failures->count ? LOST_MULTIPLIER
                                                   : SK_SINGULAR ", or " LOST_MULTIPLIER;
    }
    return failures->lost == 0 ? SK_OK : SK_BAD_MATRIX;
}

static const sk_linalg_routine lu_factor_routine = {.variant = SK_LU_FACTOR,
                                                    .kernel = &lu_kernel,
                                                    .plan = plan_factors,
                                                    .run = run_lu_factor,
                                                    .failures_have_results = true};

/* Pivots count from 0. The status is the first that is zero, from 1, and the factors are then
 * valid; or SK_LOST_MULTIPLIER, and those multipliers are NaN. */
const sk_op sk_lu_factor_op = {
    SK_PLAIN_LINALG_OP("lu_factor", lu_factor_routine, "scipy", "lu_factor"),
    .inputs = 1,
    .outputs = 2,
    .operands = {"a"},
    .parameters = "a, overwrite_a?, check_finite?, *, " SK_KEYWORDS,
    .signature = "(m,n)->(m,n),(p)i",
    .fault = SK_SINGULAR,
    .blame = blame_multipliers,
};

static const sk_linalg_routine lu_solve_routine = {.variant = SK_LU_SOLVE,
                                                   .kernel = &sk_substitution_kernel,
                                                   .specialise = specialise_lu_solve,
                                                   .plan = sk_plan_substitution,
                                                   .run = run_lu_solve,
                                                   .why_copied = sk_why_triangle_is_copied,
                                                   .has_extra = true};

const sk_op sk_lu_solve_op = {
    SK_PLAIN_LINALG_OP("lu_solve", lu_solve_routine, "scipy", "lu_solve"),
    .inputs = 3,
    .outputs = 1,
    .operands = {"lu", "b", "piv", "out"},
    .signature = "(n,n),(n,k?),(n)i->(n,k?)",
    .fault = "has a pivot index out of range",
};
