/* numpy.linalg.norm. */
#pragma once

#include "ops/array/reduce.h"

typedef enum { SK_ORDER_DEFAULT, SK_ORDER_NUMBER, SK_ORDER_FROBENIUS, SK_ORDER_NUCLEAR } sk_order;

typedef struct {
    const sk_view *input, *out;
    sk_order order;
    double number; /* for SK_ORDER_NUMBER */
    bool has_axes; /* else `axes` holds all of them, and any number will do for the default order */
    sk_shape axes; /* distinct and not negative; a matrix's rows come first */
    bool keeps_axes;
} sk_norm;

/* Its options are an sk_norm with no views. It never fails: the spectral norms of a matrix that is
 * not finite are NaN. */
extern const sk_op sk_norm_op;

/* Whether a task whose output keeps its axes is just one reduction, which this then describes. */
bool sk_norm_is_reduction(const sk_task *task, sk_reduce *work);
