// The factorizations and solvers of a formula. Each takes who does the work, its inputs as any
// matrices, and its outputs as Matrix. It returns LAPACK's info. An absent output has no columns.
#pragma once
#include "kernels/fuse/item.cuh"
#include "kernels/team/cholesky.cuh"
#include "kernels/team/eigh.cuh"
#include "kernels/team/inverse.cuh"
#include "kernels/team/lone_eigh.cuh"
#include "kernels/team/lone_lu.cuh"
#include "kernels/team/lone_svd.cuh"
#include "kernels/team/lu.cuh"
#include "kernels/team/screening.cuh"
#include "kernels/team/svd.cuh"

// The item's team, with so many bytes of its slab to work in.
template <int Bytes>
struct Together {
    using Team = ::Team;
    static constexpr bool is_alone = false;
    const Item &item;
    int offset;

    template <class Memory>
    SK_INLINE Memory &borrow() const
    {
        static_assert(sizeof(Memory) <= Bytes, "too little scratch memory");
        return *item.in_slab<Memory>(offset);
    }
};

// Each lane for itself, in its registers.
struct Alone {
    using Team = Lanes<1>;
    static constexpr bool is_alone = true;
    const Item &item;

    template <class Memory>
    SK_INLINE Memory borrow() const
    {
        return {};
    }
};

// Room for a matrix, whose rows lie on different banks.
template <class T, int Rows, int Columns = 1, int Lanes = team_lanes>
struct Room {
    T values[Rows * SK_SMALL_PITCH(Columns, Lanes)];

    SK_INLINE Matrix<T, Rows, Columns, SK_SMALL_PITCH(Columns, Lanes)> operator*()
    {
        return {values};
    }
};

template <class A>
SK_INLINE auto transposed(A a)
{
    return matrix_of<A::columns, A::rows>([=](int i, int j) { return a(j, i); });
}

template <int Transposition, class A>
SK_INLINE auto transformed(A a)
{
    if constexpr (Transposition == 0) {
        return a;
    } else if constexpr (Transposition == 1) {
        return transposed(a);
    } else {
        return adjoint(a);
    }
}

// Reads only the lower triangle, and clears the rest. Its rows are paired, a long one with a short
// one, so that no lane is idle while another evaluates an element.
template <class Team, class To, class From>
SK_INLINE void assign_lower(Team team, To to, From from)
{
    constexpr int n = To::rows, width = n | 1;
    share_out<n *(n + 1) / 2>(team, 0, [&](int index) {
        const int row = index / width + n / 2, column = index % width;
        const int i = column <= row ? row : width - 2 - row,
                  j = column <= row ? column : column - row - 1;
        to(j, i) = ElementOf<To>{};
        to(i, j) = from(i, j);
    });
    team.sync();
}

// ---- Triangles ----

template <bool Upper, class Who, class A, class Out>
SK_INLINE int fused_cholesky(Who, A a, Out out)
{
    const typename Who::Team team;
    const auto lower = [&] {
        if constexpr (Upper) {
            return out.transposed();
        } else {
            return out;
        }
    }();
    assign_lower(team, lower, transformed<Upper>(a));
    return cholesky(team, lower);
}

template <bool Upper, bool Unit, int Transposition, class Who, class A, class B, class X>
SK_INLINE int fused_solve_triangular(Who, A a, B b, X x)
{
    assign(typename Who::Team{}, x, b);
    constexpr auto part = Upper == (Transposition == 0) ? Triangle::upper : Triangle::lower;
    return solve_triangular<part, (Unit ? Diagonal::unit : Diagonal::stored)>(
        typename Who::Team{}, transformed<Transposition>(a), x);
}

template <bool Upper, class Who, class A, class B, class X>
SK_INLINE int fused_cho_solve(Who, A a, B b, X x)
{
    assign(typename Who::Team{}, x, b);
    cho_solve(typename Who::Team{}, transformed<(Upper ? 2 : 0)>(a), x);
    return 0;
}

