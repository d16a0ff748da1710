/* A plan's transform. It takes its arrays as memory, from their first elements on. */
#include "python/bindings/plan.h"

#include "ops/array/elementwise.h"
#include "ops/checks.h"
#include "ops/fft/fft.h"
#include "python/call/capture.h"
#include "python/cpu/cpu.h"

#include "sk_cufft.h"

#include <inttypes.h>

typedef struct {
    sk_view input, out; /* the plan's sides, at the arrays' addresses */
    sk_fft transform;
    double divisor; /* 0 if there is none */
    bool uses_handle;
    cufftHandle handle;
    cufftResult *result;
} job;

static bool has_gaps(const sk_view *view)
{
    const sk_span span = sk_view_span(view);
    return (int64_t)(span.end - span.begin) != sk_view_bytes(view);
}

static sk_status check_device_array(const sk_call *call, const sk_operand *operand)
{
    if (operand->kind == SK_NUMPY || operand->device != call->device) {
        return SK_FAIL(SK_BAD_TYPE, "%s must be an array on the device", operand->name);
    }
    return SK_OK;
}

/* Real and complex numbers of the plan's precision may stand for each other. */
static sk_status place_side(const sk_plan *plan, const sk_operand *operand, sk_view *side)
{
    const sk_view *array = &operand->view;
    const char *name = operand->name;
    if (sk_real_dtype(array->dtype) != sk_real_dtype(side->dtype)) {
        return SK_FAIL(SK_BAD_VALUE, "%s has dtype %s, but the plan is for %s", name,
                       sk_dtypes[array->dtype].name, sk_dtypes[side->dtype].name);
    }
    const sk_span span = sk_view_span(array);
    const uintptr_t needed = sk_view_span(side).end;
    if (span.end - span.begin < needed) {
        return SK_FAIL(SK_BAD_VALUE,
                       "%s, of shape %s, has %" PRIuPTR " bytes, but the plan needs %" PRIuPTR,
                       name, sk_shape_format(&array->shape).text, span.end - span.begin, needed);
    }
    if (span.begin != array->address || sk_view_is_flagged(array) ||
        (plan->is_dense && has_gaps(array))) {
        return SK_FAIL(SK_BAD_VALUE, "%s is not plain contiguous memory; pass a copy", name);
    }
    const int alignment = sk_dtypes[sk_complex_dtype(side->dtype)].size;
    if (array->address % alignment) {
        return SK_FAIL(SK_BAD_VALUE, "%s is not aligned to %d bytes, as cuFFT needs; pass a copy",
                       name, alignment);
    }
    side->address = array->address;
    side->readonly = array->readonly;
    return SK_OK;
}

static void describe_transform(job *work, bool inverse)
{
    const bool is_to_real = !sk_is_complex(work->out.dtype);
    const sk_shape *signal = is_to_real ? &work->out.shape : &work->input.shape;
    sk_fft *transform = &work->transform;
    transform->name = inverse ? "ifft" : "fft";
    transform->kind = is_to_real                         ? SK_COMPLEX_TO_REAL
                      : sk_is_complex(work->input.dtype) ? SK_COMPLEX_TO_COMPLEX
                                                         : SK_REAL_TO_COMPLEX;
    transform->inverse = inverse;
    transform->input = &work->input;
    transform->out = &work->out;
    transform->axes.ndim = transform->lengths.ndim = signal->ndim - 1;
    for (int i = 1; i < signal->ndim; ++i) {
        transform->axes.extents[i - 1] = i;
        transform->lengths.extents[i - 1] = signal->extents[i];
    }
}

static sk_status check_direction(const sk_fft *transform)
{
    if (transform->kind == (transform->inverse ? SK_REAL_TO_COMPLEX : SK_COMPLEX_TO_REAL)) {
        return SK_FAIL(SK_BAD_VALUE, "%s cannot use a plan from %s to %s", transform->name,
                       sk_dtypes[transform->input->dtype].name,
                       sk_dtypes[transform->out->dtype].name);
    }
    return SK_OK;
}

/* As scikit-cuda documented, by the elements of the signal's array, even if it has spare ones. */
static void describe_scaling(job *work, const sk_view *signal)
{
    work->divisor = (double)sk_shape_size(&signal->shape) / (double)work->out.shape.extents[0];
}

/* cuFFT needs the two sides apart, or in the very same places. */
static bool suits_cufft(const sk_view *input, const sk_view *out)
{
    return !sk_views_may_overlap(input, out) ||
           (input->address == out->address &&
            memcmp(input->strides, out->strides, out->shape.ndim * sizeof *out->strides) == 0);
}

static sk_status add_work_area(const sk_plan *plan, sk_call *call)
{
    if (plan->needs_work_area && !PyDict_GetItemString(plan->claim, "work_area")) {
        return sk_raise_status(&sk_cufft_bindings, CUFFT_NO_WORKSPACE,
                               "A transform before the plan's set_work_area");
    }
    PyObject *arrays = sk_kept_under(plan->number).arrays;
    PyObject *area = arrays ? PyDict_GetItemString(arrays, "work_area") : NULL;
    sk_view *view = NULL;
    return area ? sk_call_output(call, area, "the work area", true, &view) : SK_OK;
}

