// Eigenvalues and eigenvectors of a Hermitian matrix, from its lower triangle.
//
// A shift makes the matrix positive definite and well conditioned. Its columns, once Jacobi has
// made them orthogonal, are then the eigenvectors but for their lengths. The eigenvalues are
// Rayleigh quotients of the matrix as it was given, so they are exact for a diagonal one.
// Others are resolved to a rounding of the largest.
#pragma once
#include "kernels/team/jacobi.cuh"
#include "kernels/team/product.cuh"

template <class T, class Team, class Columns>
SK_INLINE void shift_spectrum(Team team, Columns &columns)
{
    RealOf<T> norm = 0;
    columns.for_each_column([&](int side) {
        norm = fmax(norm, columns.sum_of(side, [](T x) { return sum_of_parts(x); }));
    });
    norm = team_max(team, norm);
    const T shift = convert<T>(norm == 0 ? 1 : norm + norm / 2);
    columns.for_each_column([&](int side) {
        columns.for_each_value(side, [&](T &value, int row) {
            value = pick(row == columns.labels[side], add(value, shift), value);
        });
    });
}

// Writes each column with the given length, a power of two.
template <class Columns, class V, class Real>
SK_INLINE void publish_vectors(Columns &columns, V v, Real length)
{
    using T = ElementOf<V>;
    columns.for_each_column([&](int side) {
        const Divisor<Real> norm(sqrt(columns.sum_of(side, [](T x) { return squared(x); })) /
                                 length);
        columns.for_each_value(side, [&](T value, int row) {
            v(row, columns.labels[side]) =
                map_parts(value, [&](Real part) { return norm.ratio(part); });
        });
    });
}

// Writes v^H a v for each column, times the square of `factor`.
template <class Team, class A, class V, class Values, class Real>
SK_INLINE void find_quadratic_forms(Team, A a, V v, Values values, Real factor)
{
    using Images = Grid<Team, ElementOf<A>, A::rows, A::rows>;
    using Down = typename Images::Down;
    using Across = typename Images::Across;
    Images images = {};
    add_product(images, adjoint(a), v); // which is a, read along its rows
    unrolled<Across::slots>([&](int j) {
        const int column = Across::index_or_first(j);
        Real sum = 0;
        unrolled<Down::slots>([&](int i) {
            const auto own = conjugate(v(Down::index_or_first(i), column));
            sum += Down::exists(i) ? real_part(multiply(own, images.values[i][j])) : 0;
        });
        sum = Down::sum(sum);
        if (Down::place() == 0 && Across::exists(j)) {
            values(column) = sum * factor * factor;
        }
    });
}

// In no order. The vectors have the length 1 / inverse_length.
template <class Values, class Vectors>
struct Eigenpairs {
    Values values;
    Vectors vectors;
    ElementOf<Values> inverse_length;
    bool has_failed;

    // Writes the values in ascending order, and the unit vectors unless `to_vectors` has no
    // columns.
    template <class Team, class ToValues, class ToVectors>
    SK_INLINE void sort(Team team, ToValues to_values, ToVectors to_vectors) const
    {
        constexpr int n = Values::rows, length = ToVectors::columns > 0 ? n : 0;
        share_out<n>(team, 0, [&](int j) {
            const int rank = has_failed ? j : rank_of<false>(team, values, j); // NaN has none
            to_values(rank) = values(j);
            for_each<length, 1, 4>(team, 0, [&](int i) {
                to_vectors(i, rank) = scaled(vectors(i, j), inverse_length);
            });
        });
        team.sync();
    }
};

// Fills in the upper triangle of a. The pairs are kept in `values` and `vectors`.
template <class Team, class A, class Values, class Vectors>
SK_INLINE Eigenpairs<Values, Vectors> find_eigenpairs(Team team, A a, Values values,
                                                      Vectors vectors)
{
    using T = ElementOf<A>;
    using Real = RealOf<T>;
    constexpr int n = A::rows;
    static_assert(is_matrix<A, T, n, n> && is_matrix<Values, Real, n> &&
                  is_matrix<Vectors, T, n, n>);
    mirror(team, a);
    ColumnPairs<Team, T, n, n> columns(a);
    shift_spectrum<T>(team, columns);
    const bool has_failed = !columns.orthogonalize();

    // Short vectors keep the sums of a huge matrix in range, and long ones those of a tiny matrix.
    const Real length = columns.scale.exponent > 0 ? 1.0F / 256 : 256, inverse = 1 / length;
    publish_vectors(columns, vectors, length);
    find_quadratic_forms(team, a, vectors, values, inverse);
    team.sync();
    return {values, vectors, inverse, has_failed};
}
