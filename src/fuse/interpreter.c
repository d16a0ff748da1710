/* Runs a program over a stack, a box of items at a time, so that its temporaries stay bounded. */
#include "fuse/program.h"

#include "core/interrupt.h"
#include "device/pool.h"
#include "device/transfer.h"
#include "ops/array/elementwise.h"
#include "ops/array/ops.h"
#include "ops/array/reduce.h"

#include <math.h>
#include <stdlib.h>

enum { BOX_BYTES = 256 << 20 };

/* A variable's memory. Its view has the axes of the box, unless it is shared, and then its own. */
typedef struct {
    bool is_bound, is_shared;
    void *owned; /* an sk_buffer, or host memory */
    sk_view view;
} cell;

typedef struct {
    sk_stream *stream; /* NULL on the host */
    sk_host_runner *run;
    const sk_task *task;
    const sk_fused_program *program;
    const sk_view *operands[SK_MAX_OPERANDS]; /* the arguments and the results */
    cell *cells;
    sk_shape box;
    int64_t first; /* the place of the box in the stack */
} machine;

/* ---- The same on either device ---- */

static sk_status run_task(const machine *m, sk_task *task)
{
    return m->stream ? sk_task_run(m->stream, task) : m->run(task);
}

static sk_status apply(const machine *m, sk_elementwise work,
                       const sk_view *const inputs[SK_UFUNC_INPUTS], const sk_view *out)
{
    sk_task task;
    sk_task_start(&task, &sk_elementwise_op, &work);
    memcpy(task.operands, inputs, sizeof(sk_view *[SK_UFUNC_INPUTS]));
    task.operands[SK_UFUNC_INPUTS] = (sk_view *)out;
    return run_task(m, &task);
}

static sk_status copy(const machine *m, const sk_view *source, const sk_view *target)
{
    return apply(m, sk_copying(source->dtype, target->dtype),
                 (const sk_view *[]){source, NULL, NULL}, target);
}

static sk_status fill(const machine *m, sk_scalar number, const sk_view *target)
{
    sk_elementwise work = sk_copying(target->dtype, target->dtype);
    work.numbers[0] = number;
    return apply(m, work, (const sk_view *[SK_UFUNC_INPUTS]){0}, target);
}

static sk_status allocate(const machine *m, sk_dtype dtype, const sk_shape *shape, cell *c)
{
    c->is_bound = true;
    c->owned = NULL;
    SK_TRY(sk_view_init(&c->view, dtype, shape));
    const int64_t bytes = sk_max(sk_view_bytes(&c->view), 1);
    sk_buffer *buffer = NULL;
    SK_TRY(m->stream ? sk_pool_allocate(m->stream, bytes, &buffer) : SK_OK);
    c->owned = buffer ? (void *)buffer : calloc(1, bytes);
    c->view.address = buffer ? buffer->address : (uintptr_t)c->owned;
    return c->owned ? SK_OK : SK_OUT_OF_HOST_MEMORY();
}

static void release(const machine *m, cell *c)
{
    if (c->is_bound && c->owned) {
        m->stream ? sk_pool_free(c->owned, m->stream) : free(c->owned);
    }
    c->is_bound = false;
}

/* ---- Variables ---- */

/* Temporaries, constants and numbers are bound when they are first needed. */
static sk_status find_view(const machine *m, int variable, const sk_view **view)
{
    const sk_formula *formula = &m->program->formula;
    const sk_variable *v = &formula->variables[variable];
    cell *c = &m->cells[m->program->cells[variable]];
    *view = &c->view;
    if (c->is_bound) {
        return SK_OK;
    }
    sk_shape shape = v->is_shared ? (sk_shape){0} : m->box;
    shape.extents[shape.ndim++] = sk_shape_size(&v->shape);
    c->is_shared = v->is_shared;
    if (v->role == SK_CONSTANT) {
        SK_TRY(sk_view_init(&c->view, v->dtype, &shape));
        c->view.address = (m->stream ? m->task->operands[formula->arguments]->address
                                     : (uintptr_t)formula->constants) +
                          v->place;
        return SK_OK;
    }
    SK_TRY(allocate(m, v->dtype, &shape, c));
    return v->is_number
               ? fill(m, ((const sk_fused_options *)m->task->options)->numbers[v->place], &c->view)
               : SK_OK;
}

