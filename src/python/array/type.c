/* DeviceArray's attributes, its conversions to Python values, and its tables. */
#include "python/interop/operand.h"

#include "python/array/operators.h"
#include "python/convert.h"
#include "python/functions/functions.h"
#include "python/runtime/runtime.h"

#include <structmember.h>

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure))
{
    return sk_integers_to_tuple(sk_view_of(self)->shape.extents, sk_view_of(self)->shape.ndim);
}

static PyObject *get_strides(PyObject *self, void *Py_UNUSED(closure))
{
    return sk_integers_to_tuple(sk_view_of(self)->strides, sk_view_of(self)->shape.ndim);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure))
{
    return (PyObject *)sk_dtype_to_descr(sk_view_of(self)->dtype);
}

static PyObject *get_ndim(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromLong(sk_view_of(self)->shape.ndim);
}

static PyObject *get_size(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromLongLong(sk_shape_size(&sk_view_of(self)->shape));
}

static PyObject *get_itemsize(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromLong(sk_itemsize(sk_view_of(self)));
}

static PyObject *get_nbytes(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromLongLong(sk_view_bytes(sk_view_of(self)));
}

static PyObject *get_ptr(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromUnsignedLongLong(sk_view_of(self)->address);
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure))
{
    return sk_device_to_object(((sk_array *)self)->device);
}

static Py_ssize_t array_length(PyObject *self)
{
    if (sk_view_of(self)->shape.ndim == 0) {
        PyErr_SetString(PyExc_TypeError, "a 0-d array has no length");
        return -1;
    }
    return sk_view_of(self)->shape.extents[0];
}

static PyObject *array_item(PyObject *self, Py_ssize_t index)
{
    PyObject *key = PyLong_FromSsize_t(index);
    return SK_DERIVE(key, sk_array_subscript(self, key));
}

static PyObject *array_iterate(PyObject *self)
{
    return array_length(self) < 0 ? NULL : PySeqIter_New(self);
}

static PyObject *array_get(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return sk_asnumpy(self, NULL);
}

static PyObject *array_to_item(PyObject *self, PyObject *Py_UNUSED(unused))
{
    if (sk_shape_size(&sk_view_of(self)->shape) != 1) {
        return PyErr_Format(PyExc_ValueError, "an array of shape %s is not one number",
                            sk_shape_format(&sk_view_of(self)->shape).text);
    }
    PyObject *host = sk_asnumpy(self, NULL);
    return SK_DERIVE(host, PyObject_CallMethod(host, "item", NULL));
}

static PyObject *to_number(PyObject *self, PyTypeObject *type)
{
    if (sk_view_of(self)->shape.ndim > 0) {
        return PyErr_Format(PyExc_TypeError, "only a 0-d array converts to a number; see item()");
    }
    PyObject *item = array_to_item(self, NULL);
    return SK_DERIVE(item, PyObject_CallFunctionObjArgs((PyObject *)type, item, NULL));
}

static PyObject *array_to_int(PyObject *self)
{
    return to_number(self, &PyLong_Type);
}

static PyObject *array_to_index(PyObject *self)
{
    const sk_dtype dtype = sk_view_of(self)->dtype;
    return dtype == SK_BOOL || sk_is_inexact(dtype)
               ? PyErr_Format(PyExc_TypeError, "an array of %s is not an integer",
                              sk_dtypes[dtype].name)
               : array_to_int(self);
}

static PyObject *array_to_float(PyObject *self)
{
    return to_number(self, &PyFloat_Type);
}

static PyObject *array_to_complex(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return to_number(self, &PyComplex_Type);
}

static PyObject *array_format(PyObject *self, PyObject *specification)
{
    const bool as_number = sk_view_of(self)->shape.ndim == 0 && PyObject_IsTrue(specification) > 0;
    PyObject *value = as_number ? array_to_item(self, NULL) : sk_array_repr(self);
    return SK_DERIVE(value, PyObject_Format(value, specification));
}

static PyObject *array_positive(PyObject *self)
{
    return sk_array_copy(self, NULL);
}

static int array_to_bool(PyObject *self)
{
    bool truth = false;
    return sk_take_truth(array_to_item(self, NULL), &truth) == SK_OK ? truth : -1;
}

static PyObject *refuse_numpy(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(args),
                              PyObject *Py_UNUSED(kwargs))
{
    return sk_call_python("skcuda_c._dispatch", "refuse_download", "()");
}

