#include "fuse/formula.h"

#include "ops/array/elementwise.h"
#include "ops/array/ops.h"

#include <stdlib.h>

const sk_op sk_loop_begin = {.name = "loop", .inputs = 1, .option_bytes = sizeof(int64_t)};
const sk_op sk_loop_end = {.name = "end of loop"};

/* Arrays grow to the next power of two. */
static sk_status make_room(void *pointer, int count, size_t size)
{
    void **array = pointer;
    void *grown = count & (count - 1) ? *array : realloc(*array, sk_max(2LL * count, 1) * size);
    *array = grown ? grown : *array;
    return grown ? SK_OK : SK_OUT_OF_HOST_MEMORY();
}

static sk_status refuse_length(void)
{
    return SK_FAIL(SK_BAD_VALUE,
                   "the formula has more than %d operations, since Python's loops are unrolled; "
                   "write a long loop with skcuda_c.scan or skcuda_c.while_loop",
                   SK_MOST_STEPS);
}

sk_view sk_formula_view(const sk_formula *formula, int variable)
{
    sk_view view;
    sk_view_init(&view, formula->variables[variable].dtype, &formula->variables[variable].shape);
    view.address = (uintptr_t)(variable + 1) << SK_VARIABLE_BITS;
    return view;
}

sk_status sk_formula_add(sk_formula *formula, sk_variable_role role, sk_dtype dtype,
                         const sk_shape *shape, sk_view *view)
{
    SK_TRY(sk_view_init(view, dtype, shape));
    if (sk_view_bytes(view) >> SK_VARIABLE_BITS != 0) {
        return SK_FAIL(SK_NO_MEMORY, "a value of shape %s in a formula is too large",
                       sk_shape_format(shape).text);
    }
    SK_TRY(formula->variable_count < 4 * SK_MOST_STEPS ? SK_OK : refuse_length());
    SK_TRY(make_room(&formula->variables, formula->variable_count, sizeof(sk_variable)));
    const int index = formula->variable_count;
    sk_variable *variable = &formula->variables[index];
    *variable = (sk_variable){role, dtype, *shape, .is_shared = role == SK_CONSTANT,
                              .born = formula->step_count};
    if (role == SK_ARGUMENT || role == SK_RESULT) {
        variable->place = formula->arguments + formula->results;
        if (variable->place == SK_MAX_OPERANDS - 2) { /* the constants and the status need two */
            return SK_FAIL(SK_BAD_VALUE, "a formula has at most %d arguments and results in all",
                           SK_MAX_OPERANDS - 2);
        }
        formula->operands[variable->place] = index;
        formula->cores[variable->place] = *shape;
        ++*(role == SK_ARGUMENT ? &formula->arguments : &formula->results);
    }
    ++formula->variable_count;
    *view = sk_formula_view(formula, index);
    return SK_OK;
}

sk_status sk_formula_reserve(sk_formula *formula, int64_t bytes, int64_t *place)
{
    *place = formula->constant_bytes;
    const int64_t total = *place + sk_round_up(sk_max(bytes, 1), SK_CHUNK_BYTES);
    char *grown = realloc(formula->constants, total);
    if (!grown) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    memset(grown + *place, 0, total - *place);
    formula->constants = grown;
    formula->constant_bytes = total;
    return SK_OK;
}

sk_status sk_formula_add_constant(sk_formula *formula, const sk_view *values, sk_view *view)
{
    const int64_t bytes = sk_view_bytes(values);
    for (int i = 0; i < formula->variable_count; ++i) {
        const sk_variable *v = &formula->variables[i];
        if (v->role == SK_CONSTANT && v->dtype == values->dtype &&
            sk_shape_equal(&v->shape, &values->shape) &&
            memcmp(formula->constants + v->place, (const void *)values->address, bytes) == 0) {
            *view = sk_formula_view(formula, i);
            return SK_OK;
        }
    }
    int64_t place = 0;
    SK_TRY(sk_formula_reserve(formula, bytes, &place));
    SK_TRY(sk_formula_add(formula, SK_CONSTANT, values->dtype, &values->shape, view));
    formula->variables[sk_variable_of(view)].place = place;
    memcpy(formula->constants + place, (const void *)values->address, bytes);
    return SK_OK;
}

