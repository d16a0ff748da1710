#include "fuse/schedule.h"

#include "fuse/routines.h"

/* Costs are rough counts of instructions. */
enum {
    CHEAP_COST = 3,     /* so little may be repeated for each reader ... */
    FEW_ELEMENTS = 16,  /* ... unless the elements are so few that they are better kept */
    INLINED_COST = 400, /* no more in one expression */
    LONE_TERMS = 16,    /* a sum of more is not inlined, and so keeps its tiles */
    TEAM_TERMS = 4,
    UNROLLED_TERMS = 24,  /* more come from memory anyway, and a loop is quicker to compile */
    UNROLLED_WORDS = 160, /* of a result that a lone lane computes with no loop */
    SUMMED_WORDS = 112,   /* of one whose terms need a loop */
    TILE_WORDS = 32,
    REPLICATED_COST = 96, /* so little is quicker done by every lane than shared out */
    LONGEST_TILE = 8,
    FRAGMENT_SIDE = 16
};

uint32_t sk_rolled_axes(const sk_work *work)
{
    uint32_t rolled = 0;
    for (int i = 0; i < work->nest.shape.ndim; ++i) {
        rolled |= (uint32_t)(work->tiles[i] < work->nest.shape.extents[i]) << i;
    }
    return rolled;
}

static int64_t cost_of_input(const sk_schedule *s, const sk_view *view)
{
    const sk_place *place = view->address ? &s->places[sk_variable_of(view)] : NULL;
    return place && place->home == SK_INLINED ? place->cost : 0;
}

/* Of an element or a term, with all that is inlined into it. */
static int64_t unit_cost(const sk_schedule *s, const sk_nest *nest)
{
    int64_t cost = sk_unit_cost(nest->task);
    for (int i = 0; i < nest->inputs; ++i) {
        cost += cost_of_input(s, &nest->views[i]);
    }
    return cost;
}

/* ---- Inlining ---- */

static int outermost_loop_within(const sk_formula *formula, int step, int outside)
{
    int outermost = SK_NONE;
    for (int loop = formula->steps[step].loop; loop > outside; loop = formula->steps[loop].loop) {
        outermost = loop;
    }
    return outermost;
}

static bool is_aligned(const sk_schedule *s, const sk_nest *nest, const sk_view *view)
{
    return nest->kind == SK_MAP && sk_is_whole(s->formula, view) &&
           sk_is_whole(s->formula, &nest->out);
}

/* Whether all that an expression reads keeps its values from after one step until after another.
 * That one may overwrite an element if it `is_own`: read only for the element that replaces it. */
static bool is_steady(const sk_schedule *s, const sk_nest *nest, int from, int to, bool is_own)
{
    const sk_formula *formula = s->formula;
    for (const sk_view *view = nest->views; view < nest->views + nest->inputs; ++view) {
        const int index = sk_variable_of(view);
        const sk_variable *v = view->address ? &formula->variables[index] : NULL;
        const bool stays_own = v && is_own && is_aligned(s, nest, view);
        if (v && s->places[index].home == SK_INLINED &&
            !is_steady(s, &sk_work_at(s, v->first_write)->nest, from, to, stays_own)) {
            return false;
        }
        for (int i = from + 1; v && !v->is_fixed && i <= to - stays_own; ++i) {
            const sk_task *task = formula->steps[i].task;
            if (task->inputs < task->count && task->operands[task->inputs] &&
                sk_variable_of(task->operands[task->inputs]) == index) {
                return false;
            }
        }
    }
    return true;
}

