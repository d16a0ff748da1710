/* The choices are improved a few at a time: each step's tile together with the block, then the
 * padding, then the block and the padding once more. */
#include "ops/matmul/specialised/search.h"

#include "ops/matmul/specialised/choices.h"
#include "ops/matmul/specialised/estimate.h"
#include "ops/matmul/specialised/stack.h"
#include "ops/matmul/specialised/tiling.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_TILE = 12,
    MOST_SUMS = 72, /* of a thread; more are slow to compile */
    MOST_TURNS = 8,
    SUMS_IN_TURNS = 16, /* a thread takes several tiles only up to this many sums */
    THINNEST_SLICE = 8,
    THICKEST_SLICE = 32,
    THICKEST_LONG_SLICE = 1024, /* of more terms than the longest side, whose factors are narrow */
    MOST_STAGES = 3
};

typedef struct {
    const sk_device *device;
    const sk_stack_plan *problem;
    bool cuts_sectors, sees_conflicts;
    sk_stack_choices best;
    double cycles;
} search;

/* False if the block is too large. */
static bool consider(search *s, const sk_stack_choices *choices)
{
    sk_stack_plan plan;
    if (!sk_stack_apply(s->device, s->problem, choices, &plan)) {
        return false;
    }
    const double cycles = sk_stack_estimate(s->device, &plan, s->cuts_sectors, s->sees_conflicts);
    if (cycles < s->cycles) {
        s->best = *choices;
        s->cycles = cycles;
    }
    return true;
}

/* 1, 2, 3, 4, 6, 8, 12... */
static int next_count(int count)
{
    return count == 1 ? 2 : count % 3 == 0 ? count / 3 * 4 : count / 2 * 3;
}

static void try_matrices(search *s, sk_stack_choices choices)
{
    choices.block.matrices = 1;
    while (choices.block.matrices <= s->problem->matrices && consider(s, &choices)) {
        choices.block.matrices = next_count(choices.block.matrices);
    }
}

static bool can_keep_shared(const sk_stack_plan *problem)
{
    bool has_shared = false;
    for (int i = 0; i < SK_STACK_OUT; ++i) {
        has_shared |= problem->panels[i].access == SK_BROADCAST;
    }
    return has_shared && !problem->within_runs;
}

static void try_blocks(search *s, sk_stack_choices choices)
{
    const sk_stack_plan *problem = s->problem;
    const int terms = problem->steps[0].terms;
    const sk_tile_choice *tile = &choices.tiles[0];
    const int most_turns = (int)sk_min(SUMS_IN_TURNS / (tile->rows * tile->columns), MOST_TURNS);
    choices.block = (sk_block_choice){.turns = 1, .depth = terms, .stages = 1};
    do {
        for (int keeps = 0; keeps <= can_keep_shared(problem); ++keeps) {
            choices.block.keeps_shared = keeps;
            try_matrices(s, choices);
        }
        choices.block.turns *= 2;
    } while (choices.block.turns <= most_turns && !tile->on_tensor_cores);

    /* Thin slices leave room for more matrices, which lengthens an interleaved `out`'s runs. */
    const bool is_interleaved = problem->panels[SK_STACK_OUT].access == SK_INTERLEAVED;
    /* Slices end where a warp's terms do, or they would change the order of the sums. */
    const int at_once =
        tile->on_tensor_cores ? sk_fragment_depth(problem) : problem->steps[0].splits;
    const int thickest = terms > SK_STACK_LONGEST_SIDE ? THICKEST_LONG_SLICE : THICKEST_SLICE;
    for (int depth = (int)sk_max(THINNEST_SLICE >> is_interleaved, at_once);
         depth <= thickest && problem->step_count == 1; depth *= 2) {
        for (int stages = 2; stages <= MOST_STAGES && stages * depth < terms; ++stages) {
            choices.block = (sk_block_choice){.turns = 1, .depth = depth, .stages = stages};
            try_matrices(s, choices);
        }
    }
}

/* Whether no shorter tile covers the extent in as few; or this one can be read in chunks. */
static bool is_snug(int tile, int extent)
{
    const int64_t tiles = sk_ceil_div(extent, tile);
    return tile == sk_ceil_div(extent, tiles) || (tile % 4 == 0 && (tile - 4) * tiles < extent);
}

static void try_thread_tiles(search *s, int index)
{
    const sk_step_plan *step = &s->problem->steps[index];
    sk_stack_choices choices = s->best;
    for (int rows = 1; rows <= LONGEST_TILE; ++rows) {
        for (int columns = 1; columns <= LONGEST_TILE && rows * columns <= MOST_SUMS; ++columns) {
            if (is_snug(rows, step->rows.extent) && is_snug(columns, step->columns.extent)) {
                choices.tiles[index] = (sk_tile_choice){rows, columns, false};
                try_blocks(s, choices);
            }
        }
    }
}

static void try_warp_tiles(search *s, int index)
{
    sk_stack_choices choices = s->best;
    const int at_once = sk_is_complex(s->problem->result_type) ? 1 : 2;
    for (int rows = at_once; rows <= LONGEST_TILE; rows += at_once) {
        for (int columns = 1; columns <= LONGEST_TILE; ++columns) {
            choices.tiles[index] = (sk_tile_choice){rows, columns, true};
            try_blocks(s, choices);
        }
    }
}

