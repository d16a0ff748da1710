/* Running the general kernel, which takes products of any shape. */
#pragma once

#include "ops/matmul/product.h"

typedef struct {
    sk_typed_options options;
    sk_contract_params params;
    int64_t blocks;
} sk_contract_plan;

/* Pure. With more than one slice, the caller must supply the partial sums and the counters. */
void sk_contract_make_plan(const sk_product *product, const sk_contract_params *whole,
                           sk_contract_plan *plan);

/* There is at least one output, and `out` overlaps no input. Unless `whole` is NULL, the product is
 * a chunk of that, and groups its terms as that would, for the same bits. */
sk_status sk_contract_run(sk_stream *stream, const sk_product *product, const sk_product *whole);
