/* __cuda_array_interface__, version 3, in both directions. */
#include "python/interop/operand.h"

#include "python/convert.h"
#include "python/runtime/runtime.h"

enum { VERSION = 3 };

typedef struct {
    PyObject *entries; /* a private copy, so that converting one entry cannot free another */
    char name[96];
} reader;

/* NULL if the entry is absent or None. */
static PyObject *entry(const reader *r, const char *key)
{
    PyObject *value = PyDict_GetItemString(r->entries, key);
    return value == Py_None ? NULL : value;
}

static sk_status check_entries(const reader *r)
{
    static const char *const required[] = {"shape", "typestr", "data", "version"};
    for (int i = 0; i < SK_COUNT(required); ++i) {
        if (!entry(r, required[i])) {
            return SK_FAIL(SK_BAD_VALUE, "%s has no '%s'", r->name, required[i]);
        }
    }
    int64_t version = 0;
    SK_TRY(sk_to_integer(entry(r, "version"), r->name, &version));
    if (version < 0 || version > VERSION) {
        return SK_FAIL(SK_BAD_VALUE, "%s has an unknown version; 0 to %d are known", r->name,
                       VERSION);
    }
    if (entry(r, "mask")) {
        return SK_FAIL(SK_BAD_VALUE, "%s has a mask, which is not supported", r->name);
    }
    if (!PySequence_Check(entry(r, "shape")) || !PyUnicode_Check(entry(r, "typestr")) ||
        !PyTuple_Check(entry(r, "data")) || PyTuple_Size(entry(r, "data")) != 2) {
        return SK_FAIL(SK_BAD_TYPE,
                       "%s needs a tuple as 'shape', a str as 'typestr', and (address, read_only) "
                       "as 'data'",
                       r->name);
    }
    return SK_OK;
}

static sk_status read_view(const reader *r, sk_operand *operand)
{
    sk_shape shape;
    sk_shape strides;
    sk_dtype dtype = SK_BOOL;
    uintptr_t address = 0;
    SK_TRY(sk_to_integers(entry(r, "shape"), r->name, &shape));
    SK_TRY(sk_to_dtype(entry(r, "typestr"), operand->name, &dtype));
    PyObject *pointer = PyTuple_GetItem(entry(r, "data"), 0);
    SK_TRY(pointer == Py_None ? SK_OK : sk_to_address(pointer, r->name, &address));
    const bool strided = entry(r, "strides");
    if (strided) {
        SK_TRY(sk_to_integers(entry(r, "strides"), r->name, &strides));
        if (strides.ndim != shape.ndim) {
            return SK_FAIL(SK_BAD_VALUE, "%s has the shape %s but the strides %s", r->name,
                           sk_shape_format(&shape).text, sk_shape_format(&strides).text);
        }
    }
    SK_TRY(
        sk_operand_describe(operand, address, dtype, &shape, strided ? strides.extents : NULL, 1));
    return sk_take_truth(PySequence_GetItem(entry(r, "data"), 1), &operand->view.readonly);
}

/* A wrong address would fault in a kernel, and that ends all CUDA work in the process. */
static sk_status find_device(const reader *r, sk_operand *operand)
{
    SK_TRY(sk_operand_set_device(operand, 0));
    const sk_span span = sk_view_span(&operand->view);
    if (span.begin == span.end) {
        operand->device_is_guess = true;
        return sk_default_device(&operand->device);
    }
    const sk_address_info first = sk_address_lookup(span.begin);
    const sk_address_info last = sk_address_lookup(span.end - 1);
    if (!first.type || first.type != last.type || first.ordinal != last.ordinal) {
        return SK_FAIL(SK_BAD_VALUE, "%s describes memory that CUDA has not allocated", r->name);
    }
    return sk_operand_set_device(operand, first.ordinal);
}

static sk_status read_all(const reader *r, sk_operand *operand)
{
    SK_TRY(check_entries(r));
    SK_TRY(read_view(r, operand));
    if (entry(r, "stream")) {
        SK_TRY(sk_to_stream_handle(entry(r, "stream"), r->name, &operand->producer));
        if (operand->producer == 0) {
            return SK_FAIL(SK_BAD_VALUE, "%s names stream 0, which is ambiguous; it must be 1 or 2",
                           r->name);
        }
    }
    return operand->device ? SK_OK : find_device(r, operand);
}

sk_status sk_interface_import(sk_operand *operand, PyObject *interface)
{
    reader r = {0};
    sk_append(r.name, sizeof r.name, "the __cuda_array_interface__ of %s", operand->name);
    if (!PyDict_Check(interface)) {
        return SK_FAIL(SK_BAD_TYPE, "%s is not a dict", r.name);
    }
    r.entries = PyDict_Copy(interface);
    const sk_status status = r.entries ? read_all(&r, operand) : SK_RAISED;
    Py_XDECREF(r.entries);
    return status;
}

/* The last writer's stream if we can keep it alive, so that exporting adds no wait. */
static sk_status choose_exported_stream(sk_array *root)
{
    if (root->exported_stream && sk_context_is_alive(root->exported_stream->context)) {
        return SK_OK;
    }
    sk_buffer *buffer = sk_array_buffer(root);
    sk_stream *stream = buffer ? sk_usage_writer(&buffer->usage) : NULL;
    if (!stream || stream->borrowed || !sk_context_is_alive(stream->context)) {
        sk_stream_release(stream);
        SK_TRY(sk_stream_borrow(root->device, SK_LEGACY_HANDLE, &stream));
    }
    sk_stream_release(root->exported_stream);
    root->exported_stream = stream;
    return SK_OK;
}

static sk_status prepare_export(sk_array *array)
{
    sk_array *root = sk_array_root(array);
    SK_TRY(choose_exported_stream(root));
    return sk_array_export(array, root->exported_stream);
}

PyObject *sk_array_get_interface(PyObject *self, void *Py_UNUSED(closure))
{
    sk_array *array = (sk_array *)self;
    if (!array->device) {
        return PyErr_Format(PyExc_AttributeError,
                            "an array on the CPU device has no __cuda_array_interface__");
    }
    const sk_status status = prepare_export(array);
    if (status != SK_OK) {
        return sk_raise(status);
    }
    const sk_view *view = &array->view;
    PyObject *descr = (PyObject *)sk_dtype_to_descr(view->dtype);
    PyObject *typestr = PyObject_GetAttrString(descr, "str");
    Py_DECREF(descr);
    return Py_BuildValue(
        "{sN sN s(KO) sN sN si}", "shape",
        sk_integers_to_tuple(view->shape.extents, view->shape.ndim), "typestr", typestr, "data",
        sk_view_bytes(view) ? (unsigned long long)view->address : 0ULL,
        view->readonly ? Py_True : Py_False, "strides",
        sk_view_is_contiguous(view) ? Py_NewRef(Py_None)
                                    : sk_integers_to_tuple(view->strides, view->shape.ndim),
        "stream", PyLong_FromVoidPtr(sk_array_root(array)->exported_stream->handle), "version",
        VERSION);
}