/* From the last step back. A value that such an expression has twice is still computed once. */
static void find_sinks(sk_schedule *s)
{
    enum { UNREAD = -2 };
    for (int i = 0; i < s->formula->variable_count; ++i) {
        s->places[i].sink = s->places[i].operand == SK_NONE ? UNREAD : SK_NONE;
    }
    for (int step = s->end - 1; step >= s->first; --step) {
        const sk_nest *nest = &sk_work_at(s, step)->nest;
        const int next =
            nest->kind == SK_MAP ? s->places[sk_variable_of(&nest->out)].sink : SK_NONE;
        for (const sk_view *view = nest->views; view < nest->views + nest->inputs; ++view) {
            if (view->address) {
                sk_place *place = &s->places[sk_variable_of(view)];
                const int own = nest->kind != SK_MAP || !sk_is_whole(s->formula, view) ? SK_NONE
                                : next >= 0                                            ? next
                                                                                       : step;
                place->sink = place->sink == UNREAD || place->sink == own ? own : SK_NONE;
            }
        }
    }
}

/* How many elements its last reader asks for. */
static int64_t count_evaluations(const sk_schedule *s, const sk_place *place)
{
    const sk_nest *reader = &sk_work_at(s, place->reader)->nest;
    if (reader->kind != SK_FACTORIZATION) {
        return sk_shape_size(&reader->shape);
    }
    const bool is_once = sk_reads_once(sk_fused_routine_of(reader->task), place->read_as);
    return is_once ? sk_shape_size(&reader->views[place->read_as].shape) : INT64_MAX;
}

static bool is_worth_inlining(const sk_schedule *s, int step, int64_t cost)
{
    const sk_nest *nest = &sk_work_at(s, step)->nest;
    const int index = sk_variable_of(&nest->out);
    const sk_variable *v = &s->formula->variables[index];
    const sk_place *place = &s->places[index];
    const int64_t size = sk_shape_size(&v->shape);
    if (!v->is_fixed || place->operand != SK_NONE || index == s->formula->status ||
        place->reads == 0 || cost > INLINED_COST || (size == 1 && cost > 0) ||
        s->formula->steps[v->last_read].loop < s->formula->steps[step].loop) {
        return false;
    }
    const int own_loop = s->formula->steps[step].loop;
    const int loop = outermost_loop_within(s->formula, v->last_read, step);
    const sk_nest *reader = &sk_work_at(s, place->reader)->nest;
    const bool is_own = place->reads == 1 && loop == SK_NONE && place->read_as < reader->inputs &&
                        is_aligned(s, reader, &reader->views[place->read_as]);
    if ((own_loop != SK_NONE && v->last_read > s->formula->steps[own_loop].partner) ||
        !is_steady(s, nest, step, loop == SK_NONE ? v->last_read : s->formula->steps[loop].partner,
                   is_own)) {
        return false;
    }
    if (!nest->terms && cost <= (size > FEW_ELEMENTS ? CHEAP_COST : 0)) {
        return true;
    }
    const int64_t evaluations = (place->reads == 1 || place->sink >= 0) && loop == SK_NONE
                                    ? count_evaluations(s, place)
                                    : INT64_MAX;
    const int64_t terms = sk_nest_count(nest, nest->terms);
    return evaluations <= size && (terms <= (s->lanes == 1 ? LONE_TERMS : TEAM_TERMS) ||
                                   evaluations <= size / 2 + size / 8);
}

/* ---- Tiles ---- */

static void unroll_all(sk_work *work, uint32_t axes)
{
    for (int i = 0; i < work->nest.shape.ndim; ++i) {
        work->tiles[i] = axes >> i & 1 ? work->nest.shape.extents[i] : work->tiles[i];
    }
}

/* From the innermost on, so that the terms are still taken in their order. Returns their count. */
static int64_t unroll_inner(sk_work *work, uint32_t axes, int64_t most)
{
    int64_t count = 1;
    for (int i = work->nest.shape.ndim - 1; i >= 0; --i) {
        if (axes >> i & 1) {
            if (count * work->nest.shape.extents[i] > most) {
                break;
            }
            count *= work->tiles[i] = work->nest.shape.extents[i];
        }
    }
    return count;
}

