/* PyTorch's tensors and streams. Its attributes are read directly, because no protocol tells of
 * is_conj(), is_neg() or gradients. */
#include "python/interop/peers.h"

#include "python/convert.h"
#include "python/interop/dlpack.h"

static PyObject *from_torch(const char *name)
{
    return sk_attribute(sk_peer_module(SK_TORCH), name);
}

/* torch.<part>.<function>() */
static PyObject *call_torch(const char *part, const char *function)
{
    PyObject *module = from_torch(part);
    return SK_DERIVE(module, sk_call_method(module, function, NULL));
}

/* ---- Streams ---- */

sk_status sk_torch_uses_cuda(bool *uses)
{
    return sk_take_truth(call_torch("cuda", "is_initialized"), uses);
}

/* NULL before PyTorch 2.10. The table lasts as long as the process. */
static sk_status find_exchange(const dl_exchange **found)
{
    static const dl_exchange *table;
    static bool is_known;
    if (!is_known) {
        PyObject *type = from_torch("Tensor");
        PyObject *capsule = NULL;
        SK_TRY(SK_CONSUME(type, sk_optional_attribute(type, DL_EXCHANGE_ATTRIBUTE, &capsule)));
        if (capsule && PyCapsule_IsValid(capsule, DL_EXCHANGE_CAPSULE)) {
            table = PyCapsule_GetPointer(capsule, DL_EXCHANGE_CAPSULE);
        }
        Py_XDECREF(capsule);
        is_known = true;
    }
    *found = table && table->major == DL_MAJOR ? table : NULL;
    return SK_OK;
}

/* torch.cuda.current_stream takes as long as a launch. */
sk_status sk_torch_stream(const sk_device *device, uintptr_t *handle)
{
    const dl_exchange *exchange = NULL;
    SK_TRY(find_exchange(&exchange));
    if (exchange) {
        void *stream = NULL;
        SK_TRY(exchange->current_stream(DL_CUDA, device->ordinal, &stream) ? SK_RAISED : SK_OK);
        *handle = (uintptr_t)stream;
        return SK_OK;
    }
    PyObject *stream = sk_call_python("torch.cuda", "current_stream", "(i)", device->ordinal);
    return sk_take_address(sk_take_attribute(stream, "cuda_stream"), "stream", handle);
}

sk_status sk_torch_capture_stream(uintptr_t *handle)
{
    PyObject *stream =
        sk_take_attribute(sk_take_attribute(from_torch("cuda"), "graph"), "default_capture_stream");
    *handle = 0;
    return stream == Py_None
               ? sk_discard(stream)
               : sk_take_address(sk_take_attribute(stream, "cuda_stream"), "stream", handle);
}

/* ---- Tensors that PyTorch keeps track of ---- */

static sk_status refuse_tracked(const sk_operand *operand)
{
    return SK_FAIL_WITH(
        sk_py.tracked_error,
        "%s is being traced or transformed by PyTorch, which cannot follow this call",
        operand->name);
}

/* A tracer would record our result as a constant. make_fx can be asked only once it is imported. */
static sk_status check_no_tracer(const sk_operand *operand)
{
    bool is_traced = false;
    SK_TRY(sk_take_truth(call_torch("jit", "is_tracing"), &is_traced));
    if (is_traced) {
        return SK_FAIL(SK_BAD_STATE,
                       "%s is being traced by torch.jit.trace, which cannot record a call of "
                       "skcuda_c; use torch.compile",
                       operand->name);
    }
    PyObject *proxies = NULL;
    PyObject *get_mode = NULL;
    SK_TRY(sk_find_imported("torch.fx.experimental.proxy_tensor", &proxies));
    SK_TRY(proxies ? sk_optional_attribute(proxies, "get_proxy_mode", &get_mode) : SK_OK);
    SK_TRY(get_mode ? sk_release_after(get_mode,
                                       sk_take_truth(PyObject_CallNoArgs(get_mode), &is_traced))
                    : SK_OK);
    return is_traced ? refuse_tracked(operand) : SK_OK;
}

/* A subclass with a dispatch of its own, as the fake tensors of torch.compile have, is not its
 * memory. */
static sk_status check_plain(const sk_operand *operand, PyObject *tensor)
{
    PyObject *base = from_torch("Tensor");
    if (base == (PyObject *)Py_TYPE(tensor)) {
        return sk_discard(base);
    }
    PyObject *plain = sk_take_attribute(base, "__torch_dispatch__");
    PyObject *own = plain ? sk_attribute((PyObject *)Py_TYPE(tensor), "__torch_dispatch__") : NULL;
    const bool is_plain = own == plain;
    SK_TRY(sk_release_after(plain, sk_discard(own)));
    return is_plain ? SK_OK : refuse_tracked(operand);
}

