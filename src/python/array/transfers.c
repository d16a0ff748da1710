/* Arrays onto the device and off it: asarray and asnumpy. */
#include "python/call/call.h"

#include "device/transfer.h"
#include "ops/array/elementwise.h"
#include "python/call/capture.h"
#include "python/convert.h"
#include "python/cpu/cpu.h"
#include "python/fuse/trace.h"
#include "python/runtime/runtime.h"

/* Between host elements and a plain run of bytes on the device, which needs no staging. */
typedef struct {
    const sk_view *source, *target;
} transfer;

static sk_status upload(sk_stream *stream, const void *work)
{
    const transfer *t = work;
    sk_walk walk;
    sk_walk_of_view(t->source, t->target, false, &walk);
    return sk_upload_walk(stream, t->target->address, &walk);
}

static sk_status download(sk_stream *stream, const void *work)
{
    const transfer *t = work;
    sk_scratch dense = {.view = *t->source};
    sk_status status = SK_OK;
    if (sk_view_bytes(t->source) > 0 &&
        (!sk_view_is_contiguous(t->source) || sk_view_is_flagged(t->source))) {
        status =
            sk_scratch_copy(stream, t->source, t->source->dtype, t->source->shape.ndim, &dense);
    }
    if (status == SK_OK) {
        status = sk_download(stream, (void *)t->target->address, dense.view.address,
                             sk_view_bytes(t->source));
    }
    sk_scratch_free(stream, &dense);
    return status;
}

static sk_status transfer_on_cpu(const void *work)
{
    const transfer *t = work;
    return sk_cpu_store(t->target, sk_cpu_load(t->source));
}

/* Replaces a host operand by a C-ordered copy of its values, made by NumPy. */
static sk_status make_plain(sk_operand *operand, sk_dtype dtype)
{
    sk_view plain = {.dtype = dtype, .shape = operand->view.shape};
    PyObject *owner = NULL;
    SK_TRY(sk_new_ndarray(&plain, &owner));
    const sk_status status = transfer_on_cpu(&(transfer){&operand->view, &plain});
    Py_DECREF(operand->owner);
    operand->owner = owner;
    operand->view = plain;
    return status;
}

/* Fortran order is kept, as the C order of the transpose, which saves a copy on the host. */
static sk_status upload_input(sk_call *call, sk_dtype dtype)
{
    sk_slot *slot = &call->slots[0];
    sk_view *source = &slot->operand.view;
    sk_view reversed = *source;
    sk_view_reverse_axes(&reversed);
    const bool fortran = !sk_view_is_contiguous(source) && sk_view_is_contiguous(&reversed);
    *source = fortran ? reversed : *source;
    if (sk_view_is_flagged(source) || source->dtype != dtype) {
        SK_TRY(make_plain(&slot->operand, dtype));
    }
    sk_view layout;
    sk_view *result = NULL;
    slot->stays_on_host = true;
    SK_TRY(sk_view_init(&layout, dtype, &source->shape));
    SK_TRY(sk_call_result(call, SK_OURS, &layout, &result));
    SK_TRY(sk_call_run(call, &(sk_runner){upload, transfer_on_cpu}, &(transfer){source, result}));
    if (fortran) {
        sk_view_reverse_axes(&((sk_array *)call->output->operand.owner)->view);
    }
    return SK_OK;
}

static sk_status refuse_copy(const char *reason)
{
    return SK_FAIL(SK_BAD_VALUE, "copy=False, but %s", reason);
}

/* What asarray has been asked, and has found. */
typedef struct {
    sk_dtype dtype;
    bool must_copy, may_copy;
    PyObject *wrapped; /* a view of an array that is on a device already */
    bool is_elsewhere; /* than on the device that was asked for */
} conversion;

