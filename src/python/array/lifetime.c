/* Making and ending DeviceArray objects. */
#include "python/array/array.h"

#include "device/pool.h"
#include "python/fuse/trace.h"

/* The collector tracks only the views of another library's array, since no others can be in a
 * cycle. */
sk_array *sk_array_new(sk_device *device, const sk_view *view)
{
    sk_array *array = PyObject_GC_New(sk_array, sk_py.array_type);
    if (array) {
        memset((char *)array + sizeof(PyObject), 0, offsetof(sk_array, view) - sizeof(PyObject));
        sk_view_copy(&array->view, view);
        array->device = device;
    }
    return array;
}

sk_array *sk_array_wrap(sk_device *device, const sk_view *view, PyObject *owner)
{
    sk_array *array = sk_array_new(device, view);
    if (array && device) {
        array->foreign = sk_foreign_new(device, view, owner);
        if (!array->foreign) {
            Py_CLEAR(array);
        }
    } else if (array) {
        array->host_owner = Py_NewRef(owner);
    }
    return array;
}

PyObject *sk_array_view(PyObject *array, const sk_view *view)
{
    sk_array *root = sk_array_root((sk_array *)array);
    sk_array *made = sk_array_new(root->device, view);
    if (made) {
        made->base = (sk_array *)Py_NewRef((PyObject *)root);
        if (root->foreign && root->foreign->source) {
            PyObject_GC_Track(made);
        }
    }
    return (PyObject *)made;
}

sk_status sk_array_share(sk_array *root, PyObject *source)
{
    SK_TRY(sk_foreign_share(root->foreign, source));
    PyObject_GC_Track(root);
    return SK_OK;
}

int sk_array_traverse(PyObject *self, visitproc visit, void *arg)
{
    const sk_array *array = (sk_array *)self;
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(array->base);
    return array->foreign ? sk_foreign_traverse(array->foreign, visit, arg) : 0;
}

sk_status sk_array_check_alive(sk_array *array)
{
    const sk_buffer *buffer = sk_array_buffer(array);
    const uint64_t trace = sk_array_root(array)->trace;
    return buffer ? sk_buffer_check_alive(buffer) : trace ? sk_check_trace(trace) : SK_OK;
}

void sk_array_dealloc(PyObject *self)
{
    sk_array *array = (sk_array *)self;
    PyObject_GC_UnTrack(self);
    if (array->weak_references) {
        PyObject_ClearWeakRefs(self);
    }
    sk_pool_free(array->pooled, NULL);
    if (array->foreign) {
        sk_foreign_release(array->foreign);
    }
    Py_XDECREF(array->host_owner);
    Py_XDECREF((PyObject *)array->base);
    sk_free_object(self);
}
