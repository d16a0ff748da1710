// Householder's reductions to a real tridiagonal or bidiagonal form, by a block, in place in memory.
// The largest element must be near 1, and the pitch should be SK_CONDENSING_PITCH.
//
// A reflector is I - weight u u^H. Its u is the line that it has cleared, with a new head, so no
// warp has to wait while another scales it.
#pragma once
#include "kernels/team/grid.cuh"

// A few lanes share each line. With that pitch, a warp's elements then lie on different banks.
template <class Team, class T, int Length, bool AreRows>
struct LineLanes {
    static constexpr int width = sk_line_lanes(Length, sizeof(T), AreRows);
    static constexpr int step = AreRows && sizeof(T) != 8 ? 1 : SK_WARP / width;
    static constexpr int in_warp = SK_WARP / width, at_once = Team::lanes / width;
    using Along = Dealt<Team, Length, width, step>;

    static SK_INLINE int line()
    {
        return Team::rank() % step + Team::rank() / (step * width) * step;
    }
};

template <class T>
struct Reflection {
    T head, weight;
    RealOf<T> beta; // what is left of the line
};

// The part of a column of `a` from the row `head` on, which is from First to Last.
template <class Team, class A, bool AreRows, int First, int Last>
class ReflectorOf
{
    using T = ElementOf<A>;
    using Real = RealOf<T>;
    using Lines = LineLanes<Team, T, A::rows, AreRows>;
    using Along = typename Lines::Along;

    int head;
    T u[Along::slots];

    SK_INLINE bool is_from(int slot, int row) const
    {
        return Along::exists(slot) && (slot * Along::width > Last || Along::index(slot) >= row);
    }

public:
    template <class Column>
    SK_INLINE ReflectorOf(int head, Column column) : head(head)
    {
        Along::template from<First>(
            [&](int i) { u[i] = is_from(i, head + 1) ? column(Along::index(i)) : T{}; });
    }

    // LAPACK's larfg, given the element at the head.
    SK_INLINE Reflection<T> choose(T alpha) const
    {
        Real parts[2] = {}; // one sum would wait for each term
        Along::template from<First>([&](int i) { parts[i % 2] = plus_squared(u[i], parts[i % 2]); });
        const Real rest = Along::sum(parts[0] + parts[1]) + squared(imaginary_part(alpha));
        if (rest < squared(epsilon<Real> / 16)) {
            return {{}, {}, real_part(alpha)};
        }
        const Real squares = plus_squared(real_part(alpha), rest);
        const Real length = copysign(Root<Real>(squares).value, real_part(alpha));
        return {add(alpha, convert<T>(length)),
                reciprocal(add(scaled(alpha, length), convert<T>(squares))), -length};
    }

    // To the columns of `a` from `first` on.
    SK_INLINE void apply(const Reflection<T> &reflection, A a, int first)
    {
        Along::template from<First>([&](int i) {
            u[i] = pick(i * Along::width <= Last && Along::index(i) == head, reflection.head, u[i]);
        });
#pragma unroll 1
        for (int j = first + Lines::line(); j - Lines::line() % Lines::in_warp < A::columns;
             j += Lines::at_once) {
            T line[Along::slots], parts[2] = {};
            Along::template from<First>([&](int i) {
                line[i] = j < A::columns && is_from(i, head) ? a(Along::index(i), j) : T{};
                parts[i % 2] = multiply_add(conjugate(u[i]), line[i], parts[i % 2]);
            });
            const T factor = negate(multiply(reflection.weight, Along::sum(add(parts[0], parts[1]))));
            Along::template from<First>([&](int i) {
                if (j < A::columns && is_from(i, head)) {
                    a(Along::index(i), j) = multiply_add(u[i], factor, line[i]);
                }
            });
        }
        Team::sync();
    }
};

// The condensed matrix, and the weights of the reflectors of the columns and of the rows.
template <class T, int N>
struct CondensedForm {
    T column_weights[N], row_weights[N];
    RealOf<T> diagonal[N], beside[N];
};

// So many steps share their code, which leaves out the rows that the stages before have finished.
template <int Steps>
constexpr int condensing_stage = SK_REFLECTOR_BATCH * ceil_div(Steps, 4 * SK_REFLECTOR_BATCH);

// Clears column k under the row `head`.
template <bool AreRows, int First, int Last, class Team, class A, class T, class Real>
SK_INLINE Reflection<T> clear_column(Team team, A a, int head, int k, T &weight, Real &beta)
{
    ReflectorOf<Team, A, AreRows, First, Last> reflector(head, [&](int i) { return a(i, k); });
    const Reflection<T> reflection = reflector.choose(a(head, k));
    reflector.apply(reflection, a, k + 1);
    if (team.rank() == 0) {
        a(head, k) = reflection.head;
        weight = reflection.weight;
        beta = reflection.beta;
    }
    return reflection;
}

// A Hermitian matrix, which must have both triangles, becomes Q T Q^H. Any other becomes Q B P^T.
// Q's reflectors are left in the columns, and P's in the rows.
template <bool Hermitian, int First = 0, class Team, class A, class T, int N>
SK_INLINE void condense(Team team, A a, CondensedForm<T, N> &form)
{
    static_assert(is_matrix<A, T, (Hermitian ? N : A::rows), N> && A::rows >= N);
    constexpr int last = least(First + condensing_stage<N>, N);
    const auto turned = transposed(a);
#pragma unroll 1
    for (int k = First; k < least(last, N - Hermitian); ++k) {
        if constexpr (Hermitian) {
            const Reflection<T> r = clear_column<false, First, last>(
                team, a, k + 1, k, form.column_weights[k], form.beside[k]);
            ReflectorOf<Team, decltype(transposed(a)), true, First, last> mirrored(
                k + 1, [&](int i) { return conjugate(a(i, k)); });
            mirrored.apply({conjugate(r.head), conjugate(r.weight)}, turned, k + 1);
        } else {
            clear_column<false, First, last>(team, a, k, k, form.column_weights[k], form.diagonal[k]);
            if (k + 1 < N) {
                clear_column<true, First, last>(team, turned, k + 1, k, form.row_weights[k],
                                                form.beside[k]);
            }
        }
    }
    if constexpr (last < N) {
        condense<Hermitian, last>(team, a, form);
    } else {
        if constexpr (Hermitian) {
            share_out<N>(team, 0, [&](int i) { form.diagonal[i] = real_part(a(i, i)); });
        }
        if (team.rank() == 0) {
            form.beside[N - 1] = 0;
        }
        team.sync();
    }
}
