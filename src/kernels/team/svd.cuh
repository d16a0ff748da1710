// The SVD of an m x n matrix A with m >= n.
//
// Jacobi turns A into W = U S. Columns of W may be zero or mere noise, so U is the Q of W's QR, and
// V that of A^H U = V S. Both are then orthogonal whatever the rank is.
#pragma once
#include "kernels/team/householder.cuh"
#include "kernels/team/jacobi.cuh"
#include "kernels/team/product.cuh"

// Writes the singular values, largest first, and the columns of W in the same order, unless `w` has
// none. `scratch` is like `values`. False if it failed.
template <class Team, class A, class Values, class W>
SK_INLINE bool find_singular_values(Team team, A a, Values values, W w, Values scratch)
{
    using T = ElementOf<A>;
    using Real = RealOf<T>;
    constexpr int m = A::rows, n = A::columns;
    static_assert(m >= n && is_matrix<Values, Real, n> && (W::columns == 0 || W::columns >= n) &&
                  W::rows == m);
    ColumnPairs<Team, T, m, n> columns(a);
    const bool has_succeeded = columns.orthogonalize();
    columns.for_each_column([&](int side) {
        const Scale<Real> scale(columns.largest_of(side));
        const Real squares =
            columns.sum_of(side, [&](T x) { return squared(scaled(x, scale.down)); });
        if (columns.labels[side] < n && columns.has_first_row()) {
            scratch(columns.labels[side]) = sqrt(squares) * scale.up;
        }
    });
    columns.for_each_column([&](int side) {
        const int label = least(columns.labels[side], n - 1);
        const int rank = rank_of<true>(team, scratch, label);
        if (columns.labels[side] < n && columns.has_first_row()) {
            values(rank) = scratch(label) / columns.lift * columns.scale.up;
        }
        if constexpr (W::columns > 0) {
            columns.for_each_value(side, [&](T value, int row) { w(row, rank) = value; });
        }
    });
    return has_succeeded;
}

// Overwrites the first n rows of a with A^H U, times `factor`.
template <class Team, class A, class U, class Real>
SK_INLINE void project(Team team, A a, U u, Real factor)
{
    constexpr int m = A::rows, n = A::columns;
    // As its transpose, of which each column needs only the column of a that it replaces.
    matmul(team, corner<m, n>(u).transposed(),
           matrix_of<m, n>([&](int i, int j) { return scaled(conjugate(a(i, j)), factor); }),
           corner<n, n>(a));
    share_out<n>(team, 0, [&](int i) {
        for_each<n>(team, i + 1, [&](int j) { exchange_if(true, a(i, j), a(j, i)); });
    });
    team.sync();
}

// After find_singular_values: turns `w` into as many columns of U as it has, and the first n rows
// of a into V. `scratch` has n elements.
template <class Team, class A, class Values, class W, class Taus>
SK_INLINE void find_singular_vectors(Team team, A a, Values values, W w, Taus scratch)
{
    constexpr int n = A::columns;
    const auto down = Scale<ElementOf<Values>>(values(0)).down;
    const auto v = corner<n, n>(a);
    if constexpr (is_same<const W, decltype(v)>) { // then they share their code, which is long
        for_each<2>(team, 0, [&](int turn) {
            orthonormalize<n>(team, turn == 0 ? w : v, scratch);
            if (turn == 0) {
                project(team, a, w, down);
            }
        });
    } else {
        orthonormalize<n>(team, w, scratch);
        project(team, a, w, down);
        orthonormalize<n>(team, v, scratch);
    }
}
