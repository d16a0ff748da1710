// Cholesky's factor, from the lower triangle.
#include "kernels/small/block.cuh"
#include "kernels/team/cholesky.cuh"

constexpr int n = O::n;

// If shared memory has no room, the triangle goes to the registers and back directly, and only two
// columns pass through it. That is slower than a copy there, but quicker than one in a workspace.
constexpr bool is_direct = Team::is_block && O::large_bytes == 0;

__shared__ Either<is_direct, PerTeam<T, 2, n>, LargeForGrid<n, n>> matrices;

template <class Room>
SK_INLINE void factorize(const Block &block, Room &room)
{
    if constexpr (is_direct) {
        const Matrix<T, n, n, (O::flipped ? 1 : n), (O::flipped ? n : 1)> factor = {
            block.result(0, n * n)};
        const int info = cholesky(team, block.given(0), factor, room[team]);
        block.report(info);
        if (info != 0) {
            block.spoil(0, n * n);
        }
    } else {
        block.load(room);
        const int info = cholesky(team, room[team]);
        block.report(info);
        spoil_if(info != 0, room);
        __syncthreads();
        block.store<n, n, O::flipped != 0>(0, room);
    }
}

extern "C" __global__ void __launch_bounds__(threads, O::blocks)
    small_cholesky(const sk_small_params params)
{
    factorize(Block(params), matrices);
}
