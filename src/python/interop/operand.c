#include "python/interop/operand.h"

#include "python/backend.h"
#include "python/call/capture.h"
#include "python/convert.h"
#include "python/fuse/trace.h"
#include "python/interop/sharers.h"

bool sk_is_array_like(PyObject *object)
{
    static const char *const protocols[] = {"__dlpack__", "__cuda_array_interface__", "__array__"};
    bool found = sk_is_array(object) || sk_is_numpy_data(object);
    for (int i = 0; i < SK_COUNT(protocols) && !found; ++i) {
        if (sk_has_attribute(object, protocols[i], &found) != SK_OK) {
            return false;
        }
    }
    return found;
}

sk_status sk_borrow_stream(sk_device *device, uintptr_t handle, sk_stream **stream)
{
    sk_context *context = handle == SK_LEGACY_HANDLE ? sk_context_known_for(device) : NULL;
    if (context) {
        return sk_stream_legacy(context, stream);
    }
    sk_status status; /* the first call creates a context, which takes long */
    SK_WITHOUT_GIL(status, sk_stream_borrow(device, handle, stream));
    return status;
}

sk_status sk_operand_set_device(sk_operand *operand, int64_t ordinal)
{
    bool on_gpu = false;
    SK_TRY(sk_backend(&on_gpu));
    if (!on_gpu) {
        return SK_FAIL(SK_BAD_VALUE, "%s is on a GPU, but skcuda_c is using the CPU device",
                       operand->name);
    }
    return sk_device_get(ordinal, &operand->device);
}

sk_status sk_operand_describe(sk_operand *operand, uintptr_t address, sk_dtype dtype,
                              const sk_shape *shape, const int64_t *strides, int stride_unit)
{
    sk_view *view = &operand->view;
    SK_TRY(sk_view_init(view, dtype, shape));
    view->address = address;
    for (int i = 0; strides && i < shape->ndim; ++i) {
        if (!sk_multiply(strides[i], stride_unit, &view->strides[i])) {
            return SK_FAIL(SK_BAD_VALUE, "the strides of %s overflow", operand->name);
        }
    }
    if (!address && sk_shape_size(shape) > 0) {
        return SK_FAIL(SK_BAD_VALUE, "%s is not empty, but has no address", operand->name);
    }
    return sk_view_check(view);
}

sk_status sk_operand_adopt(sk_operand *operand, sk_stream *ready)
{
    if (!sk_is_array(operand->owner)) {
        sk_array *array = sk_array_wrap(operand->device, &operand->view, operand->owner);
        SK_TRY(sk_made(array));
        if (array->foreign) {
            array->foreign->library = operand->kind;
        }
        Py_DECREF(operand->owner);
        operand->owner = (PyObject *)array;
    }
    if (ready) {
        sk_usage *usage = &sk_array_buffer((sk_array *)operand->owner)->usage;
        SK_TRY(sk_stream_mark(ready));
        SK_TRY(sk_usage_join(usage, ready, SK_WRITE));
    }
    return SK_OK;
}

sk_status sk_operand_keep(sk_operand *operand, sk_stream *fallback)
{
    if (sk_is_array(operand->object)) {
        return SK_OK;
    }
    SK_TRY(sk_operand_adopt(operand, NULL));
    if (!operand->device || operand->kind == SK_JAX) { /* JAX's arrays never change */
        return SK_OK;
    }
    SK_TRY(sk_array_share((sk_array *)operand->owner, operand->object));
    uintptr_t handle = operand->producer == SK_LEGACY_HANDLE ? 0 : operand->producer;
    SK_TRY(sk_has_current_stream(operand->kind)
               ? sk_peer_stream(operand->kind, operand->device, &handle)
               : SK_OK);
    sk_stream *producer = NULL;
    SK_TRY(handle ? sk_borrow_stream(operand->device, handle, &producer) : SK_OK);
    const sk_status status = sk_operand_adopt(operand, producer ? producer : fallback);
    sk_stream_release(producer);
    return status == SK_BAD_STATE ? SK_OK : status; /* a stream that is captured has done no work */
}

sk_status sk_operand_note_write(const sk_operand *operand)
{
    if (operand->kind == SK_TORCH) {
        return sk_torch_note_write(operand->object);
    }
    const sk_foreign *foreign =
        sk_is_array(operand->object) ? sk_array_root((sk_array *)operand->object)->foreign : NULL;
    return foreign && foreign->library == SK_TORCH ? sk_torch_note_write(foreign->source) : SK_OK;
}

static sk_status await_sharers(sk_array *array, sk_stream *consumer)
{
    sk_sharers sharers = {0};
    sk_status status = sk_sharers_add_array(&sharers, array);
    status = status == SK_OK ? sk_sharers_check_captures(&sharers, consumer) : status;
    status = status == SK_OK ? sk_sharers_precede(&sharers, consumer) : status;
    sk_sharers_clear(&sharers);
    return status;
}

