#include "fuse/schedule.h"

#include "fuse/routines.h"
#include "kernels/team/padding.h"

enum { LONE_WORDS = 176, TEAM_WORDS = 64 }; /* of variables in registers at one time */

/* ---- What each step touches, through all that is inlined ---- */

typedef struct {
    uint32_t dynamic; /* the axes whose indices are not constants */
    bool is_aligned;  /* the element is the one that the step writes */
} access;

static void touch_inputs(sk_schedule *s, int step, const sk_work *work, access how);

/* Returns whether its value is a constant for the compiler. */
static bool touch(sk_schedule *s, int step, const sk_view *view, access how)
{
    if (!view->address) {
        return true;
    }
    const int index = sk_variable_of(view);
    sk_place *place = &s->places[index];
    sk_index_map map;
    sk_index_map_of(s->formula, view, &map);
    const uint32_t dynamic = sk_mapped_axes(&map, view, how.dynamic);
    how.is_aligned &= sk_is_whole(s->formula, view);
    if (place->home != SK_INLINED) {
        place->is_dynamic |= dynamic != 0;
        place->first = place->first == SK_NONE ? step : place->first;
        place->last = step;
        place->shuffled = how.is_aligned ? place->shuffled : step;
        return place->home == SK_IN_SOURCE && dynamic == 0;
    }
    const sk_work *work = sk_work_at(s, s->formula->variables[index].first_write);
    how.dynamic = sk_rolled_axes(work) & work->nest.terms;
    for (int axis = 0, d = 0; axis < work->nest.shape.ndim; ++axis) {
        if (work->nest.out.shape.extents[axis] != 1) {
            how.dynamic |= (dynamic >> d++ & 1) << axis;
        }
    }
    touch_inputs(s, step, work, how);
    return false;
}

/* The indexed axes come after the nest's own. */
static access through_indices(sk_schedule *s, int step, const sk_nest *nest, access how)
{
    const bool is_constant = touch(s, step, &nest->views[1], how);
    return (access){is_constant ? how.dynamic : how.dynamic | UINT32_MAX << nest->shape.ndim,
                    false};
}

static void touch_inputs(sk_schedule *s, int step, const sk_work *work, access how)
{
    const sk_nest *nest = &work->nest;
    how.is_aligned &= nest->kind == SK_MAP;
    if (nest->kind == SK_GATHER) {
        touch(s, step, &nest->views[0], through_indices(s, step, nest, how));
        return;
    }
    for (int i = 0; i < nest->inputs; ++i) {
        touch(s, step, &nest->views[i], how);
    }
}

/* A team's outputs are in its slab, but for single numbers, which each lane has. */
static void touch_matrices(sk_schedule *s, int step, const sk_work *work)
{
    const sk_task *task = work->nest.task;
    const sk_fused_routine *routine = sk_fused_routine_of(task);
    const uint32_t stack = sk_rolled_axes(work);
    for (int i = 0; i <= task->count; ++i) {
        const sk_view *view = sk_touched(task, i);
        const bool is_number =
            i == task->count || (i >= task->inputs && routine->outputs[i - task->inputs] == 's');
        const bool is_static = work->is_alone || is_number ||
                               (s->lanes == 1 && i < task->inputs && sk_reads_once(routine, i));
        if (view) {
            touch(s, step, view, (access){is_static ? stack : UINT32_MAX, false});
            s->places[sk_variable_of(view)].is_dynamic |= !is_static && i >= task->inputs;
        }
    }
}

static void touch_step(sk_schedule *s, int step)
{
    const sk_work *work = sk_work_at(s, step);
    const sk_nest *nest = &work->nest;
    if (nest->kind == SK_FACTORIZATION) {
        touch_matrices(s, step, work);
    } else if (nest->kind == SK_CONTROL) {
        touch(s, step, &nest->views[0], (access){0});
    } else if (!work->is_inlined) {
        const access how = {sk_rolled_axes(work),
                            nest->kind == SK_MAP && sk_is_whole(s->formula, &nest->out)};
        touch_inputs(s, step, work, how);
        touch(s, step, &nest->out,
              nest->kind == SK_SCATTER ? through_indices(s, step, nest, how) : how);
    }
}

