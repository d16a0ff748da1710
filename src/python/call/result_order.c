#include "python/call/function.h"

#include "python/convert.h"

/* JAX's arrays have no strides, PyCUDA does little with them, and on the host they save nothing
 * beside the transfer. */
void sk_ordered_layout(const sk_call *call, sk_kind kind, sk_view *layout)
{
    const bool is_strided_peer = kind == SK_CUPY || kind == SK_TORCH;
    if (kind != SK_OURS && !(is_strided_peer && call->slots[0].operand.device)) {
        sk_view_init(layout, layout->dtype, &layout->shape);
    }
}

sk_status sk_ordered_result(sk_call *call, sk_kind kind, sk_view *layout, sk_shape *axes,
                            sk_view **view)
{
    sk_ordered_layout(call, kind, layout);
    if (sk_view_is_contiguous(layout)) {
        SK_TRY(sk_view_init(layout, layout->dtype, &layout->shape)); /* for axes of one entry */
        return sk_call_result(call, kind, layout, view);
    }
    int order[SK_MAX_DIMS];
    sk_shape shape = layout->shape;
    axes->ndim = shape.ndim;
    sk_order_by_strides(layout->strides, shape.ndim, order);
    for (int i = 0; i < shape.ndim; ++i) {
        axes->extents[order[i]] = i;
        shape.extents[i] = layout->shape.extents[order[i]];
    }
    sk_view made;
    SK_TRY(sk_view_init(&made, layout->dtype, &shape));
    SK_TRY(sk_call_result(call, kind, &made, view));
    for (int i = 0; i < axes->ndim; ++i) {
        (*view)->shape.extents[i] = layout->shape.extents[i];
        (*view)->strides[i] = layout->strides[i];
    }
    return SK_OK;
}

PyObject *sk_ordered_deliver(sk_kind kind, PyObject *result, const sk_shape *axes)
{
    PyObject *transposed =
        PyObject_CallMethod(result, kind == SK_TORCH ? "permute" : "transpose", "(N)",
                            sk_integers_to_tuple(axes->extents, axes->ndim));
    Py_DECREF(result);
    return transposed;
}
