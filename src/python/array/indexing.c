#include "python/interop/operand.h"

#include <inttypes.h>

/* NumPy reads bools and arrays as masks and gathers, which are copies. Other libraries' arrays have
 * __index__ too, and a length. */
static bool is_integer(PyObject *item)
{
    if (PyArray_Check(item)) {
        return PyArray_IsZeroDim(item) && PyArray_ISINTEGER((PyArrayObject *)item);
    }
    return PyLong_CheckExact(item) ||
           (PyIndex_Check(item) && !PyBool_Check(item) && !PyArray_IsScalar(item, Bool) &&
            !PyObject_HasAttrString(item, "__len__"));
}

static bool is_basic(PyObject *item)
{
    return PySlice_Check(item) || item == Py_Ellipsis || item == Py_None || is_integer(item);
}

bool sk_is_advanced_index(PyObject *key)
{
    if (!PyTuple_Check(key)) {
        return !is_basic(key);
    }
    bool is_advanced = false;
    for (Py_ssize_t i = 0; i < PyTuple_Size(key); ++i) {
        is_advanced |= !is_basic(PyTuple_GetItem(key, i));
    }
    return is_advanced;
}

static sk_status count_indexed_axes(PyObject *items, int ndim, Py_ssize_t *count)
{
    int ellipses = 0;
    Py_ssize_t result_ndim = ndim;
    *count = 0;
    for (Py_ssize_t i = 0; i < PyTuple_Size(items); ++i) {
        PyObject *item = PyTuple_GetItem(items, i);
        if (item == Py_Ellipsis) {
            ++ellipses;
        } else if (item == Py_None) {
            ++result_ndim;
        } else {
            ++*count;
            result_ndim -= !PySlice_Check(item);
        }
    }
    if (ellipses > 1) {
        return SK_FAIL(SK_BAD_INDEX, "an index can have only one ellipsis");
    }
    if (*count > ndim) {
        return SK_FAIL(SK_BAD_INDEX, "too many indices: %zd, for %d dimensions", *count, ndim);
    }
    return sk_check_ndim(result_ndim);
}

static void append_axis(sk_view *view, int64_t extent, int64_t stride)
{
    view->shape.extents[view->shape.ndim] = extent;
    view->strides[view->shape.ndim++] = stride;
}

static sk_status apply_slice(sk_view *result, PyObject *slice, int64_t extent, int64_t stride)
{
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(slice, &start, &stop, &step) < 0) {
        return SK_RAISED;
    }
    const Py_ssize_t length = PySlice_AdjustIndices(extent, &start, &stop, step);
    result->address += length > 0 ? start * stride : 0;
    append_axis(result, length, length > 1 ? stride * step : stride); /* a huge step overflows */
    return SK_OK;
}

static sk_status apply_integer(sk_view *result, PyObject *item, const sk_view *view, int axis)
{
    const int64_t extent = view->shape.extents[axis];
    SK_TRY(sk_check_host_data(item, "an index"));
    const int64_t index = PyNumber_AsSsize_t(item, PyExc_IndexError);
    if (index == -1 && PyErr_Occurred()) {
        return SK_RAISED;
    }
    if (index < -extent || index >= extent) {
        return SK_FAIL(SK_BAD_INDEX,
                       "index %" PRId64 " is out of bounds for axis %d with size %" PRId64, index,
                       axis, extent);
    }
    result->address += (index < 0 ? index + extent : index) * view->strides[axis];
    return SK_OK;
}

static sk_status apply_all(sk_view *view, PyObject *items)
{
    Py_ssize_t indexed = 0;
    SK_TRY(count_indexed_axes(items, view->shape.ndim, &indexed));
    sk_view result = *view;
    result.shape.ndim = 0;
    int axis = 0;
    for (Py_ssize_t i = 0; i < PyTuple_Size(items); ++i) {
        PyObject *item = PyTuple_GetItem(items, i);
        if (item == Py_Ellipsis) {
            for (Py_ssize_t whole = indexed; whole < view->shape.ndim; ++whole, ++axis) {
                append_axis(&result, view->shape.extents[axis], view->strides[axis]);
            }
        } else if (item == Py_None) {
            append_axis(&result, 1, 0);
        } else {
            SK_TRY(PySlice_Check(item)
                       ? apply_slice(&result, item, view->shape.extents[axis], view->strides[axis])
                       : apply_integer(&result, item, view, axis));
            ++axis;
        }
    }
    for (; axis < view->shape.ndim; ++axis) {
        append_axis(&result, view->shape.extents[axis], view->strides[axis]);
    }
    result.address = view->address ? result.address : 0; /* an empty array has no memory */
    *view = result;
    return SK_OK;
}

sk_status sk_index(sk_view *view, PyObject *key)
{
    PyObject *items = PyTuple_Check(key) ? Py_NewRef(key) : PyTuple_Pack(1, key);
    return SK_CONSUME(items, apply_all(view, items));
}
