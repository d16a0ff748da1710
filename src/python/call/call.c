#include "python/call/call.h"

#include "python/backend.h"
#include "python/call/capture.h"
#include "python/convert.h"
#include "python/cpu/cpu.h"
#include "python/fuse/trace.h"
#include "python/runtime/runtime.h"
#include "python/streaming/batched.h"

void sk_call_start(sk_call *call, PyObject *stream)
{
    /* Field by field: the slots are large, and most calls are small. */
    call->stream_argument = stream;
    call->count = 0;
    call->slots = call->usual_slots;
    call->output = NULL;
    call->placed = call->started = call->delivering = false;
    call->task = NULL;
    call->batched_name = NULL;
    call->device = NULL;
    call->stream = NULL;
    call->sharers = (sk_sharers){0};
    call->shared_count = 0;
    call->result_kind = SK_OURS;
}

sk_slot *sk_call_add(sk_call *call, const char *name, bool reads, bool writes)
{
    sk_slot *slot = &call->slots[call->count++];
    memset(slot, 0, offsetof(sk_slot, operand));
    memset(&slot->operand, 0, offsetof(sk_operand, view.shape.extents));
    slot->operand.name = name;
    slot->operand.follows_tensor = slot > call->slots && slot[-1].operand.kind == SK_TORCH;
    slot->reads = reads;
    slot->writes = writes;
    call->output = writes ? slot : call->output;
    return slot;
}

sk_status sk_call_input(sk_call *call, PyObject *object, const char *name, sk_view **view)
{
    sk_operand *operand = &sk_call_add(call, name, true, false)->operand;
    *view = &operand->view;
    operand->takes_swapped = call->batched_name;
    return sk_operand_import(operand, object, call->stream_argument);
}

sk_status sk_call_output(sk_call *call, PyObject *object, const char *name, bool reads,
                         sk_view **view)
{
    sk_operand *operand = &sk_call_add(call, name, reads, true)->operand;
    call->output->is_given = true;
    *view = &operand->view;
    SK_TRY(sk_operand_import(operand, object, call->stream_argument));
    if (operand->kind == SK_JAX) {
        return SK_FAIL(SK_BAD_TYPE, "%s is a JAX array, which cannot be changed", name);
    }
    /* NumPy had to convert it, so the result would land in a copy. */
    if (operand->owner != object && PyArray_Check(operand->owner)) {
        return SK_FAIL(SK_BAD_TYPE, "%s must be an array%s", name,
                       PyArray_Check(object) ? " in the native byte order" : "");
    }
    return SK_OK;
}

static sk_status find_device(sk_call *call)
{
    const sk_operand *first = NULL;
    for (int i = 0; i < call->count; ++i) {
        const sk_operand *operand = &call->slots[i].operand;
        if (!operand->device || (first && operand->device_is_guess)) {
            continue;
        }
        if (first && operand->device != first->device && !first->device_is_guess) {
            return SK_FAIL(SK_BAD_VALUE, "%s is on device %d, but %s is on device %d", first->name,
                           first->device->ordinal, operand->name, operand->device->ordinal);
        }
        first = operand;
    }
    call->device = first && !call->device ? first->device : call->device;
    return SK_OK;
}

/* A Graph's arrays are ordered at each launch instead. */
static sk_status find_sharers(sk_call *call)
{
    while (call->shared_count < call->count && !sk_capture_current()) {
        SK_TRY(sk_sharers_add_operand(&call->sharers, &call->slots[call->shared_count++].operand));
    }
    return SK_OK;
}

static sk_status find_implied_stream(sk_call *call, sk_device *device)
{
    if (!call->sharers.implied) {
        return sk_borrow_stream(device, SK_LEGACY_HANDLE, &call->stream);
    }
    call->stream = sk_stream_retain(call->sharers.implied);
    return SK_OK;
}

sk_status sk_call_place(sk_call *call)
{
    if (call->placed || sk_tracer()) {
        return SK_OK;
    }
    call->placed = true;
    bool on_gpu = false;
    SK_TRY(sk_backend(&on_gpu));
    SK_TRY(find_device(call));
    sk_device *device = call->device;
    SK_TRY(device ? SK_OK : sk_default_device(&device));
    SK_TRY(sk_named_stream(call->stream_argument, device, &call->stream));
    if (!device) {
        return SK_OK;
    }
    SK_TRY(find_sharers(call));
    SK_TRY(call->stream ? SK_OK : find_implied_stream(call, device));
    SK_TRY(call->device ? sk_check_stream_device(call->stream, call->device) : SK_OK);
    call->device = call->stream->context->device;
    sk_foreign_collect(false);
    return SK_OK;
}

/* A DeviceArray counts as a device operand on the CPU device too. */
static int precedence(const sk_operand *operand)
{
    return operand->device || operand->kind == SK_OURS ? 2 : operand->kind != SK_NUMPY;
}

