#include "python/array/array.h"

#include "python/convert.h"
#include "python/fuse/trace.h"

static PyObject *view_or_raise(sk_status status, PyObject *array, const sk_view *view)
{
    return status == SK_OK ? sk_array_view(array, view) : sk_raise(status);
}

PyObject *sk_array_slice(PyObject *self, PyObject *key)
{
    sk_view view = *sk_view_of(self);
    return view_or_raise(sk_index(&view, key), self, &view);
}

PyObject *sk_array_subscript(PyObject *self, PyObject *key)
{
    if (sk_is_advanced_index(key)) {
        return sk_call_python("skcuda_c._array.indexing", "select", "(OO)", self, key);
    }
    PyObject *part = sk_array_slice(self, key);
    const bool is_element =
        part && sk_is_traced_scalar(part) && key != Py_Ellipsis &&
        !(PyTuple_Check(key) && PyTuple_Size(key) > sk_view_of(self)->shape.ndim);
    return is_element ? SK_DERIVE(part, sk_array_copy(part, NULL)) : part;
}

PyObject *sk_array_get_T(PyObject *self, void *Py_UNUSED(closure))
{
    sk_view view = *sk_view_of(self);
    sk_view_reverse_axes(&view);
    return sk_array_view(self, &view);
}

static PyObject *transpose_matrices(PyObject *self, bool conjugate)
{
    sk_view view = *sk_view_of(self);
    if (view.shape.ndim < 2) {
        return PyErr_Format(PyExc_ValueError, "an array of shape %s holds no matrices to transpose",
                            sk_shape_format(&view.shape).text);
    }
    sk_view_swap_axes(&view, view.shape.ndim - 2, view.shape.ndim - 1);
    view.conjugated ^= conjugate && sk_is_complex(view.dtype);
    return sk_array_view(self, &view);
}

PyObject *sk_array_get_mT(PyObject *self, void *Py_UNUSED(closure))
{
    return transpose_matrices(self, false);
}

PyObject *sk_array_get_mH(PyObject *self, void *Py_UNUSED(closure))
{
    return transpose_matrices(self, true);
}

PyObject *sk_array_get_part(PyObject *self, void *is_imaginary)
{
    sk_view view = *sk_view_of(self);
    if (is_imaginary && !sk_is_complex(view.dtype)) {
        return sk_call_python("skcuda_c._array.methods", "no_imaginary_part", "(O)", self);
    }
    view.dtype = sk_real_dtype(view.dtype);
    view.address += is_imaginary && view.address ? sk_itemsize(&view) : 0;
    view.negated ^= is_imaginary && view.conjugated;
    view.conjugated = false;
    return sk_array_view(self, &view);
}

int sk_array_set_part(PyObject *self, PyObject *value, void *is_imaginary)
{
    PyObject *part = sk_array_get_part(self, is_imaginary);
    const int result = part ? sk_array_assign(part, Py_Ellipsis, value) : -1;
    Py_XDECREF(part);
    return result;
}

/* Of the matrices in the last two axes. */
PyObject *sk_array_diagonals(PyObject *self, PyObject *argument)
{
    sk_view view = *sk_view_of(self);
    int64_t offset = 0;
    sk_status status = sk_to_integer(argument, "offset", &offset);
    if (status == SK_OK && view.shape.ndim < 2) {
        status = SK_FAIL(SK_BAD_VALUE, "an array of shape %s has no diagonal",
                         sk_shape_format(&view.shape).text);
    }
    if (status == SK_OK) {
        const int64_t row = offset < 0 ? -sk_max(offset, -sk_rows(&view)) : 0;
        const int64_t column = offset > 0 ? sk_min(offset, sk_columns(&view)) : 0;
        const int64_t length = sk_min(sk_rows(&view) - row, sk_columns(&view) - column);
        if (length > 0 && view.address) {
            view.address += row * sk_row_stride(&view) + column * sk_column_stride(&view);
        }
        view.strides[view.shape.ndim - 2] += sk_column_stride(&view);
        view.shape.extents[--view.shape.ndim - 1] = length;
    }
    return view_or_raise(status, self, &view);
}

