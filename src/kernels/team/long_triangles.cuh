// Cholesky's factor and triangular systems of any order, in shared memory, for a team or a block.
#pragma once
#include "kernels/team/substitution.cuh"

// Overwrites the lower triangle with L, a column at a time. Returns LAPACK's info. Each lane finds
// the pivot for itself, from the row that it reads anyway.
template <class Team, class A>
SK_INLINE int cholesky_by_columns(Team team, A a)
{
    using T = ElementOf<A>;
    using Real = RealOf<T>;
    constexpr int n = A::rows, slots = ceil_div(n, Team::lanes);
    int info = 0;
#pragma unroll 1
    for (int k = 0; k < n; ++k) {
        const int first = k + team.rank();
        Real square = real_part(a(k, k));
        T sums[slots] = {};
        // Whole warps with no row left still need the pivot, for their info.
#pragma unroll 4
        for (int j = 0; j < k; ++j) {
            const T above = conjugate(a(k, j));
            square -= squared(above);
            unrolled<slots>([&](int slot) {
                if (first + slot * Team::lanes < n) {
                    sums[slot] = multiply_add(a(first + slot * Team::lanes, j), above, sums[slot]);
                }
            });
        }
        info = info == 0 && !(square > 0) ? k + 1 : info;
        const Real root = sqrt(square), inverse = 1 / root;
        unrolled<slots>([&](int slot) {
            const int i = first + slot * Team::lanes;
            if (i > k && i < n) {
                a(i, k) = scaled(subtract(a(i, k), sums[slot]), inverse);
            }
        });
        team.sync();
        if (team.rank() == 0) {
            a(k, k) = convert<T>(root);
        }
    }
    team.sync();
    return info;
}

// Overwrites b with the solution, and returns LAPACK's info. A row is divided only at the end, so
// that each step needs one barrier.
template <Triangle Part, Diagonal Kind, class Team, class A, class B>
SK_INLINE int substitute_by_columns(Team team, A a, B b)
{
    using T = ElementOf<B>;
    constexpr int n = B::rows, sides = B::columns;
    const auto solved = [&](int i, int j) {
        return Kind == Diagonal::unit ? b(i, j) : Divisor<T>(a(i, i)).quotient(b(i, j));
    };
    int info = 0;
#pragma unroll 1
    for (int step = 0; step < n; ++step) {
        const int k = Part == Triangle::lower ? step : n - 1 - step;
        const int first = Part == Triangle::lower ? k + 1 : 0;
        info =
            Kind == Diagonal::stored && is_zero(a(k, k)) && (info == 0 || k < info) ? k + 1 : info;
        deal<Team>((n - 1 - step) * sides, [&](int index) {
            const int i = first + index / sides, j = index % sides;
            b(i, j) = multiply_add(negate(a(i, k)), solved(k, j), b(i, j));
        });
        team.sync();
    }
    assign(team, b, matrix_of<n, sides>(solved));
    return info;
}
