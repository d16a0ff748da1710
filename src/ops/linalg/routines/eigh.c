/* Eigenvalues and eigenvectors of Hermitian matrices. */
#include "ops/linalg/routine.h"

/* ---- Small matrices ---- */

enum { LARGEST_LONE = 10 }; /* its code grows as the cube of the order */

static sk_demand demand(const sk_small_options *o)
{
    if (o->lanes > 1) {
        return o->lanes > SK_WARP ? sk_condensing_demand(o) : sk_jacobi_demand(o, o->n);
    }
    const int words = sk_words(o, (int64_t)o->n * o->n);
    return (sk_demand){.large_bytes = sk_matrix_bytes(o, o->n, o->n),
                       .shared_bytes = sk_vector_bytes(o, o->n, sk_real_size(o)),
                       .words = sk_widened_words(o, o->n * o->n, words + sk_words(o, 3LL * o->n)),
                       .has_long_code = true,
                       .wants_lanes = o->n > LARGEST_LONE || words > SK_LANE_WORDS};
}

static const sk_small_kernel kernel = {SK_SMALL_FAMILY("small_eigh"), demand,
                                       &sk_block_spectrum_family};

/* ---- Plans ---- */

enum {
    /* XsyevBatched takes as long as so many calls of Xsyevd, on all but small matrices. */
    SYEV_CALLS = 8,
    REAL_SYEVJ = 35, /* up to here, syevjBatched is faster on real matrices */
    SMALL_SYEV = 128 /* twice that in float32 */
};

static const sk_method by_syevj_batched = {.route = "cusolver", .name = "syevjBatched"};
static const sk_method by_syevd = {.route = "cusolver", .name = "Xsyevd", .is_looped = true};
static const sk_contest syevj = {32, 128, &by_syevj_batched, &by_syevd};

/* Before cuSOLVER 11.7.2, XsyevBatched fails at random on the lower triangle of complex64. */
static sk_status confirm_syev_batched(const sk_device *device, const sk_problem *problem,
                                      sk_linalg_plan *plan)
{
    (void)device;
    int version = 0;
    SK_TRY(sk_library_require(SK_LIB_CUSOLVER));
    const bool is_sound =
        SK_HAS(cusolverDnXsyevBatched) &&
        (problem->dtype != SK_COMPLEX64 || (!cusolverGetVersion(&version) && version >= 11702));
    plan->factor = is_sound ? plan->factor : sk_judge(&syevj, problem);
    return SK_OK;
}

static const sk_method by_syev_batched = {"cusolver", "XsyevBatched",
                                          .confirm = confirm_syev_batched};

static void plan_eigh(const sk_problem *problem, sk_linalg_plan *plan)
{
    const bool is_small = problem->n <= SMALL_SYEV * (problem->dtype == SK_FLOAT32 ? 2LL : 1);
    plan->factor = problem->n <= REAL_SYEVJ && !sk_is_complex(problem->dtype)
                       ? sk_judge(&syevj, problem)
                   : is_small || problem->count >= SYEV_CALLS ? &by_syev_batched
                                                              : &by_syevd;
    plan->guards = SK_FLUSHED | (problem->options.vectors ? SK_SHIFTED : 0);
}

/* ---- Larger matrices ---- */

/* The batched routines' workspace can be hundreds of times the matrices. */
#define MOST_WORKSPACE ((size_t)512 << 20)

/* The vectors replace the matrices. */
typedef struct {
    sk_piece *piece;
    sk_view matrices, values;
    cusolverEigMode_t mode;
    cudaDataType type, real_type;
    sk_workspace work;
} hermitian;