static sk_status on_gpu(sk_stream *stream, const void *untyped)
{
    const job *work = untyped;
    SK_TRY(sk_refuse_foreign_capture(stream, "a Plan's transform"));
    if (work->uses_handle) {
        *work->result =
            cufftXtExec(work->handle, (void *)work->input.address, (void *)work->out.address,
                        work->transform.inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
    } else {
        SK_TRY(sk_fft_run(stream, &work->transform));
    }
    return work->divisor != 0 && !*work->result
               ? sk_combine(stream, sk_ufunc_divide, &work->out, NULL, work->divisor, &work->out)
               : SK_OK;
}

static sk_status on_cpu(const void *untyped)
{
    const job *work = untyped;
    SK_TRY(sk_cpu_apply(&sk_fft_op, &work->transform,
                        (const sk_view *[]){work->transform.input, work->transform.out}));
    const sk_elementwise scaling = sk_in_dtype(sk_ufunc_divide, work->out.dtype, work->divisor);
    const sk_view *const operands[] = {&work->out, NULL, NULL, &work->out};
    return work->divisor != 0 ? sk_cpu_apply(&sk_elementwise_op, &scaling, operands) : SK_OK;
}

static sk_status gather(const sk_plan *plan, sk_call *call, PyObject *x, PyObject *y, job *work)
{
    const sk_fft_kind kind = work->transform.kind;
    const sk_operand *input = &call->slots[0].operand;
    const sk_operand *out = &call->slots[1].operand;
    sk_view *view = NULL;
    SK_TRY(kind == SK_COMPLEX_TO_REAL ? sk_call_output(call, x, "x_gpu", true, &view)
                                      : sk_call_input(call, x, "x_gpu", &view));
    SK_TRY(sk_call_output(call, y, "y_gpu", true, &view));
    SK_TRY(plan->is_planned ? add_work_area(plan, call) : SK_OK);
    SK_TRY(sk_call_place(call));
    SK_TRY(check_device_array(call, input));
    SK_TRY(check_device_array(call, out));
    if (call->device && call->stream->context != plan->context) {
        return SK_FAIL(SK_BAD_VALUE, "the arrays or the stream are not of the plan's device and "
                                     "context");
    }
    SK_TRY(place_side(plan, input, &work->input));
    SK_TRY(place_side(plan, out, &work->out));
    if (work->input.address == work->out.address && kind != SK_COMPLEX_TO_COMPLEX) {
        return SK_FAIL(SK_BAD_VALUE, "only a transform from complex to complex works in place");
    }
    if (kind == SK_COMPLEX_TO_REAL && work->input.readonly) {
        return SK_FAIL(SK_BAD_VALUE, "x_gpu is read-only, but a transform to real overwrites it");
    }
    return sk_check_writable(&work->out, "y_gpu");
}

/* Old programs count on a GPUArray's memory being free again at `del`. */
static void keep_no_gpuarrays(const sk_call *call)
{
    for (const sk_slot *slot = call->slots; slot < call->slots + call->count; ++slot) {
        if (slot->operand.kind == SK_PYCUDA && slot->operand.device) {
            ((sk_array *)slot->operand.owner)->foreign->is_lent = true;
        }
    }
}

static sk_status perform(const sk_plan *plan, sk_call *call, PyObject *x, PyObject *y, bool inverse,
                         bool scale)
{
    cufftResult result = CUFFT_SUCCESS;
    job work = {.input = plan->input, .out = plan->out, .result = &result};
    describe_transform(&work, inverse);
    SK_TRY(check_direction(&work.transform));
    SK_TRY(sk_refuse_in_capture("a Plan's transform", "use skcuda_c.fft"));
    SK_TRY(gather(plan, call, x, y, &work));
    keep_no_gpuarrays(call);
    if (scale) {
        describe_scaling(&work, &call->slots[inverse].operand.view);
    }
    work.uses_handle = plan->is_planned && suits_cufft(&work.input, &work.out);
    work.handle = work.uses_handle ? (cufftHandle)PyLong_AsLong(plan->number) : 0;
    call->output = &call->slots[1];
    SK_TRY(sk_call_run(call, &(sk_runner){.on_gpu = on_gpu, .on_cpu = on_cpu}, &work));
    return result ? sk_raise_status(&sk_cufft_bindings, (int)result, "cufftXtExec") : SK_OK;
}

PyObject *sk_plan_run(PyObject *self, PyObject *args)
{
    const sk_plan *plan = (sk_plan *)self;
    PyObject *x = NULL;
    PyObject *y = NULL;
    int inverse = 0;
    int scale = 0;
    if (!PyArg_ParseTuple(args, "OOpp", &x, &y, &inverse, &scale)) {
        return NULL;
    }
    PyObject *kept = plan->number ? sk_kept_under(plan->number).stream : NULL;
    PyObject *stream = kept ? Py_NewRef(PyTuple_GetItem(kept, 0)) : PyLong_FromLong(0);
    sk_call call;
    sk_scope scope;
    sk_call_start(&call, stream);
    sk_status status = sk_plan_enter(plan, &scope);
    status = status == SK_OK ? perform(plan, &call, x, y, inverse, scale) : status;
    status = sk_discard(sk_call_finish(&call, status));
    sk_context_leave(&scope);
    Py_XDECREF(stream);
    return sk_none_or_raise(status);
}
