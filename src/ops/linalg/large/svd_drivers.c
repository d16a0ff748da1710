
#include "device/transfer.h"
#include "ops/array/elementwise.h"
#include "ops/linalg/large/steps.h"

static const sk_method by_gesvd = {.route = "cusolver", .name = "Xgesvd", .is_looped = true};
static const sk_method by_gesvdj = {.route = "cusolver", .name = "gesvdj", .is_looped = true};

/* The polar decomposition always runs in double precision. */
static sk_status confirm_polar(const sk_device *device, const sk_problem *problem,
                               sk_linalg_plan *plan)
{
    if (device->has_slow_doubles && sk_real_dtype(problem->dtype) == SK_FLOAT32) {
        plan->factor = &by_gesvd;
    }
    return SK_OK;
}

static const sk_method by_gesvdp = {"cusolver", "Xgesvdp", .is_looped = true,
                                    .confirm = confirm_polar};

/* QR iteration is the fastest SVD up to one order, Jacobi's method up to the next, and then the
 * polar decomposition. For each dtype: without vectors, and with them. */
static const struct {
    int64_t largest_gesvd, largest_gesvdj;
} svd_orders[SK_DTYPE_COUNT][2] = {[SK_FLOAT32] = {{64, 128}, {0, 192}},
                                   [SK_FLOAT64] = {{64, 96}, {0, 128}},
                                   [SK_COMPLEX64] = {{64, 96}, {0, 128}},
                                   [SK_COMPLEX128] = {{64, 0}, {48, 96}}};

void sk_plan_svd_driver(const sk_problem *problem, bool vectors, sk_linalg_plan *plan)
{
    const int64_t p = sk_min(problem->m, problem->n);
    plan->factor = p <= svd_orders[problem->dtype][vectors].largest_gesvd    ? &by_gesvd
                   : p <= svd_orders[problem->dtype][vectors].largest_gesvdj ? &by_gesvdj
                                                                             : &by_gesvdp;
    plan->guards = plan->factor == &by_gesvdj ? 0 : SK_FLUSHED;
}

typedef struct {
    sk_piece *piece;
    int m, n;
    sk_dtype dtype;
    cudaDataType type, real_type;
    bool vectors, full;
    sk_view s;
    sk_view u, v; /* by columns; the fast drivers need them even for no vectors */
    void *a;      /* a copy of one matrix, for a driver to destroy */
    void *vh;     /* of one matrix */
    sk_workspace fast, careful;
} job;

/* Each driver measures and reserves its workspace on first use. */

static sk_status by_jacobi(job *j, int64_t index)
{
    const sk_solver *solver = j->piece->solver;
    const cusolverEigMode_t mode = sk_eig_mode(j->vectors);
    const int size = sk_dtypes[j->dtype].size;
    void *s = sk_matrix_at(&j->s, index);
    void *u = sk_matrix_at(&j->u, index);
    void *v = sk_matrix_at(&j->v, index);
    if (!j->fast.device) {
        int length = 0;
        SK_TRY(SK_CUSOLVER(cusolverDnX_gesvdj_bufferSize(j->dtype, solver->handle, mode, !j->full,
                                                         j->m, j->n, j->a, j->m, s, u, j->m, v,
                                                         j->n, &length, solver->gesvdj)));
        j->fast.device_bytes = (size_t)length * size;
        SK_TRY(sk_piece_reserve(j->piece, &j->fast));
    }
    return SK_CUSOLVER(cusolverDnX_gesvdj(j->dtype, solver->handle, mode, !j->full, j->m, j->n,
                                          j->a, j->m, s, u, j->m, v, j->n, j->fast.device,
                                          (int)(j->fast.device_bytes / size),
                                          j->piece->info + index, solver->gesvdj));
}

