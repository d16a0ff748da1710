/* Stacks of small matrices, through our own kernels. The problem has at least
 * one matrix, and neither a nor b is empty. If it is screened, careful.h must follow. */
#pragma once

#include "device/stream.h"
#include "ops/linalg/problem.h"
#include "ops/linalg/small_shape.h"

/* Pure. It looks at neither the addresses of the outputs nor the report. */
sk_fit sk_small_fit(const sk_problem *problem);

/* For a problem that fits. Pure. A block may have `shared_bytes`. Returns the kernel's family. */
const sk_family *sk_small_make_plan(const sk_problem *problem, int shared_bytes,
                                    sk_small_options *options, sk_small_params *params);

/* For a problem that fits. The stream's context is current. */
sk_status sk_small_run(sk_stream *stream, const sk_problem *problem);