static const sk_operand *deciding_operand(const sk_call *call)
{
    const sk_operand *best = &call->slots[0].operand;
    for (int i = 1; i < call->count; ++i) {
        const sk_slot *slot = &call->slots[i];
        if (!slot->is_kindless && precedence(&slot->operand) > precedence(best)) {
            best = &slot->operand;
        }
    }
    return best;
}

sk_kind sk_call_kind(const sk_call *call)
{
    return call->count > 0 ? deciding_operand(call)->kind : SK_NUMPY;
}

static bool is_peer(sk_kind kind)
{
    return kind != SK_NUMPY && kind != SK_OURS;
}

static sk_status make_host_result(sk_operand *result, sk_kind kind)
{
    SK_TRY(sk_new_ndarray(&result->view, &result->owner));
    SK_TRY(kind == SK_OURS ? sk_operand_adopt(result, NULL) : SK_OK);
    result->object = Py_NewRef(result->owner);
    return SK_OK;
}

/* Its memory is allocated with the work, without the GIL. */
static sk_status make_our_result(sk_operand *result, sk_device *device)
{
    result->device = device;
    result->owner = (PyObject *)sk_array_new(device, &result->view);
    result->object = Py_XNewRef(result->owner);
    return sk_made(result->owner);
}

static sk_status make_peer_result(sk_operand *result, const sk_operand *model)
{
    PyObject *object = sk_peer_allocate(model, &result->view);
    result->is_new = true;
    const sk_status status = object ? sk_operand_import(result, object, NULL) : SK_RAISED;
    Py_XDECREF(object);
    return status;
}

sk_status sk_call_result(sk_call *call, sk_kind kind, const sk_view *layout, sk_view **view)
{
    SK_TRY(sk_call_place(call));
    const sk_operand *model = is_peer(kind) ? deciding_operand(call) : NULL;
    sk_operand *result = &sk_call_add(call, "the result", false, true)->operand;
    sk_view_copy(&result->view, layout);
    *view = &result->view;
    if (sk_tracer()) {
        return sk_trace_result(result);
    }
    if (!call->device || kind == SK_NUMPY || (model && !model->device)) {
        call->result_kind = kind;
        return make_host_result(result, kind);
    }
    if (!model || kind == SK_JAX) {
        call->result_kind = kind;
        return make_our_result(result, call->device);
    }
    return make_peer_result(result, model);
}

sk_status sk_call_run(sk_call *call, const sk_runner *runner, const void *work)
{
    if (sk_tracer()) {
        return sk_trace_call(call);
    }
    SK_TRY(sk_call_place(call));
    sk_capture *capture = sk_capture_current();
    if (capture) {
        return sk_capture_call(capture, call, runner, work);
    }
    if (!call->device) {
        return runner->on_cpu(work);
    }
    for (sk_slot *slot = call->slots; slot < call->slots + call->count; ++slot) {
        SK_TRY(sk_slot_is_staged(slot) ? sk_staging_describe(slot) : SK_OK);
    }
    SK_TRY(find_sharers(call));
    sk_status status;
    SK_WITHOUT_GIL(status, sk_call_execute(call, runner, work));
    if (status == SK_NO_MEMORY && !call->started) {
        sk_foreign_collect(true); /* the pool has waited for the device, but cannot do this */
        SK_WITHOUT_GIL(status, sk_call_execute(call, runner, work));
    }
    return status;
}

static sk_status task_on_gpu(sk_stream *stream, const void *task)
{
    return sk_task_run(stream, (sk_task *)task);
}

static sk_status task_on_cpu(const void *task)
{
    return sk_cpu_run((sk_task *)task);
}

sk_status sk_call_run_task(sk_call *call)
{
    static const sk_runner runner = {task_on_gpu, task_on_cpu};
    return sk_call_run(call, &runner, call->task);
}

sk_status sk_call_perform(sk_call *call, sk_task *task)
{
    call->task = task;
    bool is_streamed = call->batched_name && call->progress;
    for (int i = 0; call->batched_name && i < call->count; ++i) {
        is_streamed |= !call->slots[i].operand.device;
    }
    return is_streamed && !sk_tracer() ? sk_call_stream(call) : sk_call_run_task(call);
}

PyObject *sk_call_deliver(const sk_call *call, const sk_slot *slot)
{
    PyObject *object = slot->operand.object;
    if (slot->is_given && sk_operand_note_write(&slot->operand) != SK_OK) {
        return NULL;
    }
    return is_peer(call->result_kind) && !slot->is_given
               ? sk_peer_convert(call->result_kind, object)
               : Py_NewRef(object);
}

void sk_call_release(sk_call *call)
{
    for (sk_slot *slot = call->slots; slot < call->slots + call->count; ++slot) {
        sk_operand_clear(&slot->operand);
    }
    sk_sharers_clear(&call->sharers);
    sk_stream_release(call->stream);
}

PyObject *sk_call_finish(sk_call *call, sk_status status)
{
    PyObject *result = status == SK_OK && call->output ? sk_call_deliver(call, call->output)
                                                       : sk_none_or_raise(status);
    sk_call_release(call);
    return result;
}
