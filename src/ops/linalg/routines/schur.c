/* Schur's form of general matrices, and what is found from it: see kernels/schur/schur.h. */
#include "ops/linalg/routine.h"

#include "device/transfer.h"
#include "jit/launch.h"

#include <math.h>

/* ---- Small matrices ---- */

/* In a team of less than a warp only one lane works, but its warp then needs less shared memory. */
enum { MOST_IDLE_TEAM = 2 };

static sk_demand demand(const sk_small_options *o)
{
    const int order = o->vectors ? o->n : 1;
    return (sk_demand){
        .shared_bytes =
            sk_matrix_bytes(o, o->n, o->n) + sk_matrix_bytes(o, order, order) +
            sk_vector_bytes(o, SK_SCHUR_WIDE(o->routine, o->n, o->vectors), 2 * sk_real_size(o)) +
            sk_matrix_bytes(o, o->n, o->k) +
            sk_vector_bytes(o, SK_SCHUR_INTEGERS(o->n, o->vectors), sizeof(int)),
        .words = sk_words(o, o->k ? 32 : 8),
        .has_idle_lanes = true,
        .wants_lanes = o->lanes > MOST_IDLE_TEAM};
}

static const sk_small_kernel kernel = {SK_SMALL_FAMILY("small_schur"), demand, NULL};

/* ---- Plans ---- */

static const sk_method by_blocks = {.route = "kernel", .name = "schur"};

static void plan_schur(const sk_problem *problem, sk_linalg_plan *plan)
{
    (void)problem;
    *plan = (sk_linalg_plan){.factor = &by_blocks, .copies = 2};
}

static sk_status confirm_geev(const sk_device *device, const sk_problem *problem,
                              sk_linalg_plan *plan)
{
    (void)device;
    SK_TRY(sk_library_require(SK_LIB_CUSOLVER));
    if (!SK_HAS(cusolverDnXgeev)) {
        plan_schur(problem, plan);
    }
    return SK_OK;
}

static const sk_method by_geev = {"cusolver", "Xgeev", .is_looped = true, .confirm = confirm_geev};

/* Estimated from the number of a block's barriers, and not timed. */
static const sk_contest general = {192, 2048, &by_blocks, &by_geev};

/* Xgeev's sweeps can read outside their shared memory, which costs the context, on a matrix whose
 * diagonal stays exactly zero through them, as a permutation's does. */
static void plan_eig(const sk_problem *problem, sk_linalg_plan *plan)
{
    if (problem->n <= general.order || sk_judge(&general, problem) == &by_blocks) {
        plan_schur(problem, plan);
    } else {
        *plan = (sk_linalg_plan){.factor = &by_geev, .guards = SK_SHIFTED, .piece_matrices = 1};
    }
}

/* ---- Larger matrices ---- */

/* Those that the routine lacks have no address. */
typedef struct {
    sk_view matrices, bases, values, spare, chosen;
    int *integers, *needs;
} similarity;

/* Takes the phases that `wanted` has a bit for. */
static sk_status take_phases(sk_piece *piece, const similarity *s, unsigned wanted)
{
    enum { OWN_BYTES = 1024 }; /* of the kernel's shared memory */
    const sk_problem *problem = &piece->problem;
    const int64_t n = problem->n;
    const int64_t bytes = n * (n | 1) * sk_dtypes[problem->dtype].size;
    const sk_schur_options options = {
        (int)problem->dtype, (int)problem->routine->variant, problem->options.vectors,
        bytes + OWN_BYTES <= piece->stream->context->device->shared_bytes};
    const sk_grid grid = {problem->count, (int)sk_min(sk_round_up(n, SK_WARP), SK_KERNEL_THREADS),
                          options.is_held ? (int)bytes : 0};
    const double turn_work = sk_matrix_work(problem) / (double)n;
    const int64_t brief_turns =
        (int64_t)fmin(fmax(sk_multiprocessor_work / turn_work, 1), (double)n);
    sk_schur_params p = {(void *)s->matrices.address,
                         (void *)s->bases.address,
                         (void *)s->values.address,
                         (void *)s->spare.address,
                         (void *)s->chosen.address,
                         s->integers,
                         piece->info,
                         s->needs,
                         .n = (int)n};
    for (p.phase = SK_PREPARE; p.phase <= SK_MEND; ++p.phase) {
        const bool has_turns = (p.phase > SK_PREPARE && p.phase < SK_FINISH) || p.phase > SK_JUDGE;
        for (p.first = 0; wanted >> p.phase & 1 && p.first < n; p.first = p.end) {
            p.end = (int)sk_min(p.first + (has_turns ? brief_turns : n), n);
            SK_TRY(sk_launch_paced(piece->stream, &sk_schur_family, &options, grid, &p,
                                   &p.first_block, turn_work * (has_turns ? p.end - p.first : 1)));
        }
    }
    return SK_OK;
}

