// One number from a matrix.
#pragma once
#include "kernels/team/matrix.cuh"

// Every lane gets the same bits. For a sum of squares or a trace, make `a` with matrix_of.
template <class Team, class A, class Combine>
SK_INLINE ElementOf<A> reduce(Team team, A a, ElementOf<A> identity, Combine combine)
{
    constexpr int n = A::columns;
    ElementOf<A> x = identity;
    share_out<A::rows * n>(team, 0, [&](int i) { x = combine(x, a(i / n, i % n)); });
    return across_team(team, x, combine);
}

// The first index under End that fails, counted from 1 as in LAPACK's info; or 0.
template <int End, class Team, class Fails>
SK_INLINE int first_failure(Team team, Fails fails)
{
    const auto places = matrix_of<End>([&](int i, int) { return fails(i) ? i : End; });
    const int first = reduce(team, places, End, [](int x, int y) { return least(x, y); });
    return first == End ? 0 : first + 1;
}

template <class Team, class A>
SK_INLINE int first_zero_pivot(Team team, A a)
{
    return first_failure<least(A::rows, A::columns)>(team, [&](int i) { return is_zero(a(i, i)); });
}

// The place of values(index) when the values are sorted. Equal ones keep their order.
template <bool Descending, class Team, class Values>
SK_INLINE int rank_of(Team team, Values values, int index)
{
    const auto mine = values(index);
    int rank = 0;
    for_each<Values::rows, 1, 8>(team, 0, [&](int i) {
        const auto other = values(i);
        rank += (Descending ? other > mine : other < mine) || (other == mine && i < index);
    });
    return rank;
}
