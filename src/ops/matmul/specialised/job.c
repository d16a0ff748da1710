/* States the work as a problem for the search: all of a plan that the operands dictate. */
#include "jit/launch.h"
#include "ops/matmul/specialised/search.h"
#include "ops/matmul/specialised/stack.h"

#include <string.h>

/* A block that moves less than this is not worth having. */
enum { FEWEST_BLOCK_BYTES = 4 << 10 };

/* Shorter matrices do better in groups that are whole chunks, than skewed. */
enum { LONG_RUN_ELEMENTS = 2 << 10, LONG_RUN_BYTES = 8 << 10 };

/* Of one product, over all its splits: four warps' worth of tiles of 4 x 4. */
enum { MOST_SPLIT_SUMS = 2048 };

static bool is_present(const sk_stack_work *work, int operand)
{
    return work->operands[operand].matrix.rows > 0;
}

static bool is_shared_along(const sk_stack_work *work, int operand, int rank)
{
    bool shared = operand != SK_STACK_OUT;
    for (int i = 0; i < rank; ++i) {
        shared &= work->axes[i].strides[operand] == 0;
    }
    return shared;
}

/* An input that is shared along the first axis alone would be loaded again for each product. It
 * is loaded once if each block stays within a run of that axis, and a run is worth a block. */
static bool is_better_within_runs(const sk_stack_work *work)
{
    bool gains = false;
    int64_t bytes = 0;
    for (int i = 0; i < SK_STACK_OPERANDS && work->rank > 1; ++i) {
        const sk_stack_operand *x = &work->operands[i];
        if (!is_shared_along(work, i, 1)) {
            bytes += x->matrix.rows * x->matrix.columns * sk_dtypes[x->origin.dtype].size;
        } else if (is_present(work, i)) {
            gains |= !is_shared_along(work, i, work->rank);
        }
    }
    return gains && work->axes[0].extent >= FEWEST_BLOCK_BYTES / bytes;
}

static sk_access choose_access(const sk_stack_work *work, int operand, bool within_runs)
{
    if (is_shared_along(work, operand, within_runs ? 1 : work->rank)) {
        return SK_BROADCAST;
    }
    sk_axes batch;
    batch.rank = work->rank;
    for (int i = 0; i < work->rank; ++i) {
        batch.of[i] = (sk_axis){work->axes[i].extent, {work->axes[i].strides[operand]}};
    }
    const sk_stack_operand *x = &work->operands[operand];
    return sk_access_for_layout(x->origin.dtype, &x->matrix, &batch, SK_A);
}

/* `lines` is the operand's matrix, with its lines as rows. */
static int widest_move(const sk_stack_work *work, int operand, const sk_matrix *lines,
                       sk_access access, bool within_runs)
{
    const sk_origin *origin = &work->operands[operand].origin;
    const int size = sk_dtypes[origin->dtype].size;
    uint64_t steps = (uintptr_t)origin->data;
    if (access == SK_PACKED) {
        steps |= within_runs ? work->axes[0].extent * lines->rows * lines->columns * size : 0;
    } else if (lines->column_stride == size) {
        steps |= lines->columns * size | (lines->rows > 1 ? lines->row_stride : 0);
        for (int i = 0; i < work->rank; ++i) {
            steps |= work->axes[i].strides[operand];
        }
    } else {
        return origin->alignment;
    }
    return sk_common_power_of_two(steps, SK_CHUNK_BYTES);
}

static bool is_long_run(const sk_matrix *lines, int size)
{
    return lines->column_stride == size && lines->row_stride == lines->columns * size &&
           lines->rows * lines->columns >= sk_max(LONG_RUN_ELEMENTS, LONG_RUN_BYTES / size);
}

static bool are_same_operand(const sk_stack_job *job, int first, int second)
{
    const sk_stack_params *p = &job->params;
    bool same =
        p->data[first] && p->data[first] == p->data[second] &&
        p->row_strides[first] == p->row_strides[second] &&
        p->column_strides[first] == p->column_strides[second] &&
        memcmp(&job->plan.panels[first], &job->plan.panels[second], sizeof(sk_panel_plan)) == 0;
    for (int i = 0; i < p->rank; ++i) {
        same &= p->axes[i].strides[first] == p->axes[i].strides[second];
    }
    return same;
}