// ---- Elimination ----

// The same matrix in the slab of each team, as a PivotGuard takes its TeamMatrices.
template <class A>
struct InEachSlab {
    using Team = ::Team;
    using Element = ElementOf<A>;
    static constexpr int rows = A::rows, columns = A::columns, spacing = rows * columns;
    A own;
    const Item &item;

    SK_INLINE A operator[](int team) const
    {
        char *first = reinterpret_cast<char *>(own.first);
        return {reinterpret_cast<Element *>(first + 1LL * (team - Team::index()) * slab_bytes)};
    }
    SK_INLINE A operator[](Team) const { return own; }
    SK_INLINE Element original(int team, int i, int j) const { return (*this)[team](i, j); }
    SK_INLINE bool has_matrix() const { return item.exists(); }
};

template <class A>
SK_INLINE InEachSlab<A> in_each_slab(A own, const Item &item)
{
    return {own, item};
}

// Calls eliminate(matrix, guard, pivots), with a copy of a. The guard needs a as it was, so there
// is a second copy unless a lies in the slab.
template <class Who, class A, class Eliminate>
SK_INLINE int guarded(Who who, A a, Eliminate eliminate)
{
    using T = ElementOf<A>;
    constexpr int n = A::rows;
    using Square = Room<T, n, n>;
    constexpr bool lies_in_slab = is_same<A, decltype(*Square{})>;
    struct Memory {
        Square copies[lies_in_slab ? 1 : 2];
        Room<short, n> shifts, order, pivots;
    } &memory = who.template borrow<Memory>();
    const auto copy = *memory.copies[0];
    const auto original = [&] {
        if constexpr (lies_in_slab) {
            assign(Team{}, copy, a);
            return a;
        } else {
            assign(Team{}, *memory.copies[1],
                   matrix_of<n, n>([&](int i, int j) { return copy(i, j) = a(i, j); }));
            return *memory.copies[1];
        }
    }();
    const auto originals = in_each_slab(original, who.item);
    auto residues = in_each_slab(copy, who.item);
    auto shifts = in_each_slab(*memory.shifts, who.item);
    auto orders = in_each_slab(*memory.order, who.item);
    PivotGuard guard(originals, shifts, orders, residues);
    const int info = eliminate(copy, guard, *memory.pivots);
    sync_movers();
    return info;
}

template <class B, class X>
struct Solving {
    B b;
    X x;

    template <class A, class Guard, class Pivots>
    SK_INLINE int operator()(A a, Guard &guard, Pivots) const
    {
        assign(Team{}, x, b);
        return solve(Team{}, a, x, guard);
    }
};

template <class X>
struct Inverting {
    X x;

    template <class A, class Guard, class Pivots>
    SK_INLINE int operator()(A a, Guard &guard, Pivots pivots) const
    {
        const int info = invert(Team{}, a, guard, pivots);
        assign(Team{}, x, a);
        sync_movers();
        return settle_inverse(guard, info, pivots);
    }
};

template <class T>
struct Multiplying {
    LongProduct<T> &product;

    template <class A, class Guard, class Pivots>
    SK_INLINE int operator()(A a, Guard &guard, Pivots) const
    {
        product = determinant(Team{}, a, guard);
        return 0;
    }
};

template <class A>
using LoneLuOf = LoneLu<ElementOf<A>, A::rows>;

template <class Who, class A, class B, class X>
SK_INLINE int fused_solve(Who who, A a, B b, X x)
{
    if constexpr (Who::is_alone) {
        const LoneLuOf<A> lu(a);
        lu.solve(b, x);
        return lu.info;
    } else {
        return guarded(who, a, Solving<B, X>{b, x});
    }
}