/* `perturbation` is what it has added to a matrix that is nearly singular. */
static sk_status by_polar(job *j, int64_t index, double *perturbation)
{
    const sk_solver *solver = j->piece->solver;
    const cusolverEigMode_t mode = sk_eig_mode(j->vectors);
    sk_workspace *work = &j->fast;
    void *s = sk_matrix_at(&j->s, index);
    void *u = sk_matrix_at(&j->u, index);
    void *v = sk_matrix_at(&j->v, index);
    if (!work->device) {
        SK_TRY(SK_CUSOLVER(cusolverDnXgesvdp_bufferSize(
            solver->handle, solver->params, mode, !j->full, j->m, j->n, j->type, j->a, j->m,
            j->real_type, s, j->type, u, j->m, j->type, v, j->n, j->type, &work->device_bytes,
            &work->host_bytes)));
        SK_TRY(sk_piece_reserve(j->piece, work));
    }
    return SK_CUSOLVER(cusolverDnXgesvdp(
        solver->handle, solver->params, mode, !j->full, j->m, j->n, j->type, j->a, j->m,
        j->real_type, s, j->type, u, j->m, j->type, v, j->n, j->type, work->device,
        work->device_bytes, work->host, work->host_bytes, j->piece->info + index, perturbation));
}

/* This driver alone gives the adjoint of v. */
static sk_status store_adjoint(const job *j, void *v)
{
    sk_view source;
    SK_TRY(sk_view_init(&source, j->dtype, &(sk_shape){2, {j->n, j->n}}));
    sk_view target = source;
    source.address = (uintptr_t)j->vh;
    target.address = (uintptr_t)v;
    source = sk_transformed(&source, SK_ADJOINT);
    return sk_copy(j->piece->stream, &source, &target);
}

static sk_status by_iteration(job *j, int64_t index)
{
    const sk_solver *solver = j->piece->solver;
    const signed char left = (signed char)(j->full ? 'A' : j->vectors ? 'S' : 'N');
    sk_workspace *work = &j->careful;
    void *s = sk_matrix_at(&j->s, index);
    void *u = sk_matrix_at(&j->u, index);
    if (!work->device) {
        SK_TRY(sk_piece_allocate(j->piece, (size_t)j->n * j->n * sk_dtypes[j->dtype].size, &j->vh));
        SK_TRY(SK_CUSOLVER(cusolverDnXgesvd_bufferSize(
            solver->handle, solver->params, left, left, j->m, j->n, j->type, j->a, j->m,
            j->real_type, s, j->type, u, j->m, j->type, j->vh, j->n, j->type, &work->device_bytes,
            &work->host_bytes)));
        SK_TRY(sk_piece_reserve(j->piece, work));
    }
    SK_TRY(SK_CUSOLVER(cusolverDnXgesvd(
        solver->handle, solver->params, left, left, j->m, j->n, j->type, j->a, j->m, j->real_type,
        s, j->type, u, j->m, j->type, j->vh, j->n, j->type, work->device, work->device_bytes,
        work->host, work->host_bytes, j->piece->info + index)));
    return j->vectors ? store_adjoint(j, sk_matrix_at(&j->v, index)) : SK_OK;
}

/* Past a condition number of about 10^9, the polar decomposition silently loses three digits. */
static sk_status check_condition(const job *j, int64_t index, bool *is_accurate)
{
    const uintptr_t values = (uintptr_t)sk_matrix_at(&j->s, index);
    double largest = 0;
    double least = 0;
    SK_TRY(sk_download(j->piece->stream, &largest, values, sizeof largest));
    SK_TRY(sk_download(j->piece->stream, &least, values + (j->n - 1) * sizeof least, sizeof least));
    *is_accurate = largest <= 1e8 * least;
    return SK_OK;
}

static sk_status try_fast(job *j, int64_t index, bool *is_accurate)
{
    double perturbation = 0;
    int info = 0;
    SK_TRY(j->piece->plan->factor == &by_gesvdj ? by_jacobi(j, index)
                                                : by_polar(j, index, &perturbation));
    SK_TRY(sk_download(j->piece->stream, &info, (uintptr_t)(j->piece->info + index), sizeof info));
    /* The matrix is normalized, so this is within the error of any stable method. */
    const sk_problem *problem = &j->piece->problem;
    *is_accurate = info == 0 && perturbation <= j->n * sk_precision(problem);
    const bool has_digits_to_spare = j->dtype != problem->dtype;
    return *is_accurate && j->piece->plan->factor == &by_gesvdp && !has_digits_to_spare
               ? check_condition(j, index, is_accurate)
               : SK_OK;
}

