#include "ops/linalg/careful.h"

#include "device/transfer.h"
#include "jit/launch.h"
#include "ops/linalg/routine.h"
#include "ops/scratch.h"

#include <limits.h>
#include <math.h>

enum {
    NOISE_ROUNDINGS = 16,

    LANE_ROWS = 6,     /* at least, before a column gets more lanes */
    BLOCK_ROWS = 2048, /* from here on, a column of a slender matrix gets a whole block */
    SLENDER = 8,
    LONG_ROWS = 1 << 15,
    USUAL_STEPS = 24,                          /* for each column */
    RESIDENT_THREADS = 384,                    /* on a multiprocessor, as the registers allow */
    SHARED_BYTES = SK_MOST_SHARED_BYTES - 256, /* the kernel declares a few of its own */
    WORKSPACE_MIB = 128                        /* unless one matrix needs more */
};

/* For one block, in updates of an element. */
#define LONG_WORK 0x1p24

/* See device/pace.h: beside a fast route's, and for a real element in one step. */
enum { SLOWDOWN = 2, STEP_WORK = 64 };

sk_screening sk_screening_for(const sk_problem *problem, sk_dtype wanted)
{
    const int64_t p = sk_min(problem->m, problem->n);
    const sk_careful_form *form = problem->routine->careful;
    if (p == 0 || !form) {
        return (sk_screening){0};
    }
    const double allowed_error =
        sk_real_dtype(wanted) == SK_FLOAT32
            ? SK_SINGLE_ROUNDINGS * FLT_EPSILON
            : fmax(SK_DOUBLE_ROUNDINGS, (double)p * (double)p) * DBL_EPSILON;
    /* The fast routes sum a long column in a few runs, whose errors can all go one way. */
    const double roundings = NOISE_ROUNDINGS + (double)sk_max(problem->m, problem->n) / (double)p;
    const double noise =
        fmax(roundings * sk_precision(problem), 2 * SK_MOST_EXPOSURE * problem->options.rounding);
    return (sk_screening){sk_precision(problem) / allowed_error, form->has_cutoff ? noise : 0,
                          problem->extra ? 0 : problem->options.rcond};
}

sk_marks sk_marks_of(const sk_problem *problem)
{
    const sk_view *output = problem->outputs[problem->routine->careful->marked_output];
    return (sk_marks){(char *)output->address, sk_view_bytes(output) / problem->count};
}

static int64_t count_u_columns(const sk_problem *problem)
{
    const bool needs_u = !problem->routine->careful->u_is_optional || problem->options.vectors;
    return problem->options.full ? sk_max(problem->m, problem->n)
           : needs_u             ? sk_min(problem->m, problem->n)
                                 : 0;
}

bool sk_careful_is_long(const sk_problem *problem)
{
    const int64_t passes =
        sk_max(sk_max(sk_min(problem->m, problem->n), count_u_columns(problem)), problem->k);
    return (double)problem->m * (double)problem->n * (double)passes > LONG_WORK ||
           sk_max(problem->m, problem->n) > LONG_ROWS;
}

sk_careful_target sk_careful_output(const sk_problem *problem, int index, int64_t columns,
                                    bool is_adjoint)
{
    const sk_view *output = problem->outputs[index];
    if (!output) {
        return (sk_careful_target){0};
    }
    const int64_t size = sk_itemsize(output);
    return (sk_careful_target){(char *)output->address, sk_view_bytes(output) / problem->count,
                               is_adjoint ? size : columns * size,
                               is_adjoint ? columns * size : size, is_adjoint ? SK_CONJUGATED : 0};
}

/* All but the threads and the workspace. */
static sk_careful_options describe(const sk_problem *problem, sk_careful_params *p)
{
    *p = (sk_careful_params){.rows = (int)sk_max(problem->m, problem->n),
                             .columns = (int)sk_min(problem->m, problem->n),
                             .sides = (int)problem->k,
                             .u_columns = (int)count_u_columns(problem),
                             .is_wide = problem->m < problem->n,
                             .is_hermitian = problem->options.hermitian,
                             .rcond = problem->options.rcond,
                             .rounding = problem->options.rounding,
                             .report = problem->report};
    problem->routine->careful->describe(problem, p);
    const sk_view a =
        sk_transformed(problem->a, p->is_wide || problem->options.upper ? SK_ADJOINT : SK_AS_IT_IS);
    sk_careful_options options = {.routine = (int)problem->routine->variant};
    options.typed = sk_describe_inputs((sk_operands){&a, problem->b, problem->extra},
                                       problem->dtype, &p->inputs, p->flags);
    return options;
}

