/* DeviceArray. */
#pragma once

#include "python/array/foreign.h"

/* The memory belongs to the root of a family of views, in one of three ways. */
typedef struct sk_array {
    PyObject_HEAD
    sk_device *device;     /* NULL on the CPU device */
    struct sk_array *base; /* the root; NULL in the root itself, which alone uses what follows */
    sk_buffer *pooled;
    sk_foreign *foreign;
    PyObject *host_owner;
    uint64_t trace; /* or it has none, and is a value of that trace: see fuse/trace.h */
    PyObject *weak_references;
    sk_view view; /* last, so that its axes need not be cleared */
} sk_array;

extern PyType_Spec sk_array_spec;

static inline bool sk_is_array(PyObject *object)
{
    return Py_IS_TYPE(object, sk_py.array_type);
}

static inline sk_array *sk_array_root(sk_array *array)
{
    return array->base ? array->base : array;
}

static inline const sk_view *sk_view_of(PyObject *array)
{
    return &((sk_array *)array)->view;
}

/* Where the streams that use the array are noted. NULL on the CPU device, or if it is empty. */
static inline sk_buffer *sk_array_buffer(sk_array *array)
{
    sk_array *root = sk_array_root(array);
    return root->foreign ? &root->foreign->buffer : root->pooled;
}

/* ---- lifetime.c ---- */

/* A root with no memory yet. */
sk_array *sk_array_new(sk_device *device, const sk_view *view);

/* A root over memory that `owner` keeps alive. */
sk_array *sk_array_wrap(sk_device *device, const sk_view *view, PyObject *owner);

PyObject *sk_array_view(PyObject *array, const sk_view *view);

/* Makes a new root over another library's device memory follow `source`, that library's array. */
sk_status sk_array_share(sk_array *root, PyObject *source);

/* Fails if the memory has gone with its context, or if the array has left its formula. */
sk_status sk_array_check_alive(sk_array *array);

int sk_array_traverse(PyObject *self, visitproc visit, void *arg);
void sk_array_dealloc(PyObject *self);

/* ---- indexing.c ---- */

/* Whether it has a mask or an array of indices, which _array/indexing.py takes. */
bool sk_is_advanced_index(PyObject *key);

/* Applies any other index. */
sk_status sk_index(sk_view *view, PyObject *key);

/* ---- views.c ---- */

/* The view for a key that is not advanced. */
PyObject *sk_array_slice(PyObject *self, PyObject *key);

PyObject *sk_array_subscript(PyObject *self, PyObject *key);
PyObject *sk_array_get_T(PyObject *self, void *closure);
PyObject *sk_array_get_mT(PyObject *self, void *closure);
PyObject *sk_array_get_mH(PyObject *self, void *closure);
PyObject *sk_array_get_part(PyObject *self, void *is_imaginary);
int sk_array_set_part(PyObject *self, PyObject *value, void *is_imaginary);
PyObject *sk_array_diagonals(PyObject *self, PyObject *argument);
PyObject *sk_array_transpose(PyObject *self, PyObject *args);
PyObject *sk_array_reshape(PyObject *self, PyObject *args);
PyObject *sk_py_broadcast_to(PyObject *module, PyObject *args, PyObject *kwargs);

/* ---- copies.c ---- */

/* array[...] = value */
sk_status sk_array_store(PyObject *array, PyObject *value);

/* A new C-ordered array. `stream` may be NULL. */
PyObject *sk_array_convert(PyObject *array, sk_dtype dtype, PyObject *stream);

PyObject *sk_py_copy_like(PyObject *module, PyObject *args);
PyObject *sk_array_copy(PyObject *self, PyObject *unused);
PyObject *sk_array_astype(PyObject *self, PyObject *args, PyObject *kwargs);
PyObject *sk_array_conj(PyObject *self, PyObject *unused);
int sk_array_assign(PyObject *self, PyObject *key, PyObject *value);

/* ---- transfers.c ---- */

/* The arguments of asarray. Any may be NULL. */
typedef struct {
    PyObject *dtype, *device, *copy, *stream;
} sk_asarray_options;

PyObject *sk_asarray(PyObject *object, sk_asarray_options options);
PyObject *sk_asnumpy(PyObject *object, PyObject *stream);

/* ---- protocols.c ---- */

/* Gives the finished type its __array_ufunc__, and the methods that are written in Python. */
bool sk_array_add_descriptors(void);

PyObject *sk_array_function(PyObject *self, PyObject *args);
PyObject *sk_array_reduce(PyObject *self, PyObject *protocol);
PyObject *sk_array_repr(PyObject *self);
PyObject *sk_array_html(PyObject *self, PyObject *unused);
PyObject *sk_array_headline(PyObject *self, PyObject *unused);

/* A view of the elements within some width of an end of each axis: in C order, in another shape. */
PyObject *sk_array_edges(PyObject *self, PyObject *argument);

/* ---- creation.c ---- */

extern PyMethodDef sk_creation_functions[];
