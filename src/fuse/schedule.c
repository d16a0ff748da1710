#include "fuse/schedule.h"

#include "fuse/routines.h"

#include <stdlib.h>

/* Measured on an H200, whose multiprocessors have 228 KiB of shared memory. */
enum {
    LONE_COMMON_BYTES = 48 << 10,
    TEAM_COMMON_BYTES = 2 << 10, /* a block has few items then, and the L1 cache is as quick */
    STAGED_BYTES = 16 << 10,     /* a larger operand is read where it is */
    INDEXED_BYTES = 256,         /* and likewise one of which only parts are picked */
    SOURCE_BYTES = 2 << 10,
    STATIC_BYTES = 4 << 10, /* of shared memory that the kernel and the driver keep for a block */

    UNROLLED_COST = 2400, /* of a step, in instructions */
    KERNEL_COST = 12000,  /* more would be slow to compile */

    REGISTERS = 65536,
    SPARE_WORDS = 32,
    LONE_SPARE_WORDS = 24,
    RESIDENT_BLOCKS = 16,
    RESIDENT_THREADS = 1024,
    LARGEST_ITEM = 1 << 30 /* elements, which 32-bit indices count */
};

/* ---- The kernel's operands ---- */

static void note_uses(sk_schedule *s, int step)
{
    const sk_nest *nest = &sk_work_at(s, step)->nest;
    const sk_task *task = nest->task;
    for (int i = 0; i <= task->count; ++i) {
        const sk_view *view = sk_touched(task, i);
        sk_place *place = view ? &s->places[sk_variable_of(view)] : NULL;
        if (place) {
            const bool is_indexed =
                nest->kind == SK_GATHER ? i == 0 : nest->kind == SK_SCATTER && i == task->inputs;
            place->is_only_indexed =
                is_indexed && (place->first == SK_NONE || place->is_only_indexed);
            place->first = step;
            place->stores |= i >= task->inputs;
        }
        if (place && i < task->inputs) {
            ++place->reads;
            place->reader = step;
            place->read_as = i;
        }
    }
}

/* Whether the kernel is in a loop that the host runs, and the variable's values come round it. */
static bool comes_round(const sk_schedule *s, const sk_variable *v)
{
    return s->first < s->end && s->formula->steps[s->first].loop != SK_NONE && v->is_carried;
}

static bool find_operands(sk_schedule *s)
{
    const sk_formula *formula = s->formula;
    for (int i = 0; i < formula->variable_count; ++i) {
        s->places[i].operand = s->places[i].first = SK_NONE;
    }
    for (int step = s->first; step < s->end; ++step) {
        note_uses(s, step);
    }
    for (int i = 0; i < formula->variable_count; ++i) {
        const sk_variable *v = &formula->variables[i];
        sk_place *place = &s->places[i];
        const bool is_status = i == formula->status;
        const bool is_spoiled = s->finishes && v->role == SK_RESULT && sk_variable_bytes(v) > 0;
        if (place->first == SK_NONE && !is_spoiled && !(s->finishes && is_status)) {
            continue;
        }
        if (v->role == SK_CONSTANT && sk_variable_bytes(v) <= SOURCE_BYTES) {
            place->home = SK_IN_SOURCE;
            continue;
        }
        place->loads = v->role == SK_ARGUMENT || v->role == SK_CONSTANT || comes_round(s, v) ||
                       (v->writes > 0 && v->first_write < s->first);
        place->stores =
            is_spoiled || (place->stores && (v->role == SK_RESULT || comes_round(s, v) ||
                                             (is_status && !s->finishes) ||
                                             sk_max(v->last_read, v->last_write) >= s->end));
        if (place->loads || place->stores) {
            if (s->operand_count == SK_MOST_FUSED_OPERANDS) {
                return false;
            }
            place->is_only_indexed |= place->first == SK_NONE;
            s->operands[place->operand = s->operand_count++] = i;
        }
    }
    return true;
}

static bool is_factorized_into(const sk_schedule *s, const sk_variable *v)
{
    return v->first_write >= s->first && v->first_write < s->end &&
           sk_work_at(s, v->first_write)->nest.kind == SK_FACTORIZATION;
}

