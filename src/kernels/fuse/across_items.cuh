// A matrix that all items share, times a vector of each. For a warp whose lanes each have an item,
// those are one product of matrices, which the tensor cores take with far fewer loads.
#pragma once
#include "kernels/fuse/item.cuh"

// x(k) and out(i) are references into the caller's slab.
template <int Rows, int Terms, class A, class X, class Out>
SK_INLINE void multiply_across_items(A a, X x, Out out)
{
    static_assert(team_lanes == 1);
    constexpr int groups = SK_WARP / 8, bands = least(ceil_div(Rows, 16), 2);
    const int lane = static_cast<int>(threadIdx.x % SK_WARP), line = lane / 4, place = lane % 4;
    const auto of_item = [&](double &own, int item) -> double & {
        return *reinterpret_cast<double *>(reinterpret_cast<char *>(&own) +
                                           1LL * (item - lane) * slab_bytes);
    };
    __syncwarp();
#pragma unroll 1
    for (int top = line; top - line < Rows; top += 16 * bands) {
        double sums[2 * bands][groups][2] = {};
#pragma unroll 4
        for (int first = 0; first < Terms; first += 4) {
            const bool has_term = Terms % 4 == 0 || first + place < Terms;
            const int k = has_term ? first + place : 0;
            double left[2 * bands], right[groups];
            unrolled<2 * bands>(
                [&](int i) { left[i] = has_term ? a(least(top + 8 * i, Rows - 1), k) : 0; });
            unrolled<groups>([&](int j) { right[j] = has_term ? of_item(x(k), 8 * j + line) : 0; });
            unrolled<bands * groups>([&](int tile) {
                const int i = tile / groups * 2, j = tile % groups;
                multiply_fragments(sums[i][j][0], sums[i][j][1], sums[i + 1][j][0],
                                   sums[i + 1][j][1], left[i], left[i + 1], right[j]);
            });
        }
        unrolled<2 * bands * groups * 2>([&](int index) {
            const int i = index / 2 / groups, j = index / 2 % groups;
            if (top + 8 * i < Rows) {
                of_item(out(top + 8 * i), 8 * j + 2 * place + index % 2) = sums[i][j][index % 2];
            }
        });
    }
    __syncwarp();
}
