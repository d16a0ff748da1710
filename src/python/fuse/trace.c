#include "python/fuse/trace.h"

#include "ops/scratch.h"
#include "python/convert.h"
#include "python/cpu/cpu.h"
#include "python/runtime/runtime.h"

#include <stdlib.h>

typedef struct {
    PyObject *tracer;
    sk_formula *formula;
    sk_device *device;
    uint64_t serial;
} trace;

static _Thread_local trace *current;

PyObject *sk_tracer(void)
{
    return current ? current->tracer : NULL;
}

sk_status sk_check_trace(uint64_t serial)
{
    return current && current->serial == serial
               ? SK_OK
               : SK_FAIL(SK_BAD_TYPE, "a value from inside a fused function has no elements, and "
                                      "cannot be used outside it; return it from the function");
}

/* ---- Values ---- */

static PyObject *make_value(sk_variable_role role, sk_view *view)
{
    const sk_shape shape = view->shape;
    const sk_status status = sk_formula_add(current->formula, role, view->dtype, &shape, view);
    sk_array *array =
        status == SK_OK ? sk_array_new(current->device, view) : (sk_array *)sk_raise(status);
    if (array) {
        array->trace = current->serial;
    }
    return (PyObject *)array;
}

sk_status sk_trace_result(sk_operand *result)
{
    result->device = current->device;
    result->kind = SK_OURS;
    result->owner = make_value(SK_TEMPORARY, &result->view);
    result->object = Py_XNewRef(result->owner);
    return sk_made(result->owner);
}

/* What the check has broadcast is held once. */
static sk_status make_constant(sk_view *view)
{
    sk_view distinct = *view;
    sk_view dense;
    PyObject *copy = NULL;
    const sk_shape shape = view->shape;
    SK_TRY(sk_scratch_layout(view, view->dtype, 0, &dense));
    distinct.shape = dense.shape;
    SK_TRY(sk_new_ndarray(&dense, &copy));
    sk_status status = sk_cpu_store(&dense, sk_cpu_load(&distinct));
    status = status == SK_OK ? sk_formula_add_constant(current->formula, &dense, view) : status;
    sk_view_broadcast(view, &shape);
    return sk_release_after(copy, status);
}

static sk_status admit(sk_slot *slot)
{
    sk_operand *operand = &slot->operand;
    if (sk_is_array(operand->object) && sk_is_traced(operand->object)) {
        return SK_OK;
    }
    if (slot->writes) {
        return SK_FAIL(SK_BAD_TYPE,
                       "a formula cannot write to %s, which was made outside it; return the value, "
                       "or start from skcuda_c.zeros",
                       operand->name);
    }
    if (operand->device || operand->kind == SK_OURS) {
        return SK_FAIL(SK_BAD_TYPE,
                       "%s is a device array from outside the formula, whose values could change; "
                       "pass it as an argument",
                       operand->name);
    }
    return make_constant(&operand->view);
}

sk_status sk_trace_call(sk_call *call)
{
    if (!call->task) {
        return SK_FAIL(SK_BAD_TYPE, "only the dense array functions can be part of a formula; make "
                                    "this call before or after the fused function");
    }
    for (int i = 0; i < call->count; ++i) {
        SK_TRY(admit(&call->slots[i]));
    }
    return sk_formula_record(current->formula, call->task);
}

/* ---- What the tracer calls ---- */

static sk_status find_view(PyObject *value, const sk_view **view)
{
    SK_TRY(sk_check_trace(sk_is_array(value) ? sk_array_root((sk_array *)value)->trace : 0));
    *view = sk_view_of(value);
    return SK_OK;
}

static sk_status check_tracing(void)
{
    return current ? SK_OK : SK_FAIL(SK_BAD_STATE, "no formula is being traced");
}

static PyObject *get_tracer(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    return Py_NewRef(current ? current->tracer : Py_None);
}