/* Returns the fewest lanes that read global memory well. */
static int house_operands(sk_schedule *s, int shared_bytes, int64_t staged_bytes)
{
    int64_t common_room =
        sk_min(s->lanes == 1 ? LONE_COMMON_BYTES : TEAM_COMMON_BYTES, shared_bytes / 4);
    int lanes = 1;
    for (sk_place *place = s->places; place < s->places + s->formula->variable_count; ++place) {
        place->home = place->home == SK_IN_SOURCE ? SK_IN_SOURCE : SK_UNUSED;
    }
    for (int i = 0; i < s->operand_count; ++i) {
        const sk_variable *v = &s->formula->variables[s->operands[i]];
        sk_place *place = &s->places[s->operands[i]];
        const int64_t bytes = sk_variable_bytes(v);
        const bool is_picked = place->is_only_indexed && bytes > INDEXED_BYTES;
        if (v->is_number) {
            place->home = SK_IN_LAUNCH;
        } else if (v->is_shared) {
            place->home = !is_picked && bytes <= common_room ? SK_IN_COMMON : SK_IN_GLOBAL;
            common_room -= place->home == SK_IN_COMMON ? bytes : 0;
        } else if ((is_picked || bytes > staged_bytes) && !is_factorized_into(s, v)) {
            place->home = SK_IN_GLOBAL;
            lanes = is_picked
                        ? lanes
                        : (int)sk_max(lanes, bytes > STAGED_BYTES ? SK_KERNEL_THREADS : SK_WARP);
        } else {
            place->home = SK_IN_SLAB;
        }
    }
    return lanes;
}

/* ---- The team ---- */

/* Returns the registers that the factorizations take, or SK_NONE if the team does not suit one. */
static int prepare_factorizations(sk_schedule *s)
{
    int words = 0;
    s->careful_bytes = 0;
    for (sk_work *work = s->works; work < s->works + (s->end - s->first); ++work) {
        if (work->nest.kind != SK_FACTORIZATION) {
            continue;
        }
        const sk_fused_routine *routine = sk_fused_routine_of(work->nest.task);
        const sk_matrices m = sk_matrices_of(work->nest.task);
        const int bytes = (m.m * m.n + m.n * m.k) * m.size;
        /* In a team, only the smallest are quicker done by every lane than shared out. */
        work->is_alone = routine->fits_lane && routine->fits_lane(&m) &&
                         (s->lanes == 1 || m.m * (m.n + m.k) <= 20 || s->lanes > SK_WARP);
        const int lanes = routine->lanes(&m);
        if (!work->is_alone && (s->lanes < lanes || (s->lanes > SK_WARP && lanes <= SK_WARP &&
                                                     !routine->takes_block))) {
            return SK_NONE;
        }
        const int held =
            work->is_alone
                ? 2 * bytes
                : bytes / (s->lanes > SK_WARP ? s->lanes : (int)sk_min(s->lanes, sk_max(m.n, 1)));
        words = (int)sk_max(words,
                            sk_min(held, 512) / 4 + (m.size > 4 ? SPARE_WORDS : SPARE_WORDS / 4));
        s->careful_bytes = routine->careful
                               ? (int)sk_max(s->careful_bytes, sk_careful_bytes(&m, s->lanes))
                               : s->careful_bytes;
    }
    return words;
}

/* Blocks can share an item if no lane needs what another has computed. */
static bool can_spread(const sk_schedule *s)
{
    bool can = s->lanes == SK_KERNEL_THREADS && s->slab_bytes == 0 && !s->finishes;
    for (const sk_work *work = s->works; can && work < s->works + (s->end - s->first); ++work) {
        const sk_nest *nest = &work->nest;
        can = nest->kind != SK_CONTROL && nest->kind != SK_SCATTER &&
              nest->kind != SK_FACTORIZATION && !work->splits_terms;
        const int index = can ? sk_variable_of(&nest->out) : 0;
        can = can && (s->places[index].home != SK_IN_GLOBAL ||
                      (s->places[index].reads == 0 && s->formula->variables[index].is_fixed));
    }
    return can;
}

