/* A call with device arrays follows the rules of python/call/call.h, on the stream of its handle.
 */
#include "python/bindings/invocation.h"

#include "jit/launch.h"
#include "ops/array/elementwise.h"
#include "python/call/call.h"
#include "python/convert.h"
#include "python/fuse/trace.h"

typedef struct {
    sk_invocation *invocation;
    sk_call call;
    sk_device *home;                      /* of the handle, if that has a say */
    sk_parameter_set on_device;           /* the results that stay there */
    sk_slot *results[SK_MOST_PARAMETERS]; /* set for those alone */

    /* The stacks that stand for arrays of pointers. */
    int stack_count;
    int64_t matrix_count;
    struct {
        int parameter;
        const sk_view *view;
    } stacks[SK_OPERANDS];
} ordered_call;

/* The stream argument, else that of the handle or the plan, else the legacy default stream. */
static sk_status find_stream(const sk_invocation *call, PyObject **handle)
{
    sk_value stream = {0};
    PyObject *kept = NULL;
    if (call->binding->get_stream) {
        SK_TRY(sk_ask_handle(call, call->binding->get_stream, &stream));
    } else if (sk_parameter_at(call, 0)->kind == SK_AS_PLAN) {
        kept = sk_kept_stream(call, 0); /* cuFFT cannot be asked */
    }
    for (int i = 0; i < call->binding->count; ++i) {
        const sk_parameter *parameter = sk_parameter_at(call, i);
        if (parameter->kind == SK_AS_STREAM && parameter->is_given && !parameter->kept_by) {
            stream = call->values[i];
        }
    }
    *handle = kept ? Py_NewRef(PyTuple_GetItem(kept, 0)) : PyLong_FromVoidPtr(stream.pointer);
    return sk_made(*handle);
}

static sk_status add_operand(sk_call *call, PyObject *object, const char *name, sk_slot **slot)
{
    SK_TRY(sk_tracer() ? SK_FAIL(SK_BAD_TYPE, "a binding cannot be part of a formula") : SK_OK);
    *slot = sk_call_add(call, name, true, false);
    (*slot)->stays_on_host = true;
    (*slot)->operand.takes_bfloat16 = true;
    return sk_operand_import(&(*slot)->operand, object, call->stream_argument);
}

static sk_status add_array(ordered_call *ordered, int i)
{
    sk_invocation *call = ordered->invocation;
    const sk_parameter *parameter = sk_parameter_at(call, i);
    sk_slot *slot = NULL;
    int64_t stack = 0;
    SK_TRY(add_operand(&ordered->call, call->given[i], parameter->name, &slot));
    const sk_view *view = &slot->operand.view;
    SK_TRY(sk_pass_array(call, i, view, slot->operand.device, &stack));
    slot->writes = sk_writes(call, i) && stack >= 0;
    if (stack > 0) {
        ordered->stacks[ordered->stack_count].parameter = i;
        ordered->stacks[ordered->stack_count++].view = view;
        ordered->matrix_count = stack;
    }
    return SK_OK;
}

static sk_status add_kept(ordered_call *ordered, int i)
{
    PyObject *arrays = ordered->invocation->held[i];
    const sk_parameter *parameter = sk_parameter_at(ordered->invocation, i);
    PyObject *name = NULL;
    PyObject *array = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(arrays, &position, &name, &array);) {
        sk_slot *slot = NULL;
        SK_TRY(add_operand(&ordered->call, array, parameter->name, &slot));
        slot->writes = parameter->is_written;
        if (slot->writes && slot->operand.view.readonly) {
            return SK_REFUSE(ordered->invocation, i, PyExc_ValueError,
                             "is written, but its %U array is read-only", name);
        }
    }
    return SK_OK;
}

