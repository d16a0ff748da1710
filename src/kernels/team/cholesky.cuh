// Cholesky's factor, from the lower triangle, in the registers of a grid of lanes.
#pragma once
#include "kernels/team/grid.cuh"

// Only the slots that reach the diagonal are used, and so take registers.
template <class T, int N>
constexpr int cholesky_lanes = power_of_two_from(ceil_div(N *N / 2 * sizeof(T), SK_LANE_BYTES));

template <class Team, class A>
struct Cholesky : Grid<Team, ElementOf<A>, A::rows, A::rows> {
    using T = ElementOf<A>;
    using Real = RealOf<T>;
    using Base = Grid<Team, T, A::rows, A::rows>;
    using Down = typename Base::Down;
    using Across = typename Base::Across;
    using Base::stage;
    using Base::values;

    // The columns pass through the first two rows of `scratch` in turn, so that a step needs one
    // barrier. Returns LAPACK's info, given that of the steps so far.
    template <int First = 0, class Scratch>
    SK_INLINE int eliminate(Scratch scratch, int info = 0)
    {
#pragma unroll 1
        for (int k = First; k < least(First + stage, A::rows); ++k) {
            const auto column = scratch.row(k % 2);
            if (Base::warp_has_column(k)) {
                finish_column<First>(column, k);
            }
            Team::sync();
            info = info == 0 && !(real_part(column(k)) > 0) ? k + 1 : info;
            subtract_square<First>(column, k);
        }
        if constexpr (First + stage < A::rows) {
            return eliminate<First + stage>(scratch, info);
        } else {
            return info;
        }
    }

    // Whether the slot has any element that is not above the diagonal.
    static SK_INLINE bool is_used(int i, int j)
    {
        return (i + 1) * Down::width > j * Across::width;
    }

    template <class To>
    SK_INLINE void store(To a) const
    {
        unrolled<Down::slots * Across::slots>([&](int slot) {
            const int i = slot / Across::slots, j = slot % Across::slots;
            const int row = Down::index(i), column = Across::index(j);
            if (Down::exists(i) && Across::exists(j)) {
                a(row, column) = pick(is_used(i, j) && row >= column, values[i][j], T{});
            }
        });
    }

private:
    // The root comes first, so that a matrix of small integers has its exact factor, or its zero.
    template <int First, class Column>
    SK_INLINE void finish_column(Column column, int k)
    {
        constexpr int top = First / Down::width, j = First / Across::width;
        const int owner = k % Across::width * Down::width + k % Down::width;
        const Root<Real> root(
            from_lane<least(Team::lanes, SK_WARP)>(real_part(values[top][j]), owner));
        if (Across::index(j) == k) {
            Down::template from<First>([&](int i) {
                values[i][j] = pick(i == top && Down::index(i) == k, convert<T>(root.value),
                                    scaled(values[i][j], root.inverse));
                if (Down::exists(i)) {
                    column(Down::index(i)) = values[i][j];
                }
            });
        }
    }

    // What is above the diagonal takes part, but never reaches a result.
    template <int First, class Column>
    SK_INLINE void subtract_square(Column column, int k)
    {
        T left[Down::slots];
        Down::template from<First>([&](int i) {
            const bool is_due = i > First / Down::width || Down::index(i) > k;
            left[i] = pick(is_due, negate(column(Down::index_or_last(i))), T{});
        });
        Across::template from<First>([&](int j) {
            const bool is_due = j > First / Across::width || Across::index(j) > k;
            const T above = pick(is_due, conjugate(column(Across::index_or_last(j))), T{});
            Down::template from<First>([&](int i) {
                if (is_used(i, j)) {
                    values[i][j] = multiply_add(left[i], above, values[i][j]);
                }
            });
        });
    }
};

// Writes L. `scratch` has two rows as long as a's. Any of the three may be the same. Returns
// LAPACK's info.
template <class Team, class A, class L, class Scratch>
SK_INLINE int cholesky(Team team, A a, L l, Scratch scratch)
{
    using T = ElementOf<A>;
    static_assert(is_matrix<A, T, A::rows, A::rows> && is_matrix<L, T, A::rows, A::rows>);
    static_assert(Team::lanes >= cholesky_lanes<T, A::rows>, "too few lanes for Cholesky");
    Cholesky<Team, A> lower = {};
    lower.for_each_value([&](T &value, int i, int j) { value = a(i, j); });
    team.sync();
    const int info = lower.eliminate(scratch);
    team.sync();
    lower.store(l);
    team.sync();
    return info;
}

template <class Team, class A>
SK_INLINE int cholesky(Team team, A a)
{
    return cholesky(team, a, a, a);
}
