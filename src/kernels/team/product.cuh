// The product of two small matrices, of any element type.
#pragma once
#include "kernels/team/grid.cuh"

// Adds a b to a Grid.
template <class Sums, class A, class B>
SK_INLINE void add_product(Sums &sums, A a, B b)
{
    using Sum = typename Sums::Element;
    using Down = typename Sums::Down;
    using Across = typename Sums::Across;
    static_assert(A::columns == B::rows);
    constexpr int unrolling = sizeof sums.values > 3 * SK_LANE_BYTES / 4 ? 1 : 4;
    for_each<A::columns, 1, unrolling>(typename Sums::Team{}, 0, [&](int k) {
        Sum right[Across::slots];
        unrolled<Across::slots>(
            [&](int j) { right[j] = convert<Sum>(b(k, Across::index_or_first(j))); });
        unrolled<Down::slots>([&](int i) {
            const Sum left = convert<Sum>(a(Down::index_or_first(i), k));
            unrolled<Across::slots>([&](int j) {
                sums.values[i][j] = multiply_add(left, right[j], sums.values[i][j]);
            });
        });
    });
}

// out = a b, all in the registers. So `out` may be a or b.
template <class Team, class A, class B, class Out>
SK_INLINE void matmul(Team team, A a, B b, Out out)
{
    using T = ElementOf<Out>;
    constexpr int m = Out::rows, n = Out::columns, depth = A::columns;
    static_assert(is_matrix<A, T, m, depth> && is_matrix<B, T, depth, n>);
    Grid<Team, Working<T>, m, n> sums = {};
    add_product(sums, a, b);
    team.sync();
    sums.for_each_value([&](Working<T> sum, int i, int j) { out(i, j) = convert<T>(sum); });
    team.sync();
}