static sk_status take_every_phase(sk_piece *piece, const similarity *s)
{
    const sk_problem *problem = &piece->problem;
    return take_phases(piece, s,
                       SK_SCHUR_PHASES(problem->routine->variant, problem->options.vectors));
}

static sk_status allocate_integers(sk_piece *piece, similarity *s)
{
    return sk_piece_integers(
        piece, SK_SCHUR_INTEGERS(piece->problem.n, piece->problem.options.vectors), &s->integers);
}

/* In place, in the outputs. */
static sk_status run_schur(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    similarity s = {.matrices = sk_piece_output(piece, 0, problem->n, problem->n)};
    if (problem->options.vectors) {
        s.bases = sk_piece_output(piece, 1, problem->n, problem->n);
    }
    SK_TRY(sk_arrange(piece, problem->a, &s.matrices, NULL));
    SK_TRY(problem->b ? sk_load(piece, problem->b, SK_WHOLE, SK_BY_ROWS, &s.chosen) : SK_OK);
    SK_TRY(allocate_integers(piece, &s));
    return take_every_phase(piece, &s);
}

/* Of the piece's one matrix. `vectors` also stands in for the left ones, which are not asked for.
 */
static sk_status call_geev(sk_piece *piece, const sk_view *matrices, const sk_view *values,
                           const sk_view *vectors)
{
    const int64_t n = piece->problem.n;
    const cudaDataType type = sk_cuda_type(matrices->dtype);
    const cudaDataType complex_type = sk_cuda_type(values->dtype);
    const cusolverEigMode_t left = sk_eig_mode(false);
    const cusolverEigMode_t right = sk_eig_mode(piece->problem.options.vectors);
    const sk_solver *solver = piece->solver;
    void *a = (void *)matrices->address;
    void *w = (void *)values->address;
    void *v = (void *)vectors->address;
    sk_workspace work = {0};
    SK_TRY(SK_CUSOLVER(cusolverDnXgeev_bufferSize(solver->handle, solver->params, left, right, n,
                                                  type, a, n, complex_type, w, type, v, n, type, v,
                                                  n, type, &work.device_bytes, &work.host_bytes)));
    SK_TRY(sk_piece_reserve(piece, &work));
    return SK_CUSOLVER(cusolverDnXgeev(solver->handle, solver->params, left, right, n, type, a, n,
                                       complex_type, w, type, v, n, type, v, n, type, work.device,
                                       work.device_bytes, work.host, work.host_bytes, piece->info));
}

/* We balance the matrices, before the guard's shift can drown their eigenvalues. And we normalize
 * the vectors, whose lengths from Xgeev can be off by a rounding for every few elements. */
static sk_status run_geev(sk_piece *piece, similarity *s)
{
    const sk_problem *problem = &piece->problem;
    sk_view matrices;
    sk_view vectors;
    SK_TRY(sk_piece_need_solver(piece));
    SK_TRY(take_phases(piece, s, 1 << SK_PREPARE));
    SK_TRY(sk_load_normalized(piece, &s->matrices, SK_WHOLE, SK_BY_COLUMNS, &matrices));
    SK_TRY(
        sk_piece_matrices(piece, problem->dtype, problem->n, problem->n, SK_BY_COLUMNS, &vectors));
    SK_TRY(call_geev(piece, &matrices, &s->values, &vectors));
    SK_TRY(sk_restore(piece, &s->values, &s->values, NULL));
    if (problem->options.vectors) { /* the bases are permutations */
        const sk_view product = sk_transformed(&matrices, SK_TRANSPOSED); /* by rows */
        SK_TRY(sk_multiply_into(piece, 1, &s->bases, &vectors, 0, &product));
        s->bases = product;
    }
    SK_TRY(take_phases(piece, s, 1 << SK_RECALL));
    return take_phases(piece, s, 1 << SK_FINISH);
}

static sk_status mend_spoiled_vectors(sk_piece *piece, similarity *s)
{
    const sk_problem *problem = &piece->problem;
    SK_TRY(sk_piece_integers(piece, 1, &s->needs));
    SK_TRY(sk_piece_matrices(piece, s->values.dtype, 2, problem->n, SK_BY_ROWS, &s->spare));
    SK_TRY(sk_arrange(piece, problem->a, &s->matrices, NULL));
    SK_TRY(take_phases(piece, s, 1 << SK_JUDGE | 1 << SK_REDUCE_GIVEN | 1 << SK_MEND));
    SK_TRY(sk_arrange(piece, problem->a, &s->matrices, NULL));
    if (piece->plan->factor != &by_geev) {
        return take_every_phase(piece, s);
    }
    int need = SK_NEEDS_NOTHING;
    SK_TRY(sk_download(piece->stream, &need, (uintptr_t)s->needs, sizeof need));
    return need == SK_NEEDS_RETRY ? run_geev(piece, s) : SK_OK;
}

