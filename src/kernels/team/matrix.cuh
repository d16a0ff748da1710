// A matrix is a small value with a type `Element`, constants `rows` and `columns`, and a call
// (row, column) that gives an element. It owns nothing. A vector has one column.
#pragma once
#include "kernels/base/exponents.cuh"
#include "kernels/team/padding.h"
#include "kernels/team/team.cuh"

template <class A>
using ElementOf = typename A::Element;

template <class A, class T, int Rows, int Columns = 1>
constexpr bool is_matrix = is_same<ElementOf<A>, T> && (A::rows == Rows) && (A::columns == Columns);

template <class A, class T, int Length>
constexpr bool is_scratch = is_same<ElementOf<A>, T> && (A::rows >= Length);

// In shared memory; or, for a lane that is alone, in an array of its own.
template <class T, int Rows, int Columns, int RowStep = Columns, int ColumnStep = 1>
struct Matrix {
    using Element = T;
    static constexpr int rows = Rows, columns = Columns;
    T *first;

    SK_INLINE T &operator()(int row, int column = 0) const
    {
        return first[row * RowStep + column * ColumnStep];
    }
    SK_INLINE Matrix<T, Columns, 1, ColumnStep> row(int i) const { return {first + i * RowStep}; }
    SK_INLINE Matrix<T, Columns, Rows, ColumnStep, RowStep> transposed() const { return {first}; }
};

// The top left one.
template <int Rows, int Columns, class T, int M, int N, int RowStep, int ColumnStep>
SK_INLINE auto corner(Matrix<T, M, N, RowStep, ColumnStep> a)
{
    static_assert(Rows <= M && Columns <= N);
    return Matrix<T, Rows, Columns, RowStep, ColumnStep>{a.first};
}

template <class T, int Rows, int Columns, class At>
struct Formula {
    using Element = T;
    static constexpr int rows = Rows, columns = Columns;
    At at;

    SK_INLINE decltype(auto) operator()(int row, int column = 0) const { return at(row, column); }
};

// The matrix of at(row, column). It can be written if that is a reference.
template <int Rows, int Columns = 1, class At>
SK_INLINE auto matrix_of(At at)
{
    return Formula<decltype(negate(at(0, 0))), Rows, Columns, At>{at};
}

template <class A>
SK_INLINE auto adjoint(A a)
{
    return matrix_of<A::columns, A::rows>([=](int i, int j) { return conjugate(a(j, i)); });
}

// What the lower triangle and the real diagonal of a say.
template <class A>
SK_INLINE auto hermitian_of(A a)
{
    return matrix_of<A::rows, A::rows>([=](int i, int j) {
        const ElementOf<A> x = a(most(i, j), least(i, j));
        return pick(i == j, convert<ElementOf<A>>(real_part(x)), pick(i > j, x, conjugate(x)));
    });
}

template <class T, class A>
SK_INLINE auto converted(A a)
{
    return matrix_of<A::rows, A::columns>([=](int i, int j) { return convert<T>(a(i, j)); });
}

// Row i is row order(i) of a.
template <class A, class Order>
SK_INLINE auto reordered(A a, Order order)
{
    using T = ElementOf<A>;
    return matrix_of<A::rows, A::columns>([=](int i, int j) -> T & { return a(order(i), j); });
}

// A matrix for each of a block's teams, for a kernel to declare __shared__.
template <class Owner, int Teams, class T, int Rows, int Columns = 1,
          int Pitch = SK_SMALL_PITCH(Columns, Owner::lanes)>
struct TeamMatrices {
    using Team = Owner;
    using Element = T;
    static constexpr int rows = Rows, columns = Columns, pitch = Pitch;
    static constexpr int spacing = SK_SPACING_OF(Rows, Pitch, Team::lanes);
    static constexpr bool is_shared = true;
    alignas(SK_CHUNK_BYTES) T values[Teams * spacing];

    SK_INLINE Matrix<T, Rows, Columns, pitch> operator[](int i) { return {values + i * spacing}; }
    SK_INLINE auto operator[](Team team) { return (*this)[team.index()]; }
};

// An element of `from` may depend on no other element of `to` than its own.
template <class Team, class To, class From>
SK_INLINE void assign(Team team, To to, From from)
{
    constexpr int n = To::columns;
    static_assert(is_matrix<From, ElementOf<To>, To::rows, n>);
    share_out<To::rows * n>(team, 0, [&](int i) { to(i / n, i % n) = from(i / n, i % n); });
    team.sync();
}

// The same for a block, with several of a lane's reads from global memory on their way at once.
template <class Team, class To, class From>
SK_INLINE void assign_ahead(Team team, To to, From from)
{
    constexpr unsigned n = To::columns, size = To::rows * n;
    constexpr int turns = ceil_div(size, Team::lanes), ahead = ceil_div(turns, ceil_div(turns, 4));
#pragma unroll 1
    for (unsigned first = team.rank(); first < size; first += ahead * Team::lanes) {
        ElementOf<To> held[ahead] = {};
        unrolled<2 * ahead>([&](int turn) {
            const unsigned i = first + turn % ahead * Team::lanes;
            if (i < size && turn < ahead) {
                held[turn] = from(i / n, i % n);
            } else if (i < size) {
                to(i / n, i % n) = held[turn % ahead];
            }
        });
    }
    team.sync();
}

template <class Team, class To, class From>
SK_INLINE void assign_if_present(Team team, To to, From from)
{
    if constexpr (To::columns > 0) {
        assign(team, to, from);
    }
}

// Makes the matrix what its lower triangle and real diagonal say.
template <class Team, class A>
SK_INLINE void mirror(Team team, A a)
{
    share_out<A::columns>(team, 0, [&](int i) {
        a(i, i) = convert<ElementOf<A>>(real_part(a(i, i)));
        for_each<A::columns>(team, i + 1, [&](int j) { a(i, j) = conjugate(a(j, i)); });
    });
    team.sync();
}
