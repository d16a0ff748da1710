/* What we know of CuPy, PyTorch, JAX and PyCUDA beyond the two protocols. */
#include "python/interop/peers.h"

#include "python/convert.h"

/* Each is looked up once its user has imported it. */
static struct {
    const char *module_name, *class_name;
    PyObject *module, *array_class;
} peers[SK_KIND_COUNT] = {
    [SK_CUPY] = {"cupy", "ndarray", NULL, NULL},
    [SK_TORCH] = {"torch", "Tensor", NULL, NULL},
    [SK_JAX] = {"jax", "Array", NULL, NULL},
    [SK_PYCUDA] = {"pycuda.gpuarray", "GPUArray", NULL, NULL},
};

/* PyDict_GetItemString would take a lack of memory for absence. */
sk_status sk_find_imported(const char *name, PyObject **module)
{
    PyObject *key = sk_name(name);
    *module = key ? PyDict_GetItemWithError(PyImport_GetModuleDict(), key) : NULL;
    return !*module && PyErr_Occurred() ? SK_RAISED : SK_OK;
}

PyObject *sk_peer_module(sk_kind kind)
{
    return peers[kind].module;
}

/* Leaves the peer's entry empty until its user has imported it. */
static sk_status look_up(sk_kind kind)
{
    PyObject *module = NULL;
    PyObject *found = NULL;
    SK_TRY(peers[kind].module ? SK_OK : sk_find_imported(peers[kind].module_name, &module));
    SK_TRY(module ? sk_optional_attribute(module, peers[kind].class_name, &found) : SK_OK);
    if (found) {
        peers[kind].module = Py_NewRef(module);
        peers[kind].array_class = found;
    }
    return SK_OK;
}

sk_status sk_peer_kind(PyObject *object, sk_kind *kind)
{
    for (*kind = SK_CUPY; *kind < SK_KIND_COUNT; ++*kind) {
        SK_TRY(look_up(*kind));
        PyObject *array_class = peers[*kind].array_class;
        const int matches = array_class ? PyObject_IsInstance(object, array_class) : 0;
        if (matches) {
            return matches < 0 ? SK_RAISED : SK_OK;
        }
    }
    *kind = SK_NUMPY;
    return SK_OK;
}

/* A library that is still being imported lacks the function, and has not used CUDA. */
sk_status sk_peer_uses_cuda(sk_kind kind, bool *uses)
{
    SK_TRY(look_up(kind));
    *uses = peers[kind].module;
    const sk_status status = *uses && kind == SK_TORCH ? sk_torch_uses_cuda(uses) : SK_OK;
    return status == SK_OK || sk_clear_ordinary_error() ? SK_OK : status;
}

static sk_status find_cupy_stream(const sk_device *device, uintptr_t *handle)
{
    PyObject *cuda = sk_attribute(peers[SK_CUPY].module, "cuda");
    PyObject *ordinal = cuda ? PyLong_FromLong(device->ordinal) : NULL;
    PyObject *stream = SK_DERIVE(ordinal, sk_call_method(cuda, "get_current_stream", ordinal));
    if (!stream && cuda && PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear(); /* an older CuPy, which cannot be asked about a device */
        stream = sk_call_method(cuda, "get_current_stream", NULL);
    }
    return sk_release_after(cuda,
                            sk_take_address(sk_take_attribute(stream, "ptr"), "stream", handle));
}

sk_status sk_peer_stream(sk_kind kind, const sk_device *device, uintptr_t *handle)
{
    SK_TRY(kind == SK_CUPY ? find_cupy_stream(device, handle) : sk_torch_stream(device, handle));
    *handle = *handle ? *handle : SK_LEGACY_HANDLE;
    return SK_OK;
}

/* Its CUDA array interface takes longer to make and to read than a launch. */
sk_status sk_cupy_import(sk_operand *operand, PyObject *array)
{
    int64_t ordinal = 0;
    uintptr_t address = 0;
    sk_dtype dtype = SK_BOOL;
    sk_shape shape;
    sk_shape strides = {0};
    SK_TRY(sk_take_integer(sk_take_attribute(sk_attribute(array, "device"), "id"), "device",
                           &ordinal));
    SK_TRY(sk_operand_set_device(operand, ordinal));
    SK_TRY(
        sk_take_address(sk_take_attribute(sk_attribute(array, "data"), "ptr"), "data", &address));
    SK_TRY(sk_take_integers(sk_attribute(array, "shape"), "shape", &shape));
    SK_TRY(sk_take_integers(sk_attribute(array, "strides"), "strides", &strides));
    PyObject *type = sk_attribute(array, "dtype");
    SK_TRY(SK_CONSUME(type, sk_to_dtype(type, operand->name, &dtype)));
    return sk_operand_describe(operand, address, dtype, &shape, strides.extents, 1);
}

