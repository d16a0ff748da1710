#include "ops/linalg/small.h"

#include "jit/launch.h"
#include "ops/linalg/routine.h"
#include "ops/panel.h"
#include "ops/scratch.h"

_Static_assert((int)SK_SMALL_OUTPUTS == (int)SK_LINALG_OUTPUTS, "each output has its address");

/* The most elements in each input and each output. */
enum { SMALL_ELEMENTS = 32 * 32, MEDIUM_ELEMENTS = 64 * 64, BLOCK_ELEMENTS = 128 * 128 };

enum { WORKSPACE_BYTES = 256 << 20 };

static bool has_at_most(int64_t elements, int64_t rows, int64_t columns)
{
    return rows <= SMALL_ELEMENTS && columns <= SMALL_ELEMENTS && rows * columns <= elements;
}

static bool operands_have_at_most(int64_t elements, const sk_problem *problem)
{
    bool fits = has_at_most(elements, problem->m, problem->n) &&
                has_at_most(elements, sk_max(problem->m, problem->n), problem->k);
    for (int i = 0; i < SK_LINALG_OUTPUTS; ++i) {
        const sk_view *output = problem->outputs[i];
        if (output && output->shape.ndim == problem->batch.ndim + 2) {
            fits &= has_at_most(elements, sk_rows(output), sk_columns(output));
        }
    }
    return fits;
}

/* Sets the options that do not depend on where the inputs lie. */
static sk_fit shape_kernel(const sk_problem *problem, int shared_bytes, sk_small_options *options)
{
    if (!problem->routine->kernel || !operands_have_at_most(BLOCK_ELEMENTS, problem)) {
        return SK_FITS_NO_KERNEL;
    }
    *options = (sk_small_options){.result_type = (int)problem->dtype,
                                  .routine = (int)problem->routine->variant,
                                  .m = (int)problem->m,
                                  .n = (int)problem->n,
                                  .k = (int)problem->k,
                                  .has_extra = problem->extra != NULL,
                                  .unit_diagonal = problem->options.unit_diagonal,
                                  .vectors = problem->options.vectors,
                                  .full = problem->options.full && problem->m != problem->n,
                                  .raw = problem->options.raw,
                                  .hermitian = problem->options.hermitian};
    const sk_fit size = operands_have_at_most(SMALL_ELEMENTS, problem)    ? SK_FITS_SMALL
                        : operands_have_at_most(MEDIUM_ELEMENTS, problem) ? SK_FITS_MEDIUM
                                                                          : SK_FITS_BLOCK;
    return sk_small_shape(problem->routine->kernel, options, size, shared_bytes);
}

sk_fit sk_small_fit(const sk_problem *problem)
{
    sk_small_options options;
    return shape_kernel(problem, SK_MOST_SHARED_BYTES, &options);
}

#define SET_INPUT_OPTIONS(name, operand)                                                           \
    (o->name##_access =                                                                            \
         views[operand]                                                                            \
             ? (int)sk_choose_access(&origins[operand], &matrices[operand], &batch, operand)       \
             : SK_PACKED,                                                                          \
     o->name##_transposed =                                                                        \
         matrices[operand].columns > 1 && sk_matrix_is_transposed(&matrices[operand]),             \
     o->name##_flags = origins[operand].flags)

const sk_family *sk_small_make_plan(const sk_problem *problem, int shared_bytes,
                                    sk_small_options *o, sk_small_params *params)
{
    const sk_linalg_routine *routine = problem->routine;
    const sk_fit fit = shape_kernel(problem, shared_bytes, o);
    const sk_view a = sk_transformed(
        problem->a, routine->specialise ? routine->specialise(problem, o) : SK_AS_IT_IS);

    sk_operands views = {&a, problem->b, problem->extra};
    sk_origin origins[SK_OPERANDS];
    sk_matrix matrices[SK_OPERANDS];
    sk_describe_views(views, problem->dtype, origins, matrices);
    const sk_axes batch = sk_stack_of(views);

    o->typed = sk_typed_options_of(origins, problem->dtype);
    SET_INPUT_OPTIONS(a, SK_A);
    SET_INPUT_OPTIONS(b, SK_B);
    SET_INPUT_OPTIONS(extra, SK_EXTRA);

    *params = (sk_small_params){.screening = problem->screening,
                                .report = problem->report,
                                .number = problem->options.number};
    sk_stack_operands_init(&params->inputs, origins, matrices, &batch);
    for (int i = 0; i < SK_SMALL_OUTPUTS; ++i) {
        params->outputs[i] = problem->outputs[i] ? (char *)problem->outputs[i]->address : NULL;
    }
    return fit == SK_FITS_BLOCK ? routine->kernel->block_family : &routine->kernel->family;
}

/* Of one launch, to those whose workspace there is room for: whole waves of blocks, if any. */
static sk_status limit_blocks(sk_device *device, const sk_small_options *options, int64_t *most)
{
    int64_t room = 0;
    SK_TRY(sk_pool_room(device, &room));
    const int64_t blocks = sk_max(sk_min(WORKSPACE_BYTES, room / 2) / options->large_bytes, 1);
    const int64_t wave = (int64_t)device->multiprocessors * options->blocks;
    *most = sk_min(*most, blocks > wave ? blocks / wave * wave : blocks);
    return SK_OK;
}

static sk_status launch(sk_stream *stream, const sk_problem *problem, sk_scratch *workspace)
{
    const sk_device *device = stream->context->device;
    sk_small_options options;
    sk_small_params params;
    const sk_family *family = sk_small_make_plan(problem, device->shared_bytes, &options, &params);
    if (sk_is_screened(problem)) {
        sk_careful_compile_beside(device, problem, (sk_member){family, &options});
    }
    const double work = options.matrices * sk_matrix_work(problem);
    int64_t left = sk_ceil_div(problem->count, options.matrices);
    const bool is_brief = sk_is_brief((double)left * work);
    int64_t most = is_brief ? left : sk_min(left, sk_launch_blocks(device, work));
    if (options.large_bytes > options.dynamic_bytes) {
        SK_TRY(limit_blocks(stream->context->device, &options, &most));
        SK_TRY(sk_scratch_allocate(stream, SK_UINT8, &(sk_shape){2, {most, options.large_bytes}},
                                   workspace));
        params.workspace = (char *)workspace->view.address;
    }
    for (; left > 0; left -= most, params.first += most * options.matrices) {
        const sk_grid grid = {sk_min(left, most), options.matrices * options.lanes,
                              options.dynamic_bytes};
        SK_TRY(is_brief ? SK_OK : sk_stream_pace(stream, (double)grid.blocks * work));
        SK_TRY(sk_launch_grid(stream, family, &options, grid, &params));
    }
    return SK_OK;
}

sk_status sk_small_run(sk_stream *stream, const sk_problem *problem)
{
    sk_scratch workspace = {0};
    const sk_status status = launch(stream, problem, &workspace);
    sk_scratch_free(stream, &workspace);
    return status;
}
