/* A block keeps five things busy: global memory, the schedulers, the arithmetic units, shared
 * memory, and its own place on the multiprocessor. The busiest sets the time, and the others add to
 * it as they come near. The constants are fitted to the times of many plans on an H100. */
#include "ops/matmul/specialised/estimate.h"

#include "ops/matmul/specialised/banks.h"
#include "ops/matmul/specialised/choices.h"
#include "ops/matmul/specialised/tiling.h"

#include <math.h>

/* Global memory. A loss is a share of the bytes; other costs count as so many more bytes. */
static const double bytes_per_cycle = 13.6;
static const double lone_bytes_per_cycle = 23;   /* for one block, while others compute */
static const double cached_share = 0.27;         /* of the cost, for a shared factor */
static const double block_bytes = 38;            /* for each dense run */
static const double short_run_bytes = 8.7;       /* for each strided line */
static const double interleaved_run_bytes = 9.9; /* for each element's run of matrices */
static const double cut_run_bytes = 86;      /* instead, to store one that ends inside a sector */
static const double padding_bytes = 7.1;     /* for each piece between two pads */
static const double narrow_loss = 0.2;       /* when the L1 cache is smallest */
static const double interleaved_loss = 0.27; /* likewise */
static const double narrow_store_loss = 0.06;
static const double load_cycles = 1600; /* until the first byte arrives */
static const double slice_cycles = 870; /* for the barrier and start of each slice */

/* What the other units reach of their peaks. */
static const double instructions_per_cycle = 3;
static const double wavefronts_per_cycle = 1;
static const double cache_wavefronts = 0.89; /* for each line's worth of an interleaved operand */
static const double word_wavefronts = 10;    /* more, for a warp to move a long run by words */
static const double arithmetic_share = 0.76;
static const double tensor_share = 0.79;
static const double imbalance_weight = 0.88; /* where schedulers have unequal numbers of warps */

/* A warp's own time, for each instruction and for each cycle of its arithmetic. */
static const double warp_cycles = 0.43;
static const double warp_arithmetic = 4.7;

/* Instructions for each move, by the kind of access; for its padding; and to start a walk. */
static const double move_instructions = 0.36;
static const double line_instructions = 17;
static const double interleaved_instructions = 9.1;
static const double padding_instructions = 3.9;
static const double walk_instructions = 2.1;

/* How the five times add up. */
static const double life_weight = 0.82;
static const double sharpness = 5;       /* the order of their norm */
static const double keeping_loss = 0.08; /* blocks that stay cannot share out the work evenly */

/* Not fitted: a move of under four bytes cannot run in the background, so few are in flight. */
static const double waiting_loss = 0.8;

/* Not fitted: of plans that are about as fast, this prefers the one that compiles sooner. */
static const double code_weight = 0.00003;

/* Of one block. */
typedef struct {
    double bytes_in, bytes_out;
    double instructions, arithmetic, wavefronts;
    double serial; /* the cycles of one warp's own instructions */
    double code;   /* the instructions that must be compiled */
} load;

static int moved_bytes(const sk_panel_plan *panel)
{
    return panel->is_skewed ? SK_CHUNK_BYTES : panel->move_bytes;
}

static int interleaved_wavefronts(const sk_panel_plan *panel, int matrices, int size)
{
    int addresses[SK_WARP];
    for (int lane = 0; lane < SK_WARP; ++lane) {
        addresses[lane] = (lane % matrices * panel->spacing + lane / matrices) * size;
    }
    return sk_wavefronts(addresses, size);
}

/* Narrow copies wait in the L1 cache, which has only what shared memory leaves. */
static double crowding(const sk_stack_plan *plan)
{
    enum { CACHE_BYTES = 256 << 10 };
    const double share = (double)plan->blocks * plan->shared_bytes / CACHE_BYTES;
    return share * share;
}

/* What wide copies lose where padding cuts them into pieces shorter than a cache line. */
static double padding_loss(const sk_panel_plan *panel, int size)
{
    const int elements = panel->length * (panel->pitch == panel->length ? panel->lines : 1);
    const bool is_padded = panel->spacing != panel->lines * panel->length;
    return is_padded && elements * size % SK_BANK_BYTES ? padding_bytes / (elements * size) : 0;
}

static double share_lost(const sk_stack_plan *plan, const sk_panel_plan *panel, bool is_out)
{
    const bool is_narrow = moved_bytes(panel) < SK_CHUNK_BYTES;
    if (moved_bytes(panel) < (int)sizeof(int) && !is_out) {
        return waiting_loss;
    }
    if (is_out) {
        return is_narrow && panel->access == SK_PACKED ? narrow_store_loss : 0;
    }
    if (panel->access == SK_INTERLEAVED) {
        return interleaved_loss * crowding(plan);
    }
    return is_narrow ? narrow_loss * crowding(plan)
                     : padding_loss(panel, sk_dtypes[panel->type].size);
}

static double global_bytes(const sk_stack_plan *plan, const sk_panel_plan *panel, bool is_out,
                           bool cuts_sectors)
{
    const int size = sk_dtypes[panel->type].size;
    const double lines = sk_held(panel, plan->matrices) * panel->lines;
    const double bytes = lines * panel->length * size;
    const double loss = share_lost(plan, panel, is_out);
    const bool is_cut = is_out && (cuts_sectors || plan->matrices * size % SK_SECTOR_BYTES);
    switch (panel->access) {
    case SK_BROADCAST: /* it comes from the cache */
        return bytes * cached_share;
    case SK_INTERLEAVED:
        return bytes * (1 + loss) +
               (is_cut ? cut_run_bytes : interleaved_run_bytes) * panel->lines * panel->length;
    case SK_STRIDED:
        return bytes * (1 + loss) +
               short_run_bytes * lines / (panel->is_seamless ? panel->lines : 1);
    default:
        return bytes * (1 + loss) + block_bytes;
    }
}