/* The block that lets most warps be resident. Small ones start and end more evenly. */
static bool choose_block(sk_schedule *s, int shared_bytes, int words)
{
    const int most_threads =
        (int)sk_min(REGISTERS / sk_min(sk_round_up(words, 8), 256), RESIDENT_THREADS);
    int best = 0;
    int chosen = 0;
    for (s->threads = (int)sk_max(s->lanes, SK_WARP);
         s->threads <= (s->lanes > SK_WARP ? s->lanes : SK_KERNEL_THREADS); s->threads *= 2) {
        const int bytes = sk_shared_bytes(s) + STATIC_BYTES / 4;
        const int blocks =
            (int)sk_min(sk_min(shared_bytes / bytes, most_threads / s->threads), RESIDENT_BLOCKS);
        const bool is_paid_for = s->common_bytes <= sk_shared_bytes(s) / 8;
        const int score = blocks * s->threads * (is_paid_for ? 8 : 7);
        if (sk_shared_bytes(s) + STATIC_BYTES <= shared_bytes && score > best + best / 16) {
            best = score;
            chosen = s->threads;
            s->resident_blocks = blocks;
        }
    }
    s->threads = chosen;
    return chosen > 0;
}

typedef struct {
    int lanes;
    int warp_bytes;   /* of slabs, at most; or 0 for all that a block has */
    int staged_bytes; /* likewise, of an operand that passes through the slab */
} team;

/* In the order in which they are tried. Lone lanes exchange nothing, so few warps of them suffice.
 */
static const team teams[] = {{1, 44 << 10, STAGED_BYTES},
                             {2, 12 << 10, STAGED_BYTES},
                             {4, 12 << 10, STAGED_BYTES},
                             {8, 20 << 10, STAGED_BYTES},
                             {16, 20 << 10, STAGED_BYTES},
                             {32, 20 << 10, STAGED_BYTES},
                             {64, 12 << 10, STAGED_BYTES},
                             {32, 32 << 10, STAGED_BYTES},
                             {128, 12 << 10, STAGED_BYTES},
                             {256, 0, STAGED_BYTES},
                             {32, 0, 0},
                             {256, 0, INDEXED_BYTES}};

static bool try_team(sk_schedule *s, team tried, int shared_bytes)
{
    const int lanes = tried.lanes;
    const int staged_bytes = tried.staged_bytes ? tried.staged_bytes : shared_bytes;
    s->lanes = lanes;
    const int factorizing_words = prepare_factorizations(s);
    if (factorizing_words == SK_NONE || house_operands(s, shared_bytes, staged_bytes) > lanes) {
        return false;
    }
    if (sk_choose_tiles(s, UNROLLED_COST) > KERNEL_COST) {
        house_operands(s, shared_bytes, staged_bytes);
        sk_choose_tiles(s, UNROLLED_COST / 8);
    }
    const int words = sk_assign_storage(s);
    const int64_t warp_bytes = (int64_t)s->slab_bytes * SK_WARP / lanes;
    if (warp_bytes >
        (tried.warp_bytes ? sk_min(tried.warp_bytes, shared_bytes / 2) : shared_bytes)) {
        return false;
    }
    s->is_spread = can_spread(s);
    return choose_block(s, shared_bytes,
                        words + (int)sk_max(factorizing_words, words / 2 + SPARE_WORDS / 2) +
                            (lanes == 1 ? LONE_SPARE_WORDS : SPARE_WORDS));
}

sk_status sk_schedule_make(sk_schedule *s, int shared_bytes, bool *fits)
{
    s->works = calloc(s->end - s->first + 1, sizeof *s->works);
    s->places = calloc(s->formula->variable_count + 1, sizeof *s->places);
    if (!s->works || !s->places) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    *fits = true;
    for (int step = s->first; step < s->end; ++step) {
        sk_nest *nest = &sk_work_at(s, step)->nest;
        sk_nest_of(s->formula->steps[step].task, nest);
        *fits &= nest->kind != SK_UNFUSED && sk_shape_size(&nest->shape) <= LARGEST_ITEM;
    }
    *fits = *fits && find_operands(s);
    for (int i = 0; *fits && i < s->operand_count; ++i) {
        *fits = sk_shape_size(&s->formula->variables[s->operands[i]].shape) <= INT32_MAX ||
                s->first == s->end;
    }
    for (int i = 0; *fits && i < SK_COUNT(teams); ++i) {
        if (try_team(s, teams[i], shared_bytes)) {
            return SK_OK;
        }
    }
    *fits = false;
    return SK_OK;
}

void sk_schedule_clear(sk_schedule *s)
{
    free(s->works);
    free(s->places);
    s->works = NULL;
    s->places = NULL;
}
