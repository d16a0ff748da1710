/* The one path from a Python call to an operation's results, its error or its explanation. */
#pragma once

#include "python/call/call.h"

/* One call, from its arguments on. It starts uninitialized. */
typedef struct {
    sk_call call;
    sk_task task;
    PyObject *objects[SK_NAMED_OPERANDS]; /* the operands yet to be imported; borrowed, or NULL */
    PyObject *held;                       /* NULL, or a reference that is released with the call */
    const char *result_type;              /* these two are as in sk_op */
    bool gives_our_array;
    bool is_imported, wants_status;
    bool hides_status; /* only the tracer wants it */
    bool reads_out;    /* the old values of the caller's output matter */

    sk_failures failures;
    sk_view *layouts; /* a call with more outputs points this at room of its own */
    sk_view usual_layouts[SK_MAX_OUTPUTS];
    sk_shape result_axes; /* the transposition that a result still needs; none if it needs none */
    _Alignas(max_align_t) char options[SK_OPTION_BYTES];
} sk_request;

/* Reads what the descriptor cannot describe. `given` holds the arguments in the order of the
 * parameters, with NULL for those left out. Those that name an operand or an option have been taken
 * already. It may change the request's objects, and the task's names and options. */
typedef sk_status sk_reader(sk_request *request, PyObject *const *given);

/* A function that needs a reader, or that shares its operation. What is NULL is as in the sk_op. */
typedef struct {
    const char *name;
    const sk_op *op;
    const char *parameters;
    sk_reader *read;
    const void *defaults;
    const char *result_type;
} sk_function;

/* ---- function.c ---- */

/* Adds a table, which ends with a row of zeros, to the module. An empty name is passed over. */
bool sk_add_functions(PyObject *module, const sk_function *functions);

/* Adds the operations that have parameters of their own, and _explain. */
bool sk_add_operations(PyObject *module);

/* skcuda_c.<prefix>.<name>, borrowed from a cache by name: an import takes longer than a small
 * call. */
PyObject *sk_import_once(const char *prefix, const char *name);

/* ---- request.c: an operator or a method starts a request, fills it, and finishes it ---- */

/* `stream` is that argument, or NULL, and so is `defaults`. */
void sk_request_start(sk_request *request, const sk_op *op, const void *defaults, PyObject *stream);

/* Turns the objects into the task's operands, for a reader that needs their shapes. Once only. */
sk_status sk_request_import(sk_request *request);

/* Each goes on if `status` is SK_OK, and releases the request. */
PyObject *sk_request_finish(sk_request *request, sk_status status);
PyObject *sk_request_explain(sk_request *request, sk_status status);

/* ---- options.c ---- */

/* The place of a string among `words`, which end with NULL. No value means the first. For any other
 * value, one gives -1 and the other raises. */
int sk_find_word(PyObject *value, const char *const *words);
sk_status sk_read_word(const sk_task *task, const char *name, const char *const *words,
                       PyObject *value, int *place);

sk_status sk_option_read(const sk_task *task, const sk_field *option, PyObject *value);

/* Adds the task's options to a dict. */
sk_status sk_options_export(const sk_task *task, PyObject *dict);

/* ---- result_order.c: a result with its axes in another order than C's ---- */

/* Puts a dense layout in C order, unless a result of this call and kind may have any. */
void sk_ordered_layout(const sk_call *call, sk_kind kind, sk_view *layout);

/* Makes it in the order of its memory, and gives the transposition that the caller must get. */
sk_status sk_ordered_result(sk_call *call, sk_kind kind, sk_view *layout, sk_shape *axes,
                            sk_view **view);

/* Takes over the result. */
PyObject *sk_ordered_deliver(sk_kind kind, PyObject *result, const sk_shape *axes);

static inline bool sk_is_given(PyObject *argument)
{
    return argument && argument != Py_None;
}
