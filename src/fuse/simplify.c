#include "fuse/formula.h"

#include "ops/array/elementwise.h"
#include "ops/array/ops.h"
#include "ops/matmul/matmul.h"

#include <stdlib.h>

enum {
    FOLDED_BYTES = 32 << 10, /* a larger constant is cheaper to compute than to read */
    CHEAP_UNIT = 2,          /* such an element is as quickly computed as read */
    HOISTED_COST = 64,       /* less is not worth a launch of its own */
    CARRIED_BYTES = 1 << 10  /* a loop's state may stay in registers up to this */
};

bool sk_is_whole(const sk_formula *formula, const sk_view *view)
{
    const sk_variable *variable = &formula->variables[sk_variable_of(view)];
    return view->dtype == variable->dtype && sk_view_bytes(view) == sk_variable_bytes(variable) &&
           sk_view_is_contiguous(view) && !sk_view_is_flagged(view);
}

static int ufunc_cost(const sk_elementwise *work)
{
    const sk_ufunc ufunc = work->ufunc;
    const bool is_long = ufunc >= sk_ufunc_sqrt && ufunc != sk_ufunc_ravel_index;
    const int width = sk_is_complex(work->loop.inputs[0]) ? 3 : 1;
    if (ufunc == sk_ufunc_copy || (ufunc == sk_ufunc_conj && width == 1)) {
        return 0;
    }
    if (ufunc == sk_ufunc_pow && work->numbers[1].real == 2) {
        return width;
    }
    if (ufunc == sk_ufunc_divide || ufunc == sk_ufunc_sqrt || ufunc == sk_ufunc_reciprocal) {
        return 12 * width;
    }
    const bool divides = ufunc >= sk_ufunc_floor_divide && ufunc <= sk_ufunc_pow;
    return is_long || divides ? (sk_real_dtype(work->loop.result) == SK_FLOAT64 ? 50 : 25) * width
           : ufunc == sk_ufunc_multiply || ufunc == sk_ufunc_abs ? width
                                                                 : 1;
}

int sk_unit_cost(const sk_task *task)
{
    if (task->op == &sk_elementwise_op) {
        return ufunc_cost(task->options);
    }
    if (task->op == &sk_reduce_op) {
        const sk_reduction name = ((const sk_axis_options *)task->options)->name;
        return name == sk_reduction_sum || name == sk_reduction_mean ? 1
               : name <= sk_reduction_std                            ? 12
                                                                     : 3;
    }
    return task->op == &sk_matmul_op
               ? (sk_is_complex(((const sk_matmul_options *)task->options)->dtype) ? 4 : 1)
               : 8;
}

/* ---- The survey ---- */

static void note_use(sk_formula *formula, int index, int operand)
{
    const sk_step *step = &formula->steps[index];
    const sk_view *view = sk_touched(step->task, operand);
    sk_variable *v = &formula->variables[sk_variable_of(view)];
    if (operand < step->task->inputs) {
        v->first_read = v->first_read == SK_NONE ? index : v->first_read;
        v->last_read = index;
        return;
    }
    v->is_fixed = v->writes++ == 0 && v->first_read == SK_NONE && !v->is_carried &&
                  step->task->op != &sk_scatter_op && sk_is_whole(formula, view);
    v->first_write = v->first_write == SK_NONE ? index : v->first_write;
    v->last_write = index;
    v->shape = v->is_fixed ? view->shape : v->shape; /* its step's axes are then its own */
}

void sk_formula_survey(sk_formula *formula)
{
    for (sk_variable *v = formula->variables; v < formula->variables + formula->variable_count;
         ++v) {
        v->writes = 0;
        v->first_write = v->last_write = v->first_read = v->last_read = SK_NONE;
        v->is_fixed = v->role == SK_ARGUMENT || v->role == SK_CONSTANT;
    }
    for (int i = 0, loop = SK_NONE; i < formula->step_count; ++i) {
        sk_step *step = &formula->steps[i];
        step->loop = loop;
        if (step->task->op == &sk_loop_begin) {
            loop = i;
        } else if (step->task->op == &sk_loop_end) {
            step->partner = loop;
            formula->steps[loop].partner = i;
            loop = formula->steps[loop].loop;
        }
        for (int operand = 0; operand <= step->task->count; ++operand) {
            if (sk_touched(step->task, operand)) {
                note_use(formula, i, operand);
            }
        }
    }
}

static sk_variable *variable_of(const sk_formula *formula, const sk_view *view)
{
    return &formula->variables[sk_variable_of(view)];
}

static void drop(sk_step *step)
{
    free(step->task);
    step->task = NULL;
}

