#include "ops/linalg/large/bidiagonal.h"

#include "jit/launch.h"
#include "ops/linalg/large/steps.h"

/* More lanes for a value take fewer rounds but more work, so they pay only on an idle GPU. */
enum { SEARCH_THREADS = 256 /* for each multiprocessor */ };

static sk_large_options options_for(const sk_piece *piece, int rows)
{
    return (sk_large_options){(int)piece->problem.dtype, SK_INT32, sk_form_held(rows)};
}

static int threads_for(int rows)
{
    return (int)sk_min(sk_ceil_div(sk_ceil_div(rows, SK_FEWEST_HELD), SK_WARP) * SK_WARP,
                       SK_FORM_THREADS);
}

static sk_status allocate_each(sk_piece *piece, int64_t elements, void **memory)
{
    const size_t size = sk_dtypes[piece->problem.dtype].size;
    return sk_piece_allocate(piece, piece->problem.count * elements * size, memory);
}

static sk_status reduce(sk_piece *piece, const sk_bidiagonal_form *form)
{
    const int64_t count = piece->problem.count;
    const sk_large_options options = options_for(piece, form->rows);
    const int threads = threads_for(form->rows);
    /* By the planned piece, because the order of the sums depends on it. */
    const int64_t room =
        piece->stream->context->device->multiprocessors / piece->plan->piece_matrices;
    sk_bidiagonalize_params params = {*form, NULL, (int)sk_min(piece->plan->blocks, room)};
    if (params.blocks > 1) {
        const size_t bytes = count * (SK_MAIL_TERMS + params.blocks) * options.held *
                             SK_FORM_THREADS * sk_dtypes[piece->problem.dtype].size;
        SK_TRY(sk_piece_allocate(piece, bytes, &params.mail));
        SK_TRY(SK_DRIVER(cuMemsetD8Async((uintptr_t)params.mail, 0, bytes, piece->stream->handle)));
    }
    /* A context may have only some of the device's multiprocessors. */
    for (; params.blocks > 1; params.blocks /= 2) {
        bool fits = false;
        SK_TRY(sk_launch_together(piece->stream, &sk_bidiagonalize_family, &options,
                                  (sk_grid){count * params.blocks, threads, 0}, &params, &fits));
        if (fits) {
            return SK_OK;
        }
    }
    params.blocks = 1;
    return sk_launch(piece->stream, &sk_bidiagonalize_family, &options, count, threads, &params);
}

static sk_status find_values(sk_piece *piece, const sk_bidiagonal_form *form, const sk_view *s)
{
    const int64_t values = piece->problem.count * form->columns;
    const int64_t idle = (int64_t)SEARCH_THREADS * piece->stream->context->device->multiprocessors;
    sk_multisection_params params = {form->band, (void *)s->address, piece->problem.count,
                                     form->columns, SK_WARP};
    while (params.lanes > 1 && values * params.lanes > idle) {
        params.lanes /= params.lanes > 4 ? 2 : 4; /* two would do no better than one */
    }
    SK_TRY(sk_launch_helper(piece, &sk_multisection_family, NULL, values * params.lanes, &params));
    return sk_restore(piece, s, s, NULL);
}

sk_status sk_bidiagonalize(sk_piece *piece, sk_bidiagonal_form *form, const sk_view *s)
{
    const sk_problem *problem = &piece->problem;
    const int64_t n = sk_rows(s);
    sk_view a = sk_transformed(problem->a, problem->m < problem->n ? SK_ADJOINT : SK_AS_IT_IS);
    SK_TRY(sk_load_normalized(piece, &a, problem->options.hermitian ? SK_HERMITIAN : SK_WHOLE,
                              SK_BY_COLUMNS, &a));
    *form = (sk_bidiagonal_form){
        .q.tails = (void *)a.address, .rows = (int)sk_rows(&a), .columns = (int)n};
    void *band = NULL;
    SK_TRY(allocate_each(piece, n * n, &form->p.tails));
    SK_TRY(allocate_each(piece, 2 * n, &form->p.factors));
    SK_TRY(allocate_each(piece, 2 * n, &form->q.factors));
    SK_TRY(sk_piece_allocate(piece, problem->count * n * sizeof(sk_band_row), &band));
    form->band = band;
    SK_TRY(reduce(piece, form));
    return find_values(piece, form, s);
}

sk_status sk_bidiagonal_solve(sk_piece *piece, const sk_bidiagonal_form *form,
                              const sk_view *vectors)
{
    const sk_problem *problem = &piece->problem;
    const sk_large_options options = options_for(piece, form->rows);
    sk_bidiagonal_solve_params params = {*form, piece->magnitudes, (void *)vectors->address,
                                         (int)problem->k, problem->m < problem->n};
    return problem->k == 0
               ? SK_OK
               : sk_launch(piece->stream, &sk_bidiagonal_solve_family, &options,
                           problem->count * problem->k, threads_for(form->rows), &params);
}
