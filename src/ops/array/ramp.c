/* Evenly spaced numbers, for arange, linspace and the frequencies of a transform. */
#include "jit/launch.h"
#include "kernels/families.h"
#include "ops/array/ops.h"
#include "ops/axes.h"

typedef struct {
    int64_t count;
    sk_factor start, step;
    sk_dtype dtype;
} ramp;

sk_status sk_ramp_run(sk_stream *stream, sk_scalar start, sk_scalar step, int64_t first,
                      const sk_view *out)
{
    sk_ramp_params p = {(void *)out->address, start, step, first, sk_shape_size(&out->shape)};
    const sk_origin origin = sk_origin_of(out);
    const sk_typed_options options =
        sk_typed_options_of((sk_origin[]){origin, origin, origin}, out->dtype);
    return p.count == 0 ? SK_OK
                        : sk_launch(stream, &sk_ramp_family, &options,
                                    sk_ceil_div(p.count, SK_KERNEL_THREADS), SK_KERNEL_THREADS, &p);
}

static sk_status check(sk_task *task, sk_view *result)
{
    const ramp *options = task->options;
    return sk_view_init(result, options->dtype, &(sk_shape){1, {options->count}});
}

static sk_status run(sk_stream *stream, const sk_task *task)
{
    const ramp *options = task->options;
    return sk_ramp_run(stream, options->start.value, options->step.value, 0, task->operands[0]);
}

const sk_op sk_ramp_op = {
    .name = "_ramp",
    .outputs = 1,
    .parameters = "count, start, step, dtype, device",
    .gives_our_array = true,
    .option_bytes = sizeof(ramp),
    .options = (const sk_field[]){SK_FIELD(ramp, count, INTEGER),
                                  SK_FIELD(ramp, start, FACTOR),
                                  SK_FIELD(ramp, step, FACTOR),
                                  SK_FIELD(ramp, dtype, DTYPE),
                                  {0}},
    .check = check,
    .run = run,
    .cpu_form = "arrays.ramp",
};
