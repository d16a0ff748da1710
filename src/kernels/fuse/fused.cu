// The entry of a formula's kernel. The source before it defines `formula`.
#include "kernels/fuse/item.cuh"

extern "C" __global__ void __launch_bounds__(block_threads, resident_blocks)
    fused(const sk_fused_params p)
{
    formula(p);
}