static void close_gaps(sk_formula *formula)
{
    int count = 0;
    for (int i = 0; i < formula->step_count; ++i) {
        if (formula->steps[i].task) {
            formula->steps[count++] = formula->steps[i];
        }
    }
    formula->step_count = count;
    sk_formula_survey(formula);
}

/* The steps between those two find the variable's bytes at `address` from now on. */
static void redirect(sk_formula *formula, int variable, uintptr_t address, int first, int last)
{
    for (int i = (int)sk_max(first, 0); i <= last; ++i) {
        const sk_task *task = formula->steps[i].task;
        for (int operand = 0; task && operand <= task->count; ++operand) {
            sk_view *view = sk_touched(task, operand);
            if (view && sk_variable_of(view) == variable) {
                view->address = address + sk_offset_of(view);
            }
        }
    }
}

/* The readers of a fixed variable read the bytes at `twin` instead. */
static void replace(sk_formula *formula, const sk_view *old, const sk_view *twin)
{
    const sk_variable *gone = variable_of(formula, old);
    sk_variable *heir = variable_of(formula, twin);
    const int variable = sk_variable_of(old);
    heir->last_read = (int)sk_max(heir->last_read, gone->last_read);
    formula->status = formula->status == variable ? sk_variable_of(twin) : formula->status;
    redirect(formula, variable, twin->address, gone->first_read, gone->last_read);
}

/* ---- Copies, and repeated work ---- */

static bool is_plain_copy(const sk_task *task)
{
    const sk_view *source = task->operands[0];
    return task->op == &sk_elementwise_op &&
           ((const sk_elementwise *)task->options)->ufunc == sk_ufunc_copy && source &&
           source->dtype == task->operands[task->inputs]->dtype && sk_view_is_contiguous(source) &&
           !sk_view_is_flagged(source);
}

static bool is_replaceable(const sk_formula *formula, const sk_view *view)
{
    return !view || (variable_of(formula, view)->is_fixed &&
                     variable_of(formula, view)->role == SK_TEMPORARY);
}

/* Whether a step's values can still be read at a later one. */
static bool is_in_scope(const sk_formula *formula, int earlier, int later)
{
    const int loop = formula->steps[earlier].loop;
    return loop == SK_NONE || later < formula->steps[loop].partner;
}

static bool bypass_copy(sk_formula *formula, int index)
{
    const sk_task *task = formula->steps[index].task;
    if (!is_plain_copy(task)) {
        return false;
    }
    const sk_view *source = task->operands[0];
    const sk_view *out = task->operands[task->inputs];
    const sk_variable *from = variable_of(formula, source);
    const bool is_settled =
        from->is_fixed || (from->last_write < index && formula->steps[index].loop == SK_NONE);
    if (!is_settled || !is_replaceable(formula, out) || sk_variable_of(out) == formula->status) {
        return false;
    }
    replace(formula, out, source);
    return true;
}

/* A result takes the place of the temporary that it is a copy of. */
static bool rename_result(sk_formula *formula, int index)
{
    const sk_task *task = formula->steps[index].task;
    if (!is_plain_copy(task) ||
        variable_of(formula, task->operands[task->inputs])->role != SK_RESULT ||
        !sk_is_whole(formula, task->operands[0])) {
        return false;
    }
    sk_variable *result = variable_of(formula, task->operands[task->inputs]);
    sk_variable *source = variable_of(formula, task->operands[0]);
    if (source->role != SK_TEMPORARY || source->is_shared || source->last_write > index ||
        result->writes > 1 || result->last_read != SK_NONE ||
        sk_variable_of(task->operands[0]) == formula->status ||
        (source->is_carried && sk_variable_bytes(source) <= CARRIED_BYTES)) {
        return false;
    }
    source->role = SK_RESULT;
    source->place = result->place;
    formula->operands[result->place] = sk_variable_of(task->operands[0]);
    result->role = SK_TEMPORARY;
    return true;
}

static bool is_same_view(const sk_view *a, const sk_view *b)
{
    return a == b || (a && b && a->dtype == b->dtype && a->conjugated == b->conjugated &&
                      a->negated == b->negated && sk_shape_equal(&a->shape, &b->shape) &&
                      sk_views_coincide(a, b));
}

static bool is_pure(const sk_formula *formula, const sk_task *task)
{
    bool is = task->op != &sk_loop_begin && task->op != &sk_loop_end;
    for (int i = 0; is && i <= task->count; ++i) {
        const sk_view *view = sk_touched(task, i);
        is = i < task->inputs ? !view || variable_of(formula, view)->is_fixed
                              : is_replaceable(formula, view);
    }
    return is;
}