static sk_panel_use add_operand(const sk_stack_work *work, int operand, sk_stack_job *job)
{
    const sk_stack_operand *x = &work->operands[operand];
    const sk_matrix lines = sk_matrix_by_lines(&x->matrix);
    const sk_access access = choose_access(work, operand, job->plan.within_runs);
    job->params.data[operand] = x->origin.data;
    job->params.row_strides[operand] = lines.row_stride;
    job->params.column_strides[operand] = lines.column_stride;
    job->plan.panels[operand] = (sk_panel_plan){
        .type = (int)x->origin.dtype,
        .lines = (int)lines.rows,
        .length = (int)lines.columns,
        .access = (int)access,
        .move_bytes = widest_move(work, operand, &lines, access, job->plan.within_runs),
        .is_long_run =
            access != SK_INTERLEAVED && is_long_run(&lines, sk_dtypes[x->origin.dtype].size)};

    /* The two factors of a single product keep their own panels, which may hold slices. */
    sk_panel_use use = {operand, sk_matrix_is_transposed(&x->matrix), x->origin.flags};
    for (int i = 0; i < operand && operand != SK_STACK_OUT && work->step_count > 1; ++i) {
        if (are_same_operand(job, i, operand)) {
            job->plan.panels[operand] = (sk_panel_plan){0};
            use.panel = i;
            break;
        }
    }
    return use;
}

static sk_panel_use add_partial_product(sk_stack_plan *plan, int step)
{
    const sk_step_plan *s = &plan->steps[step];
    const bool is_shared = plan->panels[s->left.panel].access == SK_BROADCAST &&
                           plan->panels[s->right.panel].access == SK_BROADCAST;
    plan->panels[SK_STACK_OPERANDS + step] =
        (sk_panel_plan){.type = plan->result_type,
                        .lines = s->rows.extent,
                        .length = s->columns.extent,
                        .access = is_shared ? SK_BROADCAST : SK_PACKED,
                        .move_bytes = SK_CHUNK_BYTES};
    return (sk_panel_use){SK_STACK_OPERANDS + step, 0, 0};
}

/* A small result has too few tiles for the threads that its long factors need. This fixes the order
 * of the sums, so it follows from the shape and is not left to the search. */
static int splits_of(const sk_step_plan *step)
{
    int splits = step->terms > SK_STACK_LONGEST_SIDE ? SK_WARP : 1;
    while (splits > 1 && splits * step->rows.extent * step->columns.extent > MOST_SPLIT_SUMS) {
        splits /= 2;
    }
    return splits;
}

static void add_steps(const sk_stack_work *work, sk_panel_use *uses, sk_stack_plan *plan)
{
    for (int i = 0; i < work->step_count; ++i) {
        sk_step_plan *step = &plan->steps[i];
        step->left = uses[work->steps[i].left];
        step->right = uses[work->steps[i].right];
        const sk_panel_plan *left = &plan->panels[step->left.panel];
        const sk_panel_plan *right = &plan->panels[step->right.panel];
        step->rows.extent = step->left.turned ? left->length : left->lines;
        step->terms = step->left.turned ? left->lines : left->length;
        step->columns.extent = step->right.turned ? right->lines : right->length;
        step->splits = splits_of(step);
        step->target = i + 1 < work->step_count ? add_partial_product(plan, i) : uses[SK_STACK_OUT];
        uses[work->steps[i].left] = step->target;
    }
}

bool sk_stack_cuts_sectors(const sk_stack_work *work)
{
    const sk_stack_operand *out = &work->operands[SK_STACK_OUT];
    const sk_matrix lines = sk_matrix_by_lines(&out->matrix);
    const uint64_t starts =
        (uintptr_t)out->origin.data | lines.column_stride | (lines.rows > 1 ? lines.row_stride : 0);
    return starts % SK_SECTOR_BYTES && choose_access(work, SK_STACK_OUT, false) == SK_INTERLEAVED;
}

/* The largest power of two in a run, so that few lengths of run need kernels of their own. */
static int most_matrices(const sk_stack_work *work, bool within_runs)
{
    int most = SK_STACK_MOST_MATRICES;
    while (within_runs && most > work->axes[0].extent) {
        most /= 2;
    }
    return most;
}

