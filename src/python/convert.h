/* Between Python's values and ours. `name` is what a message calls the value. */
#pragma once

#include "python/common.h"

/* Anything that numpy.dtype takes. NULL and None leave `dtype` as it is. */
sk_status sk_to_dtype(PyObject *object, const char *name, sk_dtype *dtype);
PyArray_Descr *sk_dtype_to_descr(sk_dtype dtype);

sk_status sk_to_integer(PyObject *object, const char *name, int64_t *value);
sk_status sk_to_address(PyObject *object, const char *name, uintptr_t *address);

/* An integer, or a sequence of at most SK_MAX_DIMS of them. */
sk_status sk_to_integers(PyObject *object, const char *name, sk_shape *values);
PyObject *sk_integers_to_tuple(const int64_t *values, int count);

/* A new C-ordered array of the arguments `shape` and `dtype`, which is float64 by default. */
sk_status sk_to_layout(PyObject *shape, PyObject *dtype, sk_view *layout);

/* Adds the items of a list that are paths. */
void sk_to_paths(PyObject *list, sk_strings *paths);

/* Counts negative axes from the end. Raises AxisError for one that the array lacks. */
sk_status sk_resolve_axes(sk_shape *axes, int ndim);

/* Any axes of an array, with negative ones counted from the end. NULL or None means all. */
sk_status sk_list_axes(PyObject *object, const char *name, int ndim, sk_shape *axes);

/* The same for distinct axes. */
sk_status sk_to_axes(PyObject *object, int ndim, sk_shape *axes);

/* A new reference to the attribute, or NULL with SK_OK if there is none. Its name is a literal. */
sk_status sk_optional_attribute(PyObject *object, const char *attribute, PyObject **value);

/* Clears the exception, unless memory or Ctrl-C is its cause. Returns whether it did. */
bool sk_clear_ordinary_error(void);

/* As hasattr, but a property that raises such an error counts as absent. */
sk_status sk_has_attribute(PyObject *object, const char *attribute, bool *has);

/* These take over a new reference, or the NULL of a call that failed. */
sk_status sk_take_integer(PyObject *object, const char *name, int64_t *value);
sk_status sk_take_integers(PyObject *object, const char *name, sk_shape *values);
sk_status sk_take_address(PyObject *object, const char *name, uintptr_t *address);
sk_status sk_take_truth(PyObject *object, bool *value);

sk_status sk_ndarray_to_view(PyArrayObject *array, const char *name, sk_view *view);

/* An ndarray over the bytes of a host view, whose flags it ignores. It does not keep them alive. */
PyArrayObject *sk_view_to_ndarray(const sk_view *view);

/* Allocates a C-ordered ndarray for `view`, which then describes it. */
sk_status sk_new_ndarray(sk_view *view, PyObject **array);
