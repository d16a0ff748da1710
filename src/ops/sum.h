/* numpy.sum. */
#ifndef SK_OPS_SUM_H
#define SK_OPS_SUM_H

#include "core/view.h"
#include "device/stream.h"

typedef struct {
    const sk_view *input, *out;
    uint64_t summed; /* bit i stands for axis i */
} sk_sum;

/* Describes the result, with each summed axis kept as one entry. */
sk_status sk_sum_check(const sk_sum *sum, sk_view *result);

/* `out` is new memory with that description. The stream's context is current. */
sk_status sk_sum_run(sk_stream *stream, const sk_sum *sum);

#endif
