/* What skcuda_c.compat needs to make several of our calls pass for one: views that last for all of
 * them, one stream to run them on, and results from the caller's allocator. */
#include "python/interop/operand.h"

#include "python/convert.h"
#include "python/runtime/runtime.h"

static const char *const kind_names[SK_KIND_COUNT] = {
    [SK_NUMPY] = "numpy", [SK_OURS] = "ours", [SK_CUPY] = "cupy",
    [SK_TORCH] = "torch", [SK_JAX] = "jax",   [SK_PYCUDA] = "pycuda",
};

static bool is_on_host(const sk_operand *operand)
{
    return !operand->device && operand->kind != SK_OURS;
}

static sk_status borrow(sk_operand *operand, PyObject *object, bool writes)
{
    SK_TRY(sk_operand_import(operand, object, NULL));
    if (writes && (is_on_host(operand) || operand->kind == SK_JAX)) {
        return SK_FAIL_WITH(PyExc_TypeError,
                            "a result cannot be stored in a %R; pass a writable GPU array",
                            Py_TYPE(object));
    }
    if (is_on_host(operand)) {
        return SK_OK;
    }
    SK_TRY(sk_operand_keep(operand, NULL));
    if (operand->kind != SK_OURS && operand->kind != SK_JAX) {
        ((sk_array *)operand->owner)->foreign->is_lent = true;
    }
    return SK_OK;
}

static PyObject *describe_loan(const sk_operand *operand)
{
    if (is_on_host(operand)) {
        return Py_BuildValue("Osi", Py_None, kind_names[operand->kind], 0);
    }
    uintptr_t current = 0;
    const sk_status status = sk_has_current_stream(operand->kind)
                                 ? sk_peer_stream(operand->kind, operand->device, &current)
                                 : SK_OK;
    return status == SK_OK ? Py_BuildValue("OsK", operand->owner, kind_names[operand->kind],
                                           (unsigned long long)current)
                           : sk_raise(status);
}

static PyObject *lend(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *object = NULL;
    int writes = 0;
    if (!PyArg_ParseTuple(args, "Op:_lend", &object, &writes)) {
        return NULL;
    }
    sk_operand operand = {.name = "an operand"};
    const sk_status status = borrow(&operand, object, writes);
    PyObject *loan = status == SK_OK ? describe_loan(&operand) : sk_raise(status);
    sk_operand_clear(&operand);
    return loan;
}

static sk_status read_request(sk_operand *model, PyObject *extents, PyObject *type, sk_view *layout)
{
    sk_shape shape;
    sk_dtype dtype = SK_FLOAT64;
    SK_TRY(sk_peer_kind(model->object, &model->kind));
    if (model->kind != SK_CUPY && model->kind != SK_TORCH) {
        return SK_FAIL(SK_BAD_TYPE, "the model is neither CuPy's nor PyTorch's");
    }
    SK_TRY(sk_to_integers(extents, "shape", &shape));
    SK_TRY(sk_to_dtype(type, "the result", &dtype));
    return sk_view_init(layout, dtype, &shape);
}

static PyObject *new_like(PyObject *Py_UNUSED(module), PyObject *args)
{
    sk_operand model = {0};
    PyObject *shape = NULL;
    PyObject *dtype = NULL;
    if (!PyArg_ParseTuple(args, "OOO:_new_like", &model.object, &shape, &dtype)) {
        return NULL;
    }
    sk_view layout;
    const sk_status status = read_request(&model, shape, dtype, &layout);
    return status == SK_OK ? sk_peer_allocate(&model, &layout) : sk_raise(status);
}

static sk_status find_stream(PyObject *place, PyObject *named, PyObject *implied,
                             sk_stream **stream)
{
    sk_device *device = NULL;
    SK_TRY(sk_to_device(place, &device));
    SK_TRY(sk_named_stream(named, device, stream));
    return *stream ? SK_OK : sk_to_stream(implied, device, stream);
}

static PyObject *pick_stream(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *device = NULL;
    PyObject *named = NULL;
    PyObject *implied = NULL;
    if (!PyArg_ParseTuple(args, "OOO:_pick_stream", &device, &named, &implied)) {
        return NULL;
    }
    sk_stream *stream = NULL;
    const sk_status status = find_stream(device, named, implied, &stream);
    return status == SK_OK ? sk_stream_to_object(stream) : sk_raise(status);
}

/* The driver reuses a context's address, but our record of it is never freed. */
static PyObject *context_key(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    sk_device *device = NULL;
    sk_context *context = NULL;
    sk_status status = sk_default_device(&device);
    if (status == SK_OK && device) {
        SK_WITHOUT_GIL(status, sk_context_for(device, &context));
    }
    return status == SK_OK ? PyLong_FromVoidPtr(context) : sk_raise(status);
}

PyMethodDef sk_lending_functions[] = {
    {"_lend", lend, METH_VARARGS, NULL},
    {"_new_like", new_like, METH_VARARGS, NULL},
    {"_pick_stream", pick_stream, METH_VARARGS, NULL},
    {"_context_key", context_key, METH_NOARGS, NULL},
    {0},
};