/* What outlasts a turn of a loop lives through all of it. */
static void extend_over_loops(const sk_schedule *s, const sk_variable *v, sk_place *place)
{
    const sk_step *steps = s->formula->steps;
    for (int end = s->first; end < s->end; ++end) {
        const int begin = steps[end].task->op == &sk_loop_end ? steps[end].partner : SK_NONE;
        const bool is_within = place->first > begin && place->last < end && !v->is_carried;
        if (begin != SK_NONE && !is_within && place->first <= end && place->last >= begin) {
            place->first = (int)sk_min(place->first, begin);
            place->last = (int)sk_max(place->last, end);
        }
    }
}

static void find_lives(sk_schedule *s)
{
    const sk_formula *formula = s->formula;
    for (sk_place *place = s->places; place < s->places + formula->variable_count; ++place) {
        place->first = place->last = place->shuffled = SK_NONE;
        place->is_dynamic = false;
    }
    for (int step = s->first; step < s->end; ++step) {
        touch_step(s, step);
    }
    for (int i = 0; i < formula->variable_count; ++i) {
        sk_place *place = &s->places[i];
        const bool is_last = place->stores || (s->finishes && i == formula->status);
        place->first = place->loads ? s->first - 1 : place->first;
        place->last = is_last ? s->end : (int)sk_max(place->last, place->first);
        if (place->last != SK_NONE) { /* what is loaded before step 0 has a first of -1 */
            extend_over_loops(s, &formula->variables[i], place);
        }
    }
}

/* ---- Registers ---- */

static int words_of(const sk_variable *v)
{
    return (int)sk_min(sk_shape_size(&v->shape) * sk_ceil_div(sk_dtypes[v->dtype].size, 4),
                       1 << 20);
}

/* At each step, the largest variables go to the slab until the rest fit. */
static int limit_registers(sk_schedule *s)
{
    const sk_variable *variables = s->formula->variables;
    int peak = 0;
    for (int step = s->first; step < s->end;) {
        int words = 0;
        int largest = SK_NONE;
        for (int i = 0; i < s->formula->variable_count; ++i) {
            const sk_place *place = &s->places[i];
            if (place->home == SK_IN_REGISTERS && place->first <= step && step <= place->last) {
                words += words_of(&variables[i]);
                largest =
                    largest == SK_NONE || words_of(&variables[i]) > words_of(&variables[largest])
                        ? i
                        : largest;
            }
        }
        if (words > (s->lanes == 1 ? LONE_WORDS : TEAM_WORDS) &&
            sk_shape_size(&variables[largest].shape) > 1) {
            s->places[largest].home = SK_IN_SLAB;
        } else {
            peak = (int)sk_max(peak, words);
            ++step;
        }
    }
    return peak;
}

/* ---- The slab ---- */

static int bytes_in_slab(const sk_variable *v, const sk_place *place)
{
    const sk_shape shape = sk_squeezed(&v->shape);
    const int64_t columns = shape.ndim > 0 ? shape.extents[shape.ndim - 1] : 1;
    return (int)sk_min(sk_variable_bytes(v) / columns * place->pitch, 1 << 24);
}

typedef struct {
    int first, last, bytes, alignment;
    int heir_of; /* a variable whose very place it may take, or SK_NONE */
} claim;

/* The end of what is in the way of the claim at that offset, or the offset if nothing is. */
static int find_obstacle(const sk_schedule *s, const claim *c, int offset)
{
    for (int i = 0; i < s->formula->variable_count; ++i) {
        const sk_place *other = &s->places[i];
        if (other->home != SK_IN_SLAB || other->offset == SK_NONE || other->first > c->last ||
            other->last < c->first || (i == c->heir_of && other->offset == offset)) {
            continue;
        }
        const int end = other->offset + bytes_in_slab(&s->formula->variables[i], other);
        if (other->offset < offset + c->bytes && offset < end) {
            return end;
        }
    }
    return offset;
}

static int allocate(sk_schedule *s, const claim *c, int *unit)
{
    int offset = c->heir_of == SK_NONE ? 0 : s->places[c->heir_of].offset;
    offset = find_obstacle(s, c, offset) == offset ? offset : 0;
    for (int end = 0; (end = find_obstacle(s, c, offset)) != offset && end < 1 << 28;) {
        offset = (int)sk_round_up(end, c->alignment);
    }
    s->slab_bytes = (int)sk_max(s->slab_bytes, offset + c->bytes);
    *unit = (int)sk_max(*unit, c->alignment);
    return offset;
}

/* An elementwise step may overwrite what it is the last to read, if it reads it element by element.
 */
