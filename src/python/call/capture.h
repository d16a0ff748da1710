/* What becomes of a thread's calls inside the `with` block of a Graph. */
#pragma once

#include "python/call/call.h"

#include "device/graph.h"
#include "python/cpu/cpu_graph.h"

/* Starts all zero. */
typedef struct {
    sk_device *device; /* NULL for the CPU device, which has a graph of its own kind */
    sk_graph *graph;
    sk_cpu_graph cpu_graph;
    PyObject *kept; /* a list of the other objects that the work uses, and the pool does not hold */
    /* Those of other libraries' arrays. The collector would empty a container before the graph. */
    sk_array **views;
    size_t view_count;
} sk_capture;

/* This thread's, or NULL. */
sk_capture *sk_capture_current(void);

/* For work that must run at once. Returns the old one, which must be put back. */
sk_capture *sk_capture_exchange(sk_capture *capture);

/* On the default device. Even after a failure of these two, the capture must be cleared. */
sk_status sk_capture_begin(sk_capture *capture);
sk_status sk_capture_end(sk_capture *capture);

/* Abandons the capture if it is this thread's current one, and lets go of all that it holds. */
void sk_capture_clear(sk_capture *capture);

/* Takes the place of running a call that has been placed. */
sk_status sk_capture_call(sk_capture *capture, sk_call *call, const sk_runner *runner,
                          const void *work);

/* Queues what has been captured on a GPU. The argument may be NULL. */
sk_status sk_capture_launch(const sk_capture *capture, PyObject *stream_argument);

/* Makes an object last as long as this thread's capture, if there is one. */
sk_status sk_capture_keep(PyObject *object);

/* Fails if this thread is capturing or tracing. The message is made of the two phrases. */
sk_status sk_refuse_in_capture(const char *what, const char *remedy);

static inline sk_status sk_refuse_to_wait(void)
{
    return sk_refuse_in_capture("waiting for the GPU", "wait after the graph's launch");
}
