// The flat indices of a mask's true elements. A warp lists those of one row.
#include "kernels/array/array.h"
#include "kernels/base/shuffles.cuh"

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, SK_KERNEL_BLOCKS)
    nonzero(const sk_nonzero_params p)
{
    const long long row = (1LL * blockIdx.x * SK_KERNEL_THREADS + threadIdx.x) / SK_WARP;
    const unsigned lane = threadIdx.x % SK_WARP;
    if (row >= p.rows) {
        return;
    }
    long long *next = p.out + (row > 0 ? p.ends[row - 1] : 0);
    constexpr int batch = SK_MASK_ROW / SK_WARP;
    const long long first = row * SK_MASK_ROW + lane;
    unsigned char bytes[batch];
    unrolled<batch>([&](int i) { bytes[i] = p.mask[first + 1LL * i * SK_WARP]; });
    unrolled<batch>([&](int i) {
        const unsigned votes = __ballot_sync(whole_warp, bytes[i] != 0);
        if (bytes[i] != 0) {
            next[__popc(votes & ((1U << lane) - 1))] = first + 1LL * i * SK_WARP;
        }
        next += __popc(votes);
    });
}