static int find_ancestor(const sk_schedule *s, int heir, int step)
{
    const sk_variable *variables = s->formula->variables;
    const sk_shape shape = sk_squeezed(&variables[heir].shape);
    for (int i = 0;
         step >= s->first && s->places[heir].shuffled != step && i < s->formula->variable_count;
         ++i) {
        const sk_place *place = &s->places[i];
        const sk_shape own = sk_squeezed(&variables[i].shape);
        if (place->home == SK_IN_SLAB && place->first < step && place->last == step &&
            place->shuffled != step && sk_work_at(s, step)->nest.kind == SK_MAP &&
            variables[i].dtype == variables[heir].dtype && sk_shape_equal(&shape, &own)) {
            return i;
        }
    }
    return SK_NONE;
}

static bool lies_in_slab(const sk_schedule *s, const sk_task *task, const sk_matrices *matrices)
{
    const sk_view *a = task->operands[SK_A];
    if (!a->address || !sk_is_whole(s->formula, a) || a->dtype != matrices->options->dtype) {
        return false;
    }
    const sk_place *place = &s->places[sk_variable_of(a)];
    const sk_shape shape = sk_squeezed(&s->formula->variables[sk_variable_of(a)].shape);
    return place->home == SK_IN_SLAB && place->pitch == SK_SMALL_PITCH(matrices->n, s->lanes) &&
           sk_shape_equal(&shape, &(sk_shape){2, {matrices->m, matrices->n}});
}

static void lay_out_slab(sk_schedule *s)
{
    const sk_formula *formula = s->formula;
    int unit = 4;
    s->slab_bytes = 0;
    for (int step = s->first - 1; step < s->end; ++step) {
        for (int i = 0; i < formula->variable_count; ++i) {
            sk_place *place = &s->places[i];
            if (place->home == SK_IN_SLAB && place->first == step) {
                const claim c = {step, place->last, bytes_in_slab(&formula->variables[i], place),
                                 sk_dtypes[formula->variables[i].dtype].size,
                                 find_ancestor(s, i, step)};
                place->offset = allocate(s, &c, &unit);
            }
        }
        sk_work *work = step >= s->first ? sk_work_at(s, step) : NULL;
        if (work && work->nest.kind == SK_FACTORIZATION && !work->is_alone) {
            sk_matrices matrices = sk_matrices_of(work->nest.task);
            work->lies_in_slab = matrices.lies_in_slab =
                lies_in_slab(s, work->nest.task, &matrices);
            work->scratch_bytes =
                sk_fused_routine_of(work->nest.task)->scratch_bytes(&matrices, s->lanes);
            /* The eigenvalues of a real matrix are complex. */
            const int size = (int)sk_max(matrices.size, sk_dtypes[work->nest.task->result].size);
            work->scratch_offset =
                allocate(s, &(claim){step, step, work->scratch_bytes, size, SK_NONE}, &unit);
        }
    }
    /* An odd multiple of a team's width puts the teams of a warp on different banks. */
    const int width =
        s->lanes < SK_WARP ? (int)sk_min((int64_t)unit * s->lanes, 128) : SK_CHUNK_BYTES;
    const int64_t count = sk_ceil_div(s->slab_bytes, width);
    s->slab_bytes = (int)((count > 0 && s->lanes < SK_WARP ? count | 1 : count) * width);
}

int sk_assign_storage(sk_schedule *s)
{
    find_lives(s);
    for (int i = 0; i < s->formula->variable_count; ++i) {
        sk_place *place = &s->places[i];
        const sk_shape shape = sk_squeezed(&s->formula->variables[i].shape);
        const int columns = shape.ndim > 0 ? (int)shape.extents[shape.ndim - 1] : 1;
        if (place->home == SK_UNUSED && place->last != SK_NONE) {
            place->home = place->is_dynamic ? SK_IN_SLAB : SK_IN_REGISTERS;
        }
        const bool is_padded = shape.ndim > 1 && columns > 4 && place->home != SK_IN_GLOBAL &&
                               place->home != SK_IN_SOURCE;
        place->pitch = is_padded ? SK_SMALL_PITCH(columns, s->lanes) : columns;
        place->offset = SK_NONE;
    }
    const int words = limit_registers(s);
    lay_out_slab(s);

    s->common_bytes = 0;
    for (int i = 0; i < s->formula->variable_count; ++i) {
        if (s->places[i].home == SK_IN_COMMON) {
            s->places[i].offset = s->common_bytes;
            s->common_bytes += (int)sk_round_up(
                bytes_in_slab(&s->formula->variables[i], &s->places[i]), SK_CHUNK_BYTES);
        }
    }
    return words;
}
