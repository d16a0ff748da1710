// QR in each of NumPy's modes.
#include "kernels/small/block.cuh"
#include "kernels/team/householder.cuh"

constexpr int m = O::m, n = O::n, p = least(m, n);
constexpr int inner = O::full ? m : p; // the columns of Q, and the rows of R
constexpr int width = most(n, inner);

__shared__ LargeForGrid<m, width> matrices;
__shared__ PerTeam<T, p> scalars;

extern "C" __global__ void __launch_bounds__(threads, O::blocks)
    small_qr(const sk_small_params params)
{
    const Block block(params);
    block.load(matrices);
    block.report(0);
    const auto a = matrices[team];
    householder_qr(team, corner<m, n>(a), scalars[team]);
    __syncthreads();
    if constexpr (O::raw != 0) {
        block.store<n, m, true>(0, matrices);
        block.store<p>(1, scalars);
        return;
    }
    block.emit<inner, n>(1, [](int matrix, int row, int column) {
        return row <= column ? matrices[matrix](row, column) : T{};
    });
    if constexpr (O::vectors != 0) {
        __syncthreads(); // Q overwrites R
        form_q(team, corner<m, inner>(a), scalars[team]);
        __syncthreads();
        block.store<m, inner>(0, matrices);
    }
}