/* A tile of the last two axes of a result fetches each term once for a whole row or column. */
static int64_t tile_sums(sk_work *work, int lanes, int words)
{
    const sk_nest *nest = &work->nest;
    int axes[2] = {SK_NONE, SK_NONE};
    int64_t extents[2] = {1, 1};
    for (int i = nest->shape.ndim - 1, found = 0; i >= 0 && found < 2; --i) {
        if (!(nest->terms >> i & 1) && nest->shape.extents[i] > 1) {
            extents[found] = nest->shape.extents[i];
            axes[found++] = i;
        }
    }
    const int64_t others = sk_nest_count(nest, ~nest->terms) / extents[0] / extents[1];
    int64_t best[2] = {1, 1};
    int64_t least = INT64_MAX;
    for (int64_t rows = 1; rows <= sk_min(extents[1], LONGEST_TILE); ++rows) {
        const int64_t longest = extents[1] == 1 ? 2 * LONGEST_TILE : LONGEST_TILE;
        for (int64_t columns = 1;
             columns <= sk_min(extents[0], longest) && rows * columns * words <= TILE_WORDS;
             ++columns) {
            const int64_t rounds = sk_ceil_div(
                others * sk_ceil_div(extents[0], columns) * sk_ceil_div(extents[1], rows), lanes);
            const int64_t time = rounds * (rows * columns + 4 * (rows + columns) + 2);
            if (time < least) {
                least = time;
                best[0] = columns;
                best[1] = rows;
            }
        }
    }
    for (int i = 0; i < 2 && axes[i] != SK_NONE; ++i) {
        work->tiles[axes[i]] = best[i];
    }
    return best[0] * best[1];
}

/* A few elements at a time hide each other's latency. */
static int64_t tile_elements(sk_work *work, int lanes, int64_t most)
{
    const sk_nest *nest = &work->nest;
    most = sk_min(most, sk_shape_size(&nest->shape) / lanes / 2);
    int64_t count =
        unroll_inner(work, UINT32_MAX, sk_min(most, lanes == 1 ? FEW_ELEMENTS : TEAM_TERMS));
    for (int i = 0; i < nest->shape.ndim && count == 1; ++i) {
        for (int64_t tile = sk_min(most, lanes == 1 ? LONGEST_TILE : TEAM_TERMS);
             tile > 1 && count == 1; --tile) {
            count = work->tiles[i] = nest->shape.extents[i] % tile == 0 ? tile : 1;
        }
    }
    return count;
}

static bool is_in_slab(const sk_schedule *s, const sk_view *view)
{
    const sk_variable *v = &s->formula->variables[sk_variable_of(view)];
    const sk_home home = s->places[sk_variable_of(view)].home;
    return v->dtype == SK_FLOAT64 && !sk_view_is_flagged(view) &&
           (home == SK_UNUSED || home == SK_IN_SLAB);
}

static int find_shared_rows(const sk_schedule *s, const sk_nest *nest)
{
    const int k = nest->shape.ndim - 2;
    if (nest->kind != SK_PRODUCT || s->lanes > 1 || !s->has_tensor_cores ||
        !is_in_slab(s, &nest->out) || nest->shape.extents[k] < FRAGMENT_SIDE) {
        return SK_NONE;
    }
    for (int side = 0; side < 2; ++side) {
        const int axis = side == 0 ? k - 1 : k + 1;
        if (s->formula->variables[sk_variable_of(&nest->views[side])].is_shared &&
            nest->shape.extents[axis] >= FRAGMENT_SIDE && is_in_slab(s, &nest->views[!side]) &&
            nest->views[!side].strides[k] != 0) {
            return axis;
        }
    }
    return SK_NONE;
}

/* Along such an axis, the matrices beside a vector are dealt to the lanes, and so it should be. */
static bool has_long_axis(const sk_nest *nest)
{
    bool has = false;
    for (int i = 0; i < nest->shape.ndim; ++i) {
        has |= nest->shape.extents[i] >= LONGEST_TILE;
    }
    return has;
}

