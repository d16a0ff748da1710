/* Hands a task to its CPU form, in skcuda_c/_cpu/. */
#include "python/cpu/cpu.h"

#include "device/pace.h"
#include "python/call/function.h"
#include "python/convert.h"

#include <stdlib.h>

enum {
    ITEM_OVERHEAD = 1024,
    SLOWDOWN = 8 /* of a core beside a GPU's multiprocessor, in NumPy's plainest loops */
};

static PyObject *load_operands(const sk_task *task)
{
    PyObject *arrays = PyTuple_New(task->count);
    for (int i = 0; arrays && i < task->count; ++i) {
        PyObject *array = NULL;
        if (i == task->inputs && sk_task_needs_copy(task)) {
            sk_new_ndarray(&(sk_view){.dtype = task->result, .shape = task->operands[i]->shape},
                           &array);
        } else {
            array = task->operands[i] ? sk_cpu_load(task->operands[i]) : Py_NewRef(Py_None);
        }
        if (!array || PyTuple_SetItem(arrays, i, array) < 0) {
            Py_CLEAR(arrays);
        }
    }
    return arrays;
}

/* `first` is the place of the part in the whole stack. */
static void report(const sk_task *part, PyArrayObject *statuses, int64_t first)
{
    const int *status = PyArray_DATA(statuses);
    for (int64_t i = 0, count = PyArray_SIZE(statuses); i < count; ++i) {
        sk_task_report(part, first + i, status[i]);
    }
}

/* The form writes a conjugated or negated output in a copy, which is then stored; and likewise
 * an `out` that is unlike a new one. */
static sk_status run_part(const sk_task *part, PyObject *options, int64_t first)
{
    PyObject *form = sk_import_once("_cpu", part->op->cpu_form);
    PyObject *arrays = form ? load_operands(part) : NULL;
    PyObject *answer = arrays ? PyObject_Call(form, arrays, options) : NULL;
    const bool has_last_step = answer && PyCallable_Check(answer);
    sk_status status = has_last_step ? sk_discard(PyObject_CallNoArgs(answer)) : sk_made(answer);
    for (int i = part->inputs; status == SK_OK && i < part->count; ++i) {
        if (part->operands[i] &&
            (sk_view_is_flagged(part->operands[i]) || sk_task_needs_copy(part))) {
            status = sk_cpu_store(part->operands[i], Py_NewRef(PyTuple_GetItem(arrays, i)));
        }
    }
    if (status == SK_OK && PyArray_Check(answer)) {
        report(part, (PyArrayObject *)answer, first);
    }
    Py_XDECREF(answer);
    Py_XDECREF(arrays);
    return status;
}

/* Whether no part could change what another reads. */
static bool is_divisible(const sk_task *task)
{
    const sk_view *out = task->operands[task->inputs];
    for (int i = 0; task->has_out && i < task->inputs; ++i) {
        const sk_view *input = task->operands[i];
        if (input && sk_views_may_overlap(input, out) &&
            !(input->shape.ndim == out->shape.ndim && sk_views_coincide(input, out))) {
            return false;
        }
    }
    return true;
}

static void cut(const sk_task *task, const sk_view *whole, const sk_shape *corner,
                const sk_shape *box, sk_view *part)
{
    const uint32_t item_axes = sk_task_item_axes(task, whole);
    sk_view_copy(part, whole);
    for (int axis = whole->shape.ndim - 1, place = box->ndim; axis >= 0; --axis) {
        if (!(item_axes >> axis & 1) && (--place, whole->shape.extents[axis] > 1)) {
            part->address += corner->extents[place] * part->strides[axis];
            part->shape.extents[axis] = box->extents[place];
        }
    }
}

static sk_status run_parts(const sk_task *task, const sk_shape *stack, int64_t most,
                           PyObject *options)
{
    sk_task *part = sk_task_copy(task);
    sk_status status = part ? SK_OK : SK_OUT_OF_HOST_MEMORY();
    sk_shape corner;
    sk_shape box;
    for (int64_t first = 0; status == SK_OK && first < sk_shape_size(stack);
         first += sk_shape_size(&box)) {
        sk_find_box(stack, first, most, &corner, &box);
        for (int i = 0; i < task->count; ++i) {
            if (task->operands[i]) {
                cut(task, task->operands[i], &corner, &box, part->operands[i]);
            }
        }
        status = sk_check_signals();
        status = status == SK_OK ? run_part(part, options, first) : status;
    }
    free(part);
    return status;
}

static sk_status run(const sk_task *task, PyObject *options)
{
    const double work = task->op->item_work ? task->op->item_work(task) : 0;
    if (work == 0) {
        return run_part(task, options, 0);
    }
    const sk_shape stack = sk_task_stack(task);
    const int64_t most =
        sk_max((int64_t)(sk_multiprocessor_work / SLOWDOWN / (work + ITEM_OVERHEAD)), 1);
    return sk_shape_size(&stack) > most && is_divisible(task)
               ? run_parts(task, &stack, most, options)
               : run_part(task, options, 0);
}

sk_status sk_cpu_run(sk_task *task)
{
    if (task->op->run_on_host) {
        return task->op->run_on_host(sk_cpu_run, task);
    }
    if (task->op->prepare_for_cpu) {
        task->op->prepare_for_cpu(task);
    }
    PyObject *options = PyDict_New();
    sk_status status = options ? sk_options_export(task, options) : SK_RAISED;
    status = status == SK_OK ? run(task, options) : status;
    Py_XDECREF(options);
    return status;
}

sk_status sk_cpu_apply(const sk_op *op, const void *options, const sk_view *const *operands)
{
    sk_task task;
    sk_task_start(&task, op, (void *)options);
    memcpy(task.operands, operands, task.count * sizeof(sk_view *));
    task.has_out = true;
    sk_task *copy = sk_task_copy(&task);
    const sk_status status = copy ? sk_cpu_run(copy) : SK_OUT_OF_HOST_MEMORY();
    free(copy);
    return status;
}