static sk_status add_result(ordered_call *ordered, int i)
{
    sk_invocation *call = ordered->invocation;
    sk_shape shape = {0};
    if (sk_parameter_at(call, i)->extent) {
        shape = (sk_shape){1, {(int64_t)sk_extent_of(call, i, 0).rows}};
        call->holding &= ~sk_bit(i);
        Py_DECREF(call->held[i]);
    }
    sk_view layout;
    sk_view *view = NULL;
    SK_TRY(sk_view_init(&layout, sk_element_storage(sk_element_of(call, i)), &shape));
    SK_TRY(sk_call_result(&ordered->call, SK_OURS, &layout, &view));
    ordered->on_device |= sk_bit(i);
    ordered->results[i] = &ordered->call.slots[ordered->call.count - 1];
    return sk_hold(call, i, Py_NewRef(ordered->results[i]->operand.object));
}

/* In the wrong mode the library would follow a pointer into the wrong memory. */
static sk_status check_pointer_mode(const sk_invocation *call)
{
    const sk_parameter_set wrong = call->in_device_mode ? call->host_scalars : call->device_scalars;
    if (!wrong) {
        return SK_OK;
    }
    return SK_REFUSE(call, __builtin_ctz(wrong), PyExc_TypeError, "%s",
                     call->in_device_mode ? "must be on the device, since the handle is in device "
                                            "pointer mode"
                     : call->binding->get_pointer_mode
                         ? "is on the device, but the handle is in host pointer mode"
                         : "must be a number, and not on the device");
}

static sk_status place(ordered_call *ordered)
{
    sk_call *call = &ordered->call;
    for (const sk_slot *slot = call->slots; slot < call->slots + call->count; ++slot) {
        const sk_device *device = slot->operand.device_is_guess ? NULL : slot->operand.device;
        if (ordered->home && device && device != ordered->home) {
            return SK_FAIL(SK_BAD_VALUE, "%s is on device %d, but %s is on device %d",
                           slot->operand.name, device->ordinal,
                           sk_parameter_at(ordered->invocation, 0)->name, ordered->home->ordinal);
        }
    }
    call->device = ordered->home;
    return sk_call_place(call);
}

static sk_status gather(ordered_call *ordered)
{
    sk_invocation *call = ordered->invocation;
    for (int pass = 0; pass < 2; ++pass) { /* host arrays can give the others their sizes */
        for (sk_parameter_set left = call->deferred; left; left &= left - 1) {
            const int i = __builtin_ctz(left);
            const bool is_turn = (sk_parameter_at(call, i)->role == SK_ROLE_HOST) == (pass == 0);
            SK_TRY(is_turn ? add_array(ordered, i) : SK_OK);
        }
    }
    for (sk_parameter_set left = call->keepers; left; left &= left - 1) {
        SK_TRY(add_kept(ordered, __builtin_ctz(left)));
    }
    SK_TRY(check_pointer_mode(call));
    SK_TRY(place(ordered));
    if (!ordered->call.device) {
        return SK_FAIL(SK_BAD_VALUE, "%s cannot use arrays of the CPU device", call->binding->name);
    }
    for (sk_parameter_set left = call->in_device_mode ? call->binding->returned : 0; left;
         left &= left - 1) {
        const int i = __builtin_ctz(left);
        const bool is_result = sk_parameter_at(call, i)->role == SK_ROLE_SCALAR && !call->given[i];
        SK_TRY(is_result ? add_result(ordered, i) : SK_OK);
    }
    return SK_OK;
}

static sk_status list_stacks(sk_stream *stream, const ordered_call *ordered, sk_scratch *scratch)
{
    sk_list_params params = {.count = ordered->matrix_count, .rank = 1};
    params.axes[0].extent = params.count;
    SK_TRY(sk_scratch_allocate(stream, SK_UINT64, &(sk_shape){2, {SK_OPERANDS, params.count}},
                               scratch));
    params.lists = (char **)scratch->view.address;
    for (int list = 0; list < ordered->stack_count; ++list) {
        params.data[list] = (char *)ordered->stacks[list].view->address;
        params.axes[0].strides[list] = ordered->stacks[list].view->strides[0];
        ordered->invocation->values[ordered->stacks[list].parameter].pointer =
            params.lists + list * params.count;
    }
    return sk_launch(stream, &sk_list_family, "", sk_ceil_div(params.count, SK_KERNEL_THREADS),
                     SK_KERNEL_THREADS, &params);
}

