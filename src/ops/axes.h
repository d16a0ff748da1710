/* From views to what the kernels take: lists of axes, flags and typed options. All pure. */
#pragma once

#include "core/view.h"
#include "kernels/families.h"

/* Views in the kernels' order, A, B, OUT, of equal shape over the axes in question. An operand
 * that the kernel does not walk is NULL. */
typedef const sk_view *const sk_operands[SK_OPERANDS];

typedef struct {
    int rank;
    sk_axis of[SK_KERNEL_MAX_AXES];
} sk_axes;

/* Axis `axis` of each view. */
sk_axis sk_axis_of(sk_operands views, int axis);

/* An axis of one entry is left out. */
void sk_axes_add(sk_axes *axes, sk_axis axis);

/* Merges the neighbours that every operand walks as one. */
void sk_axes_merge(sk_axes *axes);

/* Orders the axes by the strides of operand `leader`, shortest first. */
void sk_axes_sort(sk_axes *axes, int leader);

/* Sorts and merges them. */
void sk_axes_simplify(sk_axes *axes, int leader);

/* The first `ndim` axes of the views, from the last to the first. */
void sk_axes_list(sk_axes *axes, sk_operands views, int ndim);

/* The same, merged, as a kernel's parameters. Returns the rank. */
int sk_axes_in_c_order(sk_operands views, int ndim, sk_axis *target);

/* Returns the rank. */
int sk_axes_export(const sk_axes *axes, sk_axis *target);

int64_t sk_axes_count(const sk_axes *axes);

/* An operand, less the axes that a list holds. */
typedef struct {
    char *data;
    sk_dtype dtype;
    int alignment; /* of every element, up to its size */
    int flags;     /* SK_CONJUGATED and SK_NEGATED */
} sk_origin;

static inline int sk_flags_of(const sk_view *view)
{
    return (view->conjugated ? SK_CONJUGATED : 0) | (view->negated ? SK_NEGATED : 0);
}

sk_origin sk_origin_of(const sk_view *view);

sk_typed_options sk_typed_options_of(const sk_origin origins[SK_OPERANDS], sk_dtype result);
