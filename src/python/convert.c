#include "python/convert.h"

#include "python/fuse/trace.h"

static const int numpy_types[SK_DTYPE_COUNT] = {
    [SK_BOOL] = NPY_BOOL,           [SK_INT8] = NPY_INT8,
    [SK_UINT8] = NPY_UINT8,         [SK_INT16] = NPY_INT16,
    [SK_UINT16] = NPY_UINT16,       [SK_INT32] = NPY_INT32,
    [SK_UINT32] = NPY_UINT32,       [SK_INT64] = NPY_INT64,
    [SK_UINT64] = NPY_UINT64,       [SK_FLOAT16] = NPY_FLOAT16,
    [SK_FLOAT32] = NPY_FLOAT32,     [SK_FLOAT64] = NPY_FLOAT64,
    [SK_COMPLEX64] = NPY_COMPLEX64, [SK_COMPLEX128] = NPY_COMPLEX128,
};

static sk_status descr_to_dtype(PyArray_Descr *descr, const char *name, sk_dtype *dtype)
{
    /* Other packages' types, bfloat16 among them, can share a kind and a size with ours. */
    if (descr->type_num < NPY_USERDEF && PyArray_ISNBO(descr->byteorder) &&
        sk_dtype_find(descr->kind, PyDataType_ELSIZE(descr), dtype)) {
        return SK_OK;
    }
    return SK_FAIL_WITH(PyExc_TypeError, "%s has the unsupported dtype %S; " SK_SUPPORTED_DTYPES,
                        name, descr);
}

sk_status sk_to_dtype(PyObject *object, const char *name, sk_dtype *dtype)
{
    PyArray_Descr *descr = NULL;
    if (!object || object == Py_None) {
        return SK_OK;
    }
    if (!PyArray_DescrConverter(object, &descr)) {
        return SK_RAISED;
    }
    return sk_release_after((PyObject *)descr, descr_to_dtype(descr, name, dtype));
}

PyArray_Descr *sk_dtype_to_descr(sk_dtype dtype)
{
    return PyArray_DescrFromType(numpy_types[dtype]);
}

sk_status sk_to_integer(PyObject *object, const char *name, int64_t *value)
{
    if (!PyIndex_Check(object) || PyBool_Check(object)) {
        return SK_FAIL_WITH(PyExc_TypeError, "%s: expected an integer, not %R", name,
                            Py_TYPE(object));
    }
    int overflow = 0;
    *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow) {
        return SK_FAIL(SK_BAD_VALUE, "%s: the integer is too big for 64 bits", name);
    }
    return *value == -1 && PyErr_Occurred() ? SK_RAISED : SK_OK;
}

sk_status sk_to_address(PyObject *object, const char *name, uintptr_t *address)
{
    int64_t value = 0;
    SK_TRY(sk_to_integer(object, name, &value));
    *address = (uintptr_t)value;
    return value < 0 ? SK_FAIL(SK_BAD_VALUE, "%s: an address cannot be negative", name) : SK_OK;
}

sk_status sk_to_integers(PyObject *object, const char *name, sk_shape *values)
{
    if (!PySequence_Check(object) || PyArray_IsZeroDim(object) ||
        (sk_is_array(object) && sk_is_traced_scalar(object))) {
        values->ndim = 1;
        return sk_to_integer(object, name, &values->extents[0]);
    }
    const Py_ssize_t count = PySequence_Size(object);
    SK_TRY(count < 0 ? SK_RAISED : sk_check_ndim(count));
    values->ndim = (int)count;
    for (int i = 0; i < count; ++i) {
        SK_TRY(sk_take_integer(PySequence_GetItem(object, i), name, &values->extents[i]));
    }
    return SK_OK;
}

PyObject *sk_integers_to_tuple(const int64_t *values, int count)
{
    return PyArray_IntTupleFromIntp(count, (const npy_intp *)values);
}

sk_status sk_to_layout(PyObject *shape, PyObject *dtype, sk_view *layout)
{
    sk_shape extents;
    sk_dtype type = SK_FLOAT64;
    SK_TRY(sk_to_integers(shape, "shape", &extents));
    SK_TRY(sk_to_dtype(dtype, "the new array", &type));
    return sk_view_init(layout, type, &extents);
}

void sk_to_paths(PyObject *list, sk_strings *paths)
{
    for (Py_ssize_t i = 0; i < PyList_Size(list); ++i) {
        PyObject *item = Py_NewRef(PyList_GetItem(list, i));
        PyObject *bytes = NULL;
        if (PyUnicode_FSConverter(item, &bytes)) {
            sk_strings_add(paths, PyBytes_AsString(bytes));
            Py_DECREF(bytes);
        }
        PyErr_Clear();
        Py_DECREF(item);
    }
}

static sk_status raise_axis_error(int64_t axis, int ndim)
{
    PyObject *error =
        sk_call_python("numpy.exceptions", "AxisError", "(Li)", (long long)axis, ndim);
    if (error) {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    }
    return sk_release_after(error, SK_RAISED);
}

