// One-sided Jacobi: pairs of columns of an M x N matrix are rotated until all are orthogonal. The
// rotations are not accumulated, which halves the work and the registers.
#pragma once
#include "kernels/team/reductions.cuh"

constexpr int most_sweeps = 60;

// Each pair of columns needs a lane.
template <class T, int M, int N>
constexpr int jacobi_lanes = most(power_of_two_from(ceil_div(N, 2)), lanes_to_hold<T, M * N>);

// Each pair of columns is held by the lanes that are a multiple of `pair_lanes` apart, each with a
// slice of the rows. If N is odd, a column of zeros completes the last pair.
template <class Team, class T, int M, int N>
struct ColumnPairs {
    static_assert(!Team::is_block);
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
    static SK_INLINE bool has_first_row() { return row(0) == 0; }

    // Calls visit(side) for the lane's first column, and for its second.
    template <class Visit>
    static SK_INLINE void for_each_column(Visit visit)
    {
        unrolled<2>(visit);
        Team::sync();
    }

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
        : values{}, labels{2 * pair(), 2 * pair() + 1}, scale(0), is_finite(true)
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
        bool is_done = N == 1;
#pragma unroll 1
        for (int turn = 0; turn < most_sweeps && Team::must_join(!is_done); ++turn) {
            is_done = Team::votes(sweep(is_done)) == 0;
        }
        return is_done && is_finite;
    }

private:
    // Returns whether any of the lane's rotations was significant. It takes every pair of columns,
    // in the odd-even ordering: neighbours in a line are rotated and change places. The line is
    // closed to a ring that turns by one column a step, so that every lane keeps its first column
    // and passes on its second. The pair that spans the line's two ends must stay as it is, which
    // in the turning ring is an exchange.
    SK_INLINE bool sweep(bool is_done)
    {
        bool has_changed = false;
#pragma unroll 1
        for (int step = 0; step < (pairs == 1 ? 1 : 2 * pairs); ++step) {
            const bool spans_ends = step == 2 * (pairs - pair()) - 1;
            Rotation r = choose_rotation(!is_done && !spans_ends);
            if (spans_ends) {
                r = {0, convert<T>(1), convert<T>(1), false};
            }
            exchange_if(spans_ends, labels[0], labels[1]);
            has_changed |= advance(r);
        }
        return has_changed;
    }

    // x becomes cosine x + into_x y, and y becomes cosine y + into_y x.
    struct Rotation {
        Real cosine;
        T into_x, into_y;
        bool is_significant; // it may have left other pairs more than a rounding from orthogonal
    };

    SK_INLINE Real square_of(int side) const
    {
        Real sum = 0;
        unrolled<length>([&](int i) { sum = plus_squared(values[side][i], sum); });
        return team_sum<pair_lanes>(Team{}, sum);
    }

    SK_INLINE Rotation choose_rotation(bool is_wanted) const
    {
        constexpr Real eps = epsilon<Real>;
        constexpr Real negligible = lift * lift * eps * eps * eps;
        // Rounding alone leaves about this cosine between two columns.
        const Real tolerance = (1 + sqrt(static_cast<Real>(M)) / 2) * eps;

        const Real x_square = square_of(0), y_square = square_of(1);
        T products[2] = {}; // one sum would wait for each term
        unrolled<length>([&](int i) {
            T &sum = products[length > 8 ? i % 2 : 0];
            sum = multiply_add(conjugate(values[0][i]), values[1][i], sum);
        });
        const T product =
            team_sum<pair_lanes>(Team{}, length > 8 ? add(products[0], products[1]) : products[0]);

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

    template <class Value>
    static SK_INLINE Value from_next(Value x)
    {
        return from_lane<pair_lanes>(x, pair() + 1 < pairs    ? pair() + 1
                                        : pair() + 1 == pairs ? 0
                                                              : pair());
    }

    SK_INLINE bool advance(const Rotation &r)
    {
        unrolled<length>([&](int i) {
            const T x = values[0][i], y = values[1][i];
            values[0][i] = multiply_add(r.into_x, y, scaled(x, r.cosine));
            values[1][i] = from_next(multiply_add(r.into_y, x, scaled(y, r.cosine)));
        });
        labels[1] = from_next(labels[1]);
        return r.is_significant;
    }
};
