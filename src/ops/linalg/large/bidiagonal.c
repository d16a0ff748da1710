#include "ops/linalg/large/bidiagonal.h"

#include "jit/launch.h"
#include "ops/linalg/large/steps.h"

/* More lanes for a value take fewer rounds but more work, so they pay only on an idle GPU. */
enum { SEARCH_THREADS = 256 /* for each multiprocessor */ };

/* See device/pace.h: for a thread and a row of the band, and for an element of a reflector. */
enum { SEARCH_WORK = 512, REFLECTION_WORK = 8 };

/* With more sides than this, the SVD's products repay its cost over the bidiagonal form. */
enum { FORM_SIDES = 4096 };

const sk_method sk_by_bidiagonal_form = {.route = "kernel", .name = "bidiagonal"};

int sk_form_held(int64_t rows)
{
    int held = SK_FEWEST_HELD;
    while ((int64_t)held * SK_FORM_THREADS < rows) {
        held *= 2;
    }
    return held;
}

bool sk_plan_bidiagonal_form(const sk_problem *problem, sk_linalg_plan *plan)
{
    const int size = sk_dtypes[problem->dtype].size;
    const int64_t rows = sk_max(problem->m, problem->n);
    if (problem->k > FORM_SIDES || rows > SK_FORM_ROWS || rows * size > SK_FORM_COLUMN_BYTES) {
        return false;
    }
    const int held = sk_form_held(rows);
    const int64_t tiles = sk_ceil_div(sk_min(problem->m, problem->n), SK_FORM_WIDTH(size, held));
    plan->factor = &sk_by_bidiagonal_form;
    plan->blocks = (int)sk_max(sk_min(tiles, SK_FORM_BLOCKS / sk_choose_piece(problem, plan)), 1);
    return true;
}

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

/* A context may have only some of the device's multiprocessors. The order of the sums depends on
 * the blocks, so only the first launch may try fewer. */
static sk_status launch_steps(sk_piece *piece, sk_bidiagonalize_params *p)
{
    const int64_t count = piece->problem.count;
    const sk_large_options options = options_for(piece, p->form.rows);
    const int threads = threads_for(p->form.rows);
    for (; p->blocks > 1; p->blocks /= 2) {
        bool fits = false;
        SK_TRY(sk_launch_together(piece->stream, &sk_bidiagonalize_family, &options,
                                  (sk_grid){count * p->blocks, threads, 0}, p, &fits));
        if (fits) {
            return SK_OK;
        }
        if (p->first_step >= 0) {
            return SK_FAIL(SK_CUDA_FAILED, "the blocks of a reduction no longer fit the device");
        }
    }
    return sk_launch(piece->stream, &sk_bidiagonalize_family, &options, count, threads, p);
}

/* Takes the steps that follow the last launch's. Each reads and writes what is left of a matrix. */
static double choose_steps(const sk_piece *piece, sk_bidiagonalize_params *p)
{
    const double most = sk_launch_work(piece->stream->context->device);
    const double bytes = 2 * (double)piece->problem.count * sk_dtypes[piece->problem.dtype].size;
    double work = 0;
    p->first_step = p->end_step;
    for (; p->end_step < p->form.columns && work < most; ++p->end_step) {
        work += bytes * (p->form.rows - p->end_step) * (p->form.columns - p->end_step);
    }
    return work;
}

static sk_status reduce(sk_piece *piece, const sk_bidiagonal_form *form)
{
    const int64_t line = (int64_t)sk_form_held(form->rows) * SK_FORM_THREADS;
    /* By the planned piece, because the order of the sums depends on it. */
    const int64_t room =
        piece->stream->context->device->multiprocessors / piece->plan->piece_matrices;
    sk_bidiagonalize_params p = {*form, .blocks = (int)sk_max(sk_min(piece->plan->blocks, room), 1),
                                 .end_step = -1};
    if (p.blocks > 1) {
        const size_t bytes = piece->problem.count * (SK_MAIL_TERMS + p.blocks) * line *
                             sk_dtypes[piece->problem.dtype].size;
        SK_TRY(sk_piece_allocate(piece, bytes, &p.mail));
        SK_TRY(sk_clear(piece->stream, (uintptr_t)p.mail, bytes));
    }
    while (p.end_step < form->columns) {
        SK_TRY(sk_stream_pace(piece->stream, choose_steps(piece, &p)));
        if (!p.carried && p.end_step < form->columns) {
            SK_TRY(allocate_each(piece, line * SK_CARRIED_LINES * p.blocks, &p.carried));
        }
        SK_TRY(launch_steps(piece, &p));
    }
    return SK_OK;
}

static sk_status find_values(sk_piece *piece, const sk_bidiagonal_form *form, const sk_view *s)
{
    const int64_t values = piece->problem.count * form->columns;
    const int64_t idle = (int64_t)SEARCH_THREADS * piece->stream->context->device->multiprocessors;
    sk_multisection_params params = {form->band, (void *)s->address, piece->problem.count,
                                     form->columns, .lanes = SK_WARP};
    while (params.lanes > 1 && values * params.lanes > idle) {
        params.lanes /= params.lanes > 4 ? 2 : 4; /* two would do no better than one */
    }
    const sk_large_options options = {(int)piece->problem.dtype, SK_INT32, 0};
    const sk_grid grid = {sk_ceil_div(values * params.lanes, SK_KERNEL_THREADS), SK_KERNEL_THREADS,
                          0};
    SK_TRY(sk_launch_in_ranges(piece->stream, &sk_multisection_family, &options, grid, &params,
                               &params.first_block,
                               (double)grid.threads * form->columns * SEARCH_WORK));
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
    SK_TRY(allocate_each(piece, n * n, &form->p.tails));
    SK_TRY(allocate_each(piece, 2 * n, &form->p.factors));
    SK_TRY(allocate_each(piece, 2 * n, &form->q.factors));
    SK_TRY(sk_piece_allocate(piece, problem->count * n * 2 * sk_itemsize(s), &form->band));
    SK_TRY(reduce(piece, form));
    return find_values(piece, form, s);
}

sk_status sk_bidiagonal_solve(sk_piece *piece, const sk_bidiagonal_form *form,
                              const sk_view *vectors)
{
    const sk_problem *problem = &piece->problem;
    const sk_large_options options = options_for(piece, form->rows);
    sk_bidiagonal_solve_params params = {*form, piece->magnitudes, (void *)vectors->address,
                                         (int)problem->k, .is_wide = problem->m < problem->n};
    const sk_grid grid = {problem->count * problem->k, threads_for(form->rows), 0};
    const double work = (double)form->rows * form->columns * REFLECTION_WORK *
                        (sk_is_complex(problem->dtype) ? 2 : 1);
    return problem->k == 0
               ? SK_OK
               : sk_launch_in_ranges(piece->stream, &sk_bidiagonal_solve_family, &options, grid,
                                     &params, &params.first_block, work);
}