template <class Who, class A, class X>
SK_INLINE int fused_inv(Who who, A a, X x)
{
    if constexpr (Who::is_alone) {
        const LoneLuOf<A> lu(a);
        lu.invert(x);
        return lu.info;
    } else if constexpr (is_block) {
        const auto identity = [](int i, int j) { return convert<ElementOf<A>>(i == j); };
        return fused_solve(who, a, matrix_of<A::rows, A::rows>(identity), x);
    } else {
        return guarded(who, a, Inverting<X>{x});
    }
}

template <class Who, class A>
SK_INLINE LongProduct<ElementOf<A>> multiply_pivots(Who who, A a)
{
    if constexpr (Who::is_alone) {
        return LoneLuOf<A>(a).determinant();
    } else {
        LongProduct<ElementOf<A>> product;
        guarded(who, a, Multiplying<ElementOf<A>>{product});
        return product;
    }
}

// An output of one element is each lane's own.
template <class Who, class A, class Out>
SK_INLINE int fused_det(Who who, A a, Out out)
{
    out(0) = multiply_pivots(who, a).value();
    return 0;
}

template <class Who, class A, class Sign, class Logarithm>
SK_INLINE int fused_slogdet(Who who, A a, Sign sign, Logarithm logarithm)
{
    const auto product = multiply_pivots(who, a);
    sign(0) = product.sign();
    logarithm(0) = product.logarithm();
    return 0;
}

template <class Out, class Exchanges>
struct Factorizing {
    Out out;
    Exchanges exchanges;

    // If the guard finds the matrix singular, the pivot is cleared in the result.
    template <class A, class Guard, class Pivots>
    SK_INLINE int operator()(A a, Guard &guard, Pivots) const
    {
        const int info = lu_factor(Team{}, a, exchanges, guard);
        assign(Team{}, out, reordered(a, guard.order()));
        sync_movers();
        const auto size = [&](int i, int) {
            return size_word(guard.has_scaled
                                 ? times_power_of_two(out(i, i), guard.shifts()(guard.order()(i)))
                                 : out(i, i));
        };
        const int settled = guard.settle(info, matrix_of<A::rows>(size));
        const bool is_cleared = settled != info && guard.doubts(settled - 1, size(settled - 1, 0));
        sync_movers();
        if (is_cleared && Team::rank() == 0) {
            out(settled - 1, settled - 1) = {};
        }
        return is_cleared ? settled : info;
    }
};

template <class Who, class A, class Out, class Exchanges>
SK_INLINE int fused_lu_factor(Who who, A a, Out out, Exchanges exchanges)
{
    return guarded(who, a, Factorizing<Out, Exchanges>{out, exchanges});
}

template <int Transposition, class Who, class A, class B, class Exchanges, class X>
SK_INLINE int fused_lu_solve(Who who, A lu, B b, Exchanges exchanges, X x)
{
    const auto order = *who.template borrow<Room<int, A::rows>>();
    const bool is_valid = find_order(Team{}, exchanges, order);
    assign(Team{}, x, b);
    lu_solve<Transposition != 0>(Team{}, transformed<Transposition>(lu), order, x);
    return is_valid ? 0 : 1;
}

// ---- QR ----

template <class Who, class A, class Q, class R>
SK_INLINE int fused_qr(Who who, A a, Q q, R r)
{
    using T = ElementOf<A>;
    using Team = typename Who::Team;
    constexpr int m = A::rows, n = A::columns;
    struct Memory {
        Room<T, m, most(n, Q::columns), Team::lanes> work;
        Room<T, least(m, n)> taus;
    };
    auto &&memory = who.template borrow<Memory>();
    const auto work = *memory.work;
    assign(Team{}, corner<m, n>(work), a);
    householder_qr(Team{}, corner<m, n>(work), *memory.taus);
    assign(Team{}, r,
           matrix_of<R::rows, n>([&](int i, int j) { return i <= j ? work(i, j) : T{}; }));
    if constexpr (Q::columns > 0) {
        form_q(Team{}, corner<m, Q::columns>(work), *memory.taus);
        assign(Team{}, q, corner<m, Q::columns>(work));
    }
    return 0;
}