static sk_status measure(hermitian *h, int count)
{
    const sk_solver *solver = h->piece->solver;
    const int n = (int)h->piece->problem.n;
    const void *a = (void *)h->matrices.address;
    const void *w = (void *)h->values.address;
    int length = 0;
    if (h->piece->plan->factor == &by_syev_batched) {
        return SK_CUSOLVER(cusolverDnXsyevBatched_bufferSize(
            solver->handle, solver->params, h->mode, CUBLAS_FILL_MODE_LOWER, n, h->type, a, n,
            h->real_type, w, h->type, &h->work.device_bytes, &h->work.host_bytes, count));
    }
    if (h->piece->plan->factor == &by_syevj_batched) {
        SK_TRY(SK_CUSOLVER(cusolverDnX_syevjBatched_bufferSize(
            h->matrices.dtype, solver->handle, h->mode, CUBLAS_FILL_MODE_LOWER, n, a, n, w, &length,
            solver->syevj, count)));
        h->work.device_bytes = (size_t)length * sk_itemsize(&h->matrices);
        return SK_OK;
    }
    return SK_CUSOLVER(cusolverDnXsyevd_bufferSize(
        solver->handle, solver->params, h->mode, CUBLAS_FILL_MODE_LOWER, n, h->type, a, n,
        h->real_type, w, h->type, &h->work.device_bytes, &h->work.host_bytes));
}

static sk_status diagonalize(const hermitian *h, int first, int count)
{
    const sk_solver *solver = h->piece->solver;
    const sk_workspace *work = &h->work;
    const int n = (int)h->piece->problem.n;
    void *a = sk_matrix_at(&h->matrices, first);
    void *w = sk_matrix_at(&h->values, first);
    int *info = h->piece->info + first;
    if (h->piece->plan->factor == &by_syev_batched) {
        return SK_CUSOLVER(
            cusolverDnXsyevBatched(solver->handle, solver->params, h->mode, CUBLAS_FILL_MODE_LOWER,
                                   n, h->type, a, n, h->real_type, w, h->type, work->device,
                                   work->device_bytes, work->host, work->host_bytes, info, count));
    }
    if (h->piece->plan->factor == &by_syevj_batched) {
        return SK_CUSOLVER(cusolverDnX_syevjBatched(
            h->matrices.dtype, solver->handle, h->mode, CUBLAS_FILL_MODE_LOWER, n, a, n, w,
            work->device, (int)(work->device_bytes / sk_itemsize(&h->matrices)), info,
            solver->syevj, count));
    }
    return SK_CUSOLVER(cusolverDnXsyevd(solver->handle, solver->params, h->mode,
                                        CUBLAS_FILL_MODE_LOWER, n, h->type, a, n, h->real_type, w,
                                        h->type, work->device, work->device_bytes, work->host,
                                        work->host_bytes, info));
}

/* The matrices in one call: doubled while the workspace allows, so that no query can overflow. */
static sk_status choose_count(hermitian *h, int *count)
{
    const int64_t total = h->piece->plan->factor == &by_syevd ? 1 : h->piece->problem.count;
    *count = 1;
    SK_TRY(measure(h, *count));
    while (*count < total && h->work.device_bytes <= MOST_WORKSPACE) {
        *count = (int)sk_min(INT64_C(2) * *count, total);
        SK_TRY(measure(h, *count));
    }
    /* A smaller last call may take another algorithm, with other needs. */
    const sk_workspace usual = h->work;
    SK_TRY(total % *count ? measure(h, (int)(total % *count)) : SK_OK);
    h->work.device_bytes = sk_max((int64_t)h->work.device_bytes, (int64_t)usual.device_bytes);
    h->work.host_bytes = sk_max((int64_t)h->work.host_bytes, (int64_t)usual.host_bytes);
    return SK_OK;
}