/* An item that has left a loop still runs its steps, so only what the loop masks may change, or be
 * read after it. */
static sk_status check_scopes(const sk_formula *formula, const sk_task *task)
{
    for (int i = 0; i < task->count; ++i) {
        const sk_variable *variable =
            task->operands[i] ? &formula->variables[sk_variable_of(task->operands[i])] : NULL;
        if (variable && variable->is_gone) {
            return SK_FAIL(SK_BAD_VALUE,
                           "a value from a loop's body cannot be kept for later; make it part of "
                           "the state, or an output of a scan");
        }
        if (variable && i >= task->inputs && variable->born <= formula->open_loop &&
            !variable->is_carried) {
            return SK_FAIL(SK_BAD_VALUE,
                           "a loop's body cannot change an array that was made before the "
                           "loop; make it part of the state");
        }
    }
    return SK_OK;
}

static sk_status append(sk_formula *formula, const sk_task *task)
{
    SK_TRY(formula->step_count < SK_MOST_STEPS ? check_scopes(formula, task) : refuse_length());
    SK_TRY(make_room(&formula->steps, formula->step_count, sizeof(sk_step)));
    sk_task *copy = sk_task_copy(task);
    if (!copy) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    copy->name = task->op->name; /* a function's own may not last */
    copy->has_out = false;
    copy->failures = NULL;
    formula->steps[formula->step_count++] = (sk_step){copy, formula->open_loop, SK_NONE};
    return SK_OK;
}

static sk_status append_copy(sk_formula *formula, const sk_view *source, const sk_view *target)
{
    sk_elementwise work = sk_copying(source->dtype, target->dtype);
    sk_view views[] = {*source, *target};
    sk_task task;
    sk_task_start(&task, &sk_elementwise_op, &work);
    sk_view_broadcast(&views[0], &target->shape);
    task.operands[0] = &views[0];
    task.operands[SK_UFUNC_INPUTS] = &views[1];
    return append(formula, &task);
}

/* Replaces an input by a copy of it. */
static sk_status detach(sk_formula *formula, sk_view *input)
{
    const sk_view source = *input;
    SK_TRY(sk_formula_add(formula, SK_TEMPORARY, source.dtype, &source.shape, input));
    return append_copy(formula, &source, input);
}

/* Each element of an output may depend only on the same element of what it overwrites. */
static sk_status detach_hazards(sk_formula *formula, sk_task *task)
{
    const sk_view *out = task->operands[task->inputs];
    for (int i = 0; i < task->inputs; ++i) {
        sk_view *input = task->operands[i];
        const bool is_hazard = input && sk_views_may_overlap(input, out) &&
                               !(task->op == &sk_elementwise_op && input->dtype == out->dtype &&
                                 sk_views_coincide(input, out));
        SK_TRY(is_hazard ? detach(formula, input) : SK_OK);
    }
    return SK_OK;
}

static sk_status flatten_sort(sk_formula *formula, sk_task *task)
{
    sk_axis_options *options = task->options;
    if (task->op != &sk_sort_op || !options->flattens) {
        return SK_OK;
    }
    SK_TRY(detach(formula, task->operands[0]));
    sk_view_reshape(task->operands[0], &task->operands[1]->shape);
    options->along = (sk_shape){1, {0}};
    options->flattens = false;
    return SK_OK;
}

/* Only a ufunc and a scatter write into what exists already. A step with no input gets a variable
 * that nothing else writes, so that it never runs for each item. */