void sk_careful_compile_beside(const sk_device *device, const sk_problem *problem, sk_member fast)
{
    sk_careful_params p;
    const sk_careful_options options = describe(problem, &p);
    sk_compile_pair(device, fast, (sk_member){&sk_careful_family, &options});
}

/* The bits of a result depend on this, so it must follow from the matrix's shape alone. */
static int choose_lanes(const sk_careful_params *p)
{
    if (p->rows >= BLOCK_ROWS && p->rows / SLENDER >= p->columns) {
        return SK_CAREFUL_THREADS;
    }
    int lanes = 1;
    while (lanes < SK_WARP && 2 * lanes * LANE_ROWS <= p->rows) {
        lanes *= 2;
    }
    return lanes;
}

static void lay_out_workspace(const sk_problem *problem, sk_careful_params *p)
{
    sk_lay_out_careful(p, sk_dtypes[sk_promote(problem->dtype, SK_FLOAT64)].size);
}

static sk_status allocate(sk_stream *stream, int64_t bytes, sk_scratch *scratch)
{
    return sk_scratch_allocate(stream, SK_UINT8, &(sk_shape){1, {bytes}}, scratch);
}

/* Takes the matrices that follow the last launch's, as if all were marked: some rounds of so many.
 */
static sk_status choose_range(sk_stream *stream, const sk_problem *problem, int64_t round,
                              sk_careful_params *p)
{
    const double work = SLOWDOWN * sk_matrix_work(problem);
    const int64_t rounds =
        (int64_t)(sk_launch_work(stream->context->device) / work / (double)round);
    p->first = p->end;
    p->end = sk_min(p->first + sk_max(rounds, 1) * round, problem->count);
    const double total = work * (double)(p->end - p->first);
    return sk_is_brief(work * (double)problem->count) ? SK_OK : sk_stream_pace(stream, total);
}

/* A matrix gets a block, or part of a warp. */
static sk_status run_in_blocks(sk_stream *stream, const sk_problem *problem, sk_scratch *workspace)
{
    sk_careful_params p;
    const sk_careful_options options = describe(problem, &p);
    p.marks = sk_marks_of(problem);
    p.lanes = choose_lanes(&p);
    p.blocks = p.teams = 1;
    while (p.teams < p.columns / 2 && p.teams * p.lanes < SK_CAREFUL_THREADS) {
        p.teams *= 2;
    }
    p.matrices = (int)sk_max(SK_WARP / (p.teams * p.lanes), 1);
    lay_out_workspace(problem, &p);

    const int64_t bytes = p.matrices * p.workspace_bytes;
    sk_grid grid = {.threads = p.matrices * p.teams * p.lanes};
    grid.blocks = sk_min(sk_ceil_div(problem->count, p.matrices),
                         (int64_t)stream->context->device->multiprocessors *
                             (RESIDENT_THREADS / grid.threads));
    if (bytes <= SHARED_BYTES) {
        grid.shared_bytes = (int)bytes;
    } else {
        grid.blocks = sk_max(sk_min(grid.blocks, ((int64_t)WORKSPACE_MIB << 20) / bytes), 1);
        SK_TRY(allocate(stream, grid.blocks * bytes, workspace));
        p.workspace = (char *)workspace->view.address;
    }
    while (p.end < problem->count) {
        SK_TRY(choose_range(stream, problem, grid.blocks * p.matrices, &p));
        const int64_t share = sk_ceil_div(p.end - p.first, grid.blocks);
        p.span = (int)sk_ceil_div(share, sk_ceil_div(share, SK_CAREFUL_SPAN));
        SK_TRY(sk_launch_grid(stream, &sk_careful_family, &options, grid, &p));
    }
    return SK_OK;
}

/* A context may have only some of the device's multiprocessors. The teams must not change once a
 * matrix is begun, and do not, since what has fitted fits again. */
