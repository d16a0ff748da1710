#include "ops/array/elementwise.h"

#include "jit/launch.h"
#include "ops/array/locator.h"

static int choose_width(const sk_elementwise *work, int widest_item)
{
    const int traits = sk_ufuncs[work->ufunc].traits;
    const bool is_lengthy =
        traits & SK_LENGTHY || (traits & SK_LENGTHY_COMPLEX && sk_is_complex(work->loop.result));
    return is_lengthy ? 1 : sk_vector_width(widest_item);
}

/* A number is passed as an operand of its loop's dtype, so that an array shares its kernel. */
sk_elementwise_options sk_elementwise_options_for(const sk_elementwise *work,
                                                  const sk_view *const *inputs, const sk_view *out)
{
    sk_origin origins[SK_UFUNC_INPUTS];
    int widest = sk_itemsize(out);
    for (int i = 0; i < SK_UFUNC_INPUTS; ++i) {
        const sk_dtype loop = work->loop.inputs[i];
        const bool is_used = i < sk_ufuncs[work->ufunc].inputs;
        origins[i] = !is_used    ? (sk_origin){.alignment = 1}
                     : inputs[i] ? sk_origin_of(inputs[i])
                                 : (sk_origin){.dtype = loop, sk_dtypes[loop].size};
        widest = (int)sk_max(widest, sk_dtypes[origins[i].dtype].size);
    }
    sk_elementwise_options options = {
        .typed = sk_typed_options_of((sk_origin[]){origins[0], origins[1], sk_origin_of(out)},
                                     work->loop.result)};
    options.c_type = (int)origins[2].dtype;
    options.c_alignment = origins[2].alignment;
    options.ufunc = (int)work->ufunc;
    options.inputs = sk_ufuncs[work->ufunc].inputs;
    options.a_loop = (int)work->loop.inputs[0];
    options.b_loop = options.inputs > 1 ? (int)work->loop.inputs[1] : 0;
    options.c_loop = options.inputs > 2 ? (int)work->loop.inputs[2] : 0;
    options.width = choose_width(work, widest);
    return options;
}

/* The inputs have the shape of `out`, and overlap it only element on element. If all are
 * contiguous, the caller may say that they are flat. */
static sk_status launch(sk_stream *stream, const sk_elementwise *work, const sk_view *const *inputs,
                        const sk_view *out, bool is_flat)
{
    const sk_elementwise_options options = sk_elementwise_options_for(work, inputs, out);
    sk_elementwise_params p;
    sk_shape order;
    order.ndim = 0;
    sk_carries_start(&p.carries);
    if (!is_flat) {
        sk_order_as_stored(out, UINT64_MAX, &order);
    }
    p.out = is_flat ? sk_run_locator_of(out, options.width)
                    : sk_locator_of(out, &order, options.width, &p.carries);
    p.count = sk_shape_size(&out->shape);
    for (int i = 0; i < SK_UFUNC_INPUTS; ++i) {
        p.inputs[i] = !inputs[i] ? (sk_locator){0}
                      : is_flat  ? sk_run_locator_of(inputs[i], options.width)
                                 : sk_locator_of(inputs[i], &order, options.width, &p.carries);
        p.numbers[i] = work->numbers[i];
    }

    /* A copy of one run of bytes needs no kernel. */
    const sk_locator *source = &p.inputs[0];
    if (work->ufunc == sk_ufunc_copy && options.a_type == options.out_type &&
        source->flags == p.out.flags && sk_is_one_run(&p.out, sk_itemsize(out))) {
        const size_t bytes = sk_view_bytes(out);
        if (inputs[0] && sk_is_one_run(source, sk_itemsize(out))) {
            return source->data == p.out.data
                       ? SK_OK
                       : SK_DRIVER(cuMemcpyDtoDAsync(out->address, inputs[0]->address, bytes,
                                                     stream->handle));
        }
        const uint64_t zeros[3] = {0};
        if (!inputs[0] && memcmp((const char *)p.numbers, zeros, sizeof zeros) == 0) {
            return sk_clear(stream, out->address, bytes);
        }
    }
    return sk_launch(stream, &sk_elementwise_families[sk_is_wide(&p.carries, p.count)], &options,
                     sk_blocks_for(p.count, options.width), SK_KERNEL_THREADS, &p);
}

