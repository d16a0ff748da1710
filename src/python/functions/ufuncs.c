/* The elementwise functions, and the way in for the operators and for copies. */
#include "python/functions/functions.h"

#include "ops/array/elementwise.h"
#include "ops/array/ops.h"
#include "python/call/capture.h"
#include "python/convert.h"
#include "python/fuse/trace.h"

#include <math.h>

enum { OUT = SK_UFUNC_INPUTS };

/* A number travels in the launch, so it is never uploaded, and a Graph can hold it. */
typedef struct {
    PyObject *numbers[SK_UFUNC_INPUTS]; /* Python's own, or NULL */
    sk_input_type types[SK_UFUNC_INPUTS];
} inputs;

static bool find_weak_type(PyObject *object, sk_input_type *type)
{
    const sk_dtype dtype = PyFloat_CheckExact(object)     ? SK_FLOAT64
                           : PyLong_CheckExact(object)    ? SK_INT64
                           : PyBool_Check(object)         ? SK_BOOL
                           : PyComplex_CheckExact(object) ? SK_COMPLEX128
                                                          : SK_DTYPE_COUNT;
    *type = (sk_input_type){dtype, true};
    return dtype != SK_DTYPE_COUNT;
}

/* `assigned` is NULL, or the dtype in which NumPy is to read whatever is no array of numbers. */
static sk_status read_input(sk_request *request, int i, const sk_dtype *assigned, inputs *read)
{
    sk_call *call = &request->call;
    PyObject *object = request->objects[i];
    if (!assigned && find_weak_type(object, &read->types[i])) {
        read->numbers[i] = Py_NewRef(object);
        return SK_OK;
    }
    sk_operand *operand = &sk_call_add(call, request->task.names[i], true, false)->operand;
    operand->takes_swapped = call->batched_name;
    operand->host_dtype = assigned && !PyArray_Check(object) ? assigned : NULL;
    operand->dtype_of_objects = assigned;
    SK_TRY(sk_operand_import(operand, object, call->stream_argument));
    read->types[i] = (sk_input_type){operand->view.dtype, false};
    if (operand->kind != SK_NUMPY || operand->view.shape.ndim > 0 || operand->is_swapped) {
        request->task.operands[i] = &operand->view;
        return SK_OK;
    }
    PyObject *array = (PyObject *)sk_view_to_ndarray(&operand->view);
    read->numbers[i] = SK_DERIVE(array, PyObject_CallMethod(array, "item", NULL));
    sk_operand_clear(operand);
    --call->count;
    return sk_made(read->numbers[i]);
}

/* 0 if the integer fits the dtype, and otherwise its sign. */
static int excess(PyObject *integer, sk_dtype dtype)
{
    int overflow = 0;
    const long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    const int bits = 8 * sk_dtypes[dtype].size - (sk_dtypes[dtype].kind == 'i');
    if (overflow > 0 && dtype == SK_UINT64) {
        PyLong_AsUnsignedLongLong(integer);
        overflow = PyErr_Occurred() != NULL;
        PyErr_Clear();
        return overflow;
    }
    if (overflow != 0 || (value < 0 && sk_dtypes[dtype].kind == 'u')) {
        return overflow != 0 ? overflow : -1;
    }
    return bits >= 63 || value >> bits == 0 ? 0 : value > 0 ? 1 : value >> bits == -1 ? 0 : -1;
}

static bool is_integral(sk_dtype dtype)
{
    return dtype != SK_BOOL && !sk_is_inexact(dtype);
}

sk_status sk_to_scalar(PyObject *number, sk_dtype dtype, sk_scalar *scalar)
{
    if (dtype == SK_BOOL) {
        scalar->integer = PyObject_IsTrue(number);
    } else if (sk_is_inexact(dtype)) {
        scalar->real = PyComplex_RealAsDouble(number);
        scalar->imag = PyComplex_Check(number) ? PyComplex_ImagAsDouble(number) : 0;
    } else if (excess(number, dtype) == 0) {
        scalar->integer = (long long)PyLong_AsUnsignedLongLongMask(number);
    } else {
        PyErr_Format(PyExc_OverflowError, "Python integer %R out of bounds for %s", number,
                     sk_dtypes[dtype].name);
    }
    return PyErr_Occurred() ? SK_RAISED : SK_OK;
}

/* Two of Python's integers may both be too large for any dtype, so only their order is kept. */
static sk_status keep_order(PyObject **numbers)
{
    const int order = PyObject_RichCompareBool(numbers[0], numbers[1], Py_GT) -
                      PyObject_RichCompareBool(numbers[0], numbers[1], Py_LT);
    for (int i = 0; i < 2; ++i) {
        Py_DECREF(numbers[i]);
        numbers[i] = PyLong_FromLong(i == 0 ? order : 0);
        SK_TRY(sk_made(numbers[i]));
    }
    return SK_OK;
}

static bool is_python_integer(sk_input_type type)
{
    return type.is_weak && type.dtype == SK_INT64;
}

