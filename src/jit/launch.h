/* Launching a kernel, which is first found in memory, or on disk, or compiled. Once it is in memory
 * a launch builds no text. Safe from any thread. */
#ifndef SK_JIT_LAUNCH_H
#define SK_JIT_LAUNCH_H

#include "device/stream.h"
#include "jit/family.h"

/* `values` points to the family's struct of options, and `params` to its struct of parameters. The
 * stream's context is current. */
sk_status sk_launch(sk_stream *stream, const sk_family *family, const void *values, int64_t blocks,
                    int threads, void *params);

#endif
