/* Copies on the device: copy, astype, conj and assignment. */
#include "python/functions/functions.h"

#include "python/convert.h"
#include "python/fuse/trace.h"

/* Into `target`, or else into a new array. */
static PyObject *copy(PyObject *value, sk_dtype dtype, PyObject *target, PyObject *stream)
{
    sk_request request;
    sk_start_ufunc(&request, sk_ufunc_copy, dtype, stream);
    request.objects[0] = value;
    request.objects[SK_UFUNC_INPUTS] = target;
    request.task.names[0] = target ? "the value" : "the array";
    request.task.names[SK_UFUNC_INPUTS] = "the destination";
    return sk_request_finish(&request, sk_read_ufunc_inputs(&request));
}

PyObject *sk_array_convert(PyObject *array, sk_dtype dtype, PyObject *stream)
{
    return copy(array, dtype, NULL, stream);
}

PyObject *sk_array_copy(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return sk_array_convert(self, sk_view_of(self)->dtype, NULL);
}

PyObject *sk_array_astype(PyObject *self, PyObject *args, PyObject *kwargs)
{
    static char *keywords[] = {"dtype", "copy", NULL};
    PyObject *wanted = NULL;
    int copies = 1;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|$p:astype", keywords, &wanted, &copies)) {
        return NULL;
    }
    sk_dtype dtype = SK_FLOAT64;
    const sk_status status = sk_to_dtype(wanted, "the result", &dtype);
    if (status != SK_OK) {
        return sk_raise(status);
    }
    return copies || dtype != sk_view_of(self)->dtype ? sk_array_convert(self, dtype, NULL)
                                                      : Py_NewRef(self);
}

PyObject *sk_array_conj(PyObject *self, PyObject *Py_UNUSED(unused))
{
    sk_view view = *sk_view_of(self);
    view.conjugated ^= sk_is_complex(view.dtype);
    PyObject *conjugated = sk_array_view(self, &view);
    return SK_DERIVE(conjugated, sk_array_copy(conjugated, NULL));
}

sk_status sk_array_store(PyObject *array, PyObject *value)
{
    return sk_discard(copy(value, sk_view_of(array)->dtype, array, NULL));
}

int sk_array_assign(PyObject *self, PyObject *key, PyObject *value)
{
    if (!value) {
        PyErr_SetString(PyExc_ValueError, "array elements cannot be deleted");
        return -1;
    }
    if (sk_is_traced(self) && sk_view_of(self)->readonly) {
        PyErr_SetString(PyExc_ValueError,
                        "in a formula, a broadcast value or one that a value has picked, as in "
                        "x[i], is read-only; assign to x[i, j], or to a copy");
        return -1;
    }
    if (sk_is_advanced_index(key)) {
        return sk_discard(sk_call_python("skcuda_c._array.indexing", "assign", "(OOO)", self, key,
                                         value)) == SK_OK
                   ? 0
                   : -1;
    }
    PyObject *target = sk_array_slice(self, key);
    return SK_CONSUME(target, sk_array_store(target, value)) == SK_OK ? 0 : -1;
}

/* The model takes no part in the work, and only decides the kind of the copy. */
PyObject *sk_py_copy_like(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *model = NULL;
    PyObject *array = NULL;
    if (!PyArg_ParseTuple(args, "OO!", &model, sk_py.array_type, &array)) {
        return NULL;
    }
    sk_request request;
    sk_view *unused = NULL;
    sk_start_ufunc(&request, sk_ufunc_copy, sk_view_of(array)->dtype, NULL);
    request.gives_our_array = false;
    request.objects[0] = array;
    request.task.names[0] = "the result";
    sk_status status = sk_call_input(&request.call, model, "x", &unused);
    status = status == SK_OK ? sk_read_ufunc_inputs(&request) : status;
    request.call.slots[0].stays_on_host = !request.call.slots[0].operand.device;
    request.call.slots[1].is_kindless = true;
    return sk_request_finish(&request, status);
}
