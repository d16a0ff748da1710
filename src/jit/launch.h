/* Launching a kernel, which is first found in memory, or on disk, or compiled. Once it is in memory
 * a launch builds no text. Safe from any thread. */
#pragma once

#include "device/pace.h"
#include "jit/family.h"

typedef struct {
    int64_t blocks;
    int threads;
    int shared_bytes; /* of dynamic shared memory */
} sk_grid;

typedef struct {
    const sk_family *family;
    const void *values;
} sk_member;

/* For two kernels that are about to be launched. If both are new, it compiles them side by side.
 * Whatever fails is left for the launch to report. */
void sk_compile_pair(const sk_device *device, sk_member first, sk_member second);

/* `values` points to the family's struct of options, and `params` to its struct of parameters. The
 * stream's context is current. */
sk_status sk_launch_grid(sk_stream *stream, const sk_family *family, const void *values,
                         sk_grid grid, void *params);

/* The same for blocks that wait for each other. It launches them only if all fit at once. */
sk_status sk_launch_together(sk_stream *stream, const sk_family *family, const void *values,
                             sk_grid grid, void *params, bool *fits);

static inline sk_status sk_launch(sk_stream *stream, const sk_family *family, const void *values,
                                  int64_t blocks, int threads, void *params)
{
    return sk_launch_grid(stream, family, values, (sk_grid){blocks, threads, 0}, params);
}

sk_status sk_launch_paced(sk_stream *stream, const sk_family *family, const void *values,
                          sk_grid grid, void *params, unsigned *first_block, double block_work);

/* For blocks whose work can add up to seconds: see device/pace.h. They are launched a range at a
 * time, and the kernel adds `first_block`, which lies in its parameters, to its block's index. */
static inline sk_status sk_launch_in_ranges(sk_stream *stream, const sk_family *family,
                                            const void *values, sk_grid grid, void *params,
                                            unsigned *first_block, double block_work)
{
    *first_block = 0;
    return sk_is_brief((double)grid.blocks * block_work)
               ? sk_launch_grid(stream, family, values, grid, params)
               : sk_launch_paced(stream, family, values, grid, params, first_block, block_work);
}
