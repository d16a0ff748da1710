#include "python/call/capture.h"

#include "python/fuse/trace.h"
#include "python/runtime/runtime.h"

static _Thread_local sk_capture *current;

sk_capture *sk_capture_current(void)
{
    return current;
}

sk_capture *sk_capture_exchange(sk_capture *capture)
{
    sk_capture *old = current;
    current = capture;
    return old;
}

static sk_status begin_on(sk_device *device, sk_graph **graph)
{
    sk_context *context = NULL;
    SK_TRY(sk_context_for(device, &context));
    return sk_graph_begin(context, graph);
}

sk_status sk_capture_begin(sk_capture *capture)
{
    SK_TRY(sk_default_device(&capture->device));
    capture->kept = PyList_New(0);
    sk_status status = sk_made(capture->kept);
    if (status == SK_OK && capture->device) {
        SK_WITHOUT_GIL(status, begin_on(capture->device, &capture->graph));
    }
    current = status == SK_OK ? capture : NULL;
    return status;
}

sk_status sk_capture_end(sk_capture *capture)
{
    sk_status status = SK_OK;
    current = NULL;
    if (capture->graph) {
        SK_WITHOUT_GIL(status, sk_graph_end(capture->graph));
    }
    return status;
}

void sk_capture_clear(sk_capture *capture)
{
    sk_capture old = *capture;
    *capture = (sk_capture){0};
    current = current == capture ? NULL : current;
    sk_graph_destroy(old.graph); /* before the owners of its buffers go */
    sk_cpu_graph_clear(&old.cpu_graph);
    for (size_t i = 0; i < old.view_count; ++i) {
        Py_DECREF((PyObject *)old.views[i]);
    }
    PyMem_Free(old.views);
    Py_XDECREF(old.kept);
}

sk_status sk_capture_keep(PyObject *object)
{
    return current && PyList_Append(current->kept, object) < 0 ? SK_RAISED : SK_OK;
}

sk_status sk_refuse_in_capture(const char *what, const char *remedy)
{
    if (sk_tracer()) {
        return SK_FAIL(SK_BAD_TYPE, "%s cannot be part of a formula", what);
    }
    return current ? SK_FAIL(SK_BAD_STATE, "%s cannot be captured in a Graph; %s", what, remedy)
                   : SK_OK;
}

static sk_status keep_view(sk_array *root)
{
    for (size_t i = 0; i < current->view_count; ++i) {
        if (current->views[i] == root) {
            return SK_OK;
        }
    }
    sk_array **views =
        PyMem_Realloc(current->views, (current->view_count + 1) * sizeof(sk_array *));
    if (!views) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    views[current->view_count++] = (sk_array *)Py_NewRef((PyObject *)root);
    current->views = views;
    return SK_OK;
}

/* Host data would be read just once, and another library orders its work by a stream that may
 * differ at each launch. A number travels in the work itself. */
static sk_status admit(const sk_slot *slot)
{
    const sk_operand *operand = &slot->operand;
    if (!sk_is_array(operand->object)) {
        const bool is_number = slot->stays_on_host && !operand->device && !operand->view.address;
        return is_number ? SK_OK
                         : SK_FAIL(SK_BAD_STATE,
                                   "%s is not a DeviceArray, so the call cannot be captured in a "
                                   "Graph; pass it through asarray before the block",
                                   operand->name);
    }
    sk_array *root = sk_array_root((sk_array *)operand->object);
    return root->foreign  ? keep_view(root)
           : root->device ? SK_OK
                          : sk_capture_keep((PyObject *)root);
}

sk_status sk_capture_call(sk_capture *capture, sk_call *call, const sk_runner *runner,
                          const void *work)
{
    if (call->stream_argument && call->stream_argument != Py_None) {
        return sk_refuse_in_capture("a call on a stream of its own, as the C bindings' are,",
                                    "give the stream to the graph's launch");
    }
    if (call->device != capture->device) {
        return SK_FAIL(SK_BAD_VALUE, "the graph is on device %d, but the call is on device %d",
                       capture->device->ordinal, call->device->ordinal);
    }
    for (int i = 0; i < call->count; ++i) {
        SK_TRY(admit(&call->slots[i]));
    }
    if (!capture->device) { /* the only other work that is admitted is an allocation */
        return call->task ? sk_cpu_graph_append(&capture->cpu_graph, call->task) : SK_OK;
    }
    SK_TRY(sk_graph_check_alive(capture->graph));
    sk_stream_release(call->stream);
    call->stream = sk_stream_retain(sk_graph_stream(capture->graph));
    sk_status status;
    SK_WITHOUT_GIL(status, sk_call_execute(call, runner, work));
    return status;
}

static sk_status find_sharers(const sk_capture *capture, sk_sharers *sharers)
{
    for (size_t i = 0; i < capture->view_count; ++i) {
        SK_TRY(sk_sharers_add_array(sharers, capture->views[i]));
    }
    for (size_t i = 0; sk_graph_buffer(capture->graph, i); ++i) {
        SK_TRY(sk_sharers_add_consumers(sharers, sk_graph_buffer(capture->graph, i)));
    }
    return SK_OK;
}

static sk_status launch_in_order(sk_graph *graph, const sk_sharers *sharers, sk_stream *stream)
{
    SK_TRY(sk_sharers_check_captures(sharers, stream));
    SK_TRY(sk_sharers_precede(sharers, stream));
    sk_status status = sk_graph_launch(graph, stream);
    if (!sk_sharers_follow(sharers, stream)) {
        SK_FINALLY(status, SK_DRIVER(cuStreamSynchronize(stream->handle)));
    }
    return status;
}

static sk_status launch(sk_graph *graph, const sk_sharers *sharers, sk_stream *stream)
{
    sk_status status;
    SK_IN_CONTEXT(status, stream->context, launch_in_order(graph, sharers, stream));
    return status;
}

sk_status sk_capture_launch(const sk_capture *capture, PyObject *stream_argument)
{
    sk_stream *stream = NULL;
    sk_sharers sharers = {0};
    SK_TRY(sk_named_stream(stream_argument, capture->device, &stream));
    sk_status status = sk_graph_choose_stream(capture->graph, &stream);
    status = status == SK_OK ? find_sharers(capture, &sharers) : status;
    if (status == SK_OK) {
        SK_WITHOUT_GIL(status, launch(capture->graph, &sharers, stream));
    }
    for (size_t i = 0; i < capture->view_count; ++i) {
        sk_foreign_note_work(capture->views[i]->foreign);
    }
    sk_sharers_clear(&sharers);
    sk_stream_release(stream);
    return status;
}