static sk_status copy_matrix(const job *j, const sk_view *matrices, int64_t index)
{
    const sk_shape shape = {1, {(int64_t)j->m * j->n}};
    sk_view source;
    sk_view target;
    SK_TRY(sk_view_init(&source, matrices->dtype, &shape));
    SK_TRY(sk_view_init(&target, j->dtype, &shape));
    source.address = (uintptr_t)sk_matrix_at(matrices, index);
    target.address = (uintptr_t)j->a;
    return sk_copy(j->piece->stream, &source, &target);
}

static sk_status decompose(job *j, const sk_view *matrices, int64_t index)
{
    bool is_accurate = false;
    if (j->piece->plan->factor != &by_gesvd) {
        SK_TRY(copy_matrix(j, matrices, index));
        SK_TRY(try_fast(j, index, &is_accurate));
    }
    if (is_accurate) {
        return SK_OK;
    }
    SK_TRY(copy_matrix(j, matrices, index));
    return by_iteration(j, index);
}

/* Jacobi's roundings add up over its sweeps, to more than LAPACK allows on clustered values. One
 * step of Newton and Schulz makes the first n columns orthogonal again. */
static sk_status orthogonalize(const job *j, const sk_view *vectors)
{
    const sk_view q = sk_column_range(vectors, 0, j->n);
    sk_view copy;
    sk_view gram;
    SK_TRY(sk_load(j->piece, &q, SK_WHOLE, SK_BY_ROWS, &copy));
    SK_TRY(sk_piece_matrices(j->piece, q.dtype, j->n, j->n, SK_BY_ROWS, &gram));
    const sk_view adjoint = sk_transformed(&copy, SK_ADJOINT);
    SK_TRY(sk_multiply_into(j->piece, 1, &adjoint, &copy, 0, &gram));
    return sk_multiply_into(j->piece, -0.5, &copy, &gram, 1.5, &q);
}

sk_status sk_svd_each(sk_piece *piece, const sk_view *matrices, const sk_view *u, const sk_view *s,
                      const sk_view *vh)
{
    /* In single precision, the polar decomposition gives up at a condition number of about 10^4. */
    const sk_dtype dtype = piece->plan->factor == &by_gesvdp
                               ? sk_promote(matrices->dtype, SK_FLOAT64)
                               : matrices->dtype;
    job j = {.piece = piece,
             .m = (int)sk_rows(matrices),
             .n = (int)sk_columns(matrices),
             .dtype = dtype,
             .type = sk_cuda_type(dtype),
             .real_type = sk_cuda_type(sk_real_dtype(dtype)),
             .vectors = u,
             .full = u && sk_columns(u) > sk_columns(matrices)};
    SK_TRY(sk_piece_need_solver(piece));
    SK_TRY(sk_piece_matrices(piece, sk_real_dtype(dtype), j.n, 1, SK_BY_ROWS, &j.s));
    SK_TRY(sk_piece_matrices(piece, dtype, j.m, j.full ? j.m : j.n, SK_BY_COLUMNS, &j.u));
    SK_TRY(sk_piece_matrices(piece, dtype, j.n, j.n, SK_BY_COLUMNS, &j.v));
    SK_TRY(sk_piece_allocate(piece, (size_t)j.m * j.n * sk_dtypes[dtype].size, &j.a));
    for (int64_t i = 0; i < piece->problem.count; ++i) {
        SK_TRY(sk_piece_pace(piece, 1));
        SK_TRY(decompose(&j, matrices, i));
    }
    SK_TRY(sk_copy(piece->stream, &j.s, s));
    if (!j.vectors) {
        return SK_OK;
    }
    const sk_view adjoint = sk_transformed(&j.v, SK_ADJOINT);
    SK_TRY(sk_arrange(piece, &j.u, u, NULL));
    SK_TRY(sk_arrange(piece, &adjoint, vh, NULL));
    if (piece->plan->factor != &by_gesvdj) {
        return SK_OK;
    }
    const sk_view right = sk_transformed(vh, SK_TRANSPOSED);
    SK_TRY(orthogonalize(&j, u));
    return orthogonalize(&j, &right);
}
