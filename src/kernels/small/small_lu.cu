// solve, det, slogdet and lu_factor. A block also inverts so, by solving for the identity.
#include "kernels/small/block.cuh"
#include "kernels/team/lu.cuh"

constexpr int m = O::m, n = O::n, p = least(m, n), k = O::routine == SK_INV ? n : most(O::k, 1);

__shared__ Large<m, n> matrices;
__shared__ Large<m, k, decltype(matrices)> sides;
__shared__ PerTeam<int, p> exchanges;
__shared__ PerTeam<short, m> shifts;
__shared__ PerTeam<short, order_scratch<m, n>> orders;

// Returns the status. The factors leave before the guard overwrites them, so if it finds the matrix
// singular, the pivot is cleared in the result.
template <class Guard>
SK_INLINE int store_factors(const Block &block, Guard &guard)
{
    const int info = lu_factor(team, matrices[team], exchanges[team], guard);
    __syncthreads();
    block.emit<m, n>(0, [](int matrix, int row, int column) {
        return matrices[matrix](orders[matrix](row), column);
    });
    block.store<p>(1, exchanges);
    __syncthreads();
    const auto scaled_size = [&](int i, T pivot) {
        return size_word(guard.has_scaled ? times_power_of_two(pivot, shifts[team](orders[team](i)))
                                          : pivot);
    };
    const auto size = [&](int i, int) {
        return scaled_size(i, matrices[team](orders[team](i), i));
    };
    const int settled = guard.settle(info, matrix_of<p>(size));
    if (settled != info && Team::rank() == 0) {
        const int i = settled - 1;
        T &pivot = block.result(0, m * n)[i * n + i];
        if (guard.doubts(i, scaled_size(i, pivot))) {
            pivot = {};
            return settled;
        }
    }
    return info;
}

extern "C" __global__ void __launch_bounds__(threads, O::blocks)
    small_lu(const sk_small_params params)
{
    const Block block(params);
    block.load(matrices, sides);
    PivotGuard guard(block, shifts, orders, matrices);
    int info = 0;
    if constexpr (O::routine == SK_INV) {
        assign(team, sides[team], matrix_of<m, k>([](int i, int j) { return convert<T>(i == j); }));
    }
    if constexpr (is_one_of(O::routine, SK_SOLVE, SK_INV)) {
        info = solve(team, matrices[team], sides[team], guard);
        spoil_if(info != 0, sides);
        __syncthreads();
        block.store<n, k>(0, sides);
    } else if constexpr (O::routine == SK_LU_FACTOR) {
        info = store_factors(block, guard);
    } else if constexpr (O::routine == SK_DET) {
        block.store_scalar(0, determinant(team, matrices[team], guard).value());
    } else {
        const LongProduct<T> product = determinant(team, matrices[team], guard);
        block.store_scalar(0, product.sign());
        block.store_scalar(1, product.logarithm());
    }
    block.report(info);
}