/* Turns a view of a variable into one of its memory, with the box's axes from `axis` on. */
static sk_status resolve(const machine *m, sk_view *view, int axis)
{
    const sk_view *memory = NULL;
    const bool is_shared = m->program->formula.variables[sk_variable_of(view)].is_shared;
    SK_TRY(find_view(m, sk_variable_of(view), &memory));
    view->address = memory->address + sk_offset_of(view);
    for (int i = 0; i < m->box.ndim; ++i) {
        sk_view_insert_axis(view, axis + i);
        view->shape.extents[axis + i] = m->box.extents[i];
        view->strides[axis + i] = is_shared ? 0 : memory->strides[i];
    }
    return SK_OK;
}

static void release_dead(const machine *m, int end)
{
    const sk_formula *formula = &m->program->formula;
    for (int i = 0; i < formula->variable_count; ++i) {
        const sk_variable *v = &formula->variables[i];
        if (m->program->cells[i] != SK_NONE && v->role == SK_TEMPORARY && i != formula->status &&
            sk_max(v->last_read, v->last_write) < end &&
            (!v->is_shared || end <= formula->shared_steps)) {
            release(m, &m->cells[m->program->cells[i]]);
        }
    }
}

/* ---- Segments ---- */

static sk_status run_plain(const machine *m, int step)
{
    sk_task *task = sk_task_copy(m->program->formula.steps[step].task);
    sk_status status = task ? SK_OK : SK_OUT_OF_HOST_MEMORY();
    for (int i = 0; status == SK_OK && i <= task->count; ++i) {
        status = sk_touched(task, i) ? resolve(m, sk_touched(task, i), sk_place_of_stack(task, i))
                                     : SK_OK;
    }
    if (status == SK_OK) {
        sk_put_on_stack(task, &m->box);
        status = run_task(m, task);
    }
    free(task);
    return status;
}

static sk_status run_kernel(const machine *m, const sk_segment *segment)
{
    const sk_view *views[SK_MOST_FUSED_OPERANDS];
    for (int i = 0; i < segment->operand_count; ++i) {
        SK_TRY(segment->operands[i].home == SK_IN_LAUNCH
                   ? SK_OK
                   : find_view(m, segment->operands[i].variable, &views[i]));
    }
    return sk_launch_segment(m->stream, m->task, segment, views, &m->box, m->first);
}

/* A graph cannot look, so it takes every turn, in which the items that are done stay as they are.
 */
static sk_status find_any(const machine *m, sk_view flags, bool *has_any)
{
    *has_any = m->stream && (m->stream->graph || m->stream->is_captured);
    if (*has_any) {
        return SK_OK;
    }
    SK_TRY(resolve(m, &flags, 0));
    if (!m->stream) {
        for (int64_t i = 0; !*has_any && i < sk_shape_size(&m->box); ++i) {
            *has_any = ((const char *)flags.address)[i]; /* which need not be 1 */
        }
        return SK_OK;
    }
    cell any;
    sk_status status = allocate(m, SK_BOOL, &(sk_shape){0}, &any);
    const sk_reduce work = sk_reduce_of(sk_reduction_any, &flags, UINT64_MAX, &any.view);
    status = status == SK_OK ? sk_reduce_run(m->stream, &work, NULL) : status;
    status = status == SK_OK ? sk_download(m->stream, has_any, any.view.address, sizeof *has_any)
                             : status;
    release(m, &any);
    return status;
}

static sk_status run_segments(const machine *m, const sk_segment *first, int count);

static sk_status run_loop(const machine *m, const sk_segment *loop)
{
    const sk_task *task = m->program->formula.steps[loop->first].task;
    bool goes_on = true;
    for (int64_t turn = 0; goes_on && turn < *(const int64_t *)task->options; ++turn) {
        SK_TRY(task->operands[0] ? find_any(m, *task->operands[0], &goes_on) : SK_OK);
        SK_TRY(goes_on ? run_segments(m, loop + 1, loop->body) : SK_OK);
        SK_TRY(m->stream ? sk_check_interrupt() : SK_OK);
    }
    return SK_OK;
}

static sk_status run_segments(const machine *m, const sk_segment *first, int count)
{
    for (const sk_segment *s = first; s < first + count; s += 1 + s->body) {
        SK_TRY(s->kind == SK_FUSED_KERNEL ? run_kernel(m, s)
               : s->kind == SK_HOST_LOOP  ? run_loop(m, s)
                                          : run_plain(m, s->first));
        if (first == m->program->segments && count > 1) { /* nothing dies within a loop */
            release_dead(m, s->end);
        }
    }
    return SK_OK;
}