static bool does_the_same(const sk_task *a, const sk_task *b)
{
    bool does = a->op == b->op;
    for (int i = 0; does && i <= a->count; ++i) {
        const sk_view *x = sk_touched(a, i);
        const sk_view *y = sk_touched(b, i);
        does = i < a->inputs || !x || !y
                   ? is_same_view(x, y)
                   : x->dtype == y->dtype && sk_shape_equal(&x->shape, &y->shape);
    }
    return does && memcmp(a->options, b->options, a->op->option_bytes) == 0;
}

static bool reuse_earlier(sk_formula *formula, int index)
{
    const sk_task *task = formula->steps[index].task;
    for (int i = is_pure(formula, task) ? index - 1 : SK_NONE; i >= 0; --i) {
        const sk_task *earlier = formula->steps[i].task;
        if (earlier && does_the_same(earlier, task) && is_pure(formula, earlier) &&
            is_in_scope(formula, i, index)) {
            for (int operand = task->inputs; operand <= task->count; ++operand) {
                if (sk_touched(task, operand)) {
                    replace(formula, sk_touched(task, operand), sk_touched(earlier, operand));
                }
            }
            return true;
        }
    }
    return false;
}

static void remove_where(sk_formula *formula, bool (*is_needless)(sk_formula *, int))
{
    for (int i = 0; i < formula->step_count; ++i) {
        if (is_needless(formula, i)) {
            drop(&formula->steps[i]);
        }
    }
    close_gaps(formula);
}

/* ---- Dead work, and work that depends on no item ---- */

/* Whether all of a step's inputs are marked, or any of its outputs. */
static bool reads_only(const sk_task *task, const bool *marks)
{
    bool does = true;
    for (int i = 0; i < task->inputs; ++i) {
        does &= !task->operands[i] || marks[sk_variable_of(task->operands[i])];
    }
    return does;
}

static bool writes_any(const sk_task *task, const bool *marks)
{
    bool does = false;
    for (int i = task->inputs; i <= task->count; ++i) {
        does |= sk_touched(task, i) && marks[sk_variable_of(sk_touched(task, i))];
    }
    return does;
}

/* Returns whether that changed anything. */
static bool mark(const sk_task *task, int first, int end, bool *marks, bool value)
{
    bool has_changed = false;
    for (int i = first; i < end; ++i) {
        if (sk_touched(task, i)) {
            has_changed |= marks[sk_variable_of(sk_touched(task, i))] != value;
            marks[sk_variable_of(sk_touched(task, i))] = value;
        }
    }
    return has_changed;
}

static bool is_control(const sk_task *task)
{
    return task->op == &sk_loop_begin || task->op == &sk_loop_end;
}

/* Marks all that the marked variables are computed from. */
static void mark_sources(const sk_formula *formula, bool with_loops, bool *marks)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (int i = formula->step_count - 1; i >= 0; --i) {
            const sk_task *task = formula->steps[i].task;
            if ((with_loops && is_control(task)) || writes_any(task, marks)) {
                has_changed |= mark(task, 0, task->count + 1, marks, true);
            }
        }
    }
}

static void remove_dead(sk_formula *formula, bool *is_live)
{
    for (int i = 0; i < formula->variable_count; ++i) {
        is_live[i] = formula->variables[i].role == SK_RESULT || i == formula->status;
    }
    mark_sources(formula, true, is_live);
    for (sk_step *step = formula->steps; step < formula->steps + formula->step_count; ++step) {
        if (!is_control(step->task) && !writes_any(step->task, is_live)) {
            drop(step);
        }
    }
    close_gaps(formula);
}

/* Marks the temporaries that follow from the marked variables alone. One that is written in parts
 * must be whole before it is read. */
static void mark_followers(const sk_formula *formula,
                           bool (*admits)(const sk_formula *, const sk_task *), bool *marks)
{
    for (int i = 0; i < formula->variable_count; ++i) {
        const sk_variable *v = &formula->variables[i];
        marks[i] |= v->role == SK_TEMPORARY && !v->is_carried && v->writes > 0 &&
                    (v->first_read == SK_NONE || v->last_write < v->first_read);
    }
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (const sk_step *step = formula->steps; step < formula->steps + formula->step_count;
             ++step) {
            const sk_task *task = step->task;
            bool follows = reads_only(task, marks) && admits(formula, task);
            for (int i = task->inputs; i <= task->count; ++i) {
                follows &= !sk_touched(task, i) || marks[sk_variable_of(sk_touched(task, i))];
            }
            has_changed |= !follows && mark(task, task->inputs, task->count + 1, marks, false);
        }
    }
}

