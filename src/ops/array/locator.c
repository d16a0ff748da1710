#include "ops/array/locator.h"

void sk_order_as_c(const sk_view *view, uint64_t mask, sk_shape *order)
{
    for (int axis = view->shape.ndim - 1; axis >= 0; --axis) {
        if (mask >> axis & 1 && view->shape.extents[axis] != 1) {
            sk_order_add(order, axis);
        }
    }
}

void sk_order_as_stored(const sk_view *view, uint64_t mask, sk_shape *order)
{
    int sorted[SK_MAX_DIMS];
    sk_order_by_strides(view->strides, view->shape.ndim, sorted);
    for (int i = view->shape.ndim - 1; i >= 0; --i) {
        if (mask >> sorted[i] & 1 && view->shape.extents[sorted[i]] != 1) {
            sk_order_add(order, sorted[i]);
        }
    }
}

/* Granlund and Montgomery's reciprocal, for a divisor of at least 2. It is exact for indices below
 * 2^63, and its high half for those below 2^31. */
static sk_carry carry_at(uint64_t divisor, uint64_t jump)
{
    const int shift = 63 - __builtin_clzll(divisor - 1);
    return (sk_carry){(uint64_t)(((__uint128_t)1 << (64 + shift)) / divisor) + 1, jump, shift};
}

sk_locator sk_locator_of(const sk_view *view, const sk_shape *order, int width, sk_carries *carries)
{
    const int size = sk_itemsize(view);
    const int unit = sk_view_alignment(view, size);
    const int shift = __builtin_ctz(unit);
    sk_locator locator = {(char *)view->address, size >> shift, unit, carries->count,
                          .flags = sk_flags_of(view)};
    uint64_t passed = 1; /* elements */
    uint64_t reach = 0;  /* the stride that would continue the last axis */
    uint64_t span = 0;
    for (int i = 0; i < order->ndim && passed > 0; ++i) {
        const uint64_t extent = view->shape.extents[order->extents[i]];
        const int64_t stride = view->strides[order->extents[i]] >> shift;
        if (i == 0) {
            locator.step = stride;
        } else if ((uint64_t)stride != reach) {
            carries->of[carries->count++] = carry_at(passed, stride - reach);
        }
        passed *= extent;
        reach = extent * stride;
        span += (extent - 1) * sk_abs(stride);
    }
    carries->is_far |= span > INT32_MAX;
    locator.end = carries->count;
    locator.is_dense = sk_is_one_run(&locator, size) && (view->address & (size * width - 1)) == 0;
    return locator;
}