/* What a kernel that finishes does. */
static sk_status finish_on_host(const machine *m)
{
    const sk_formula *formula = &m->program->formula;
    sk_view status = sk_formula_view(formula, formula->status);
    status.shape.ndim = 0;
    SK_TRY(resolve(m, &status, 0));
    const int32_t *statuses = (const int32_t *)status.address;
    for (int64_t i = 0; i < sk_shape_size(&m->box); ++i) {
        sk_task_report(m->task, m->first + i,
                       statuses[formula->variables[formula->status].is_shared ? 0 : i]);
    }
    for (const cell *c = m->cells + formula->arguments;
         c < m->cells + formula->arguments + formula->results; ++c) {
        sk_elementwise work = sk_in_dtype(sk_ufunc_where, c->view.dtype, 0);
        sk_view failed = status;
        work.loop.inputs[0] = SK_BOOL;
        work.numbers[1] = (sk_scalar){NAN, NAN, 0};
        while (failed.shape.ndim < c->view.shape.ndim) {
            sk_view_insert_axis(&failed, failed.shape.ndim);
        }
        SK_TRY(apply(m, work, (const sk_view *[]){&failed, NULL, &c->view}, &c->view));
    }
    return SK_OK;
}

/* ---- The call's operands ---- */

static const sk_variable *operand_variable(const machine *m, int i)
{
    return &m->program->formula.variables[m->program->formula.operands[i]];
}

/* Whether the segments can work on the view itself. It then takes some of the kernels' carries. */
static bool suits(const machine *m, int i, const sk_view *view, int *carries)
{
    const sk_need need = m->program->needs[i];
    const sk_variable *v = operand_variable(m, i);
    const int alignment = need == SK_LIKE_NEW      ? SK_CHUNK_BYTES
                          : need == SK_DENSE_ITEMS ? sk_item_alignment(v)
                                                   : sk_itemsize(view);
    if (view->dtype != v->dtype || sk_view_is_flagged(view)) {
        return false;
    }
    if (sk_view_is_contiguous(view) || need == SK_LIKE_NEW) {
        return sk_view_is_contiguous(view) && view->address % alignment == 0;
    }
    sk_view item = *view;
    sk_view starts = *view;
    while (item.shape.ndim > m->program->formula.cores[i].ndim) {
        sk_view_remove_axis(&item, 0);
    }
    starts.shape.ndim -= need == SK_DENSE_ITEMS ? item.shape.ndim : 0;
    const int taken = *carries + sk_count_carries(view);
    const bool does = taken <= SK_FUSED_CARRIES &&
                      sk_view_alignment(&starts, alignment) == alignment &&
                      (need == SK_ANY_STRIDES || sk_view_is_contiguous(&item));
    *carries = does ? taken : *carries;
    return does;
}

static void cut(const machine *m, int i, const sk_shape *corner, sk_view *part)
{
    sk_view_copy(part, m->operands[i]);
    for (int axis = 0; axis < m->box.ndim && !operand_variable(m, i)->is_shared; ++axis) {
        part->address += corner->extents[axis] * part->strides[axis];
        part->shape.extents[axis] = m->box.extents[axis];
    }
}

/* Binds those that are shared, or else the others. */
static sk_status bind_operands(const machine *m, bool are_shared, const sk_shape *corner,
                               int *carries)
{
    const sk_formula *formula = &m->program->formula;
    for (int i = 0; i < formula->arguments + formula->results; ++i) {
        cell *c = &m->cells[i];
        if (!m->operands[i] || operand_variable(m, i)->is_shared != are_shared) {
            continue;
        }
        cut(m, i, corner, &c->view);
        c->is_bound = true;
        c->is_shared = are_shared;
        c->owned = NULL;
        if (!suits(m, i, &c->view, carries)) {
            const sk_view given = c->view;
            SK_TRY(allocate(m, operand_variable(m, i)->dtype, &given.shape, c));
            SK_TRY(i < formula->arguments ? copy(m, &given, &c->view) : SK_OK);
        }
    }
    return SK_OK;
}

static sk_status run_box(const machine *m, const sk_shape *corner, int carries)
{
    const sk_fused_program *program = m->program;
    const sk_formula *formula = &program->formula;
    SK_TRY(bind_operands(m, false, corner, &carries));
    SK_TRY(run_segments(m, program->segments, program->segment_count));
    SK_TRY(!m->stream && formula->status != SK_NONE ? finish_on_host(m) : SK_OK);
    for (int i = formula->arguments; i < formula->arguments + formula->results; ++i) {
        if (m->cells[i].owned) {
            sk_view part;
            cut(m, i, corner, &part);
            SK_TRY(copy(m, &m->cells[i].view, &part));
        }
    }
    for (cell *c = m->cells; c < m->cells + program->cell_count; ++c) {
        if (c->is_bound && !c->is_shared) {
            release(m, c);
        }
    }
    return SK_OK;
}

