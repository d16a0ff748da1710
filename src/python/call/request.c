#include "python/call/function.h"

#include "ops/checks.h"
#include "python/call/capture.h"
#include "python/fuse/trace.h"
#include "python/streaming/batched.h"

enum { OMITTED = -1 }; /* for the rank of a layout that the check has left alone */

void sk_request_start(sk_request *request, const sk_op *op, const void *defaults, PyObject *stream)
{
    sk_call_start(&request->call, stream);
    sk_task_start(&request->task, op, request->options);
    memset(request->objects, 0, offsetof(sk_request, layouts) - offsetof(sk_request, objects));
    request->layouts = request->usual_layouts;
    request->result_axes.ndim = 0;
    request->gives_our_array = op->gives_our_array;
    defaults = defaults ? defaults : op->defaults;
    if (defaults) {
        memcpy(request->options, defaults, op->option_bytes);
    } else {
        memset(request->options, 0, op->option_bytes);
    }
}

sk_status sk_request_import(sk_request *request)
{
    sk_task *task = &request->task;
    request->is_imported = true;
    for (int i = 0, count = task->count; i < count; ++i) {
        PyObject *object = request->objects[i];
        if (!object) {
            continue;
        }
        task->has_out = i >= task->inputs;
        SK_TRY(task->has_out
                   ? sk_call_output(&request->call, object, task->names[i], request->reads_out,
                                    &task->operands[i])
                   : sk_call_input(&request->call, object, task->names[i], &task->operands[i]));
    }
    return SK_OK;
}

/* All that comes before anything is allocated or written. */
static inline sk_status check(sk_request *request)
{
    sk_task *task = &request->task;
    SK_TRY(request->is_imported ? SK_OK : sk_request_import(request));
    for (int i = 0; i < task->count - task->inputs; ++i) {
        request->layouts[i].shape.ndim = OMITTED;
    }
    SK_TRY((task->op->check ? task->op->check : sk_check_signature)(task, request->layouts));
    for (int i = task->count - task->inputs; i-- > 0;) { /* the first that is not omitted */
        if (request->layouts[i].shape.ndim != OMITTED) {
            task->result = request->layouts[i].dtype;
        }
    }
    SK_TRY(task->has_out && task->op->takes_out_as_new
               ? sk_check_out_as_new(task, task->operands[task->inputs], request->layouts)
               : SK_OK);
    return sk_call_place(&request->call);
}

typedef sk_status result_maker(sk_request *request, sk_view *layout, sk_view **view);

static inline sk_status add_results(sk_request *request, result_maker *make)
{
    sk_task *task = &request->task;
    for (int i = task->inputs; i < task->count && !task->has_out; ++i) {
        sk_view *layout = &request->layouts[i - task->inputs];
        SK_TRY(layout->shape.ndim == OMITTED ? SK_OK : make(request, layout, &task->operands[i]));
    }
    if (!request->wants_status) {
        return SK_OK;
    }
    sk_view layout;
    SK_TRY(sk_view_init(&layout, SK_INT32, &task->stack));
    return make(request, &layout, &task->status);
}

static void release(sk_request *request)
{
    sk_call_release(&request->call);
    Py_XDECREF(request->held);
}

/* ---- Results ---- */

static inline sk_kind kind_of_results(const sk_request *request)
{
    return request->gives_our_array ? SK_OURS : sk_call_kind(&request->call);
}

static inline sk_status make_result(sk_request *request, sk_view *layout, sk_view **view)
{
    sk_call *call = &request->call;
    const sk_kind kind = kind_of_results(request);
    return request->task.op->orders_result && !sk_tracer()
               ? sk_ordered_result(call, kind, layout, &request->result_axes, view)
               : sk_call_result(call, kind, layout, view);
}

static sk_status compute(sk_request *request)
{
    sk_task *task = &request->task;
    SK_TRY(check(request));
    request->hides_status = task->fault && !request->wants_status && sk_tracer();
    request->wants_status |= request->hides_status;
    SK_TRY(add_results(request, make_result));
    if (task->fault && !request->wants_status) {
        SK_TRY(sk_refuse_in_capture("the check for failed matrices", "pass status=True"));
        task->failures = &request->failures;
    }
    SK_TRY(sk_call_perform(&request->call, task));
    if (request->failures.count == 0) {
        return SK_OK;
    }
    SK_TRY(sk_task_complain(task));
    return PyErr_WarnEx(PyExc_RuntimeWarning, sk_message(), 1) < 0 ? SK_RAISED : SK_OK;
}