static sk_status check_no_gradient(const sk_operand *operand, PyObject *tensor)
{
    bool needs = false;
    SK_TRY(sk_take_truth(sk_attribute(tensor, "requires_grad"), &needs));
    SK_TRY(needs ? sk_take_truth(sk_call_method(sk_peer_module(SK_TORCH), "is_grad_enabled", NULL),
                                 &needs)
                 : SK_OK);
    return needs ? SK_FAIL_WITH(
                       sk_py.tracked_error,
                       "%s requires a gradient, which this call cannot track; pass its detach()",
                       operand->name)
                 : SK_OK;
}

static sk_status check_no_tangent(const sk_operand *operand, PyObject *tensor)
{
    PyObject *forward = sk_take_attribute(from_torch("autograd"), "forward_ad");
    PyObject *tangent = sk_take_attribute(
        SK_DERIVE(forward, sk_call_method(forward, "unpack_dual", tensor)), "tangent");
    const bool is_dual = tangent != Py_None;
    SK_TRY(sk_discard(tangent));
    return is_dual ? SK_FAIL(SK_BAD_VALUE,
                             "%s has a tangent, which skcuda_c cannot track; pass its detach()",
                             operand->name)
                   : SK_OK;
}

/* The wrappers of torch.func look like any tensor, but have no memory. */
static sk_status read_address(const sk_operand *operand, PyObject *tensor, uintptr_t *address)
{
    PyObject *pointer = sk_call_method(tensor, "data_ptr", NULL);
    if (!pointer && PyErr_ExceptionMatches(PyExc_RuntimeError)) {
        PyErr_Clear();
        return refuse_tracked(operand);
    }
    return sk_take_address(pointer, "data_ptr", address);
}

static sk_status check_concrete(PyObject *tensors)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(tensors); ++i) {
        PyObject *tensor = PyTuple_GetItem(tensors, i);
        sk_operand operand = {.name = "a tensor"};
        uintptr_t address = 0;
        SK_TRY(sk_peer_kind(tensor, &operand.kind));
        SK_TRY(operand.kind == SK_TORCH ? SK_OK : refuse_tracked(&operand));
        SK_TRY(i == 0 ? check_no_tracer(&operand) : SK_OK);
        SK_TRY(check_plain(&operand, tensor));
        SK_TRY(read_address(&operand, tensor, &address));
        /* A meta tensor has none, nor has the zero that autograd gives for sgn. */
        SK_TRY(address ? SK_OK : refuse_tracked(&operand));
    }
    return SK_OK;
}

static PyObject *are_concrete(PyObject *Py_UNUSED(module), PyObject *tensors)
{
    const sk_status status = check_concrete(tensors);
    if (status == SK_RAISED && PyErr_ExceptionMatches(sk_py.tracked_error)) {
        PyErr_Clear();
        Py_RETURN_FALSE;
    }
    return status == SK_OK ? Py_NewRef(Py_True) : sk_raise(status);
}

PyMethodDef sk_torch_functions[] = {{"_are_concrete", are_concrete, METH_VARARGS, NULL}, {0}};

/* ---- Reading and making them ---- */

/* A borrowed reference, or NULL if this PyTorch lacks the type. Its names are NumPy's. */
static PyObject *torch_dtype(sk_dtype dtype)
{
    static PyObject *known[SK_DTYPE_COUNT];
    if (!known[dtype]) {
        known[dtype] = from_torch(sk_dtypes[dtype].name);
        PyErr_Clear();
    }
    return known[dtype];
}

static sk_status read_dtype(const sk_operand *operand, PyObject *tensor, sk_dtype *dtype)
{
    PyObject *theirs = sk_attribute(tensor, "dtype");
    SK_TRY(sk_made(theirs));
    for (*dtype = 0; *dtype < SK_DTYPE_COUNT && torch_dtype(*dtype) != theirs;) {
        ++*dtype;
    }
    if (*dtype == SK_DTYPE_COUNT && operand->takes_bfloat16) {
        PyObject *bfloat16 = from_torch("bfloat16");
        *dtype = bfloat16 == theirs ? SK_UINT16 : *dtype;
        Py_XDECREF(bfloat16);
    }
    if (*dtype == SK_DTYPE_COUNT) {
        PyErr_Format(PyExc_TypeError, "%s has the unsupported dtype %S; " SK_SUPPORTED_DTYPES,
                     operand->name, theirs);
    }
    Py_DECREF(theirs);
    return *dtype == SK_DTYPE_COUNT ? SK_RAISED : SK_OK;
}