/* Tiles, slices and padding leave each sum in its order. Only tensor cores round in another way. */
static bool search_like(const sk_device *device, sk_stack_terms terms, const sk_stack_plan *whole,
                        sk_stack_plan *plan)
{
    sk_stack_plan bound = *plan;
    const bool exists = sk_stack_search(device, terms, plan);
    for (int i = 0; i < whole->step_count; ++i) {
        bound.steps[i].on_tensor_cores = whole->steps[i].on_tensor_cores;
        terms.keeps_units |= plan->steps[i].on_tensor_cores != whole->steps[i].on_tensor_cores;
    }
    if (exists && terms.keeps_units && sk_stack_search(device, terms, &bound)) {
        *plan = bound;
    }
    return exists;
}

bool sk_stack_make_job(const sk_device *device, const sk_stack_work *work, sk_stack_job *job)
{
    const bool within_runs = work->halvings > 0 || is_better_within_runs(work);
    job->plan = (sk_stack_plan){.result_type = (int)work->dtype,
                                .has_alpha = work->scaling.has_alpha,
                                .has_beta = work->scaling.has_beta,
                                .within_runs = within_runs,
                                .parts = 1 << work->halvings,
                                .step_count = work->step_count,
                                .matrices = most_matrices(work, within_runs)};
    job->params = (sk_stack_params){
        .alpha = work->scaling.alpha, .beta = work->scaling.beta, .count = 1, .rank = work->rank};
    for (int i = 0; i < work->rank; ++i) {
        job->params.axes[i] = work->axes[i];
        job->params.count *= work->axes[i].extent;
    }
    sk_panel_use uses[SK_STACK_OPERANDS] = {0};
    for (int i = 0; i < SK_STACK_OPERANDS; ++i) {
        if (is_present(work, i)) {
            uses[i] = add_operand(work, i, job);
        }
    }
    job->plan.has_addend = is_present(work, SK_STACK_ADDEND);
    job->plan.addend = uses[SK_STACK_ADDEND];
    add_steps(work, uses, &job->plan);
    const sk_stack_terms terms = {sk_stack_cuts_sectors(work), false};
    return work->whole ? search_like(device, terms, work->whole, &job->plan)
                       : sk_stack_search(device, terms, &job->plan);
}

static double work_of_share(const sk_stack_plan *plan)
{
    double terms = 0;
    for (const sk_step_plan *step = plan->steps; step < plan->steps + plan->step_count; ++step) {
        terms += (double)step->rows.extent * step->columns.extent * step->terms;
    }
    return terms * plan->matrices * (sk_is_complex(plan->result_type) ? 4 : 1);
}

sk_status sk_stack_run(sk_stream *stream, const sk_stack_job *job)
{
    const sk_stack_plan *plan = &job->plan;
    const int64_t run = plan->within_runs ? job->params.axes[0].extent : job->params.count;
    const int64_t shares = job->params.count / run * sk_ceil_div(run, plan->matrices);
    sk_stack_params params = job->params;
    params.shares = (int)shares;
    const int resident = stream->context->device->multiprocessors * plan->blocks;
    params.blocks = (int)sk_min(shares, resident);
    const double work = work_of_share(plan);
    /* Too many shares are refused by the launch. */
    const bool is_whole = sk_is_brief((double)shares * work) || shares > INT32_MAX;
    const int64_t most =
        is_whole ? shares : sk_round_up(sk_launch_blocks(stream->context->device, work), resident);
    for (int64_t first = 0; first < shares; first += most) {
        sk_grid grid = {sk_min(shares - first, most), plan->threads, plan->shared_bytes};
        params.first_share = (unsigned)first;
        params.end_share = (unsigned)(first + grid.blocks);
        SK_TRY(is_whole ? SK_OK : sk_stream_pace(stream, (double)grid.blocks * work));
        if (plan->keeps_shared && shares <= INT32_MAX) {
            grid.blocks = sk_min(grid.blocks, params.blocks);
        }
        SK_TRY(sk_launch_grid(stream, &sk_stack_family, plan, grid, &params));
    }
    return SK_OK;
}