sk_status sk_array_export(sk_array *array, sk_stream *consumer)
{
    SK_TRY(
        sk_refuse_in_capture("another library's use of an array", "export it outside the block"));
    if (sk_view_is_flagged(&array->view)) {
        return SK_FAIL_WITH(PyExc_BufferError,
                            "a %s view cannot be exported, because no protocol carries that flag; "
                            "export its copy()",
                            array->view.conjugated ? "conjugated" : "negated");
    }
    SK_TRY(sk_array_check_alive(array));
    sk_buffer *buffer = sk_array_buffer(array);
    if (!buffer) {
        return SK_OK;
    }
    bool is_known = true;
    SK_TRY(consumer ? await_sharers(array, consumer) : SK_OK);
    SK_TRY(consumer ? sk_is_known_stream(consumer, &is_known) : SK_OK);
    buffer->has_hidden_consumer |= !is_known;
    buffer->exported = true;
    return consumer ? sk_usage_join(&buffer->usage, consumer, SK_WRITE) : SK_OK;
}

static sk_status import_host(sk_operand *operand, PyObject *object)
{
    operand->object = Py_NewRef(object);
    SK_TRY(sk_to_ndarray(object, operand->name, operand->host_dtype, &operand->owner));
    PyArrayObject *array = (PyArrayObject *)operand->owner;
    if (operand->dtype_of_objects && !PyArray_ISNUMBER(array)) {
        Py_CLEAR(operand->owner);
        SK_TRY(sk_to_ndarray(object, operand->name, operand->dtype_of_objects, &operand->owner));
        array = (PyArrayObject *)operand->owner;
    }
    if (PyArray_ISBYTESWAPPED(array)) {
        SK_TRY(operand->takes_swapped && !sk_tracer() ? sk_backend(&operand->is_swapped) : SK_OK);
        PyArray_Descr *native = PyArray_DescrNewByteorder(PyArray_DESCR(array), NPY_NATIVE);
        operand->owner = !native               ? NULL
                         : operand->is_swapped ? PyArray_View(array, native, &PyArray_Type)
                                               : PyArray_CastToType(array, native, 0);
        Py_DECREF(array);
        SK_TRY(sk_made(operand->owner));
    }
    return sk_ndarray_to_view((PyArrayObject *)operand->owner, operand->name, &operand->view);
}

static sk_status import_ours(sk_operand *operand, sk_array *array)
{
    sk_view_copy(&operand->view, &array->view);
    operand->device = array->device;
    return sk_array_check_alive(array);
}

/* The CUDA array interface comes first, because it names a stream to order after our work too. */
static sk_status import_by_protocol(sk_operand *operand, PyObject *object, PyObject *stream)
{
    PyObject *interface = NULL;
    SK_TRY(sk_refuse_own_protocols(object, operand->name)); /* it may lend another's protocols */
    SK_TRY(sk_optional_attribute(object, "__cuda_array_interface__", &interface));
    bool has_dlpack = false;
    SK_TRY(interface ? SK_OK : sk_has_attribute(object, "__dlpack__", &has_dlpack));
    if (interface) {
        SK_TRY(SK_CONSUME(interface, sk_interface_import(operand, interface)));
        SK_TRY(sk_operand_adopt(operand, NULL));
    } else if (has_dlpack) {
        SK_TRY(sk_dlpack_import(operand, object, stream));
        operand->hides_stream = operand->device;
    } else if (PyObject_HasAttrString(object, "tocsr") &&
               PyObject_HasAttrString(object, "toarray")) {
        return SK_FAIL(SK_BAD_TYPE,
                       "%s is sparse, and this function takes dense arrays; pass its toarray(), "
                       "or multiply an array of skcuda_c.sparse with the @ operator",
                       operand->name);
    } else {
        sk_operand_clear(operand);
        return import_host(operand, object);
    }
    operand->kind = operand->kind == SK_NUMPY && operand->device ? SK_OURS : operand->kind;
    return SK_OK;
}

sk_status sk_operand_import(sk_operand *operand, PyObject *object, PyObject *stream)
{
    if (sk_is_numpy_data(object)) {
        return import_host(operand, object);
    }
    operand->object = Py_NewRef(object);
    operand->owner = Py_NewRef(object);
    if (sk_is_array(object)) {
        operand->kind = SK_OURS;
        return import_ours(operand, (sk_array *)object);
    }
    SK_TRY(sk_peer_kind(object, &operand->kind));
    switch (operand->kind) {
    case SK_CUPY:
        return sk_cupy_import(operand, object);
    case SK_TORCH:
        return sk_torch_import(operand, object);
    case SK_JAX:
        return sk_jax_import(operand, object, stream);
    default:
        return import_by_protocol(operand, object, stream);
    }
}

void sk_operand_clear(sk_operand *operand)
{
    PyObject *owner = operand->owner;
    sk_foreign *foreign =
        owner && sk_is_array(owner) ? sk_array_root((sk_array *)owner)->foreign : NULL;
    if (foreign) {
        sk_foreign_note_work(foreign);
    }
    Py_CLEAR(operand->object);
    Py_CLEAR(operand->owner);
}
