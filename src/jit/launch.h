/* Launching a kernel, which is first found in memory, or on disk, or compiled. Once it is in memory
 * a launch builds no text. Safe from any thread. */
#ifndef SK_JIT_LAUNCH_H
#define SK_JIT_LAUNCH_H

#include "device/stream.h"
#include "jit/family.h"

typedef struct {
    int64_t blocks;
    int threads;
    int shared_bytes; /* of dynamic shared memory */
} sk_grid;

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

#endif