/* Whether a thread could read what another has already overwritten. The shapes are equal. */
static bool is_hazard(const sk_view *input, const sk_view *out)
{
    bool same_places = input->address == out->address && sk_itemsize(input) == sk_itemsize(out);
    for (int i = 0; same_places && i < out->shape.ndim; ++i) {
        same_places = out->shape.extents[i] == 1 || input->strides[i] == out->strides[i];
    }
    return !same_places && sk_views_may_overlap(input, out);
}

/* The commonest call needs no look at its axes: all are contiguous, of one shape, and apart from
 * `out`. Up to this count, no offset in units of a byte needs more than 32 bits. */
static bool are_flat(const sk_view *const *inputs, const sk_view *out, int64_t count)
{
    bool is = count <= INT32_MAX / SK_CHUNK_BYTES && sk_view_is_contiguous(out);
    for (int i = 0; is && i < SK_UFUNC_INPUTS; ++i) {
        const sk_view *x = inputs[i];
        is = !x || (sk_shape_equal(&x->shape, &out->shape) && sk_view_is_contiguous(x) &&
                    (x->address + count * sk_itemsize(x) <= out->address ||
                     out->address + count * sk_itemsize(out) <= x->address));
    }
    return is;
}

sk_status sk_elementwise_run(sk_stream *stream, const sk_elementwise *work,
                             const sk_view *const inputs[SK_UFUNC_INPUTS], const sk_view *out)
{
    const int64_t count = sk_shape_size(&out->shape);
    if (count == 0) {
        return SK_OK;
    }
    if (are_flat(inputs, out, count)) {
        return launch(stream, work, inputs, out, true);
    }
    const sk_view *views[SK_UFUNC_INPUTS] = {0};
    sk_scratch held[SK_UFUNC_INPUTS];
    sk_status status = SK_OK;
    for (int i = 0; i < SK_UFUNC_INPUTS; ++i) {
        held[i].buffer = NULL;
        if (!inputs[i] || status != SK_OK) {
            continue;
        }
        sk_view_copy(&held[i].view, inputs[i]);
        sk_view_broadcast(&held[i].view, &out->shape);
        views[i] = &held[i].view;
        if (is_hazard(views[i], out)) {
            const sk_view input = *views[i];
            status = sk_scratch_copy(stream, &input, input.dtype, 0, &held[i]);
        }
    }
    status = status == SK_OK ? launch(stream, work, views, out, false) : status;
    for (int i = 0; i < SK_UFUNC_INPUTS; ++i) {
        sk_scratch_free(stream, &held[i]);
    }
    return status;
}

sk_status sk_combine(sk_stream *stream, sk_ufunc ufunc, const sk_view *a, const sk_view *b,
                     double number, const sk_view *out)
{
    const sk_elementwise work = sk_in_dtype(ufunc, a->dtype, number);
    return sk_elementwise_run(stream, &work, (const sk_view *[]){a, b, NULL}, out);
}

sk_status sk_fill(sk_stream *stream, double number, const sk_view *target)
{
    sk_elementwise work = sk_in_dtype(sk_ufunc_copy, target->dtype, number);
    work.numbers[0] = work.numbers[1];
    return sk_elementwise_run(stream, &work, (const sk_view *[SK_UFUNC_INPUTS]){0}, target);
}

sk_status sk_copy(sk_stream *stream, const sk_view *source, const sk_view *target)
{
    const sk_elementwise work = sk_copying(source->dtype, target->dtype);
    return sk_elementwise_run(stream, &work, (const sk_view *[]){source, NULL, NULL}, target);
}

sk_status sk_scratch_copy(sk_stream *stream, const sk_view *source, sk_dtype dtype, int whole_axes,
                          sk_scratch *scratch)
{
    sk_view distinct = *source;
    SK_TRY(sk_scratch_layout(source, dtype, whole_axes, &scratch->view));
    distinct.shape = scratch->view.shape;
    SK_TRY(sk_scratch_allocate(stream, dtype, &distinct.shape, scratch));
    SK_TRY(sk_copy(stream, &distinct, &scratch->view));
    sk_view_broadcast(&scratch->view, &source->shape);
    return SK_OK;
}