/* f(1, 2) and f((1, 2)) mean the same. */
static PyObject *spread_or_packed(PyObject *args)
{
    return PyTuple_Size(args) == 1 ? PyTuple_GetItem(args, 0) : args;
}

static sk_status permute(sk_view *view, PyObject *order)
{
    const sk_view old = *view;
    sk_shape axes;
    SK_TRY(sk_to_axes(order, old.shape.ndim, &axes));
    if (axes.ndim != old.shape.ndim) {
        return SK_FAIL(SK_BAD_VALUE, "the axes %s do not match an array of shape %s",
                       sk_shape_format(&axes).text, sk_shape_format(&old.shape).text);
    }
    for (int i = 0; i < axes.ndim; ++i) {
        view->shape.extents[i] = old.shape.extents[axes.extents[i]];
        view->strides[i] = old.strides[axes.extents[i]];
    }
    return SK_OK;
}

PyObject *sk_array_transpose(PyObject *self, PyObject *args)
{
    PyObject *order = spread_or_packed(args);
    if (PyTuple_Size(args) == 0 || order == Py_None) {
        return sk_array_get_T(self, NULL);
    }
    sk_view view = *sk_view_of(self);
    return view_or_raise(permute(&view, order), self, &view);
}

/* Replaces a -1, and checks that the sizes agree. */
static sk_status complete_shape(const sk_view *view, PyObject *object, sk_shape *shape)
{
    sk_shape asked;
    SK_TRY(sk_to_integers(object, "shape", &asked));
    *shape = asked;
    int64_t *unknown = NULL;
    for (int i = 0; i < shape->ndim && !unknown; ++i) {
        if (shape->extents[i] == -1) {
            unknown = &shape->extents[i];
            *unknown = 1;
        }
    }
    sk_view valid;
    const int64_t size = sk_shape_size(&view->shape);
    if (sk_view_init(&valid, view->dtype, shape) == SK_OK) {
        const int64_t known = sk_shape_size(shape);
        if (unknown && known > 0 && size % known == 0) {
            *unknown = size / known;
            return SK_OK;
        }
        if (!unknown && known == size) {
            return SK_OK;
        }
    }
    return SK_FAIL(SK_BAD_VALUE, "cannot reshape an array of shape %s into shape %s",
                   sk_shape_format(&view->shape).text, sk_shape_format(&asked).text);
}

PyObject *sk_array_reshape(PyObject *self, PyObject *args)
{
    sk_view view = *sk_view_of(self);
    sk_shape shape;
    const sk_status status = complete_shape(&view, spread_or_packed(args), &shape);
    if (status != SK_OK || sk_view_reshape(&view, &shape)) {
        return view_or_raise(status, self, &view);
    }
    PyObject *copy = sk_array_copy(self, NULL);
    if (copy) {
        sk_view_reshape(&((sk_array *)copy)->view, &shape);
    }
    return copy;
}

static sk_status broadcast(sk_view *view, PyObject *object)
{
    sk_shape shape;
    sk_view valid;
    SK_TRY(sk_to_integers(object, "shape", &shape));
    SK_TRY(sk_view_init(&valid, view->dtype, &shape));
    if (shape.ndim < view->shape.ndim || !sk_view_broadcast(view, &shape)) {
        return SK_FAIL(SK_BAD_VALUE, "cannot broadcast an array of shape %s to shape %s",
                       sk_shape_format(&view->shape).text, sk_shape_format(&shape).text);
    }
    view->readonly = true;
    return SK_OK;
}

PyObject *sk_py_broadcast_to(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs)
{
    static char *keywords[] = {"array", "shape", NULL};
    PyObject *object = NULL;
    PyObject *shape = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "OO:broadcast_to", keywords, &object, &shape)) {
        return NULL;
    }
    PyObject *array = sk_asarray(object, (sk_asarray_options){0});
    if (!array) {
        return NULL;
    }
    sk_view view = *sk_view_of(array);
    return sk_release_for(array, view_or_raise(broadcast(&view, shape), array, &view));
}