static sk_status run_eig(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    const int64_t n = problem->n;
    const bool has_vectors = problem->options.vectors;
    similarity s = {.values = sk_piece_output(piece, 0, n, 1)};
    SK_TRY(sk_load(piece, problem->a, SK_WHOLE, SK_BY_ROWS, &s.matrices));
    SK_TRY(has_vectors ? sk_piece_matrices(piece, problem->dtype, n, n, SK_BY_ROWS, &s.bases)
                       : SK_OK);
    SK_TRY(allocate_integers(piece, &s));
    SK_TRY(piece->plan->factor == &by_geev ? run_geev(piece, &s) : take_every_phase(piece, &s));
    if (!has_vectors) {
        return SK_OK;
    }
    const sk_view output = sk_piece_output(piece, 1, n, n);
    SK_TRY(mend_spoiled_vectors(piece, &s));
    return sk_arrange(piece, &s.bases, &output,
                      &(sk_changes){.eigenvalues = (void *)s.values.address});
}

/* ---- Descriptors ---- */

#define SCHUR_ROUTINE(name, planner, runner)                                                       \
    {                                                                                              \
        .variant = (name), .iterates = true, .kernel = &kernel, .plan = (planner), .run = (runner) \
    }

static const sk_linalg_routine eig_routine = SCHUR_ROUTINE(SK_EIG, plan_eig, run_eig);
static const sk_linalg_routine schur_routine = SCHUR_ROUTINE(SK_SCHUR, plan_schur, run_schur);
static const sk_linalg_routine reorder_routine =
    SCHUR_ROUTINE(SK_REORDER_SCHUR, plan_schur, run_schur);
static const sk_linalg_routine root_routine =
    SCHUR_ROUTINE(SK_TRIANGULAR_ROOT, plan_schur, run_schur);

static const sk_linalg_options with_vectors = {.vectors = true};

const sk_op sk_eig_op = {
    SK_PLAIN_LINALG_OP("eig", eig_routine, "numpy", "eig"),
    .inputs = 1,
    .outputs = 2,
    .operands = {"a"},
    .parameters = "a, *, " SK_KEYWORDS,
    .signature = "(n,n)->(n)c,(n,n)c",
    .fault = SK_DIVERGENT,
    .defaults = &with_vectors,
    .result_type = "EigResult",
};

const sk_op sk_eigvals_op = {
    SK_PLAIN_LINALG_OP("eigvals", eig_routine, "numpy", "eig"),
    .inputs = 1,
    .outputs = 1,
    .operands = {"a"},
    .parameters = "a, *, " SK_KEYWORDS,
    .signature = "(n,n)->(n)c",
    .fault = SK_DIVERGENT,
};

/* The rest serve skcuda_c/_linalg/. This one gives the real form of a real matrix. */
const sk_op sk_schur_op = {
    SK_PLAIN_LINALG_OP("schur", schur_routine, "scipy", "schur"),
    .inputs = 1,
    .outputs = 2,
    .operands = {"a"},
    .parameters = "a, *, " SK_KEYWORDS,
    .signature = "(n,n)->(n,n),(n,n)",
    .fault = SK_DIVERGENT,
    .defaults = &with_vectors,
};

/* Takes Schur's form, and a vector that is not 0 in the rows to come first. Gives the new form and
 * its own basis. */
const sk_op sk_reorder_schur_op = {
    SK_PLAIN_LINALG_OP("_reorder_schur", reorder_routine, "scipy", "reorder_schur"),
    .inputs = 2,
    .outputs = 2,
    .operands = {"t", "chosen"},
    .parameters = "t, chosen, *, " SK_KEYWORDS,
    .signature = "(n,n),(n)->(n,n),(n,n)",
    .fault = "has eigenvalues too close to be sorted",
    .defaults = &with_vectors,
};

/* Of complex matrices that are zero under the diagonal. */
const sk_op sk_triangular_root_op = {
    SK_PLAIN_LINALG_OP("_triangular_root", root_routine, "scipy", "triangular_root"),
    .inputs = 1,
    .outputs = 1,
    .operands = {"t"},
    .parameters = "t, *, " SK_KEYWORDS,
    .signature = "(n,n)->(n,n)",
    .fault = "has no square root",
};