static PyGetSetDef attributes[] = {
    {"shape", get_shape, NULL, NULL, NULL},
    {"strides", get_strides, NULL, NULL, NULL},
    {"dtype", get_dtype, NULL, NULL, NULL},
    {"ndim", get_ndim, NULL, NULL, NULL},
    {"size", get_size, NULL, NULL, NULL},
    {"itemsize", get_itemsize, NULL, NULL, NULL},
    {"nbytes", get_nbytes, NULL, NULL, NULL},
    {"ptr", get_ptr, NULL, NULL, NULL},
    {"device", get_device, NULL, NULL, NULL},
    {"T", sk_array_get_T, NULL, NULL, NULL},
    {"mT", sk_array_get_mT, NULL, NULL, NULL},
    {"mH", sk_array_get_mH, NULL, NULL, NULL},
    {"real", sk_array_get_part, sk_array_set_part, NULL, NULL},
    {"imag", sk_array_get_part, sk_array_set_part, NULL, "imaginary"},
    {"__cuda_array_interface__", sk_array_get_interface, NULL, NULL, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"get", array_get, METH_NOARGS, NULL},
    {"item", array_to_item, METH_NOARGS, NULL},
    {"copy", sk_array_copy, METH_NOARGS, NULL},
    {"conj", sk_array_conj, METH_NOARGS, NULL},
    SK_KEYWORD_METHOD("astype", sk_array_astype),
    {"_diagonals", sk_array_diagonals, METH_O, NULL},
    {"transpose", sk_array_transpose, METH_VARARGS, NULL},
    {"reshape", sk_array_reshape, METH_VARARGS, NULL},
    {"__copy__", sk_array_copy, METH_NOARGS, NULL},
    {"__deepcopy__", sk_array_copy, METH_O, NULL},
    {"__reduce__", sk_array_reduce, METH_NOARGS, NULL},
    {"__reduce_ex__", sk_array_reduce, METH_O, NULL},
    {"__array_function__", sk_array_function, METH_VARARGS, NULL},
    {"_repr_html_", sk_array_html, METH_NOARGS, NULL},
    {"_headline", sk_array_headline, METH_NOARGS, NULL},
    {"_edges", sk_array_edges, METH_O, NULL},
    {"__format__", array_format, METH_O, NULL},
    {"__complex__", array_to_complex, METH_NOARGS, NULL},
    SK_KEYWORD_METHOD("__array__", refuse_numpy),
    SK_KEYWORD_METHOD("__dlpack__", sk_array_dlpack),
    {"__dlpack_device__", sk_array_dlpack_device, METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(sk_array, weak_references), READONLY, NULL},
    {0},
};

#define BINARY_SLOTS(slot, ufunc, method)                                                          \
    {Py_nb_##slot, sk_array_##slot}, {Py_nb_inplace_##slot, sk_array_inplace_##slot},
#define UNARY_SLOT(slot, ufunc) {Py_nb_##slot, sk_array_##slot},

static PyType_Slot slots[] = {
    {Py_tp_dealloc, sk_array_dealloc},
    {Py_tp_traverse, sk_array_traverse},
    {Py_tp_repr, sk_array_repr},
    {Py_tp_richcompare, sk_array_compare},
    {Py_tp_iter, array_iterate},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {Py_mp_length, array_length},
    {Py_mp_subscript, sk_array_subscript},
    {Py_mp_ass_subscript, sk_array_assign},
    {Py_sq_length, array_length},
    {Py_sq_item, array_item},
    {Py_nb_power, sk_array_power},
    {Py_nb_inplace_power, sk_array_inplace_power},
    {Py_nb_matrix_multiply, sk_array_matmul},
    {Py_nb_inplace_matrix_multiply, sk_array_matmul_in_place},
    {Py_nb_positive, array_positive},
    {Py_nb_bool, array_to_bool},
    {Py_nb_int, array_to_int},
    {Py_nb_float, array_to_float},
    {Py_nb_index, array_to_index},
    SK_BINARY_OPERATORS(BINARY_SLOTS) SK_UNARY_OPERATORS(UNARY_SLOT){0},
};

PyType_Spec sk_array_spec = {"skcuda_c.DeviceArray", sizeof(sk_array), 0,
                             SK_TYPE_FLAGS | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                             slots};