sk_status sk_resolve_axes(sk_shape *axes, int ndim)
{
    for (int64_t *axis = axes->extents; axis < axes->extents + axes->ndim; ++axis) {
        if (*axis < -ndim || *axis >= ndim) {
            return raise_axis_error(*axis, ndim);
        }
        *axis += *axis < 0 ? ndim : 0;
    }
    return SK_OK;
}

sk_status sk_list_axes(PyObject *object, const char *name, int ndim, sk_shape *axes)
{
    for (axes->ndim = 0; axes->ndim < ndim; ++axes->ndim) {
        axes->extents[axes->ndim] = axes->ndim;
    }
    SK_TRY(object && object != Py_None ? sk_to_integers(object, name, axes) : SK_OK);
    return sk_resolve_axes(axes, ndim);
}

sk_status sk_to_axes(PyObject *object, int ndim, sk_shape *axes)
{
    SK_TRY(sk_list_axes(object, "axis", ndim, axes));
    bool seen[SK_MAX_DIMS] = {0};
    for (const int64_t *axis = axes->extents; axis < axes->extents + axes->ndim; ++axis) {
        if (seen[*axis]) {
            return SK_FAIL(SK_BAD_VALUE, "axis %d is repeated", (int)*axis);
        }
        seen[*axis] = true;
    }
    return SK_OK;
}

sk_status sk_optional_attribute(PyObject *object, const char *attribute, PyObject **value)
{
    *value = sk_attribute(object, attribute);
    if (!*value && PyErr_ExceptionMatches(PyExc_AttributeError)) {
        PyErr_Clear();
        return SK_OK;
    }
    return sk_made(*value);
}

bool sk_clear_ordinary_error(void)
{
    const bool is_ordinary =
        PyErr_ExceptionMatches(PyExc_Exception) && !PyErr_ExceptionMatches(PyExc_MemoryError);
    if (is_ordinary) {
        PyErr_Clear();
    }
    return is_ordinary;
}

sk_status sk_has_attribute(PyObject *object, const char *attribute, bool *has)
{
    PyObject *value = PyObject_GetAttrString(object, attribute);
    *has = value != NULL;
    return !value && sk_clear_ordinary_error() ? SK_OK : sk_discard(value);
}

sk_status sk_take_integer(PyObject *object, const char *name, int64_t *value)
{
    return SK_CONSUME(object, sk_to_integer(object, name, value));
}

sk_status sk_take_integers(PyObject *object, const char *name, sk_shape *values)
{
    return SK_CONSUME(object, sk_to_integers(object, name, values));
}

sk_status sk_take_address(PyObject *object, const char *name, uintptr_t *address)
{
    return SK_CONSUME(object, sk_to_address(object, name, address));
}

sk_status sk_take_truth(PyObject *object, bool *value)
{
    const int truth = object ? PyObject_IsTrue(object) : -1;
    Py_XDECREF(object);
    *value = truth > 0;
    return truth < 0 ? SK_RAISED : SK_OK;
}

sk_status sk_ndarray_to_view(PyArrayObject *array, const char *name, sk_view *view)
{
    SK_TRY(sk_check_ndim(PyArray_NDIM(array)));
    *view = (sk_view){.address = (uintptr_t)PyArray_DATA(array),
                      .readonly = !PyArray_ISWRITEABLE(array),
                      .shape.ndim = PyArray_NDIM(array)};
    for (int i = 0; i < view->shape.ndim; ++i) {
        view->shape.extents[i] = PyArray_DIM(array, i);
        view->strides[i] = PyArray_STRIDE(array, i);
    }
    SK_TRY(descr_to_dtype(PyArray_DESCR(array), name, &view->dtype));
    return sk_view_check(view);
}

static PyObject *make_ndarray(const sk_view *view, const int64_t *strides, void *data, int flags)
{
    return PyArray_NewFromDescr(&PyArray_Type, sk_dtype_to_descr(view->dtype), view->shape.ndim,
                                (const npy_intp *)view->shape.extents, (const npy_intp *)strides,
                                data, flags, NULL);
}

PyArrayObject *sk_view_to_ndarray(const sk_view *view)
{
    /* Given no address, NumPy allocates; an empty view may have none. */
    static char nothing;
    return (PyArrayObject *)make_ndarray(view, view->strides,
                                         view->address ? (void *)view->address : &nothing,
                                         view->readonly ? 0 : NPY_ARRAY_WRITEABLE);
}

sk_status sk_new_ndarray(sk_view *view, PyObject **array)
{
    const sk_shape shape = view->shape;
    SK_TRY(sk_view_init(view, view->dtype, &shape));
    *array = make_ndarray(view, NULL, NULL, 0);
    SK_TRY(sk_made(*array));
    view->address = (uintptr_t)PyArray_DATA((PyArrayObject *)*array);
    return SK_OK;
}