static sk_status record_copy(sk_formula *formula, sk_task *task)
{
    const bool writes_in_place = task->op == &sk_elementwise_op || task->op == &sk_scatter_op;
    SK_TRY(flatten_sort(formula, task));
    if (writes_in_place || (!task->has_out && task->inputs > 0)) {
        SK_TRY(sk_align_operands(task));
        SK_TRY(task->has_out ? detach_hazards(formula, task) : SK_OK);
        return append(formula, task);
    }
    sk_view *out = task->operands[task->inputs];
    const sk_view target = *out;
    SK_TRY(sk_formula_add(formula, SK_TEMPORARY, task->result, &target.shape, out));
    const sk_view result = *out;
    SK_TRY(sk_align_operands(task));
    SK_TRY(append(formula, task));
    return append_copy(formula, &result, &target);
}

sk_status sk_formula_record(sk_formula *formula, const sk_task *task)
{
    for (int i = 0; i < task->count; ++i) { /* room for the axes of the stack and of a product */
        SK_TRY(task->operands[i] ? sk_check_ndim(2 * (int64_t)task->operands[i]->shape.ndim)
                                 : SK_OK);
    }
    sk_task *copy = sk_task_copy(task);
    const sk_status status = copy ? record_copy(formula, copy) : SK_OUT_OF_HOST_MEMORY();
    free(copy);
    return status;
}

sk_status sk_formula_begin_loop(sk_formula *formula, int64_t most_turns, const sk_view *condition)
{
    sk_task task;
    sk_task_start(&task, &sk_loop_begin, &most_turns);
    task.operands[0] = (sk_view *)condition;
    SK_TRY(append(formula, &task));
    formula->open_loop = formula->step_count - 1;
    return SK_OK;
}

sk_status sk_formula_end_loop(sk_formula *formula, bool is_kept)
{
    const int begin = formula->open_loop;
    SK_TRY(begin != SK_NONE ? SK_OK : SK_FAIL(SK_BAD_STATE, "no loop has begun"));
    formula->open_loop = formula->steps[begin].loop;
    for (int i = formula->variable_count - 1; i >= 0 && formula->variables[i].born > begin; --i) {
        sk_variable *v = &formula->variables[i];
        v->is_gone = v->role == SK_TEMPORARY && !v->is_carried;
    }
    while (!is_kept && formula->step_count > begin) {
        free(formula->steps[--formula->step_count].task);
    }
    sk_task task;
    sk_task_start(&task, &sk_loop_end, &task);
    return is_kept ? append(formula, &task) : SK_OK;
}

sk_status sk_formula_add_result(sk_formula *formula, const sk_view *value)
{
    sk_view result;
    SK_TRY(sk_formula_add(formula, SK_RESULT, value->dtype, &value->shape, &result));
    return append_copy(formula, value, &result);
}

static void *duplicate(const void *source, size_t bytes)
{
    void *copy = malloc(bytes + 1);
    return copy && bytes > 0 ? memcpy(copy, source, bytes) : copy;
}

sk_status sk_formula_copy(const sk_formula *formula, sk_formula *copy)
{
    *copy = *formula;
    copy->variables = duplicate(formula->variables, formula->variable_count * sizeof(sk_variable));
    copy->steps = duplicate(formula->steps, formula->step_count * sizeof(sk_step));
    copy->constants = duplicate(formula->constants, formula->constant_bytes);
    bool is_whole = copy->variables && copy->steps && copy->constants;
    for (copy->step_count = 0; is_whole && copy->step_count < formula->step_count;
         ++copy->step_count) {
        is_whole = (copy->steps[copy->step_count].task =
                        sk_task_copy(formula->steps[copy->step_count].task));
    }
    return is_whole ? SK_OK : SK_OUT_OF_HOST_MEMORY();
}

void sk_formula_clear(sk_formula *formula)
{
    for (int i = 0; i < formula->step_count; ++i) {
        free(formula->steps[i].task);
    }
    free(formula->steps);
    free(formula->variables);
    free(formula->constants);
}
