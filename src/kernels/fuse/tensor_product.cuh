// A real product on the tensor cores, in double precision, for a team of at least a warp.
#pragma once
#include "kernels/fuse/item.cuh"

// A warp's part of the result: so many bands of 16 rows, by so many groups of 8 columns.
struct WarpTile {
    int bands, groups;
};

__device__ constexpr WarpTile choose_warp_tile(int rows, int columns)
{
    WarpTile best = {};
    int least_loads = 1 << 30;
    for (int bands = 1; bands <= 2; ++bands) {
        for (int groups = 1; groups <= 4; ++groups) {
            const int tiles = ceil_div(rows, 16 * bands) * ceil_div(columns, 8 * groups);
            const int loads = ceil_div(tiles, ceil_div(team_lanes, SK_WARP)) *
                              (2 * bands + groups + bands * groups);
            best = loads < least_loads ? WarpTile{bands, groups} : best;
            least_loads = least(loads, least_loads);
        }
    }
    return best;
}

// Calls store(i, j, sum) once for each element of a b.
template <int Rows, int Columns, int Terms, class A, class B, class Store>
SK_INLINE void multiply_on_tensor_cores(const Item &item, A a, B b, Store store)
{
    constexpr int bands = choose_warp_tile(Rows, Columns).bands;
    constexpr int groups = choose_warp_tile(Rows, Columns).groups;
    constexpr int across = ceil_div(Columns, 8 * groups), whole = Terms / 16 * 16;
    const int line = item.lane % SK_WARP / 4, place = item.lane % 4;
#pragma unroll 1
    for (int tile = item.lane / SK_WARP; tile < ceil_div(Rows, 16 * bands) * across;
         tile += item.lanes / SK_WARP) {
        const int top = tile / across * 16 * bands + line, left = tile % across * 8 * groups;
        const auto row = [&](int i) {
            return Rows % (16 * bands) == 0 ? top + 8 * i : least(top + 8 * i, Rows - 1);
        };
        const auto column = [&](int j) {
            return Columns % (8 * groups) == 0 ? left + 8 * j + line
                                               : least(left + 8 * j + line, Columns - 1);
        };
        double sums[2 * bands][groups][2] = {};
        const auto take_term = [&](int k, bool exists) SK_ALWAYS_INLINE {
            double of_a[2 * bands], of_b[groups];
            unrolled<2 * bands>([&](int i) { of_a[i] = exists ? a(row(i), k) : 0; });
            unrolled<groups>([&](int j) { of_b[j] = exists ? b(k, column(j)) : 0; });
            unrolled<bands * groups>([&](int index) {
                const int i = index / groups * 2, j = index % groups;
                multiply_fragments(sums[i][j][0], sums[i][j][1], sums[i + 1][j][0],
                                   sums[i + 1][j][1], of_a[i], of_a[i + 1], of_b[j]);
            });
        };
        // Terms that are four apart lie on different banks, in rows of any odd pitch.
#pragma unroll 1
        for (int first = 0; first < whole; first += 16) {
            unrolled<4>([&](int step) { take_term(first + 4 * place + step, true); });
        }
        unrolled<ceil_div(Terms - whole, 4)>([&](int step) {
            const int k = whole + 4 * step + place;
            take_term(k, whole + 4 * step + 3 < Terms || k < Terms);
        });
        unrolled<2 * bands * groups * 2>([&](int index) {
            const int i = index / 2 / groups, j = index / 2 % groups;
            const int own_row = top + 8 * i, own_column = left + 8 * j + 2 * place + index % 2;
            if ((Rows % (16 * bands) == 0 || own_row < Rows) &&
                (Columns % (8 * groups) == 0 || own_column < Columns)) {
                store(own_row, own_column, sums[i][j][index % 2]);
            }
        });
    }
}
