// LU with partial pivoting, and what it gives: solutions and determinants.
#pragma once
#include "kernels/base/report.h"
#include "kernels/team/block_lu.cuh"
#include "kernels/team/elimination.cuh"
#include "kernels/team/pivot_guard.cuh"
#include "kernels/team/substitution.cuh"

enum class LuFor { determinant, solution, factors };

// The factors overwrite a, with each row where it was: row i is at order(i). Each step calls
// note_pivot(k, chosen, pivot), with the position that the pivot's row had.
template <LuFor Use, class Team, class A, class B, class Order, class Note>
struct Lu {
    using T = ElementOf<A>;
    static constexpr int m = A::rows, p = least(m, A::columns);
    static_assert(Team::lanes >= elimination_lanes<T, m, A::columns>, "too few lanes for LU");
    static constexpr bool wants_factors = Use != LuFor::determinant;
    // A single right-hand side is eliminated as one more column. Then L is not needed, and not
    // kept.
    static constexpr bool carries = B::columns == 1;
    static constexpr int width = carries ? p + 1 : p;

    A a;
    B b;
    Order order;
    Note note_pivot;

    // Of the columns that are eliminated.
    SK_INLINE T &element(int row, int column) const { return column < p ? a(row, column) : b(row); }

    // Returns LAPACK's info. It solves for a carried side too, while the factors are in its
    // registers.
    SK_INLINE int factorize_alone(Team team) const
    {
        ExchangedRows<T, m, width> rows([&](int i, int j) { return element(i, j); });
        auto &values = rows.values;
        unrolled<p>([&](int k) {
            const int chosen = rows.take_step(k);
            note_pivot(k, chosen, values[k][k]);
        });
        const auto upper = matrix_of<p, p>([&](int i, int j) { return values[i][j]; });
        if constexpr (carries) {
            using X = SidesOf<Team, B>;
            X::transform(
                [&](int i, int) { return values[i][p]; },
                [&](X &x) { x.template substitute<Triangle::upper, Diagonal::stored>(upper); }, b);
        } else if constexpr (wants_factors) {
            unrolled<m>([&](int i) {
                order(i) = static_cast<short>(rows.origins[i]);
                unrolled<width>([&](int j) { element(rows.origins[i], j) = values[i][j]; });
            });
        }
        return wants_factors ? first_zero_pivot(team, upper) : 0;
    }

    // Lanes that work together take the columns from First on. A finished row costs as much as any
    // other, so once the rest would fit half of the slots, they are dealt out again.
    template <int First>
    SK_INLINE int factorize_together(Team team) const
    {
        using Remainder = PivotedRows<Team, T, m - First, width - First, Use == LuFor::factors>;
        constexpr int slots = Remainder::slots, end = least(m - slots / 2 * Team::lanes, p);
        const auto origin = [&](int row) { return First == 0 ? row : order(First + row); };
        Remainder rows([&](int row, int j) { return element(origin(row), First + j); });
        int origins[slots];
        unrolled<slots>([&](int slot) { origins[slot] = origin(rows.index_or_first(slot)); });
        team.sync();
        in_stages<end - First, stage_steps<Team, T, p>>([&](int k, int first) {
            const int chosen = rows.choose_pivot(k);
            note_pivot(First + k, First + chosen, rows.pivot);
            const Divisor<T> divisor = pivot_divisor(rows.pivot);
            T factors[slots];
            unrolled<slots>([&](int slot) {
                const T value = rows.values[slot][0];
                // A determinant has no more use for finished rows, so they may be ruined.
                const bool is_finished = wants_factors && rows.positions[slot] <= k;
                factors[slot] = pick(is_finished, T{}, divisor.ratio(value));
                if (wants_factors && rows.exists(slot)) {
                    a(origins[slot], First + k) =
                        pick(is_finished || carries, value, factors[slot]);
                }
            });
            rows.eliminate(factors, width - First - first);
        });
        if constexpr (wants_factors || end < p) {
            unrolled<slots>([&](int slot) {
                if (rows.exists(slot)) {
                    order(First + rows.positions[slot]) = static_cast<short>(origins[slot]);
                    unrolled<width - end>(
                        [&](int j) { element(origins[slot], end + j) = rows.values[slot][j]; });
                }
            });
            team.sync();
        }
        if constexpr (end < p) {
            return factorize_together<end>(team);
        } else {
            return wants_factors ? first_zero_pivot(team, reordered(a, order)) : 0;
        }
    }
};

