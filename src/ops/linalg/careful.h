/* The careful route of eigh, svd, pinv and lstsq, which follows a fast one: see
 * kernels/careful/careful.cu. The problem has at least one matrix, which is not empty, and the
 * stream's context is current. */
#pragma once

#include "jit/launch.h"
#include "ops/linalg/problem.h"

/* What the route needs to know of a routine. */
typedef struct {
    int marked_output;  /* the one that holds the values, if any does */
    bool has_cutoff;    /* under which a value counts as zero */
    bool u_is_optional; /* U is formed only if vectors are wanted */
    /* Names the kernel's results, given its shape. */
    void (*describe)(const sk_problem *problem, sk_careful_params *params);
} sk_careful_form;

/* An output whose matrices have so many columns, or their adjoints. It may be absent. Pure. */
sk_careful_target sk_careful_output(const sk_problem *problem, int index, int64_t columns,
                                    bool is_adjoint);

static inline bool sk_is_screened(const sk_problem *problem)
{
    return problem->screening.least_ratio > 0;
}

/* Pure. The results should be as accurate as `wanted`: the problem's dtype, or a narrower. */
sk_screening sk_screening_for(const sk_problem *problem, sk_dtype wanted);

/* Pure. */
sk_marks sk_marks_of(const sk_problem *problem);

/* Whether a matrix is too much work for one block. Pure. */
bool sk_careful_is_long(const sk_problem *problem);

/* So that a first call waits only for the longer of the two compilations. */
void sk_careful_compile_beside(const sk_device *device, const sk_problem *problem, sk_member fast);

/* Does the marked matrices again, with no wait of its own. It reports only failures.
 *
 * If it `is_slow`, it does a problem's only matrix, marked or not, and waits after each short
 * launch, since a display's watchdog would end a long one. */
sk_status sk_careful_run(sk_stream *stream, const sk_problem *problem, bool is_slow);