static sk_status launch_together(sk_stream *stream, const sk_careful_options *options,
                                 sk_careful_params *p)
{
    SK_TRY(sk_clear(stream, (uintptr_t)&p->progress->arrivals, sizeof p->progress->arrivals));
    for (; p->blocks > 1; p->blocks /= 2) {
        bool fits = false;
        p->teams = p->blocks * (SK_CAREFUL_THREADS / p->lanes);
        SK_TRY(sk_launch_together(stream, &sk_careful_family, options,
                                  (sk_grid){p->blocks, SK_CAREFUL_THREADS, 0}, p, &fits));
        if (fits) {
            return SK_OK;
        }
    }
    p->teams = SK_CAREFUL_THREADS / p->lanes;
    return sk_launch(stream, &sk_careful_family, options, 1, SK_CAREFUL_THREADS, p);
}

static int steps_in_launch(const sk_stream *stream, const sk_problem *problem,
                           const sk_careful_params *p)
{
    const double step_work = STEP_WORK * (sk_is_complex(problem->dtype) ? 2.0 : 1.0) * p->rows *
                             fmax(p->columns, SK_CAREFUL_THREADS);
    return (int)ceil(sk_launch_work(stream->context->device) / step_work);
}

static sk_status begin_next_matrix(sk_stream *stream, sk_careful_params *p)
{
    p->first = p->end++;
    return sk_clear(stream, (uintptr_t)p->progress, sizeof p->progress->place);
}

static sk_status run_to_end(sk_stream *stream, const sk_problem *problem,
                            const sk_careful_options *options, sk_careful_params *p)
{
    p->most_steps = steps_in_launch(stream, problem, p);
    SK_TRY(begin_next_matrix(stream, p));
    for (sk_careful_place place = {0}; place.phase != SK_CAREFUL_END;) {
        SK_TRY(sk_stream_pace(stream, sk_launch_work(stream->context->device)));
        SK_TRY(launch_together(stream, options, p));
        SK_TRY(sk_download(stream, &place, (uintptr_t)p->progress, sizeof place));
    }
    return SK_OK;
}

/* A graph cannot see how far a matrix has come. So each gets the launches that would usually finish
 * it, of which the last takes whatever is left. They end at once if there is nothing to do. */
static sk_status run_unseen(sk_stream *stream, const sk_problem *problem,
                            const sk_careful_options *options, sk_careful_params *p)
{
    const int steps = steps_in_launch(stream, problem, p);
    const int64_t launches = sk_ceil_div((int64_t)USUAL_STEPS * p->columns, steps);
    p->marks = sk_marks_of(problem);
    while (p->end < problem->count) {
        SK_TRY(launches > 1 ? begin_next_matrix(stream, p) : choose_range(stream, problem, 1, p));
        for (int64_t left = launches; left > 0; --left) {
            p->most_steps = launches == 1 ? 0 : left > 1 ? steps : INT_MAX / 2;
            SK_TRY(launch_together(stream, options, p));
        }
    }
    return SK_OK;
}

/* Each matrix in turn gets the whole GPU. */
static sk_status run_on_all(sk_stream *stream, const sk_problem *problem, bool is_slow,
                            sk_scratch *workspace)
{
    sk_careful_params p;
    const sk_careful_options options = describe(problem, &p);
    p.lanes = choose_lanes(&p);
    p.matrices = 1;
    p.span = SK_CAREFUL_SPAN;
    const int block_teams = SK_CAREFUL_THREADS / p.lanes;
    const int64_t wanted_teams = sk_max(sk_max(p.columns / 2, p.u_columns - p.columns), p.sides);
    p.blocks = (int)sk_min(sk_ceil_div(sk_max(wanted_teams, 1), block_teams),
                           stream->context->device->multiprocessors);
    p.teams = p.blocks * block_teams;
    lay_out_workspace(problem, &p);
    SK_TRY(allocate(stream, p.workspace_bytes + (int64_t)sizeof *p.progress, workspace));
    p.workspace = (char *)workspace->view.address;
    p.progress = (sk_careful_progress *)(p.workspace + p.workspace_bytes);
    return is_slow ? run_to_end(stream, problem, &options, &p)
                   : run_unseen(stream, problem, &options, &p);
}

sk_status sk_careful_run(sk_stream *stream, const sk_problem *problem, bool is_slow)
{
    sk_scratch workspace = {0};
    const sk_status status = is_slow || sk_careful_is_long(problem)
                                 ? run_on_all(stream, problem, is_slow, &workspace)
                                 : run_in_blocks(stream, problem, &workspace);
    sk_scratch_free(stream, &workspace);
    return status;
}
