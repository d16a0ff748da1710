/* What the tiles of kernels/matmul/tiles.cuh ask of a multiprocessor. Pure. */
#pragma once

#include "ops/matmul/specialised/stack.h"

static inline int sk_held(const sk_panel_plan *panel, int matrices)
{
    return panel->access == SK_BROADCAST ? 1 : matrices;
}

/* For an input: whether it stays in shared memory from one share of the stack to the next. */
static inline bool sk_is_kept(const sk_stack_plan *plan, const sk_panel_plan *panel)
{
    return plan->keeps_shared && panel->access == SK_BROADCAST;
}

/* The terms that tensor cores take at once. */
static inline int sk_fragment_depth(const sk_stack_plan *plan)
{
    return SK_FRAGMENT_LANES * (plan->result_type == SK_FLOAT16 ? 2 : 1);
}

/* Sets the runs of a step whose tile and panels are known. */
void sk_choose_runs(const sk_stack_plan *plan, sk_step_plan *step);

/* The threads that would give each tile its own. */
int sk_step_lanes(const sk_stack_plan *plan, const sk_step_plan *step);

/* For each thread, as the assembler is likely to need them. */
int sk_step_registers(const sk_stack_plan *plan, const sk_step_plan *step);

/* The work of one warp on one turn of tiles. */
typedef struct {
    double instructions;
    double arithmetic; /* in cycles of the whole multiprocessor */
    double wavefronts; /* the cycles that shared memory takes */
    double code;       /* roughly the instructions, with each loop counted once */
} sk_warp_work;

/* Unless `sees_conflicts`, it assumes that padding will keep the lanes on different banks. */
sk_warp_work sk_step_work(const sk_device *device, const sk_stack_plan *plan,
                          const sk_step_plan *step, bool sees_conflicts);
