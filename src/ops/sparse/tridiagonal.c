/* Stacks of tridiagonal systems. */
#include "ops/op.h"

#include "jit/launch.h"
#include "ops/array/elementwise.h"
#include "ops/sparse/sparse.h"

enum { BELOW, DIAGONAL, ABOVE, SIDES, INPUTS, X = INPUTS };

enum {
    MOST_WORKERS = 1 << 16, /* enough to keep a large GPU's memory busy; it bounds the workspace */
    THREADS = 64            /* few, so that a small stack spreads over the multiprocessors */
};

/* A desktop's watchdog ends a launch after two seconds. A step takes a thread about a microsecond,
 * and moves about 50 bytes. */
enum { MOST_STEPS_OF_A_THREAD = 1 << 15, MOST_STEPS = 1 << 26 };

static int64_t length_of(const sk_view *view)
{
    return view->shape.ndim > 0 ? view->shape.extents[view->shape.ndim - 1] : -1;
}

static sk_status promote(const char *function, const char *name, sk_dtype input, sk_dtype *dtype)
{
    (void)function, (void)name;
    *dtype = sk_promote(*dtype, input);
    return SK_OK;
}

/* A signature cannot say that m is n - 1. */
static sk_status check(sk_task *task, sk_view *x)
{
    sk_view *const *inputs = task->operands;
    const int64_t n = length_of(inputs[DIAGONAL]);
    if (length_of(inputs[BELOW]) != sk_max(n - 1, 0) || sk_check_signature(task, x) != SK_OK) {
        return SK_FAIL(SK_BAD_VALUE,
                       "solve_tridiagonal: dl, d, du and b must be stacks that broadcast, of "
                       "vectors of lengths n - 1, n, n - 1 and n, not of shapes %s, %s, %s and %s",
                       sk_shape_format(&inputs[BELOW]->shape).text,
                       sk_shape_format(&inputs[DIAGONAL]->shape).text,
                       sk_shape_format(&inputs[ABOVE]->shape).text,
                       sk_shape_format(&inputs[SIDES]->shape).text);
    }
    if (n > INT32_MAX) {
        return SK_FAIL(SK_BAD_VALUE, "solve_tridiagonal takes at most %d unknowns in a system",
                       INT32_MAX);
    }
    return sk_view_init(x, sk_sparse_dtype(x->dtype), &x->shape);
}

static void describe(sk_operands views, sk_vector_stacks *stacks)
{
    const int last = views[SK_A]->shape.ndim - 1;
    stacks->rank = sk_axes_in_c_order(views, last, stacks->axes);
    for (int i = 0; i < SK_OPERANDS; ++i) {
        stacks->data[i] = (char *)views[i]->address;
        stacks->strides[i] = views[i]->strides[last];
    }
}

static sk_status launch(sk_stream *stream, sk_dtype dtype, int64_t count, sk_tridiagonal_params *p)
{
    const sk_sparse_options options = {(int)dtype, SK_INT32};
    const int64_t steps = sk_min(MOST_STEPS_OF_A_THREAD, MOST_STEPS / p->workers);
    for (p->first = 0; p->first < count; p->first = p->end) {
        p->end = sk_min(p->first + p->workers * sk_max(steps / (2 * p->n), 1), count);
        for (p->first_step = 0; p->first_step < 2 * p->n; p->first_step = p->end_step) {
            p->end_step = sk_min(p->first_step + steps, 2 * p->n);
            const bool is_cut = p->first > 0 || p->first_step > 0;
            SK_TRY(is_cut ? sk_stream_pace(stream, sk_launch_work(stream->context->device))
                          : SK_OK);
            SK_TRY(sk_launch(stream, &sk_tridiagonal_family, &options,
                             sk_ceil_div(p->workers, THREADS), THREADS, p));
        }
    }
    return SK_OK;
}

static const char *copy_reason(const sk_view *input, sk_dtype dtype)
{
    if (length_of(input) == 0 || sk_is_plain(input, dtype)) {
        return NULL;
    }
    return input->dtype != dtype       ? "it is converted to the result's dtype"
           : sk_view_is_flagged(input) ? "it is a conjugated or negated view"
                                       : "it is not aligned";
}

/* `held` has the inputs, and then the workspace. */
static sk_status solve(sk_stream *stream, const sk_task *task, sk_scratch *held)
{
    const sk_view *out = task->operands[X];
    for (int i = 0; i < INPUTS; ++i) {
        const sk_view *input = task->operands[i];
        held[i].view = *input;
        if (copy_reason(input, out->dtype)) {
            SK_TRY(sk_scratch_copy(stream, input, out->dtype, 0, &held[i]));
        }
    }
    sk_tridiagonal_params params = {.n = length_of(out), .report = task->report};
    const int64_t count = sk_shape_size(&out->shape) / params.n;
    params.workers = sk_min(count, MOST_WORKERS);
    describe((sk_operands){&held[BELOW].view, &held[DIAGONAL].view, &held[ABOVE].view},
             &params.diagonals);
    describe((sk_operands){out, &held[SIDES].view, out}, &params.sides);

    sk_scratch *kept = &held[INPUTS];
    SK_TRY(sk_scratch_allocate(stream, out->dtype,
                               &(sk_shape){3, {params.n + 1, SK_TRIDIAGONAL_KEPT, params.workers}},
                               kept));
    params.kept = (void *)kept->view.address;
    return launch(stream, out->dtype, count, &params);
}

static sk_status run(sk_stream *stream, const sk_task *task)
{
    if (sk_shape_size(&task->operands[X]->shape) == 0) { /* systems with no unknowns succeed */
        return task->status ? sk_clear(stream, task->status->address, sk_view_bytes(task->status))
                            : SK_OK;
    }
    sk_scratch held[INPUTS + 1] = {0};
    const sk_status status = solve(stream, task, held);
    for (int i = 0; i < SK_COUNT(held); ++i) {
        sk_scratch_free(stream, &held[i]);
    }
    return status;
}

static sk_status explain(const sk_device *device, const sk_task *task, sk_explanation *e)
{
    (void)device;
    if (sk_shape_size(&task->operands[X]->shape) == 0) {
        *e = (sk_explanation){"none", "nothing", .reason = "the result is empty"};
        return SK_OK;
    }
    *e = (sk_explanation){"kernel", "tridiagonal", .reason = "each system gets one thread"};
    for (int i = 0; i < INPUTS; ++i) {
        e->copies[i] = copy_reason(task->operands[i], task->operands[X]->dtype);
    }
    return SK_OK;
}

const sk_op sk_tridiagonal_op = {
    .name = "solve_tridiagonal",
    .inputs = INPUTS,
    .outputs = 1,
    .operands = {"dl", "d", "du", "b", "out"},
    .parameters = "dl, d, du, b, *, out, stream, status, progress",
    .module = "sparse",
    .signature = "(m),(n),(m),(n)->(n)",
    .promote = promote,
    .check = check,
    .run = run,
    .explain = explain,
    .takes_out_as_new = true,
    .fault = "is singular",
    .cpu_form = "sparse.tridiagonal",
    .cpu_routine = "LAPACK's gtsv",
};
