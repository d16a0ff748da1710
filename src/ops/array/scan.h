/* The plan of a scan. */
#pragma once

#include "ops/axes.h"
#include "ops/op.h"

/* `out` has the shape of x, which is not empty. */
typedef struct {
    sk_reduction reduction;
    const sk_view *x;
    int axis;
    const sk_view *out;
} sk_scan;

typedef struct {
    sk_scan_options options;
    sk_scan_params params;
} sk_scan_plan;

/* Pure. With more than one slice, the caller must supply the totals. */
void sk_scan_make_plan(const sk_scan *work, sk_scan_plan *plan);

/* The stream's context is current. `whole` is the work, or that of which it is a chunk. The output
 * may be x itself. */
sk_status sk_scan_run(sk_stream *stream, const sk_scan *work, const sk_scan *whole);
