// Cholesky's factor, from the lower triangle.
#include "kernels/small/block.cuh"
#include "kernels/team/cholesky.cuh"

constexpr int n = O::n;

__shared__ LargeForGrid<n, n> matrices;

extern "C" __global__ void __launch_bounds__(threads, O::blocks)
    small_cholesky(const sk_small_params params)
{
    const Block block(params);
    block.load(matrices);
    const int info = cholesky(team, matrices[team]);
    block.report(info);
    spoil_if(info != 0, matrices);
    __syncthreads();
    block.store<n, n, O::flipped != 0>(0, matrices);
}