/* Host data becomes the call's result. */
static sk_status wrap_or_upload(sk_call *call, PyObject *object, sk_asarray_options options,
                                conversion *c)
{
    const bool has_copy = options.copy && options.copy != Py_None;
    const bool has_device = options.device && options.device != Py_None;
    sk_device *device = NULL;
    SK_TRY(sk_to_dtype(options.dtype, "the result", &c->dtype));
    SK_TRY(has_copy ? sk_take_truth(Py_NewRef(options.copy), &c->must_copy) : SK_OK);
    SK_TRY(has_device ? sk_to_device(options.device, &device) : SK_OK);
    c->may_copy = !has_copy || c->must_copy;

    sk_operand *operand = &sk_call_add(call, "x", true, false)->operand;
    operand->host_dtype = c->dtype == SK_DTYPE_COUNT ? NULL : &c->dtype;
    SK_TRY(sk_operand_import(operand, object, call->stream_argument));
    c->dtype = c->dtype == SK_DTYPE_COUNT ? operand->view.dtype : c->dtype;
    if (!operand->device && operand->kind != SK_OURS && sk_tracer()) { /* it becomes a constant */
        c->must_copy = true;
        c->wrapped = Py_NewRef(operand->owner);
        return SK_OK;
    }
    if (!operand->device && operand->kind != SK_OURS) {
        call->device = device;
        return c->may_copy ? upload_input(call, c->dtype) : refuse_copy("x is on the host");
    }
    c->is_elsewhere = has_device && device != operand->device;
    c->must_copy |= c->is_elsewhere || c->dtype != operand->view.dtype;
    SK_TRY(c->must_copy && !c->may_copy ? refuse_copy("x has another dtype or device") : SK_OK);
    call->stream_argument = c->is_elsewhere ? NULL : call->stream_argument;
    SK_TRY(sk_call_place(call));
    SK_TRY(sk_operand_keep(operand, call->stream_argument ? call->stream : NULL));
    c->wrapped = Py_NewRef(operand->owner);
    return SK_OK;
}

/* 1 if it is a list with one of our arrays somewhere in it, and -1 if it is too deep for an array.
 */
static int find_our_array(PyObject *object, int depth)
{
    const bool is_list = PyList_Check(object);
    int found = depth > SK_MAX_DIMS ? -1 : depth > 0 && sk_is_array(object);
    for (Py_ssize_t i = 0; !found && (is_list || PyTuple_Check(object)) && i < Py_SIZE(object);
         ++i) {
        found = find_our_array((is_list ? PyList_GetItem : PyTuple_GetItem)(object, i), depth + 1);
    }
    return found;
}

/* From one GPU to another, the values go through the host. */
PyObject *sk_asarray(PyObject *object, sk_asarray_options options)
{
    if (find_our_array(object, 0) > 0) {
        PyObject *joined = sk_call_python("skcuda_c._array.joining", "join_nested", "(O)", object);
        return SK_DERIVE(joined, sk_asarray(joined, options));
    }
    sk_call call;
    conversion c = {.dtype = SK_DTYPE_COUNT};
    sk_call_start(&call, options.stream == Py_None ? NULL : options.stream);
    PyObject *uploaded = sk_call_finish(&call, wrap_or_upload(&call, object, options, &c));
    if (!c.wrapped) {
        return uploaded;
    }
    Py_XDECREF(uploaded);
    if (c.is_elsewhere) {
        PyObject *host = SK_DERIVE(c.wrapped, sk_asnumpy(c.wrapped, NULL));
        return SK_DERIVE(host, sk_asarray(host, options));
    }
    return c.must_copy ? SK_DERIVE(c.wrapped, sk_array_convert(c.wrapped, c.dtype, options.stream))
                       : c.wrapped;
}

static sk_status download_input(sk_call *call, PyObject *object)
{
    sk_view *source = NULL;
    sk_view *result = NULL;
    sk_view layout;
    if (sk_tracer()) {
        return SK_FAIL(SK_BAD_TYPE, "a value in a formula differs from item to item, so neither "
                                    "Python's if, while and float "
                                    "nor a shape can depend on it; choose with where, loop with "
                                    "skcuda_c.while_loop, and multiply by a mask");
    }
    SK_TRY(
        sk_refuse_in_capture("reading values on the host", "read them after the graph's launch"));
    SK_TRY(sk_call_input(call, object, "x", &source));
    SK_TRY(sk_view_init(&layout, source->dtype, &source->shape));
    SK_TRY(sk_call_result(call, SK_NUMPY, &layout, &result));
    call->output->stays_on_host = true;
    const transfer work = {source, result};
    SK_TRY(call->slots[0].operand.device
               ? sk_call_run(call, &(sk_runner){download, transfer_on_cpu}, &work)
               : transfer_on_cpu(&work));
    sk_foreign_collect(false);
    return SK_OK;
}

PyObject *sk_asnumpy(PyObject *object, PyObject *stream)
{
    if (sk_is_numpy_data(object)) {
        return sk_plain_ndarray(object, "x");
    }
    sk_call call;
    sk_call_start(&call, stream);
    return sk_call_finish(&call, download_input(&call, object));
}
