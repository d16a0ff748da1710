#include "ops/axes.h"

#include <string.h>

_Static_assert(SK_KERNEL_MAX_AXES == SK_MAX_DIMS + 1, "a product adds one axis to an array's");

sk_axis sk_axis_of(sk_operands views, int axis)
{
    sk_axis result = {0};
    for (int i = 0; i < SK_OPERANDS; ++i) {
        if (views[i]) {
            result.extent = views[i]->shape.extents[axis];
            result.strides[i] = views[i]->strides[axis];
        }
    }
    return result;
}

void sk_axes_add(sk_axes *axes, sk_axis axis)
{
    if (axis.extent != 1) {
        axes->of[axes->rank++] = axis;
    }
}

static bool continues(const sk_axis *inner, const sk_axis *outer)
{
    for (int i = 0; i < SK_OPERANDS; ++i) {
        if (outer->strides[i] != inner->strides[i] * inner->extent) {
            return false;
        }
    }
    return true;
}

void sk_axes_merge(sk_axes *axes)
{
    sk_axis *of = axes->of;
    int rank = 0;
    for (int i = 0; i < axes->rank; ++i) {
        if (rank > 0 && continues(&of[rank - 1], &of[i])) {
            of[rank - 1].extent *= of[i].extent;
        } else {
            of[rank++] = of[i];
        }
    }
    axes->rank = rank;
}

void sk_axes_sort(sk_axes *axes, int leader)
{
    sk_axis *of = axes->of;
    for (int i = 1; i < axes->rank; ++i) {
        const sk_axis moved = of[i];
        int place = i;
        for (; place > 0 && sk_abs(of[place - 1].strides[leader]) > sk_abs(moved.strides[leader]);
             --place) {
            of[place] = of[place - 1];
        }
        of[place] = moved;
    }
}

void sk_axes_simplify(sk_axes *axes, int leader)
{
    sk_axes_sort(axes, leader);
    sk_axes_merge(axes);
}

void sk_axes_list(sk_axes *axes, sk_operands views, int ndim)
{
    axes->rank = 0;
    for (int i = ndim - 1; i >= 0; --i) {
        sk_axes_add(axes, sk_axis_of(views, i));
    }
}

int sk_axes_in_c_order(sk_operands views, int ndim, sk_axis *target)
{
    sk_axes axes;
    sk_axes_list(&axes, views, ndim);
    sk_axes_merge(&axes);
    return sk_axes_export(&axes, target);
}

int sk_axes_export(const sk_axes *axes, sk_axis *target)
{
    memcpy(target, axes->of, axes->rank * sizeof *target);
    return axes->rank;
}

int64_t sk_axes_count(const sk_axes *axes)
{
    int64_t count = 1;
    for (int i = 0; i < axes->rank; ++i) {
        count *= axes->of[i].extent;
    }
    return count;
}

sk_origin sk_origin_of(const sk_view *view)
{
    return (sk_origin){(char *)view->address, view->dtype,
                       sk_view_alignment(view, sk_itemsize(view)), sk_flags_of(view)};
}

sk_typed_options sk_typed_options_of(const sk_origin origins[SK_OPERANDS], sk_dtype result)
{
    return (sk_typed_options){.a_type = (int)origins[SK_A].dtype,
                              .a_alignment = origins[SK_A].alignment,
                              .b_type = (int)origins[SK_B].dtype,
                              .b_alignment = origins[SK_B].alignment,
                              .out_type = (int)origins[SK_OUT].dtype,
                              .out_alignment = origins[SK_OUT].alignment,
                              .result_type = (int)result};
}