/* An integer that the other side's dtype cannot hold compares as an infinity does. */
static sk_status find_loop(sk_elementwise *work, inputs *read)
{
    const sk_dtype asked = work->loop.result;
    const bool compares = sk_ufuncs[work->ufunc].traits & SK_EXACT_INTEGERS;
    if (compares && is_python_integer(read->types[0]) && is_python_integer(read->types[1])) {
        SK_TRY(keep_order(read->numbers));
    }
    SK_TRY(sk_find_loop(work->ufunc, read->types, &work->loop));
    for (int i = 0; i < 2 && compares; ++i) {
        const sk_dtype dtype = work->loop.inputs[i];
        const int sign =
            read->numbers[i] && is_integral(dtype) ? excess(read->numbers[i], dtype) : 0;
        if (sign != 0) {
            Py_DECREF(read->numbers[i]);
            read->numbers[i] = PyFloat_FromDouble(copysign(INFINITY, sign));
            SK_TRY(sk_made(read->numbers[i]));
            read->types[i].dtype = SK_FLOAT64;
            work->loop.result = asked;
            SK_TRY(sk_find_loop(work->ufunc, read->types, &work->loop));
        }
    }
    return SK_OK;
}

/* NumPy gives this warning itself on the CPU device. */
static sk_status warn_if_lossy(sk_request *request, sk_dtype from, sk_dtype to)
{
    if (!sk_is_complex(from) || sk_is_complex(to) || to == SK_BOOL) {
        return SK_OK;
    }
    SK_TRY(sk_call_place(&request->call));
    PyObject *category = sk_import("numpy.exceptions", "ComplexWarning");
    const bool is_done =
        category && (!request->call.device ||
                     PyErr_WarnEx(category, "this cast discards the imaginary part", 1) == 0);
    return sk_release_after(category, is_done ? SK_OK : SK_RAISED);
}

static sk_status read_inputs(sk_request *request, inputs *read)
{
    sk_task *task = &request->task;
    sk_elementwise *work = task->options;
    const int count = sk_ufuncs[work->ufunc].inputs;
    const bool is_copy = work->ufunc == sk_ufunc_copy;
    for (int i = 0; i < count; ++i) {
        SK_TRY(read_input(request, i, is_copy ? &work->loop.result : NULL, read));
        request->objects[i] = NULL;
    }
    SK_TRY(sk_request_import(request));
    work->loop.inputs[0] = read->types[0].dtype;
    SK_TRY(is_copy ? warn_if_lossy(request, work->loop.inputs[0], work->loop.result)
                   : find_loop(work, read));
    for (int i = 0; i < count; ++i) {
        SK_TRY(read->numbers[i]
                   ? sk_to_scalar(read->numbers[i], work->loop.inputs[i], &work->numbers[i])
                   : SK_OK);
    }
    if (!sk_checks_exponents(task) || !task->operands[1]) {
        return SK_OK;
    }
    return sk_tracer()
               ? SK_FAIL(SK_BAD_TYPE, "a formula cannot check for negative exponents of integers; "
                                      "make them unsigned, or the base a float")
               : sk_refuse_in_capture("the check for negative exponents", "make them unsigned");
}

sk_status sk_read_ufunc_inputs(sk_request *request)
{
    inputs read = {0};
    const sk_status status = read_inputs(request, &read);
    for (int i = 0; i < SK_UFUNC_INPUTS; ++i) {
        Py_XDECREF(read.numbers[i]);
    }
    return status;
}

void sk_start_ufunc(sk_request *request, sk_ufunc ufunc, sk_dtype dtype, PyObject *stream)
{
    sk_request_start(request, &sk_elementwise_op, NULL, stream);
    sk_elementwise *work = request->task.options;
    work->ufunc = ufunc;
    work->loop.result = dtype;
    request->task.name = sk_ufunc_names[ufunc];
    request->gives_our_array = true;
}

static sk_status read_ufunc(sk_request *request, PyObject *const *given)
{
    static const char *const names[][SK_UFUNC_INPUTS] = {
        {"x"}, {"x1", "x2"}, {"x", "min", "max"}, {"condition", "x1", "x2"}};
    sk_elementwise *work = request->task.options;
    const int count = sk_ufuncs[work->ufunc].inputs;
    for (int i = 0; i < count; ++i) {
        request->objects[i] = given[i];
        request->task.names[i] = names[count - 1 + (work->ufunc == sk_ufunc_where)][i];
    }
    if (work->ufunc == sk_ufunc_copy && work->loop.result == SK_DTYPE_COUNT) {
        return SK_FAIL(SK_BAD_TYPE, "a copy needs its dtype");
    }
    return sk_read_ufunc_inputs(request);
}

#define KEYWORDS "out?, *, dtype, stream, progress"
#define INPUTS_1 "x, "
#define INPUTS_2 "x1, x2, "
#define INPUTS_3 "condition, x1, x2, "
#define FUNCTION(name, inputs, kinds, traits)                                                      \
    {(traits)&SK_PRIVATE ? "_" #name : #name, &sk_elementwise_op, INPUTS_##inputs KEYWORDS,        \
     read_ufunc,                                                                                   \
     .defaults = &(const sk_elementwise){sk_ufunc_##name, .loop.result = SK_DTYPE_COUNT}},

const sk_function sk_ufunc_functions[] = {SK_UFUNCS(FUNCTION){0}};
