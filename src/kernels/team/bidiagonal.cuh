// Least squares for an m x n matrix of full rank, m >= n, through its bidiagonal form A = Q B P^H.
// That gives the singular values and the solution, at a fraction of the cost of singular vectors.
#pragma once
#include "kernels/team/bidiagonalization.cuh"

// Applies I - tau v v^H to the columns of `a` from `start` on, of which there are at most
// Count. v is 1 and then what lies under vectors(k, k). Each column goes to one lane, or to several
// if the team has lanes to spare.
template <int Count, class Team, class Vectors, class A, class T>
SK_INLINE void reflect(Team team, Vectors vectors, A a, int k, int start, T tau)
{
    constexpr int m = Vectors::rows, n = A::columns;
    constexpr int column_lanes = least(Team::lanes, power_of_two_from(Count));
    constexpr int slices = Team::lanes / column_lanes;
    const int slice = team.rank() / column_lanes;
    for_each<n, column_lanes>(team, start, [&](int first) {
        const int j = first + team.rank() % column_lanes;
        const int begin = j < n ? k + 1 + slice : m;
        T sum = j < n && slice == 0 ? a(k, j) : T{};
        for_each<m, slices, 4>(team, begin, [&](int i) {
            sum = multiply_add(conjugate(vectors(i, k)), a(i, j), sum);
        });
        const T weight = negate(multiply(tau, team_sum<column_lanes>(team, sum)));
        if (j < n && slice == 0) {
            a(k, j) = add(a(k, j), weight);
        }
        for_each<m, slices, 4>(
            team, begin, [&](int i) { a(i, j) = multiply_add(vectors(i, k), weight, a(i, j)); });
    });
    team.sync();
}

template <class T, int M, int N>
constexpr int bidiagonal_lanes = lanes_to_hold<T, M * N>;

template <class W, class Taus>
struct Bidiagonal {
    using T = ElementOf<W>;
    using Real = RealOf<T>;
    static constexpr int n = W::columns;

    W w; // B, which is real, between the reflectors of Q and of the conjugate of P
    Taus left_taus, right_taus;
    Scale<Real> scale; // B is that of A times scale.down

    SK_INLINE Real diagonal(int i) const { return real_part(w(i, i)); }
    SK_INLINE Real above(int i) const { return i + 1 < n ? real_part(w(i, i + 1)) : 0; }

    // Overwrites the first n rows of b with x. The others hold the residual, turned by Q^H.
    template <class Team, class B>
    SK_INLINE void solve(Team team, B b) const
    {
        constexpr int sides = B::columns;
        static_assert(is_matrix<B, T, W::rows, sides>);
        for_each<n>(team, 0,
                    [&](int k) { reflect<sides>(team, w, b, k, 0, conjugate(left_taus(k))); });
        share_out<sides>(team, 0, [&](int side) {
            T known = {};
            for_each<n>(team, 0, [&](int turn) {
                const int i = n - 1 - turn;
                const T rest = add(scaled(b(i, side), scale.down), scaled(known, -above(i)));
                known = map_parts(rest, [&](Real part) { return part / diagonal(i); });
                b(i, side) = conjugate(known);
            });
        });
        team.sync();
        const auto reflectors = matrix_of<n - 1, n>([&](int i, int j) { return w(j, i + 1); });
        const auto x = matrix_of<n - 1, sides>([&](int i, int j) -> T & { return b(i + 1, j); });
        for_each<n - 1>(team, 0, [&](int turn) {
            reflect<sides>(team, reflectors, x, n - 2 - turn, 0, right_taus(n - 2 - turn));
        });
        share_out<(is_complex<T> ? n * sides : 0)>(
            team, 0, [&](int i) { b(i / sides, i % sides) = conjugate(b(i / sides, i % sides)); });
        team.sync();
    }
};

// The form of a, kept in w and two vectors.
template <class Team, class A, class W, class Taus>
SK_INLINE Bidiagonal<W, Taus> bidiagonalize(Team team, A a, W w, Taus left_taus, Taus right_taus)
{
    using T = ElementOf<A>;
    constexpr int m = A::rows, n = A::columns;
    static_assert(m >= n && is_matrix<W, T, m, n> && is_matrix<Taus, T, n>);
    static_assert(Team::lanes >= bidiagonal_lanes<T, m, n>,
                  "too few lanes for the bidiagonal form");
    Bidiagonalization<Team, T, m, n> work(a);
    work.run(w, left_taus, right_taus);
    team.sync();
    return {w, left_taus, right_taus, work.scale};
}
