/* The module's functions that make arrays. */
#include "python/call/call.h"

#include "python/convert.h"
#include "python/fuse/trace.h"
#include "python/runtime/runtime.h"

static sk_status leave_on_gpu(sk_stream *Py_UNUSED(stream), const void *Py_UNUSED(work))
{
    return SK_OK;
}

static sk_status leave_on_cpu(const void *Py_UNUSED(work))
{
    return SK_OK;
}

static sk_status allocate(sk_call *call, PyObject *shape_object, PyObject *dtype_object,
                          PyObject *device)
{
    sk_view layout;
    sk_view *result = NULL;
    SK_TRY(sk_to_layout(shape_object, dtype_object, &layout));
    SK_TRY(device && device != Py_None ? sk_to_device(device, &call->device) : SK_OK);
    SK_TRY(sk_call_result(call, SK_OURS, &layout, &result));
    return sk_tracer() ? SK_OK : sk_call_run(call, &(sk_runner){leave_on_gpu, leave_on_cpu}, NULL);
}

/* A NULL `value` leaves the array unfilled. */
static PyObject *create(PyObject *shape, PyObject *dtype, PyObject *device, PyObject *value)
{
    sk_call call;
    sk_call_start(&call, NULL);
    PyObject *array = sk_call_finish(&call, allocate(&call, shape, dtype, device));
    if (array && value && sk_array_store(array, value) != SK_OK) {
        Py_CLEAR(array);
    }
    return array;
}

static PyObject *parse_and_create(PyObject *args, PyObject *kwargs, const char *format,
                                  PyObject *value)
{
    static char *keywords[] = {"shape", "dtype", "device", NULL};
    PyObject *shape = NULL;
    PyObject *dtype = NULL;
    PyObject *device = NULL;
    return PyArg_ParseTupleAndKeywords(args, kwargs, format, keywords, &shape, &dtype, &device)
               ? create(shape, dtype, device, value)
               : NULL;
}

static PyObject *empty(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs)
{
    return parse_and_create(args, kwargs, "O|O$O:empty", NULL);
}

static PyObject *zeros(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs)
{
    return parse_and_create(args, kwargs, "O|O$O:zeros", Py_False);
}

static PyObject *ones(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs)
{
    return parse_and_create(args, kwargs, "O|O$O:ones", Py_True);
}

static PyObject *full(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs)
{
    static char *keywords[] = {"shape", "fill_value", "dtype", "device", NULL};
    PyObject *shape = NULL;
    PyObject *value = NULL;
    PyObject *dtype = Py_None;
    PyObject *device = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "OO|O$O:full", keywords, &shape, &value, &dtype,
                                     &device)) {
        return NULL;
    }
    if (dtype != Py_None) {
        return create(shape, dtype, device, value);
    }
    sk_operand operand = {.name = "fill_value"};
    const sk_status status = sk_operand_import(&operand, value, NULL);
    dtype = status == SK_OK ? (PyObject *)sk_dtype_to_descr(operand.view.dtype) : sk_raise(status);
    sk_operand_clear(&operand);
    return SK_DERIVE(dtype, create(shape, dtype, device, value));
}

static PyObject *eye(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs)
{
    static char *keywords[] = {"N", "M", "k", "dtype", "device", NULL};
    PyObject *rows = NULL;
    PyObject *columns = Py_None;
    PyObject *offset = NULL;
    PyObject *dtype = NULL;
    PyObject *device = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|OOO$O:eye", keywords, &rows, &columns,
                                     &offset, &dtype, &device)) {
        return NULL;
    }
    PyObject *shape = PyTuple_Pack(2, rows, columns == Py_None ? rows : columns);
    PyObject *array = SK_DERIVE(shape, create(shape, dtype, device, Py_False));
    PyObject *diagonal = !array   ? NULL
                         : offset ? sk_array_diagonals(array, offset)
                                  : PyObject_CallMethod(array, "_diagonals", "i", 0);
    if (SK_CONSUME(diagonal, sk_array_store(diagonal, Py_True)) != SK_OK) {
        Py_CLEAR(array);
    }
    return array;
}

static PyObject *asarray(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs)
{
    static char *keywords[] = {"x", "dtype", "device", "copy", "stream", NULL};
    PyObject *object = NULL;
    sk_asarray_options o = {0};
    return PyArg_ParseTupleAndKeywords(args, kwargs, "O|O$OOO:asarray", keywords, &object, &o.dtype,
                                       &o.device, &o.copy, &o.stream)
               ? sk_asarray(object, o)
               : NULL;
}

static PyObject *asnumpy(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs)
{
    static char *keywords[] = {"x", "stream", NULL};
    PyObject *object = NULL;
    PyObject *stream = NULL;
    return PyArg_ParseTupleAndKeywords(args, kwargs, "O|$O:asnumpy", keywords, &object, &stream)
               ? sk_asnumpy(object, stream)
               : NULL;
}

/* The libraries that we know are read directly, for their flags and streams. Host memory is
 * uploaded, as asarray does it. */
static PyObject *import_dlpack(PyObject *object, sk_asarray_options options)
{
    bool has_dlpack = false;
    if (sk_has_attribute(object, "__dlpack__", &has_dlpack) != SK_OK) {
        return NULL;
    }
    if (!has_dlpack) {
        return PyErr_Format(PyExc_TypeError, "%R has no __dlpack__", Py_TYPE(object));
    }
    sk_operand operand = {.name = "x"};
    sk_status status = sk_peer_kind(object, &operand.kind);
    if (status == SK_OK &&
        (sk_has_current_stream(operand.kind) || sk_is_array(object) || PyArray_Check(object))) {
        return sk_asarray(object, options);
    }
    if (status == SK_OK) {
        operand.object = Py_NewRef(object);
        status = sk_refuse_own_protocols(object, operand.name);
    }
    status = status == SK_OK ? sk_dlpack_import(&operand, object, NULL) : status;
    status = status == SK_OK && operand.device ? sk_operand_keep(&operand, NULL) : status;
    PyObject *array = NULL;
    if (status != SK_OK) {
        sk_raise(status);
    } else if (operand.device) {
        array = sk_asarray(operand.owner, options);
    } else {
        PyObject *host = (PyObject *)sk_view_to_ndarray(&operand.view);
        array = SK_DERIVE(host, sk_asarray(host, options));
    }
    sk_operand_clear(&operand);
    return array;
}

static PyObject *from_dlpack(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs)
{
    static char *keywords[] = {"", "device", "copy", NULL};
    PyObject *object = NULL;
    sk_asarray_options o = {0};
    return PyArg_ParseTupleAndKeywords(args, kwargs, "O|$OO:from_dlpack", keywords, &object,
                                       &o.device, &o.copy)
               ? import_dlpack(object, o)
               : NULL;
}

PyMethodDef sk_creation_functions[] = {
    SK_KEYWORD_METHOD("empty", empty),
    SK_KEYWORD_METHOD("zeros", zeros),
    SK_KEYWORD_METHOD("ones", ones),
    SK_KEYWORD_METHOD("full", full),
    SK_KEYWORD_METHOD("eye", eye),
    SK_KEYWORD_METHOD("asarray", asarray),
    SK_KEYWORD_METHOD("asnumpy", asnumpy),
    SK_KEYWORD_METHOD("broadcast_to", sk_py_broadcast_to),
    SK_KEYWORD_METHOD("from_dlpack", from_dlpack),
    {"_copy_like", sk_py_copy_like, METH_VARARGS, NULL},
    {0},
};