/* Its CUDA array interface names no stream. */
sk_status sk_jax_import(sk_operand *operand, PyObject *array, PyObject *stream)
{
    PyObject *tracer = sk_take_attribute(sk_attribute(peers[SK_JAX].module, "core"), "Tracer");
    const int is_tracer = tracer ? PyObject_IsInstance(array, tracer) : -1;
    SK_TRY(sk_release_after(tracer, is_tracer < 0 ? SK_RAISED : SK_OK));
    return is_tracer ? SK_FAIL_WITH(sk_py.tracked_error,
                                    "%s is being traced by JAX, which cannot follow this call",
                                    operand->name)
                     : sk_dlpack_import(operand, array, stream);
}

PyObject *sk_call_with_shape(PyObject *object, const char *method, const sk_shape *shape,
                             bool spreads, PyObject *kwargs)
{
    PyObject *function = kwargs ? sk_attribute(object, method) : NULL;
    PyObject *extents = function ? sk_integers_to_tuple(shape->extents, shape->ndim) : NULL;
    PyObject *args = spreads ? extents : SK_DERIVE(extents, PyTuple_Pack(1, extents));
    PyObject *result = SK_DERIVE(args, PyObject_Call(function, args, kwargs));
    Py_XDECREF(function);
    Py_XDECREF(kwargs);
    return result;
}

static PyObject *allocate_cupy(PyObject *model, const sk_view *layout)
{
    PyObject *device = sk_attribute(model, "device");
    if (!device || sk_discard(sk_call_method(device, "__enter__", NULL)) != SK_OK) {
        Py_XDECREF(device);
        return NULL;
    }
    PyObject *result =
        sk_call_with_shape(peers[SK_CUPY].module, "ndarray", &layout->shape, false,
                           Py_BuildValue("{sN}", "dtype", sk_dtype_to_descr(layout->dtype)));
    PyObject *type = NULL;
    PyObject *value = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(
        PyObject_CallMethodObjArgs(device, sk_name("__exit__"), Py_None, Py_None, Py_None, NULL));
    PyErr_Restore(type, value, traceback);
    Py_DECREF(device);
    return result;
}

/* PyTorch's OutOfMemoryError and PyCUDA's MemoryError do not derive from Python's. */
static void translate_memory_error(void)
{
    PyObject *type = NULL;
    PyObject *value = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *name = PyType_GetName((PyTypeObject *)type);
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    const bool is_about_memory = text && value && strstr(text, "MemoryError");
    Py_XDECREF(name);
    Py_XINCREF(value);
    PyErr_Restore(type, value, traceback);
    if (is_about_memory && !PyErr_ExceptionMatches(PyExc_MemoryError)) {
        PyErr_Format(PyExc_MemoryError, "%S", value);
    }
    Py_XDECREF(value);
}

PyObject *sk_peer_allocate(const sk_operand *model, const sk_view *layout)
{
    PyObject *result = NULL;
    if (model->kind == SK_CUPY) {
        result = allocate_cupy(model->object, layout);
    } else if (model->kind == SK_TORCH) {
        result = sk_torch_allocate(model->object, layout);
    } else {
        result = sk_call_with_shape(
            peers[SK_PYCUDA].module, "GPUArray", &layout->shape, false,
            Py_BuildValue("{sN sN}", "dtype", sk_dtype_to_descr(layout->dtype), "allocator",
                          PyObject_GetAttrString(model->object, "allocator")));
    }
    if (!result) {
        translate_memory_error();
    }
    return result;
}

PyObject *sk_peer_convert(sk_kind kind, PyObject *array)
{
    if (kind == SK_TORCH) {
        return sk_call_method(peers[kind].module, "from_numpy", array);
    }
    return sk_call_python("jax.dlpack", "from_dlpack", "(O)", array);
}
