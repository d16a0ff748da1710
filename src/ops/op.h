/* An operation is one descriptor, as a gufunc of NumPy is. From it, python/call/function.h derives
 * the Python function, the result's kind, chunks, capture, status, progress, sk.explain and the
 * call of the CPU form. sparse/tridiagonal.c is a short example.
 *
 * The build lists each line of src/ops/ that starts with "const sk_op ". Those descriptors that
 * have `parameters` become functions of the extension module. */
#pragma once

#include "core/view.h"
#include "device/stream.h"
#include "kernels/base/interface.h"
#include "kernels/base/report.h"

enum { SK_MAX_OPERANDS = 34, SK_MAX_OUTPUTS = 4, SK_NAMED_OPERANDS = 8, SK_OPTION_BYTES = 1024 };

typedef struct sk_op sk_op;
typedef struct sk_task sk_task;

/* One application of an operation. It is too large to clear, so sk_task_start begins it. */
struct sk_task {
    const sk_op *op;
    const char *name;              /* of the function, for messages */
    const char *signature, *fault; /* those of the operation, unless the check has changed them */
    void *options;     /* is copied byte for byte, so it points to nothing that the call owns */
    int inputs, count; /* of operands */
    sk_dtype result;   /* the dtype that the first output would have if it were new */
    bool has_out;      /* the output is the caller's; else it is new, and overlaps no input */

    sk_view *status;       /* an int32 for each item, or NULL */
    sk_failures *failures; /* NULL if nothing is to wait for them */
    sk_report report;      /* for `run`: unless it is all NULL, each item is reported once */

    /* For `run`: the task of which this is a chunk, or NULL. A chunk must give the same bits, so it
     * takes the route of the whole, whose memory it does not touch. */
    const sk_task *whole;

    /* The inputs and then the outputs, with NULL for those that are absent. A view at address 0
     * stands for memory that is not allocated yet. */
    sk_view *operands[SK_MAX_OPERANDS];
    const char *names[SK_MAX_OPERANDS];

    sk_shape stack; /* the check sets it, unless there is `item_axes`; a chunk has its own */
};

/* The route that a task would take, for sk.explain. */
typedef struct {
    const char *route; /* "kernel", "cublas", "cusolver", "cufft", "cpu" or "none" */
    const char *routine;
    const char *copies[SK_MAX_OPERANDS]; /* why each operand is copied, or NULL */
    const char *reason;
    char order[SK_MAX_OPERANDS * 8];     /* of a chain's products, such as "0 @ (1 @ 2)" */
    char routines[SK_MAX_OPERANDS * 32]; /* a list that stands for a `routine` of NULL */
} sk_explanation;

/* A number that suits any dtype. `integer` is valid if `is_integer`, and wraps to 64 bits. */
typedef struct {
    sk_scalar value;
    bool is_integer;
} sk_factor;

typedef enum {
    SK_FIELD_FLAG,     /* bool */
    SK_FIELD_INT,      /* int, or an enum */
    SK_FIELD_INTEGER,  /* int64_t */
    SK_FIELD_REAL,     /* double */
    SK_FIELD_INTEGERS, /* sk_shape, and a tuple in Python */
    SK_FIELD_DTYPE,    /* sk_dtype */
    SK_FIELD_FACTOR,   /* sk_factor, and the pair (complex, integer) for the CPU form */
    SK_FIELD_WORD      /* an enum, and one of `words` in Python */
} sk_field_type;

/* A field of the options. The CPU form gets it by name, and a parameter of that name sets it. */
typedef struct {
    const char *name;
    sk_field_type type;
    size_t offset;
    const char *const *words; /* ends with NULL */
} sk_field;

/* clang-format off */
#define SK_FIELD(options, field, kind) {#field, SK_FIELD_##kind, offsetof(options, field), NULL}
/* clang-format on */

/* Runs a task on host memory. */
typedef sk_status sk_host_runner(sk_task *task);

/* Whatever an operation does not need is zero. */
struct sk_op {
    const char *name;
    int inputs, outputs;
    const char *operands[SK_NAMED_OPERANDS]; /* their names; a new output needs none */

    /* ---- As a Python function ---- */

    /* Such as "a, n, out?, *, stream, status, progress", where "?" marks what may be left out.
     * Each names an operand, an option, or `device`, or one of those three keywords; any other has
     * no effect. Host data is streamed if there is `progress`. */
    const char *parameters;
    const char *module;      /* the public one, such as "linalg" */
    const char *result_type; /* the named tuple in that module for several results */
    bool gives_our_array;    /* a new result is a DeviceArray, whatever the operands are */
    bool has_traced_form;    /* in a formula, skcuda_c/_fuse/forms.py stands for it */
    bool keeps_0d;           /* a result of no dimensions does not become a scalar */

    size_t option_bytes;
    const void *defaults;    /* the options before any argument is read; else they are zero */
    const sk_field *options; /* ends with a row of zeros */

    /* ---- The check: a signature and a rule for dtypes, or a function ---- */

    /* The core dimensions, such as "(n,n),(n,k)->(n,k)". The axes before them are the stack's.
     *
     * An input may lack a last dimension that is marked as in (n,k?). That then has length 1, and
     * each output with k? lacks it. Unless an input has p, it is the lesser of m and n.
     *
     * An output such as (n)r has the real dtype; c is the complex one, and i is int32. An input
     * marked r or i must hold real numbers or integers, and has no say in the dtype. An output
     * written as _ is omitted. */
    const char *signature;