template <LuFor Use, class Team, class A, class B, class Guard, class Note>
SK_INLINE int factorize(Team team, A a, B b, Guard &guard, Note note_pivot)
{
    guard.template equilibrate<Use == LuFor::factors>(a, b);
    const auto order = guard.order();
    using InWarp = Lu<Use, Team, A, B, decltype(order), Note>;
    if constexpr (Team::is_block) {
        BlockLu<Team, A, decltype(order), Use == LuFor::factors>{a, order}.factorize(note_pivot);
        return Use == LuFor::determinant ? 0 : first_zero_pivot(team, reordered(a, order));
    } else if constexpr (Team::is_alone) {
        return InWarp{a, b, order, note_pivot}.factorize_alone(team);
    } else {
        return InWarp{a, b, order, note_pivot}.template factorize_together<0>(team);
    }
}

// Ruins a, which may hold the guard's residues.
template <class Team, class A, class Guard>
SK_INLINE LongProduct<ElementOf<A>> determinant(Team team, A a, Guard &guard)
{
    using T = ElementOf<A>;
    constexpr int n = A::rows;
    static_assert(is_matrix<A, T, n, n>);
    LongProduct<T> product;
    factorize<LuFor::determinant>(team, a, corner<n, 0>(a), guard, [&](int k, int chosen, T pivot) {
        product.include(chosen == k ? pivot : negate(pivot));
        if (!Team::is_block && team.rank() == 0) { // no factors are kept
            a(0, k) = pivot;
        }
    });
    team.sync();
    const auto size = [&](int k, int) {
        return size_word(a(Team::is_block ? guard.order()(k) : 0, k));
    };
    if (guard.settle(0, matrix_of<n>(size)) != 0) {
        product = {T{}, 0};
    }
    if (guard.has_scaled) {
#pragma unroll 1
        for (int i = 0; i < n; ++i) {
            product.exponent -= guard.shifts()(i);
        }
        team.sync();
    }
    return product;
}

// Overwrites b with the solution, and returns LAPACK's info. Ruins a, as `determinant` does.
template <class Team, class A, class B, class Guard>
SK_INLINE int solve(Team team, A a, B b, Guard &guard)
{
    using T = ElementOf<A>;
    using X = SidesOf<Team, B>;
    constexpr int n = A::rows;
    static_assert(is_matrix<A, T, n, n> && is_matrix<B, T, n, B::columns>);
    // Where no factors are kept, the pivots take the place of the first row.
    constexpr bool keeps_factors = !Team::is_alone || B::columns > 1;
    const auto order = guard.order();
    const int info = factorize<LuFor::solution>(team, a, b, guard, [&](int k, int, T pivot) {
        if (!keeps_factors) {
            a(0, k) = pivot;
        }
    });
    if constexpr (keeps_factors) {
        const auto finish = [&](X &x) {
            if constexpr (B::columns > 1 || Team::is_block) {
                x.template substitute<Triangle::lower, Diagonal::unit>(a, order);
            }
            x.template substitute<Triangle::upper, Diagonal::stored>(a, order);
        };
        X::transform(reordered(b, order), finish, b);
    }
    const auto size = [&](int k, int) { return size_word(a(keeps_factors ? order(k) : 0, k)); };
    return guard.settle(info, matrix_of<n>(size));
}

// LAPACK's getrf, but for leaving row i of the factors at guard.order()(i), and counting
// `exchanges` from 0. Returns its info or SK_LOST_MULTIPLIER, which the guard has yet to settle.
template <class Team, class A, class Exchanges, class Guard>
SK_INLINE int lu_factor(Team team, A a, Exchanges exchanges, Guard &guard)
{
    using T = ElementOf<A>;
    constexpr int m = A::rows, n = A::columns, p = least(m, n);
    static_assert(is_matrix<Exchanges, int, p>);
    int info =
        factorize<LuFor::factors>(team, a, corner<m, 0>(a), guard, [&](int k, int chosen, T) {
            if (team.rank() == 0) {
                exchanges(k) = chosen;
            }
        });
    const auto lu = reordered(a, guard.order());
    if constexpr (n > p) { // the columns of a wide matrix beyond its square
        using X = Sides<Team, T, p, n - p>;
        const auto rest = [&](int row, int column) -> T & { return lu(row, p + column); };
        X::transform(
            rest,
            [&](X &x) { x.template substitute<Triangle::lower, Diagonal::unit>(a, guard.order()); },
            rest);
    }
    if (guard.has_scaled) {
        info = unscale_factors<Team>(lu, m, n, reordered(guard.shifts(), guard.order()))
                   ? SK_LOST_MULTIPLIER
                   : info;
        team.sync();
    }
    return info;
}
