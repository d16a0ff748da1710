// Householder's QR, in place, with LAPACK's conventions. It takes any number of lanes.
//
// A panel of columns is reflected in registers. The reflectors pass through the matrix itself.
#pragma once
#include "kernels/base/reflection.cuh"
#include "kernels/team/grid.cuh"

// The steps share their code in so many stages, each of which leaves out what is finished. More
// would save work, but take long to compile.
constexpr int qr_stages = 8;

template <class Team, class A, class Taus, int Left, int Stages>
struct ReflectedPanel : GridPanel<Team, ElementOf<A>, A::rows, A::columns, Left> {
    using T = ElementOf<A>;
    using Real = RealOf<T>;
    using Base = GridPanel<Team, T, A::rows, A::columns, Left>;
    using Down = typename Base::Down;
    using Across = typename Base::Across;
    using Base::values;
    using Warp = Lanes<least(Team::lanes, SK_WARP)>;
    static constexpr int steps = least(Base::right, Taus::rows);
    static constexpr bool is_whole = Left == 0 && Base::right == A::columns;
    static constexpr int stages =
        is_whole ? Stages : most(Stages / 2, 2); // each panel has its code
    static constexpr int stage =
        Team::is_alone ? 1 : Base::stage * ceil_div(Taus::rows, Base::stage *stages);

    // Those before the panel's own columns have their reflectors already.
    template <int First = 0>
    SK_INLINE void factorize(A a, Taus taus)
    {
#pragma unroll 1
        for (int k = First; k < least(First + stage, steps); ++k) {
            if (First + stage > Left && k >= Left) {
                if (Base::warp_has_column(k)) {
                    make_reflector<First>(a, taus, k);
                }
                Team::sync();
            }
            reflect<First>(a, k, conjugate(taus(k)), k + 1);
        }
        if constexpr (First + stage < steps) {
            factorize<First + stage>(a, taus);
        }
    }

    template <int First = (steps - 1) / stage *stage>
    SK_INLINE void multiply_by_q(A a, Taus taus)
    {
#pragma unroll 1
        for (int k = least(First + stage, steps) - 1; k >= First; --k) {
            reflect<First>(a, k, taus(k), 0);
        }
        if constexpr (First > 0) {
            multiply_by_q<First - stage>(a, taus);
        }
    }

private:
    // For a step of the stage that starts at First.
    template <int First>
    static SK_INLINE bool is_under(int slot, int k)
    {
        return Down::exists(slot) && (slot * Down::width >= First + stage || Down::index(slot) > k);
    }

    // LAPACK's larfg on column k.
    template <int First>
    SK_INLINE void make_reflector(A a, Taus taus, int k) const
    {
        constexpr int last = First + stage - 1;
        const bool has_column = Across::place() == k % Across::width;
        T tail[Down::slots];
        Down::template from<First>([&](int i) {
            tail[i] = Across::template select<most(First, Left), most(last, Left)>(
                k, [&](int j) { return values[i][j]; });
        });
        const T head = Down::template fetch<First, last>(k, [&](int i) { return tail[i]; });
        Down::template from<First>(
            [&](int i) { tail[i] = pick(is_under<First>(i, k), tail[i], T{}); });
        const auto sum_squares = [&] {
            Real sum = 0;
            Down::template from<First>([&](int i) { sum = plus_squared(tail[i], sum); });
            return Down::sum(sum);
        };

        // Nearly every column needs no scaling, and that is quicker found than its largest element.
        constexpr Real tiny = least_normal<Real> / (epsilon<Real> * epsilon<Real>);
        Real squares = sum_squares(), up = 1;
        T alpha = head;
        bool is_needed = true;
        const bool is_plain = squares > tiny && squares + squared(head) < 1 / tiny;
        if (Warp::must_join(has_column && !is_plain)) {
            int largest = 0;
            Down::template from<First>([&](int i) { largest = most(largest, size_word(tail[i])); });
            largest = Down::combine(largest, [](int x, int y) { return most(x, y); });
            const Scale<Real> scale(
                is_plain ? 1 : from_high_word<Real>(most(largest, size_word(head))));
            Down::template from<First>([&](int i) { tail[i] = scaled(tail[i], scale.down); });
            squares = sum_squares();
            up = scale.up;
            alpha = scaled(head, scale.down);
            is_needed = largest != 0 || squares != 0 || imaginary_part(head) != 0;
        }
        const Reflector<T> found =
            reflector_in_range(alpha, is_needed ? squared(alpha) + squares : 1);
        if (has_column) {
            Down::template from<First>([&](int i) {
                if (is_under<First>(i, k)) {
                    a(Down::index(i), k) = multiply(tail[i], found.scale);
                }
            });
            if (Down::place() == 0) {
                a(k, k) = pick(is_needed, convert<T>(found.beta * up), head);
                taus(k) = pick(is_needed, found.tau, T{});
            }
        }
    }

