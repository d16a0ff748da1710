// Keeps a small elimination right on matrices that are badly scaled or exactly singular. Others pay
// only for a look at each row, column and pivot.
#pragma once
#include "dependence.cuh"
#include "equilibration.cuh"
#include "stacks.cuh"

__shared__ Stack<short, O::m> row_shifts;
__shared__ Stack<short, O::n> column_exponents;

class PivotGuard
{
    static constexpr int m = O::m, n = O::n;
    bool has_doubt = false;

    // The size_word of the largest element in row i.
    template <int Length, class Matrix>
    static SK_INLINE int measure_row(Matrix a, int i)
    {
        int size = 0;
        for_each<Length, 1, 16>(0, [&](int j) { size = most(size, size_word(a(i, j))); });
        return size;
    }

public:
    bool has_scaled = false; // some matrix of the warp; row_shifts mean nothing otherwise

    // Scales the rows of a and of its O::k sides, if they are uneven.
    template <class Matrix, class Sides>
    SK_INLINE PivotGuard(const Block &block, Matrix a, Sides b)
    {
        int smallest = infinite_word<Real>, largest = 0;
        share_out<m>(0, [&](int i) {
            const int size = measure_row<n>(a, i);
            smallest = least(smallest, size);
            largest = most(largest, size);
        });
        smallest = across_team<1>(smallest, [](int x, int y) { return least(x, y); });
        largest = across_team<1>(largest, [](int x, int y) { return most(x, y); });
        const bool is_uneven = block.has_matrix() && rows_are_uneven<Real>(smallest, largest);
        const auto shifts = row_shifts[team()], exponents = column_exponents[team()];
        has_scaled = Team::must_join(is_uneven);
        if (has_scaled) {
            find_row_shifts<Team>(a, m, n, is_uneven, O::routine == SK_LU_FACTOR, shifts,
                                  exponents);
            shift_rows<Team>(a, m, n, shifts);
            shift_rows<Team>(b, m, O::k, shifts);
            sync_team();
        }
        share_out<least(m, n)>(0, [&](int j) {
            exponents(j) =
                static_cast<short>(exponent_of_word<Real>(measure_row<m>(a.transposed(), j)));
        });
        __syncwarp(); // even for a lane alone, which would keep all that it has read in registers
    }

    SK_INLINE void note_pivot(int k, T pivot)
    {
        has_doubt |= is_doubtful(pivot, column_exponents[team()](k));
    }

    // LAPACK's info, given that of the elimination. The team's matrix in `scratch` may be lost.
    SK_INLINE int settle(const Block &block, int info, Stack<T, m, n> &scratch) const
    {
        const bool is_open = has_doubt && info == 0 && block.has_matrix();
        const int dependent = first_dependent_column<Team>(
            [&](int i, int j) { return block.original(i, j); }, m, least(m, n), is_open,
            reinterpret_cast<unsigned *>(scratch[team()].first));
        return is_open ? dependent : info;
    }
};