static sk_status run_with_lists(sk_stream *stream, const ordered_call *ordered)
{
    sk_scratch lists = {0};
    sk_status status = list_stacks(stream, ordered, &lists);
    status = status == SK_OK ? sk_invocation_run(ordered->invocation) : status;
    sk_scratch_free(stream, &lists);
    return status;
}

static sk_status on_gpu(sk_stream *stream, const void *work)
{
    const ordered_call *ordered = work;
    sk_invocation *call = ordered->invocation;
    for (sk_parameter_set left = ordered->on_device; left; left &= left - 1) {
        const int i = __builtin_ctz(left);
        call->values[i].pointer = (void *)ordered->results[i]->operand.view.address;
    }
    if (call->binding->module->is_synchronous) {
        SK_TRY(sk_refuse_foreign_capture(stream, call->binding->name));
        SK_TRY(SK_DRIVER(cuStreamSynchronize(stream->handle)));
    }
    SK_TRY(ordered->stack_count ? run_with_lists(stream, ordered) : sk_invocation_run(call));
    for (sk_parameter_set left = call->result ? 0 : ordered->on_device; left; left &= left - 1) {
        const int i = __builtin_ctz(left);
        if (sk_parameter_at(call, i)->is_index) {
            SK_TRY(sk_combine(stream, sk_ufunc_subtract, &ordered->results[i]->operand.view, NULL,
                              1, &ordered->results[i]->operand.view));
        }
    }
    return SK_OK;
}

static sk_status gather_and_run(ordered_call *ordered)
{
    sk_call *call = &ordered->call;
    SK_TRY(gather(ordered));
    SK_TRY(PyErr_Occurred() ? SK_RAISED : SK_OK); /* a look-up in kept.c has run out of memory */
    SK_TRY(sk_call_run(call, &(sk_runner){on_gpu, NULL}, ordered));
    for (const sk_slot *slot = call->slots; slot < call->slots + call->count; ++slot) {
        SK_TRY(slot->writes ? sk_operand_note_write(&slot->operand) : SK_OK);
    }
    return SK_OK;
}

/* At most, since not all that is returned is on the device. */
static Py_ssize_t count_operands(const sk_invocation *call)
{
    const sk_parameter_set results = call->in_device_mode ? call->binding->returned : 0;
    Py_ssize_t count = __builtin_popcount(call->deferred | results);
    for (sk_parameter_set left = call->keepers; left; left &= left - 1) {
        count += PyDict_Size(call->held[__builtin_ctz(left)]);
    }
    return count;
}

/* NULL where it cannot matter. An array on any side is the source or the target of a copy. */
static sk_device *find_home(const sk_invocation *call)
{
    int devices = 0;
    bool matters = sk_queues_work(call) && sk_device_count(&devices) == SK_OK && devices > 1;
    for (sk_parameter_set left = matters ? call->deferred : 0; left; left &= left - 1) {
        matters &= sk_parameter_at(call, __builtin_ctz(left))->role != SK_ROLE_ANY;
    }
    return matters ? sk_purpose_of(call).device : NULL;
}

sk_status sk_run_ordered(sk_invocation *call)
{
    PyObject *stream = NULL;
    SK_TRY(find_stream(call, &stream));
    ordered_call ordered; /* field by field, since it is large */
    ordered.invocation = call;
    ordered.home = find_home(call);
    ordered.on_device = 0;
    ordered.stack_count = 0;
    sk_call_start(&ordered.call, stream);
    const Py_ssize_t count = count_operands(call);
    sk_slot *room = NULL;
    if (count > SK_CALL_SLOTS) {
        ordered.call.slots = room = PyMem_Malloc(count * sizeof *room);
    }
    const sk_status status =
        ordered.call.slots ? sk_discard(sk_call_finish(&ordered.call, gather_and_run(&ordered)))
                           : SK_OUT_OF_HOST_MEMORY();
    PyMem_Free(room);
    Py_DECREF(stream);
    return status;
}