/* An argument, or else a temporary that a loop may change. */
static PyObject *add_variable(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *shape = NULL;
    PyObject *dtype = NULL;
    int is_argument = 0;
    sk_view view = {0};
    sk_status status =
        PyArg_ParseTuple(args, "OOp", &shape, &dtype, &is_argument) ? check_tracing() : SK_RAISED;
    status = status == SK_OK ? sk_to_layout(shape, dtype, &view) : status;
    PyObject *value = status == SK_OK ? make_value(is_argument ? SK_ARGUMENT : SK_TEMPORARY, &view)
                                      : sk_raise(status);
    if (value) {
        current->formula->variables[sk_variable_of(&view)].is_carried = !is_argument;
    }
    return value;
}

static PyObject *begin_loop(PyObject *Py_UNUSED(module), PyObject *args)
{
    long long most_turns = 0;
    PyObject *condition = NULL;
    const sk_view *view = NULL;
    sk_status status =
        PyArg_ParseTuple(args, "LO", &most_turns, &condition) ? check_tracing() : SK_RAISED;
    status = status == SK_OK && condition != Py_None ? find_view(condition, &view) : status;
    return sk_none_or_raise(
        status == SK_OK ? sk_formula_begin_loop(current->formula, most_turns, view) : status);
}

static PyObject *end_loop(PyObject *Py_UNUSED(module), PyObject *is_kept)
{
    const sk_status status = check_tracing();
    return sk_none_or_raise(
        status == SK_OK ? sk_formula_end_loop(current->formula, is_kept == Py_True) : status);
}

/* The answer is the results, the status or None, the function's name, and what a failure means. */
static sk_status conclude(PyObject *answer)
{
    sk_formula *formula = current->formula;
    PyObject *results = NULL;
    PyObject *status = NULL;
    const char *name = NULL;
    const char *fault = NULL;
    const sk_view *view = NULL;
    SK_TRY(PyArg_ParseTuple(answer, "O!Oss", &PyList_Type, &results, &status, &name, &fault)
               ? SK_OK
               : SK_RAISED);
    sk_append(formula->name, sizeof formula->name, "%s", name);
    sk_append(formula->fault, sizeof formula->fault, "%s", fault);
    for (Py_ssize_t i = 0; i < PyList_Size(results); ++i) {
        SK_TRY(find_view(PyList_GetItem(results, i), &view));
        SK_TRY(sk_formula_add_result(formula, view));
    }
    if (status != Py_None) {
        SK_TRY(find_view(status, &view));
        formula->status = sk_variable_of(view);
    }
    return SK_OK;
}

static void destroy_formula(PyObject *capsule)
{
    sk_formula *formula = PyCapsule_GetPointer(capsule, SK_FORMULA_CAPSULE);
    sk_formula_clear(formula);
    free(formula);
}

/* Calls the tracer, and gives the formula of all that it did. */
static PyObject *record(PyObject *Py_UNUSED(module), PyObject *tracer)
{
    static uint64_t serial;
    trace own = {tracer, calloc(1, sizeof(sk_formula)), .serial = ++serial};
    if (!own.formula) {
        return PyErr_NoMemory();
    }
    PyObject *capsule = PyCapsule_New(own.formula, SK_FORMULA_CAPSULE, destroy_formula);
    if (!capsule) {
        free(own.formula);
        return NULL;
    }
    own.formula->open_loop = own.formula->status = SK_NONE;
    sk_status status = sk_default_device(&own.device);
    trace *outer = current;
    current = &own;
    PyObject *answer = status == SK_OK ? PyObject_CallNoArgs(tracer) : sk_raise(status);
    status = SK_CONSUME(answer, conclude(answer));
    current = outer;
    return status == SK_OK ? capsule : sk_release_for(capsule, sk_raise(status));
}

PyMethodDef sk_trace_functions[] = {
    {"_trace", record, METH_O, NULL},
    {"_tracer", get_tracer, METH_NOARGS, NULL},
    {"_add_variable", add_variable, METH_VARARGS, NULL},
    {"_begin_loop", begin_loop, METH_VARARGS, NULL},
    {"_end_loop", end_loop, METH_O, NULL},
    {0},
};
