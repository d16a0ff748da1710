// Scaling a matrix's rows by powers of two before its LU. Otherwise a large row gives the pivots
// however small they are beside its other elements, and the multipliers of a small row underflow.
#pragma once
#include "kernels/base/exponents.cuh"
#include "kernels/base/groups.cuh"

constexpr int even_span = 6; // of exponents; lines that are closer cost only a few bits
constexpr int small_column_span = 9;
constexpr int far_exponent = 1 << 14;

// Exponents that are no further apart leave room in the range for an elimination.
template <class Real>
constexpr int safe_span = exponent_bias<Real> * 3 / 4;

// From the size_word of the smallest row and of the largest.
template <class Real>
SK_INLINE bool rows_are_uneven(int smallest, int largest)
{
    return largest - smallest > even_span << exponent_place<Real>;
}

// Rows may look even only because each has an element in some large column. Single precision has
// too few digits to survive the pivots that follow, so there a small column counts as uneven too.
// Two rows cannot hide their scales so, and for many hundreds, scaling would cost more than LU.
template <class Real>
SK_INLINE constexpr bool heeds_columns(int m, bool shows_factors)
{
    return sizeof(Real) == 4 && m > 2 && m <= 512 && !shows_factors;
}

template <class Real>
SK_INLINE bool column_is_small(int column, int largest_row)
{
    return largest_row - column > small_column_span << exponent_place<Real>;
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
// the largest element of each to be near 1. Returns the widest span of exponents in a first line,
// or far_exponent if an element is not finite.
template <class Group, class At, class Exponents, class Scratch>
SK_INLINE int balance(At a, int m, int n, bool rows_first, Exponents rows, Scratch columns)
{
    using Real = RealOf<decltype(negate(a(0, 0)))>;
    int depth = 0;
#pragma unroll 1
    for (int pass = 0; pass < 2; ++pass) {
        const bool of_rows = rows_first == (pass == 0);
        Group::sync();
        deal<Group>(of_rows ? m : n, [&](int line) {
            int low = far_exponent, high = -far_exponent;
#pragma unroll 4
            for (int other = 0; other < (of_rows ? n : m); ++other) {
                const auto x = a(of_rows ? line : other, of_rows ? other : line);
                const int own = exponent_of(x);
                const int taken = pass == 0 ? 0 : of_rows ? columns(other) : rows(other);
                low = is_zero(x) ? low : least(low, own - taken);
                high = is_zero(x) ? high : most(high, own - taken);
            }
            (of_rows ? rows(line) : columns(line)) = high == -far_exponent ? 0 : high;
            const int span = high > exponent_bias<Real> ? far_exponent : high - low;
            depth = pass == 0 ? most(depth, span) : depth;
        });
    }
    Group::sync();
    return static_cast<int>(Group::largest(static_cast<Real>(depth)));
}

// Sinkhorn's iteration on a square matrix, which goes on from balance's exponents until each line
// sums to about 1. If a sparse matrix is scaled on both sides, its largest elements misjudge the
// scales. Along a band the sums settle slowly, so later passes are over-relaxed. A triangular
// matrix has no limit, and may drift until its columns would leave the range.
template <class Group, class At, class Exponents, class Scratch>
SK_INLINE void balance_sums(At a, int n, bool is_wanted, Exponents rows, Scratch columns)
{
    using Real = RealOf<decltype(negate(a(0, 0)))>;
    constexpr int steps = 8; // to a doubling, while it lasts
    constexpr int plain_passes = 8;
    const int most_passes = least(128, most((1 << 27) / n / n, 4));
    const int count = is_wanted ? n : 0;
    const int widest = most(2 * safe_span<Real>, ExponentRange(columns, n).span());
    Group::sync();
    deal<Group>(count, [&](int i) {
        rows(i) *= steps;
        columns(i) *= steps;
    });
    Group::sync();
#pragma unroll 1
    for (int pass = 0; pass < most_passes && Group::must_join(is_wanted); ++pass) {
        const bool of_rows = pass % 2 == 1;
        Real changes = pass == 0;
        deal<Group>(is_wanted ? n : 0, [&](int line) {
            float sum = 0;
#pragma unroll 4
            for (int other = 0; other < n; ++other) {
                const int i = of_rows ? line : other, j = of_rows ? other : line;
                const float logarithm =
                    static_cast<float>(size_word(a(i, j))) / (1 << exponent_place<Real>);
                const int taken = steps * exponent_bias<Real> + rows(i) + columns(j);
                sum += is_zero(a(i, j)) ? 0 : exp2f(logarithm - static_cast<float>(taken) / steps);
            }
            const float excess = sum > 0 ? steps * log2f(sum) : 0;
            (of_rows ? rows(line) : columns(line)) +=
                static_cast<int>(rintf(pass < plain_passes ? excess : 1.5F * excess));
            changes += fabs(excess) > 1;
        });
        Group::sync();
        is_wanted &= ExponentRange(columns, n).span() <= steps * widest;
        is_wanted &= Group::largest(changes) > 0;
        Group::sync();
    }
    deal<Group>(count, [&](int i) {
        rows(i) /= steps;
        columns(i) /= steps;
    });
    Group::sync();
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
template <class Group, class At, class Exponents, class Scratch>
SK_INLINE void find_row_shifts(At a, int m, int n, bool is_wanted, bool shows_factors,
                               Exponents shifts, Scratch columns)
{
    constexpr int safe = safe_span<RealOf<decltype(negate(a(0, 0)))>>;
    const int slack = m + 4;
    int bound_by_columns = 0, column_depth = 0, row_span = 0;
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
            is_wanted &= depth < far_exponent;
        } else if (turn == 1) {
            const int risk = most(depth, column_depth) <= safe ? of_columns.span()
                             : depth > column_depth            ? 2 * slack
                                                               : 0;
            rows_first = bound + risk <= bound_by_columns + slack;
        }
        row_span = of_rows.span();
    }
    const bool goes_on = is_wanted && !shows_factors;
    Group::sync();
    if (Group::must_join(goes_on)) {
        balance_sums<Group>(a, n, goes_on, shifts, columns);
    }
    // Rows are brought under 1, so that a side overflows no sooner than the solution.
    const ExponentRange of_columns(columns, n);
    const int lift = of_columns.span() > safe / 2 ? of_columns.span() / 2 : -1;
    const int centre = rows_first || goes_on ? lift - of_columns.high : 0;
    Group::sync();
    deal<Group>(m, [&](int i) {
        const int whole = is_wanted ? centre - shifts(i) : 0;
        shifts(i) = shows_factors ? whole * most(row_span - safe, 0) / most(row_span, 1) : whole;
    });
    Group::sync();
}

