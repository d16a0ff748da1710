// Cholesky's factor and triangular systems of any order, in shared memory, for a team or a block.
#pragma once
#include "kernels/team/cholesky.cuh"
#include "kernels/team/substitution.cuh"

// Overwrites the lower triangle with L, a few columns at a time. Returns LAPACK's info. Each lane
// has some rows, and factorizes the block on the diagonal for itself.
template <class Team, class A>
SK_INLINE int cholesky_by_columns(Team team, A a)
{
    using T = ElementOf<A>;
    constexpr int n = A::rows, slots = ceil_div(n, Team::lanes), width = 4;
    int info = 0;
#pragma unroll 1
    for (int k = 0; k < n; k += width) {
        const auto line = [&](int c) { return n % width == 0 ? k + c : least(k + c, n - 1); };
        T rows[slots][width] = {};
        unrolled<slots>([&](int slot) {
            const int i = k + team.rank() + slot * Team::lanes;
            if (i >= n) {
                return;
            }
            unrolled<width>([&](int c) { rows[slot][c] = a(i, line(c)); });
#pragma unroll 4
            for (int j = 0; j < k; ++j) {
                const T left = negate(a(i, j));
                unrolled<width>([&](int c) {
                    rows[slot][c] = multiply_add(left, conjugate(a(line(c), j)), rows[slot][c]);
                });
            }
            unrolled<width>([&](int c) {
                if (i < k + width && k + c <= i) {
                    a(i, k + c) = rows[slot][c];
                }
            });
        });
        team.sync();

        T own[width * width];
        const Matrix<T, width, width> block = {own};
        assign(Lanes<1>{}, block, matrix_of<width, width>([&](int r, int c) {
                   return k + r < n && c <= r ? a(k + r, k + c) : convert<T>(r == c);
               }));
        team.sync();
        const int failed = cholesky(Lanes<1>{}, block);
        info = info == 0 && failed != 0 ? k + failed : info;
        unrolled<slots>([&](int slot) {
            const int i = k + team.rank() + slot * Team::lanes;
            if (i >= n) {
                return;
            }
            unrolled<width>([&](int c) {
                T &x = rows[slot][c];
                unrolled<width>([&](int j) {
                    x = j < c ? multiply_add(negate(rows[slot][j]), conjugate(block(c, j)), x) : x;
                });
                x = pick(i == k + c, block(c, c), scaled(x, reciprocal(real_part(block(c, c)))));
                if (k + c <= i) {
                    a(i, k + c) = x;
                }
            });
        });
        team.sync();
    }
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
