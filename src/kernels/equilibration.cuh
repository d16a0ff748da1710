// Scaling a matrix's rows by powers of two before its LU. Otherwise a large row gives the pivots
// however small they are beside its other elements, and the multipliers of a small row underflow.
#pragma once
#include "exponents.cuh"
#include "groups.cuh"

// From the size_word of the smallest row and of the largest. Closer rows cost only a few bits.
template <class Real>
SK_INLINE bool rows_are_uneven(int smallest, int largest)
{
    return largest - smallest > 6 << exponent_place<Real>;
}

struct ExponentRange {
    int low, high, sum;

    template <class Exponents>
    SK_INLINE ExponentRange(Exponents exponents, int count) : low(exponents(0)), high(low), sum(0)
    {
#pragma unroll 1
        for (int i = 0; i < count; ++i) {
            low = least(low, exponents(i));
            high = most(high, exponents(i));
            sum += exponents(i);
        }
    }
    SK_INLINE int span() const
    {
        return high - low;
    }
};

// The exponents by which to divide first the rows and then the columns, or the other way round, for
// the largest element of each to be near 1. Returns the widest span of exponents in a first line.
template <class Group, class Matrix, class Exponents>
SK_INLINE int balance(Matrix a, int m, int n, bool rows_first, Exponents rows, Exponents columns)
{
    using Real = RealOf<decltype(negate(a(0, 0)))>;
    constexpr int far = 1 << 14;
    int depth = 0;
#pragma unroll 1
    for (int pass = 0; pass < 2; ++pass) {
        const bool of_rows = rows_first == (pass == 0);
        Group::sync();
        deal<Group>(of_rows ? m : n, [&](int line) {
            int low = far, high = -far;
#pragma unroll 4
            for (int other = 0; other < (of_rows ? n : m); ++other) {
                const auto x = a(of_rows ? line : other, of_rows ? other : line);
                const int word = size_word(x);
                const int own = word < infinite_word<Real> ? exponent_of_word<Real>(word) : 0;
                const int taken = pass == 0 ? 0 : of_rows ? columns(other) : rows(other);
                low = is_zero(x) ? low : least(low, own - taken);
                high = is_zero(x) ? high : most(high, own - taken);
            }
            (of_rows ? rows(line) : columns(line)) = high == -far ? 0 : high;
            depth = pass == 0 ? most(depth, high - low) : depth;
        });
    }
    Group::sync();
    return static_cast<int>(Group::largest(static_cast<Real>(depth)));
}

// The powers of two by which to multiply the rows. `columns` is scratch.
//
// Rows also look uneven if they have zeros in a large column, and evening those out would spoil the
// pivots. So both orders of balancing are tried. Each bounds the determinant, and the tighter bound
// has found the true scales. In a near tie the rows come first, unless the columns then need
// scaling too, which means that an element that is small in its row would become a pivot. But near
// the ends of the range, a tie goes to the order in which less can underflow.
//
// Factors that are shown should have LAPACK's pivots. They are scaled only as far as the range
// needs.
template <class Group, class Matrix, class Exponents>
SK_INLINE void find_row_shifts(Matrix a, int m, int n, bool is_wanted, bool shows_factors,
                               Exponents shifts, Exponents columns)
{
    constexpr int safe_span = exponent_bias<RealOf<decltype(negate(a(0, 0)))>> * 3 / 4;
    const int slack = m + 4;
    int bound_by_columns = 0, column_depth = 0, centre = 0, span = 0;
    bool rows_first = false;
#pragma unroll 1
    for (int turn = 0; turn < 2 || (turn == 2 && Group::must_join(is_wanted && !rows_first));
         ++turn) {
        const int depth = balance<Group>(a, m, n, turn == 1 || rows_first, shifts, columns);
        const ExponentRange of_rows(shifts, m), of_columns(columns, n);
        const int bound = of_rows.sum + of_columns.sum;
        if (turn == 0) {
            bound_by_columns = bound;
            column_depth = depth;
        } else if (turn == 1) {
            const int risk = most(depth, column_depth) <= safe_span ? of_columns.span()
                             : depth > column_depth                 ? 2 * slack
                                                                    : 0;
            rows_first = bound + risk <= bound_by_columns + slack;
        }
        centre = rows_first && of_columns.span() > safe_span / 2 ? of_columns.span() / 2 : 0;
        span = of_rows.span();
    }
    Group::sync();
    deal<Group>(m, [&](int i) {
        const int whole = is_wanted ? centre - shifts(i) : 0;
        shifts(i) = shows_factors ? whole * most(span - safe_span, 0) / most(span, 1) : whole;
    });
    Group::sync();
}

template <class Group, class Matrix, class Exponents>
SK_INLINE void shift_rows(Matrix a, int m, int n, Exponents shifts)
{
    deal<Group>(n, [&](int j) {
#pragma unroll 1
        for (int i = 0; i < m; ++i) {
            a(i, j) = times_power_of_two(a(i, j), shifts(i));
        }
    });
}

// Turns the factors of the scaled matrix into those of the given one. The shifts are in their
// order.
template <class Group, class Matrix, class Exponents>
SK_INLINE void unscale_factors(Matrix lu, int m, int n, Exponents shifts)
{
    deal<Group>(n, [&](int j) {
#pragma unroll 1
        for (int i = 0; i < m; ++i) {
            lu(i, j) = times_power_of_two(lu(i, j), (j < i ? shifts(j) : 0) - shifts(i));
        }
    });
}
