// Systems whose factors are given: solve_triangular, cho_solve and lu_solve.
#include "kernels/small/block.cuh"
#include "kernels/team/substitution.cuh"

constexpr int n = O::n, k = O::k;

__shared__ PerTeam<T, n, n> matrices;
__shared__ PerTeam<T, n, k> sides;
__shared__ PerTeam<long long, n> pivots;
__shared__ PerTeam<int, n> orders;

extern "C" __global__ void __launch_bounds__(threads, O::blocks)
    small_substitute(const sk_small_params params)
{
    const Block block(params);
    block.load(matrices, sides, pivots);
    const auto a = matrices[team];
    const auto b = sides[team];
    int info = 0;
    if constexpr (O::routine == SK_SOLVE_TRIANGULAR) {
        constexpr auto part = O::upper ? Triangle::upper : Triangle::lower;
        info = solve_triangular < part,
        O::unit_diagonal ? Diagonal::unit : Diagonal::stored > (team, a, b);
    } else if constexpr (O::routine == SK_CHO_SOLVE) {
        cho_solve(team, a, b);
    } else {
        info = find_order(team, pivots[team], orders[team]) ? 0 : 1;
        lu_solve<O::flipped != 0>(team, a, orders[team], b);
    }
    block.report(info);
    spoil_if(info != 0, sides);
    __syncthreads();
    block.store<n, k>(0, sides);
}