/* XsyevBatched can leave close eigenvalues out of order. */
static sk_status store_sorted(const hermitian *h)
{
    sk_piece *piece = h->piece;
    const sk_problem *problem = &piece->problem;
    const int64_t length = problem->count * problem->n;
    int *order = NULL;
    SK_TRY(sk_piece_integers(piece, problem->n, &order));
    sk_ranking_params params = {(void *)h->values.address, order, problem->count, (int)problem->n};
    SK_TRY(sk_launch_helper(piece, &sk_ranking_family, NULL, length, &params));
    if (problem->options.vectors) {
        const sk_view vectors = sk_piece_output(piece, 1, problem->n, problem->n);
        const sk_view source = sk_transformed(&h->matrices, SK_TRANSPOSED);
        const sk_view target = sk_transformed(&vectors, SK_TRANSPOSED);
        SK_TRY(sk_arrange(piece, &source, &target, &(sk_changes){.row_order = order}));
    }
    const sk_view values = sk_piece_output(piece, 0, problem->n, 1);
    return sk_restore(piece, &h->values, &values, order);
}

static sk_status run_eigh(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    hermitian h = {
        .piece = piece,
        .matrices = sk_transformed(problem->a, problem->options.upper ? SK_ADJOINT : SK_AS_IT_IS),
        .mode = sk_eig_mode(problem->options.vectors),
        .type = sk_cuda_type(problem->dtype),
        .real_type = sk_cuda_type(sk_real_dtype(problem->dtype))};
    int count = 0;
    SK_TRY(sk_piece_need_solver(piece));
    SK_TRY(sk_load_normalized(piece, &h.matrices, SK_HERMITIAN, SK_BY_COLUMNS, &h.matrices));
    SK_TRY(sk_piece_matrices(piece, sk_real_dtype(problem->dtype), problem->n, 1, SK_BY_ROWS,
                             &h.values));
    SK_TRY(choose_count(&h, &count));
    SK_TRY(sk_piece_reserve(piece, &h.work));
    for (int first = 0; first < problem->count; first += count) {
        SK_TRY(sk_piece_pace(piece, count));
        SK_TRY(diagonalize(&h, first, (int)sk_min(count, problem->count - first)));
    }
    return store_sorted(&h);
}

/* ---- Descriptors ---- */

static void describe_careful(const sk_problem *problem, sk_careful_params *p)
{
    p->is_hermitian = true;
    p->values = sk_careful_output(problem, 0, 1, false);
    p->v = sk_careful_output(problem, 1, problem->n, false);
}

static const sk_careful_form careful = {.marked_output = 0, .describe = describe_careful};

static const sk_linalg_options with_vectors = {.vectors = true};
static const char *const triangles[] = {"L", "U", "l", "u", NULL};
static const sk_field uplo[] = {SK_FIELD_AS("UPLO", own, WORD, triangles), SK_COMMON_OPTIONS};

static sk_status check_hermitian(sk_task *task, sk_view *layouts)
{
    sk_linalg_options *options = task->options;
    options->upper = options->own % 2;
    return sk_linalg_check(task, layouts);
}

static const sk_linalg_routine eigh_routine = {.variant = SK_EIGH,
                                               .iterates = true,
                                               .kernel = &kernel,
                                               .specialise = sk_specialise_hermitian,
                                               .plan = plan_eigh,
                                               .run = run_eigh,
                                               .careful = &careful};

/* The values ascend. */
const sk_op sk_eigh_op = {
    SK_LINALG_OP("eigh", eigh_routine, "numpy", "eigh"),
    .inputs = 1,
    .outputs = 2,
    .operands = {"a"},
    .parameters = "a, UPLO?, *, " SK_KEYWORDS,
    .signature = "(n,n)->(n)r,(n,n)",
    .options = uplo,
    .check = check_hermitian,
    .fault = SK_DIVERGENT,
    .defaults = &with_vectors,
    .result_type = "EighResult",
};

const sk_op sk_eigvalsh_op = {
    SK_LINALG_OP("eigvalsh", eigh_routine, "numpy", "eigh"),
    .inputs = 1,
    .outputs = 1,
    .operands = {"a"},
    .parameters = "a, UPLO?, *, " SK_KEYWORDS,
    .signature = "(n,n)->(n)r",
    .options = uplo,
    .check = check_hermitian,
    .fault = SK_DIVERGENT,
};
