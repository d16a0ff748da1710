/* What a compiled JAX program calls. It hands XLA's buffers and stream to skcuda_c/_frameworks/. */
#include "python/interop/operand.h"

#include "core/platform.h"
#include "python/array/foreign.h"
#include "python/convert.h"
#include "python/interop/xla.h"
#include "python/runtime/runtime.h"

#include <stdatomic.h>

/* Once Python is exiting, a thread of XLA's that asked for the GIL would never get it, and XLA
 * would wait for that thread. */
static atomic_int running;
static atomic_bool is_closed;

static const int xla_dtypes[SK_DTYPE_COUNT] = {
    [SK_BOOL] = 1,       [SK_INT8] = 2,       [SK_INT16] = 3,    [SK_INT32] = 4,
    [SK_INT64] = 5,      [SK_UINT8] = 6,      [SK_UINT16] = 7,   [SK_UINT32] = 8,
    [SK_UINT64] = 9,     [SK_FLOAT16] = 10,   [SK_FLOAT32] = 11, [SK_FLOAT64] = 12,
    [SK_COMPLEX64] = 15, [SK_COMPLEX128] = 18};

static sk_status describe(const xla_buffer *buffer, sk_view *view)
{
    sk_dtype dtype = 0;
    while (dtype < SK_DTYPE_COUNT && xla_dtypes[dtype] != buffer->dtype) {
        ++dtype;
    }
    SK_TRY(dtype < SK_DTYPE_COUNT
               ? sk_check_ndim(buffer->rank)
               : SK_FAIL(SK_BAD_TYPE, "XLA's dtype %d is unsupported", buffer->dtype));
    sk_shape shape = {.ndim = (int)buffer->rank};
    for (int i = 0; i < shape.ndim; ++i) {
        shape.extents[i] = buffer->extents[i];
    }
    SK_TRY(sk_view_init(view, dtype, &shape));
    view->address = (uintptr_t)buffer->data;
    return SK_OK;
}

/* An ndarray if there is no device. XLA reuses its memory in the order of its stream, so nothing
 * need keep that alive. */
static PyObject *wrap(sk_device *device, const xla_buffer *buffer)
{
    sk_view view;
    const sk_status status = describe(buffer, &view);
    if (status != SK_OK || !device) {
        return status == SK_OK ? (PyObject *)sk_view_to_ndarray(&view) : sk_raise(status);
    }
    sk_array *array = sk_array_wrap(device, &view, Py_None);
    if (array) {
        array->foreign->is_lent = true;
    }
    return (PyObject *)array;
}

static PyObject *wrap_all(sk_device *device, const xla_buffers *buffers)
{
    PyObject *list = PyList_New(buffers->count);
    for (int64_t i = 0; list && i < buffers->count; ++i) {
        PyObject *array = wrap(device, buffers->items[i]);
        if (!array || PyList_SetItem(list, i, array) < 0) {
            Py_CLEAR(list);
        }
    }
    return list;
}

/* The one attribute is the operation's key. `ordinal` is negative for the CPU. */
static sk_status execute(const xla_frame *frame, int ordinal, void *stream)
{
    sk_operand place = {.name = "a JAX array"};
    SK_TRY(ordinal < 0 ? SK_OK : sk_operand_set_device(&place, ordinal));
    const xla_span *key = frame->attributes.values[0];
    PyObject *operands = wrap_all(place.device, &frame->arguments);
    PyObject *results = operands ? wrap_all(place.device, &frame->results) : NULL;
    PyObject *done =
        SK_DERIVE(results, sk_call_python("skcuda_c._frameworks.jax", "execute", "s#OOK",
                                          key->start, (Py_ssize_t)key->length, operands, results,
                                          (unsigned long long)(uintptr_t)stream));
    return sk_release_after(operands, sk_discard(done));
}

static void *make_error(const xla_api *api, const char *message)
{
    return api->create_error(
        &(xla_error_request){sizeof(xla_error_request), NULL, message, XLA_UNKNOWN});
}

static void *error_from_exception(const xla_api *api)
{
    PyObject *error[3] = {0};
    PyErr_Fetch(&error[0], &error[1], &error[2]);
    PyErr_NormalizeException(&error[0], &error[1], &error[2]);
    PyObject *text = PyObject_Repr(error[1]);
    const char *message = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    void *made = make_error(api, message ? message : "skcuda_c failed");
    PyErr_Clear();
    Py_XDECREF(text);
    for (int i = 0; i < SK_COUNT(error); ++i) {
        Py_XDECREF(error[i]);
    }
    return made;
}

static void *handle(xla_frame *frame, bool is_on_gpu)
{
    const xla_api *api = frame->api;
    if (frame->extensions && frame->extensions->type == XLA_METADATA) {
        /* With no traits, XLA leaves the call out of its CUDA graphs. */
        xla_metadata *metadata = ((xla_metadata_extension *)frame->extensions)->metadata;
        metadata->version = (xla_version){sizeof(xla_version), NULL, XLA_MAJOR,
                                          (int)sk_min(api->version.minor, XLA_NEWEST_MINOR)};
        metadata->traits = 0;
        return NULL;
    }
    xla_stream_request stream = {sizeof stream, NULL, frame->context, NULL};
    xla_ordinal_request device = {sizeof device, NULL, frame->context, -1};
    void *error = is_on_gpu ? api->get_stream(&stream) : NULL;
    error = is_on_gpu && !error ? api->get_ordinal(&device) : error;
    ++running;
    if (!error && is_closed) {
        error = make_error(api, "skcuda_c was called while Python was exiting");
    } else if (!error) {
        const PyGILState_STATE gil = PyGILState_Ensure();
        const sk_status status = execute(frame, device.ordinal, stream.stream);
        if (status != SK_OK) {
            sk_raise(status);
            error = error_from_exception(api);
        }
        PyGILState_Release(gil);
    }
    --running;
    return error;
}

static void *handle_on_cpu(xla_frame *frame)
{
    return handle(frame, false);
}

static void *handle_on_gpu(xla_frame *frame)
{
    return handle(frame, true);
}

static PyObject *list_handlers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    return Py_BuildValue("{sN sN}", "cpu",
                         PyCapsule_New((void *)(uintptr_t)handle_on_cpu, NULL, NULL), "CUDA",
                         PyCapsule_New((void *)(uintptr_t)handle_on_gpu, NULL, NULL));
}

static PyObject *close_handlers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    is_closed = true;
    while (running > 0) {
        SK_RELEASING_GIL(sk_sleep(1));
    }
    Py_RETURN_NONE;
}

PyMethodDef sk_xla_functions[] = {{"_xla_handlers", list_handlers, METH_NOARGS, NULL},
                                  {"_close_xla_handlers", close_handlers, METH_NOARGS, NULL},
                                  {0}};