/* Whether a pad after so many elements would make the moves of a packed panel narrower. */
static bool narrows(const sk_panel_plan *panel, int elements, int pad)
{
    return panel->access == SK_PACKED && pad > 0 &&
           (elements | pad) * sk_dtypes[panel->type].size % panel->move_bytes;
}

static void try_pads(search *s, int index, bool between_lines)
{
    const sk_panel_plan *panel = &s->problem->panels[index];
    const int size = sk_dtypes[panel->type].size;
    const int elements = panel->length * (between_lines ? 1 : panel->lines);
    /* Each element of an addend is read once, so its bank conflicts cost less than narrow moves. */
    const bool is_addend = index == SK_STACK_ADDEND;
    sk_stack_choices choices = s->best;
    int *pad = &(between_lines ? choices.line_pads : choices.matrix_pads)[index];
    for (int bytes = 0; bytes < SK_BANK_BYTES; bytes += (int)sk_max(size, bytes < 32 ? 4 : 16)) {
        *pad = bytes / size;
        if (!is_addend || !narrows(panel, elements, *pad)) {
            consider(s, &choices);
        }
    }
}

static void pad_panels(search *s)
{
    sk_stack_plan plan;
    sk_stack_apply(s->device, s->problem, &s->best, &plan);
    for (int i = 0; i < SK_STACK_PANELS; ++i) {
        const sk_panel_plan *panel = &s->problem->panels[i];
        /* A thread's wider reads never make up for the narrow moves. */
        if (plan.panels[i].is_skewed && !plan.steps[0].on_tensor_cores) {
            continue;
        }
        if (panel->lines > 1) {
            try_pads(s, i, true);
        }
        if (panel->lines > 0 && sk_held(panel, s->best.block.matrices) > 1) {
            try_pads(s, i, false);
        }
    }
}

/* Short of half precision, threads in splits keep up with memory, and their sums err less. */
static bool may_use_tensor_cores(const search *s, int index)
{
    const sk_dtype dtype = s->problem->result_type;
    return sk_stack_has_tensor_cores(s->device, dtype) &&
           (dtype == SK_FLOAT16 || s->problem->steps[index].splits == 1);
}

static bool solve(const sk_device *device, sk_stack_terms terms, const sk_stack_plan *problem,
                  sk_stack_plan *plan)
{
    search s = {.device = device,
                .problem = problem,
                .cuts_sectors = terms.cuts_sectors,
                .cycles = INFINITY};
    for (int i = 0; i < problem->step_count; ++i) {
        const sk_step_plan *step = &problem->steps[i];
        s.best.tiles[i] = (sk_tile_choice){(int)sk_min(step->rows.extent, 4),
                                           (int)sk_min(step->columns.extent, 4), false};
    }
    for (int i = 0; i < problem->step_count; ++i) {
        const bool on_tensor_cores = problem->steps[i].on_tensor_cores;
        s.cycles = terms.keeps_units ? INFINITY : s.cycles;
        if (!on_tensor_cores) {
            try_thread_tiles(&s, i);
        }
        if (terms.keeps_units ? on_tensor_cores : may_use_tensor_cores(&s, i)) {
            try_warp_tiles(&s, i);
        }
    }
    if (isinf(s.cycles)) {
        return false;
    }
    s.sees_conflicts = true;
    s.cycles = INFINITY;
    consider(&s, &s.best);
    pad_panels(&s);
    try_blocks(&s, s.best);
    pad_panels(&s);
    return sk_stack_apply(device, problem, &s.best, plan);
}

/* A search takes milliseconds, so the answers are kept, as the kernels are. */
typedef struct answer {
    struct answer *next;
    int capability, shared_bytes;
    bool has_slow_doubles;
    sk_stack_terms terms;
    bool exists;
    sk_stack_plan problem, plan;
} answer;

enum { BUCKETS = 509 };

static answer *_Atomic answers[BUCKETS]; /* each grows at its head, so reading needs no lock */

bool sk_stack_search(const sk_device *device, sk_stack_terms terms, sk_stack_plan *plan)
{
    answer *_Atomic *bucket = &answers[sk_hash_ints(plan, sizeof *plan / sizeof(int)) % BUCKETS];
    for (const answer *known = *bucket; known; known = known->next) {
        if (known->capability == device->capability &&
            known->shared_bytes == device->shared_bytes &&
            known->has_slow_doubles == device->has_slow_doubles &&
            memcmp(&known->terms, &terms, sizeof terms) == 0 &&
            memcmp(&known->problem, plan, sizeof *plan) == 0) {
            *plan = known->plan;
            return known->exists;
        }
    }
    answer found = {*bucket, device->capability, device->shared_bytes, device->has_slow_doubles,
                    terms,   .problem = *plan};
    found.exists = solve(device, terms, &found.problem, &found.plan);
    answer *kept = malloc(sizeof *kept);
    if (kept) {
        *kept = found;
        while (!atomic_compare_exchange_weak(bucket, &kept->next, kept)) {
        }
    }
    *plan = found.plan;
    return found.exists;
}
