/* The order and the frequencies of a spectrum's elements. */
#include "ops/fft/fft.h"

#include "ops/array/ops.h"
#include "ops/fft/remap.h"

#include <inttypes.h>

static sk_status check_shift(sk_task *task, sk_view *result)
{
    return sk_view_init(result, task->operands[0]->dtype, &task->operands[0]->shape);
}

static sk_status shift(sk_stream *stream, const sk_task *task)
{
    const sk_fft_shift *options = task->options;
    const sk_view *out = task->operands[1];
    if (sk_shape_size(&out->shape) == 0) {
        return SK_OK;
    }
    int64_t shifts[SK_MAX_DIMS] = {0}; /* out[i] = x[(i + shift) % extent] */
    for (int i = 0; i < options->along.ndim; ++i) {
        const int64_t axis = options->along.extents[i];
        const int64_t extent = out->shape.extents[axis];
        shifts[axis] = (shifts[axis] + (options->back ? extent / 2 : extent - extent / 2)) % extent;
    }
    return sk_remap_run(stream,
                        &(sk_remap){task->operands[0], out, out->dtype, 1, .shifts = shifts});
}

const sk_op sk_fft_shift_op = {
    .name = "fftshift",
    .inputs = 1,
    .outputs = 1,
    .operands = {"x"},
    .option_bytes = sizeof(sk_fft_shift),
    .options = (const sk_field[]){SK_FIELD(sk_fft_shift, along, INTEGERS),
                                  SK_FIELD(sk_fft_shift, back, FLAG),
                                  {0}},
    .check = check_shift,
    .run = shift,
    .keeps_0d = true,
    .cpu_form = "fft.shift",
};

static sk_status check_frequencies(sk_task *task, sk_view *result)
{
    const sk_fft_frequencies *options = task->options;
    if (options->n < 1) {
        return SK_FAIL(SK_BAD_VALUE, "%s: n must be at least 1, not %" PRId64, task->name,
                       options->n);
    }
    if (options->d == 0) {
        return SK_FAIL(SK_BAD_VALUE, "%s: the spacing d must not be 0", task->name);
    }
    if (sk_dtypes[options->dtype].kind != 'f') {
        return SK_FAIL(SK_BAD_TYPE, "%s: dtype must be a real floating-point type, not %s",
                       task->name, sk_dtypes[options->dtype].name);
    }
    const int64_t count = options->is_half ? options->n / 2 + 1 : options->n;
    return sk_view_init(result, options->dtype, &(sk_shape){1, {count}});
}

static sk_status list_frequencies(sk_stream *stream, const sk_task *task)
{
    const sk_fft_frequencies *options = task->options;
    const sk_scalar step = {.real = 1 / ((double)options->n * options->d)};
    const sk_scalar start = {.real = -0.0};
    const int64_t count = task->operands[0]->shape.extents[0];
    const int64_t negatives = options->is_half ? 0 : count / 2;
    sk_view part = *task->operands[0];
    part.shape.extents[0] = count - negatives;
    SK_TRY(sk_ramp_run(stream, start, step, 0, &part));
    part.address += sk_view_bytes(&part);
    part.shape.extents[0] = negatives;
    return sk_ramp_run(stream, start, step, -negatives, &part);
}

const sk_op sk_fft_frequencies_op = {
    .name = "fftfreq",
    .outputs = 1,
    .option_bytes = sizeof(sk_fft_frequencies),
    .options = (const sk_field[]){SK_FIELD(sk_fft_frequencies, n, INTEGER),
                                  SK_FIELD(sk_fft_frequencies, d, REAL),
                                  SK_FIELD(sk_fft_frequencies, is_half, FLAG),
                                  SK_FIELD(sk_fft_frequencies, dtype, DTYPE),
                                  {0}},
    .check = check_frequencies,
    .run = list_frequencies,
    .gives_our_array = true,
    .cpu_form = "fft.frequencies",
};