/* One kernel that takes two operands through shared memory has read an item before it writes it. */
static bool is_hazard(const machine *m, int argument, int result)
{
    const sk_fused_program *program = m->program;
    const sk_view *in = m->operands[argument];
    const sk_view *out = m->operands[result];
    const bool is_staged = program->segment_count == 1 &&
                           program->needs[argument] == SK_ANY_STRIDES &&
                           program->needs[result] == SK_ANY_STRIDES;
    return sk_views_may_overlap(in, out) &&
           !(is_staged && !operand_variable(m, argument)->is_shared && in->dtype == out->dtype &&
             sk_shape_equal(&in->shape, &out->shape) && sk_views_coincide(in, out));
}

/* The copies take the cells after the program's. */
static sk_status protect_arguments(machine *m)
{
    const sk_formula *formula = &m->program->formula;
    for (int i = 0; i < formula->arguments; ++i) {
        for (int j = formula->arguments;
             m->operands[i] && j < formula->arguments + formula->results; ++j) {
            cell *c = &m->cells[m->program->cell_count + i];
            if (is_hazard(m, i, j)) {
                SK_TRY(allocate(m, m->operands[i]->dtype, &m->operands[i]->shape, c));
                SK_TRY(copy(m, m->operands[i], &c->view));
                m->operands[i] = &c->view;
            }
        }
    }
    return SK_OK;
}

static int64_t choose_box(const machine *m, int carries)
{
    const sk_formula *formula = &m->program->formula;
    int64_t bytes = m->program->item_bytes;
    for (int i = 0; i < formula->arguments + formula->results; ++i) {
        const sk_variable *v = operand_variable(m, i);
        bytes += !m->operands[i] || v->is_shared || suits(m, i, m->operands[i], &carries)
                     ? 0
                     : sk_variable_bytes(v);
    }
    return bytes > 0 ? sk_max(BOX_BYTES / bytes, 1) : INT64_MAX;
}

static sk_status run_stack(machine *m, const sk_shape *stack)
{
    const sk_formula *formula = &m->program->formula;
    int carries = 0;
    SK_TRY(m->task->has_out ? protect_arguments(m) : SK_OK);
    SK_TRY(m->task->status && formula->status == SK_NONE ? fill(m, (sk_scalar){0}, m->task->status)
                                                         : SK_OK);
    SK_TRY(bind_operands(m, true, NULL, &carries));
    for (int step = 0; step < formula->shared_steps; ++step) {
        SK_TRY(run_plain(m, step));
        release_dead(m, step + 1);
    }
    const int64_t count = sk_shape_size(stack);
    const int64_t most = sk_min(choose_box(m, carries), count);
    for (sk_shape corner; m->first < count; m->first += sk_shape_size(&m->box)) {
        sk_find_box(stack, m->first, most, &corner, &m->box);
        SK_TRY(run_box(m, &corner, carries));
    }
    return SK_OK;
}

sk_status sk_interpret(sk_stream *stream, sk_host_runner *run, const sk_task *task)
{
    const sk_fused_program *program = ((const sk_fused_options *)task->options)->program;
    const sk_formula *formula = &program->formula;
    sk_shape stack = task->operands[task->inputs]->shape;
    stack.ndim -= formula->cores[formula->arguments].ndim;
    if (sk_shape_size(&stack) == 0) {
        return SK_OK;
    }
    const int count = program->cell_count + (task->has_out ? formula->arguments : 0);
    cell usual[SK_MAX_OPERANDS];
    machine m = {stream, run, task, program,
                 .cells = count <= SK_MAX_OPERANDS ? usual : malloc(count * sizeof(cell))};
    if (!m.cells) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    for (int i = 0; i < formula->arguments + formula->results; ++i) {
        m.operands[i] = task->operands[i + (i >= formula->arguments)];
    }
    for (int i = 0; i < count; ++i) {
        m.cells[i].is_bound = false;
    }
    const sk_status status = run_stack(&m, &stack);
    for (int i = 0; i < count; ++i) {
        release(&m, &m.cells[i]);
    }
    free(m.cells == usual ? NULL : m.cells);
    return status;
}
