#include "ops/op.h"

#include "device/pace.h"
#include "ops/array/elementwise.h"
#include "ops/checks.h"
#include "ops/failure_flag.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    sk_task task;
    _Alignas(max_align_t) char options[SK_OPTION_BYTES];
    sk_view views[]; /* the operands, and the status */
} task_copy;

static sk_view *copy_view(sk_view *target, const sk_view *source)
{
    return source ? memcpy(target, source, sizeof *source) : NULL;
}

sk_task *sk_task_copy(const sk_task *task)
{
    task_copy *copy = malloc(sizeof *copy + (task->count + 1) * sizeof(sk_view));
    if (!copy) {
        return NULL;
    }
    copy->task = *task;
    copy->task.options = memcpy(copy->options, task->options, task->op->option_bytes);
    for (int i = 0; i < task->count; ++i) {
        copy->task.operands[i] = copy_view(&copy->views[i], task->operands[i]);
    }
    copy->task.status = copy_view(&copy->views[task->count], task->status);
    return &copy->task;
}

bool sk_task_needs_copy(const sk_task *task)
{
    if (!task->has_out || !task->op->takes_out_as_new) {
        return false;
    }
    const sk_view *out = task->operands[task->inputs];
    bool is_needed = out->dtype != task->result || sk_view_is_flagged(out) ||
                     !sk_view_is_contiguous(out) || out->address % SK_CHUNK_BYTES != 0;
    for (int i = 0; i < task->inputs; ++i) {
        is_needed |= task->operands[i] && sk_views_may_overlap(task->operands[i], out);
    }
    return is_needed;
}

sk_status sk_check_out_as_new(const sk_task *task, const sk_view *out, const sk_view *result)
{
    if (!sk_shape_equal(&out->shape, &result->shape)) {
        return SK_FAIL(SK_BAD_VALUE, "%s: out has shape %s, but the result has shape %s",
                       task->name, sk_shape_format(&out->shape).text,
                       sk_shape_format(&result->shape).text);
    }
    return sk_check_out(result->dtype, out, "out");
}

sk_status sk_task_queue(sk_stream *stream, const sk_task *task)
{
    if (!sk_task_needs_copy(task)) {
        return task->op->run(stream, task);
    }
    const sk_view *out = task->operands[task->inputs];
    sk_scratch copy = {.buffer = NULL};
    sk_task aside = *task;
    aside.operands[task->inputs] = &copy.view;
    SK_TRY(sk_scratch_allocate(stream, task->result, &out->shape, &copy));
    sk_status status = task->op->run(stream, &aside);
    status = status == SK_OK ? sk_copy(stream, &copy.view, out) : status;
    sk_scratch_free(stream, &copy);
    return status;
}

sk_status sk_task_run(sk_stream *stream, sk_task *task)
{
    task->report = (sk_report){.status = task->status ? (int *)task->status->address : NULL};
    if (!task->failures || sk_shape_size(&task->stack) == 0) {
        return sk_task_queue(stream, task);
    }
    sk_failure_flag *flag = NULL;
    SK_TRY(sk_failure_flag_start(stream, &task->report, &flag));
    const bool expected_wait = sk_expect_wait(true);
    const sk_status status = sk_task_queue(stream, task);
    sk_expect_wait(expected_wait);
    return sk_failure_flag_conclude(stream, flag, status, task->failures);
}

void sk_failures_add(sk_failures *all, const sk_failures *part, uint64_t first)
{
    all->first = all->count == 0 || first < all->first ? first : all->first;
    all->count += part->count;
    all->lost += part->lost;
}

void sk_task_report(const sk_task *task, int64_t item, int status)
{
    if (task->status) {
        ((int *)task->status->address)[item] = status;
    }
    if (task->failures && status != 0) {
        const sk_failures one = {.count = 1, .lost = status == SK_LOST_MULTIPLIER};
        sk_failures_add(task->failures, &one, item);
    }
}

static sk_shape_text format_index(const sk_shape *stack, int64_t place)
{
    sk_shape index = *stack;
    for (int i = stack->ndim - 1; i >= 0; --i) {
        index.extents[i] = place % stack->extents[i];
        place /= stack->extents[i];
    }
    sk_shape_text single = {""};
    sk_append(single.text, sizeof single.text, "%" PRId64, index.extents[0]);
    return stack->ndim == 1 ? single : sk_shape_format(&index);
}

sk_status sk_task_complain(const sk_task *task)
{
    const sk_failures *failures = task->failures;
    const char *fault = task->fault;
    const char *item = task->op->item ? task->op->item : "matrix";
    const sk_status status = task->op->blame ? task->op->blame(failures, &fault) : SK_BAD_MATRIX;
    if (task->stack.ndim == 0) {
        sk_set_message("%s: the %s %s", task->name, item, fault);
    } else {
        sk_set_message("%s: the %s at index %s %s (%" PRId64 " of %" PRId64
                       " failed; status=True tells which)",
                       task->name, item, format_index(&task->stack, (int64_t)failures->first).text,
                       fault, (int64_t)failures->count, sk_shape_size(&task->stack));
    }
    return status;
}

uint32_t sk_task_item_axes(const sk_task *task, const sk_view *view)
{
    return task->op->item_axes && view != task->status
               ? task->op->item_axes(task, view)
               : sk_last_axes(view, view == task->status ? 0 : view->shape.ndim - task->stack.ndim);
}

sk_shape sk_task_stack(const sk_task *task)
{
    sk_shape stack = {0};
    for (int i = 0; i < task->count; ++i) {
        const sk_view *view = task->operands[i];
        const uint32_t item_axes = view ? sk_task_item_axes(task, view) : 0;
        sk_shape own;
        own.ndim = 0;
        for (int axis = 0; view && axis < view->shape.ndim; ++axis) {
            if (!(item_axes >> axis & 1)) {
                own.extents[own.ndim++] = view->shape.extents[axis];
            }
        }
        sk_shape_broadcast(&stack, &own, &stack);
    }
    return stack;
}