template <class Group, class At, class Exponents>
SK_INLINE void shift_rows(At a, int m, int n, Exponents shifts)
{
    deal<Group>(n, [&](int j) {
#pragma unroll 1
        for (int i = 0; i < m; ++i) {
            a(i, j) = times_power_of_two(a(i, j), shifts(i));
        }
    });
}

// Unscaled, a multiplier may be out of range. It is lost if what it then fails to take from its row
// is more than a few roundings of the row's pivot. Those become NaN; returns whether there are any.
template <class Group, class At, class Exponents>
SK_INLINE bool spoil_lost_multipliers(At lu, int n, Exponents shifts)
{
    using Value = decltype(negate(lu(0, 0)));
    using Real = RealOf<Value>;
    bool has_lost = false;
    deal<Group>(n, [&](int j) {
#pragma unroll 1
        for (int i = j + 1; i < n; ++i) {
            const int shift = shifts(j) - shifts(i);
            const Real size = largest_part(lu(i, j));
            const Real error = fabs(size - ldexp(ldexp(size, shift), -shift)) *
                               fmax(largest_part(lu(j, j)), largest_part(lu(j, i)));
            const Real pivot = fmax(largest_part(lu(i, i)), ldexp(least_normal<Real>, shifts(i)));
            if (error > 8 * epsilon<Real> * pivot) {
                lu(i, j) = not_a_number<Value>();
                has_lost = true;
            }
        }
    });
    Group::sync();
    return Group::largest(Real(has_lost)) > 0;
}

// Turns the factors of the scaled matrix into those of the given one. The shifts are in their
// order. Returns whether they are square, and so for lu_solve, and have lost a multiplier.
template <class Group, class At, class Exponents>
SK_INLINE bool unscale_factors(At lu, int m, int n, Exponents shifts)
{
    const bool has_lost = m == n && spoil_lost_multipliers<Group>(lu, n, shifts);
    deal<Group>(n, [&](int j) {
#pragma unroll 1
        for (int i = 0; i < m; ++i) {
            lu(i, j) = times_power_of_two(lu(i, j), (j < i ? shifts(j) : 0) - shifts(i));
        }
    });
    return has_lost;
}