    /* Widens `dtype`, which starts as bool and ends as that of the outputs, for one input. */
    sk_status (*promote)(const char *function, const char *name, sk_dtype input, sk_dtype *dtype);

    /* Describes each output as a new array, but leaves alone the layouts of those that the options
     * omit. Only an output of the caller's is among the operands as yet. It may complete the
     * options, and change the inputs' views. */
    sk_status (*check)(sk_task *task, sk_view *layouts);

    /* ---- On a GPU ---- */

    /* Queues the work on `stream`, whose context is current. It does not wait for failures. */
    sk_status (*run)(sk_stream *stream, const sk_task *task);

    /* `device` is NULL for the CPU device, which comes here only if there is no `cpu_routine`. */
    sk_status (*explain)(const sk_device *device, const sk_task *task, sk_explanation *explanation);

    /* ---- Items that fail ---- */

    const char *item;  /* what a message calls one, if not "matrix" */
    const char *fault; /* follows "the matrix", as "is singular" does; NULL if none can fail */

    /* May word the fault more closely. Gives the error, or SK_OK if a warning will do. */
    sk_status (*blame)(const sk_failures *failures, const char **fault);

    /* ---- Chunks ---- */

    /* A bit for each axis of an operand that belongs to its items. The others are the stack's, and
     * broadcast. Without it, the check has given each operand the axes of the stack first. */
    uint32_t (*item_axes)(const sk_task *task, const sk_view *operand);

    /* How many items the route itself takes at a time, if that is not 0. */
    int64_t (*piece)(const sk_task *task);

    bool takes_any_result; /* else a new one is in C order, and aligned to 16 bytes */
    bool takes_out_as_new; /* see sk_task_needs_copy */
    bool orders_result;    /* the check's layout is dense, but its axes may lie in any order */

    /* ---- On the CPU device ---- */

    /* "sparse.tridiagonal" is that function in skcuda_c/_cpu/. It takes each operand as an ndarray
     * or None, and the options by keyword. It fills the outputs, and returns None or an ndarray of
     * statuses, of int32 and in C order. Or it returns its last step as a functools.partial, so
     * that NumPy's warnings name the caller's line. */
    const char *cpu_form;
    const char *cpu_routine; /* for sk.explain, such as "numpy.linalg.solve" */

    /* Takes the place of the form, for an operation that is made of others. */
    sk_status (*run_on_host)(sk_host_runner *run, const sk_task *task);

    /* Completes the options that only the CPU form reads. */
    void (*prepare_for_cpu)(sk_task *task);

    /* About how many multiply-adds an item takes. NumPy does not hear Ctrl-C, so the form gets a
     * long stack in parts, unless this is 0. */
    double (*item_work)(const sk_task *task);

    /* For functions above that serve a family of operations: what they need to know of this one. */
    const void *details;
};

/* All that src/ops/ defines, and then NULL. */
extern const sk_op *const sk_ops[];

/* ---- task.c ---- */

/* A task with no operands yet. */
static inline void sk_task_start(sk_task *task, const sk_op *op, void *options)
{
    task->op = op;
    task->name = op->name;
    task->signature = op->signature;
    task->fault = op->fault;
    task->options = options;
    task->inputs = op->inputs;
    task->count = op->inputs + op->outputs;
    task->has_out = false;
    task->status = NULL;
    task->failures = NULL;
    task->report = (sk_report){0};
    task->whole = NULL;
    task->stack.ndim = 0;
    memset(task->operands, 0, sizeof(sk_view *[SK_NAMED_OPERANDS]));
    memcpy(task->names, op->operands, sizeof op->operands);
}

/* A copy with views and options of its own, to be freed. NULL if memory runs out. */
sk_task *sk_task_copy(const sk_task *task);

/* An operation that takes `out` as new checks and writes only a new result. The caller's `out` must
 * have that shape, and is filled from a copy unless it is just like one. */
bool sk_task_needs_copy(const sk_task *task);

sk_status sk_check_out_as_new(const sk_task *task, const sk_view *out, const sk_view *result);

/* The operation's `run`, with that copy. */
sk_status sk_task_queue(sk_stream *stream, const sk_task *task);

/* Runs it with its report, and waits if its failures are wanted. */
sk_status sk_task_run(sk_stream *stream, sk_task *task);

/* Adds the failures of a part of the stack, the first of which is at `first` in the whole. */
void sk_failures_add(sk_failures *all, const sk_failures *part, uint64_t first);

/* What report.cuh does, on the host. */
void sk_task_report(const sk_task *task, int64_t item, int status);

/* Sets the message for its failures, and gives their error. SK_OK if a warning will do. */
sk_status sk_task_complain(const sk_task *task);

/* These two are for a task that has passed its check. `view` is an operand or the status. */
uint32_t sk_task_item_axes(const sk_task *task, const sk_view *view);
sk_shape sk_task_stack(const sk_task *task);

/* The last so many axes of a view, or all that it has. */
static inline uint32_t sk_last_axes(const sk_view *view, int count)
{
    const int ndim = view->shape.ndim;
    return (uint32_t)((UINT64_C(1) << ndim) - (UINT64_C(1) << sk_max(ndim - count, 0)));
}

/* ---- core_dimensions.c ---- */

/* The check of an operation that has none, with which one of its own may begin. It matches the
 * inputs to the signature, sets the stack, broadcasts them to it, and describes the outputs. */
sk_status sk_check_signature(sk_task *task, sk_view *layouts);