static void add_moves(const sk_stack_plan *plan, int operand, int slices, bool cuts_sectors,
                      bool sees_conflicts, load *total)
{
    const sk_panel_plan *panel = &plan->panels[operand];
    const int size = sk_dtypes[panel->type].size;
    const int bytes = sk_held(panel, plan->matrices) * panel->lines * panel->length * size;
    const bool is_padded = panel->spacing != panel->lines * panel->length;
    const bool is_out = operand == SK_STACK_OUT;
    *(is_out ? &total->bytes_out : &total->bytes_in) +=
        slices * global_bytes(plan, panel, is_out, cuts_sectors);

    const int turns = (bytes / moved_bytes(panel) - 1) / plan->threads + 1;
    const bool is_interleaved = panel->access == SK_INTERLEAVED;
    const double each = is_interleaved ? interleaved_instructions : line_instructions;
    const double instructions =
        is_out * turns + (panel->access == SK_PACKED
                              ? turns * (move_instructions + is_padded * padding_instructions)
                              : turns * each + walk_instructions);
    total->instructions += slices * instructions * plan->threads / SK_WARP;
    total->code += instructions;
    total->serial += slices * instructions * warp_cycles;
    const int wavefronts = sees_conflicts && is_interleaved
                               ? interleaved_wavefronts(panel, plan->matrices, size)
                               : sk_fewest_wavefronts(moved_bytes(panel), false);
    total->wavefronts += (double)slices * wavefronts * bytes / moved_bytes(panel) / SK_WARP;
    if (panel->is_long_run && moved_bytes(panel) == (int)sizeof(int)) {
        total->wavefronts += word_wavefronts * slices * bytes / SK_BANK_BYTES;
    }
    total->wavefronts += is_interleaved * cache_wavefronts * slices * bytes / SK_BANK_BYTES;
}

static void add_step(const sk_device *device, const sk_stack_plan *plan, const sk_step_plan *step,
                     bool sees_conflicts, load *total)
{
    const sk_warp_work work = sk_step_work(device, plan, step, sees_conflicts);
    const int lanes = sk_step_lanes(plan, step);
    const int warps = (lanes - 1) / SK_WARP + 1;
    const int turns = (lanes - 1) / plan->threads + 1;
    total->instructions += warps * work.instructions;
    const double arithmetic =
        work.arithmetic / (step->on_tensor_cores ? tensor_share : arithmetic_share);
    const int resident = (int)sk_min(warps, plan->threads / SK_WARP) * plan->blocks;
    const double imbalance = (double)sk_round_up(resident, SK_SCHEDULERS) / resident - 1;
    total->arithmetic += warps * arithmetic * (1 + imbalance * imbalance_weight);
    total->wavefronts += warps * work.wavefronts;
    /* The block waits for its busiest scheduler. Beside many blocks, threads' tiles do not. */
    const double own = turns * (work.instructions * warp_cycles + arithmetic * warp_arithmetic);
    const double busiest = (double)sk_round_up(warps, SK_SCHEDULERS) * arithmetic;
    total->serial += step->on_tensor_cores || plan->blocks <= 2 ? fmax(own, busiest) : own;
    total->code += turns * work.code;
}

double sk_stack_estimate(const sk_device *device, const sk_stack_plan *plan, bool cuts_sectors,
                         bool sees_conflicts)
{
    const int slices = (plan->steps[0].terms - 1) / plan->depth + 1;
    load block = {0};
    for (int i = 0; i < SK_STACK_OPERANDS; ++i) {
        if (plan->panels[i].lines > 0 && !sk_is_kept(plan, &plan->panels[i])) {
            add_moves(plan, i, i < SK_STACK_FACTORS ? slices : 1, cuts_sectors, sees_conflicts,
                      &block);
        }
    }
    for (int i = 0; i < plan->step_count; ++i) {
        add_step(device, plan, &plan->steps[i], sees_conflicts, &block);
    }
    const double memory = (block.bytes_in + block.bytes_out) / bytes_per_cycle;
    const double issuing = block.instructions / instructions_per_cycle;
    const double banks = block.wavefronts / wavefronts_per_cycle;
    const double computing = fmax(fmax(block.serial, block.arithmetic), fmax(issuing, banks));

    /* Slices hide the loading of all but the first behind the arithmetic. */
    const double loading = block.bytes_in / lone_bytes_per_cycle / slices + load_cycles;
    const double waiting = slices > 1 ? loading / (plan->stages - 1) - computing / slices : 0;
    const double life = loading + computing + (slices - 1) * (slice_cycles + fmax(waiting, 0)) +
                        block.bytes_out / lone_bytes_per_cycle;

    const double busy[] = {memory, fmax(issuing, block.arithmetic), banks,
                           life_weight * life / plan->blocks};
    double sum = 0;
    for (int i = 0; i < SK_COUNT(busy); ++i) {
        sum += pow(busy[i], sharpness);
    }
    return pow(sum, 1 / sharpness) *
           (1 + block.code * code_weight + plan->keeps_shared * keeping_loss) / plan->matrices;
}