    // Applies I - tau v v^H to the columns from `start` on. v is 1 and then what lies under
    // a(k, k).
    template <int First>
    SK_INLINE void reflect(A a, int k, T tau, int start)
    {
        T v[Down::slots];
        Down::template from<First>([&](int i) {
            v[i] = is_under<First>(i, k) ? a(Down::index(i), k) : convert<T>(Down::index(i) == k);
        });
        Across::template from<most(First, Left)>([&](int j) {
            T sum = {};
            Down::template from<First>(
                [&](int i) { sum = multiply_add(conjugate(v[i]), values[i][j], sum); });
            const bool is_due = j * Across::width >= First + stage || Across::index(j) >= start;
            const T weight = pick(is_due, negate(multiply(tau, Down::sum(sum))), T{});
            Down::template from<First>(
                [&](int i) { values[i][j] = multiply_add(v[i], weight, values[i][j]); });
        });
    }
};

// LAPACK's geqr2: R on and above the diagonal, and the reflectors under it.
template <int Stages = qr_stages, int Left = 0, class Team, class A, class Taus>
SK_INLINE void householder_qr(Team team, A a, Taus taus)
{
    using T = ElementOf<A>;
    static_assert(is_matrix<Taus, T, least(A::rows, A::columns)>);
    ReflectedPanel<Team, A, Taus, Left, Stages> panel = {};
    panel.for_each_value([&](T &value, int i, int j) { value = a(i, j); });
    panel.factorize(a, taus);
    panel.for_each_value([&](T value, int i, int j) {
        if (i < j) {
            a(i, j) = value;
        }
    });
    team.sync();
    if constexpr (panel.right < A::columns) {
        householder_qr<Stages, panel.right>(team, a, taus);
    }
}

enum class Signs { lapack, positive_diagonal };

// LAPACK's ung2r: turns the reflectors in a into the first columns of Q. With `positive_diagonal`,
// each column has the sign that would make R's diagonal so.
template <Signs Choice = Signs::lapack, int Stages = qr_stages, int Left = 0, class Team, class A,
          class Taus>
SK_INLINE void form_q(Team team, A a, Taus taus)
{
    using T = ElementOf<A>;
    using Panel = ReflectedPanel<Team, A, Taus, Left, Stages>;
    static_assert(Taus::rows <= A::columns && A::columns <= A::rows);
    if constexpr (Panel::right < A::columns) { // which needs the reflectors that this overwrites
        form_q<Choice, Stages, Panel::right>(team, a, taus);
    }
    Panel panel = {};
    panel.for_each_value([&](T &value, int i, int j) {
        const bool turns = Choice == Signs::positive_diagonal && i == j && j < Taus::rows &&
                           real_part(a(j, j)) < 0;
        value = convert<T>(turns ? -1 : i == j);
    });
    panel.multiply_by_q(a, taus);
    team.sync();
    panel.for_each_value([&](T value, int i, int j) { a(i, j) = value; });
    team.sync();
}

// Makes the columns orthonormal, each with those before it.
template <int N, class Team, class A, class Taus>
SK_INLINE void orthonormalize(Team team, A a, Taus scratch)
{
    constexpr int stages = 2; // beside the rest of an SVD, more would save little
    householder_qr<stages>(team, corner<A::rows, N>(a), scratch);
    form_q<Signs::positive_diagonal, stages>(team, a, scratch);
}