static sk_status check_dense(const sk_operand *operand, PyObject *tensor, bool *on_gpu)
{
    PyObject *layout = sk_attribute(tensor, "layout");
    PyObject *strided = layout ? from_torch("strided") : NULL;
    const bool is_strided = layout == strided;
    SK_TRY(sk_release_after(layout, sk_discard(strided)));
    bool on_cpu = false;
    SK_TRY(sk_take_truth(sk_attribute(tensor, "is_cuda"), on_gpu));
    SK_TRY(*on_gpu ? SK_OK : sk_take_truth(sk_attribute(tensor, "is_cpu"), &on_cpu));
    return is_strided && (*on_gpu || on_cpu)
               ? SK_OK
               : SK_FAIL(SK_BAD_TYPE, "%s is not a dense CUDA or CPU tensor", operand->name);
}

static sk_status read_view(sk_operand *operand, PyObject *tensor)
{
    uintptr_t address = 0;
    sk_dtype dtype = SK_BOOL;
    sk_shape shape;
    sk_shape strides = {0};
    SK_TRY(read_address(operand, tensor, &address));
    SK_TRY(read_dtype(operand, tensor, &dtype));
    SK_TRY(sk_take_integers(sk_attribute(tensor, "shape"), "shape", &shape));
    SK_TRY(sk_take_integers(sk_call_method(tensor, "stride", NULL), "strides", &strides));
    SK_TRY(sk_operand_describe(operand, address, dtype, &shape, strides.extents,
                               sk_dtypes[dtype].size));
    SK_TRY(sk_is_complex(dtype)
               ? sk_take_truth(sk_call_method(tensor, "is_conj", NULL), &operand->view.conjugated)
               : SK_OK);
    return sk_take_truth(sk_call_method(tensor, "is_neg", NULL), &operand->view.negated);
}

sk_status sk_torch_import(sk_operand *operand, PyObject *tensor)
{
    bool on_gpu = true;
    if (operand->is_new) { /* it has the shape and the dtype that were asked for */
        const sk_shape shape = operand->view.shape;
        uintptr_t address = 0;
        SK_TRY(read_address(operand, tensor, &address));
        SK_TRY(sk_operand_describe(operand, address, operand->view.dtype, &shape, NULL, 1));
    } else {
        SK_TRY(operand->follows_tensor ? SK_OK : check_no_tracer(operand));
        SK_TRY(check_plain(operand, tensor));
        SK_TRY(check_no_gradient(operand, tensor));
        SK_TRY(check_dense(operand, tensor, &on_gpu));
        SK_TRY(read_view(operand, tensor));
        SK_TRY(check_no_tangent(operand, tensor));
    }
    if (!on_gpu) {
        return SK_OK;
    }
    int64_t ordinal = 0;
    SK_TRY(sk_take_integer(sk_call_method(tensor, "get_device", NULL), "device", &ordinal));
    return sk_operand_set_device(operand, ordinal);
}

sk_status sk_torch_note_write(PyObject *tensor)
{
    bool untracked = false;
    SK_TRY(sk_take_truth(sk_call_method(tensor, "is_inference", NULL), &untracked));
    PyObject *graph = sk_take_attribute(from_torch("autograd"), "graph");
    SK_TRY(sk_made(graph));
    bool counts = false;
    sk_status status = untracked ? SK_OK : sk_has_attribute(graph, "increment_version", &counts);
    if (counts) {
        status = sk_discard(sk_call_method(graph, "increment_version", tensor));
    }
    return sk_release_after(graph, status);
}

PyObject *sk_torch_allocate(PyObject *model, const sk_view *layout)
{
    PyObject *dtype = torch_dtype(layout->dtype);
    if (!dtype) {
        return PyErr_Format(PyExc_TypeError, "this PyTorch has no dtype %s for the result",
                            sk_dtypes[layout->dtype].name);
    }
    /* PyTorch reads separate extents sooner than a tuple. */
    return sk_call_with_shape(model, "new_empty", &layout->shape, layout->shape.ndim > 0,
                              Py_BuildValue("{OO}", sk_name("dtype"), dtype));
}