/* The CPU forms of some factorizations need SciPy. */
static bool is_foldable(const sk_formula *formula, const sk_task *task)
{
    const sk_view *out = is_control(task) ? NULL : task->operands[task->inputs];
    return out && !task->signature &&
           sk_variable_bytes(variable_of(formula, out)) <= FOLDED_BYTES &&
           !(task->op == &sk_elementwise_op &&
             sk_ufuncs[((const sk_elementwise *)task->options)->ufunc].traits & SK_LENGTHY);
}

static sk_status fold_constants(sk_formula *formula, sk_host_runner *run, bool *is_constant)
{
    for (int i = 0; i < formula->variable_count; ++i) {
        is_constant[i] = formula->variables[i].role == SK_CONSTANT;
    }
    mark_followers(formula, is_foldable, is_constant);
    for (int i = 0; i < formula->variable_count; ++i) {
        sk_variable *v = &formula->variables[i];
        if (is_constant[i] && v->role == SK_TEMPORARY) {
            SK_TRY(sk_formula_reserve(formula, sk_variable_bytes(v), &v->place));
            v->role = SK_CONSTANT;
            v->is_shared = true;
        }
    }
    sk_status status = SK_OK;
    for (sk_step *step = formula->steps; step < formula->steps + formula->step_count; ++step) {
        if (status != SK_OK || !writes_any(step->task, is_constant)) {
            continue;
        }
        for (int i = 0; i < step->task->count; ++i) {
            sk_view *view = step->task->operands[i];
            if (view) {
                view->address = (uintptr_t)formula->constants + variable_of(formula, view)->place +
                                sk_offset_of(view);
            }
        }
        sk_put_on_stack(step->task, &(sk_shape){0});
        status = run(step->task);
        drop(step);
    }
    close_gaps(formula);
    return status;
}

/* A plain scatter would have to wait. */
static bool is_hoistable(const sk_formula *formula, const sk_task *task)
{
    (void)formula;
    return !is_control(task) && task->op != &sk_scatter_op;
}

static bool is_worth_hoisting(const sk_task *task)
{
    int64_t elements = 0;
    for (int i = 0; i < task->count; ++i) {
        elements =
            sk_max(elements, task->operands[i] ? sk_shape_size(&task->operands[i]->shape) : 0);
    }
    const bool is_map = task->op == &sk_elementwise_op;
    elements *=
        task->op == &sk_matmul_op && task->operands[SK_B] ? sk_columns(task->operands[SK_B]) : 1;
    return task->signature || task->inputs == 0 ||
           (!(is_map && sk_unit_cost(task) <= CHEAP_UNIT) &&
            elements * sk_unit_cost(task) > HOISTED_COST);
}

static sk_status hoist(sk_formula *formula, bool *is_shared, bool *is_hoisted)
{
    for (int i = 0; i < formula->variable_count; ++i) {
        is_shared[i] = formula->variables[i].is_shared;
        is_hoisted[i] = false;
    }
    mark_followers(formula, is_hoistable, is_shared);
    for (const sk_step *step = formula->steps; step < formula->steps + formula->step_count;
         ++step) {
        if (writes_any(step->task, is_shared) && is_worth_hoisting(step->task)) {
            mark(step->task, step->task->inputs, step->task->count + 1, is_hoisted, true);
        }
    }
    mark_sources(formula, false, is_hoisted);
    for (int i = 0; i < formula->variable_count; ++i) {
        formula->variables[i].is_shared |= is_hoisted[i];
    }
    for (int i = 0; i < formula->step_count; ++i) {
        const sk_step step = formula->steps[i];
        sk_step *front = &formula->steps[formula->shared_steps];
        if (writes_any(step.task, is_hoisted)) {
            memmove(front + 1, front, (i - formula->shared_steps++) * sizeof step);
            *front = step;
        }
    }
    sk_formula_survey(formula);
    return SK_OK;
}

/* A formula whose status is always 0 cannot fail. */
static void settle_status(sk_formula *formula)
{
    const sk_variable *status =
        formula->status == SK_NONE ? NULL : &formula->variables[formula->status];
    if (status && status->role == SK_CONSTANT &&
        *(const int32_t *)(formula->constants + status->place) == 0) {
        formula->status = SK_NONE;
    }
}

sk_status sk_formula_simplify(sk_formula *formula, sk_host_runner *run)
{
    bool *marks = calloc(2, formula->variable_count + 1);
    if (!marks) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    sk_formula_survey(formula);
    remove_where(formula, bypass_copy);
    remove_dead(formula, marks);
    sk_status status = fold_constants(formula, run, marks);
    if (status == SK_OK) {
        settle_status(formula);
        remove_where(formula, reuse_earlier);
        status = hoist(formula, marks, marks + formula->variable_count);
        remove_where(formula, rename_result);
    }
    free(marks);
    return status;
}