static PyObject *deliver(const sk_request *request, const sk_slot *slot)
{
    PyObject *result = sk_call_deliver(&request->call, slot);
    if (request->result_axes.ndim > 0 && result) {
        return sk_ordered_deliver(kind_of_results(request), result, &request->result_axes);
    }
    return slot->is_given || request->task.op->keeps_0d ? result : sk_scalar_if_0d(result);
}

/* Takes over the tuple. This is tuple.__new__, which spares the named tuple's own Python frame. */
static PyObject *name_items(PyObject *tuple, const sk_request *request)
{
    PyObject *type = sk_import_once(request->task.op->module, request->result_type);
    PyObject *named =
        type ? PyObject_CallMethod((PyObject *)&PyTuple_Type, "__new__", "OO", type, tuple) : NULL;
    Py_DECREF(tuple);
    return named;
}

/* The results are the slots that are written, but for that of the status. */
static PyObject *deliver_results(const sk_request *request)
{
    const sk_slot *results[SK_MAX_OPERANDS];
    int count = 0;
    for (const sk_slot *slot = request->call.slots;
         slot <= request->call.output - request->wants_status; ++slot) {
        results[count] = slot;
        count += slot->writes;
    }
    if (count == 1) {
        return deliver(request, results[0]);
    }
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; ++i) {
        PyObject *item = deliver(request, results[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple && request->result_type ? name_items(tuple, request) : tuple;
}

PyObject *sk_request_finish(sk_request *request, sk_status status)
{
    status = status == SK_OK ? compute(request) : status;
    PyObject *result = status == SK_OK ? deliver_results(request) : sk_raise(status);
    if (result && request->wants_status) {
        result = Py_BuildValue("NN", result, deliver(request, request->call.output));
    }
    const sk_task *task = &request->task;
    if (result && request->wants_status && task->fault && sk_tracer()) {
        result = PyObject_CallMethod(sk_tracer(), "conclude", "Nssii", result, task->name,
                                     task->fault, request->hides_status, task->op->blame != NULL);
    }
    release(request);
    return result;
}

/* ---- sk.explain ---- */

static sk_status pretend_result(sk_request *request, sk_view *layout, sk_view **view)
{
    if (request->task.op->orders_result) {
        sk_ordered_layout(&request->call, kind_of_results(request), layout);
    }
    *view = sk_pretend_result(&request->call, layout);
    return SK_OK;
}

/* A host operand is planned for as its copy will be: aligned, and overlapping nothing. */
static sk_status explain(sk_request *request, sk_explanation *explanation, PyObject *copies)
{
    const sk_task *task = &request->task;
    request->call.task = &request->task;
    SK_TRY(check(request));
    SK_TRY(add_results(request, pretend_result));
    SK_TRY(sk_pretend_staging(&request->call));
    const sk_device *device = request->call.device;
    sk_status status = SK_OK;
    if (device || !task->op->cpu_routine) { /* it may open a library, which takes long */
        SK_WITHOUT_GIL(status, task->op->explain(device, task, explanation));
    } else {
        explanation->routine = task->op->cpu_routine;
    }
    if (!device) {
        explanation->route = "cpu";
        explanation->reason = "the device is the CPU";
    }
    for (int i = 0; status == SK_OK && i < task->count; ++i) {
        status =
            task->names[i] ? sk_note_copy(copies, task->names[i], explanation->copies[i]) : SK_OK;
    }
    return status;
}

PyObject *sk_request_explain(sk_request *request, sk_status status)
{
    sk_explanation e = {0};
    PyObject *copies = status == SK_OK ? PyDict_New() : sk_raise(status);
    status = copies ? explain(request, &e, copies) : SK_RAISED;
    PyObject *chunks =
        status == SK_OK ? sk_explain_host_data(&request->call, copies) : sk_raise(status);
    PyObject *result = chunks ? Py_BuildValue("sssOzO", e.route, e.routine ? e.routine : e.routines,
                                              e.reason, copies, e.order[0] ? e.order : NULL, chunks)
                              : NULL;
    Py_XDECREF(chunks);
    Py_XDECREF(copies);
    release(request);
    return result;
}
