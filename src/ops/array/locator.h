/* The host's side of an sk_locator: see kernels/array/array.h. All pure. */
#pragma once

#include "ops/axes.h"

/* A list of axes is an sk_shape of their numbers, and starts with the one that varies fastest. */

static inline void sk_order_add(sk_shape *order, int64_t axis)
{
    order->extents[order->ndim++] = axis;
}

/* Appends the axes in the mask, but for those of one entry. */
void sk_order_as_c(const sk_view *view, uint64_t mask, sk_shape *order);
void sk_order_as_stored(const sk_view *view, uint64_t mask, sk_shape *order);

static inline void sk_carries_start(sk_carries *carries)
{
    carries->count = 0;
    carries->is_far = false;
}

/* Walks those axes of the view. It may be read in vectors of `width` elements. */
sk_locator sk_locator_of(const sk_view *view, const sk_shape *order, int width,
                         sk_carries *carries);

/* The same for all of a contiguous view. */
static inline sk_locator sk_run_locator_of(const sk_view *view, int width)
{
    const int size = sk_itemsize(view);
    const int shift = __builtin_ctzll(view->address | size);
    return (sk_locator){(char *)view->address, size >> shift, 1 << shift,
                        .flags = sk_flags_of(view),
                        .is_dense = (view->address & (size * width - 1)) == 0};
}

static inline bool sk_is_one_run(const sk_locator *locator, int itemsize)
{
    return locator->first == locator->end && locator->step * locator->unit == (uint64_t)itemsize;
}

/* How many elements of this size make a vector. */
static inline int sk_vector_width(int itemsize)
{
    return (int)sk_min(SK_CHUNK_BYTES / itemsize, 8);
}

/* The blocks for so many elements, if each thread has SK_VECTORS. */
static inline int64_t sk_blocks_for(int64_t count, int width)
{
    return sk_ceil_div(count, (int64_t)SK_KERNEL_THREADS * SK_VECTORS * width);
}

/* Which of a kernel's two families serves these carries, and indices below `count`. */
static inline bool sk_is_wide(const sk_carries *carries, int64_t count)
{
    return carries->count > SK_FEW_CARRIES || carries->is_far || count > INT32_MAX;
}
