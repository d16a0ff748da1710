#include "ops/matmul/specialised/choices.h"

#include "ops/matmul/specialised/tiling.h"

/* Of a multiprocessor, on every GPU. */
enum {
    REGISTERS = 64 << 10,
    RESIDENT_THREADS = 1024,
    RESIDENT_BLOCKS = 16,
    RESERVED_BYTES = 1024 /* of shared memory, for each block */
};

enum {
    FEWEST_THREADS = 64, /* even a block with few tiles has much to copy */
    MOST_REGISTERS = 224,
    MOST_TABLE_BYTES = 32 << 10
};

/* A slice of a packed stack is no longer one run. Its lines may be shorter, or else still lie end
 * to end, which matters if they are short. */
static void cut_slice(sk_stack_plan *plan, const sk_stack_choices *choices, int index,
                      bool terms_are_lines)
{
    sk_panel_plan *panel = &plan->panels[index];
    const int size = sk_dtypes[panel->type].size;
    const int depth = plan->depth;
    panel->is_seamless = terms_are_lines && panel->access == SK_PACKED && panel->length > 1 &&
                         panel->length * size < SK_BANK_BYTES && choices->line_pads[index] == 0;
    const int steps = panel->is_seamless ? panel->length * (panel->lines | depth)
                                         : panel->length | (terms_are_lines ? 0 : depth);
    panel->move_bytes = sk_common_power_of_two((uint64_t)steps * size, panel->move_bytes);
    panel->access = panel->access == SK_PACKED ? SK_STRIDED : panel->access;
    *(terms_are_lines ? &panel->lines : &panel->length) = depth;
}

/* See skewed_run.cuh. The skew must not spoil reads of several neighbours at once. */
static bool is_better_skewed(const sk_stack_plan *plan, const sk_panel_plan *panel, int size)
{
    const int elements = panel->lines * panel->length;
    const int read_bytes = sk_common_power_of_two((uint64_t)panel->pitch * size, SK_CHUNK_BYTES);
    const bool is_sliced = plan->stages > 1 && panel < plan->panels + SK_STACK_FACTORS;
    const bool is_one_run = panel->is_long_run && !is_sliced && panel->spacing == elements &&
                            (panel->access == SK_PACKED || sk_held(panel, plan->matrices) == 1);
    return is_one_run && panel->move_bytes < SK_CHUNK_BYTES && panel->move_bytes >= read_bytes;
}

/* A move cannot span padding, nor two blocks' shares of a packed stack. */
static void pad(const sk_stack_plan *plan, sk_panel_plan *panel, int line_pad, int matrix_pad)
{
    const int matrices = plan->matrices;
    const int size = sk_dtypes[panel->type].size;
    const int elements = panel->lines * panel->length;
    panel->pitch = panel->length + line_pad;
    panel->spacing = panel->lines * panel->pitch + matrix_pad;
    const int steps = matrices * elements | (line_pad ? panel->length | line_pad : 0) |
                      (matrix_pad ? elements | matrix_pad : 0);
    panel->move_bytes = sk_common_power_of_two((uint64_t)steps * size, panel->move_bytes);
    const int bytes = sk_held(panel, matrices) * panel->spacing * size;
    panel->is_skewed = is_better_skewed(plan, panel, size);
    panel->bytes = (int)sk_round_up(bytes + panel->is_skewed * SK_CHUNK_BYTES, SK_BANK_BYTES);
}

/* Step i reads at time i, and writes just after. */
typedef struct {
    int written, last_read;
    int end; /* in shared memory; 0 until it is placed */
} lifetime;

static void place(sk_stack_plan *plan, lifetime *lives, int index)
{
    sk_panel_plan *panel = &plan->panels[index];
    lifetime *life = &lives[index];
    const int bytes = panel->bytes * (index < SK_STACK_FACTORS ? plan->stages : 1);
    for (int i = 0; i < SK_STACK_PANELS; ++i) {
        const bool coexist =
            lives[i].written < life->last_read && life->written < lives[i].last_read;
        if (coexist && panel->offset < lives[i].end &&
            plan->panels[i].offset < panel->offset + bytes) {
            panel->offset = lives[i].end;
            i = -1; /* the new place may meet a panel that the old one did not */
        }
    }
    life->end = panel->offset + bytes;
    plan->shared_bytes = (int)sk_max(plan->shared_bytes, life->end);
}

