#include "python/runtime/runtime.h"

#include "python/backend.h"

typedef struct block {
    struct block *outer;
    PyObject *owner;
    sk_device *device;
    sk_stream *stream;
} block;

static _Thread_local block *innermost;

PyObject *sk_block_enter(PyObject *owner, sk_device *device, sk_stream *stream)
{
    block *entered = PyMem_Malloc(sizeof *entered);
    if (!entered) {
        return PyErr_NoMemory();
    }
    *entered = (block){innermost, Py_NewRef(owner), device, stream};
    innermost = entered;
    return Py_NewRef(owner);
}

PyObject *sk_block_exit(PyObject *owner, PyObject *Py_UNUSED(exception))
{
    /* Generators and coroutines can leave their blocks in any order. */
    for (block **link = &innermost; *link; link = &(*link)->outer) {
        block *left = *link;
        if (left->owner == owner) {
            *link = left->outer;
            PyMem_Free(left);
            Py_DECREF(owner);
            Py_RETURN_NONE;
        }
    }
    return PyErr_Format(PyExc_RuntimeError, "this thread has not entered %R", owner);
}

sk_status sk_default_device(sk_device **device)
{
    bool on_gpu = false;
    SK_TRY(sk_backend(&on_gpu));
    *device = innermost ? innermost->device : NULL;
    return on_gpu && !*device ? sk_device_current(device) : SK_OK;
}

sk_status sk_named_stream(PyObject *argument, sk_device *device, sk_stream **stream)
{
    *stream = NULL;
    if (argument && argument != Py_None) {
        return sk_to_stream(argument, device, stream);
    }
    for (const block *each = innermost; each; each = each->outer) {
        if (each->stream && each->device == device) {
            return sk_to_stream(each->owner, device, stream);
        }
    }
    return SK_OK;
}

sk_status sk_default_stream(PyObject *argument, sk_device *device, sk_stream **stream)
{
    SK_TRY(sk_named_stream(argument, device, stream));
    return *stream || !device ? SK_OK : sk_stream_borrow(device, SK_LEGACY_HANDLE, stream);
}
