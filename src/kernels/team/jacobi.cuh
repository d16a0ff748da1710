// One-sided Jacobi: pairs of columns of an M x N matrix are rotated until all are orthogonal. The
// rotations are not accumulated, which halves the work and the registers.
#pragma once
#include "kernels/team/matrix.cuh"

// Each pair of columns needs a lane.
template <class T, int M, int N>
constexpr int jacobi_lanes = most(power_of_two_from(ceil_div(N, 2)), lanes_to_hold<T, M * N>);

// The place of values(index) when the values are sorted. Equal ones keep their order.
template <bool Descending, class Team, class Values>
SK_INLINE int rank_of(Team team, Values values, int index)
{
    const auto mine = values(index);
    int rank = 0;
    for_each<Values::rows, 1, 8>(team, 0, [&](int i) {
        const auto other = values(i);
        rank += (Descending ? other > mine : other < mine) || (other == mine && i < index);
    });
    return rank;
}

// Each pair of columns is held by the lanes that are a multiple of `pair_lanes` apart, each with a
// slice of the rows. If N is odd, a column of zeros completes the last pair.
template <class Team, class T, int M, int N>
struct ColumnPairs {
    static_assert(Team::lanes >= jacobi_lanes<T, M, N>, "too few lanes for Jacobi");
    using Real = RealOf<T>;
    static constexpr int pairs = ceil_div(N, 2);
    static constexpr int pair_lanes = power_of_two_from(pairs);
    static constexpr int slices = Team::lanes / pair_lanes;
    static constexpr int length = ceil_div(M, slices);

    // The largest element is brought near this. Fourth powers then stay in the range of a float,
    // from the longest column down to those that are too short to matter.
    static constexpr Real lift = 0x1p20;

    T values[2][length];
    int labels[2];     // which columns of the matrix they were; N or more for none
    Scale<Real> scale; // the values are the matrix's, times scale.down * lift
    bool is_finite;    // if not, the values are zeros

    static SK_INLINE int pair() { return Team::rank() % pair_lanes; }
    static SK_INLINE int row(int i) { return i * slices + Team::rank() / pair_lanes; }

    // Calls visit(value, row) for what the lane holds of the first or second column.
    template <class Visit>
    SK_INLINE void for_each_value(int side, Visit visit)
    {
        unrolled<length>([&](int i) {
            if (labels[side] < N && (M % slices == 0 || row(i) < M)) {
                visit(values[side][i], row(i));
            }
        });
    }

    template <class Term>
    SK_INLINE Real sum_of(int side, Term term) const
    {
        Real sum = 0;
        unrolled<length>([&](int i) { sum += term(values[side][i]); });
        return team_sum<pair_lanes>(Team{}, sum);
    }

    SK_INLINE Real largest_of(int side) const
    {
        Real largest = 0;
        unrolled<length>([&](int i) { largest = fmax(largest, largest_part(values[side][i])); });
        return team_max<pair_lanes>(Team{}, largest);
    }

    template <class From>
    SK_INLINE explicit ColumnPairs(From a)
        : values{}, labels{2 * pair(), 2 * pair() + 1}, scale(0), is_finite(false)
    {
        Real poison = 0; // stays 0 unless a value is infinite or NaN
        unrolled<2>([&](int side) {
            for_each_value(side, [&](T &value, int row) {
                value = a(row, labels[side]);
                poison += real_part(value) * 0 + imaginary_part(value) * 0;
            });
        });
        is_finite = Team::votes(poison != 0) == 0;
        scale = Scale<Real>(team_max(Team{}, fmax(largest_of(0), largest_of(1))));
        unrolled<2 * length>([&](int i) {
            T &value = values[i / length][i % length];
            value = is_finite ? scaled(scaled(value, scale.down), lift) : T{};
        });
    }

    // False if the matrix is not finite or the sweeps ran out. A team that is done only exchanges
    // columns while the rest of its warp goes on, so its result does not depend on them.
    SK_INLINE bool orthogonalize()
    {
        constexpr int most_sweeps = 60;
        bool is_done = N == 1;
#pragma unroll 1
        for (int sweep = 0; sweep < most_sweeps && __any_sync(whole_warp, !is_done); ++sweep) {
            bool has_changed = false;
#pragma unroll 1
            for (int step = 0; step < (pairs == 1 ? 1 : 2 * pairs); ++step) {
                has_changed |= advance(is_done, step == 2 * (pairs - pair()) - 1);
            }
            is_done = Team::votes(has_changed) == 0;
        }
        return is_done && is_finite;
    }

private:
    // x becomes cosine x + into_x y, and y becomes cosine y + into_y x.
    struct Rotation {
        Real cosine;
        T into_x, into_y;
        bool is_significant; // it may have left other pairs more than a rounding from orthogonal
    };

    SK_INLINE Rotation choose_rotation(bool is_wanted) const
    {
        constexpr Real eps = epsilon<Real>;
        constexpr Real negligible = lift * lift * eps * eps * eps;
        // Rounding alone leaves about this cosine between two columns.
        const Real tolerance = (1 + sqrt(static_cast<Real>(M)) / 2) * eps;

        T product = {};
        Real x_square = 0, y_square = 0;
        unrolled<length>([&](int i) {
            product = multiply_add(conjugate(values[0][i]), values[1][i], product);
            x_square = plus_squared(values[0][i], x_square);
            y_square = plus_squared(values[1][i], y_square);
        });
        product = team_sum<pair_lanes>(Team{}, product);
        x_square = team_sum<pair_lanes>(Team{}, x_square);
        y_square = team_sum<pair_lanes>(Team{}, y_square);

        const Real overlap = squared(product), both = x_square * y_square;
        if (!is_wanted || fmin(x_square, y_square) < negligible ||
            overlap <= tolerance * tolerance * both) {
            return {1, T{}, T{}, false};
        }
        const Real half_gap = (y_square - x_square) / 2;
        const Real radius_square = half_gap * half_gap + overlap;
        const Real adjacent = fabs(half_gap) + radius_square * quick_inverse_root(radius_square);
        const Real inverse = inverse_root(adjacent * adjacent + overlap);
        const T sine = scaled(product, copysign(inverse, half_gap));
        const bool is_significant = overlap > eps / N * both || squared(sine) > eps / N;
        return {adjacent * inverse, negate(conjugate(sine)), sine, is_significant};
    }

    // One step of the odd-even ordering, in which neighbours in a line are rotated and change
    // places. The line is closed to a ring that turns by one column a step, so that every lane
    // keeps its first column and passes on its second. The pair that spans the line's two ends must
    // stay as it is, which in the turning ring is an exchange.
    SK_INLINE bool advance(bool is_done, bool spans_ends)
    {
        Rotation r = choose_rotation(!is_done && !spans_ends);
        if (spans_ends) {
            r = {0, convert<T>(1), convert<T>(1), false};
        }
        const int next = pair() + 1 < pairs ? pair() + 1 : pair() + 1 == pairs ? 0 : pair();
        unrolled<length>([&](int i) {
            const T x = values[0][i], y = values[1][i];
            values[0][i] = multiply_add(r.into_x, y, scaled(x, r.cosine));
            values[1][i] =
                from_lane<pair_lanes>(multiply_add(r.into_y, x, scaled(y, r.cosine)), next);
        });
        const int passed = spans_ends ? labels[0] : labels[1];
        labels[0] = spans_ends ? labels[1] : labels[0];
        labels[1] = from_lane<pair_lanes>(passed, next);
        return r.is_significant;
    }
};