/* Those that live longest go first, so that the space that falls free is in one piece. */
static void place_panels(sk_stack_plan *plan)
{
    lifetime lives[SK_STACK_PANELS];
    for (int i = 0; i < SK_STACK_PANELS; ++i) {
        lives[i] = (lifetime){-1, -1, 0};
    }
    for (int i = 0; i < plan->step_count; ++i) {
        const sk_step_plan *step = &plan->steps[i];
        lives[step->left.panel].last_read = lives[step->right.panel].last_read = i;
        lives[step->target.panel].written = i;
    }
    if (plan->has_addend) {
        lives[plan->addend.panel].last_read = plan->step_count - 1;
    }
    for (int i = 0; i < SK_STACK_OUT; ++i) {
        lives[i].last_read =
            sk_is_kept(plan, &plan->panels[i]) ? plan->step_count : lives[i].last_read;
    }
    lives[SK_STACK_OUT].last_read = plan->step_count;
    for (int time = plan->step_count; time >= 0; --time) {
        for (int i = 0; i < SK_STACK_PANELS; ++i) {
            if (lives[i].last_read == time) {
                place(plan, lives, i);
            }
        }
    }
}

/* Of find_sources, in kernels/base/panel.cuh, and of the skews. */
static int table_bytes(const sk_stack_plan *plan)
{
    int64_t entries = 2;
    for (int i = 0; i < SK_STACK_OPERANDS; ++i) {
        const int access = plan->panels[i].access;
        entries += access == SK_STRIDED || access == SK_INTERLEAVED ? plan->matrices : 0;
    }
    return (int)sk_round_up(entries * (int64_t)sizeof(long long), SK_BANK_BYTES);
}

static void set_tiles(sk_stack_plan *plan, const sk_stack_choices *choices)
{
    int64_t lanes = 0;
    for (int i = 0; i < plan->step_count; ++i) {
        sk_step_plan *step = &plan->steps[i];
        step->on_tensor_cores = choices->tiles[i].on_tensor_cores;
        step->splits = step->on_tensor_cores ? 1 : step->splits;
        step->rows.tile = choices->tiles[i].rows;
        step->columns.tile = choices->tiles[i].columns;
        sk_choose_runs(plan, step);
        lanes = sk_max(lanes, sk_step_lanes(plan, step));
    }
    plan->threads =
        (int)sk_max(sk_round_up(sk_ceil_div(lanes, choices->block.turns), SK_WARP), FEWEST_THREADS);
}

/* 0 if not even one fits. */
static int resident_blocks(const sk_device *device, const sk_stack_plan *plan)
{
    int64_t registers = 0;
    for (int i = 0; i < plan->step_count; ++i) {
        registers = sk_max(registers, sk_round_up(sk_step_registers(plan, &plan->steps[i]), 8));
    }
    const int tables = table_bytes(plan);
    if (registers > MOST_REGISTERS || tables > MOST_TABLE_BYTES ||
        plan->threads > SK_STACK_MOST_THREADS) {
        return 0;
    }
    const int64_t warps =
        REGISTERS / SK_SCHEDULERS / SK_WARP / sk_max(registers, 1) * SK_SCHEDULERS;
    const int64_t by_threads = sk_min(warps * SK_WARP, RESIDENT_THREADS) / plan->threads;
    const int64_t by_bytes =
        (device->shared_bytes + RESERVED_BYTES) / (plan->shared_bytes + tables + RESERVED_BYTES);
    return (int)sk_min(sk_min(by_threads, by_bytes), RESIDENT_BLOCKS);
}

bool sk_stack_apply(const sk_device *device, const sk_stack_plan *problem,
                    const sk_stack_choices *choices, sk_stack_plan *plan)
{
    *plan = *problem;
    plan->matrices = choices->block.matrices;
    plan->keeps_shared = choices->block.keeps_shared;
    plan->depth = choices->block.depth;
    plan->stages = choices->block.stages;
    const sk_step_plan *first = &plan->steps[0];
    if (plan->depth < first->terms) {
        cut_slice(plan, choices, first->left.panel, first->left.turned);
        cut_slice(plan, choices, first->right.panel, !first->right.turned);
    }
    for (int i = 0; i < SK_STACK_PANELS; ++i) {
        if (plan->panels[i].lines > 0) {
            pad(plan, &plan->panels[i], choices->line_pads[i], choices->matrix_pads[i]);
        }
    }
    place_panels(plan);
    set_tiles(plan, choices);
    plan->blocks = resident_blocks(device, plan);
    return plan->blocks > 0;
}