/* Its fragments should be at least half full. */
static bool suits_tensor_cores(const sk_schedule *s, const sk_nest *nest)
{
    bool suits = nest->kind == SK_PRODUCT &&
                 (nest->term_dtype == SK_FLOAT64 || nest->term_dtype == SK_FLOAT32) &&
                 s->lanes >= SK_WARP && s->has_tensor_cores;
    for (int i = nest->shape.ndim - 3; suits && i < nest->shape.ndim; ++i) {
        suits = nest->shape.extents[i] >= FRAGMENT_SIDE / 2;
    }
    return suits;
}

/* Returns about how many instructions it makes. */
static int64_t tile_nest(const sk_schedule *s, sk_work *work, int budget)
{
    const sk_nest *nest = &work->nest;
    const int64_t unit = unit_cost(s, nest) + 1;
    const int64_t outputs = sk_nest_count(nest, ~nest->terms);
    const int64_t terms = sk_nest_count(nest, nest->terms);
    const int words = (int)sk_ceil_div(sk_itemsize(&nest->out), 4);
    const bool is_lone = s->lanes == 1;
    work->shared_rows = find_shared_rows(s, nest);
    work->is_on_tensor_cores = suits_tensor_cores(s, nest);
    if (work->shared_rows != SK_NONE || work->is_on_tensor_cores) {
        return REPLICATED_COST;
    }
    if (outputs * terms == 1 ||
        (is_lone ? outputs * words <= UNROLLED_WORDS * (nest->terms ? 1LL : 2LL) &&
                       outputs * terms * unit <= budget && terms <= UNROLLED_TERMS
                 : outputs <= FEW_ELEMENTS && outputs * terms * unit <= REPLICATED_COST &&
                       !has_long_axis(nest))) {
        unroll_all(work, UINT32_MAX);
        return outputs * terms * unit;
    }
    if (nest->kind == SK_SCATTER) {
        return unit;
    }
    if (!nest->terms) {
        return unit * tile_elements(work, s->lanes, budget / 4 / unit);
    }
    work->splits_terms =
        !is_lone && outputs <= FEW_ELEMENTS &&
        (outputs == 1 || (terms >= s->lanes && outputs < s->lanes) || terms >= 8LL * s->lanes);
    int64_t tile = outputs;
    if (work->splits_terms ||
        (is_lone && outputs * words <= SUMMED_WORDS && outputs * unit <= budget / 3)) {
        unroll_all(work, ~nest->terms);
    } else {
        tile = tile_sums(work, s->lanes, words);
    }
    const int64_t most = work->splits_terms ? sk_min(TEAM_TERMS, terms / s->lanes)
                                            : sk_min(budget / 4 / (tile * unit), UNROLLED_TERMS);
    return tile * unit * unroll_inner(work, nest->terms, most);
}

int64_t sk_choose_tiles(sk_schedule *s, int budget)
{
    int64_t total = 0;
    find_sinks(s);
    for (int step = s->first; step < s->end; ++step) {
        sk_work *work = sk_work_at(s, step);
        const sk_nest *nest = &work->nest;
        work->is_inlined = work->splits_terms = work->is_on_tensor_cores = false;
        work->shared_rows = SK_NONE;
        for (int i = 0; i < nest->shape.ndim; ++i) {
            work->tiles[i] = 1;
        }
        if (nest->kind == SK_FACTORIZATION || nest->kind == SK_CONTROL) {
            continue;
        }
        const int64_t terms = sk_nest_count(nest, nest->terms);
        const int64_t cost = unit_cost(s, nest) * terms;
        work->is_inlined = nest->kind != SK_SCATTER && is_worth_inlining(s, step, cost);
        if (work->is_inlined) {
            s->places[sk_variable_of(&nest->out)].home = SK_INLINED;
            s->places[sk_variable_of(&nest->out)].cost = cost;
            unroll_all(work, terms <= LONE_TERMS ? nest->terms : 0);
        } else {
            total += tile_nest(s, work, budget);
        }
    }
    return total;
}
