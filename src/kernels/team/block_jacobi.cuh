// One-sided Jacobi for a team that is a block. The columns stay in memory, in groups that meet as
// in a tournament. A warp takes two groups into its registers, so warps wait for each other only
// between the rounds.
#pragma once
#include "kernels/team/jacobi.cuh"

// It serves as ColumnPairs does, but outside the sweeps each lane has one whole column.
template <class Team, class W>
struct ColumnGroups {
    using T = ElementOf<W>;
    using Real = RealOf<T>;
    static constexpr int m = W::rows, n = W::columns;
    static_assert(Team::lanes >= n, "too few lanes for Jacobi");
    static constexpr int groups = sk_column_groups(Team::lanes, m, n, sizeof(T));
    static constexpr int width = ceil_div(n, groups);
    using Pairs = ColumnPairs<Lanes<SK_WARP>, T, m, 2 * width>;
    static constexpr Real lift = Pairs::lift;

    W w;
    int labels[1];
    Scale<Real> scale;
    bool is_finite;

    template <class From>
    SK_INLINE ColumnGroups(From a, W room)
        : w(room), labels{Team::rank()}, scale(0), is_finite(false)
    {
        const auto sizes = matrix_of<m, n>([&](int i, int j) { return size_word(a(i, j)); });
        const int largest = reduce(Team{}, sizes, 0, [](int x, int y) { return most(x, y); });
        is_finite = largest < infinite_word<Real>;
        scale = Scale<Real>(from_high_word<Real>(largest));
        assign(Team{}, w, matrix_of<m, n>([&](int i, int j) {
                   return pick(is_finite, scaled(scaled(a(i, j), scale.down), lift), T{});
               }));
    }

    static SK_INLINE bool has_first_row() { return true; }

    template <class Visit>
    static SK_INLINE void for_each_column(Visit visit)
    {
        visit(0);
        Team::sync();
    }

    template <class Visit>
    SK_INLINE void for_each_value(int, Visit visit) const
    {
        for_each<m, 1, 4>(Team{}, labels[0] < n ? 0 : m, [&](int i) { visit(w(i, labels[0]), i); });
    }

    // In runs, so that the roundings of a long sum do not add up.
    template <class Term>
    SK_INLINE Real sum_of(int, Term term) const
    {
        constexpr int run = 16;
        Real sum = 0, part = 0;
        for_each_value(0, [&](T x, int i) {
            part += term(x);
            sum += i % run == run - 1 ? part : 0;
            part = i % run == run - 1 ? 0 : part;
        });
        return sum + part;
    }

    SK_INLINE Real largest_of(int) const
    {
        Real largest = 0;
        for_each_value(0, [&](T x, int) { largest = fmax(largest, largest_part(x)); });
        return largest;
    }

    // `to` starts where w does, so each row is read before it is written.
    template <class To>
    SK_INLINE void move_column(int, To to, int column) const
    {
        constexpr int together = 8;
        for_each<m, together>(Team{}, 0, [&](int first) {
            T moved[together];
            const auto row = [&](int i) { return least(first + i, m - 1); };
            unrolled<together>([&](int i) { moved[i] = w(row(i), least(labels[0], n - 1)); });
            Team::sync();
            if (labels[0] < n) {
                unrolled<together>([&](int i) { to(row(i), column) = moved[i]; });
            }
        });
    }

    SK_INLINE bool orthogonalize() const
    {
        // Blocks start at different warps, so that their idle ones do not all share a scheduler.
        constexpr int warps = Team::lanes / SK_WARP, rounds = groups - 1;
        const int warp = static_cast<int>((threadIdx.x / SK_WARP + blockIdx.x) % warps);
        bool has_changed = true;
#pragma unroll 1
        for (int sweep = 0; sweep < most_sweeps && has_changed; ++sweep) {
            has_changed = false;
            for_each<rounds>(Team{}, 0, [&](int round) {
                for_each<groups / 2, warps>(Team{}, warp, [&](int match) {
                    const int first = match == 0 ? rounds : (round + match) % rounds;
                    has_changed |= meet(first, (round + rounds - match) % rounds, round == 0);
                });
                Team::sync();
            });
            has_changed = Team::votes(has_changed) != 0;
        }
        return !has_changed && is_finite;
    }

private:
    // Runs of rows put the lanes of a warp on different banks.
    static SK_INLINE int row(int i)
    {
        constexpr int run = Pairs::pair_lanes;
        return i < m / SK_WARP * run ? i / run * SK_WARP + Pairs::row(0) * run + i % run
                                     : Pairs::row(i);
    }

    // Rotates each column of one group with each of the other, and perhaps with each of its own.
    // Returns whether any rotation was significant.
    SK_INLINE bool meet(int first, int second, bool within_too) const
    {
        Pairs pairs;
        const auto for_each_held = [&](int side, bool stores) {
            unrolled<Pairs::length>([&](int i) {
                if (i < m / Pairs::slices || row(i) < m) {
                    T &own = pairs.values[side][i], &stored = w(row(i), pairs.labels[side]);
                    (stores ? stored : own) = stores ? own : stored;
                }
            });
        };
        unrolled<2>([&](int side) {
            pairs.labels[side] =
                Pairs::pair() < width ? (side ? second : first) * width + Pairs::pair() : n;
            if (pairs.labels[side] < n) {
                for_each_held(side, false);
            }
        });
        const bool has_changed = within_too ? pairs.sweep(false) : pairs.cross();
        Lanes<SK_WARP>::sync(); // a lane may now hold a column that another has read
        unrolled<2>([&](int side) {
            if (pairs.labels[side] < n) {
                for_each_held(side, true);
            }
        });
        return has_changed;
    }
};

// The columns of a, scaled. A block keeps them in `room`.
template <class Team, class A, class Room>
SK_INLINE auto jacobi_columns(Team, A a, Room room)
{
    if constexpr (Team::is_block) {
        const auto w = corner<A::rows, A::columns>(room);
        return ColumnGroups<Team, decltype(w)>(a, w);
    } else {
        return ColumnPairs<Team, ElementOf<A>, A::rows, A::columns>(a);
    }
}
